"""Bounded statistics of a column that merge exactly, so that chunking cannot change a decision.

Nothing is decided here. Each reading of the column is followed until a cell rules it out.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.errors import LimitError
from shrinkage.tables.cells import Cell, Cells
from shrinkage.tables.extremes import Extreme, merge_ends, outermost
from shrinkage.tables.options import MAX_LEVELS, MAX_POOLED_LEVELS
from shrinkage.tables.sample import KeySample, group_sample
from shrinkage.tables.spelling import CURRENCIES, KINDS, NUMBERS, READINGS, as_written

_TRAILING_MINUS = rf"\d.*[-−–][ {CURRENCIES}]*$"


class Range(NamedTuple):
    """The ends of a column. `offset` is the value less the row's number if that never varies."""

    lowest: tuple[Extreme, ...]
    highest: tuple[Extreme, ...]
    whole: bool
    offset: float

    @property
    def low(self) -> float:
        return self.lowest[0].value

    @property
    def high(self) -> float:
        return self.highest[0].value

    @classmethod
    def of(cls, values: Floats, cells: Cells, rows: Ints) -> "Range":
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        whole = low.is_integer() and high.is_integer() and not (np.floor(values) < values).any()
        offset = low - int(rows[0])
        counts = whole and high - low == rows[-1] - rows[0] and (values - rows == offset).all()
        ends = outermost(values, low, -1, cells, rows), outermost(values, high, 1, cells, rows)
        return cls(*ends, whole, offset if counts else math.nan)

    def merge(self, later: "Range") -> "Range":
        return Range(
            merge_ends(self.lowest, later.lowest, -1),
            merge_ends(self.highest, later.highest, 1),
            self.whole and later.whole,
            self.offset if self.offset == later.offset else math.nan,
        )


@dataclass
class ColumnSummary:
    """What one pass learns about a column.

    Attributes:
        labelled: The rows that `levels`, `sample` and `total` saw.
        failures: Each reading's first unreadable cell.
        disputed: For each kind, the first cell on which its two readings disagree.
        currencies: The first cell with each currency's sign.
        trailing_minus: The first two distinct cells that end in a minus sign.
        levels: For each key, the rows of each of its spellings. It stops past `most_levels`.
        total: The last cell that may label a row of totals.
    """

    rows: int = 0
    present: int = 0
    readable: int = 0
    labelled: int = 0
    declared_category: bool = False
    declared_order: tuple[str, ...] = ()
    ranges: dict[str, Range] = field(default_factory=dict)
    failures: dict[str, Cell] = field(default_factory=dict)
    disputed: dict[tuple[str, ...], Cell] = field(default_factory=dict)
    currencies: dict[str, Cell] = field(default_factory=dict)
    trailing_minus: dict[str, Cell] = field(default_factory=dict)
    levels: dict[str, Counter[str]] = field(default_factory=dict)
    sample: KeySample | None = None
    total: Cell | None = None
    most_levels: int = MAX_LEVELS

    def add(self, cells: Cells, rows: Ints, as_labels: bool = False) -> None:
        """Take in the next rows. Labels are counted for text, or if `as_labels` asks for them."""
        values, failures = cells.readings
        present = int(np.count_nonzero(cells.present))
        later = ColumnSummary(len(rows), present, present, most_levels=self.most_levels)
        later.declared_category = pa.types.is_dictionary(cells.array.type)
        if later.declared_category and cells.array.type.ordered:
            later.declared_order = tuple(map(str, cells.array.dictionary[:MAX_LEVELS].to_pylist()))
        new = {reading: at for reading, at in failures.items() if reading not in self.failures}
        quoted = {at: cells.at(at, rows) for at in set(new.values())}
        later.failures = {reading: quoted[at] for reading, at in new.items()}
        for kind in KINDS if present else ():
            alive = [reading for reading in kind if reading not in failures]
            if len(alive) == 2 and values[kind[0]] is values[kind[1]]:
                later.ranges |= dict.fromkeys(kind, Range.of(values[kind[0]], cells, rows))
                continue
            for reading in alive:
                later.ranges[reading] = Range.of(values[reading], cells, rows)
            if len(alive) == 2:
                differ = (values[kind[0]] != values[kind[1]]) & cells.present
                if differ.any():
                    later.disputed[kind] = cells.at(int(differ.argmax()), rows)
        if later.ranges.keys() & NUMBERS and not cells.only_digits:
            later._note_signs(cells, rows)
        if present and not later.ranges:
            unreadable: Mask = np.ones(len(rows), bool)
            for readings in values.values():
                unreadable &= np.isnan(readings)
            later.readable = len(rows) - int(unreadable.sum())
        if as_labels or later.declared_category or not later.ranges or self.is_text:
            later._count_levels(cells, rows, self)
            self.sample = None
        self.merge(later)

    def _note_signs(self, cells: Cells, rows: Ints) -> None:
        for sign in CURRENCIES:
            for cell in cells.matching(f"[{sign}]", rows, 1):
                self.currencies[sign] = cell
        self.trailing_minus = {c.text: c for c in cells.matching(_TRAILING_MINUS, rows, 2)}

    def _count_levels(self, cells: Cells, rows: Ints, earlier: "ColumnSummary") -> None:
        labels = cells.labels
        self.labelled = len(rows)
        counts = np.roll(np.bincount(labels.codes + 1, minlength=len(labels.keys)), -1)
        self.sample = group_sample(labels, counts, rows, earlier.sample)
        totals = labels.may_be_totals()
        if totals.any():
            self.total = cells.at(int(np.flatnonzero(totals[labels.codes])[-1]), rows)
        if len(earlier.levels) > self.most_levels:
            return
        for position in np.flatnonzero(counts):
            key = labels.keys[position].as_py()
            spelling = as_written(labels.spellings[position].as_py())
            self.levels.setdefault(key, Counter())[spelling] += int(counts[position])
            if len(self.levels) > self.most_levels:
                break

    def merge(self, later: "ColumnSummary") -> "ColumnSummary":
        """Take in the summary of the rows that follow, and return this one."""
        self.rows += later.rows
        self.present += later.present
        self.readable += later.readable
        self.labelled += later.labelled
        self.declared_category |= later.declared_category
        self.declared_order = max(self.declared_order, later.declared_order, key=len)
        self.failures = later.failures | self.failures
        self.disputed = later.disputed | self.disputed
        self.currencies = later.currencies | self.currencies
        for text, cell in later.trailing_minus.items():
            if len(self.trailing_minus) < 2:
                self.trailing_minus.setdefault(text, cell)
        self.total = later.total or self.total
        for reading, extent in later.ranges.items():
            known = self.ranges.get(reading)
            self.ranges[reading] = known.merge(extent) if known else extent
        for key, spellings in later.levels.items():
            self.levels.setdefault(key, Counter()).update(spellings)
        if len(self.levels) > self.most_levels:
            self.levels = dict(islice(self.levels.items(), self.most_levels + 1))
        if later.sample is not None:
            self.sample = self.sample.merge(later.sample) if self.sample else later.sample
        return self

    @property
    def n_levels(self) -> int:
        """The number of levels other than the missing one. Past `most_levels` it is estimated."""
        if len(self.levels) <= self.most_levels or self.sample is None:
            return len(self.levels) - ("" in self.levels)
        return self.sample.distinct - (self.rows - self.present)

    @property
    def is_text(self) -> bool:
        return len(self.failures) == len(READINGS)

    @property
    def mostly_readable(self) -> bool:
        return 2 * self.readable > self.present

    def alive(self, kind: tuple[str, ...]) -> list[str]:
        """The readings of this kind that fit every cell."""
        return [reading for reading in kind if reading not in self.failures]


def check_levels(name: str, summary: ColumnSummary) -> None:
    if summary.n_levels >= MAX_POOLED_LEVELS:
        raise LimitError(
            f"Column {name!r} has {MAX_POOLED_LEVELS:,} levels or more, which is the limit. "
            "Merge its rare levels, or leave it out."
        )
