"""What the estimators that select columns share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shrinkage.analysis.selection_summary import SelectionSummary
from shrinkage.arrays import Ints, Mask
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, columns_in, optional_count
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.column_groups import column_groups_from
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.shared_arguments import FoldArguments
from shrinkage.estimators.splits import folds_from
from shrinkage.methods.selection import SelectionMethod
from shrinkage.problem.problem import Problem
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.sources.base import ColumnSource
from shrinkage.tuning.curve import RULES


@estimator
class SelectedModel(FoldArguments, LinearModel):
    """Least squares on a chosen subset of the columns.

    Args:
        max_size: The most terms to keep. Sizes count a group as one, and leave out forced terms.

    Attributes:
        support_: A mask of the chosen columns, forced ones included.
        size_: The number of chosen columns and groups, without the forced ones.
        criterion_: What chose them: a criterion's name, "pvalue", "cv" or "size".
        path_: The models that were compared, with their `criteria`.
        curve_: The held-out error by size if that was cross-validated, or else None.
        selection_: The chosen terms, and the subsets that they were chosen from.
    """

    max_size: int | None = None
    force: Any = None
    column_groups: Any = None
    fit_intercept: bool = True

    _several_targets = False

    def summary(self) -> SelectionSummary:
        """The estimates and how they were chosen. The usual p-values would be invalid."""
        check_is_fitted(self, "coef_")
        return self._summary

    def get_support(self, indices: bool = False) -> Mask | Ints:
        """`support_`, or the indices at which it is true."""
        check_is_fitted(self, "coef_")
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def _select(
        self, source: ColumnSource, groups: Any, title: str, make: Callable[..., SelectionMethod]
    ) -> Self:
        """Fit `make(terms, criterion, max_size)`, and adopt what it selects."""
        names = source.names
        terms = terms_from(self.column_groups, self.force, source.n_columns, names)
        criterion, size = self.criterion, self.size
        if isinstance(size, str) and size == "cv":
            criterion, size = "cv", None
        size = size_from("size", size, terms.n_free)
        if size is not None and self.max_size is not None and size > self.max_size:
            raise InputError(
                f"size is {size}, but max_size is {self.max_size}. Leave out max_size."
            )
        choice("rule", self.rule, RULES)
        max_size = size_from("max_size", self.max_size)
        method = make(terms, criterion if size is None else "auto", max_size)
        if method.is_tuned:
            fit = self._tune(method, folds_from(source, self._scaling(), self.cv, groups))
        else:
            fit = self._fit_at(method, size, Problem(source, self._scaling()))
        selection = fit.details

        names = names or [f"x{j}" for j in range(source.n_columns)]
        if selection.steps is not None:
            steps = tuple(
                step._replace(name=" + ".join(names[j] for j in terms.columns_of([step.term])))
                for step in selection.steps
            )
            selection = replace(selection, steps=steps)
            fit = replace(fit, details=selection)
        columns = np.sort(terms.columns_of(selection.terms))
        forced = terms.columns_of(np.flatnonzero(terms.forced))
        self._summary = SelectionSummary.of(
            fit, title, names, columns, forced, getattr(self, "classes_", ())
        )
        self.selection_, self.path_ = selection, selection.path
        self.curve_ = fit.search and fit.search.curve
        self.size_, self.criterion_ = selection.size, selection.chosen_by
        self.support_ = np.bincount(columns, minlength=source.n_columns) > 0
        selection.warn_near_saturation(fit.solution.df[0])
        return self._adopt(fit, source)


def size_from(name: str, value: Any, most: float = np.inf) -> int | None:
    size = optional_count(name, value, 0)
    if size is not None and size > most:
        raise InputError(
            f"{name} is {size}, but there are only {most} feature(s) or groups to choose among, "
            f"apart from forced ones. Pass at most {most}."
        )
    return size


def terms_from(
    column_groups: Any, force: Any, n_columns: int, names: Sequence[str] | None
) -> Terms:
    """Forcing a column forces its whole group."""
    if column_groups is None:
        terms = Terms(np.arange(n_columns), np.arange(n_columns + 1), np.zeros(n_columns, bool))
    else:
        terms = Terms.of(column_groups_from(column_groups, n_columns, names))
    if force is None:
        return terms
    is_forced = columns_in("force", force, n_columns, names)
    return replace(
        terms, forced=np.logical_or.reduceat(is_forced[terms.columns], terms.starts[:-1])
    )
