"""Minimise the elastic net's penalty plus a quadratic, for several fits that share its Hessian.

Each fit keeps the Cholesky factor of its own active set. While that set stays as it is, a step
costs two triangular solves. Otherwise the active-set solver finds the new one.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.active_set import solve_path
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import solve_backward, solve_forward
from shrinkage.kernels.members import Members, admit, expel, sort_by_size
from shrinkage.kernels.optimality import ColumnPenalties, gradient_noise

Model = tuple[Floats, Floats, Floats, float, Floats, Ints, Ints]
"""The Hessian; the fits' alphas, penalties and radius; and each fit's factor, order and size."""


@kernel()
def newton_steps(
    fits: Ints, model: Model, coefs: Floats, gradients: Floats, targets: Floats, stop: Mask
) -> None:
    """Fill the `fits` rows of `targets`."""
    hessian, alphas, penalties, radius, factors, orders, sizes = model
    width, capacity = len(hessian), orders.shape[1]
    right, halves, scratch = np.empty(capacity), np.zeros((2, capacity)), np.empty((6, capacity))
    contains, signs, ridges = np.empty(width, np.bool_), np.empty(width), np.empty(width)
    pinned, rounds = np.empty(width, np.int64), np.empty(1, np.int64)
    xy, path = np.empty(width), np.empty((1, width))
    previous, has_ridge = -1, False
    for j in range(width):
        has_ridge |= penalties[0, 1, j] > 0
    for fit in fits:
        order, own, alpha = orders[fit], penalties[fit], alphas[fit]
        members = Members(
            factors[fit], order, right, halves, contains, signs, ridges, scratch, pinned
        )
        penalty = ColumnPenalties(own[0], own[1], own[2], own[3])
        start, gradient, target = coefs[fit], gradients[fit], targets[fit]
        # A neighbour's factor and solution are a far cheaper start than a new factor.
        inherits = sizes[fit] == 0 and previous >= 0 and not has_ridge
        origin = targets[previous] if inherits else start
        if inherits:
            sizes[fit] = sizes[previous]
            for i in range(sizes[fit]):
                order[i] = orders[previous, i]
                for k in range(i + 1):
                    factors[fit, i, k] = factors[previous, i, k]
        previous = fit
        for j in range(width):
            target[j] = min(max(origin[j], penalty.lower[j]), penalty.upper[j])
            contains[j], ridges[j] = False, alpha * penalty.l2[j]
            signs[j] = np.copysign(1.0, target[j]) if penalty.l1[j] > 0 else 0.0
        for i in range(capacity):
            right[i] = np.nan
        size = sizes[fit] = _follow(members, sizes[fit], hessian, target, alpha, penalty)
        noise = gradient_noise(start, radius)
        if not inherits and _step_inside(
            members, size, start, gradient, alpha, penalty, noise, target
        ):
            continue
        for j in range(width):
            fitted = 0.0
            for k in range(width):
                fitted += hessian[j, k] * start[k]
            xy[j] = gradient[j] + fitted
        one, limit = alphas[fit : fit + 1], 100 + width
        sizes[fit], _ = solve_path(
            hessian, xy, radius, penalty, one, target, members, size, 0.0, path, rounds, limit, stop
        )


@kernel(inner=True)
def _follow(
    members: Members,
    size: int,
    hessian: Floats,
    coefs: Floats,
    alpha: float,
    penalty: ColumnPenalties,
) -> int:
    """Make the members those coefficients that lie at no kink, and count them."""
    for i in range(size - 1, -1, -1):
        j = members.order[i]
        members.contains[j] = True
        if not _is_free(coefs, penalty, j):
            size = expel(members, i, size)
    end = size
    for j in range(len(coefs)):
        if end < len(members.order) and not members.contains[j] and _is_free(coefs, penalty, j):
            members.order[end] = j
            end += 1
    if size == 0:
        sort_by_size(members, end, coefs)
    return admit(members, hessian, size, end, alpha, penalty.l2) if end > size else size


@kernel(inner=True, allocates=False)
def _is_free(coefs: Floats, penalty: ColumnPenalties, j: int) -> bool:
    inside = penalty.lower[j] < coefs[j] < penalty.upper[j]
    return inside and (coefs[j] != 0 or penalty.l1[j] == 0)


@kernel(inner=True, allocates=False)
def _step_inside(
    members: Members,
    size: int,
    coefs: Floats,
    gradient: Floats,
    alpha: float,
    penalty: ColumnPenalties,
    noise: float,
    target: Floats,
) -> bool:
    """Take the members' Newton step, unless it reaches a kink or another coefficient must move."""
    l1, l2, lower, upper = penalty
    for j in range(len(coefs)):
        if not members.contains[j]:
            coef, slope = coefs[j], alpha * l1[j]
            pull = gradient[j] - alpha * l2[j] * coef
            rises = coef < upper[j] and pull - (slope if coef >= 0 else -slope) > noise
            if rises or (coef > lower[j] and (slope if coef > 0 else -slope) - pull > noise):
                return False
    step = members.scratch[0]
    for i in range(size):
        j = members.order[i]
        step[i] = gradient[j] - alpha * (l1[j] * members.signs[j] + l2[j] * coefs[j])
    solve_forward(members.factor, step, 0 * size, size)
    solve_backward(members.factor, step, size)
    for i in range(size):
        j = members.order[i]
        step[i] += coefs[j]
        if step[i] * members.signs[j] < 0 or not lower[j] <= step[i] <= upper[j]:
            return False
    for i in range(size):
        target[members.order[i]] = step[i]
    return True
