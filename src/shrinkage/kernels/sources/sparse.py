"""Products with sparse columns, for one vector or for one in each lane."""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import Lanes, load, store, zero_like


class Compressed(NamedTuple):
    """Column j has `values[k]` in row `rows[k]`, for k from `starts[j]` to `starts[j + 1]`."""

    starts: Ints
    rows: Ints
    values: Floats


class CentredSparse(NamedTuple):
    """Column j is that of `x` minus `offsets[j] * root_weights`, and has unit length."""

    x: Compressed
    offsets: Floats
    root_weights: Floats


@kernel(inner=True, allocates=False)
def dot(x: Compressed, j: int, vector: Floats) -> Lanes:
    k, stop, one = np.uint64(x.starts[j]), np.uint64(x.starts[j + 1]), np.uint64(1)
    even = odd = zero_like(vector)
    while k + one < stop:  # Each sum waits for its last addition, so two take turns.
        even += x.values[k] * load(vector, x.rows[k])
        odd += x.values[k + one] * load(vector, x.rows[k + one])
        k += one + one
    if k < stop:
        even += x.values[k] * load(vector, x.rows[k])
    return even + odd


@kernel(inner=True, allocates=False)
def subtract(x: Compressed, j: int, amount: Lanes, vector: Floats) -> None:
    for k in range(np.uint64(x.starts[j]), np.uint64(x.starts[j + 1])):
        store(vector, x.rows[k], load(vector, x.rows[k]) - x.values[k] * amount)


@kernel(allocates=False)
def correlate(
    x: Compressed, vector: Floats, scratch: Floats, out: Floats, start: int, stop: int
) -> None:
    """Fill `out[:, start:stop]` with those columns' products, a row for each lane in use."""
    for j in range(start, stop):
        store(scratch, 0, dot(x, j, vector))
        for lane in range(len(out)):
            out[lane, j] = scratch.flat[lane]


@kernel(allocates=False)
def multiply(z: CentredSparse, coefs: Floats, residual: Floats, out: Floats) -> None:
    """Fill `out` with Z'Z·coefs. `residual` is scratch, and starts as zeros."""
    shift = 0.0
    for j in range(len(coefs)):
        subtract(z.x, j, coefs[j], residual)
        shift += z.offsets[j] * coefs[j]
    for j in range(len(coefs)):
        out[j] = -dot(z.x, j, residual) - z.offsets[j] * shift
