"""Single passes over a square matrix of cross-products, which NumPy would do in several."""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel

_TILE = 32


def _by_numpy(lower: Floats, offset: Floats, weight: float) -> Floats:
    corner = lower[: len(offset), : len(offset)]
    corner[:] = np.tril(corner) + np.tril(corner, -1).T - weight * np.outer(offset, offset)
    return lower


@kernel(python=_by_numpy)
def centred_symmetric(lower: Floats, offset: Floats, weight: float) -> Floats:
    """Overwrite `lower` with the symmetric matrix `lower - weight * outer(offset, offset)`."""
    size = len(offset)
    for top in range(0, size, _TILE):
        for left in range(0, top + 1, _TILE):
            for i in range(top, min(top + _TILE, size)):
                shift = weight * offset[i]
                for j in range(np.uint64(left), np.uint64(min(left + _TILE, i + 1))):
                    lower[i, j] = lower[j, i] = lower[i, j] - shift * offset[j]
    return lower
