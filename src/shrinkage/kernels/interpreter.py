"""Run a kernel's source as Python, with the arithmetic that Numba would give it."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import numpy as np

_deadline = ContextVar("deadline", default=np.inf)
_is_time_to_check = itertools.cycle([False] * 199 + [True]).__next__


def run(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float = np.inf) -> Any:
    """Call a kernel's Python form. Raises `TimeoutError` after `seconds` of processor time."""
    _deadline.set(time.thread_time() + seconds)
    with np.errstate(all="ignore"):
        return _map(_as_result, function(*_map(_as_argument, arguments)))


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, tuple):
        return function(value)
    return getattr(value, "_make", tuple)(_map(function, part) for part in value)


def arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from arrays_in(part)


class _Record:
    """A row of a structured array, with its fields as attributes. NumPy's own hides `size`."""

    def __init__(self, row: np.void) -> None:
        vars(self)["_row"] = row

    def __getattr__(self, field: str) -> Any:
        return self._row[field]

    def __setattr__(self, field: str, value: Any) -> None:
        self._row[field] = value


def _as_argument(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return [_Record(row) for row in value]
    # NumPy's floats, unlike Python's, may overflow or be divided by zero.
    return np.float64(value) if isinstance(value, float) else value


def _as_result(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _timed_range(*bounds: int) -> range:
    if _is_time_to_check() and time.thread_time() > _deadline.get():
        raise TimeoutError
    return range(*bounds)


# NumPy makes the sum of a signed and an unsigned integer a float, where Numba keeps it whole.
_numpy = ModuleType("numpy")
vars(_numpy).update(vars(np), uint64=int, int64=int)
#: What these names mean in an interpreted kernel.
BUILT_INS = {"range": _timed_range, "np": _numpy}
