"""A table as a regression problem: its encoded rows, their folds, and what each column may do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.methods.penalty import Penalty
from shrinkage.problem.folds import Folds
from shrinkage.problem.gram import Scaling
from shrinkage.problem.imputation import ImputingProblem, Unknowns
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import Problem
from shrinkage.sources.base import Source
from shrinkage.sources.chunked import Chunk, ChunkedSource
from shrinkage.sources.dense import DenseSource
from shrinkage.tables.profile import RARE_LEVEL_ROWS

# A larger design is read again for each pass, unless its cross-products would be larger still.
IN_MEMORY_VALUES = 2**25
MAX_FOLDS = 100
# Errors are clustered by group. Past this many groups, several share a cluster.
_MAX_CLUSTERS = 2**16


@dataclass(frozen=True, eq=False)
class Rows(Chunk):
    """Encoded rows. The source holds the target that is fitted, and `y` the table's own."""

    y: Floats
    clusters: Ints


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns batches of the table into `Rows`. The cell after the folds holds the test rows."""

    schema: tables.Schema
    folds: tables.Folds
    units: Any  # the sorted keys of all rows or groups; None if there are too many

    @property
    def n_clusters(self) -> int:
        return _MAX_CLUSTERS if self.units is None else len(self.units)

    def rows(
        self, X: Floats, y: Floats, weights: Any, keys: Any, times: Any, numbers: Ints
    ) -> Rows:
        cells = self.folds.assign(keys, times)
        cells[cells == tables.HELD_OUT] = self.folds.count
        source = DenseSource(X, np.log(y) if self.schema.log_target else y, weights)
        clusters = keys % _MAX_CLUSTERS if self.units is None else np.searchsorted(self.units, keys)
        source = source.with_cells(cells, self.folds.count + 1)
        return Rows(source, numbers, y, clusters.astype(np.intp))

    def batches(self, table: tables.Table) -> Iterable[Rows]:
        for part in tables.Encoder(self.schema).batches(table):
            assert part.y is not None
            yield self.rows(part.X, part.y, part.weights, part.keys, part.times, part.rows)

    def whole(self, table: tables.Table, shape: tuple[int, int]) -> Rows:
        X, parts, top = np.empty(shape), [], 0
        for part in tables.Encoder(self.schema).batches(table):
            X[top : top + len(part.X)], top = part.X, top + len(part.X)
            parts.append((part.y, part.weights, part.keys, part.times, part.rows))
        if top != len(X):
            raise InputError("The table changed while it was being read. Run again.")
        joined: list[Any] = [
            None if pieces[0] is None else np.concatenate(pieces)
            for pieces in zip(*parts, strict=True)
        ]
        return self.rows(X, *joined)


class Design:
    """Profiles a table, and offers its rows to the engine: from memory, or streamed if large."""

    def __init__(
        self, data: Any, options: tables.Options, n_folds: int, seed: int, test_size: float
    ) -> None:
        if n_folds > MAX_FOLDS:
            raise InputError(f"--folds is {n_folds}; use at most {MAX_FOLDS}.")
        self.options, self.seed = options, seed
        self.table = tables.open_table(data, [str(options.target)], sheet=options.sheet)
        self.profile = profile = tables.profile_table(self.table, options)
        self.schema, self.layout = profile.schema, profile.layout
        units = profile.units.keys if profile.units.complete else None
        self.encoding = Encoding(self.schema, profile.folds(n_folds, seed, test_size), units)
        self.cells = list(range(self.encoding.folds.count))
        self.test_cell = len(self.cells)

        n, p = shape = profile.used_rows, len(self.layout.columns)
        self._whole: Rows | None = None
        source: Source
        if n * p <= max(IN_MEMORY_VALUES, 2 * len(self.cells) * p * p):
            require_memory(3.0 * n * p, f"A design of {n:,} × {p:,}", "Use fewer --columns.")
            self._whole = self.encoding.whole(self.table, shape)
            source = self._whole.source
        else:
            source = ChunkedSource(self.scan, shape, 1, self.test_cell + 1)
        source.names = self.layout.names
        self.problem = ImputingProblem(
            source, Scaling(True, True, self._floors()), self._unknowns()
        )

    def scan(self, function: Callable[[Rows], Any], merge: Callable[[Any, Any], Any]) -> Any:
        """One pass over the rows."""
        if self._whole is not None:
            return function(self._whole)
        total = None
        for rows in self.encoding.batches(self.table):
            part = function(rows)
            total = part if total is None else merge(total, part)
        return total

    def first_rows(self) -> tuple[Floats, Floats]:
        """The stored columns and the target of up to a thousand rows."""
        rows = self._whole or next(iter(self.encoding.batches(self.table)))
        return rows.source.read(np.arange(len(rows.y[:1000])), None), rows.y[:1000]

    def folds(self, problem: Problem, cells: Sequence[int], lead: int = 1) -> Folds:
        """Splits of the given cells. In time order, each trains on at least `lead` earlier ones."""
        if self.schema.time is None:
            return Folds.by_cell(problem, cells)
        return Folds(problem, [(cells[:k], [cells[k]]) for k in range(lead, len(cells))])

    def fewest_training_rows(self, lead: int) -> int:
        """About how many rows the smallest of the scoring folds trains on."""
        if self._whole is None:
            return self.profile.used_rows * lead // (len(self.cells) + 1)
        return min(
            (
                self.problem.totals(train)[0]
                for train, _ in self.folds(self.problem, self.cells, lead).splits
            ),
            default=0,
        )

    def describe_folds(self) -> str:
        count, schema = len(self.cells), self.schema
        if schema.time is not None:
            return (
                f"{count} blocks in order of {schema.time.name!r}, each predicted from earlier ones"
            )
        together = f", keeping each {schema.groups!r} together" if schema.groups else ""
        return f"{count} shuffled folds (seed {self.seed}){together}"

    @cached_property
    def penalty(self) -> Penalty:
        """Forced columns go unpenalised, so a forced factor needs its reference level out."""
        forced = np.array([self.layout.terms[column.term].forced for column in self.layout.columns])
        reference = np.array([column.reference for column in self.layout.columns])
        return Penalty(factors=np.where(forced, np.where(reference, np.inf, 0.0), 1.0))

    @cached_property
    def terms(self) -> list[Ints]:
        """Each term's columns without its reference level, for unpenalised methods."""
        columns = self.layout.columns
        return [
            np.array([j for j in term.columns if not columns[j].reference], dtype=np.intp)
            for term in self.layout.terms
        ]

    def _floors(self) -> Floats:
        """A level with a handful of rows is scaled as a commoner one, or it would escape."""
        share = min(RARE_LEVEL_ROWS / self.profile.used_rows, 0.5)
        is_indicator = [
            column.kind == "missing" or all(piece.level is not None for piece in column.pieces)
            for column in self.layout.columns
        ]
        return np.sqrt(share * (1 - share)) * np.array(is_indicator)

    def _unknowns(self) -> Unknowns:
        levels: dict[str, list[int]] = {}
        dependents: dict[str, list[int]] = {}
        for j, column in enumerate(self.layout.columns):
            for piece in column.pieces:
                if piece.level is not None:
                    dependents.setdefault(piece.source, []).append(j)
            if column.kind == "level":
                levels.setdefault(column.pieces[0].source, []).append(j)
        triples = np.array(self.layout.imputations, dtype=float).reshape(-1, 3)
        return Unknowns(
            triples[:, 0].astype(np.intp),
            triples[:, 1].astype(np.intp),
            triples[:, 2],
            [
                (np.array(own), np.array(dependents[name]))
                for name, own in levels.items()
                if len(own) > 1
            ],
        )
