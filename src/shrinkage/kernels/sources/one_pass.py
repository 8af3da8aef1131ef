"""X'WXv for a matrix stored by row, which needs each row twice but reads it from memory once."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel


@kernel()
def scatter_times(x: Floats, rows: Ints, weights: Floats, means: Floats, vector: Floats) -> Floats:
    """Σ weight·(row − means)·((row − means) @ vector) over the given rows, four at a time."""
    total, last = np.zeros(len(vector)), len(rows) - 1
    for top in range(0, len(rows), 4):
        k1, k2, k3 = min(top + 1, last), min(top + 2, last), min(top + 3, last)
        r0, r1, r2, r3 = x[rows[top]], x[rows[k1]], x[rows[k2]], x[rows[k3]]
        a = b = c = d = 0.0
        for j in range(len(vector)):
            mean, slope = means[j], vector[j]
            a, b = a + _less(r0[j], mean) * slope, b + _less(r1[j], mean) * slope
            c, d = c + _less(r2[j], mean) * slope, d + _less(r3[j], mean) * slope
        a, b = a * weights[top], b * weights[k1] * (k1 > top)
        c, d = c * weights[k2] * (k2 > k1), d * weights[k3] * (k3 > k2)
        for j in range(len(vector)):
            mean = means[j]
            total[j] += (
                a * _less(r0[j], mean)
                + b * _less(r1[j], mean)
                + c * _less(r2[j], mean)
                + d * _less(r3[j], mean)
            )
    return total


@kernel(reorder=False, inner=True, allocates=False)
def _less(value: float, mean: float) -> float:
    """A subtraction that is not regrouped with the sums around it, where a large mean cancels."""
    return value - mean
