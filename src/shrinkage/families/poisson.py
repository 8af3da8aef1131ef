"""Counts, with the log link: exp η − y·η."""

import math
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family, log_or_zero


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    ratio_name = "rate ratio"
    requirement = "counts or rates that are not negative"
    has_dispersion = False

    def variance(self, mean: Floats) -> Floats:
        return mean

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        mean = np.exp(np.maximum(eta, -300.0))
        residual = y - mean
        return Expansion(y * (log_or_zero(y) - eta) - residual, residual, residual**2 / mean)

    def information(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def log_constant(self, y: Floats) -> Floats:
        counts, places = np.unique(y, return_inverse=True)
        log_factorials = np.array([math.lgamma(count + 1) for count in counts])
        return y * log_or_zero(y) - y - log_factorials[places]

    def allows(self, y: Floats) -> Mask:
        return y >= 0
