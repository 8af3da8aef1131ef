"""The lasso and the elastic net, tuned by cross-validation."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, grid_from, number, stopping_from
from shrinkage.estimators.base import TunedModel
from shrinkage.estimators.path_functions import PathMethod
from shrinkage.estimators.splits import folds_from
from shrinkage.problem.folds import Splits
from shrinkage.results import Path
from shrinkage.solvers.convergence import objective_gap
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.tuning.cross_validation import RULES
from shrinkage.tuning.elastic_net import Search, best_search, tune_elastic_net


class CrossValidatedModel(TunedModel):
    """A penalised model that is tuned on folds, along a falling grid of alphas."""

    _several_targets = False
    __metadata_request__fit: ClassVar = {"groups": True}  # Routed groups need no asking for.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, then refit on all the rows. No group is split across folds."""
        source = self._source(X, y, sample_weight)
        alphas = grid_from(self.alphas)
        if self.alphas is None and getattr(self, "n_alphas", None) is not None:
            alphas = count("n_alphas", self.n_alphas)
        eps = 1e-3 if self.eps is None else number("eps", self.eps, 1e-300, 1)
        rule = choice("rule", self.rule, RULES)
        extend = all(getattr(self, name, None) is None for name in ("alphas", "n_alphas", "eps"))
        folds = folds_from(source, self._scaling(), self.cv, groups)
        searches, solution = self._run(source, lambda: self._tune(folds, rule, alphas, eps, extend))
        best = best_search(searches)
        self.l1_ratio_ = best.penalty.l1_ratio
        self.alphas_ = _side_by_side([search.alphas for search in searches])
        self.mse_path_ = _side_by_side([search.curve.by_fold for search in searches])
        if not isinstance(alphas, Integral):
            self.alphas_ = best.alphas
        self.n_iter_ = max(int(solution.iterations[0]), 1)
        self.dual_gap_ = objective_gap(solution)
        missed = max(search.curve.missed_gap for search in searches)
        return self._adopt_search(best, solution, source, missed)

    def _tune(self, folds: Splits, rule: str, *grid: Any) -> tuple[list[Search], Path]:
        """The searches and the chosen model. `grid` is the alphas, eps, and whether to extend."""
        raise NotImplementedError


class ElasticNetCV(CrossValidatedModel):
    """`ElasticNet` with alpha, and optionally `l1_ratio`, chosen by cross-validation.

    Args:
        l1_ratio: One share, or several to choose from.
        alphas: The alphas to try, or how many to spread from the largest useful one down to `eps`
            of it (`n_alphas` is the older name). With neither, a grid of 100 down to 1e-3
            grows downwards while the optimum may lie below it.
        cv: A number of unshuffled folds (None for five), a splitter, or (train, test) pairs.
        rule: "min" takes the least error; "1se" the largest alpha within one standard error of it.
        n_jobs: The most threads to use; by default, all that BLAS may.

    The other arguments are those of `ElasticNet`. Columns are standardised inside each fold.

    Attributes:
        alpha_, l1_ratio_: The choice.
        alphas_, mse_path_: The grid, and its error in each fold. With several `l1_ratio` they gain
            a first axis.
        curve_: The mean error and its standard error, for the chosen `l1_ratio`.
        path_: The fits to all the rows along that grid.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> ElasticNetCV(l1_ratio=[0.1, 0.9], rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        device: str | None = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        verbose: Any = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())

    path = PathMethod()

    def _tune(self, folds: Splits, rule: str, *grid: Any) -> tuple[list[Search], Path]:
        l1_ratios = [number("l1_ratio", ratio, 0, 1) for ratio in np.ravel(self.l1_ratio).tolist()]
        if not l1_ratios:
            raise InputError("l1_ratio is empty; pass one or more numbers from 0 to 1.")
        penalty, stopping = (
            self._penalty(folds.problem.source, 1.0),
            stopping_from(self.tol, self.max_iter),
        )
        solver = ElasticNetSolver(folds.problem.gram(), penalty, *stopping)
        searches = tune_elastic_net(folds, solver, l1_ratios, *grid)
        best = best_search(searches)
        return searches, replace(solver, penalty=best.penalty).path(np.array([best.alpha(rule)]))


class LassoCV(ElasticNetCV):
    """`Lasso` with alpha chosen by cross-validation. See `ElasticNetCV` for the arguments.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> LassoCV(cv=10, standardize=True, rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        alphas: Any = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        device: str | None = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
        precompute: Any = "auto",
        copy_X: bool = True,
        verbose: Any = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())


def _side_by_side(parts: list[Any]) -> Floats:
    """Stack one array for each L1 share, or return the only one."""
    return parts[0] if len(parts) == 1 else np.stack(parts)
