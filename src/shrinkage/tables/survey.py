"""The profiling pass: which columns to read, and their merged summaries."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from shrinkage.errors import InputError
from shrinkage.tables.header import Header
from shrinkage.tables.options import Options
from shrinkage.tables.sample import Sample, scramble
from shrinkage.tables.spelling import READINGS
from shrinkage.tables.summary import Cell, ColumnSummary, check_levels
from shrinkage.tables.table import Batch, Table

_IDENTIFIER = re.compile(
    r"(?i:(?:^|[^a-z0-9])(?:id|pid|uid|uuid|guid|identifier)$|^id[^a-z0-9]"
    r"|^(?:index|row[ ._]?names?|__index_level_\d+__)$)|[a-z](?:Id|ID)$"
)
_POSTCODE = re.compile(
    r"(?i:(?:^|[^a-z0-9])(?:zip|(?:zip|post|postal)[ ._-]?code)$)|[a-z]Zip(?:Code)?$"
)
_TOTAL = re.compile(r"(?i)\s*(?:grand )?(?:totals?|sum)\s*:?\s*")


def named_as_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name) is not None


def named_as_postcode(name: str) -> bool:
    return _POSTCODE.search(name) is not None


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
        time=one(options.time, "--time"),
        groups=options.groups is not False and one(options.groups, "--groups"),
        columns=many("columns"),
        drop=many("drop"),
        force=many("force"),
        categorical=many("categorical"),
    )
    asked = {*options.columns, *options.force}
    for option in ("columns", "force", "categorical", "drop", "weights", "time", "groups"):
        given = getattr(options, option)
        if options.target in (given if isinstance(given, tuple) else [given]):
            raise InputError(f"{options.target!r} is the target, so take it out of --{option}.")
    if both := sorted(set(options.force) & set(options.drop)):
        raise InputError(f"{both[0]!r} is in both --force and --drop; take it out of one.")
    # Weights and groups describe the rows, so they predict only on request. Time is a predictor.
    unwanted = {options.target, *options.drop, *({options.weights, options.groups} - asked)}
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
    used = {options.target, options.weights, *candidates}
    return [name for name in header.names if name not in used and named_as_identifier(name)]


@dataclass
class Survey:
    """Summaries of the rows that have a target. Those of consecutive partitions merge in order.

    `sample` holds row keys, and with each the readings of the row's time. `total` is a cell of the
    last row that calls it a total.
    """

    rows: int = 0
    continental: bool = False
    columns: dict[str, ColumnSummary] = field(default_factory=dict)
    sample: Sample | None = None
    total: tuple[str, Cell] | None = None

    def merge(self, later: "Survey") -> "Survey":
        """Take in the rows that follow, and return this survey."""
        self.rows += later.rows
        self.continental |= later.continental
        for name, column in later.columns.items():
            self.columns.setdefault(name, ColumnSummary()).merge(column)
        if later.sample is not None:
            self.sample = self.sample.merge(later.sample) if self.sample else later.sample
            self.total = later.total
        return self


def survey_table(table: Table, options: Options, as_labels: frozenset[str] = frozenset()) -> Survey:
    """One pass over a table or a partition. `as_labels` names more columns to count levels for."""
    options, candidates = resolve(options, table.header)
    target = str(options.target)
    roles = [name for name in (options.weights, options.time, options.groups) if name]
    spare = spare_identifiers(options, table.header, candidates)
    names = list(dict.fromkeys([target, *map(str, roles), *candidates, *spare]))
    labelled = {*as_labels, *options.categorical, options.groups, *spare}
    labelled.update(
        name for name in candidates if named_as_identifier(name) or named_as_postcode(name)
    )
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
            column.add(cells, batch.rows, name in labelled)
            if name in limited:
                check_levels(name, column)
            if name == options.time:
                nothing = np.full(len(batch), np.nan)
                times = np.column_stack([cells.readings.values.get(r, nothing) for r in READINGS])
        found.sample = Sample.of(
            scramble(batch.rows), np.ones_like(batch.rows), times, found.sample
        )
        found.total = _total_cell(batch, found)
    return found


def _total_cell(batch: Batch, found: Survey) -> tuple[str, Cell] | None:
    for name, column in found.columns.items():
        if column.is_text:
            text = str(batch.columns[name][-1].as_py())
            if _TOTAL.fullmatch(text):
                return name, Cell(int(batch.rows[-1]), text)
    return None
