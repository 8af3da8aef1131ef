"""The shape of MCP and SCAD, their value, and how far a point is from stationary.

With a = alpha·l1_ratio·factor, a coefficient's penalty has the slope a up to a size of knee·a, and
the slope falls in a straight line to zero at gamma·a. The knee is 0 for MCP, and 1 for SCAD.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.concave import SLACK, ConcavePenalties, follow_minimum
from shrinkage.kernels.optimality import GRADIENT_NOISE
from shrinkage.solvers.screening import with_waypoints
from shrinkage.threads import check_stop, stop_flag


class Concavity(NamedTuple):
    knee: float
    gamma: float

    def applied(self, table: Floats, penalty_scales: Floats) -> ConcavePenalties:
        """Bend the elastic net whose l1, l2, lower and upper are the rows of `table`."""
        l1, l2, lower, upper = table
        sizes = l1 / penalty_scales / penalty_scales
        return ConcavePenalties(l1, l2, lower, upper, self.knee * sizes, self.gamma * sizes)


def route_to(wanted: Floats, first: float, through: Floats, stride: float) -> tuple[Floats, Ints]:
    """Falling alphas that lead from `first` to the wanted ones, and where each of those is.

    No alpha is more than `stride` times smaller than the one before.
    """
    stops = np.unique(np.append(wanted, through[through > wanted.min()]))[::-1]
    alphas = with_waypoints(first, stops, stride)[0]
    return alphas, np.searchsorted(-alphas, -wanted)


def minima(
    matrix: Floats,
    xy: Floats,
    y_norm: float,
    penalties: ConcavePenalties,
    alphas: Floats,
    start: Floats,
    max_iter: int,
) -> tuple[Floats, Ints]:
    """The coefficients at each alpha, and its rounds. `matrix` has G in its leading corner."""
    path, rounds = np.empty((len(alphas), len(xy))), np.empty(len(alphas), dtype=np.int64)
    problem = matrix, xy, y_norm, penalties, np.ascontiguousarray(alphas)
    follow_minimum(*problem, start.copy(), path, rounds, max_iter, stop_flag())
    check_stop()
    return path, rounds


def _bent(penalties: ConcavePenalties, alphas: Floats | float, sizes: Floats) -> tuple[Floats, ...]:
    """How far each size goes along the piece on which the slope falls, and the share of it."""
    length = alphas * (penalties.reaches - penalties.knees)
    along = np.minimum(np.maximum(sizes - alphas * penalties.knees, 0.0), length)
    return along, along / np.maximum(length, 1e-300)


def penalty_value(penalties: ConcavePenalties, alpha: float, coefs: Floats) -> float:
    sizes = np.abs(coefs)
    along, share = _bent(penalties, alpha, sizes)
    straight = np.minimum(sizes, alpha * penalties.knees)
    concave = penalties.l1 @ (straight + along * (1 - share / 2))
    return alpha * float(concave + penalties.l2 @ sizes**2 / 2)


def stationarity(
    penalties: ConcavePenalties,
    alphas: Floats | float,
    coefs: Floats,
    gradients: Floats,
    y_norm: float,
) -> Floats:
    """The objective's steepest descent along one coefficient, beyond rounding, over `y_norm`."""
    sizes = np.abs(coefs)
    slopes = alphas * penalties.l1 * (1 - _bent(penalties, alphas, sizes)[1])
    net = gradients - alphas * penalties.l2 * coefs  # of the loss and the ridge together
    may_move: Mask = np.where(net > 0, penalties.upper, penalties.lower) != 0
    at_zero = (np.abs(net) - slopes) * may_move
    descents = np.where(coefs == 0, at_zero, np.abs(net - np.sign(coefs) * slopes))
    noise = 2 * SLACK * GRADIENT_NOISE * (y_norm + sizes.sum(axis=-1))
    return np.maximum(descents.max(axis=-1, initial=0.0) - noise, 0.0) / (y_norm or 1.0)
