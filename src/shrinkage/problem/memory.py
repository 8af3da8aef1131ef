"""Refuse a job that cannot fit in memory before it starts."""

from functools import cache

import psutil

from shrinkage.errors import LimitError


@cache
def memory_limit() -> float:
    """The bytes that one job may plan to use."""
    return 0.8 * psutil.virtual_memory().total


def values_of_moments(width: int, n_cells: int, is_local: bool) -> float:
    """How many numbers the cross-products take. Merging chunks holds three sets at once."""
    return ((1 if is_local else 3) * n_cells + 5.0) * width**2


def require_memory(values: float, purpose: str, remedy: str) -> None:
    """Check that `values` float64 numbers fit."""
    if 8 * values > memory_limit():
        raise LimitError(
            f"{purpose} would need {8 * values / 2**30:,.1f} GiB, and this machine has "
            f"{memory_limit() / 2**30:,.1f} GiB to spare. {remedy}"
        )
