"""Results as pandas frames. pandas is slow to load, so only a call that makes a frame does so."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

# The attributes that hold a value for each of a result's `names`, and their titles in its frame.
_BY_NAME = {
    "names": "name",
    "estimates": "estimate",
    "std_errors": "std_error",
    "t_values": "statistic",
    "p_values": "p_value",
    "adjusted_p_values": "adjusted_p_value",
    "q_values": "q_value",
    "ratios": "ratio",
    "vif": "vif",
    "frequencies": "frequency",
    "kept": "kept",
}


def frame(columns: Mapping[str, Any] | Iterable[tuple[str, Any]], index: Any = None) -> "DataFrame":
    """A copy of the columns. Those that are None are left out, and repeated names made distinct."""
    import pandas as pd

    pairs = columns.items() if isinstance(columns, Mapping) else columns
    kept = [(name, values) for name, values in pairs if values is not None]
    names = distinct_names([name for name, _ in kept])
    return pd.DataFrame({new: own for new, (_, own) in zip(names, kept, strict=True)}, index)


def by_column(records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Rows as columns, without any column that no row has a value in."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name) for record in records] for name in names}
    return {name: own for name, own in columns.items() if any(cell is not None for cell in own)}


class ByName:
    """A result with an entry for each of its `names`."""

    def to_frame(self) -> "DataFrame":
        """A pandas frame with a row for each name, and every figure unrounded."""
        columns = {title: getattr(self, name, None) for name, title in _BY_NAME.items()}
        if (intervals := getattr(self, "intervals", None)) is not None:
            columns["lower"], columns["upper"] = intervals.T
        return frame(columns)


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that is taken gets its position.

    >>> distinct_names(["a", "b", "a"])
    ['a', 'b', 'a (3)']
    """
    taken: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while name in taken:
            name = f"{name} ({position})"
        taken[name] = None
    return list(taken)
