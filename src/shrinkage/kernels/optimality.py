"""How far coefficients are from minimising

    ½ b'Gb − c'b + alpha·Σ (l1_j·|b_j| + ½·l2_j·b_j²),   lower ≤ b ≤ upper,

judged from the gradient g = c − Gb. G has a unit diagonal.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel

# A gradient is only known to this share of |y| + |b|₁, the size of the terms that form it.
GRADIENT_NOISE = 1e-14
# What an exact fit leaves of an unpenalised column's gradient, in multiples of that noise.
PROJECTED = 1000


class ColumnPenalties(NamedTuple):
    """The penalty's weights and the bounds, one of each for a column, in the solver's units."""

    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats

    def take(self, columns: Ints) -> "ColumnPenalties":
        return ColumnPenalties(*(values[columns] for values in self))


@kernel()
def exceeding(gradients: Floats, alphas: Floats, weights: Floats) -> Mask:
    """The columns in which some row of `gradients` is larger in size than its alpha·weight."""
    found = np.zeros(len(weights), np.bool_)
    for k in range(len(alphas)):
        alpha = alphas[k]
        for j in range(len(weights)):
            found[j] |= abs(gradients[k, j]) > alpha * weights[j]
    return found


@kernel()
def duality_gaps(
    coefs: Floats,
    gradients: Floats,
    losses: Floats,
    alphas: Floats,
    penalties: ColumnPenalties,
    y_norm: float,
) -> Floats:
    """The duality gap of each row of `coefs`."""
    gaps = np.empty(len(alphas))
    for step in range(len(alphas)):
        gaps[step] = duality_gap(
            coefs[step], gradients[step], losses[step], np.inf, alphas[step], penalties, y_norm
        )
    return gaps


@kernel(inner=True, allocates=False)
def duality_gap(
    coefs: Floats,
    gradient: Floats,
    loss: float,
    ceiling: float,
    alpha: float,
    penalties: ColumnPenalties,
    y_norm: float,
) -> float:
    """The duality gap of coefficients whose squared residual is `loss`.

    With h the penalty of one coefficient and the dual point s·residual, the gap is
    ½(1 − s)²·loss + Σ [h(b) + h*(s·g) − s·g·b]. No term is negative, so nothing cancels. Two values
    of s are tried: the largest that keeps every h* finite, and the one that the lasso would use.
    Solvers fit the unpenalised columns exactly, which projects the dual point off them.

    The first term is also at most (1 − s)·`ceiling`, if that is its value at s = 0, since it is
    convex in s. Under other losses this is the closer bound when a row is fitted very badly.
    """
    l1, l2, lower, upper = penalties
    noise = gradient_noise(coefs, y_norm)
    finite_scale = lasso_scale = 1.0
    for j in range(len(l1)):
        if abs(gradient[j]) <= alpha * l1[j]:
            continue
        reach = upper[j] if gradient[j] > 0 else -lower[j]
        size = abs(gradient[j]) - noise * (1 if alpha * (l1[j] + l2[j]) > 0 else PROJECTED)
        scale = alpha * l1[j] / size if (size > alpha * l1[j]) & (reach == np.inf) else 1.0
        lasso_scale = min(lasso_scale, scale)
        finite_scale = min(finite_scale, scale if alpha * l2[j] == 0 else 1.0)
    least = np.inf
    for scale in (finite_scale, lasso_scale):
        gap = (1 - scale) * min(ceiling, 0.5 * (1 - scale) * loss)
        if gap >= least:
            break
        for j in range(len(l1)):
            dual, coef, slope = scale * gradient[j], coefs[j], alpha * l1[j]
            if coef == 0 and abs(dual) <= slope:
                continue
            curvature = alpha * l2[j]
            best = 0.0  # where dual·x − h(x) is largest
            size = abs(dual) - noise * (1 if slope + curvature > 0 else PROJECTED)
            if size > slope * (1 + 1e-15):
                best = np.copysign((abs(dual) - slope) / curvature, dual)
            best = min(max(best, lower[j]), upper[j])
            change = slope * (abs(coef) - abs(best)) - dual * (coef - best)
            gap += max(change + 0.5 * curvature * (coef - best) * (coef + best), 0.0)
        least = min(least, gap)
        if finite_scale == lasso_scale:
            break
    return least


def _noise_by_numpy(coefs: Floats, y_norm: float) -> float:
    return GRADIENT_NOISE * (y_norm + np.abs(coefs).sum())


@kernel(inner=True, allocates=False, python=_noise_by_numpy)
def gradient_noise(coefs: Floats, y_norm: float) -> float:
    size = y_norm
    for j in range(len(coefs)):
        size += abs(coefs[j])
    return GRADIENT_NOISE * size
