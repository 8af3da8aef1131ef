"""A Cholesky factor L that grows and shrinks with a set of columns.

L is stored by rows in the leading corner of a square array, so a new column adds a row. Entries
above the diagonal are scratch. A row whose diagonal is infinite belongs to a column that depends on
earlier ones: it takes no part in later rows, and solves give it zero.
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel

_PANEL = 48


@kernel()
def extend(factor: Floats, start: int, stop: int, tolerance: float) -> None:
    """Turn rows `start:stop`, which hold the matrix's lower triangle, into rows of L.

    A column is dependent when at most `tolerance` of its squared length is new.
    """
    for panel in range(start, stop, _PANEL):
        end = min(panel + _PANEL, stop)
        floors = np.empty(end - panel)
        for i in range(panel, end):
            floors[i - panel] = tolerance * factor[i, i]
        sums = np.empty((4, 4))
        for left in range(0, end, 4):
            for top in range(panel, end, 4):
                if top + 3 < left:
                    continue
                _dot_tile(factor, top, left, end - 1, sums)
                for i in range(top, min(top + 4, end)):
                    for j in range(left, min(left + 4, i + 1)):
                        rest = factor[i, j] - sums[i - top, j - left]
                        for k in range(left, j):
                            rest -= factor[i, k] * factor[j, k]
                        if j < i:
                            factor[i, j] = rest / factor[j, j]
                        else:
                            factor[i, i] = np.sqrt(rest) if rest > floors[i - panel] else np.inf


@kernel(inner=True)
def _dot_tile(factor: Floats, top: int, left: int, last: int, sums: Floats) -> None:
    """Sixteen dot products at once, so that each value loaded is used four times."""
    i1, i2, i3 = min(top + 1, last), min(top + 2, last), min(top + 3, last)
    j1, j2, j3 = min(left + 1, last), min(left + 2, last), min(left + 3, last)
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = 0.0
    for k in range(left):
        a, b, c, d = factor[top, k], factor[i1, k], factor[i2, k], factor[i3, k]
        w, x, y, z = factor[left, k], factor[j1, k], factor[j2, k], factor[j3, k]
        a0, a1, a2, a3 = a0 + a * w, a1 + a * x, a2 + a * y, a3 + a * z
        b0, b1, b2, b3 = b0 + b * w, b1 + b * x, b2 + b * y, b3 + b * z
        c0, c1, c2, c3 = c0 + c * w, c1 + c * x, c2 + c * y, c3 + c * z
        d0, d1, d2, d3 = d0 + d * w, d1 + d * x, d2 + d * y, d3 + d * z
    sums[0, 0], sums[0, 1], sums[0, 2], sums[0, 3] = a0, a1, a2, a3
    sums[1, 0], sums[1, 1], sums[1, 2], sums[1, 3] = b0, b1, b2, b3
    sums[2, 0], sums[2, 1], sums[2, 2], sums[2, 3] = c0, c1, c2, c3
    sums[3, 0], sums[3, 1], sums[3, 2], sums[3, 3] = d0, d1, d2, d3


@kernel()
def delete(factor: Floats, index: int, size: int) -> None:
    """Remove row and column `index` from a factor of `size` rows, by Givens rotations."""
    cosines, sines, carried = np.empty(size), np.empty(size), np.empty(4)
    one = np.uint64(1)
    for top in range(index, size - 1, 4):
        count = min(4, size - 1 - top)
        for i in range(top, top + count):
            for k in range(index):
                factor[i, k] = factor[i + 1, k]
            carried[i - top] = factor[i + 1, index]
        # Along a row each rotation waits for the last, so four rows go through together.
        shared = top if count == 4 else index
        a, b, c, d = carried[0], carried[1], carried[2], carried[3]
        for k in range(np.uint64(index), np.uint64(shared)):
            cosine, sine, after = cosines[k], sines[k], k + one
            w, x = factor[top + 1, after], factor[top + 2, after]
            y, z = factor[top + 3, after], factor[top + 4, after]
            factor[top, k], a = cosine * a + sine * w, cosine * w - sine * a
            factor[top + 1, k], b = cosine * b + sine * x, cosine * x - sine * b
            factor[top + 2, k], c = cosine * c + sine * y, cosine * y - sine * c
            factor[top + 3, k], d = cosine * d + sine * z, cosine * z - sine * d
        carried[0], carried[1], carried[2], carried[3] = a, b, c, d
        for i in range(top, top + count):
            a = carried[i - top]
            for k in range(np.uint64(shared), np.uint64(i)):
                w = factor[i + 1, k + one]
                factor[i, k], a = cosines[k] * a + sines[k] * w, cosines[k] * w - sines[k] * a
            diagonal = factor[i + 1, i + 1]
            length = factor[i, i] = np.sqrt(a * a + diagonal * diagonal)
            cosines[i], sines[i] = (a / length, diagonal / length) if length else (1.0, 0.0)


@kernel()
def solve_forward(factor: Floats, vector: Floats, start: int, size: int) -> None:
    """Overwrite `vector` with L⁻¹ `vector`, given that its entries before `start` are done."""
    for i in range(start, size):
        known = 0.0
        for k in range(i):
            known += factor[i, k] * vector[k]
        vector[i] = (vector[i] - known) / factor[i, i]


@kernel()
def solve_backward(factor: Floats, vector: Floats, size: int) -> None:
    """Overwrite `vector` with L⁻ᵀ `vector`."""
    for i in range(size - 1, -1, -1):
        value = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= value * factor[i, k]
