"""Follow a minimum of MCP or SCAD down the alphas, and search for a better one on the way.

A trial runs coordinate descent with the penalty of a few columns changed, and then with the true
one. Once it gets below the present minimum, the active-set method finishes from there. The kinds
of trial take turns:

- The first leaves the likeliest entrants unpenalised, as they may only gain together.
- Each of the others bars every sixth column in use, so that their substitutes get a chance.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.concave import Quadratic, descend, set_gradient
from shrinkage.kernels.concave_penalty import ConcavePenalties, assess, penalty_of
from shrinkage.kernels.members import Members
from shrinkage.kernels.optimality import gradient_noise

TRIAL_KINDS = 7
_FREED, _MOST_BARRED = 12, 8
# A trial is given up when this many more sweeps like its last would still leave it too high.
_PATIENCE, _MOST_SWEEPS = 40, 60


@kernel()
def follow_minimum(
    loss: Quadratic,
    penalties: ConcavePenalties,
    alphas: Floats,
    searches: Ints,
    coefs: Floats,
    path: Floats,
    status: Floats,
    max_rounds: int,
    stop: Mask,
) -> None:
    """Fill `path`. The first alpha starts from `coefs`, and the rest from the last.

    Args:
        searches: For each alpha, its first kind of trial, and how many must fail in a row.
        status: For each alpha, filled with its rounds and its distance from stationary.
    """
    width = len(coefs)
    members = Members(
        np.empty((width, width)),
        np.zeros(width, np.int64),
        np.empty(width),
        np.zeros((2, width)),
        np.zeros(width, np.bool_),
        np.sign(coefs),  # A column has a sign while it is in play, as a member or outside.
        np.empty(width),
        np.empty((3, width)),
        np.empty(0, np.int64),
    )
    gradient, size = np.empty(width), 0 * width
    for step in range(len(alphas)):
        alpha, kind, rounds, gains = alphas[step], searches[step, 0], 0, True
        while gains:
            left = max_rounds - rounds
            size, used = descend(loss, penalties, alpha, coefs, gradient, members, size, left, stop)
            rounds, gains = rounds + used, False
            for _ in range(searches[step, 1] if used < left else 0):
                if not (gains or stop[0]):
                    gains = _try(loss, penalties, alpha, coefs, gradient, kind % TRIAL_KINDS)
                    kind += 1
            for j in range(len(coefs)):
                path[step, j], members.signs[j] = coefs[j], np.sign(coefs[j])
        status[step, 0] = rounds
        status[step, 1] = assess(penalties, alpha, coefs, gradient, loss.y_norm)[1]


@kernel(inner=True)
def _try(
    loss: Quadratic,
    penalties: ConcavePenalties,
    alpha: float,
    coefs: Floats,
    gradient: Floats,
    kind: int,
) -> bool:
    """Make one trial. If it finds a lower point, move `coefs` and `gradient` there, and say so."""
    own, own_gradient, factors = coefs.copy(), gradient.copy(), np.ones(len(coefs))
    if kind == 0:
        _free_entrants(penalties, coefs, gradient, factors)
    elif not _bar_columns(penalties, coefs, factors, kind - 1):
        return False
    rounding = 1e14 * gradient_noise(coefs, loss.y_norm) ** 2
    goal = _objective(loss, penalties, alpha, coefs, gradient) - 1e-9 * loss.y_norm**2 - rounding
    for _ in range(2):
        for sweep in range(_MOST_SWEEPS):
            gain = _sweep(loss.gram, penalties, alpha, factors, own, own_gradient)
            excess = _objective(loss, penalties, alpha, own, own_gradient) - goal
            if excess < 0:
                for j in range(len(coefs)):
                    coefs[j] = own[j]
                set_gradient(loss.gram, loss.xy, coefs, gradient)
                return True
            if sweep and not _PATIENCE * gain > excess:
                break
        factors = np.ones(len(coefs))
    return False


@kernel(inner=True, allocates=False)
def _objective(
    loss: Quadratic, penalties: ConcavePenalties, alpha: float, coefs: Floats, gradient: Floats
) -> float:
    value = 0.0
    for j in range(len(coefs)):
        if coefs[j] != 0:
            value += penalty_of(penalties, alpha, j, abs(coefs[j]))
            value -= coefs[j] * (loss.xy[j] + gradient[j]) / 2
    return value


@kernel(inner=True, allocates=False)
def _sweep(
    gram: Floats,
    penalties: ConcavePenalties,
    alpha: float,
    factors: Floats,
    coefs: Floats,
    gradient: Floats,
) -> float:
    """Move each coefficient to its best value, with its alpha times its factor. Return the gain."""
    gain = 0.0
    for j in range(len(coefs)):
        own, old, curvature = alpha * factors[j], coefs[j], gram[j, j]
        if old == 0 and abs(gradient[j]) <= own * penalties.l1[j]:
            continue
        alone = gradient[j] + curvature * old
        bound = penalties.upper[j] if alone > 0 else penalties.lower[j]
        new = 0.0
        if bound != 0 and own < np.inf:
            new = np.sign(alone) * _best_size(penalties, own, j, curvature, abs(alone))
        if new != old:
            coefs[j] = new
            gain += (new - old) * (alone - curvature * (new + old) / 2)
            if own < np.inf:
                gain += penalty_of(penalties, own, j, abs(old))
                gain -= penalty_of(penalties, own, j, abs(new))
            for k in range(len(coefs)):
                gradient[k] -= (new - old) * gram[j, k]
    return gain


@kernel(inner=True, allocates=False)
def _best_size(
    penalties: ConcavePenalties, alpha: float, j: int, curvature: float, gradient: float
) -> float:
    """The first minimum of ½·curvature·t² − gradient·t + penalty(t), as t grows from zero."""
    slope, curvature = alpha * penalties.l1[j], curvature + alpha * penalties.l2[j]
    knee, reach = alpha * penalties.knees[j], alpha * penalties.reaches[j]
    if not (gradient > slope and curvature > 0):
        return 0.0
    if gradient <= slope + curvature * knee:
        return (gradient - slope) / curvature
    if gradient < curvature * reach:
        bend = slope / (reach - knee)
        return (gradient - slope - bend * knee) / (curvature - bend)
    return gradient / curvature


@kernel(inner=True, allocates=False)
def _free_entrants(
    penalties: ConcavePenalties, coefs: Floats, gradient: Floats, factors: Floats
) -> None:
    """Lift the penalty from the columns that would enter at the largest alphas."""
    for _ in range(_FREED):
        entrant, highest = -1, 0.0
        for j in range(len(gradient)):
            if abs(gradient[j]) > highest * penalties.l1[j] and coefs[j] == 0 and factors[j] != 0:
                bound = penalties.upper[j] if gradient[j] > 0 else penalties.lower[j]
                if bound != 0 and penalties.l1[j] > 0:
                    entrant, highest = j, abs(gradient[j]) / penalties.l1[j]
        if entrant >= 0:
            factors[entrant] = 0.0


@kernel(inner=True)
def _bar_columns(penalties: ConcavePenalties, coefs: Floats, factors: Floats, first: int) -> bool:
    """Bar some of the columns in use, by their rank in size. Say whether there were any."""
    sizes, used, count = np.empty(len(coefs)), np.empty(len(coefs), np.int64), 0
    for j in range(len(coefs)):
        if coefs[j] != 0 and penalties.l1[j] > 0:
            sizes[count], used[count], count = abs(coefs[j]), j, count + 1
    stride = max(TRIAL_KINDS - 1, count // _MOST_BARRED)
    for i in range(count):
        rank = 0
        for k in range(count):
            rank += sizes[k] < sizes[i]
        if rank % stride == first:
            factors[used[i]] = np.inf
    return first < count
