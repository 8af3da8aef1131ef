"""Least-squares residuals and gradients in double-double arithmetic.

A value is an unevaluated sum high + low, which carries about 32 digits.
"""

from typing import Any

from numba import float64
from numba.extending import intrinsic

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel


@intrinsic
def _fused_multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    return float64(float64, float64, float64), lambda _, builder, __, args: builder.fma(*args)


@kernel(reorder=False, inner=True)
def _exact_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@kernel(reorder=False, inner=True)
def _exact_product(a: float, b: float) -> tuple[float, float]:
    return a * b, _fused_multiply_add(a, b, -(a * b))  # type: ignore[call-arg]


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
