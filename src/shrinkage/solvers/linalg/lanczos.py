"""Lanczos's method for a large symmetric matrix: its largest eigenvalues, and shifted solves."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from shrinkage.arrays import Floats
from shrinkage.kernels.linalg import cholesky
from shrinkage.solvers.linalg.qr import TRUSTED_CONDITION
from shrinkage.threads import check_stop

#: The relative residual at which an iterative solver stops.
RESIDUAL = 1e-11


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


def krylov_pairs(
    multiply: Callable[[Floats], Floats], right: Floats, shift: float, most: int
) -> tuple[Floats, Floats] | None:
    """Ritz values and vectors (as rows) that solve (A + λ)x = `right` for every λ ≥ `shift`.

    A Krylov space does not depend on λ, and the smallest λ converges last. None if it would take
    more than `most` vectors, or if the values span too many digits.
    """
    basis, diagonal, beside = np.empty((most, len(right))), np.empty(most), np.empty(most)
    vector, residual, pivot = right / np.linalg.norm(right), 1.0, np.inf
    for k in range(most):
        check_stop()
        basis[k], known = vector, basis[: k + 1]
        vector = multiply(vector[None])[0]
        diagonal[k] = vector @ basis[k]
        for _ in range(2):  # The second round removes what rounding left of the first.
            vector -= (known @ vector) @ known
        beside[k] = np.linalg.norm(vector)
        pivot = diagonal[k] + shift - (beside[k - 1] ** 2 / pivot if k else 0.0)
        residual *= beside[k] / pivot if pivot > 0 else np.inf
        if residual <= RESIDUAL:
            values, mixtures = eigh_tridiagonal(diagonal[: k + 1], beside[:k])
            trusted = values[0] > 0 and values[-1] <= TRUSTED_CONDITION * (values[0] + shift)
            return (values[::-1], mixtures.T[::-1] @ known) if trusted else None
        if (4 * k > most and residual > RESIDUAL ** (k / most / 2)) or pivot <= 0:
            break  # At this rate it will not get there.
        vector /= beside[k]
    return None
