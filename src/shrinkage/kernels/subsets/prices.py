"""What each next move of a tableau would do to the loss, without making it.

Each kernel fills `falls` with the fall of the loss for every term, or minus infinity where the move
is not allowed, and returns the first term with the largest, or −1. `dfs` gets the change of rank.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.elimination import ALIASED, eliminate, row_at
from shrinkage.kernels.linalg.vectors import add_rows, dot, dot_rows
from shrinkage.kernels.subsets.tableau import TableauState

# This many columns of the factor stay in the nearest cache.
_TILE = 128


@kernel()
def price_additions(state: TableauState, falls: Floats, dfs: Ints) -> int:
    """Of the terms outside the model that would raise its rank."""
    gradients, variances = state.gradients, state.variances
    starts, tally = state.starts, state.tally[0]
    inside, blocks, room = state.inside, state.blocks, tally.max_rank - tally.df
    if len(inside) == len(gradients):  # Without groups the loop is vectorised.
        for j in range(len(gradients)):
            allowed = (variances[j] > ALIASED) & (not inside[j]) & (room > 0)
            falls[j], dfs[j] = gradients[j] ** 2 / variances[j] if allowed else -np.inf, 1
    else:
        space, read = np.empty(3), 0
        for term in range(len(inside)):
            first, width = starts[term], starts[term + 1] - starts[term]
            if len(space) < row_at(0, width + 1):
                space = np.empty((width + 1) ** 2)
            space[0] = 0.0
            for i in range(width):
                write = (i + 1) * (i + 2) // 2
                space[write], space[write + i + 1] = gradients[first + i], variances[first + i]
                for j in range(i):
                    space[write + j + 1], read = blocks[read], read + 1
            dfs[term] = 0 if inside[term] else eliminate(space, 0, 0, width, width)
            falls[term] = -space[0] if 0 < dfs[term] <= room else -np.inf
    tally.work += 5 * (len(gradients) + len(blocks))
    return first_largest(falls)


@kernel()
def price_removals(state: TableauState, falls: Floats, dfs: Ints) -> int:
    """Of the terms in the model that are not forced. Its aliased columns may take over from one."""
    inverse, slots, starts, tally = state.inverse, state.slots, state.starts, state.tally[0]
    k, aliased, inside = tally.df, state.waiting[: tally.n_waiting], state.inside
    # Each aliased column is a mixture of the active ones: R⁻¹ times its column of the factor.
    fitted, recipes, column = state.fitted[:k], np.empty((len(aliased), k)), np.empty(k)
    for heir in range(len(aliased)):
        for i in range(k):
            column[i] = state.factor[i, aliased[heir]]
        dot_rows(recipes[heir], 1.0, inverse, column)
    space, members = np.empty(3), np.empty(k + len(aliased) + 1, np.int64)
    for term in range(len(inside)):
        falls[term] = -np.inf
    for term in range(len(inside)):
        if not inside[term] or state.forced[term]:
            continue
        first, last, heirs = starts[term], starts[term + 1], 0
        for heir in range(len(aliased)):
            share = 0.0
            for j in range(first, last):
                share += abs(recipes[heir, slots[j]]) if slots[j] >= 0 else 0.0
            if share > 1e-7 and not first <= aliased[heir] < last:
                heirs += 1
                members[heirs] = heir
        if len(space) < row_at(0, heirs + last - first + 1):
            space = np.empty((heirs + last - first + 1) ** 2)
        size, corner = heirs, (heirs + 1) * (heirs + 2) // 2
        for q in range(corner):
            space[q] = 0.0
        for j in range(first, last):
            if slots[j] >= 0:
                size += 1
                write, row = size * (size + 1) // 2, inverse[slots[j]][:k]
                members[size], space[write] = slots[j], dot(row, fitted)
                for i in range(1, heirs + 1):
                    space[write + i] = recipes[members[i], slots[j]]
                for i in range(heirs + 1, size + 1):
                    space[write + i] = dot(row, inverse[members[i]])
        lost = eliminate(space, 0, 0, size, size - heirs)
        for q in range(corner):
            space[q] = -space[q]
        dfs[term] = eliminate(space, 0, 0, heirs, heirs) - lost
        falls[term] = -max(space[0], 0.0)
    tally.work += k * (k * (len(aliased) + 1) / 2 + 200) + 2 * len(inside)
    return first_largest(falls)


@kernel()
def price_swaps(state: TableauState, owners: Ints, falls: Floats) -> int:
    """Of the terms that might gain if one of their columns replaced a lone one.

    A removal gives up one unit direction. If that has the product f with ỹ, and r with a column of
    gradient c and variance v, their swap lowers the loss by (c + rf)²/(v + r²) − f².
    """
    tally, starts, factor = state.tally[0], state.starts, state.factor
    k, gradients, variances, inside = tally.df, state.gradients, state.variances, state.inside
    # For each slot, 1/length of its row of the inverse, or zero if it may not leave; and f.
    units, fitted, least = np.empty(k), np.empty(k), np.inf
    for i in range(k):
        term, row = owners[state.active[i]], state.inverse[i][:k]
        may_leave = starts[term + 1] - starts[term] == 1 and not state.forced[term]
        units[i] = may_leave / np.sqrt(dot(row, row))
        fitted[i] = dot(row, state.fitted) * units[i]
        least = min(least, abs(fitted[i])) if may_leave else least
    for term in range(len(falls)):
        falls[term] = -np.inf
    rivals, count = np.empty(len(gradients), np.uint64), 0
    for j in range(len(gradients)):
        # Even if a column lay along the lost direction, it would need this much gradient to pay.
        rivals[count] = j
        count += abs(gradients[j]) >= 0.9 * least * (1 - np.sqrt(abs(1 - variances[j])))

    tile = np.empty((k + 4, _TILE))
    for left in range(0, count, _TILE):
        own = rivals[left : min(left + _TILE, count)]
        lost, gradient, variance, best = tile[k][: len(own)], tile[k + 1], tile[k + 2], tile[k + 3]
        for j in range(len(own)):
            gradient[j], variance[j] = gradients[own[j]], variances[own[j]]
            best[j], lost[j] = -np.inf, 0.0
        for i in range(k):
            for j in range(len(own)):
                tile[i, j] = factor[i, own[j]]
        for i in range(k):
            unit, f = units[i], fitted[i]
            if unit > 0:
                add_rows(lost, state.inverse[i], tile, i, k)
                for j in range(len(lost)):
                    r, lost[j] = lost[j] * unit, 0.0
                    fall = (gradient[j] + r * f) ** 2 / (variance[j] + r * r) - f * f
                    best[j] = (
                        fall if (fall > best[j]) & (variance[j] + r * r > ALIASED) else best[j]
                    )
        for j in range(len(own)):
            term = owners[own[j]]
            falls[term] = -np.inf if inside[term] else max(falls[term], best[j])
    tally.work += 10 * len(gradients) + count * k * (3 + k / 4)
    return first_largest(falls)


@kernel(inner=True, allocates=False)
def first_largest(values: Floats) -> int:
    """A later value must win by more than rounding, so the first of copied columns is taken."""
    index, largest = -1, -np.inf
    for j in range(len(values)):
        if values[j] > largest:
            index, largest = j, values[j] + 1e-12 * abs(values[j])
    return index
