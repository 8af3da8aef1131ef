"""Branch and bound over subsets of terms.

A node has fixed terms, free terms and dropped ones, and stands for every subset between the fixed
ones and those with all the free ones. No such subset has a smaller loss than the largest. A subset
matters only if its loss is below `limits[rank]`, where its rank is its number of terms when every
size is sought apart, and its degrees of freedom when a criterion is.

A node keeps two triangles over its free columns: their cross-products given the fixed ones, and
the inverse of those. The first prices every single addition, so that a child's bound only has to
beat the limit two ranks up. The second prices every single removal, so that each node can branch
on its most valuable term, whose loss is the likeliest to cut the branch off. Fixing a term is one
elimination in the first, and dropping it is one in the second.
"""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.elimination import eliminate, fall_of_block, row_at

DROPPED, FIXED, FREE = 0, 1, 2
DEPTH = 40
# Losses this close are equal, and the subset that was found first stays.
TIE = 1e-10

Goal = tuple[Floats, Floats, float, bool, int, int]
"""A criterion as slope × loss + offset by rank, the least loss that is not rounding, whether sizes
are sought apart instead, the most terms in a subset, and the most independent columns."""
Found = tuple[Floats, Floats, Floats, Ints]
"""By rank: the limit, the largest limit from there on, and the loss and terms of the best find."""


@kernel()
def tighten(goal: Goal, found: Found, rank: int, loss: float) -> None:
    """Lower the limits, now that a subset of this rank and loss is known."""
    slopes, offsets, floor, apart = goal[0], goal[1], goal[2], goal[3]
    limits, reach = found[0], found[1]
    score, highest = slopes[rank] * max(loss, floor) + offsets[rank], -np.inf
    for other in range(len(limits) - 1, -1, -1):
        if other == rank or not apart:
            limit = (score - offsets[other]) / slopes[other] * (1 - TIE)
            limits[other] = min(limits[other], limit if limit > floor else -np.inf)
        highest = reach[other] = max(highest, limits[other])


@kernel(inner=True)
def record(goal: Goal, found: Found, rank: int, loss: float, chosen: Ints, count: int) -> None:
    if count <= goal[4]:
        found[2][rank] = loss
        for term in range(found[3].shape[1]):
            found[3][rank, term] = DROPPED
        for i in range(count):
            found[3][rank, chosen[i]] = FIXED
        tighten(goal, found, rank, loss)


@kernel(inner=True)
def descend(
    space: Floats,
    at: tuple[int, int, int, int],
    chosen: Ints,
    free: Ints,
    widths: Ints,
    goal: Goal,
    found: Found,
    stack: Ints,
    height: int,
    quota: float,
) -> tuple[int, float]:
    """Search below a node that has an inverse, depth first. Level 0 is the node as it was given.

    Each level holds its free terms from the least valuable to the most, and fixes them from the
    end. Triangle 0 of `space` is a new child's inverse; 2·level + 1 and 2·level are the level's
    cross-products and inverse.
    """
    n_fixed, count, width, rank = at
    limits, reach, apart, most = found[0], found[1], goal[3], goal[4]
    area = (width + 1) * (width + 2) // 2
    scratch = (2 * DEPTH + 2) * area
    saved, bounds = np.empty((DEPTH + 1, 5), np.int64), np.empty((DEPTH + 1, count))
    firsts, rows = np.empty(count, np.int64), np.zeros(width + 1, np.uint64)
    zero = 0 * count  # A literal would have each callee compiled a second time.
    level, stop, work, entering = zero, count, 0.0, True
    while True:
        if entering:
            # Sort the child's terms by the loss without each.
            loss, first, total, child = -space[0], zero + 1, 0, level + 1
            for i in range(np.uint64(count)):
                term = np.uint64(free[level, i])
                bound = loss + _fall(space, zero, first, widths[term], scratch)
                j: Any = i
                while j > 0 and bounds[child, j - np.uint64(1)] > bound:
                    k = j - np.uint64(1)
                    bounds[child, j], firsts[j] = bounds[child, k], firsts[k]
                    free[child, j], j = free[child, k], k
                bounds[child, j], firsts[j], free[child, j] = bound, first, term
                chosen[np.uint64(n_fixed) + i] = term
                first += widths[term]
            total = rank + (count if apart else width)
            if loss < limits[total]:
                record(goal, found, total, loss, chosen, n_fixed + count)

            # Fixing goes on only as far as some subset without the next term may still matter.
            stop, reached = count, rank
            for i in range(count - 1, max(count - 1 - most + n_fixed, 0) - 1, -1):
                bound, known = bounds[child, np.uint64(i)], max(i + 3 - count, 0)
                if bound < reach[np.uint64(reached + max(known, 1))]:
                    stop = i
                elif not known and bound < limits[np.uint64(reached)]:
                    stop = i + 1
                reached += 1 if apart else widths[np.uint64(free[child, np.uint64(i)])]
            work += 20 * count + 50
            if stop < count:
                row = 1
                for i in range(np.uint64(count)):
                    for j in range(widths[np.uint64(free[child, i])]):
                        rows[np.uint64(row)], row = firsts[i] + j, row + 1
                _permute(space, (2 * level + 1) * area, 2 * child * area, area, rows, width)
                work += width * width
                level, entering = child, False
        else:
            # Fix the last term, and price the addition of each that is left.
            products, term = (2 * level + 1) * area, free[level, count]
            eliminate(space, products, products, width + widths[term], widths[term])
            chosen[n_fixed], n_fixed = term, n_fixed + 1
            rank += 1 if apart else widths[term]
            loss, first = space[products], zero + 1
            for i in range(np.uint64(count)):
                term = free[level, i]
                own = widths[np.uint64(term)]
                after = loss - _fall(space, products, first, own, scratch)
                if after < limits[np.uint64(rank + (1 if apart else own))]:
                    chosen[n_fixed] = term
                    record(goal, found, rank + (1 if apart else own), after, chosen, n_fixed + 1)
                first += own
            work += width * width * widths[free[level, count]] / 2 + 10 * count

        if not entering:
            # Drop the last term, if the subsets without it may matter.
            count -= 1
            own = widths[free[level, count]]
            width -= own
            if count > 1 and n_fixed + 2 <= most and bounds[level, count] < reach[rank + 2]:
                saved[level, 0], saved[level, 1], saved[level, 2] = n_fixed, count, width
                saved[level, 3], saved[level, 4] = rank, stop
                if work > quota or level == DEPTH:
                    return _set_aside(saved, level, chosen, free, stack, height), work
                eliminate(space, 2 * level * area, zero, width + own, own)
                work += width * width * own / 2
                entering = True
                continue
            if count > stop:
                continue
            level -= 1
        while level and saved[level, 1] <= saved[level, 4]:
            level -= 1
        if not level:
            return height, work
        n_fixed, count, width = saved[level, 0], saved[level, 1], saved[level, 2]
        rank, stop, entering = saved[level, 3], saved[level, 4], False


@kernel(inner=True)
def _fall(space: Floats, origin: int, first: int, width: int, scratch: int) -> float:
    if width > 1:
        return fall_of_block(space, origin, first, width, scratch)
    row = row_at(origin, first)
    return space[row] ** 2 / space[row + np.uint64(first)]


@kernel(inner=True)
def _permute(space: Floats, products: int, target: int, area: int, rows: Ints, width: int) -> None:
    """Copy triangle 0 and the one at `products`, reordered, to `target` and the one after it."""
    write = np.uint64(target)
    for i in range(np.uint64(width + 1)):
        for j in range(i + np.uint64(1)):
            high, low = max(rows[i], rows[j]), min(rows[i], rows[j])
            read = (high * (high + np.uint64(1)) >> np.uint64(1)) + low
            space[write], space[write + np.uint64(area)] = (
                space[read],
                space[read + np.uint64(products)],
            )
            write += np.uint64(1)


@kernel(inner=True)
def _set_aside(saved: Ints, depth: int, chosen: Ints, free: Ints, stack: Ints, height: int) -> int:
    """Push what is left of each level, with its next term fixed, and last the deepest's child."""
    for entry in range(1, depth + 2):
        level = min(entry, depth)
        n_fixed, count = saved[level, 0], saved[level, 1]
        if entry > depth or count > saved[level, 4]:
            for term in range(stack.shape[1]):
                stack[height, term] = DROPPED
            for i in range(n_fixed):
                stack[height, chosen[i]] = FIXED
            for i in range(count):
                stack[height, free[level, i]] = FREE
            stack[height, free[level, count]] = DROPPED if entry > depth else FIXED
            height += 1
    return height
