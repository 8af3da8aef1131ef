"""The shape of MCP and SCAD, and the alphas that a fit passes.

With a = alpha·l1_ratio·factor, a coefficient's penalty has the slope a up to a size of knee·a, and
the slope falls in a straight line to zero at gamma·a. The knee is 0 for MCP, and 1 for SCAD.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.concave import Quadratic
from shrinkage.kernels.concave_path import TRIAL_KINDS, follow_minimum
from shrinkage.kernels.concave_penalty import ConcavePenalties
from shrinkage.solvers.screening import with_waypoints
from shrinkage.threads import check_stop, stop_flag

_TRIALS_A_STEP = 3


class Concavity(NamedTuple):
    knee: float
    gamma: float

    def applied(self, table: Floats, penalty_scales: Floats) -> ConcavePenalties:
        """Bend the elastic net whose l1, l2, lower and upper are the rows of `table`."""
        l1, l2, lower, upper = table
        sizes = l1 / penalty_scales / penalty_scales
        return ConcavePenalties(l1, l2, lower, upper, self.knee * sizes, self.gamma * sizes)


class Route(NamedTuple):
    """Falling alphas that lead from the empty model to the wanted ones.

    Attributes:
        searches: As `follow_minimum` takes them. Waypoints and the empty model have no trials.
        is_stop: False for a waypoint.
        places: Where each of the wanted alphas is.
    """

    alphas: Floats
    searches: Ints
    is_stop: Mask
    places: Ints


def route_to(wanted: Floats, first: float, through: Floats, stride: float) -> Route:
    """No alpha is more than `stride` times smaller than the one before."""
    stops = np.unique(np.append(wanted, through))[::-1]
    alphas, is_stop = with_waypoints(first, stops, stride)
    # One fit makes every kind of trial. Neighbouring steps of a path share them out.
    trials = max(TRIAL_KINDS // len(stops), _TRIALS_A_STEP)
    searches = np.empty((len(alphas), 2), dtype=np.int64)
    searches[:, 0] = trials * (is_stop.cumsum() - 1)
    searches[:, 1] = trials * (is_stop & (alphas > 0) & (alphas < first * (1 - 1e-9)))
    return Route(alphas, searches, is_stop, np.searchsorted(-alphas, -wanted))


def minima(
    loss: Quadratic,
    penalties: ConcavePenalties,
    alphas: Floats,
    searches: Ints,
    start: Floats,
    max_iter: int,
) -> tuple[Floats, Floats]:
    """The coefficients at each alpha, and its rounds and distance from stationary."""
    path, status = np.empty((len(alphas), len(start))), np.empty((len(alphas), 2))
    own = np.ascontiguousarray(alphas), searches, start.copy()
    follow_minimum(loss, penalties, *own, path, status, max_iter, stop_flag())
    check_stop()
    return path, status
