"""One of several classes, each with a linear predictor of its own: log Σ exp η_k − η_y."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.families.base import Expansion, Family

_LARGEST_LOGIT = 300.0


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
        # Odds against the observed class keep their digits when that class is all but certain.
        observed = self.response(y)
        logits = eta - (observed * eta).sum(axis=-1, keepdims=True)
        odds = np.exp(logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)) * (1 - observed)
        against = odds.sum(axis=-1, keepdims=True)
        loss, residual = np.log1p(against[..., 0]), (observed * against - odds) / (1 + against)
        if np.any(hopeless := loss >= _LARGEST_LOGIT):
            loss = np.where(hopeless, np.logaddexp.reduce(logits, axis=-1), loss)
            residual = np.where(hopeless[..., None], observed - self.mean(eta), residual)
        return Expansion(loss, residual, against[..., 0])

    def information(self, eta: Floats) -> Floats:
        return self.variance(self.mean(eta))

    def log_constant(self, y: Floats) -> Floats:
        return np.zeros(np.shape(y))

    def allows(self, y: Floats) -> Mask:
        return (y >= 0) & (y < self.n_classes) & (y == np.floor(y))
