"""Write and multiply a matrix of 16-bit integers, stored in strips of columns."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels import lanes
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import LANES, load, store, zero_like

STRIP = 2 * LANES
TILE = 10  # residuals that share each value loaded
_ROWS = 8


@kernel(lanes)
def round_scaled(
    x: Floats,
    by_column: bool,
    rows: Ints,
    means: Floats,
    factors: Floats,
    root_weights: Floats,
    strips: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill `strips[start:stop]` with the centred, scaled and weighted columns, rounded.

    `x` is C-contiguous, and with `by_column` the transpose. Strips are (rows, STRIP).
    """
    n_strips = 2 if by_column else 64
    band = np.zeros((_ROWS, n_strips * STRIP), np.int16)
    words, band_words = strips.view(np.int64), band.view(np.int64)
    for first in range(start, stop, n_strips):
        count, left = min(n_strips, stop - first), np.uint64(first * STRIP)
        width = np.uint64(min(count * STRIP, len(means) - first * STRIP))
        for top in range(0, len(rows), _ROWS):
            height = min(_ROWS, len(rows) - top)
            for i in range(height):
                row, root_weight = np.uint64(rows[top + i]), root_weights[top + i]
                for k in range(width):
                    value = x[left + k, row] if by_column else x[row, left + k]
                    scaled = (value - means[left + k]) * factors[left + k] * root_weight
                    band[i, k] = np.int32(np.rint(scaled))
            for strip in range(count):
                for i in range(height):
                    for k in range(STRIP // 4):
                        word = band_words[i, strip * (STRIP // 4) + k]
                        words[np.uint64(first + strip), np.uint64(top + i), k] = word


@kernel(lanes)
def multiply_outwards(
    strips: Floats, tiles: Floats, units: Floats, errors: Floats, out: Floats, start: int, stop: int
) -> None:
    """Multiply `strips[start:stop]` by float32 residuals, given as (tiles, rows, TILE).

    Each row of `out` gets the products times its unit, moved away from zero by its error.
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
                unit, error, own = units[row], errors[row], np.uint64(row - t * TILE)
                for k in range(np.uint64(min(STRIP, out.shape[1] - strip * STRIP))):
                    out[row, left + k] = sums[own, k] * unit + np.copysign(error, sums[own, k])
