"""The profiling pass: which columns to read, and their merged summaries."""

from dataclasses import dataclass, field, replace

import numpy as np

from shrinkage.errors import InputError
from shrinkage.tables.header import Header
from shrinkage.tables.meaning import named_as_identifier, needs_labels
from shrinkage.tables.options import CLASS_FAMILIES, Options
from shrinkage.tables.sample import KeySample, scramble
from shrinkage.tables.spelling import READINGS
from shrinkage.tables.summary import ColumnSummary, check_levels
from shrinkage.tables.table import Table, merged_by_key

# The columns of these options are predictors only if the user asks. That of --time always is.
_DESCRIBING = ("weights", "groups", "exposure", "offset")


def resolve(options: Options, header: Header) -> tuple[Options, list[str]]:
    """The options with every column under the table's own name, and the candidate predictors."""

    def one(name: object, option: str) -> str | None:
        return None if name is None else header.find(str(name), f"{option} column")

    def many(option: str) -> list[str]:
        names = header.unlisted(getattr(options, option))
        return [header.find(name, f"--{option} column") for name in names]

    if options.target is None:
        raise InputError("Name the column to predict with --target.")
    options = replace(
        options,
        target=one(options.target, "--target"),
        weights=one(options.weights, "--weights"),
        exposure=one(options.exposure, "--exposure"),
        offset=one(options.offset, "--offset"),
        time=one(options.time, "--time"),
        groups=options.groups is not False and one(options.groups, "--groups"),
        columns=many("columns"),
        drop=many("drop"),
        force=many("force"),
        categorical=many("categorical"),
        numeric=many("numeric"),
        curves=many("curves"),
        lines=many("lines"),
    )
    asked = {*options.columns, *options.force}
    for option in ("columns", "force", "categorical", "drop", "time", *_DESCRIBING):
        given = getattr(options, option)
        if options.target in (given if isinstance(given, tuple) else [given]):
            raise InputError(f"{options.target!r} is the target, so take it out of --{option}.")
    for first, second in (("force", "drop"), ("numeric", "categorical"), ("curves", "lines")):
        if both := sorted(set(getattr(options, first)) & set(getattr(options, second))):
            raise InputError(
                f"{both[0]!r} is in both --{first} and --{second}; take it out of one."
            )
    describing = {getattr(options, option) for option in _DESCRIBING}
    unwanted = {options.target, *options.drop, *(describing - asked)}
    candidates = [
        header.find(name)
        for name in header.names
        if name not in unwanted and (name in asked or not options.columns)
    ]
    return options, candidates


def spare_identifiers(options: Options, header: Header, candidates: list[str]) -> list[str]:
    """Columns that are read only because they may group the folds, dropped or not."""
    if options.groups is not None or options.time is not None:
        return []
    used = {options.target, options.weights, options.exposure, options.offset, *candidates}
    return [name for name in header.names if name not in used and named_as_identifier(name)]


@dataclass
class Survey:
    """Summaries of the rows that have a target. Those of consecutive partitions merge in order.

    `sample` holds row keys, and with each the readings of the row's time. `last_row` is the number
    of the last row that has a target.
    """

    rows: int = 0
    continental: bool = False
    columns: dict[str, ColumnSummary] = field(default_factory=dict)
    sample: KeySample | None = None
    last_row: int = -1

    def merge(self, later: "Survey") -> "Survey":
        """Take in the rows that follow, and return this survey."""
        self.rows += later.rows
        self.continental |= later.continental
        self.columns = merged_by_key(self.columns, later.columns)
        if later.sample is not None:
            self.sample = self.sample.merge(later.sample) if self.sample else later.sample
            self.last_row = later.last_row
        return self


def survey_table(table: Table, options: Options) -> Survey:
    """One pass over a table or a partition."""
    options, candidates = resolve(options, table.header)
    target = str(options.target)
    roles = [name for option in ("time", *_DESCRIBING) if (name := getattr(options, option))]
    spare = spare_identifiers(options, table.header, candidates)
    names = list(dict.fromkeys([target, *map(str, roles), *candidates, *spare]))
    labelled = {*options.categorical, options.groups, *spare}
    labelled.update([target] * (options.family in CLASS_FAMILIES))
    labelled.update(name for name in candidates if needs_labels(name))
    found = Survey(0, table.continental, {name: ColumnSummary() for name in names})
    limited = set(options.categorical).intersection(candidates)
    for batch in table.batches(names):
        found.rows += len(batch)
        batch = batch.having(target, options.missing)
        if not len(batch):
            continue
        times = np.empty((len(batch), 0))
        for name, column in found.columns.items():
            cells = batch.cells(name, options.missing)
            cells = cells.unflagged if name in options.numeric else cells
            column.add(cells, batch.rows, name in labelled)
            if name in limited:
                check_levels(name, column)
            if name == options.time:
                nothing = np.full(len(batch), np.nan)
                times = np.column_stack([cells.readings.values.get(r, nothing) for r in READINGS])
        found.sample = KeySample.of(
            scramble(batch.rows), np.ones_like(batch.rows), times, found.sample
        )
        found.last_row = int(batch.rows[-1])
    return found
