"""Work through a stack of branch-and-bound nodes, each given only by its terms' roles.

A node's matrices are built afresh from the cross-products, so any thread can take any node. One
whose free columns are dependent has no inverse, and is split on a dependent term until it does.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.elimination import ALIASED, row_at
from shrinkage.kernels.subsets.branch_and_bound import (
    DEPTH,
    DROPPED,
    FIXED,
    FREE,
    Found,
    Goal,
    descend,
    record,
)


@kernel()
def explore(
    matrix: Floats, starts: Ints, goal: Goal, found: Found, stack: Ints, height: int, quota: float
) -> tuple[int, float]:
    """Search the nodes in `stack[:height]` for about `quota` work, and leave the rest there.

    `matrix` holds the cross-products of the target and then the terms' columns. Returns the new
    height and the work done.
    """
    n_terms, side = len(starts) - 1, len(matrix)
    widest = min(side - 1, goal[5]) + 1
    space = np.empty((2 * DEPTH + 3) * (widest * (widest + 1) // 2))
    square, live = np.empty((side, side)), np.empty(side, np.int64)
    chosen, widths = np.empty(n_terms + 1, np.int64), np.empty(n_terms, np.int64)
    free = np.empty((DEPTH + 1, n_terms), np.int64)
    work, zero = 0.0, 0 * height  # A literal would have each callee compiled a second time.
    while 0 < height < len(stack) - DEPTH - 2 and work < quota:
        height -= 1
        node = stack[height]
        n_fixed, n_free, df, size = _project(matrix, starts, node, square, live, chosen, free[0])
        rank, width, branch, least = n_fixed if goal[3] else df, zero, -1, np.inf
        work += size * ((size + 30) * (df + 2.0) / 4 + 150)
        if square[0, 0] < found[0][rank]:
            record(goal, found, rank, square[0, 0], chosen, n_fixed)

        # Price each free term alone, and keep only those of its columns that bring something new.
        first, count = zero + 1, zero
        for term in free[0, :n_free]:
            last = first + starts[term + 1] - starts[term]
            loss, widths[term] = _alone(square, first, last, live, width + 1)
            first, width, chosen[n_fixed] = last, width + widths[term], term
            after = rank + (1 if goal[3] else widths[term])
            if widths[term] and loss < found[0][after]:
                record(goal, found, after, loss, chosen, n_fixed + 1)
            if widths[term]:
                free[0, count], count = term, count + 1
                branch, least = (term, loss) if loss < least else (branch, least)
            else:
                node[term] = DROPPED
        if count < 2 or n_fixed + 2 > goal[4] or found[1][rank + 2] == -np.inf:
            continue

        if width + df <= goal[5]:
            work += width * width * (width + 30) / 4
            aliased = _invert(square, live, width, space)
            if -space[0] >= found[1][rank + 2]:
                continue
            if not aliased:
                at = (n_fixed, count, width, rank)
                height, spent = descend(
                    space, at, chosen, free, widths, goal, found, stack, height, quota - work
                )
                work += spent
                continue
            for branch in free[0, :count]:
                aliased -= widths[branch]
                if aliased <= 0:
                    break
        for term in range(n_terms):
            stack[height + 1, term] = node[term]
        stack[height, branch], stack[height + 1, branch] = DROPPED, FIXED
        height += 2
    return height, work


@kernel(inner=True)
def _project(
    matrix: Floats, starts: Ints, node: Ints, square: Floats, rows: Ints, fixed: Ints, free: Ints
) -> tuple[int, int, int, int]:
    """Fill `square` with the cross-products of the target and the free terms, given the fixed."""
    rows[0], size, n_free, n_fixed, df, kept = 0, 1, 0, 0, 0, 1
    for role in (FREE, FIXED):
        kept = size
        for term in range(len(node)):
            if node[term] == role:
                if role == FREE:
                    free[n_free], n_free = term, n_free + 1
                else:
                    fixed[n_fixed], n_fixed = term, n_fixed + 1
                for column in range(starts[term], starts[term + 1]):
                    rows[size], size = column + 1, size + 1
    for i in range(size):
        for j in range(size):
            square[i, j] = matrix[rows[i], np.uint64(rows[j])]
    for row in range(size - 1, kept - 1, -1):
        df += _sweep(square, row, row)
    return n_fixed, n_free, df, size


@kernel(inner=True)
def _sweep(square: Floats, row: int, size: int) -> bool:
    """Sweep a row into the leading `size` rows and columns, unless it is aliased."""
    pivot = square[row, row]
    if pivot <= ALIASED:
        return False
    pivots = square[row]
    for i in range(size):
        if i != row:
            line, multiple = square[i], square[i, row] / pivot
            for j in range(size):
                line[j] -= multiple * pivots[j]
            line[row] = multiple
    for j in range(size):
        pivots[j] /= pivot
    pivots[row] = -1 / pivot
    return True


@kernel(inner=True)
def _alone(square: Floats, first: int, last: int, live: Ints, at: int) -> tuple[float, int]:
    """The loss with rows `first:last` alone, and how many count. Those are listed at `live[at]`."""
    size, count = last - first + 1, 0
    block = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            block[i, j] = square[first + i - 1 if i else 0, first + j - 1 if j else 0]
    for row in range(size - 1, 0, -1):
        if _sweep(block, row, row):
            live[at + count], count = first + row - 1, count + 1
    return block[0, 0], count


@kernel(inner=True)
def _invert(square: Floats, live: Ints, width: int, space: Floats) -> int:
    """Store the live rows' inverse and cross-products as the first two triangles of `space`.

    Returns the first aliased row, or zero if there is none.
    """
    size, aliased = width + 1, 0
    second = size * (size + 1) // 2
    for i in range(size):
        for j in range(i + 1):
            space[row_at(second, i) + np.uint64(j)] = square[live[i], live[j]]
    for i in range(size):
        for j in range(i + 1):
            square[i, j] = square[j, i] = space[row_at(second, i) + np.uint64(j)]
    for row in range(1, size):
        if not _sweep(square, row, size) and not aliased:
            aliased = row
    for i in range(size):
        for j in range(i + 1):
            space[row_at(0, i) + np.uint64(j)] = -square[i, j]
    return aliased
