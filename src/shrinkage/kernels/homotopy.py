"""The knots of least angle regression and of the lasso, over a block of G.

While the active columns A and their signs s stay the same, everything is linear in alpha:

    b_A = end − alpha·slope,          end = G_AA⁻¹ xy_A,   slope = G_AA⁻¹ (s·weights)_A
    Z'r = leftover + alpha·response,      leftover = xy − G_A end,   response = G_A slope

A column enters where |Z'r| meets alpha·weight, and in the lasso leaves where b meets zero. Each
segment is solved afresh from the factor, so errors do not build up along the path.

Ties are settled by moves of length zero, lowest column first. That is Murty's rule for the
complementarity problem at the knot, and it cannot cycle. A column in the span of the active ones
has no leftover, so it never needs to enter.
"""

from typing import Any, NamedTuple

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import delete, extend, solve_backward, solve_forward

# Rounding in a gradient, as a share of the size of its terms.
NOISE = 1e-14
_TIED = 1 - 1e-11
ENDED, PAUSED, STUCK = 0, 1, 2


class Rules(NamedTuple):
    lasso: bool
    positive: bool
    floor: float  # the alpha at which to stop
    max_size: int  # stop where one more column would enter
    max_rank: int
    aliased_share: float


@kernel()
def follow(
    matrix: Floats,
    xy: Floats,
    weights: Floats,
    yy: float,
    rules: Rules,
    alphas: Floats,
    coefs: Floats,
    losses: Floats,
) -> tuple[int, int]:
    """Go on from the knot in row 0 of the last three arrays, and fill their other rows.

    Returns the last row that was filled, and why the walk stopped.
    """
    width = len(xy)
    room = min(width, rules.max_rank, rules.max_size) + 1
    factor, active = np.empty((room, room)), np.empty(room, dtype=np.int64)
    halves, end, slope = np.empty((2, room)), np.empty(room), np.empty(room)
    leftover, response, signs = np.empty(width), np.empty(width), np.zeros(width)
    place = np.full(width, -1)  # in the factor; -2 for a column that depends on the active ones
    size = 0
    for j in range(width):
        if coefs[0, j] != 0:
            gradient = xy[j]
            for k in range(width):
                gradient -= matrix[j, k] * coefs[0, k]
            signs[j] = np.sign(coefs[0, j] if rules.lasso else gradient)
            active[size], place[j] = j, size
            for k in range(size + 1):
                factor[size, k] = matrix[j, active[k]]
            size += 1
    # As a literal, zero would have the factor's kernels compiled a second time.
    solved: Any = np.int64(0)
    knot = stalls = 0
    extend(factor, solved, size, 0.0)

    while stalls < 100 * width:
        for k in range(solved, size):
            halves[0, k], halves[1, k] = xy[active[k]], signs[active[k]] * weights[active[k]]
        solve_forward(factor, halves[0], solved, size)
        solve_forward(factor, halves[1], solved, size)
        solved, least_loss, curvature = size, yy, 0.0
        for k in range(size):
            end[k], slope[k] = halves[0, k], halves[1, k]
            least_loss -= end[k] ** 2
            curvature += slope[k] ** 2
        solve_backward(factor, end, size)
        solve_backward(factor, slope, size)
        noise = NOISE * np.sqrt(yy)
        for j in range(width):
            leftover[j], response[j] = xy[j], 0.0
        for k in range(size):
            row, amount, rate = matrix[active[k]], end[k], slope[k]
            noise += NOISE * abs(amount)
            for j in range(width):
                leftover[j] -= amount * row[j]
                response[j] += rate * row[j]

        alpha, following, mover, sign = alphas[knot], rules.floor, -1, 0.0
        for j in range(width):
            meets, side, k = 0.0, np.sign(leftover[j]), place[j]
            if k >= 0:
                if rules.lasso and signs[j] * end[k] < -noise:
                    meets = end[k] / slope[k] if signs[j] * slope[k] < 0 else alpha
            elif k == -1 and size < rules.max_rank:
                gradient = leftover[j] + alpha * response[j]
                if not rules.lasso and abs(gradient) >= _TIED * alpha * weights[j] > noise:
                    meets, side = alpha, np.sign(gradient)
                elif abs(leftover[j]) > noise and (side > 0 or not rules.positive):
                    closing = weights[j] - side * response[j]
                    meets = abs(leftover[j]) / closing if closing > 0 else alpha
            if meets > following:
                following, mover, sign = meets, j, side
                if meets >= _TIED * alpha:
                    break

        enters = mover >= 0 and place[mover] < 0
        if enters:
            active[size] = mover
            for k in range(size + 1):
                factor[size, k] = matrix[mover, active[k]]
            extend(factor, size, size + 1, rules.aliased_share)
            if factor[size, size] == np.inf:
                place[mover] = -2
                continue
        stalls += 1
        if mover < 0 or following < _TIED * alpha:
            knot, stalls = knot + 1, 0
            alphas[knot], losses[knot] = following, least_loss + following**2 * curvature
            for k in range(size):
                value = end[k] - following * slope[k]
                crossed = rules.lasso and value * signs[active[k]] < 0
                coefs[knot, active[k]] = 0.0 if crossed or abs(value) <= 10 * noise else value
        if mover < 0 or (enters and size == rules.max_size):
            return knot, ENDED
        if enters:
            signs[mover], place[mover] = sign, size
            size += 1
        else:
            coefs[knot, mover], solved = 0.0, place[mover]
            delete(factor, solved, size)
            size -= 1
            for k in range(solved, size):
                active[k] = active[k + 1]
            for j in range(width):
                place[j] = -1
            for k in range(size):
                place[active[k]] = k
        if knot == len(alphas) - 1:
            return knot, PAUSED
    return knot, STUCK
