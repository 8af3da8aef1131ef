"""Amounts whose variance is a power p of their mean μ, with the log link:

    y·μ^(1 − p)/(p − 1) + μ^(2 − p)/(2 − p)

For p between 1 and 2 the target can be zero, and the loss is convex in η. For other powers it is
not, so a fit is a local minimum, and its gap only says how near to stationary it is.
"""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family
from shrinkage.families.gamma import Gamma
from shrinkage.families.poisson import Poisson


@dataclass(frozen=True)
class Tweedie(Family):
    """`log_likelihood` is the extended quasi-likelihood, since the density has no closed form."""

    power: float = 1.5

    name = "tweedie"
    requirement = "amounts that are not negative, and positive ones for a power above 2"

    def variance(self, mean: Floats) -> Floats:
        return mean**self.power

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        p, (observed, expected) = self.power, self._terms(y, eta)
        least = (np.maximum(y, 0.0) if p else y) ** (2 - p) / ((p - 1) * (2 - p))
        residual = observed - expected
        loss = observed / (p - 1) + expected / (2 - p) - least
        return Expansion(loss, residual, residual**2 / self._curvature(observed, expected))

    def information(self, eta: Floats) -> Floats:
        return np.exp((2 - self.power) * eta)

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return self._curvature(*self._terms(y, eta))

    def allows(self, y: Floats) -> Mask:
        return np.isfinite(y) if self.power <= 0 else y >= 0 if self.power < 2 else y > 0

    def _terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """y and μ, each times μ^(1 − p)."""
        return y * np.exp((1 - self.power) * eta), self.information(eta)

    def _curvature(self, observed: Floats, expected: Floats) -> Floats:
        p = self.power
        exact = (p - 1) * observed + (2 - p) * expected
        # Where the loss is not convex, a share of the expected curvature keeps the steps finite.
        return exact if 1 < p < 2 else np.maximum(exact, 0.1 * expected)


@dataclass(frozen=True)
class IdentityTweedie(Tweedie):
    """The identity link, which scikit-learn offers. A mean that is not positive is infeasible."""

    link_name = "identity"
    ratio_name = None

    def link(self, mean: Floats) -> Floats:
        return np.where(mean > 0, mean, np.nan)

    def mean(self, eta: Floats) -> Floats:
        return eta

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        logged = {1.0: Poisson(), 2.0: Gamma()}.get(self.power, Tweedie(self.power))
        mean = np.where(eta > 0, eta, 1.0)
        loss = np.where(eta > 0, logged.expansion(y, np.log(mean)).loss, np.inf)
        information = self.information(mean)
        return Expansion(loss, (y - mean) * information, (y - mean) ** 2 * information)

    def information(self, eta: Floats) -> Floats:
        return eta**-self.power

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return self.information(eta)
