"""One of several classes, each with a linear predictor of its own: log Σ exp η_k − η_y."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family


@dataclass(frozen=True)
class Multinomial(Family):
    """`information` is the diagonal of diag(p) − pp', for the probabilities p."""

    n_classes: int

    name = "multinomial"
    link_name = "logit"
    ratio_name = "odds ratio"
    requirement = "the classes' numbers, from 0"
    is_classifier = True
    has_dispersion = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_classes,)

    def link(self, mean: Floats) -> Floats:
        logs = np.log(mean)
        return logs - logs.mean(axis=-1, keepdims=True)

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def response(self, y: Floats) -> Floats:
        return np.moveaxis(np.equal.outer(np.arange(self.n_classes), y), 0, -1).astype(float)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def expansion(self, y: Floats, eta: Floats) -> Expansion:
        observed, shifted = self.response(y), eta - eta.max(axis=-1, keepdims=True)
        odds = np.exp(shifted)
        total = odds.sum(axis=-1)
        loss = np.log(total) - (observed * shifted).sum(axis=-1)
        odds /= total[..., None]
        return Expansion(loss, observed - odds, np.expm1(np.minimum(loss, 300.0)))

    def information(self, eta: Floats) -> Floats:
        return self.variance(self.mean(eta))

    def log_constant(self, y: Floats) -> Floats:
        return np.zeros(np.shape(y))

    def allows(self, y: Floats) -> Mask:
        return (y >= 0) & (y < self.n_classes) & (y == np.floor(y))
