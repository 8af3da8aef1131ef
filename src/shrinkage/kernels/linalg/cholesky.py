"""A Cholesky factor L that grows and shrinks with a set of columns.

L is stored by rows in the leading corner of a square array, so a new column adds a row. Entries
above the diagonal are scratch. A row whose diagonal is infinite belongs to a column that depends on
earlier ones: it takes no part in later rows, and solves give it zero.
"""

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import LANES, aligned, load, store, zero_like

_PANEL, _TILE = 32, 8


def _extend_by_rows(factor: Floats, start: int, stop: int, tolerance: float) -> None:
    if start == 0 < stop:  # LAPACK makes a whole new factor, unless some column is dependent.
        lower, failed = dpotrf(factor[:stop, :stop], lower=True)
        if not failed and (lower.diagonal() ** 2 > tolerance * factor.diagonal()[:stop]).all():
            factor[:stop, :stop] = lower
            return
    for i in range(start, stop):
        row = factor[i]
        _forward_by_blas(factor, row, 0, i)
        row[i] = _diagonal(row[i] - row[:i] @ row[:i], tolerance * row[i])


@kernel(python=_extend_by_rows)
def extend(factor: Floats, start: int, stop: int, tolerance: float) -> None:
    """Turn rows `start:stop`, which hold the matrix's lower triangle, into rows of L.

    A column is dependent when at most `tolerance` of its squared length is new. The new rows go
    through in panels, one row to a lane, so that each entry of L is read once for a whole panel.
    """
    if stop == start + 1:
        _extend_by_one(factor, start, tolerance)
        return
    panel = aligned(min(stop - start + LANES - 1, _PANEL) // LANES * (stop + _TILE))
    for top in range(start, stop, _PANEL):
        end = min(top + _PANEL, stop)
        depth, strips = end + _TILE, (end - top + LANES - 1) // LANES
        for i in range(top, end):
            first, lane = np.uint64((i - top) // LANES * depth), np.uint64((i - top) % LANES)
            for k in range(np.uint64(i + 1)):
                panel[first + k, lane] = factor[i, k]
        for left in range(0, end, _TILE):
            if left <= top < left + _TILE:
                _unpack(panel, depth, factor, top, end, 0 * left, left)
            for strip in range(strips):
                _subtract_tile(factor, left, end - 1, panel, strip * depth)
            for j in range(left, min(left + _TILE, end)):
                for strip in range(strips):
                    rest = load(panel, strip * depth + j)
                    for k in range(np.uint64(left), np.uint64(j)):
                        rest -= factor[j, k] * load(panel, strip * depth + np.int64(k))
                    store(panel, strip * depth + j, rest)
                if j >= top:
                    pivot = panel[(j - top) // LANES * depth + j, (j - top) % LANES]
                    factor[j, j] = _diagonal(pivot, tolerance * factor[j, j])
                shrink = 1 / factor[j, j]
                for strip in range(strips):
                    store(panel, strip * depth + j, shrink * load(panel, strip * depth + j))
                if left + _TILE > top:
                    _unpack(panel, depth, factor, top, end, j, j + 1)


@kernel(inner=True, allocates=False)
def _extend_by_one(factor: Floats, size: int, tolerance: float) -> None:
    row = factor[size]
    solve_forward(factor, row, 0 * size, size)
    explained = 0.0
    for k in range(size):
        explained += row[k] * row[k]
    row[size] = _diagonal(row[size] - explained, tolerance * row[size])


@kernel(inner=True)
def _diagonal(pivot: float, floor: float) -> float:
    return np.sqrt(pivot) if pivot > floor else np.inf


@kernel(inner=True, allocates=False)
def _unpack(
    panel: Floats, depth: int, factor: Floats, top: int, end: int, left: int, right: int
) -> None:
    """Copy the panel's columns `left:right` to those of its rows that lie below them."""
    for i in range(max(top, right), end):
        first, lane = np.uint64((i - top) // LANES * depth), np.uint64((i - top) % LANES)
        for k in range(np.uint64(left), np.uint64(right)):
            factor[i, k] = panel[first + k, lane]


@kernel(inner=True, allocates=False)
def _subtract_tile(factor: Floats, left: int, last: int, panel: Floats, strip: int) -> None:
    """Take from the strip's eight columns at `left` what the columns before them explain."""
    a = b = c = d = e = f = g = h = zero_like(panel)
    i1, i2, i3 = min(left + 1, last), min(left + 2, last), min(left + 3, last)
    i4, i5, i6 = min(left + 4, last), min(left + 5, last), min(left + 6, last)
    i7 = min(left + 7, last)
    for k in range(left):
        known = load(panel, strip + k)
        a, b = a + factor[left, k] * known, b + factor[i1, k] * known
        c, d = c + factor[i2, k] * known, d + factor[i3, k] * known
        e, f = e + factor[i4, k] * known, f + factor[i5, k] * known
        g, h = g + factor[i6, k] * known, h + factor[i7, k] * known
    for at, explained in enumerate((a, b, c, d, e, f, g, h), strip + left):
        store(panel, at, load(panel, at) - explained)


@kernel()
def delete(factor: Floats, index: int, size: int) -> tuple[Floats, Floats]:
    """Remove row and column `index` from a factor of `size` rows; return the Givens rotations."""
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
            # Below this length the squares have underflowed, and would not give a rotation.
            is_sound = length > 1e-150
            cosines[i], sines[i] = (a / length, diagonal / length) if is_sound else (1.0, 0.0)
    return cosines, sines


def _forward_by_blas(factor: Floats, vector: Floats, start: int, size: int) -> None:
    if start < size:
        rest = vector[start:size]
        if start:
            rest -= factor[start:size, :start] @ vector[:start]
        rest[:] = dtrsv(factor[start:size, start:size], rest, lower=True)


def _backward_by_blas(factor: Floats, vector: Floats, size: int) -> None:
    if size:
        vector[:size] = dtrsv(factor[:size, :size], vector[:size], lower=True, trans=True)


@kernel(allocates=False, python=_forward_by_blas)
def solve_forward(factor: Floats, vector: Floats, start: int, size: int) -> None:
    """Overwrite `vector` with L⁻¹ `vector`, given that its entries before `start` are done."""
    for i in range(start, size):
        known = 0.0
        for k in range(i):
            known += factor[i, k] * vector[k]
        vector[i] = (vector[i] - known) / factor[i, i]


@kernel(allocates=False, python=_backward_by_blas)
def solve_backward(factor: Floats, vector: Floats, size: int) -> None:
    """Overwrite `vector` with L⁻ᵀ `vector`."""
    for i in range(size - 1, -1, -1):
        value = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= value * factor[i, k]
