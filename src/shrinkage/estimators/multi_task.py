"""Several targets that share their columns: a group lasso with one group for each column."""

from typing import Any, Self

import numpy as np

from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.group_lasso import GroupLasso, GroupLassoCV
from shrinkage.estimators.path_functions import EnetPath
from shrinkage.sources.base import Source
from shrinkage.tuning.method import Fit


class _MultiTask(LinearModel):
    _several_targets = True
    column_groups = groups = None
    path = EnetPath()

    def _adopt(self, fit: Fit, source: Source) -> Self:
        super()._adopt(fit, source)
        if source.y_has_axis:
            self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self


class MultiTaskLasso(_MultiTask, GroupLasso):
    """Minimise RSS/(2n) + alpha·Σ |b_j|, where b_j holds column j's coefficients for all targets.

    Choose it when the same few columns should explain several targets. Larger targets count for
    more, so give them comparable units.

    Args:
        warm_start: No effect.

    >>> X, Y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.outer([0, 1, 2, 3], [3, 4])
    >>> MultiTaskLasso(alpha=2.5).fit(X, Y).coef_.round(6)
    array([[1.8, 0. ],
           [2.4, 0. ]])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        force: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        copy_X: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())


class MultiTaskLassoCV(_MultiTask, GroupLassoCV):
    """`MultiTaskLasso` with alpha chosen by the mean error over targets, as in `LassoCV`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> Y = np.outer(X[:, 0], [2, -1]) + rng.normal(size=(100, 2))
    >>> MultiTaskLassoCV(rule="1se").fit(X, Y).coef_.any(axis=0).nonzero()
    (array([0]),)
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        alphas: Any = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        dfmax: int | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        force: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
        copy_X: bool = True,
        verbose: Any = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())


class MultiTaskElasticNet(_MultiTask, GroupLasso):
    """Minimise RSS/(2n) + alpha·Σ (l1_ratio·|b_j| + (1 − l1_ratio)/2·|b_j|²) over all targets.

    Choose it over `MultiTaskLasso` when correlated columns should enter together.

    >>> X, Y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.outer([0, 1, 2, 3], [3, 4])
    >>> MultiTaskElasticNet(alpha=2.5).fit(X, Y).coef_.round(6)
    array([[1.2, 0. ],
           [1.6, 0. ]])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        force: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        copy_X: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())


class MultiTaskElasticNetCV(_MultiTask, GroupLassoCV):
    """`MultiTaskElasticNet` with alpha, and optionally `l1_ratio`, chosen by cross-validation.

    Args:
        l1_ratio: One share, or several to choose from.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> Y = np.outer(X[:, 0], [2, -1]) + rng.normal(size=(100, 2))
    >>> MultiTaskElasticNetCV(l1_ratio=[0.1, 0.9]).fit(X, Y).l1_ratio_
    0.9
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        alphas: Any = None,
        eps: float | None = None,
        n_alphas: int | None = None,
        dfmax: int | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        force: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
        copy_X: bool = True,
        verbose: Any = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._store(locals())
