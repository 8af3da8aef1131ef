"""What one column means: a number, a date, a factor, or a reason to leave it out."""

import re
from collections import Counter

from shrinkage.arrays import EPSILON
from shrinkage.errors import InputError
from shrinkage.tables.convention import proven_readings, settle, unreadable
from shrinkage.tables.options import MAX_LEVELS, Options
from shrinkage.tables.schema import Factor, Number
from shrinkage.tables.spelling import DATES, NUMBERS, read_cell
from shrinkage.tables.summary import ColumnSummary, check_levels
from shrinkage.tables.survey import Survey, named_as_identifier, named_as_postcode

FEW_LEVELS = 10
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\W\d][^\d]{0,7}\d?|°.?)|([a-z]{3}) [-+]?\d[\d.,]*")
IDENTIFIER, FREE_TEXT = "as identifiers", "as free text"
TOO_MANY = f"as identifiers, for having over {MAX_LEVELS:,} levels"


def mostly_readable(column: ColumnSummary) -> bool:
    return 2 * column.readable > column.present


def may_identify(column: ColumnSummary) -> bool:
    """Whether the cells bear out a name such as `store_id`."""
    if column.is_text or column.declared_category:
        return len(column.levels) > FEW_LEVELS
    extent = column.ranges.get("point")
    return extent is not None and extent.whole and extent.high - extent.low > 1


class Judge:
    """Decides one column at a time, with what the whole table shows of its conventions."""

    def __init__(self, found: Survey, options: Options, spare: list[str]) -> None:
        self.found, self.options = found, options
        skipped = {*options.categorical, options.groups, *spare}
        self.proven = proven_readings({n: c for n, c in found.columns.items() if n not in skipped})
        self.asked = {*options.columns, *options.force, *options.categorical}

    def number(self, name: str, dates: bool = True) -> Number:
        column = self.found.columns[name]
        # The kind that reads furthest down the column; a bare year is both, and counts as a number.
        reach = {
            kind: max(column.failures[r].row if r in column.failures else 2**63 for r in kind)
            for kind in ((NUMBERS, DATES) if dates else (NUMBERS,))
        }
        kind = max(reach, key=reach.__getitem__)
        reading = settle(name, column, kind, self.options, self.proven, self.found.continental)
        low, high, whole, _ = column.ranges[reading]
        binary = whole and high - low == 1
        settled = kind in column.disputed or reading in {self.options.decimal, self.options.dates}
        settled |= self.proven.intersection(kind) == {reading} or column.alive(kind) == [reading]
        return Number(name, reading, low, high, column.rows - column.present, binary, settled)

    def _require_numbers(self, name: str, option: str) -> None:
        column, dates = self.found.columns[name], option == "time"
        if not column.readable or (not dates and not column.is_text and not column.alive(NUMBERS)):
            two = option == "target" and len(column.levels) == 2
            raise InputError(
                f"{column.failures['point'].at(name)}, but a --{option} column must hold numbers"
                f"{' or dates' * dates}." + " To predict a share, write the two as 0 and 1." * two
            )

    def target(self) -> Number:
        name = str(self.options.target)
        self._require_numbers(name, "target")
        target = self.number(name, dates=False)
        if self.options.log_target and target.low <= 0:
            raise InputError(
                f"--log-target needs a positive target, but {name!r} goes down to {target.low:g}. "
                "Fit without it."
            )
        return target

    def role(self, option: str) -> Number | None:
        """The weights or the time, which every row with a target needs."""
        if (name := getattr(self.options, option)) is None:
            return None
        column = self.found.columns[name]
        if column.present < column.rows:
            raise InputError(
                f"The --{option} column {name!r} is missing in {column.rows - column.present:,} "
                "rows that have a target. Fill those cells or delete the rows."
            )
        self._require_numbers(name, option)
        number = self.number(name, dates=option == "time")
        if option == "weights" and (number.low < 0 or number.high == 0):
            raise InputError(
                f"The --weights column {name!r} runs from {number.low:g} to {number.high:g}; "
                "weights must not be negative, or all zero."
            )
        return number

    def predictor(self, name: str, only: bool) -> Number | Factor | str:
        """The column's meaning, or the reason to leave it out."""
        column, asked = self.found.columns[name], name in self.asked
        if not column.present:
            return "as empty"
        categorical = name in self.options.categorical or column.declared_category
        categorical |= named_as_postcode(name)
        if not asked and named_as_identifier(name) and may_identify(column):
            return IDENTIFIER
        if not categorical and (not column.is_text or mostly_readable(column)):
            number = self.number(name)
            counts_rows = column.ranges[number.reading].offset in (0, 1) and column.rows >= 5
            if counts_rows and not (number.missing or asked or only or name == self.options.time):
                return IDENTIFIER
            # Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one value.
            flat = number.high - number.low <= 4 * EPSILON * abs(number.high)
            return "as constant" if flat and not number.missing else number
        if not categorical:
            _refuse_spoilt_numbers(name, column)
        return _factor(name, column, asked)


def _refuse_spoilt_numbers(name: str, column: ColumnSummary) -> None:
    """Many distinct numbers beside a word or two, or with a unit, are not levels."""
    keys = [key for key in column.levels if key]
    if len(keys) <= FEW_LEVELS:
        return
    words = sum(all(value != value for value in read_cell(key)) for key in keys)
    if words <= 3:
        raise unreadable(name, max(column.failures.values()), NUMBERS, None)
    units = Counter(found[1] or found[2] for found in map(_WITH_UNIT.fullmatch, keys) if found)
    if units and 2 * max(units.values()) > len(keys):
        raise InputError(
            f"{column.failures['point'].at(name)}: numbers with a unit. Move the unit to the "
            f"header, or pass --categorical {name!r} or --drop {name!r}."
        )


def _factor(name: str, column: ColumnSummary, asked: bool) -> Factor | str:
    too_many = len(column.levels) > MAX_LEVELS
    if asked:
        check_levels(name, column)
    keys = sorted(column.levels)
    if not asked and column.sample is not None:
        distinct = column.sample.distinct - (column.rows - column.present)
        if not too_many:
            distinct = len(keys) - ("" in column.levels)
        varied = distinct > 2 * FEW_LEVELS and 2 * distinct > column.present
        if varied or distinct == column.present >= 5 or too_many:
            if sum(key.count(" ") for key in keys) >= 2 * len(keys):
                return FREE_TEXT
            return IDENTIFIER if varied or not too_many else TOO_MANY
    if len(keys) < 2:
        return "as constant"
    levels = tuple(column.levels[key][0] if key else "(missing)" for key in keys)
    return Factor(name, tuple(keys), levels, tuple(column.levels[key][1] for key in keys))
