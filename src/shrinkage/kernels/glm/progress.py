"""How near several fits are to their optima, and Anderson's extrapolation of their steps.

Each fit is a row of the arrays, and `fits` lists the rows to work on. `penalties` is
(fits, 4, variables): the parts of a `ColumnPenalties` for each.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import extend, solve_backward, solve_forward
from shrinkage.kernels.optimality import ColumnPenalties, duality_gap, gradient_noise


@kernel()
def assess(
    fits: Ints,
    coefs: Floats,
    gradients: Floats,
    decrements: Floats,
    alphas: Floats,
    penalties: Floats,
    radius: float,
    out: Floats,
) -> None:
    """Fill the rows of `out` with the penalty, the duality gap and the largest subgradient.

    `coefs`, `gradients`, `decrements` and `out` hold only the listed fits.
    """
    width = coefs.shape[1]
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
            reach = radius if slope + ridge == 0 else np.inf
            lower[j], upper[j] = max(own[2, j], coef - reach), min(own[3, j], coef + reach)
        confined = ColumnPenalties(own[0], own[1], lower, upper)
        out[0, i] = value
        out[1, i] = duality_gap(coefs[i], gradients[i], 2 * decrements[i], alpha, confined, radius)
        out[2, i] = max(worst - gradient_noise(coefs[i], radius), 0.0)


@kernel()
def extrapolate(
    fits: Ints, coefs: Floats, targets: Floats, penalties: Floats, past: Floats, counts: Ints
) -> None:
    """Replace each target by the mixture of the latest ones whose steps come nearest to cancelling.

    `past` is (fits, 2, depth, variables): those steps and their targets. `counts` says how many
    it has been given. A coefficient is never moved onto, off or across a kink of its penalty.
    """
    depth, width = past.shape[2], past.shape[3]
    products, shares = np.empty((depth, depth)), np.empty(depth)
    changes, mixed = np.empty((depth, width)), np.empty(width)
    for fit in fits:
        steps, ends, target = past[fit, 0], past[fit, 1], targets[fit]
        newest, size = counts[fit] % depth, min(counts[fit], depth - 1)
        counts[fit] += 1
        for j in range(width):
            steps[newest, j] = target[j] - coefs[fit, j]
            ends[newest, j] = mixed[j] = target[j]
        for a in range(size):
            older, total = steps[(newest - 1 - a) % depth], 0.0
            for j in range(width):
                changes[a, j] = steps[newest, j] - older[j]
                total += changes[a, j] * steps[newest, j]
            shares[a] = total
            for b in range(a + 1):
                total = 0.0
                for j in range(width):
                    total += changes[a, j] * changes[b, j]
                products[a, b] = total
        extend(products, 0 * size, size, 1e-10)
        solve_forward(products, shares, 0 * size, size)
        solve_backward(products, shares, size)
        for a in range(size):
            older = ends[(newest - 1 - a) % depth]
            for j in range(width):
                mixed[j] += shares[a] * (older[j] - target[j])
        for j in range(width):
            inside = penalties[fit, 2, j] < min(target[j], mixed[j])
            inside &= max(target[j], mixed[j]) < penalties[fit, 3, j]
            if inside and (mixed[j] * target[j] > 0 or penalties[fit, 0, j] == 0):
                target[j] = mixed[j]
