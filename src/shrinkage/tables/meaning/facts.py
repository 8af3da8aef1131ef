"""What a rule can see of a column, and the meanings that it can give it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TypeAlias

from shrinkage.arrays import Floats
from shrinkage.tables.convention import proven_readings, settle
from shrinkage.tables.header import Header
from shrinkage.tables.options import Options
from shrinkage.tables.schema import Factor, Number
from shrinkage.tables.spelling import DATES, DURATIONS, NUMBERS
from shrinkage.tables.summary import ColumnSummary, Range

FEW_LEVELS = 10


class LeftOut(Enum):
    """An identifier that repeats may still group the folds."""

    IDENTIFIER = auto()
    UNINFORMATIVE = auto()


Meaning: TypeAlias = Number | Factor | LeftOut


@dataclass(frozen=True)
class Findings:
    """What is known of a whole table. `targets` is from the second pass: see `LevelTally`.

    `candidates` may become predictors, and `spare` were read only because they may group the folds.
    """

    options: Options
    header: Header
    columns: Mapping[str, ColumnSummary]
    continental: bool
    candidates: Sequence[str] = ()
    spare: Sequence[str] = ()
    targets: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)
    last_row: int = -1

    @cached_property
    def proven(self) -> set[str]:
        skipped = {*self.options.categorical, self.options.groups, *self.spare}
        return proven_readings({n: c for n, c in self.columns.items() if n not in skipped})

    @cached_property
    def asked(self) -> set[str]:
        """The columns that the user wants in the model, whatever they look like."""
        options = self.options
        return {*options.columns, *options.force, *options.categorical, *options.numeric}


@dataclass
class ColumnFacts:
    """One column. `meaning` is what the rules have concluded so far.

    `role` is "predictor", or the option that names it. In a new table, `trained` is the model's
    own column.
    """

    name: str
    table: Findings
    role: str = "predictor"
    trained: Number | None = None
    meaning: Meaning | None = None

    def __post_init__(self) -> None:
        self.summary, self.options = self.table.columns[self.name], self.table.options
        self.asked = self.name in self.table.asked

    @property
    def number(self) -> Number:
        """For the rules that follow a conclusion of numbers."""
        assert isinstance(self.meaning, Number)
        return self.meaning

    @property
    def extent(self) -> Range:
        return self.summary.ranges[self.number.reading]

    @cached_property
    def keys(self) -> list[str]:
        """Of the levels that are not missing."""
        return [key for key in self.summary.levels if key]

    def reading(self, kind: tuple[str, ...]) -> str:
        stored = self.trained.reading if self.trained and self.trained.settled else None
        table = self.table
        return settle(
            self.name, self.summary, kind, self.options, table.proven, table.continental, stored
        )


def as_number(column: ColumnFacts, kind: tuple[str, ...] | None = None) -> Number:
    """By default of the kind that reads furthest down the column, and numbers where kinds tie."""
    summary, options = column.summary, column.options
    if kind is None:
        kinds = [NUMBERS, DURATIONS, *[DATES] * (column.role in ("predictor", "time"))]
        reach = {r: cell.row for r, cell in summary.failures.items()}
        kind = max(kinds, key=lambda kind: max(reach.get(r, math.inf) for r in kind))
    reading = column.reading(kind)
    extent, numeric = summary.ranges[reading], column.name in options.numeric
    settled = kind in summary.disputed or reading in {options.decimal, options.dates}
    settled |= column.table.proven.intersection(kind) == {reading}
    settled |= summary.alive(kind) == [reading]
    return Number(
        column.name,
        reading,
        extent.low,
        extent.high,
        missing=summary.rows - summary.present,
        binary=extent.whole and extent.high - extent.low == 1,
        settled=settled,
        guarded=kind == NUMBERS and not numeric,
        flagged=numeric,
        currency="" if numeric else min(summary.currencies, default=""),
    )
