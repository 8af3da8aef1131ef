"""Coordinate descent for the elastic net over sparse columns.

After every few sweeps, Anderson extrapolation combines their iterates, coefficients and residuals
alike. An extrapolated point is kept only if its objective is lower.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels import cholesky, optimality
from shrinkage.kernels.cholesky import extend, solve_backward, solve_forward
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.optimality import Terms, duality_gap

_SWEEPS = 5


class Compressed(NamedTuple):
    """Column j is its stored values minus `offsets[j] * root_weights`, and has unit length.

    Indices are unsigned, which spares the test for negative ones.
    """

    starts: Ints
    rows: Ints
    values: Floats
    offsets: Floats
    root_weights: Floats


@kernel(cholesky, optimality)
def descend(
    z: Compressed,
    terms: Terms,
    alpha: float,
    coefs: Floats,
    residual: Floats,
    y_norm: float,
    tolerance: float,
    max_cycles: int,
    stop: Mask,
) -> int:
    """Improve `coefs` and their `residual` until the gap is within tolerance; count the cycles."""
    width, height = len(coefs), len(residual)
    gradient, movable = np.empty(width), np.empty(width, np.int64)
    iterates, residuals = np.empty((_SWEEPS + 1, width)), np.empty((_SWEEPS + 1, height))
    for cycle in range(max_cycles):
        count = 0
        for j in range(width):
            gradient[j] = _dot(z, j, residual)
            if coefs[j] != 0 or abs(gradient[j]) > alpha * terms.l1[j]:
                movable[count] = j
                count += 1
        gap = duality_gap(coefs, gradient, _squared(residual), alpha, terms, y_norm)
        if gap <= tolerance or stop[0]:
            return cycle
        for sweep in range(_SWEEPS + 1):
            if sweep:
                _sweep(z, terms, alpha, movable[:count], coefs, residual)
            _copy(coefs, iterates[sweep])
            _copy(residual, residuals[sweep])
        _extrapolate(iterates, residuals)
        try_point(z, terms, alpha, coefs, residual, iterates[0], residuals[0])
    return max_cycles


@kernel()
def try_point(
    z: Compressed,
    terms: Terms,
    alpha: float,
    coefs: Floats,
    residual: Floats,
    guess: Floats,
    guess_residual: Floats,
) -> None:
    """Move to `guess`, stopped at zero and at the bounds, if its objective is lower."""
    shift = rise = 0.0
    for j in range(len(coefs)):
        coef = guess[j] if guess[j] * coefs[j] > 0 or terms.l1[j] == 0 else 0.0
        coef = min(max(coef, terms.lower[j]), terms.upper[j])
        if coef != guess[j]:
            shift += _subtract(z, j, coef - guess[j], guess_residual)
            guess[j] = coef
        rise += terms.l1[j] * (abs(coef) - abs(coefs[j]))
        rise += terms.l2[j] * (coef - coefs[j]) * (coef + coefs[j]) / 2
    rise *= alpha
    for i in range(len(residual)):
        guess_residual[i] += shift * z.root_weights[i]
        rise += (guess_residual[i] - residual[i]) * (guess_residual[i] + residual[i]) / 2
    if rise < 0:
        _copy(guess, coefs)
        _copy(guess_residual, residual)


@kernel(inner=True)
def _sweep(
    z: Compressed, terms: Terms, alpha: float, order: Ints, coefs: Floats, residual: Floats
) -> None:
    """The columns' dense parts are only accumulated, and applied once at the end."""
    shift = 0.0
    for j in order:
        pull, slope = coefs[j] + z.offsets[j] * shift + _dot(z, j, residual), alpha * terms.l1[j]
        coef = (max(pull - slope, 0.0) + min(pull + slope, 0.0)) / (1 + alpha * terms.l2[j])
        coef = min(max(coef, terms.lower[j]), terms.upper[j])
        if coef != coefs[j]:
            shift += _subtract(z, j, coef - coefs[j], residual)
            coefs[j] = coef
    for i in range(len(residual)):
        residual[i] += shift * z.root_weights[i]


@kernel(inner=True)
def _extrapolate(iterates: Floats, residuals: Floats) -> None:
    """Put in the first rows the mixture of the others whose changes come nearest to cancelling."""
    size = len(iterates) - 1
    factor, mixture = np.empty((size, size)), np.empty(size)
    for a in range(size):
        mixture[a] = 1.0
        for b in range(a + 1):
            total = 0.0
            for j in range(iterates.shape[1]):
                total += (iterates[a + 1, j] - iterates[a, j]) * (
                    iterates[b + 1, j] - iterates[b, j]
                )
            factor[a, b] = total
    extend(factor, 0 * size, size, 1e-13)
    solve_forward(factor, mixture, 0 * size, size)
    solve_backward(factor, mixture, size)
    total = 0.0
    for a in range(size):
        total += mixture[a]
    for values in (iterates, residuals):
        _copy(values[size], values[0])
        for a in range(size - 1 if total > 0 else 0):
            for j in range(values.shape[1]):
                values[0, j] += mixture[a] / total * (values[a + 1, j] - values[size, j])


@kernel(inner=True)
def _dot(z: Compressed, j: int, residual: Floats) -> float:
    total = 0.0
    for k in range(z.starts[j], z.starts[j + 1]):
        total += z.values[k] * residual[z.rows[k]]
    return total


@kernel(inner=True)
def _subtract(z: Compressed, j: int, amount: float, residual: Floats) -> float:
    """Subtract the stored part of a column; return how much of `root_weights` is still to add."""
    for k in range(z.starts[j], z.starts[j + 1]):
        residual[z.rows[k]] -= amount * z.values[k]
    return amount * z.offsets[j]


@kernel(inner=True)
def _squared(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@kernel(inner=True)
def _copy(values: Floats, into: Floats) -> None:
    """A slice assignment would take seconds to compile."""
    for i in range(len(values)):
        into[i] = values[i]
