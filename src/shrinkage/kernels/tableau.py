"""Updates of a least-squares fit as columns enter and leave, and the worth of every next move.

Let Z[:, A] = QR for the k active columns A, in the order of their slots. The state is

    factor    Q'Z, which holds R in the active columns
    fitted    Q'ỹ
    inverse   R⁻¹, which prices removals. Nothing else depends on it, so its rounding cannot spread
    pulls     xy − factor' fitted, every column's product with the residual
    blocks    G − factor' factor, only for the `pairs` of columns that share a term

A column enters by a step of Cholesky's method, and leaves by Givens rotations.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels import elimination
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.elimination import ALIASED, eliminate, row_at

State = tuple[Floats, Floats, Floats, Floats, Floats, Ints, Ints, Ints]
"""inverse, factor, fitted, pulls, blocks, pairs, each slot's column, each column's slot or −1."""


@kernel(elimination)
def enter(state: State, k: int, column: int, products: Floats) -> float:
    """Put a column, whose row of G is given, in slot k. Returns the loss's fall; −1 if aliased."""
    inverse, factor, fitted, pulls, blocks, pairs, active, slots = state
    variance = products[column]
    for i in range(k):
        variance -= factor[i, column] ** 2
    if variance <= ALIASED:
        return -1.0
    new, length = factor[k], np.sqrt(variance)
    for j in range(len(new)):
        new[j] = products[j] / length
    for i in range(k):
        _subtract(new, factor[i, column] / length, factor[i])
    for i in range(k):
        new[active[i]] = 0.0
    new[column], fitted[k], active[k], slots[column] = length, pulls[column] / length, column, k
    _adjust(pulls, blocks, pairs, new, fitted[k], 1.0)

    solved = inverse[k]  # Scratch, until it becomes the last row of a triangle.
    solved[k] = 1 / length
    for i in range(k - 1, -1, -1):
        known = 0.0
        for j in range(np.uint64(i + 1), np.uint64(k + 1)):
            known += factor[i, np.uint64(active[j])] * solved[j]
        inverse[i, k] = solved[i] = -known / factor[i, active[i]]
    for i in range(k):
        solved[i] = 0.0
    return fitted[k] ** 2


@kernel()
def leave(state: State, k: int, column: int) -> float:
    """Take a column out of the k slots, and close the gap. Returns the loss's rise."""
    inverse, factor, fitted, pulls, blocks, pairs, active, slots = state
    for i in range(slots[column], k - 1):
        moved = active[i] = active[i + 1]
        upper, lower, slots[moved] = factor[i], factor[i + 1], i
        length = np.hypot(upper[moved], lower[moved])
        c, s = upper[moved] / length, lower[moved] / length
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
    _adjust(pulls, blocks, pairs, factor[k - 1], fitted[k - 1], -1.0)
    return fitted[k - 1] ** 2


@kernel(inner=True)
def _subtract(target: Floats, multiple: float, source: Floats) -> None:
    for j in range(len(target)):
        target[j] -= multiple * source[j]


@kernel(inner=True)
def _dot(left: Floats, right: Floats, start: int, stop: int) -> float:
    total = 0.0
    for j in range(np.uint64(start), np.uint64(stop)):
        total += left[j] * right[j]
    return total


@kernel(inner=True)
def _adjust(
    pulls: Floats, blocks: Floats, pairs: Ints, row: Floats, fitted: float, sign: float
) -> None:
    _subtract(pulls, sign * fitted, row)
    for q in range(len(blocks)):
        blocks[q] -= sign * row[pairs[0, q]] * row[pairs[1, q]]


@kernel(elimination)
def score_additions(
    state: State, starts: Ints, inside: Mask, space: Floats, falls: Floats, dfs: Ints
) -> None:
    """The fall of the loss, and the rank gained, if each term outside the model entered."""
    pulls, blocks, read = state[3], state[4], 0
    for term in range(len(inside)):
        first, width = starts[term], starts[term + 1] - starts[term]
        falls[term], dfs[term] = 0.0, 0
        if inside[term]:
            pass
        elif width > 1:
            space[0] = 0.0
            for i in range(width):
                write = row_at(0, i + 1)
                space[write] = pulls[first + i]
                for j in range(i + 1):
                    space[write + np.uint64(1 + j)] = blocks[row_at(read, i) + np.uint64(j)]
            dfs[term] = eliminate(space, 0, 0, width, width)
            falls[term] = -space[0]
        elif blocks[read] > ALIASED:
            falls[term], dfs[term] = pulls[first] ** 2 / blocks[read], 1
        read += width * (width + 1) // 2


@kernel(elimination)
def score_removals(
    state: State,
    k: int,
    starts: Ints,
    terms: Ints,
    aliased: Ints,
    recipes: Floats,
    rises: Floats,
    dfs: Ints,
) -> None:
    """The rise of the loss, and the rank lost, if each of the terms left.

    The model's `aliased` columns, which are `recipes` of the active ones, may take over from it.
    """
    inverse, fitted, slots = state[0], state[2], state[7]
    most = 0
    for term in terms:
        most = max(most, starts[term + 1] - starts[term] + len(aliased))
    space, members = np.empty((most + 1) * (most + 2) // 2), np.empty(most + 1, np.int64)
    for index, term in enumerate(terms):
        own, heirs = range(starts[term], starts[term + 1]), 0
        for heir, column in enumerate(aliased):
            share = 0.0
            for j in own:
                share += abs(recipes[slots[j], heir]) if slots[j] >= 0 else 0.0
            if share > 1e-7 and not starts[term] <= column < starts[term + 1]:
                heirs += 1
                members[heirs] = heir
        size, corner = heirs, (heirs + 1) * (heirs + 2) // 2
        for q in range(corner):
            space[q] = 0.0
        for j in own:
            if slots[j] >= 0:
                size += 1
                slot, write = slots[j], size * (size + 1) // 2
                members[size], space[write] = slot, _dot(inverse[slot], fitted, slot, k)
                for i in range(1, heirs + 1):
                    space[write + i] = recipes[slot, members[i]]
                for i in range(heirs + 1, size + 1):
                    space[write + i] = _dot(inverse[slot], inverse[members[i]], slot, k)
        lost = eliminate(space, 0, 0, size, size - heirs)
        for q in range(corner):
            space[q] = -space[q]
        dfs[index] = lost - eliminate(space, 0, 0, heirs, heirs)
        rises[index] = max(space[0], 0.0)


@kernel(elimination)
def score_swaps(
    lost: Floats, fitted: Floats, pulls: Floats, variances: Floats, falls: Floats
) -> None:
    """For each column, the loss's largest fall if it replaced an active one.

    A removal gives up one unit direction. `lost` and `fitted` hold its products with Z and ỹ.
    """
    for i in range(len(lost)):
        row, own = lost[i], fitted[i]
        for j in range(len(falls)):
            variance = variances[j] + row[j] ** 2
            fall = (pulls[j] + row[j] * own) ** 2 / variance - own**2
            falls[j] = fall if (fall > falls[j]) & (variance > ALIASED) else falls[j]
