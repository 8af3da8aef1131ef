"""Repeated products with the centred cross-products, where the storage allows one pass for each."""

from collections.abc import Callable

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.one_pass import scatter_times
from shrinkage.sources.base import Source
from shrinkage.sources.dense import DenseSource
from shrinkage.threads import parallel_map, shares


def one_pass_product(
    source: Source, rows: Ints, weights: Floats, means: Floats
) -> Callable[[Floats], Floats] | None:
    """The function v ↦ C'·diag(weights)·Cv for C = X[rows] − means; None unless X is by row."""
    if type(source) is not DenseSource or source.X.dtype not in (np.float64, np.float32):
        return None
    x, parts = np.asarray(source.X).view(), shares(len(rows), source.n_stored)
    x.flags.writeable = False  # so that the kernel compiles only once

    def multiply(vector: Floats) -> Floats:
        first, *others = parallel_map(
            lambda part: scatter_times(x, rows[part], weights[part], means, vector), parts
        )
        return sum(others, first)

    return multiply if x.flags.c_contiguous and x.flags.aligned else None
