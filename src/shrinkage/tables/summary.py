"""Bounded statistics of a column that merge exactly, so that chunking cannot change a decision.

Nothing is decided here. Each reading of the column is followed until a cell rules it out.
"""

import math
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.errors import LimitError
from shrinkage.tables.cells import Cells
from shrinkage.tables.options import MAX_LEVELS
from shrinkage.tables.sample import Sample, group_sample
from shrinkage.tables.spelling import DATES, NUMBERS, READINGS


class Cell(NamedTuple):
    row: int
    text: str

    def at(self, column: str) -> str:
        return f"Column {column!r} has {self.text[:60]!r} in data row {self.row + 1:,}"


class Range(NamedTuple):
    """`offset` is value minus row number if that is the same in every row, else NaN."""

    low: float
    high: float
    whole: bool
    offset: float

    @classmethod
    def of(cls, values: Floats, rows: Ints, complete: bool) -> "Range":
        low, high = (
            (values.min(), values.max()) if complete else (np.nanmin(values), np.nanmax(values))
        )
        low, high = float(low), float(high)
        whole = low.is_integer() and high.is_integer() and not (np.floor(values) < values).any()
        offset = low - int(rows[0])
        counts = whole and high - low == rows[-1] - rows[0] and (values - rows == offset).all()
        return cls(low, high, whole, offset if counts else math.nan)

    def merge(self, later: "Range") -> "Range":
        offset = self.offset if self.offset == later.offset else math.nan
        whole = self.whole and later.whole
        return Range(min(self.low, later.low), max(self.high, later.high), whole, offset)


@dataclass
class ColumnSummary:
    """`failures` holds each reading's first unreadable cell, and `disputed` the first cell on which
    the two readings of a kind disagree. `levels` maps a key to its first spelling and its rows,
    and stops growing past the limit. `labelled` counts the rows that `levels` and `sample` saw."""

    rows: int = 0
    present: int = 0
    readable: int = 0
    labelled: int = 0
    declared_category: bool = False
    ranges: dict[str, Range] = field(default_factory=dict)
    failures: dict[str, Cell] = field(default_factory=dict)
    disputed: dict[tuple[str, ...], Cell] = field(default_factory=dict)
    levels: dict[str, tuple[str, int]] = field(default_factory=dict)
    sample: Sample | None = None

    def add(self, cells: Cells, rows: Ints, as_labels: bool = False) -> None:
        """Take in the next rows. Labels are counted for text, or if `as_labels` asks for them."""
        values, failures = cells.readings
        present = int(np.count_nonzero(cells.present))
        later = ColumnSummary(len(rows), present, present)
        later.declared_category = pa.types.is_dictionary(cells.array.type)
        for reading, position in failures.items():
            if reading not in self.failures:
                later.failures[reading] = Cell(int(rows[position]), cells.text_at(position))
        for kind in (NUMBERS, DATES) if present else ():
            alive = [reading for reading in kind if reading not in failures]
            if len(alive) == 2 and values[kind[0]] is values[kind[1]]:
                extent = Range.of(values[kind[0]], rows, present == len(rows))
                later.ranges |= dict.fromkeys(kind, extent)
                continue
            for reading in alive:
                later.ranges[reading] = Range.of(values[reading], rows, present == len(rows))
            if len(alive) == 2:
                differ = (values[kind[0]] != values[kind[1]]) & cells.present
                if differ.any():
                    position = int(differ.argmax())
                    later.disputed[kind] = Cell(int(rows[position]), cells.text_at(position))
        if present and not later.ranges:
            unreadable: Mask = np.ones(len(rows), bool)
            for readings in values.values():
                unreadable &= np.isnan(readings)
            later.readable = len(rows) - int(unreadable.sum())
        if as_labels or later.declared_category or not later.ranges or self.is_text:
            later._count_levels(cells, rows, self)
            self.sample = None
        self.merge(later)

    def _count_levels(self, cells: Cells, rows: Ints, earlier: "ColumnSummary") -> None:
        labels = cells.labels
        self.labelled = len(rows)
        counts = np.roll(np.bincount(labels.codes + 1, minlength=len(labels.keys)), -1)
        self.sample = group_sample(labels, counts, rows, earlier.sample)
        if len(earlier.levels) > MAX_LEVELS:
            return
        for position in np.flatnonzero(counts):
            key = labels.keys[position].as_py()
            spelling = " ".join(labels.spellings[position].as_py().split())
            first, seen = self.levels.get(key, (spelling, 0))
            self.levels[key] = (first, seen + int(counts[position]))
            if len(self.levels) > MAX_LEVELS:
                break

    def merge(self, later: "ColumnSummary") -> None:
        """Take in the summary of the rows that follow."""
        self.rows += later.rows
        self.present += later.present
        self.readable += later.readable
        self.labelled += later.labelled
        self.declared_category |= later.declared_category
        self.failures = later.failures | self.failures
        self.disputed = later.disputed | self.disputed
        for reading, extent in later.ranges.items():
            known = self.ranges.get(reading)
            self.ranges[reading] = known.merge(extent) if known else extent
        for key, (spelling, count) in later.levels.items():
            first, seen = self.levels.get(key, (spelling, 0))
            self.levels[key] = (first, seen + count)
        if len(self.levels) > MAX_LEVELS:
            self.levels = dict(islice(self.levels.items(), MAX_LEVELS + 1))
        if later.sample is not None:
            self.sample = self.sample.merge(later.sample) if self.sample else later.sample

    @property
    def is_text(self) -> bool:
        return len(self.failures) == len(READINGS)

    def alive(self, kind: tuple[str, ...]) -> list[str]:
        """The readings of this kind that fit every cell."""
        return [reading for reading in kind if reading not in self.failures]


def check_levels(name: str, column: ColumnSummary) -> None:
    if len(column.levels) > MAX_LEVELS:
        raise LimitError(
            f"Column {name!r} has more than {MAX_LEVELS:,} levels, which is the limit. "
            "Merge its rare levels, or leave it out."
        )
