"""Updates of a least-squares fit as terms enter and leave.

Let Z[:, A] = QR for the active columns A, in the order of their slots. A column enters by a step of
Cholesky's method, and leaves by Givens rotations. Either costs O(kp) for k of p columns.
"""

from typing import Any, NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.elimination import ALIASED
from shrinkage.kernels.linalg.vectors import add, add_rows

#: `size` counts the terms that are not forced, and `work` is roughly in multiply-adds.
TALLY = np.dtype(
    [(name, np.int64) for name in ("df", "size", "n_waiting", "max_rank")]
    + [("loss", float), ("work", float)]
)
# A kernel's fixed cost, in the units of work.
_CALL = 1e3


class TableauState(NamedTuple):
    tally: Any  # one TALLY
    inverse: Floats  # R⁻¹, which prices removals. Nothing else depends on it, so errors stay put.
    factor: Floats  # Q'Z, which holds R in the active columns
    fitted: Floats  # Q'ỹ
    active: Ints  # each slot's column
    slots: Ints  # each column's slot, or −1
    waiting: Ints  # the model's columns that have no slot, because they are aliased
    gradients: Floats  # xy − factor' fitted: every column's product with the residual
    variances: Floats  # the diagonal of G − factor' factor
    blocks: Floats  # its entries below the diagonal, for the `pairs` of columns that share a term
    pairs: Ints
    starts: Ints  # each term's first column
    inside: Mask
    forced: Mask


@kernel(allocates=False)
def move(state: TableauState, term: int, rows: Floats, row_of: Ints) -> None:
    """Add a term, or remove it if it is in. Row j of G is `rows[row_of[j]]`.

    That row must be there for the term's columns if it enters, and for the waiting ones.
    """
    tally, waiting = state.tally[0], state.waiting
    first, last, count = state.starts[term], state.starts[term + 1], tally.n_waiting
    enters = state.inside[term] = not state.inside[term]
    tally.size += 0 if state.forced[term] else 1 if enters else -1
    for column in range(first, last):
        if enters:
            waiting[count], count = column, count + 1
        elif state.slots[column] >= 0:
            _leave(state, column)
    # After a removal, a column that was aliased may bring something new.
    if not enters:
        tally.n_waiting = 0
    for i in range(tally.n_waiting, count):
        column = waiting[i]
        stays = enters or not first <= column < last
        if stays and not _enter(state, column, rows[row_of[column]]):
            waiting[tally.n_waiting] = column
            tally.n_waiting += 1


@kernel(inner=True, allocates=False)
def _enter(state: TableauState, column: int, products: Floats) -> bool:
    """Put a column, whose row of G is given, in the next slot, unless it is aliased."""
    inverse, factor, active, tally = state.inverse, state.factor, state.active, state.tally[0]
    k, variance = tally.df, products[column]
    for i in range(k):
        variance -= factor[i, column] ** 2
    if variance <= ALIASED or k == tally.max_rank:
        return False
    # Row k of the inverse is scratch, until it becomes the last row of a triangle.
    new, scratch, length = factor[k], inverse[k], np.sqrt(variance)
    for j in range(len(new)):
        new[j] = products[j] / length
    for i in range(k):
        scratch[i] = -factor[i, column] / length
    add_rows(new, scratch, factor, np.int64(0), k)
    for i in range(k):
        new[active[i]] = 0.0
    new[column], active[k], state.slots[column] = length, column, k
    state.fitted[k] = state.gradients[column] / length
    _adjust(state, k, 1.0)

    scratch[k] = 1 / length
    for i in range(k - 1, -1, -1):
        known = 0.0
        for j in range(np.uint64(i + 1), np.uint64(k + 1)):
            known += factor[i, np.uint64(active[j])] * scratch[j]
        inverse[i, k] = scratch[i] = -known / factor[i, active[i]]
    for i in range(k):
        scratch[i] = 0.0
    return True


@kernel(inner=True, allocates=False)
def _leave(state: TableauState, column: int) -> None:
    """Take a column out of its slot, and close the gap."""
    inverse, factor, fitted, active = state.inverse, state.factor, state.fitted, state.active
    k, slots = state.tally[0].df, state.slots
    for i in range(slots[column], k - 1):
        moved = active[i] = active[i + 1]
        slots[moved], length = i, np.sqrt(factor[i, moved] ** 2 + factor[i + 1, moved] ** 2)
        c, s = factor[i, moved] / length, factor[i + 1, moved] / length
        upper, lower = factor[i], factor[i + 1]
        for j in range(len(upper)):
            upper[j], lower[j] = c * upper[j] + s * lower[j], c * lower[j] - s * upper[j]
        a, b, lower[moved] = fitted[i], fitted[i + 1], 0.0
        fitted[i], fitted[i + 1] = c * a + s * b, c * b - s * a
        for j in range(k):
            inverse[i, j] = inverse[i + 1, j]
        for j in range(i + 1):
            a, b = inverse[j, i], inverse[j, i + 1]
            inverse[j, i], inverse[j, i + 1] = c * a + s * b, c * b - s * a
    slots[column] = -1
    _adjust(state, k - 1, -1.0)


@kernel(inner=True, allocates=False)
def _adjust(state: TableauState, slot: int, sign: float) -> None:
    """Take the direction in the last slot out of the residuals, or with sign −1 put it back."""
    row, fitted, tally = state.factor[slot], state.fitted[slot], state.tally[0]
    variances, blocks, pairs = state.variances, state.blocks, state.pairs
    add(state.gradients, -sign * fitted, row)
    for j in range(len(row)):
        variances[j] -= sign * row[j] ** 2
    for q in range(len(blocks)):
        blocks[q] -= sign * row[pairs[0, q]] * row[pairs[1, q]]
    tally.df += int(sign)
    tally.loss -= sign * fitted**2
    tally.work += _CALL + (slot + 4) * len(row) / 2
