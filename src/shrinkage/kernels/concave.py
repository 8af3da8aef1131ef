"""A local minimum of a quadratic plus MCP or SCAD, by an active-set method.

The objective is quadratic for as long as each coefficient stays on one piece of its penalty.
A round

1. moves the members towards the minimum for their pieces. One that arrives at another piece gets
   that piece's curvature in the Cholesky factor, and one that arrives at zero leaves;
2. lets in the few columns that violate stationarity the most.

A column that would make the factor indefinite stays outside it. It then gives a direction of
negative curvature, which is followed to the end of a piece. The objective never rises, and the
order of the columns does not matter.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.concave_penalty import SLACK, ConcavePenalties, net_gradient, piece_of
from shrinkage.kernels.linalg.cholesky import solve_backward, solve_forward
from shrinkage.kernels.members import Members, admit, expel
from shrinkage.kernels.optimality import gradient_noise

# A coefficient stops this share beyond the end of a piece, so that its size names the next piece.
_BEYOND = 1e-13
_LEAST_PIVOT = 1e-14
_PATIENCE = 8
# Columns enter together if the alphas at which they would are within this ratio.
_TOGETHER = 0.9


class Quadratic(NamedTuple):
    """½ b'Gb − xy'b. G is the leading corner of `gram`, and `y_norm` sets the scale of rounding."""

    gram: Floats
    xy: Floats
    y_norm: float


@kernel(inner=True)
def descend(
    loss: Quadratic,
    penalties: ConcavePenalties,
    alpha: float,
    coefs: Floats,
    gradient: Floats,
    members: Members,
    size: int,
    max_rounds: int,
    stop: Mask,
) -> tuple[int, int]:
    """Move `coefs`, and their `gradient`, to a minimum. Return the members and the rounds."""
    gram, xy, y_norm = loss
    for i in range(size):
        j = members.order[i]
        members.scratch[0, j] = net_gradient(
            penalties, alpha, j, coefs[j], members.signs[j], gradient[j]
        )
    rounds = 0
    while rounds < max_rounds and not stop[0]:
        rounds += 1
        slack = SLACK * gradient_noise(coefs, y_norm)
        size = _settle(gram, xy, penalties, alpha, coefs, members, size, slack, stop)
        set_gradient(gram, xy, coefs, gradient)
        if not _choose_entrants(gradient, penalties, alpha, members, size, slack):
            break
    return size, rounds


@kernel(inner=True)
def _settle(
    gram: Floats,
    xy: Floats,
    penalties: ConcavePenalties,
    alpha: float,
    coefs: Floats,
    members: Members,
    size: int,
    slack: float,
    stop: Mask,
) -> int:
    """Bring the columns that have a sign to a minimum, and return the number of members.

    An outsider has a sign, but is not in the factor. `net` holds the net gradients.
    """
    net, curvatures, direction = members.scratch[0], members.scratch[1], members.scratch[2]
    order, signs, at_minimum, idle = members.order, members.signs, False, 0
    for _ in range(100 + 20 * len(xy)):
        if stop[0]:
            break
        if not at_minimum:
            # Steps can go back and forth over the end of a piece, as the outsiders take turns. A
            # step that ignores the bends has no outsiders, and still lowers the objective.
            bends = idle < _PATIENCE
            size = _refactor(gram, xy, penalties, alpha, coefs, members, size, bends)
            strongest = 0.0
            for i in range(size):
                direction[i] = net[order[i]]
                strongest = max(strongest, abs(direction[i]))
            if strongest <= slack and bends:  # A step made of rounding could change a piece.
                at_minimum = True
                continue
            solve_forward(members.factor, direction, 0 * size, size)
            solve_backward(members.factor, direction, size)
            share, moved = _advance(penalties, alpha, coefs, members, size, direction)
            for i in range(size):
                net[order[i]] *= 1 - share
            at_minimum = share == 1 and bends
            idle = 0 if moved > SLACK * slack or (share == 1 and not bends) else idle + 1
            continue
        outsider, strongest = -1, slack
        for j in range(len(xy)):
            if signs[j] != 0 and not members.contains[j]:
                net[j] = net_gradient(
                    penalties, alpha, j, coefs[j], signs[j], _gradient_of(gram, xy, coefs, j)
                )
                if coefs[j] == 0 and net[j] * signs[j] <= slack:
                    signs[j] = 0.0
                elif abs(net[j]) > strongest:
                    outsider, strongest = j, abs(net[j])
        if outsider < 0:
            break
        # The outsider moves, and the members follow so as to stay at their minimum.
        for i in range(size):
            direction[i] = gram[outsider, order[i]]
        solve_forward(members.factor, direction, 0 * size, size)
        pivot = gram[outsider, outsider] + curvatures[outsider]
        for i in range(size):
            pivot -= direction[i] ** 2
        solve_backward(members.factor, direction, size)
        order[size], direction[size] = outsider, net[outsider] / max(pivot, _LEAST_PIVOT)
        for i in range(size):
            direction[i] *= -direction[size]
        share, moved = _advance(penalties, alpha, coefs, members, size + 1, direction)
        at_minimum, idle = share == 1, 0 if moved > SLACK * slack else idle + 1
    return size


@kernel(inner=True)
def _refactor(
    gram: Floats,
    xy: Floats,
    penalties: ConcavePenalties,
    alpha: float,
    coefs: Floats,
    members: Members,
    size: int,
    bends: bool,
) -> int:
    """Factor the columns that have a sign, with their present curvatures; return their number."""
    net, curvatures, signs = members.scratch[0], members.scratch[1], members.signs
    for j in range(len(xy)):
        if signs[j] != 0:
            bend = piece_of(penalties, alpha, j, abs(coefs[j]))[2]
            curvatures[j] = alpha * penalties.l2[j] - bends * bend
    kept, updating = size, 0.0
    for i in range(size - 1, -1, -1):
        j = members.order[i]
        if signs[j] == 0 or abs(curvatures[j] - members.ridges[j]) > 1e-14 * abs(curvatures[j]):
            kept, updating = i, updating + 2.0 * (size - i) ** 2
    if updating > (size**3 - kept**3) / 12:  # Factoring those rows afresh is cheaper.
        for i in range(kept, size):
            members.contains[members.order[i]] = False
        size = kept
    for i in range(size - 1, kept - 1, -1):
        j = members.order[i]
        if signs[j] == 0 or abs(curvatures[j] - members.ridges[j]) > 1e-14 * abs(curvatures[j]):
            size = expel(members, i, size)
    end = size
    for is_bent in (False, True):  # The bent ones go last, as they are the likeliest to change.
        for j in range(len(xy)):
            if signs[j] != 0 and not members.contains[j] and (curvatures[j] < 0) == is_bent:
                net[j] = net_gradient(
                    penalties, alpha, j, coefs[j], signs[j], _gradient_of(gram, xy, coefs, j)
                )
                members.order[end] = j
                end += 1
    return admit(members, gram, size, end, 1.0, curvatures) if end > size else size


@kernel(inner=True, allocates=False)
def _advance(
    penalties: ConcavePenalties,
    alpha: float,
    coefs: Floats,
    members: Members,
    count: int,
    direction: Floats,
) -> tuple[float, float]:
    """Add `direction`, or the share of it that takes one coefficient to the end of its piece.

    Returns that share, and the largest change.
    """
    share, first, stop_at, moved = 1.0, -1, 0.0, 0.0
    for i in range(count):
        j = members.order[i]
        start, end, _ = piece_of(penalties, alpha, j, abs(coefs[j]))
        growth = direction[i] * members.signs[j]
        edge = end * (1 + _BEYOND) if growth > 0 else start * (1 - _BEYOND)
        if abs(edge - abs(coefs[j])) < share * abs(growth):
            share, first, stop_at = abs((edge - abs(coefs[j])) / growth), i, edge
    for i in range(count):
        j, sign = members.order[i], members.signs[members.order[i]]
        size = stop_at if i == first else sign * (coefs[j] + share * direction[i])
        moved = max(moved, abs(share * direction[i]))
        coefs[j] = sign * size if size > 0 else 0.0
        if size <= 0 and (i == first or share > 0):
            members.signs[j] = 0.0
    return share, moved


@kernel(inner=True, allocates=False)
def _choose_entrants(
    gradient: Floats,
    penalties: ConcavePenalties,
    alpha: float,
    members: Members,
    size: int,
    slack: float,
) -> int:
    """Give signs to the worst violators, and count them. Unpenalised columns go before others."""
    floor, most = 0.0, 1 + size // 16
    for count in range(most):
        entrant, highest = -1, floor
        for j in range(len(gradient)):
            if abs(gradient[j]) > alpha * penalties.l1[j] + 2 * slack and members.signs[j] == 0:
                bound = penalties.upper[j] if gradient[j] > 0 else penalties.lower[j]
                level = abs(gradient[j]) / max(penalties.l1[j], 1e-100)
                if bound != 0 and level > highest:
                    entrant, highest = j, level
        if entrant < 0:
            return count
        members.signs[entrant] = np.sign(gradient[entrant])
        floor = max(floor, _TOGETHER * highest)
    return most


def _gradient_of_by_numpy(gram: Floats, xy: Floats, coefs: Floats, j: int) -> float:
    return xy[j] - gram[j, : len(xy)] @ coefs


@kernel(inner=True, allocates=False, python=_gradient_of_by_numpy)
def _gradient_of(gram: Floats, xy: Floats, coefs: Floats, j: int) -> float:
    fitted = 0.0
    for k in range(len(xy)):
        fitted += gram[j, k] * coefs[k]
    return xy[j] - fitted


def _gradient_by_numpy(gram: Floats, xy: Floats, coefs: Floats, gradient: Floats) -> None:
    gradient[:] = xy - coefs @ gram[: len(xy), : len(xy)]


@kernel(inner=True, allocates=False, python=_gradient_by_numpy)
def set_gradient(gram: Floats, xy: Floats, coefs: Floats, gradient: Floats) -> None:
    for j in range(len(xy)):
        gradient[j] = xy[j]
    for j in range(len(xy)):
        coef = coefs[j]
        if coef != 0:
            for k in range(len(xy)):
                gradient[k] -= coef * gram[j, k]
