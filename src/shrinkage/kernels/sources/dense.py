"""Passes over a dense matrix that NumPy would need several temporaries for.

`x` is C-contiguous. With `by_column` it is the transpose, so that Fortran order needs no copy.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel

_ROWS = 16


def _sums_by_numpy(
    x: Floats, by_column: bool, first: int, origin: Floats, probes: Floats
) -> Floats:
    deviations = (x.T if by_column else x)[:, first : first + len(origin)] - origin
    return np.vstack([probes @ deviations, probes[0] @ deviations**2])


@kernel(python=_sums_by_numpy)
def sums_about(x: Floats, by_column: bool, first: int, origin: Floats, probes: Floats) -> Floats:
    """For the columns from `first`: `probes @ (X - origin)`, then `probes[0] @ (X - origin)**2`."""
    n_probes, n_rows = probes.shape
    sums, left = np.empty((n_probes + 1, len(origin))), np.uint64(first)
    for k in range(n_probes + 1):
        for j in range(len(origin)):
            sums[k, j] = 0.0
    if by_column:
        for j in range(len(origin)):
            for k in range(n_probes):
                total = squares = 0.0
                for i in range(n_rows):
                    deviation = x[first + j, i] - origin[j]
                    total += probes[k, i] * deviation
                    squares += probes[k, i] * deviation * deviation
                sums[k, j] = total
                if k == 0:
                    sums[n_probes, j] = squares
        return sums
    for top in range(0, n_rows, 4):
        i0, i1, i2, i3 = (
            top,
            min(top + 1, n_rows - 1),
            min(top + 2, n_rows - 1),
            min(top + 3, n_rows - 1),
        )
        for k in range(n_probes + 1):
            probe, squared = probes[k % n_probes], k == n_probes
            w0, w1, w2, w3 = (
                probe[i0],
                probe[i1] * (i1 > i0),
                probe[i2] * (i2 > i1),
                probe[i3] * (i3 > i2),
            )
            for j in range(np.uint64(len(origin))):
                a, b = x[i0, left + j] - origin[j], x[i1, left + j] - origin[j]
                c, d = x[i2, left + j] - origin[j], x[i3, left + j] - origin[j]
                if squared:
                    a, b, c, d = a * a, b * b, c * c, d * d
                sums[k, j] += (w0 * a + w1 * b) + (w2 * c + w3 * d)
    return sums


@kernel(reorder=False, allocates=False)
def gather_scaled(
    x: Floats,
    by_column: bool,
    columns: Ints,
    rows: Ints,
    means: Floats,
    factors: Floats,
    root_weights: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill `out[:, start:stop]` with the centred, scaled and weighted columns, one to a row."""
    height = stop - start if by_column else _ROWS
    for top in range(start, stop, height):
        for k in range(len(columns)):
            j = columns[k]
            for i in range(np.uint64(top), np.uint64(min(top + height, stop))):
                value = x[j, rows[i]] if by_column else x[rows[i], j]
                out[k, i] = (value - means[k]) * factors[k] * root_weights[i]


def _mixtures_by_numpy(x: Floats, mixtures: Floats, out: Floats, start: int, stop: int) -> None:
    out[:, start:stop] += mixtures @ x[:, start:stop]


@kernel(allocates=False, python=_mixtures_by_numpy)
def add_row_mixtures(x: Floats, mixtures: Floats, out: Floats, start: int, stop: int) -> None:
    """`out[:, start:stop] += mixtures @ x[:, start:stop]`, for an even number of mixtures.

    With only a few of them, BLAS spends longer repacking `x` than multiplying.
    """
    n_rows = len(x)
    for left in range(start, stop, 2048):
        columns = range(np.uint64(left), np.uint64(min(left + 2048, stop)))
        for i in range(0, n_rows - 7, 8):
            for k in range(0, len(out), 2):
                r, s = mixtures[k, i:], mixtures[k + 1, i:]
                r0, r1, r2, r3, r4, r5, r6, r7 = r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]
                s0, s1, s2, s3, s4, s5, s6, s7 = s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
                for j in columns:
                    a, b, c, d = x[i, j], x[i + 1, j], x[i + 2, j], x[i + 3, j]
                    e, f, g, h = x[i + 4, j], x[i + 5, j], x[i + 6, j], x[i + 7, j]
                    out[k, j] += (
                        r0 * a + r1 * b + r2 * c + r3 * d + r4 * e + r5 * f + r6 * g + r7 * h
                    )
                    out[k + 1, j] += (
                        s0 * a + s1 * b + s2 * c + s3 * d + s4 * e + s5 * f + s6 * g + s7 * h
                    )
        for i in range(n_rows - n_rows % 8, n_rows):
            for k in range(len(out)):
                for j in columns:
                    out[k, j] += mixtures[k, i] * x[i, j]
