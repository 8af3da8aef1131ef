"""From a survey of the table to its schema: what each column means, and what to tell the user."""

import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from shrinkage.arrays import EPSILON, Floats
from shrinkage.errors import InputError
from shrinkage.tables.folds import Folds, Sample, random_folds, time_blocks
from shrinkage.tables.header import Header, listed
from shrinkage.tables.layout import Layout, check_expansion, design_layout
from shrinkage.tables.options import MAX_LEVELS, Options
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.spelling import DATES, NUMBERS, READINGS, read_cell, tidy
from shrinkage.tables.summary import (
    ColumnSummary,
    check_levels,
    proven_readings,
    settle,
    unreadable,
)
from shrinkage.tables.survey import Survey, named_as_identifier, resolve, survey_table
from shrinkage.tables.table import open_table

RARE_LEVEL_ROWS = 10
_FEW_LEVELS = 10
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\W\d][^\d]{0,7}\d?|°.?)|([a-z]{3}) [-+]?\d[\d.,]*")
_IDENTIFIER, _FREE_TEXT = "as identifiers", "as free text"
_TOO_MANY = f"as identifiers, for having over {MAX_LEVELS:,} levels"


@dataclass(frozen=True)
class Profile:
    """A table's schema and notices. `rows` counts all rows, and `used_rows` those with a target.

    `units` samples what folds keep together: groups if there are any, else rows.
    """

    schema: Schema
    layout: Layout
    notices: tuple[str, ...]
    rows: int
    used_rows: int
    units: Sample
    times: Floats | None

    def folds(self, count: int = 10, seed: int = 0, test_size: float = 0.0) -> Folds:
        """Balanced folds, fewer than `count` if the table has fewer rows, groups or times."""
        if self.times is not None:
            return time_blocks(self.times, count, test_size)
        unit = f"groups in {self.schema.groups!r}" if self.schema.groups else "rows with a target"
        return random_folds(self.units, count, seed, test_size, unit)


def profile_table(source: Any, options: Options) -> Profile:
    """Decide what each column means, in one pass.

    A second pass is made only when a column starts as numbers and turns out to be text.

    >>> table = {"y": [1, 2, 4], "town": ["York", "york ", "Hull"], "area": ["1,5", "NA", "3"]}
    >>> profile_table(table, Options(target="y")).layout.names
    ('town=Hull', 'area', 'area is missing')
    """
    table = open_table(source, [str(options.target)], sheet=options.sheet)
    resolve(options, table.header)  # A wrong name is refused here rather than on a worker.
    found = table.reduce(lambda part: survey_table(part, options), Survey.merge)
    if late := late_text(found):
        found = table.reduce(lambda part: survey_table(part, options, late), Survey.merge)
    return conclude(found, options, table.header)


def late_text(found: Survey) -> frozenset[str]:
    """Text columns whose levels were not counted in every batch: survey again with `as_labels`."""
    return frozenset(
        name
        for name, column in found.columns.items()
        if column.is_text and column.labelled < column.rows and not _mostly_readable(column)
    )


def _mostly_readable(column: ColumnSummary) -> bool:
    return 2 * column.readable > column.present


def conclude(found: Survey, options: Options, header: Header) -> Profile:
    """The profile of a table whose partitions were surveyed and merged."""
    options, candidates = resolve(options, header)
    if found.sample is None:
        raise InputError(f"No row of the table has a value for the target {options.target!r}.")
    if found.total is not None:
        name, cell = found.total
        if found.columns[name].levels.get(tidy(cell.text), ("", 1))[1] == 1:
            raise InputError(f"{cell.at(name)}, the last. Delete this row of totals.")
    judge = _Judge(found, options)
    target, weights, time = judge.target(), judge.role("weights"), judge.role("time")
    predictors = []
    left_out: dict[str, list[str]] = defaultdict(list)
    for name in candidates:
        meaning = judge.predictor(name, only=len(candidates) == 1)
        if not isinstance(meaning, str):
            predictors.append(meaning)
        elif name in options.force:
            raise InputError(f"{name!r} is left out {meaning}, so take it out of --force.")
        elif found.columns[name].present or header.written[header.positions[name]].strip():
            left_out[meaning].append(name)

    used_rows = found.columns[target.name].rows
    notices = [f"Left out {reason}: {listed(names)}." for reason, names in left_out.items()]
    if used_rows < found.rows:
        notices.insert(
            0,
            f"Left out {found.rows - used_rows:,} of {found.rows:,} rows with no {target.name!r}.",
        )
    groups = options.groups if isinstance(options.groups, str) else None
    if options.groups is None and time is None:
        groups = _repeating_identifier(found, left_out[_IDENTIFIER] + left_out[_TOO_MANY])
        if groups is not None:
            notices.append(
                f"The identifier {groups!r} repeats, so rows that share it stay in the same fold. "
                "Pass --no-groups (groups=False in Python) to turn this off."
            )
    schema = Schema(
        target=target,
        predictors=tuple(predictors),
        weights=weights,
        time=time,
        groups=groups,
        log_target=bool(options.log_target),
        degree=options.degree,
        interactions=_pairs(options, [column.name for column in predictors], header),
        forced=tuple(options.force),
        missing=tuple(options.missing),
    )
    units = (found.columns[groups].sample if groups else None) or found.sample
    times = None if time is None else found.sample.values[:, READINGS.index(time.reading)]
    notices += _predictor_notices(schema)
    if mixed := [
        column.name
        for column in predictors
        if isinstance(column, Factor)
        and column.name not in options.categorical
        and found.columns[column.name].readable
        and not found.columns[column.name].declared_category
    ]:
        notices.append(
            f"Read as levels, since numbers are outnumbered by words: {listed(mixed)}. If a word "
            "marks a missing number, name it with --missing."
        )
    if groups is not None and time is not None:
        notices.append(
            f"Folds follow {time.name!r}, so later rows of a {groups!r} may be predicted from its "
            "earlier ones; the groups only cluster the standard errors. To score on unseen "
            "groups, leave out --time."
        )
    if groups is not None and 1 < units.distinct < _FEW_LEVELS:
        notices.append(
            f"{groups!r} has only {units.distinct} groups, so standard errors and ties are rough."
        )
    if target.low == target.high:
        notices.append(f"The target {target.name!r} is {target.low:g} in every row.")
    return Profile(
        schema, design_layout(schema), tuple(notices), found.rows, used_rows, units, times
    )


class _Judge:
    """Decides one column at a time, with what the whole table shows of its conventions."""

    def __init__(self, found: Survey, options: Options) -> None:
        self.found, self.options = found, options
        skipped = {*options.categorical, options.groups}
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
        if not asked and named_as_identifier(name):
            extent = column.ranges.get("point")
            if column.is_text or categorical:
                if len(column.levels) > _FEW_LEVELS:
                    return _IDENTIFIER
            elif extent is not None and extent.whole and extent.high - extent.low > 1:
                return _IDENTIFIER
        if not categorical and (not column.is_text or _mostly_readable(column)):
            number = self.number(name)
            counts_rows = column.ranges[number.reading].offset in (0, 1) and column.rows >= 5
            if counts_rows and not (number.missing or asked or only):
                return _IDENTIFIER
            # Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one value.
            flat = number.high - number.low <= 4 * EPSILON * abs(number.high)
            return "as constant" if flat and not number.missing else number
        if not categorical:
            _refuse_spoilt_numbers(name, column)
        return _factor(name, column, asked)


def _refuse_spoilt_numbers(name: str, column: ColumnSummary) -> None:
    """Many distinct numbers beside a word or two, or with a unit, are not levels."""
    keys = [key for key in column.levels if key]
    if len(keys) <= _FEW_LEVELS:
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
        varied = distinct > 2 * _FEW_LEVELS and 2 * distinct > column.present
        if varied or distinct == column.present >= 5 or too_many:
            if sum(key.count(" ") for key in keys) >= 2 * len(keys):
                return _FREE_TEXT
            return _IDENTIFIER if varied or not too_many else _TOO_MANY
    if len(keys) < 2:
        return "as constant"
    levels = tuple(column.levels[key][0] if key else "(missing)" for key in keys)
    return Factor(name, tuple(keys), levels, tuple(column.levels[key][1] for key in keys))


def _repeating_identifier(found: Survey, identifiers: list[str]) -> str | None:
    """One that is named as an identifier if possible, and then the one with the largest groups."""
    choices = [
        (not named_as_identifier(name), sample.distinct, name)
        for name in identifiers
        if (sample := found.columns[name].sample) is not None
        and found.columns[name].labelled == found.columns[name].rows
        and sample.counts.max() > 1
        and sample.distinct > _FEW_LEVELS
    ]
    return min(choices)[2] if choices else None


def _pairs(options: Options, names: list[str], header: Header) -> tuple[tuple[str, str], ...]:
    if isinstance(options.interactions, bool):
        if not options.interactions:
            return ()
        check_expansion(len(names) * (len(names) - 1) // 2)
        return tuple(itertools.combinations(names, 2))
    pairs = []
    for text in header.unlisted(options.interactions):
        # A column's own name may hold a colon.
        splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer(":", text)]
        exact = [split for split in splits if set(split) <= set(names)]
        pair = next(iter(exact or splits), ())
        sides = {header.find(side.strip(), "--interactions column") for side in pair}
        if unused := sorted(sides - set(names)):
            raise InputError(
                f"--interactions has {text!r}, but {unused[0]!r} is not among the predictors, "
                f"which are {listed(names) or 'none'}."
            )
        if len(sides) != 2:
            raise InputError(
                f"--interactions has {text!r}; write two different predictors as 'first:second'."
            )
        left, right = sorted(sides, key=names.index)
        pairs.append((left, right))
    return tuple(dict.fromkeys(pairs))


def _predictor_notices(schema: Schema) -> list[str]:
    gaps = {c.name: c.missing for c in schema.predictors if isinstance(c, Number) and c.missing}
    rare = [
        f"{column.name}={level}"
        for column in schema.predictors
        if isinstance(column, Factor)
        for level, count in zip(column.levels, column.counts, strict=True)
        if count < RARE_LEVEL_ROWS
    ]
    notices = []
    if gaps:
        notices.append(
            f"Missing numbers ({sum(gaps.values()):,}) get the training mean and an indicator: "
            f"{listed(list(gaps))}."
        )
    if rare:
        notices.append(
            f"Levels with fewer than {RARE_LEVEL_ROWS} rows have uncertain effects: "
            f"{listed(rare, 5)}."
        )
    return notices
