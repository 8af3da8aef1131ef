"""The few largest eigenvalues of a large symmetric matrix, by Lanczos's method."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from shrinkage.arrays import Floats
from shrinkage.kernels.linalg import cholesky
from shrinkage.solvers.linalg.qr import TRUSTED_CONDITION
from shrinkage.threads import check_stop


def leading(multiply: Callable[[Floats], Floats], side: int, count: int) -> tuple[Floats, Floats]:
    """Falling eigenvalues, and their vectors as rows. `multiply` takes and returns one row."""

    def apply(vector: Floats) -> Floats:
        check_stop()
        return multiply(vector.reshape(1, side))[0]

    start = np.random.default_rng(0).standard_normal(side)
    values, vectors = eigsh(LinearOperator((side, side), apply, dtype=float), count, v0=start)
    return values[::-1], vectors.T[::-1]


def proved_leading(matrix: Floats, count: int) -> tuple[Floats, Floats] | None:
    """As `leading`; None if they may not be the largest, or span too many digits.

    The method can miss the repeats of an eigenvalue. It has not if, with those that it found taken
    out, the last of them minus the matrix is positive definite. The matrix is overwritten.
    """
    try:
        values, vectors = leading(lambda row: row @ matrix, len(matrix), count)
    except ArpackError:
        return None
    if not 0 < values[0] <= TRUSTED_CONDITION * values[-1]:
        return None
    np.subtract((vectors.T * values) @ vectors, matrix, out=matrix)
    matrix.flat[:: len(matrix) + 1] += values[-1]
    cholesky.extend(matrix, 0, len(matrix), 0.0)
    return (values, vectors) if np.isfinite(matrix.diagonal()).all() else None
