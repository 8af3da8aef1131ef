"""Translate a penalty between the ways that textbooks and libraries scale it."""

import math

from shrinkage.errors import InputError

CONVENTIONS = ("sklearn", "ssr", "mse", "glmnet")


def convert_penalty(
    alpha: float,
    l1_ratio: float = 1.0,
    *,
    source: str = "sklearn",
    target: str = "sklearn",
    n: float | None = None,
    y_scale: float | None = None,
) -> tuple[float, float]:
    """The strength and L1 share that give the same fit under another convention.

    With strength λ and L1 share m, each convention minimises:

        "sklearn"   RSS/(2n) + λ·(m·|b|₁ + (1 − m)/2·|b|²)            Lasso, ElasticNet, fit_path
        "ssr"       RSS      + λ·(m·|b|₁ + (1 − m)·|b|²)              textbooks; Ridge when m = 0
        "mse"       RSS/n    + λ·(m·|b|₁ + (1 − m)·|b|²)
        "glmnet"    RSS/(2n) + λ·(m·|b|₁ + (1 − m)/(2·y_scale)·|b|²)

    Args:
        n: The number of rows, or their total weight. Needed for "ssr".
        y_scale: The 1/n standard deviation of y. Needed for "glmnet", except for the lasso.

    >>> convert_penalty(0.5, source="sklearn", target="ssr", n=100)
    (100.0, 1.0)
    """
    if not (0 <= alpha < math.inf and 0 <= l1_ratio <= 1):
        raise InputError(
            f"alpha is {alpha!r} and l1_ratio is {l1_ratio!r}; alpha must be at least 0, and "
            "l1_ratio between 0 and 1."
        )

    def weights(argument: str, convention: str) -> tuple[float, float]:
        """What a unit of each term adds to RSS/(2n) + l1·|b|₁ + l2/2·|b|²."""
        if convention not in CONVENTIONS:
            raise InputError(f"{argument} is {convention!r}; use one of {CONVENTIONS}.")
        if convention == "ssr":
            return 0.5 / _positive("n", n, convention), 1 / _positive("n", n, convention)
        if convention == "glmnet" and l1_ratio < 1:
            return 1.0, 1 / _positive("y_scale", y_scale, convention)
        return (0.5, 1.0) if convention == "mse" else (1.0, 1.0)

    (from_l1, from_l2), (to_l1, to_l2) = weights("source", source), weights("target", target)
    l1, l2 = l1_ratio * from_l1 / to_l1, (1 - l1_ratio) * from_l2 / to_l2
    return float(alpha * (l1 + l2)), float(l1 / (l1 + l2))


def _positive(name: str, value: float | None, convention: str) -> float:
    if value is None or not 0 < value < math.inf:
        raise InputError(f"The {convention!r} convention needs a positive {name}; it is {value!r}.")
    return value
