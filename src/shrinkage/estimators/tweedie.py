"""scikit-learn's Poisson, Gamma and Tweedie regressors, which have a ridge penalty by default."""

from numbers import Real
from typing import Any, Self

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, number
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.glm import SummarisedModel
from shrinkage.estimators.shared_arguments import ScalingArguments
from shrinkage.families import GAUSSIAN, Family, family_named
from shrinkage.families.tweedie import IdentityTweedie
from shrinkage.methods.elastic_net import ElasticNetMethod


@estimator
class _Regressor(ScalingArguments, SummarisedModel, LinearModel):
    """Minimise deviance/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²).

    Args:
        tol, max_iter, warm_start: No effect.

    Attributes:
        solver_
    """

    alpha: float = 1.0
    l1_ratio: float = 0.0
    penalty_factor: Any = None
    warm_start: bool = False
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int = 100
    verbose: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `alpha`. `offset` is added to the linear predictor: a log exposure, say."""
        source = self._source(X, y, sample_weight, offset)
        penalty, self.solver_ = self._penalty(source, self.l1_ratio), "exact"
        return self._fit_penalty(source, ElasticNetMethod(penalty), number("alpha", self.alpha))


@estimator
class PoissonRegressor(_Regressor):
    """Minimise the Poisson deviance/(2n) plus an elastic net penalty, with a log link.

    Choose it for counts, or for rates with their exposures as weights.

    >>> PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 4, 8]).predict([[1]]).round(6)
    array([6.])
    """

    family = "poisson"


@estimator
class GammaRegressor(_Regressor):
    """Minimise the Gamma deviance/(2n) plus an elastic net penalty, with a log link.

    Choose it for positive amounts whose spread grows in proportion to their mean.

    >>> GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 4, 8]).predict([[1]]).round(6)
    array([6.])
    """

    family = "gamma"


@estimator
class TweedieRegressor(_Regressor):
    """Minimise the Tweedie deviance/(2n) plus an elastic net penalty.

    Choose it, with a power between 1 and 2, for amounts that are often exactly zero.

    Args:
        power: The variance is the mean to this power: 0 is normal, 1 Poisson and 2 Gamma.
        link: "log" or "identity". "auto" is the logarithm for a positive power.

    >>> X, y = [[0], [0], [1], [1]], [0, 3, 0, 8]
    >>> TweedieRegressor(power=1.5, alpha=0).fit(X, y).predict([[1]]).round(6)
    array([4.])
    """

    power: float = 0.0
    link: str = "auto"

    def family_for(self, y: Any) -> Family:
        power = number("power", self.power, -np.inf)
        link = choice("link", self.link, ("auto", "identity", "log"))
        if link == "log" or (link == "auto" and power > 0):
            return family_named("tweedie", power)
        if not power:
            return GAUSSIAN
        family_named("tweedie", power)  # This refuses a power that has no distribution.
        if not self.fit_intercept:
            raise InputError(
                f"With power={power:g} and the identity link the mean must stay positive, which "
                "needs an intercept. Pass fit_intercept=True, or link='log'."
            )
        return IdentityTweedie(power)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = isinstance(self.power, Real) and float(self.power) > 0
        return tags
