"""A model for a ridge penalty on more variables than a Hessian can hold: limited-memory BFGS."""

from collections import deque

import numpy as np
from scipy.linalg.blas import daxpy

from shrinkage.arrays import Floats, Ints
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.penalties import FitPenalties

_MEMORY = 12
_FIRST_CURVATURE = 0.3  # of the loss along each variable, as a share of the null model's


class SecantModel:
    """Learns each fit's curvature from how its gradient has changed, so it is never renewed."""

    is_fixed = False

    def __init__(self, loss: Loss, penalties: FitPenalties, at: Floats) -> None:
        _, l2, lower, upper = penalties.table.swapaxes(0, 1)
        self._ridges = penalties.alphas[:, None] * l2
        curvatures = np.full((len(l2), 1), _FIRST_CURVATURE)
        if len(loss.columns) > loss.gram.n_rows:
            # Most directions then have only the ridge's curvature, so it must set their scales.
            typical = np.median(self._ridges[:, l2[0] > 0], axis=1, keepdims=True)
            curvatures = np.minimum(curvatures, 3 * typical)
        self._diagonals = (lower < upper) / (self._ridges + curvatures)
        self._last: dict[int, tuple[Floats, Floats]] = {}
        self._secants: list[deque[tuple[Floats, Floats, float]]] = [
            deque(maxlen=_MEMORY) for _ in penalties.alphas
        ]

    def price(self, n_fits: Ints) -> Floats:
        return np.full(len(n_fits), np.inf)

    def step(
        self, fits: Ints, coefs: Floats, gradients: Floats, gaps: Floats, targets: Floats
    ) -> None:
        for fit in fits.tolist():
            point, secants = coefs[fit].copy(), self._secants[fit]
            pull = (gradients[fit] - self._ridges[fit] * point) * (self._diagonals[fit] > 0)
            if fit in self._last:
                move, change = point - self._last[fit][0], self._last[fit][1] - pull
                if (curvature := move @ change) > 0:
                    secants.append((move, change, curvature))
            self._last[fit] = point, pull
            targets[fit] += _inverse_times(secants, self._diagonals[fit], pull)


def _inverse_times(
    secants: deque[tuple[Floats, Floats, float]], diagonal: Floats, vector: Floats
) -> Floats:
    """The two-loop recursion."""
    vector, amounts = vector.copy(), []
    for move, change, curvature in reversed(secants):
        amounts.append(move @ vector / curvature)
        vector = daxpy(change, vector, a=-amounts[-1])
    vector *= diagonal
    if secants:
        _, change, curvature = secants[-1]
        vector *= curvature / (change @ (diagonal * change))
    for (move, change, curvature), amount in zip(secants, reversed(amounts), strict=True):
        vector = daxpy(move, vector, a=amount - change @ vector / curvature)
    return vector
