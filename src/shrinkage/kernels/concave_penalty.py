"""MCP and SCAD for one coefficient, and how far a fit is from stationary.

A coefficient's penalty has three pieces. It has the slope alpha·l1 up to its knee. The slope then
falls in a straight line, and is zero beyond the coefficient's reach.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.optimality import gradient_noise

#: A violation counts once it is this many times the rounding of a gradient.
SLACK = 100


class ConcavePenalties(NamedTuple):
    """As `ColumnPenalties`, except that a bound is either zero or infinite."""

    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats
    knees: Floats  # at an alpha of one, as are the reaches
    reaches: Floats

    def take(self, columns: Ints) -> "ConcavePenalties":
        return ConcavePenalties(*(values[columns] for values in self))


@kernel(inner=True, allocates=False)
def penalty_of(penalties: ConcavePenalties, alpha: float, j: int, size: float) -> float:
    knee, reach = alpha * penalties.knees[j], alpha * penalties.reaches[j]
    bent = min(max(size, knee), reach) - knee  # how far it is along the falling slope
    length = min(size, knee) + bent - bent * bent / max(2 * (reach - knee), 1e-300)
    return alpha * (penalties.l1[j] * length + penalties.l2[j] * size * size / 2)


@kernel(allocates=False)
def assess(
    penalties: ConcavePenalties, alpha: float, coefs: Floats, gradient: Floats, y_norm: float
) -> tuple[float, float]:
    """The penalty; and the steepest descent along a coefficient, less rounding, over `y_norm`."""
    value = steepest = 0.0
    for j in range(len(coefs)):
        size, slope = abs(coefs[j]), alpha * penalties.l1[j]
        if size == 0:
            bound = penalties.upper[j] if gradient[j] > 0 else penalties.lower[j]
            steepest = max(steepest, abs(gradient[j]) - slope if bound != 0 else 0.0)
            continue
        value += penalty_of(penalties, alpha, j, size)
        net = net_gradient(penalties, alpha, j, coefs[j], np.sign(coefs[j]), gradient[j])
        steepest = max(steepest, abs(net))
    noise = 2 * SLACK * gradient_noise(coefs, y_norm)
    return value, max(steepest - noise, 0.0) / (y_norm if y_norm > 0 else 1.0)


@kernel(inner=True, allocates=False)
def piece_of(penalties: ConcavePenalties, alpha: float, j: int, size: float) -> tuple[float, ...]:
    """Where the piece that holds this size starts and ends, and how fast the slope falls on it."""
    knee, reach = alpha * penalties.knees[j], alpha * penalties.reaches[j]
    if size < knee:
        return 0.0, knee, 0.0
    if size < reach:
        return knee, reach, alpha * penalties.l1[j] / (reach - knee)
    return reach, np.inf, 0.0


@kernel(inner=True, allocates=False)
def net_gradient(
    penalties: ConcavePenalties, alpha: float, j: int, coef: float, sign: float, gradient: float
) -> float:
    """The downhill gradient of the loss and the penalty together, on the side of `sign`."""
    start, end, bend = piece_of(penalties, alpha, j, abs(coef))
    slope = alpha * penalties.l1[j] - bend * (abs(coef) - start) if end < np.inf else 0.0
    return gradient - alpha * penalties.l2[j] * coef - sign * slope
