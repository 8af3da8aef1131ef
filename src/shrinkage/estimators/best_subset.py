"""Best subset: least squares with an L0 penalty."""

from dataclasses import field
from functools import partial
from typing import Any, Self

import numpy as np

from shrinkage.arrays import column_names
from shrinkage.estimators.arguments import choice, number, scaling_from
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.inputs import source_from
from shrinkage.estimators.selected import SelectedModel, size_from, terms_from
from shrinkage.methods.best_subset import BestSubsetMethod
from shrinkage.problem.problem import Problem, work_of
from shrinkage.solvers.criteria import CRITERIA
from shrinkage.solvers.subsets.best_subset import BUDGET, search_subsets
from shrinkage.solvers.subsets.selection import SubsetPath
from shrinkage.threads import run_job


@estimator
class BestSubsetRegression(SelectedModel):
    """The subset of columns with the least RSS for its size, or the best criterion of all.

    Choose it when a few columns carry a strong signal. With weak signals the lasso predicts
    better. Up to about 55 columns the answer is usually proved optimal; beyond that it is the best
    that a swap search found, and `proved_optimal_` says which.

    Args:
        size: The number of terms, or None to let the criterion choose.
        criterion: "aic", "bic", "ebic", "cp", "adjusted_r2" or "cv". "auto" is BIC while there are
            fewer than half as many columns as rows, and the extended BIC beyond.
        budget: The work that the search may do, roughly in multiply-adds. The default takes a few
            seconds at most. With "cv" the folds share as much again.

    Attributes:
        proved_optimal_: Whether no other subset is better.
        path_: The best model found of each size, with its `criteria` and `proved_optimal`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> y = X[:, 1] - 2 * X[:, 3] + rng.normal(size=100)
    >>> model = BestSubsetRegression(size=2).fit(X, y)
    >>> model.get_support(indices=True), model.proved_optimal_
    (array([1, 3]), True)
    """

    size: int | str | None = field(default=None, kw_only=False)
    criterion: str = field(default="auto", kw_only=False)
    budget: float = BUDGET

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then fit. Weights are precisions. No group of rows is split across folds."""
        choice("criterion", self.criterion, ("auto", *CRITERIA, "cv"))
        make = partial(BestSubsetMethod, budget=number("budget", self.budget))
        self._select(self._source(X, y, sample_weight), groups, "Best subset", make)
        self.proved_optimal_ = self.selection_.proved
        return self


def best_subsets(
    X: Any,
    y: Any,
    max_size: int | None = None,
    *,
    sample_weight: Any = None,
    force: Any = None,
    column_groups: Any = None,
    budget: float = BUDGET,
    fit_intercept: bool = True,
) -> SubsetPath:
    """The subset with the least RSS of every size: row k of the path has k terms.

    Past the rank of X the rows repeat. The path also has `criteria` and `proved_optimal`. The
    arguments are those of `BestSubsetRegression`.

    >>> X = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1], [0, 0, 0], [2, 0, 1]])
    >>> path = best_subsets(X, X[:, 0] + X[:, 1], max_size=2)
    >>> path.coefs.round(2), path.proved_optimal
    (array([[0. , 0. , 0. ],
           [0. , 0. , 1.5],
           [1. , 1. , 0. ]]), True)
    """
    source = source_from(X, y, sample_weight, several_targets=False)
    terms = terms_from(column_groups, force, source.n_columns, column_names(X))
    max_size, budget = size_from("max_size", max_size), number("budget", budget)
    problem = Problem(source, scaling_from(fit_intercept, False))

    def search() -> SubsetPath:
        gram = problem.gram()
        found = search_subsets(gram, terms, max_size, None, budget)
        path = SubsetPath.of(found.path, gram, terms, found.all_proved)
        largest = min(terms.n_free, gram.n_rows - fit_intercept if max_size is None else max_size)
        return path.take(np.minimum(np.arange(largest + 1), len(path) - 1))

    return run_job(search, work_of(source))
