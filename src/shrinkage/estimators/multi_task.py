"""Several targets that share their columns: a group lasso with one group for each column."""

from dataclasses import field
from typing import Any, Self

import numpy as np

from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.group_lasso import GroupLasso, GroupLassoCV
from shrinkage.estimators.path_functions import EnetPath
from shrinkage.estimators.shared_arguments import DescentArguments
from shrinkage.sources.base import Source
from shrinkage.tuning.method import Fit


@estimator
class _MultiTask(DescentArguments, LinearModel):
    family: Any = field(default="gaussian", init=False)
    power: float | None = field(default=None, init=False)
    column_groups: Any = field(default=None, init=False)
    groups: Any = field(default=None, init=False)

    _several_targets = True
    path = EnetPath()

    def _adopt(self, fit: Fit, source: Source) -> Self:
        super()._adopt(fit, source)
        if source.y_has_axis:
            self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self


@estimator
class MultiTaskElasticNet(_MultiTask, GroupLasso):
    """Minimise RSS/(2n) + alpha·Σ (l1_ratio·|b_j| + (1 − l1_ratio)/2·|b_j|²) over all targets.

    Choose it over `MultiTaskLasso` when correlated columns should enter together.

    Args:
        warm_start: No effect.

    >>> X, Y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.outer([0, 1, 2, 3], [3, 4])
    >>> MultiTaskElasticNet(alpha=2.5).fit(X, Y).coef_.round(6)
    array([[1.2, 0. ],
           [1.6, 0. ]])
    """

    l1_ratio: float = 0.5
    warm_start: bool = False


@estimator
class MultiTaskLasso(MultiTaskElasticNet):
    """Minimise RSS/(2n) + alpha·Σ |b_j|, where b_j holds column j's coefficients for all targets.

    Choose it when the same few columns should explain several targets. Larger targets count for
    more, so give them comparable units.

    >>> X, Y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.outer([0, 1, 2, 3], [3, 4])
    >>> MultiTaskLasso(alpha=2.5).fit(X, Y).coef_.round(6)
    array([[1.8, 0. ],
           [2.4, 0. ]])
    """

    l1_ratio: float = field(default=1.0, init=False)


@estimator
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

    l1_ratio: Any = 0.5
    scoring: str = field(default="deviance", init=False)
    n_alphas: int | None = None
    verbose: Any = False


@estimator
class MultiTaskLassoCV(MultiTaskElasticNetCV):
    """`MultiTaskLasso` with alpha chosen by the mean error over targets, as in `LassoCV`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> Y = np.outer(X[:, 0], [2, -1]) + rng.normal(size=(100, 2))
    >>> MultiTaskLassoCV(rule="1se").fit(X, Y).coef_.any(axis=0).nonzero()
    (array([0]),)
    """

    l1_ratio: Any = field(default=1.0, init=False)
