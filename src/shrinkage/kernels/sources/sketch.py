"""Write and multiply a matrix of 16-bit integers, stored in strips of columns."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import LANES, load, store, zero_like

STRIP = 2 * LANES
TILE = 10  # residuals that share each value loaded
STEPS = 32_000  # from a column's origin to its farthest value
_ROWS = 8


@kernel()
def round_columns(
    x: Floats,
    by_column: bool,
    rows: Ints,
    origin: Floats,
    steps: Floats,
    strips: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill `strips[start:stop]`, each (rows, STRIP), with `(X - origin) / steps`, rounded.

    `x` is C-contiguous, and with `by_column` the transpose. `steps` starts as zeros, and is set
    from a band of columns that is still in the cache when they are rounded.
    """
    n_strips = 2 if by_column else 512 // STRIP
    band, scales = np.zeros((_ROWS, n_strips * STRIP), np.int16), np.empty(n_strips * STRIP)
    words, band_words = strips.view(np.int64), band.view(np.int64)
    for first in range(start, stop, n_strips):
        count, left = min(n_strips, stop - first), np.uint64(first * STRIP)
        width = np.uint64(min(count * STRIP, len(origin) - first * STRIP))
        for i in range(len(rows)):
            row = np.uint64(rows[i])
            for k in range(width):
                value = x[left + k, row] if by_column else x[row, left + k]
                steps[left + k] = max(steps[left + k], abs(value - origin[left + k]) * (1 / STEPS))
        for k in range(width):
            scales[k] = 1 / steps[left + k] if steps[left + k] > 1e-300 else 0.0
        for top in range(0, len(rows), _ROWS):
            height = min(_ROWS, len(rows) - top)
            for i in range(height):
                row = np.uint64(rows[top + i])
                for k in range(width):
                    value = x[left + k, row] if by_column else x[row, left + k]
                    band[i, k] = np.int32(np.rint((value - origin[left + k]) * scales[k]))
            for strip in range(count):
                for i in range(height):
                    for k in range(STRIP // 4):
                        word = band_words[i, strip * (STRIP // 4) + k]
                        words[np.uint64(first + strip), np.uint64(top + i), k] = word


@kernel()
def multiply_outwards(
    strips: Floats,
    tiles: Floats,
    error: float,
    sizes: Floats,
    units: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    """Multiply `strips[start:stop]` by float32 residuals, given as (tiles, rows, TILE).

    `out` gets each product, moved away from zero by `error`, times its row's size and its
    column's unit.
    """
    n_rows, sums = strips.shape[1], np.empty((TILE, STRIP), np.float32)
    for strip in range(start, stop):
        left = np.uint64(strip * STRIP)
        for t in range(len(tiles)):
            a = b = c = d = e = f = g = h = m = n = zero_like(sums)
            for i in range(n_rows):
                z = load(strips, strip * n_rows + i)
                a, b = a + tiles[t, i, 0] * z, b + tiles[t, i, 1] * z
                c, d = c + tiles[t, i, 2] * z, d + tiles[t, i, 3] * z
                e, f = e + tiles[t, i, 4] * z, f + tiles[t, i, 5] * z
                g, h = g + tiles[t, i, 6] * z, h + tiles[t, i, 7] * z
                m, n = m + tiles[t, i, 8] * z, n + tiles[t, i, 9] * z
            for row, total in enumerate((a, b, c, d, e, f, g, h, m, n)):
                store(sums, row, total)
            for row in range(t * TILE, min(t * TILE + TILE, len(out))):
                size, own = sizes[row], np.uint64(row - t * TILE)
                for k in range(np.uint64(min(STRIP, out.shape[1] - strip * STRIP))):
                    outwards = sums[own, k] + np.copysign(error, sums[own, k])
                    out[row, left + k] = outwards * size * units[left + k]
