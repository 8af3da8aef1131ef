"""Checks of arguments, whose errors name the argument, its value and what would do."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.errors import InputError
from shrinkage.placement import brought_here
from shrinkage.problem.gram import Scaling
from shrinkage.results import checked_alphas
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.base import Source


def number(name: str, value: Any, low: float = 0.0, high: float = np.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if not (isinstance(value, Real) and low <= float(value) <= high and abs(float(value)) < np.inf):
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} is {value!r}; pass a finite number {span}.")
    return float(value)


def shares(name: str, value: Any) -> list[float]:
    """One or more numbers from 0 to 1."""
    if not np.size(value):
        raise InputError(f"{name} is empty; pass one or more numbers from 0 to 1.")
    return [number(name, share, 0, 1) for share in np.ravel(value).tolist()]


def count(name: str, value: Any, low: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < low:
        raise InputError(f"{name} is {value!r}; pass a whole number of at least {low}.")
    return int(value)


def optional_count(name: str, value: Any, low: int = 1) -> int | None:
    return None if value is None else count(name, value, low)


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
        values = np.asarray(brought_here(value), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if values.shape not in ((), (length,)):
        raise InputError(f"{name} has shape {values.shape}; pass one for each of {length} {item}s.")
    if np.isnan(values).any():
        raise InputError(f"{name} is NaN for {item} {np.isnan(values).argmax()}; pass a number.")
    return np.broadcast_to(values, length)


def by_label(name: str, value: Any, names: Sequence[str] | None, length: int, default: Any) -> Any:
    """A dict's or pandas Series' values in the order of the columns; anything else as it is.

    Labels are the columns' names, or their positions. A column without one gets `default`, and
    with a `default` of NaN every column needs one.
    """
    is_series = hasattr(value, "iloc") and value.ndim == 1
    if not (is_series or isinstance(value, Mapping)):
        return value
    labels = list(value.keys())
    places: dict[Any, int] = {label: j for j, label in enumerate(names or ())}
    if all(str(label) in places for label in labels) and len(places) == length:
        labels = [str(label) for label in labels]
    elif is_series and (labels == list(range(len(labels))) or _cannot_match(labels, names)):
        return value.to_numpy()
    else:
        places |= {j: j for j in range(length)}
    ordered, seen = [default] * length, set()
    for label, (_, item) in zip(labels, value.items(), strict=True):
        if label not in places or places[label] in seen:
            known = "the names of X's columns, or " if names else ""
            raise InputError(
                f"{name} has the unknown or repeated column {label!r}; label it with {known}"
                f"positions from 0 to {length - 1}."
            )
        seen.add(places[label])
        ordered[places[label]] = item
    return ordered


def _cannot_match(labels: list[Any], names: Sequence[str] | None) -> bool:
    """Whether the order is all there is to go by, as after a scaler has dropped X's names."""
    return labels == names or (names is None and all(isinstance(x, str) for x in labels))


def per_column(name: str, value: Any, source: Source, default: float = np.nan) -> Floats:
    """One number for each column, matched by name if `value` has labels. None is `default`."""
    value = by_label(name, value, source.names, source.n_columns, default)
    if isinstance(value, list | tuple):
        value = [default if item is None else item for item in value]
    return per_item(name, default if value is None else value, source.n_columns, "column").copy()


def columns_in(name: str, value: Any, n_columns: int, names: Sequence[str] | None) -> Mask:
    """Mark the columns that are given by index or by name: one, or several."""
    wanted = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    by_name = {label: column for column, label in enumerate(names or ())}
    marked = np.zeros(n_columns, dtype=bool)
    marked[[column_index(name, item, by_name, n_columns) for item in wanted]] = True
    return marked


def column_index(
    name: str, item: Any, by_name: Mapping[str, int], n_columns: int, where: str = ""
) -> Any:
    """The index of a column that is given by index or by name."""
    column = by_name.get(item) if isinstance(item, str) else item
    if (
        not isinstance(column, Integral)
        or isinstance(column, bool)
        or column not in range(n_columns)
    ):
        raise InputError(
            f"{name} has the unknown column {shown(item)}{where}; pass indices from 0 to "
            f"{n_columns - 1}, or the names of a frame's columns."
        )
    return column


def shown(item: Any) -> str:
    return repr(item.item() if isinstance(item, np.generic) else item)


def scaling_from(fit_intercept: Any, standardize: Any) -> Scaling:
    return Scaling(flag("fit_intercept", fit_intercept), flag("standardize", standardize))


def stopping_from(tol: Any, max_iter: Any) -> dict[str, Any]:
    """The checked `tol` and `max_iter`, as keywords for a penalised method."""
    return {
        "tol": None if tol is None else number("tol", tol),
        "max_iter": MAX_ITER if max_iter is None else count("max_iter", max_iter),
    }


def penalty_from(
    source: Source,
    l1_ratio: Any,
    penalty_factor: Any,
    bounds: Any,
    positive: Any,
    force: Any = None,
) -> Penalty:
    factors: Any = 1.0
    if penalty_factor is not None:
        factors = per_column("penalty_factor", penalty_factor, source, 1.0)
        if (factors < 0).any():
            raise InputError(
                f"penalty_factor is {factors.min():g} for column {factors.argmin()}; pass 0 to "
                "keep a column in, inf to keep it out, or a number between."
            )
    if force is not None:
        factors = np.where(columns_in("force", force, source.n_columns, source.names), 0.0, factors)
    lower: Any = -np.inf
    upper: Any = np.inf
    if bounds is not None:
        if isinstance(bounds, str | Mapping) or not hasattr(bounds, "__len__") or len(bounds) != 2:
            raise InputError(
                f"bounds is {bounds!r}; pass a pair (lower, upper). Each may be a dict by column."
            )
        lower, upper = (
            per_column("bounds", side, source, default)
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


def grid_from(alphas: Any) -> Floats | int:
    """Falling alphas, or how many to generate."""
    if alphas is None or isinstance(alphas, Integral):
        return count("alphas", 100 if alphas is None else alphas)
    return np.sort(checked_alphas(alphas))[::-1]
