"""The active set's members, and the Cholesky factor of their block of G + alpha·diag(l2).

The ridge term moves the diagonal with alpha. An outdated factor then preconditions conjugate
gradients, until refactoring becomes the cheaper choice.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import delete, extend, solve_backward, solve_forward

_DEPENDENT = 1e-10
_ROUNDED_PIVOT, _VANISHING_PIVOT = 2e-14, 1e-24


class Members(NamedTuple):
    """Row i of the first four arrays belongs to column `order[i]`. The rest go by column.

    The members solve LL'b = `right` − alpha·l1·signs. `halves` holds L⁻¹`right` and L⁻¹(l1·signs),
    so that neither a new alpha nor a lost member costs a forward solve.
    """

    factor: Floats
    order: Ints
    right: Floats  # NaN from the first row whose halves are unknown
    halves: Floats  # (2, rows)
    contains: Mask
    signs: Floats  # of the segment that each member is in; 0 without an L1 term
    ridges: Floats  # the ridge term that each member's row of the factor holds
    scratch: Floats  # (6, rows)
    pinned: Ints  # scratch too


@kernel(inner=True, allocates=False)
def admit(members: Members, gram: Floats, start: int, stop: int, alpha: float, l2: Floats) -> int:
    """Factor `order[start:stop]`, leave out the dependent columns, and return the new size."""
    factor, order = members.factor, members.order
    for i in range(start, stop):
        j = order[i]
        _copy_row(factor, i, gram, order)
        members.contains[j], members.ridges[j] = True, alpha * l2[j]
        members.right[i] = np.nan
        factor[i, i] += members.ridges[j]
    extend(factor, start, stop, _DEPENDENT)
    size = stop
    for i in range(stop - 1, start - 1, -1):
        if factor[i, i] == np.inf:
            size = expel(members, i, size)
    return size


def _copy_by_numpy(factor: Floats, i: int, gram: Floats, order: Ints) -> None:
    factor[i, : i + 1] = gram[order[i], order[: i + 1]]


@kernel(inner=True, allocates=False, python=_copy_by_numpy)
def _copy_row(factor: Floats, i: int, gram: Floats, order: Ints) -> None:
    j = order[i]
    for k in range(i + 1):
        factor[i, k] = gram[j, np.uint64(order[k])]


@kernel(inner=True, allocates=False)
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
    members.contains[j], members.right[size] = True, np.nan
    return size + 1


@kernel(inner=True, allocates=False)
def sort_by_size(members: Members, size: int, coefs: Floats) -> None:
    """Before refactoring, put the small coefficients last, where leaving changes few rows."""
    order = members.order
    for i in range(1, size):
        j, place = order[i], i
        while place > 0 and abs(coefs[order[place - 1]]) < abs(coefs[j]):
            order[place], place = order[place - 1], place - 1
        order[place] = j


@kernel(inner=True)
def expel(members: Members, row: int, size: int) -> int:
    members.contains[members.order[row]] = False
    cosines, sines = delete(members.factor, row, size)
    cancelled = False
    for half in members.halves:
        lost, kept = half[row], 0.0
        for i in range(row, size - 1):
            cosine, sine, after = cosines[i], sines[i], half[i + 1]
            half[i], lost = cosine * lost + sine * after, cosine * after - sine * lost
        for i in range(size - 1):
            kept += half[i] * half[i]
        cancelled |= not lost * lost <= 100 * kept
    for i in range(row, size - 1):
        members.order[i] = members.order[i + 1]
        members.right[i] = np.nan if cancelled else members.right[i + 1]
    return size - 1


@kernel(inner=True, allocates=False)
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
    drift, residual, search = members.scratch[0], members.scratch[1], members.scratch[2]
    image, direction, allowed = members.scratch[3], members.scratch[4], members.scratch[5]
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
