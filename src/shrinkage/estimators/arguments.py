"""Checks of arguments, whose errors name the argument, its value and what would do."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.problem.gram import Scaling
from shrinkage.results import checked_alphas
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.penalty import Penalty


def number(name: str, value: Any, low: float = 0.0, high: float = np.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if not (isinstance(value, Real) and low <= float(value) <= high and abs(float(value)) < np.inf):
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} is {value!r}; pass a finite number {span}.")
    return float(value)


def count(name: str, value: Any, low: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < low:
        raise InputError(f"{name} is {value!r}; pass a whole number of at least {low}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}; pass True or False.")
    return bool(value)


def choice(name: str, value: Any, options: Sequence[Any]) -> Any:
    if not (value is None or isinstance(value, str | bool)) or value not in options:
        raise InputError(f"{name} is {value!r}; pass one of {', '.join(map(repr, options))}.")
    return value


def per_item(name: str, value: Any, length: int, item: str) -> Floats:
    """One number for each row or column; a single number stands for all."""
    try:
        values = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if values.shape not in ((), (length,)):
        raise InputError(f"{name} has shape {values.shape}; pass one for each of {length} {item}s.")
    if np.isnan(values).any():
        raise InputError(f"{name} is NaN for {item} {np.isnan(values).argmax()}; pass a number.")
    return np.broadcast_to(values, length)


def scaling_from(fit_intercept: Any, standardize: Any) -> Scaling:
    return Scaling(flag("fit_intercept", fit_intercept), flag("standardize", standardize))


def stopping_from(tol: Any, max_iter: Any) -> tuple[float | None, int]:
    return (
        None if tol is None else number("tol", tol),
        MAX_ITER if max_iter is None else count("max_iter", max_iter),
    )


def penalty_from(
    n_columns: int, l1_ratio: Any, penalty_factor: Any, bounds: Any, positive: Any
) -> Penalty:
    factors: Any = 1.0
    if penalty_factor is not None:
        factors = per_item("penalty_factor", penalty_factor, n_columns, "column").copy()
        if (factors < 0).any():
            raise InputError(
                f"penalty_factor is {factors.min():g} for column {factors.argmin()}; pass 0 to "
                "keep a column in, inf to keep it out, or a number between."
            )
    lower: Any = -np.inf
    upper: Any = np.inf
    if bounds is not None:
        if isinstance(bounds, str) or not hasattr(bounds, "__len__") or len(bounds) != 2:
            raise InputError(f"bounds is {bounds!r}; pass a pair (lower, upper).")
        lower, upper = (
            per_item("bounds", _without_none(side, default), n_columns, "column").copy()
            for side, default in zip(bounds, (lower, upper), strict=True)
        )
    if flag("positive", positive):
        lower = np.maximum(lower, 0.0)
    if bounds is not None:
        empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
        empty |= (factors == np.inf) & ((lower > 0) | (upper < 0))
        if empty.any():
            j = int(empty.argmax())
            raise InputError(
                f"bounds leave no value for column {j}: they are ({lower[j]:g}, {upper[j]:g}). "
                "Keep lower ≤ upper, and allow 0 where penalty_factor is inf."
            )
    return Penalty(number("l1_ratio", l1_ratio, 0, 1), factors, lower, upper)


def _without_none(side: Any, default: float) -> Any:
    if isinstance(side, list | tuple):
        return [default if value is None else value for value in side]
    return default if side is None else side


def grid_from(alphas: Any) -> Floats | int:
    """Falling alphas, or how many to generate."""
    if alphas is None or isinstance(alphas, Integral):
        return count("alphas", 100 if alphas is None else alphas)
    return np.sort(checked_alphas(alphas))[::-1]
