"""How near several fits are to their optima, and Anderson's extrapolation of their steps.

Each fit is a row of the arrays, and `fits` lists the rows to work on. `penalties` is
(fits, 4, variables): the parts of a `ColumnPenalties` for each.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import extend, solve_backward, solve_forward
from shrinkage.kernels.optimality import ColumnPenalties, duality_gap, gradient_noise

#: The rows of `status`, which has a column for each fit. The error is the larger of the gap and the
#: subgradient. LENGTH is the share of its next step to take, STEPS counts those in its `past`, and
#: IDLE the rounds since its objective or its error fell.
OBJECTIVE, ERROR, LAST_ERROR, LEAST_ERROR, LENGTH, STEPS, IDLE, ROUNDS = range(8)
# A fit is given up after this many idle rounds.
_PATIENCE = 40
# Objectives that differ by less than this, or this share, may do so by rounding alone.
_ROUNDING = 1e-12

Found = tuple[Floats, Floats, Floats]  # losses, gradients and decrements
Best = tuple[Floats, Floats, Floats, Floats, Floats]


@kernel()
def unfinished(status: Floats, tol: float, max_iter: int) -> Ints:
    fits, count = np.empty(status.shape[1], np.int64), 0
    for fit in range(len(fits)):
        fits[count], may_go_on = fit, status[IDLE, fit] < _PATIENCE
        count += status[ERROR, fit] > tol and may_go_on and status[ROUNDS, fit] < max_iter
    return fits[:count]


@kernel(allocates=False)
def is_outdated(fits: Ints, status: Floats, tol: float, price: float, age: int) -> bool:
    """Whether a new model would save more rounds than its `price`, at the latest rate of progress.

    `age` is how many rounds the model has served.
    """
    before = error = 0.0
    for fit in fits:
        before, error = max(before, status[LAST_ERROR, fit]), max(error, status[ERROR, fit])
    rounds_left = np.inf
    if error < before:
        rounds_left = np.log(error / max(tol, 1e-16)) / np.log(before / error + 1e-9)
    # A new model is exact for one fit, but no nearer to those on either side of it.
    is_shared = len(fits) > 2
    return rounds_left > price + 3 + 4 * is_shared and age >= price / 2 + 3 * is_shared


@kernel()
def assess(
    fits: Ints,
    coefs: Floats,
    found: Found,
    alphas: Floats,
    penalties: Floats,
    radius: float,
    out: Floats,
) -> None:
    """Fill the rows of `out` with the penalty, the duality gap and the largest subgradient.

    `coefs`, `found` and `out` hold only the listed fits.
    """
    (losses, gradients, decrements), width = found, coefs.shape[1]
    lower, upper = np.empty(width), np.empty(width)
    for i in range(len(fits)):
        own, alpha = penalties[fits[i]], alphas[fits[i]]
        value = worst = 0.0
        for j in range(width):
            coef, slope, ridge = coefs[i, j], alpha * own[0, j], alpha * own[1, j]
            value += slope * abs(coef) + ridge * coef * coef / 2
            pull = gradients[i, j] - ridge * coef
            if coef < own[3, j]:
                worst = max(worst, pull - (slope if coef >= 0 else -slope))
            if coef > own[2, j]:
                worst = max(worst, (slope if coef > 0 else -slope) - pull)
            reach = radius if slope / radius + ridge < _ROUNDING else np.inf
            lower[j], upper[j] = max(own[2, j], coef - reach), min(own[3, j], coef + reach)
        confined = ColumnPenalties(own[0], own[1], lower, upper)
        out[0, i] = value
        square, loss = 2 * decrements[i], abs(losses[i])
        out[1, i] = duality_gap(coefs[i], gradients[i], square, loss, alpha, confined, radius)
        out[2, i] = max(worst - gradient_noise(coefs[i], radius), 0.0)


@kernel(allocates=False)
def keep_improvements(
    fits: Ints,
    trials: Floats,
    found: Found,
    assessed: Floats,
    radius: float,
    best: Best,
    status: Floats,
) -> None:
    """Move each listed fit to its trial point if that is no worse, or else shorten its next step.

    `assessed` is what `assess` gave. `best` is the fits' coefficients, what is `Found`, and gaps.
    """
    losses, gradients, decrements = found
    null, rounding = radius * radius / 2, _ROUNDING * (1 + radius * radius)
    for i in range(len(fits)):
        fit, objective = fits[i], losses[i] + assessed[0, i]
        fall, error = (
            status[OBJECTIVE, fit] - objective,
            max(assessed[1, i], radius * assessed[2, i]),
        )
        status[IDLE, fit] += 1
        if not (fall >= -rounding and objective < np.inf):
            status[LENGTH, fit] *= 0.5 if fall > -2 * null else 0.1
            status[STEPS, fit] = 0
            continue
        for j in range(trials.shape[1]):
            best[0][fit, j], best[2][fit, j] = trials[i, j], gradients[i, j]
        best[1][fit], best[3][fit], best[4][fit] = losses[i], decrements[i], assessed[1, i] / null
        if fall > rounding or error / null < 0.9 * status[LEAST_ERROR, fit]:
            status[IDLE, fit], status[LEAST_ERROR, fit] = 0, error / null
        status[OBJECTIVE, fit], status[ERROR, fit], status[LENGTH, fit] = objective, error / null, 1


@kernel()
def next_trials(
    fits: Ints, coefs: Floats, targets: Floats, penalties: Floats, past: Floats, status: Floats
) -> Floats:
    """Where each listed fit goes next: part of the way to its target, or else to a mixture.

    That is the mixture of its latest targets whose steps come nearest to cancelling. `past` is
    (fits, 2, depth, variables): those steps and their targets. A coefficient is never mixed onto,
    off or across a kink of its penalty.
    """
    depth, width = past.shape[2], past.shape[3]
    products, shares = np.empty((depth, depth)), np.empty(depth)
    changes, trials = np.empty((depth, width)), np.empty((len(fits), width))
    for i in range(len(fits)):
        fit, mixed = fits[i], trials[i]
        status[ROUNDS, fit], status[LAST_ERROR, fit] = status[ROUNDS, fit] + 1, status[ERROR, fit]
        steps, ends, target, length = past[fit, 0], past[fit, 1], targets[fit], status[LENGTH, fit]
        reach, longest = 1.0, 0.0
        for j in range(width):
            reach, longest = (
                max(reach, abs(coefs[fit, j])),
                max(longest, abs(target[j] - coefs[fit, j])),
            )
        if length < 1:
            length = status[LENGTH, fit] = min(length, reach / longest)
            for j in range(width):
                mixed[j] = coefs[fit, j] + length * (target[j] - coefs[fit, j])
            continue
        newest, size = int(status[STEPS, fit]) % depth, min(int(status[STEPS, fit]), depth - 1)
        status[STEPS, fit] += 1
        for j in range(width):
            steps[newest, j] = target[j] - coefs[fit, j]
            ends[newest, j] = mixed[j] = target[j]
        for a in range(size):
            older, total = (newest - 1 - a) % depth, 0.0
            for j in range(np.uint64(width)):
                changes[a, j] = steps[newest, j] - steps[older, j]
                total += changes[a, j] * steps[newest, j]
            shares[a] = total
            for b in range(a + 1):
                total = 0.0
                for j in range(np.uint64(width)):
                    total += changes[a, j] * changes[b, j]
                products[a, b] = total
            extend(products, a, a + 1, 1e-10)
        solve_forward(products, shares, 0 * size, size)
        solve_backward(products, shares, size)
        for a in range(size):
            older = (newest - 1 - a) % depth
            for j in range(np.uint64(width)):
                mixed[j] += shares[a] * (ends[older, j] - target[j])
        for j in range(width):
            inside = penalties[fit, 2, j] < min(target[j], mixed[j])
            inside &= max(target[j], mixed[j]) < penalties[fit, 3, j]
            inside &= (mixed[j] * target[j] > 0) | (penalties[fit, 0, j] == 0)
            mixed[j] = mixed[j] if inside else target[j]
    return trials
