"""From a survey of the table to its schema, and what to tell the user about it."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.tables.folds import GROUP_PARTS, CrossedFolds, Folds, random_folds, time_blocks
from shrinkage.tables.header import Header, listed
from shrinkage.tables.layout import Layout, check_expansion, design_layout
from shrinkage.tables.meaning import (
    FEW_LEVELS,
    Findings,
    Judge,
    LeftOut,
    has_uncounted_levels,
    may_identify,
    named_as_identifier,
    needs_second_pass,
)
from shrinkage.tables.opening import open_table
from shrinkage.tables.options import NO_PAIRS, Options
from shrinkage.tables.reference_levels import with_references
from shrinkage.tables.sample import KeySample
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.second_pass import LevelTally, tally_levels
from shrinkage.tables.spelling import READINGS
from shrinkage.tables.summary import ColumnSummary
from shrinkage.tables.survey import (
    Survey,
    resolve,
    spare_identifiers,
    survey_table,
)
from shrinkage.tables.target import target_schema

RARE_LEVEL_ROWS = 10


@dataclass(frozen=True)
class Profile:
    """A table's schema and notices. `rows` counts all rows, and `used_rows` those with a target.

    `units` samples what folds keep together: groups if there are any, else rows. `straight` and
    `pairs` are the terms that were named for the additive model; None leaves the pairs to it.
    """

    schema: Schema
    layout: Layout
    notices: tuple[str, ...]
    rows: int
    used_rows: int
    units: KeySample
    times: Floats | None
    straight: frozenset[str] = frozenset()
    pairs: tuple[tuple[str, str], ...] | None = None

    def folds(self, count: int = 10, seed: int = 0, test_size: float = 0.0) -> Folds | CrossedFolds:
        """Balanced folds, fewer than `count` if the table has fewer rows, groups or times."""
        groups = self.schema.groups
        unit = f"groups in {groups!r}" if groups else "rows with a target"
        if self.times is None:
            return random_folds(self.units, count, seed, test_size, unit)
        blocks = time_blocks(self.times, count, test_size)
        if groups is None:
            return blocks
        if test_size:
            raise InputError(
                "--test-size cannot set aside rows that are both the latest and whole groups. "
                "Pass them as --test FILE, or use only one of --time and --groups."
            )
        return CrossedFolds(blocks, random_folds(self.units, GROUP_PARTS, seed, 0.0, unit))


def profile_table(source: Any, options: Options) -> Profile:
    """Decide what each column means, in one pass.

    A second pass is made only over the columns that the first leaves in doubt.

    >>> table = {"y": [1, 2, 4], "town": ["York", "york ", "Hull"], "area": ["1,5", "NA", "3"]}
    >>> profile_table(table, Options(target="y")).layout.names
    ('town=Hull', 'area', 'area is missing')
    """
    table = open_table(source, [str(options.target)], options)
    options, candidates = resolve(options, table.header)  # A wrong name is refused before any pass.
    found = table.reduce(lambda part: survey_table(part, options), Survey.merge)
    asked = {*options.columns, *options.force, *options.categorical}
    large = [
        name
        for name in candidates
        if has_uncounted_levels(found.columns[name], name in asked)
        and (name in asked or not named_as_identifier(name))
    ]
    doubts = {
        name: column
        for name, column in found.columns.items()
        if name in large or needs_second_pass(column, table.continental)
    }
    tallies = tally_levels(table, doubts, found.columns[str(options.target)], options, large)
    return conclude(found, options, table.header, tallies)


def conclude(
    found: Survey, options: Options, header: Header, tallies: Mapping[str, LevelTally] = {}
) -> Profile:
    """The profile of a table whose partitions were surveyed and merged."""
    options, candidates = resolve(options, header)
    if found.sample is None:
        raise InputError(f"No row of the table has a value for the target {options.target!r}.")
    spare = spare_identifiers(options, header, candidates)
    columns = found.columns | {name: tally.summary for name, tally in tallies.items()}
    targets = {name: tally.targets for name, tally in tallies.items()}
    judge = Judge(
        Findings(
            options, header, columns, found.continental, candidates, spare, targets, found.last_row
        )
    )
    schema = target_schema(judge)
    target, weights, time = schema.target, judge.role("weights"), judge.role("time")
    meanings = {name: judge.predictor(name) for name in candidates}
    predictors = [meaning for meaning in meanings.values() if not isinstance(meaning, LeftOut)]

    names = [column.name for column in predictors]
    used_rows = found.columns[target.name].rows
    notices = judge.notices()
    if used_rows < found.rows:
        notices.insert(
            0,
            f"Left out {found.rows - used_rows:,} of {found.rows:,} rows with no {target.name!r}.",
        )
    groups = options.groups if isinstance(options.groups, str) else None
    if options.groups is None and time is None:
        spare = [name for name in spare if may_identify(columns[name])]
        identifiers = [name for name, meaning in meanings.items() if meaning is LeftOut.IDENTIFIER]
        groups = _repeating_identifier(columns, identifiers + spare)
        if groups is not None:
            notices.append(
                f"The identifier {groups!r} repeats, so rows that share it stay in the same fold. "
                "Pass --no-groups (groups=False in Python) to turn this off."
            )
    schema = replace(
        schema,
        predictors=with_references(predictors, options.reference, header),
        weights=weights,
        time=time,
        groups=groups,
        degree=options.degree,
        interactions=_pairs(options.interactions, "--interactions", names, header),
        forced=tuple(options.force),
        missing=tuple(options.missing),
    )
    units = (columns[groups].sample if groups else None) or found.sample
    times = None if time is None else found.sample.values[:, READINGS.index(time.reading)]
    notices += _cautions(schema, units)
    pairs = None
    if options.pairs is not None:
        pairs = _pairs(options.pairs != (NO_PAIRS,) and options.pairs, "--pairs", names, header)
    layout, straight = design_layout(schema), _straight(options, schema)
    return Profile(
        schema, layout, tuple(notices), found.rows, used_rows, units, times, straight, pairs
    )


def _repeating_identifier(
    columns: Mapping[str, ColumnSummary], identifiers: list[str]
) -> str | None:
    """The one to group the folds by. Its name counts first, and then the size of its groups."""
    choices = [
        (not named_as_identifier(name), sample.distinct, name)
        for name in identifiers
        if (sample := columns[name].sample) is not None
        and columns[name].labelled == columns[name].rows
        and sample.counts.max() > 1
        and sample.distinct > FEW_LEVELS
    ]
    return min(choices)[2] if choices else None


def _straight(options: Options, schema: Schema) -> frozenset[str]:
    numbers = [column.name for column in schema.predictors if isinstance(column, Number)]
    for option in ("curves", "lines"):
        if others := [name for name in getattr(options, option) if name not in numbers]:
            raise InputError(
                f"--{option} has {others[0]!r}, which is not among the predictors that are numbers "
                f"or dates: {listed(numbers) or 'there are none'}."
            )
    return frozenset(set(numbers) - set(options.curves) if options.curves else options.lines)


def _pairs(
    given: bool | Sequence[str], option: str, names: list[str], header: Header
) -> tuple[tuple[str, str], ...]:
    if isinstance(given, bool):
        if not given:
            return ()
        check_expansion(len(names) * (len(names) - 1) // 2)
        return tuple(itertools.combinations(names, 2))
    pairs = []
    for text in header.unlisted(given):
        # A column's own name may hold a colon.
        splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer(":", text)]
        exact = [split for split in splits if set(split) <= set(names)]
        pair = next(iter(exact or splits), ())
        sides = {header.find(side.strip(), f"{option} column") for side in pair}
        if unused := sorted(sides - set(names)):
            raise InputError(
                f"{option} has {text!r}, but {unused[0]!r} is not among the predictors, "
                f"which are {listed(names) or 'none'}."
            )
        if len(sides) != 2:
            raise InputError(
                f"{option} has {text!r}; write two different predictors as 'first:second'."
            )
        left, right = sorted(sides, key=names.index)
        pairs.append((left, right))
    return tuple(dict.fromkeys(pairs))


def _cautions(schema: Schema, units: KeySample) -> list[str]:
    gaps = {c.name: c.missing for c in schema.predictors if isinstance(c, Number) and c.missing}
    rare = [
        f"{column.name}={level}"
        for column in schema.predictors
        if isinstance(column, Factor) and not column.pooled
        for level, count in zip(column.levels, column.counts, strict=True)
        if count < RARE_LEVEL_ROWS
    ]
    notices, groups, target = [], schema.groups, schema.target
    if gaps:
        notices.append(
            f"Missing numbers ({sum(gaps.values()):,}) get an effect of their own: "
            f"{listed(list(gaps))}."
        )
    if rare:
        notices.append(
            f"Levels with fewer than {RARE_LEVEL_ROWS} rows have uncertain effects: "
            f"{listed(rare, 5)}."
        )
    if groups is not None and 1 < units.distinct < FEW_LEVELS:
        notices.append(
            f"{groups!r} has only {units.distinct} groups, so standard errors and ties are rough."
        )
    if target.low == target.high:
        notices.append(f"The target {target.name!r} is {target.low:g} in every row.")
    return notices
