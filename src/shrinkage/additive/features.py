"""What the terms are functions of: a number, a factor, or one part of a date, on grids of knots.

A feature's grids are nested: each has the knots of the coarser ones. So a sum of functions on
several of them is exactly a function on the finest, which is how a term is saved.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.additive.terms import Axis, DatePart, date_part, interpolate
from shrinkage.arrays import Floats, Ints

# Knots are spread by a blend of rank and value. By rank alone, a long tail would get too few.
_SHARE_BY_VALUE = 0.45
_PERIODS = {"season": 366.0, "hour": 24.0}


@dataclass(frozen=True)
class Variable:
    """A column that the model may use.

    Attributes:
        is_straight: It gets a straight line, and no curve.
        is_kept: Its line or its levels stay even if they do nothing.
        is_curved: So does its curve.
    """

    column: str
    is_levels: bool = False
    is_date: bool = False
    is_straight: bool = False
    is_kept: bool = False
    is_curved: bool = False


class Feature:
    """The distinct values of some training rows, and each row's code among them.

    `counts` has a last entry for the missing values, whose code is `len(values)`.
    """

    def __init__(self, variable: Variable, part: DatePart | None, column: Floats) -> None:
        self.variable, self.part = variable, part
        self.is_levels = variable.is_levels or part == "weekday"
        self.period = _PERIODS.get(part or "")
        values, self.codes, counts = np.unique(
            date_part(column, part), return_inverse=True, return_counts=True
        )
        self.values = values[~np.isnan(values)]
        self.counts = counts if len(self.values) < len(values) else np.append(counts, 0)
        self._grids: dict[int, KnotGrid] = {}

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def scale(self) -> Floats:
        """Each value's place from 0 to 1. A curve is expected to vary evenly along this."""
        mass = np.sqrt(self.counts[:-1])  # A value that most rows have must not crowd out the rest.
        by_rank, by_value = unit_range(np.cumsum(mass) - mass / 2), unit_range(self.values)
        return by_rank + _SHARE_BY_VALUE * (by_value - by_rank)

    def grid(self, size: int) -> "KnotGrid":
        """With up to `size` knots: the commonest levels, or for a number, 2ᵏ + 1 to be nested."""
        size = min(size, len(self))
        if size not in self._grids:
            kept = np.arange(len(self))
            if self.is_levels:
                kept = np.sort(np.argsort(-self.counts[:-1], kind="stable")[:size])
            elif size < len(self):
                nearest = np.interp(np.linspace(0, 1, size), self.scale, kept)
                kept = np.unique(nearest.round().astype(np.intp))
            self._grids[size] = KnotGrid(self, kept)
        return self._grids[size]


class KnotGrid:
    """The values of a feature at `kept`, as knots. `places` is the position of each code."""

    def __init__(self, feature: Feature, kept: Ints) -> None:
        self.kept, self.knots, self.size = kept, feature.values[kept], len(kept) + 1
        self._codes, self._counts = feature.codes, feature.counts
        knots = tuple(self.knots.tolist())
        self.axis = Axis(feature.variable.column, feature.part, feature.is_levels, knots)
        self.places = self.axis.locate(np.append(feature.values, np.nan))

    @cached_property
    def positions(self) -> Floats:
        """Of the rows."""
        return self.places.astype(np.float32).take(self._codes)

    @cached_property
    def shares(self) -> Floats:
        """The share of the rows at each slot. A row between two knots is split between them."""
        slots = self.places.astype(np.intp)
        above = (self.places - slots) * self._counts
        rows = np.bincount(slots, self._counts - above, self.size + 1)
        return (rows + np.bincount(slots + 1, above, self.size + 1))[:-1] / len(self._codes)

    def centred(self, functions: Floats) -> Floats:
        """With a mean of zero over the rows. A slot without rows gets that mean."""
        return (functions - (functions @ self.shares)[..., None]) * (self.shares > 0)

    def at_slots_of(self, other: "KnotGrid") -> Floats:
        """The positions on this grid of another's slots."""
        return self.places[np.append(other.kept, -1)]

    def on_rows(self, functions: Floats) -> Floats:
        """(functions, slots) → (functions, rows), in single precision."""
        by_code = interpolate(functions.T.astype(np.float32), [self.places.astype(np.float32)])
        return np.ascontiguousarray(by_code.T).take(self._codes, axis=1)


def features_of(variable: Variable, column: Floats) -> list[Feature]:
    """Those that vary. A date has a season only if some day of the year comes round again."""
    parts: list[DatePart | None] = ["trend" if variable.is_date else None]
    if variable.is_date and not variable.is_straight and not np.isnan(column).all():
        parts += ["weekday", "hour"]
        if np.nanmax(column) - np.nanmin(column) > 366:
            parts.append("season")
    features = [Feature(variable, part, column) for part in parts]
    # Only the first feature has an effect for a missing cell.
    return [f for k, f in enumerate(features) if len(f) + (k == 0 and f.counts[-1] > 0) > 1]


def unit_range(increasing: Floats) -> Floats:
    """From 0 to 1. Halving first keeps the widest range from overflowing."""
    offsets = increasing / 2 - increasing[0] / 2
    return offsets / (offsets[-1] or 1.0)
