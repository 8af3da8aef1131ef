"""Gaussian elimination on small symmetric matrices, stored as lower triangles in a flat array.

Row 0 belongs to the target, and the other rows to columns. The last row is eliminated first, so
what remains is always a prefix of the storage. Eliminating a column from cross-products adjusts
the others for it, and lowers entry (0, 0), the loss. Eliminating it from their inverse takes it
out of the model, and lowers entry (0, 0), which is then minus the loss.

Indices are unsigned where speed matters, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel

# A column with less than this share of new variance is aliased. Updates leave more rounding than
# one factorisation does, so this is coarser than the cut-off of least squares.
ALIASED = 1e-10


@kernel(inner=True)
def row_at(origin: int, row: int) -> Any:
    """Where a row starts, in the triangle that starts at `origin`."""
    return np.uint64(origin + (row * (row + 1) >> 1))


@kernel(inner=True)
def eliminate(space: Floats, source: int, target: int, last: int, count: int) -> int:
    """Eliminate `count` rows from `last` upwards, and return how many were not aliased.

    The result goes to `target`, which must be `source` if row `last` may be aliased.
    """
    rank = 0
    for row in range(last, last - count, -1):
        pivots = row_at(source, row)
        pivot = space[pivots + np.uint64(row)]
        if pivot > ALIASED:
            read, write, inverse = np.uint64(source), np.uint64(target), 1 / pivot
            for i in range(np.uint64(row)):
                multiple, length = space[pivots + i] * inverse, i + np.uint64(1)
                for j in range(length):
                    space[write + j] = space[read + j] - multiple * space[pivots + j]
                read, write = read + length, write + length
            source, rank = target, rank + 1
    return rank


@kernel(inner=True)
def fall_of_block(space: Floats, origin: int, first: int, width: int, scratch: int) -> float:
    """How far entry (0, 0) would fall by eliminating `width` rows from `first` on."""
    space[scratch] = 0.0
    for i in range(width):
        read, write = row_at(origin, first + i), row_at(scratch, i + 1)
        space[write] = space[read]
        for j in range(i + 1):
            space[write + np.uint64(1 + j)] = space[read + np.uint64(first + j)]
    eliminate(space, scratch, scratch, width, width)
    return -space[scratch]
