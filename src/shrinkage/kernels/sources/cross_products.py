"""B'B for a block of rows B = √w·[X − origin, y − origin, 1].

With 32 registers of eight lanes, writing B once in the order that a tile of sums reads it is
quicker than BLAS, which would repack it. Other processors get B by rows, for BLAS.
"""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import LANES, Lanes, load, prefetch, store, zero_like

TILE_WIDTH = 24


def _write_by_numpy(x: Floats, by_column: bool, rows: Ints, *others: Any) -> None:
    y, shifts, root_weights, origin, block, in_strips = others
    b = np.zeros((len(rows), block.size // len(rows)))
    b[:, : len(origin)] = np.hstack([(x.T if by_column else x)[rows] - shifts[:, None], y]) - origin
    b[:, len(origin)] = 1.0
    b = (b * root_weights[:, None]).reshape(len(rows), -1, LANES)
    block[:] = (b.swapaxes(0, 1) if in_strips else b).reshape(block.shape)


@kernel(python=_write_by_numpy)
def write_block(
    x: Floats,
    by_column: bool,
    rows: Ints,
    y: Floats,
    shifts: Floats,
    root_weights: Floats,
    origin: Floats,
    block: Floats,
    in_strips: bool,
) -> None:
    """Fill `block` with B, padded with zeros: by rows, or as (strips, rows, LANES).

    `x` is C-contiguous, and with `by_column` the transpose. Only it is indexed by `rows`, and
    each of its rows is also less its shift.
    """
    height, p = len(rows), len(origin) - y.shape[1]
    n_strips = len(block) // height
    down, across = (1, height) if in_strips else (n_strips, 1)
    line, first = np.zeros(n_strips * LANES), p // LANES * LANES if by_column else 0
    pieces = line.reshape(n_strips, LANES)
    for j in range(first):
        strip, lane = np.uint64(j // LANES * across), np.uint64(j % LANES)
        for i in range(height):
            shifted = x[j, np.uint64(rows[i])] - shifts[i] - origin[j]
            block[strip + np.uint64(i * down), lane] = shifted * root_weights[i]
    for i in range(height):
        row, shift = np.uint64(rows[i]), shifts[i]
        for k in range(np.uint64(first), np.uint64(p)):
            line[k] = (x[k, row] if by_column else x[row, k]) - shift - origin[k]
        for k in range(p, len(origin)):
            line[k] = y[i, k - p] - origin[k]
        line[len(origin)] = 1.0
        for strip_at in range(first // LANES, n_strips):
            store(block, i * down + strip_at * across, root_weights[i] * load(pieces, strip_at))


def _add_by_numpy(total: Floats, block: Floats, height: int, *_: object) -> None:
    columns = block.reshape(-1, height, LANES).transpose(0, 2, 1).reshape(-1, height)
    total += columns @ columns.T


@kernel(allocates=False, python=_add_by_numpy)
def add_strip_products(
    total: Floats, block: Floats, height: int, width: int, upcoming: Ints, length: int
) -> None:
    """Add B'B to the lower triangle of `total`, in tiles of 8 × 24. It needs eight lanes.

    The memory would be idle meanwhile, so `length` bytes are fetched from each `upcoming` address.
    """
    run = offset = 0
    per_row = len(total) // LANES
    for top in range((width + 7) // 8):
        for left in range(0, top + 1, 3):
            a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = zero_like(block)
            b0 = b1 = b2 = b3 = b4 = b5 = b6 = b7 = c0 = c1 = c2 = c3 = c4 = c5 = c6 = c7 = a0
            for i in range(height):
                if i % 4 == 0 and run < len(upcoming):
                    prefetch(upcoming[run] + offset)
                    run, offset = (run, offset + 64) if offset < length else (run + 1, 0)
                at, own = left * height + i, np.uint64(top * height + i)
                a, b, c = load(block, at), load(block, at + height), load(block, at + 2 * height)
                v0, v1, v2, v3 = block[own, 0], block[own, 1], block[own, 2], block[own, 3]
                a0, b0, c0 = a0 + v0 * a, b0 + v0 * b, c0 + v0 * c
                a1, b1, c1 = a1 + v1 * a, b1 + v1 * b, c1 + v1 * c
                a2, b2, c2 = a2 + v2 * a, b2 + v2 * b, c2 + v2 * c
                a3, b3, c3 = a3 + v3 * a, b3 + v3 * b, c3 + v3 * c
                v4, v5, v6, v7 = block[own, 4], block[own, 5], block[own, 6], block[own, 7]
                a4, b4, c4 = a4 + v4 * a, b4 + v4 * b, c4 + v4 * c
                a5, b5, c5 = a5 + v5 * a, b5 + v5 * b, c5 + v5 * c
                a6, b6, c6 = a6 + v6 * a, b6 + v6 * b, c6 + v6 * c
                a7, b7, c7 = a7 + v7 * a, b7 + v7 * b, c7 + v7 * c
            corner = 8 * top * per_row + left
            _add_down(total, corner, per_row, (a0, a1, a2, a3, a4, a5, a6, a7))
            _add_down(total, corner + 1, per_row, (b0, b1, b2, b3, b4, b5, b6, b7))
            _add_down(total, corner + 2, per_row, (c0, c1, c2, c3, c4, c5, c6, c7))


@kernel(inner=True, allocates=False)
def _add_down(total: Floats, at: int, step: int, sums: tuple[Lanes, ...]) -> None:
    for k in range(len(sums)):
        store(total, at + k * step, load(total, at + k * step) + sums[k])
