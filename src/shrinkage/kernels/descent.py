"""Coordinate descent for the elastic net over sparse columns, at one alpha or one in each lane.

Reaching a sparse entry costs more than using it, so several alphas take little longer than one.
After every few sweeps, Anderson extrapolation combines their iterates. An extrapolated point is
kept only if its objective is lower.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import (
    any_positive,
    larger,
    load,
    smaller,
    store,
    where_positive,
    zero_like,
)
from shrinkage.kernels.optimality import ColumnPenalties, duality_gap
from shrinkage.kernels.sources.sparse import CentredSparse, dot, subtract

SWEEPS = 8


class DescentState(NamedTuple):
    """For several alphas, each array has a last axis of lanes."""

    alpha: Floats  # one row
    coefs: Floats
    residual: Floats
    guess: Floats  # a point to try, or scratch
    guess_residual: Floats
    steps: Floats  # SWEEPS rows for each column: what the last sweeps added to its coefficient
    mixing: Floats  # SWEEPS² + SWEEPS rows of scratch


@kernel()
def descend(
    z: CentredSparse,
    penalties: ColumnPenalties,
    state: DescentState,
    y_norm: float,
    tolerances: Floats,
    max_cycles: int,
    stop: Mask,
) -> int:
    """Try the guess, and go on until each lane's gap is within its tolerance; count the cycles.

    Without any tolerances, all the cycles are run.
    """
    width = len(state.coefs)
    movable = np.empty(width, np.int64)
    for j in range(width):
        movable[j] = j
    _try_guess(z, penalties, state, movable)
    for cycle in range(max_cycles):
        count = _choose_movable(z, penalties, state, movable)
        if stop[0] or (len(tolerances) and _converged(penalties, state, y_norm, tolerances)):
            return cycle
        for sweep in range(SWEEPS):
            _sweep(z, penalties, state, movable[:count], sweep)
        _extrapolate(state, movable[:count])
        _try_guess(z, penalties, state, movable[:count])
    return max_cycles


@kernel(inner=True, allocates=False)
def _choose_movable(
    z: CentredSparse, penalties: ColumnPenalties, state: DescentState, movable: Ints
) -> int:
    """List and count the columns that some lane uses or wants. The gradient goes in `guess`."""
    count, alpha = 0, load(state.alpha, 0)
    for j in range(len(movable)):
        gradient, coef = dot(z.x, j, state.residual), load(state.coefs, j)
        store(state.guess, j, gradient)
        movable[count] = j
        count += any_positive(larger(abs(coef), abs(gradient) - alpha * penalties.l1[j]))
    return count


@kernel(inner=True)
def _converged(
    penalties: ColumnPenalties, state: DescentState, y_norm: float, tolerances: Floats
) -> bool:
    gradient, width, n_lanes = state.guess, len(state.guess), state.alpha.size
    squares = zero_like(gradient)
    for i in range(len(state.residual)):
        squares += load(state.residual, i) * load(state.residual, i)
    store(state.mixing, 0, squares)
    coefs, own_gradient = np.empty(width), np.empty(width)
    for lane in range(len(tolerances) - 1, -1, -1):  # The smallest alpha is usually the slowest.
        for j in range(width):
            at = j * n_lanes + lane
            coefs[j], own_gradient[j] = state.coefs.flat[at], gradient.flat[at]
        loss, alpha = state.mixing.flat[lane], state.alpha.flat[lane]
        gap = duality_gap(coefs, own_gradient, loss, np.inf, alpha, penalties, y_norm)
        if not gap <= tolerances[lane]:
            return False
    return True


@kernel(inner=True, allocates=False)
def _sweep(
    z: CentredSparse, penalties: ColumnPenalties, state: DescentState, order: Ints, sweep: int
) -> None:
    """The columns' dense parts are only accumulated, and applied once at the end."""
    alpha, shift, residual = load(state.alpha, 0), zero_like(state.coefs), state.residual
    for place, j in enumerate(order):
        old, slope = load(state.coefs, j), alpha * penalties.l1[j]
        shrink = 1.0 / (1.0 + alpha * penalties.l2[j])
        unshrunk = old + z.offsets[j] * shift + dot(z.x, j, residual)
        coef = (larger(unshrunk - slope, 0.0) + smaller(unshrunk + slope, 0.0)) * shrink
        coef = smaller(larger(coef, penalties.lower[j]), penalties.upper[j])
        store(state.coefs, j, coef)
        store(state.steps, sweep * len(order) + place, coef - old)
        subtract(z.x, j, coef - old, residual)
        shift += z.offsets[j] * (coef - old)
    for i in range(len(residual)):
        store(residual, i, load(residual, i) + z.root_weights[i] * shift)


@kernel(inner=True, allocates=False)
def _extrapolate(state: DescentState, order: Ints) -> None:
    """Guess the mixture of the last iterates whose steps come nearest to cancelling."""
    steps, mixing, count, zero = state.steps, state.mixing, len(order), zero_like(state.coefs)
    wide = SWEEPS + 1  # Rows of [S'S, 1], which Gauss-Jordan elimination solves in every lane.
    for a in range(SWEEPS):
        store(mixing, a * wide + SWEEPS, zero + 1.0)
        for b in range(a + 1):
            total = zero
            for place in range(count):
                total += load(steps, a * count + place) * load(steps, b * count + place)
            store(mixing, b * wide + a, total)
            store(mixing, a * wide + b, total * (1 + 1e-13 * (a == b)))
    for a in range(SWEEPS):
        for b in range(SWEEPS):
            ratio = load(mixing, b * wide + a) / load(mixing, a * wide + a)
            for k in range(a, wide if a != b else a):
                rest = load(mixing, b * wide + k) - ratio * load(mixing, a * wide + k)
                store(mixing, b * wide + k, rest)
    total = zero
    for a in range(SWEEPS):  # Step a is undone by the share of the iterates before it.
        weight = load(mixing, a * wide + SWEEPS) / load(mixing, a * wide + a)
        store(mixing, a * wide, total)
        total += weight
    for a in range(SWEEPS):
        store(mixing, a * wide, load(mixing, a * wide) / total)
    for place, j in enumerate(order):
        guess = load(state.coefs, j)
        for a in range(1, SWEEPS):
            guess -= load(mixing, a * wide) * load(steps, a * count + place)
        store(state.guess, j, guess)


@kernel(inner=True, allocates=False)
def _try_guess(
    z: CentredSparse, penalties: ColumnPenalties, state: DescentState, order: Ints
) -> None:
    """Move to the guess, stopped at zero and at the bounds, in the lanes where it is better."""
    residual, trial = state.residual, state.guess_residual
    shift = fall = zero = zero_like(residual)
    for i in range(len(residual)):
        store(trial, i, zero)
    for j in order:
        old, coef = load(state.coefs, j), load(state.guess, j)
        if penalties.l1[j] > 0:
            coef = where_positive(coef * old, coef, zero)
        coef = smaller(larger(coef, penalties.lower[j]), penalties.upper[j])
        store(state.guess, j, coef)
        subtract(z.x, j, coef - old, trial)
        shift += z.offsets[j] * (coef - old)
        fall += penalties.l1[j] * (abs(old) - abs(coef))
        fall += penalties.l2[j] / 2 * (old - coef) * (old + coef)
    fall = fall * load(state.alpha, 0)
    for i in range(len(residual)):
        change = load(trial, i) + z.root_weights[i] * shift
        fall -= change * (load(residual, i) + 0.5 * change)
        store(trial, i, load(residual, i) + change)
    for j in order:
        store(state.coefs, j, where_positive(fall, load(state.guess, j), load(state.coefs, j)))
    for i in range(len(residual)):
        store(residual, i, where_positive(fall, load(trial, i), load(residual, i)))
