"""Yes or no, or a share of trials, with the logit link: log(1 + exp η) − y·η."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family, log_or_zero

# Beyond this the odds could not be squared, and the probability has long since rounded.
_LARGEST_LOGIT = 300.0


@dataclass(frozen=True)
class Binomial(Family):
    name = "binomial"
    link_name = "logit"
    ratio_name = "odds ratio"
    requirement = "0 and 1, or shares between them"
    is_classifier = True
    has_dispersion = False

    def link(self, mean: Floats) -> Floats:
        return np.log(mean) - np.log1p(-mean)

    def mean(self, eta: Floats) -> Floats:
        odds = _odds(eta)
        return odds / (1 + odds)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        odds = _odds(eta)
        loss = (np.clip(eta, 0.0, np.inf) - y * eta) + np.log1p(np.minimum(odds, 1 / odds))
        if np.any(y * (1 - y)):
            loss += y * log_or_zero(y) + (1 - y) * log_or_zero(1 - y)
        excess = y - (1 - y) * odds
        return Expansion(loss, excess / (1 + odds), excess * excess / odds)

    def information(self, eta: Floats) -> Floats:
        odds = _odds(eta)
        return odds / (1 + odds) ** 2

    def log_constant(self, y: Floats) -> Floats:
        return y * log_or_zero(y) + (1 - y) * log_or_zero(1 - y)

    def allows(self, y: Floats) -> Mask:
        return (y >= 0) & (y <= 1)


def _odds(eta: Floats) -> Floats:
    return np.exp(np.clip(eta, -_LARGEST_LOGIT, _LARGEST_LOGIT))
