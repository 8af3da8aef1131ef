"""Least-squares residuals and gradients in double-double arithmetic.

A value is an unevaluated sum high + low, which carries about 32 digits.
"""

from math import isfinite

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import Intrinsic, kernel


@Intrinsic
def fused_multiply_add(a: float, b: float, c: float) -> float:
    """a·b + c, rounded once."""
    if not isfinite(a * b + c):
        return a * b + c
    (p, q), (r, s), (t, u) = (float(value).as_integer_ratio() for value in (a, b, c))
    return (p * r * u + t * q * s) / (q * s * u)


@kernel(reorder=False, inner=True)
def _exact_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@kernel(reorder=False, inner=True)
def _exact_product(a: float, b: float) -> tuple[float, float]:
    return a * b, fused_multiply_add(a, b, -(a * b))


@kernel(reorder=False)
def add_gradient(
    x: Floats,
    y: Floats,
    weights: Floats,
    intercept: float,
    slopes: Floats,
    means: Floats,
    high: Floats,
    low: Floats,
) -> float:
    """Add Σ w·r·(x − means), then Σ w·r, to `high + low`, and return Σ w·r².

    The residual is r = y − intercept − x·slopes.
    """
    width, rss = len(slopes), 0.0
    for i in range(len(y)):
        residual, tail = _exact_sum(y[i], -intercept)
        for j in range(width):
            product, lost = _exact_product(x[i, j], slopes[j])
            residual, dropped = _exact_sum(residual, -product)
            tail += dropped - lost
        residual, tail = _exact_sum(residual, tail)
        rss += weights[i] * residual * residual
        residual, lost = _exact_product(residual, weights[i])
        tail = tail * weights[i] + lost
        for j in range(width):
            centred, remainder = _exact_sum(x[i, j], -means[j])
            product, lost = _exact_product(centred, residual)
            high[j], dropped = _exact_sum(high[j], product)
            low[j] += dropped + lost + centred * tail + remainder * residual
        high[width], dropped = _exact_sum(high[width], residual)
        low[width] += dropped + tail
    return rss
