"""The penalties h(b) of bridge regression, in terms of u = scales·b.

Each offers `prox`, the b that minimises |b − point|²/2 + length·h(b); `response`, a matrix R with
R'R = length·A·J·A' for the derivative J of that prox; and the duality `gap`.
"""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats


@dataclass(frozen=True, eq=False)
class PowerPenalty:
    """alpha·Σ|u|^q / q, for 1 < q < ∞. Powers are taken in logarithms, since they overflow."""

    alpha: float
    scales: Floats
    q: float

    def prox(self, point: Floats, length: float) -> Floats:
        """Solve |b| + length·h'(|b|) = |point|, whose logarithm is convex in log|b|."""
        size, power = np.maximum(np.abs(point), 1e-300), self.q - 1
        # With |b| = size·eˢ, the equation is eˢ + exp(offset + power·s) = 1.
        offset = np.log(length * self.alpha) + np.log(self.scales) - np.log(size)
        offset += power * (np.log(self.scales) + np.log(size))
        s = np.minimum(-offset / power, 0.0)
        for _ in range(60):
            total = np.logaddexp(s, offset + power * s)
            share = np.exp(s - total)
            change = total / (share + power * (1 - share))
            s -= change
            if np.all(np.abs(change) * max(power, 1.0) <= 1e-8 * (1 + np.abs(s))):
                break
        return point * np.exp(s)

    def response(self, rows: Floats, coefs: Floats, length: float) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            curvature = np.abs(self.scales * coefs) ** (self.q - 2) * self.scales**2
            variances = 1 / (1 / length + self.alpha * (self.q - 1) * curvature)
        return rows * np.sqrt(variances)[:, None]

    def gap(self, coefs: Floats, gradient: Floats, loss: float, noise: float) -> float:
        """Σ h(b) + h*(g) − g·b, where the conjugate h* has the power q/(q − 1)."""
        u, dual_power = self.scales * coefs, self.q / (self.q - 1)
        with np.errstate(over="ignore"):
            # Of the gradients that rounding leaves possible, the one nearest to h'(b).
            slope = self.alpha * np.sign(u) * np.abs(u) ** (self.q - 1)
            dual = np.clip(slope * self.scales, gradient - noise, gradient + noise) / self.scales
            conjugate = np.abs(dual / self.alpha) ** dual_power / dual_power
            terms = np.abs(u) ** self.q / self.q + conjugate
        return float(np.maximum(self.alpha * terms - dual * u, 0.0).sum())


@dataclass(frozen=True, eq=False)
class MaxPenalty:
    """alpha·max|u|."""

    alpha: float
    scales: Floats

    def prox(self, point: Floats, length: float) -> Floats:
        """Clip u at the level where the gradient of what is cut off is length·alpha."""
        sizes = np.abs(point) * self.scales
        order = np.argsort(-sizes)
        weights = self.scales[order] ** -2.0
        levels = (np.cumsum(weights * sizes[order]) - length * self.alpha) / np.cumsum(weights)
        limits = max(levels.max(), 0.0) / self.scales
        return np.clip(point, -limits, limits)

    def response(self, rows: Floats, coefs: Floats, length: float) -> Floats:
        """The coefficients at the largest level move as one, and the others freely."""
        sizes = np.abs(coefs) * self.scales
        tied = sizes >= sizes.max() * (1 - 1e-12)
        direction = np.sign(coefs) * tied / self.scales
        together = direction @ rows / (np.linalg.norm(direction) or 1.0)
        return np.vstack([rows[~tied], together]) * np.sqrt(length)

    def gap(self, coefs: Floats, gradient: Floats, loss: float, noise: float) -> float:
        """The dual point is the residual, scaled until its gradient's L1 norm is at most alpha."""
        dual = np.sum(np.maximum(np.abs(gradient) - noise, 0.0) / self.scales)
        scale = self.alpha / max(dual, self.alpha)
        slack = self.alpha * np.abs(coefs * self.scales).max() - scale * gradient @ coefs
        return float((1 - scale) ** 2 * loss / 2 + max(slack, 0.0))
