"""Squared loss: (y − η)²/2."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families.base import Expansion, Family


@dataclass(frozen=True)
class Gaussian(Family):
    name = "gaussian"
    link_name = "identity"
    ratio_name = None

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def variance(self, mean: Floats) -> Floats:
        return np.ones(np.shape(mean))

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        residual = y - eta
        return Expansion(residual**2 / 2, residual, residual**2)

    def information(self, eta: Floats) -> Floats:
        return np.ones(np.shape(eta))

    def log_constant(self, y: Floats) -> Floats:
        return np.zeros(np.shape(y))
