"""Score a grid of alphas, and extend it while the optimum may lie beyond."""

from collections.abc import Callable

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.tuning.cross_validation import Curve

# The search ends where another decade would gain less than this share of the error.
_NEGLIGIBLE = 1e-4
_MAX_DECADES = 32


def search_grid(
    score: Callable[[Floats], Curve],
    alphas: Floats,
    reach: Callable[[float], float] | None = None,
    extend: bool = True,
) -> tuple[Floats, Curve]:
    """Return the extended grid, which keeps its falling log spacing, and its curve.

    Args:
        reach: Given the least error so far, an alpha that the grid must get down to even if the
            curve looks flat, because some column has not yet had a chance to enter.
        extend: False only scores the grid as it is.
    """
    curve = score(alphas)
    if not extend or len(alphas) < 2 or alphas[0] == alphas[1]:
        return alphas, curve
    spacing, added, decades = np.log10(alphas[0] / alphas[1]), 0.0, 1.0
    while added < _MAX_DECADES:
        least = curve.mean.min(axis=0)
        inexact = least > 1e-20 * np.abs(curve.mean[0])
        gain = (curve.mean[-2] - curve.mean[-1]) / spacing
        falling = np.any(inexact & (curve.mean[-1] == least) & (gain > _NEGLIGIBLE * least))
        short = np.log10(alphas[-1] / reach(float(np.min(least)))) if reach and inexact.all() else 0
        if not falling and short <= 0:
            break
        decades = min(max(decades, short), _MAX_DECADES)
        alphas, curve = lengthened(
            score, alphas, curve, len(alphas) + max(round(decades / spacing), 1)
        )
        added, decades = added + decades, 2.0
    return alphas, curve


def lengthened(
    score: Callable[[Floats], Curve], alphas: Floats, curve: Curve, length: int
) -> tuple[Floats, Curve]:
    """Continue a log-spaced grid and its curve to the given length."""
    if length == len(alphas):
        return alphas, curve
    more = alphas[-1] * (alphas[1] / alphas[0]) ** np.arange(1, length - len(alphas) + 1)
    return np.concatenate([alphas, more]), Curve.joined([curve, score(more)])
