"""The lasso and the elastic net at one alpha."""

from dataclasses import field
from typing import Any, Self

import numpy as np

from shrinkage.estimators.arguments import flag, number
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.path_functions import EnetPath
from shrinkage.estimators.shared_arguments import (
    BoundArguments,
    DescentArguments,
    PenaltyArguments,
    StoppingArguments,
)
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.problem.problem import Problem
from shrinkage.solvers.convergence import objective_gap
from shrinkage.solvers.elastic_net import Start


@estimator
class ElasticNet(
    DescentArguments, StoppingArguments, BoundArguments, PenaltyArguments, LinearModel
):
    """Minimise RSS/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²), exactly.

    Choose it over the lasso when correlated columns should enter together.

    Attributes:
        n_iter_, dual_gap_

    >>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 3])
    >>> ElasticNet(alpha=0.5).fit(X, y).coef_.round(4)
    array([0.6667, 0.    ])
    """

    alpha: float = field(default=1.0, kw_only=False)
    l1_ratio: float = 0.5
    device: str | None = None
    warm_start: bool = False
    precompute: Any = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit each target of y apart."""
        source = self._source(X, y, sample_weight)
        alpha, penalty = number("alpha", self.alpha), self._penalty(source, self.l1_ratio)
        method = ElasticNetMethod(penalty, starts=self._starts(source.n_targets), **self._stopping)
        problem = Problem(source, self._scaling(), sparse_model=bool(alpha * penalty.l1_ratio))
        result = self._fit_at(method, alpha, problem)
        fits = result.details
        rounds = [max(int(fit.iterations[0]), 1) for fit in fits]
        gaps = np.array([objective_gap(fit) for fit in fits])
        self.n_iter_, self.dual_gap_ = (rounds, gaps) if len(fits) > 1 else (rounds[0], gaps[0])
        return self._adopt(result, source)

    path = EnetPath()

    def _starts(self, n_targets: int) -> list[Start]:
        if not (flag("warm_start", self.warm_start) and hasattr(self, "solution_")):
            return []
        coefs = np.atleast_2d(self.coef_)
        has_same_shape = coefs.shape == (n_targets, self.n_features_in_)
        return [(self.solution_.alphas[0], own) for own in coefs] if has_same_shape else []


@estimator
class Lasso(ElasticNet):
    """Minimise RSS/(2n) + alpha·|b|₁, exactly.

    Choose it when few columns matter, or when the model should name them.

    >>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 3])
    >>> Lasso(alpha=0.5).fit(X, y).coef_
    array([0.6, 0. ])
    """

    l1_ratio: float = field(default=1.0, init=False)
