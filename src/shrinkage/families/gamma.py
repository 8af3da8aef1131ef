"""Positive amounts whose spread grows with their mean, with the log link: y·exp(−η) + η."""

import math
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family


@dataclass(frozen=True)
class Gamma(Family):
    name = "gamma"
    requirement = "positive amounts ('tweedie' allows zeros)"

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        log_ratio = np.log(y) - eta
        ratio = np.exp(log_ratio)
        residual = ratio - 1
        return Expansion(residual - log_ratio, residual, residual**2 / ratio)

    def information(self, eta: Floats) -> Floats:
        return np.ones(np.shape(eta))

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        return y * np.exp(-eta)

    def log_likelihood(self, deviance: Floats, weight: float) -> Floats:
        """At a dispersion of the mean deviance, as in R."""
        shape = weight / deviance
        log_gamma = np.vectorize(math.lgamma, otypes=[float])(shape)
        return weight * (shape * np.log(shape) - shape - log_gamma - 0.5)

    def log_constant(self, y: Floats) -> Floats:
        return -np.log(y)

    def allows(self, y: Floats) -> Mask:
        return y > 0
