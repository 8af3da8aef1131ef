"""The active set's members, and the Cholesky factor of their block of G + alpha·diag(l2).

The ridge term moves the diagonal with alpha. An outdated factor then preconditions conjugate
gradients, until refactoring becomes the cheaper choice.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.cholesky import delete, extend, solve_backward, solve_forward
from shrinkage.kernels.compiler import kernel

_DEPENDENT = 1e-10
_ROUNDED_PIVOT, _VANISHING_PIVOT = 2e-14, 1e-24


class Members(NamedTuple):
    """Row i of `factor` belongs to column `order[i]`. The other arrays are indexed by column."""

    factor: Floats
    order: Ints
    contains: Mask
    signs: Floats  # of the segment that each member is in; 0 without an L1 term
    ridges: Floats  # the ridge term that each member's row of the factor holds


@kernel(inner=True)
def admit(members: Members, gram: Floats, start: int, stop: int, alpha: float, l2: Floats) -> int:
    """Factor `order[start:stop]`, leave out the dependent columns, and return the new size."""
    factor, order = members.factor, members.order
    for i in range(start, stop):
        j = order[i]
        for k in range(i + 1):
            factor[i, k] = gram[j, np.uint64(order[k])]
        members.contains[j], members.ridges[j] = True, alpha * l2[j]
        factor[i, i] += members.ridges[j]
    extend(factor, start, stop, _DEPENDENT)
    size = stop
    for i in range(stop - 1, start - 1, -1):
        if factor[i, i] == np.inf:
            size = expel(members, i, size)
    return size


@kernel(inner=True)
def force(members: Members, gram: Floats, size: int, penalised: bool) -> int:
    """Admit the dependent entrant that `admit` just left in the row after the members.

    A penalised entrant can only gain by displacing a member, so nothing need limit its step.
    """
    j = members.order[size]
    pivot = gram[j, j] + members.ridges[j]
    for k in range(size):
        pivot -= members.factor[size, k] ** 2
    if pivot < _ROUNDED_PIVOT:
        pivot = _VANISHING_PIVOT if penalised else _ROUNDED_PIVOT
    members.factor[size, size] = np.sqrt(pivot)
    members.contains[j] = True
    return size + 1


@kernel(inner=True)
def expel(members: Members, row: int, size: int) -> int:
    members.contains[members.order[row]] = False
    delete(members.factor, row, size)
    for i in range(row, size - 1):
        members.order[i] = members.order[i + 1]
    return size - 1


@kernel(inner=True)
def correct(
    members: Members,
    size: int,
    alpha: float,
    l2: Floats,
    coefs: Floats,
    target: Floats,
    y_norm: float,
    noise: float,
) -> int:
    """Correct `target` for the outdated diagonal; return the steps taken, or -1 on failure.

    The matrix is LL' + diag(drift), and `target` was solved with drift·`coefs` on the right-hand
    side. Carrying LL' times the search direction along means that conjugate gradients need no
    product with G.
    """
    drift, residual, search = np.empty(size), np.empty(size), np.empty(size)
    image, direction, allowed = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        j = members.order[i]
        drift[i] = alpha * l2[j] - members.ridges[j]
        residual[i] = drift[i] * (coefs[j] - target[i])
        image[i] = direction[i] = 0.0
        # A residual adds its square over the ridge term to the duality gap.
        allowed[i] = max(y_norm * min(1e-7 * np.sqrt(alpha * l2[j]), 1e-9), noise / 2)
    energy = np.inf
    for steps in range(4 + size // 16):
        largest = 0.0
        for i in range(size):
            search[i] = residual[i]
            largest = max(largest, abs(residual[i]) - allowed[i])
        if largest <= 0:
            return steps
        solve_forward(members.factor, search, size - size, size)
        solve_backward(members.factor, search, size)
        previous, energy, curvature = energy, 0.0, 0.0
        for i in range(size):
            energy += residual[i] * search[i]
        for i in range(size):
            direction[i] = search[i] + energy / previous * direction[i]
            image[i] = residual[i] + energy / previous * image[i]
            curvature += direction[i] * (image[i] + drift[i] * direction[i])
        if not curvature > 0:
            break
        for i in range(size):
            target[i] += energy / curvature * direction[i]
            residual[i] -= energy / curvature * (image[i] + drift[i] * direction[i])
    return -1
