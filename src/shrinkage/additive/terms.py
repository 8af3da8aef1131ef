"""A fitted additive model as lookup tables: what a model file holds, and how it predicts.

The linear predictor is an intercept plus one value from each term. A term is a table over one axis
or two. Between the knots of an axis it is linear, and beyond its ends it is flat.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from shrinkage.arrays import Floats, Ints

DatePart: TypeAlias = Literal["trend", "season", "weekday", "hour"]
# By a column's name: numbers, dates as days since 1970, or each level's position in its `Factor`.
# A missing number is NaN, and an unseen level is -1.
ColumnValues: TypeAlias = Mapping[str, Floats]

_DAYS_BEFORE_MONTH = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


def date_part(days: Floats, part: DatePart | None) -> Floats:
    """What a term reads of a date.

    The trend is the date itself. The season is the day of a leap year, from 1 to 366, so that a
    holiday keeps its number. The weekday runs from 0 for Monday, and the hour from 0 up to 24.
    """
    if part is None or part == "trend":
        return days
    whole = np.floor(days)
    if part == "hour":
        return np.floor((days - whole) * 1440 + 1e-3) / 60  # In whole minutes.
    if part == "weekday":
        return (whole + 3) % 7
    dates = np.nan_to_num(whole).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    season = _DAYS_BEFORE_MONTH[months.astype(np.int64) % 12] + (dates - months).astype(int) + 1
    return np.where(np.isnan(days), np.nan, season)


class Axis(Struct, frozen=True):
    """One side of a term's table. It has a slot for each knot, and a last one for the rest.

    Attributes:
        part: What is read of a date; None for any other column.
        is_levels: The knots are positions among a factor's levels, or weekdays. A row then takes
            its own knot's slot, or else the last. Otherwise the last is for a missing number.
        knots: In increasing order. A curve's outermost ones may lie beyond the data, with no share.
        shares: The share of the training rows at each slot, or near it.
    """

    column: str
    part: DatePart | None
    is_levels: bool
    knots: tuple[float, ...]
    shares: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return self.column if self.part is None else f"{self.column} ({self.part})"

    @property
    def size(self) -> int:
        return len(self.knots) + 1

    def locate(self, values: Floats) -> Floats:
        """Each value's slot, plus its share of the way to the next. Apply `date_part` first."""
        knots, rest = np.array(self.knots), len(self.knots)
        if self.is_levels:
            slots = np.minimum(np.searchsorted(knots, values), rest - 1)
            return np.where(knots[slots] == values, slots, float(rest))
        return np.where(np.isnan(values), rest, np.interp(values, knots, np.arange(rest)))


class AdditiveTerm(Struct, frozen=True):
    """A curve, the effects of levels, or a pair's surface. Its mean over the training rows is zero.

    Attributes:
        values: The table, flattened from (slots of the first axis[, of the second][, classes]).
        std_errors: Of each value, given the penalties. A pair has none.
        importance: The term's standard deviation over the training rows.
        df: Its effective degrees of freedom.
        is_straight: It is a straight line in a number, up to its outer knots.
    """

    axes: tuple[Axis, ...]
    values: list[float]
    std_errors: list[float]
    importance: float
    df: float
    is_straight: bool = False

    @property
    def name(self) -> str:
        return " × ".join(axis.name for axis in self.axes)

    @property
    def table(self) -> Floats:
        """`values`, with an axis for each of `axes`, and a last one of classes, or of length 1."""
        return np.reshape(self.values, (*(axis.size for axis in self.axes), -1))


class AdditiveFunction(Struct, frozen=True):
    """The sum of an intercept and the terms, which are in order of falling importance.

    Attributes:
        intercepts: One, or one for each class if there are three or more.
        bounds: The limits of the sum, where the family's own link does not set any.
        is_log: Squared loss gave way to a model of the mean's logarithm, so the terms multiply.
    """

    intercepts: list[float]
    terms: list[AdditiveTerm]
    bounds: tuple[float, float] | None = None
    is_log: bool = False

    @property
    def columns(self) -> list[str]:
        """The names of those that it reads."""
        return list(dict.fromkeys(axis.column for term in self.terms for axis in term.axes))

    @property
    def df(self) -> float:
        return sum(term.df for term in self.terms)

    def contributions(self, columns: ColumnValues) -> Iterator[Floats]:
        """Each term's value in each row, as (rows, intercepts)."""
        locator = Locator(columns)
        for term in self.terms:
            yield interpolate(term.table, [locator(axis) for axis in term.axes])

    def linear(self, columns: ColumnValues, n_rows: int) -> Floats:
        """What the family's link takes: the bounded sum, or its exp if `is_log`.

        It is (rows,), or (rows, classes) for three classes or more.
        """
        total = np.tile(self.intercepts, (n_rows, 1))
        for values in self.contributions(columns):
            total += values
        if self.bounds is not None:
            total = np.clip(total, *self.bounds)
        total = np.exp(total) if self.is_log else total
        return total if len(self.intercepts) > 1 else total[:, 0]

    def is_consistent(self) -> bool:
        """Whether the tables fit their axes. Those of a damaged file may not."""
        low, high = self.bounds or (0, 0)
        return (
            bool(self.intercepts)
            and low <= high
            and all(
                1 <= len(term.axes) <= 2
                and all(
                    axis.knots
                    and len(axis.shares) == axis.size
                    and (np.diff(axis.knots) > 0).all()
                    and 0 <= min(axis.shares) <= max(axis.shares) < 2
                    for axis in term.axes
                )
                and len(term.values) == math.prod(a.size for a in term.axes) * len(self.intercepts)
                and np.abs(term.values).max() < 1e154
                and len(term.std_errors) in (0, len(term.values))
                for term in self.terms
            )
        )


class Locator:
    """The positions of some rows on any axis. Terms that share an axis share the search."""

    def __init__(self, columns: ColumnValues) -> None:
        self._columns = columns
        self._parts: dict[tuple[str, DatePart | None], Floats] = {}
        self._positions: dict[Axis, Floats] = {}

    def __call__(self, axis: Axis) -> Floats:
        if (positions := self._positions.get(axis)) is None:
            if (key := (axis.column, axis.part)) not in self._parts:
                self._parts[key] = date_part(self._columns[axis.column], axis.part)
            positions = self._positions[axis] = axis.locate(self._parts[key])
        return positions


def interpolate(table: Floats, positions: list[Floats]) -> Floats:
    """The table at each row's position on its leading axes. One further axis is kept whole."""
    flat = table.reshape(-1, table.shape[-1])

    def along(axis: int, cells: Ints | int) -> Floats:
        if axis == len(positions):
            return flat.take(cells, axis=0)
        slots = positions[axis].astype(np.intp)
        shares = positions[axis] - slots
        cells = cells * table.shape[axis] + slots
        values = along(axis + 1, cells)
        if shares.any():
            values += shares[:, None] * (along(axis + 1, cells + (shares > 0)) - values)
        return values

    return along(0, 0)
