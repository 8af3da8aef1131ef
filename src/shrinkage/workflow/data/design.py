"""A table as a regression problem: its encoded rows, their folds, and what each column may do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.methods.additive import MAX_PREDICTORS
from shrinkage.methods.registry import ADDITIVE, method_named
from shrinkage.problem.folds import Split
from shrinkage.problem.memory import memory_limit, require_memory, values_of_moments
from shrinkage.sources.base import Source, skipping_none
from shrinkage.sources.chunked import ChunkedSource
from shrinkage.tables.remembering import RememberingTable
from shrinkage.tables.survey import resolve
from shrinkage.tables.table import MAX_THREADS
from shrinkage.threads import check_stop
from shrinkage.tuning.method import Method, Roles
from shrinkage.workflow.data.design_problem import problem_of
from shrinkage.workflow.data.roles import roles_of
from shrinkage.workflow.data.rows import PERIODS, Encoding, Rows, require_unchanged
from shrinkage.workflow.data.support import support_of

# A larger design is read again for each pass, unless its cross-products would be larger still.
IN_MEMORY_VALUES = 2**25
MAX_FOLDS = 100


def _room_for(n_rows: int, n_columns: int, n_folds: int) -> tuple[float, float]:
    """How many numbers a design takes in memory, and streamed. Refuses if neither fits."""
    held, streamed = 3.0 * n_rows * n_columns, values_of_moments(n_columns + 1, n_folds + 1, False)
    kind = "The values" if held < streamed else "The cross-products"
    require_memory(
        min(held, streamed),
        f"{kind} of {n_rows:,} rows by {n_columns:,} columns",
        "Use fewer --columns, --interactions or --folds, or pass a sparse matrix or a Dask array "
        "to LassoCV, which does without them.",
    )
    return held, streamed


def _require_columns(schema: tables.Schema, notices: Sequence[str]) -> None:
    if not schema.predictors:
        raise InputError(
            f"No column is left to predict {schema.target.name!r} from. "
            + "".join(f"{notice} " for notice in notices if notice.startswith("Left"))
            + "Add one, drop fewer, or name one in --columns to use it anyway."
        )


def _with_pooled_factors(schema: tables.Schema) -> tables.Schema:
    """The additive model reads raw columns, so a large factor needs no column for each level."""
    predictors = tuple(
        replace(c, pooled=True) if isinstance(c, tables.Factor) and len(c.keys) > 50 else c
        for c in schema.predictors
    )
    return replace(schema, predictors=predictors)


class Design:
    """Profiles a table, and offers its rows to the engine: from memory, or streamed if large.

    Each row lies in one cell. The `cells` make up the folds, and `test_cell` has the test rows.
    """

    def __init__(
        self,
        data: Any,
        options: tables.Options,
        n_folds: int,
        seed: int,
        test_size: float,
        methods: Sequence[str] = (),
    ) -> None:
        if n_folds > MAX_FOLDS:
            raise InputError(f"--folds is {n_folds}; use at most {MAX_FOLDS}.")
        self.options, self.seed = options, seed
        self.table = tables.open_table(data, [str(options.target)], options)
        self.written_names = self.table.header.tidied
        if self.table.n_rows is not None:
            _room_for(self.table.n_rows, len(resolve(options, self.table.header)[1]), n_folds)
        table = (
            RememberingTable(self.table, options, 4 * IN_MEMORY_VALUES)
            if self.table.is_local
            else self.table
        )
        self.profile = profile = tables.profile_table(table, options)
        _require_columns(profile.schema, profile.notices)
        if isinstance(table, RememberingTable):
            table = table.settled(profile.schema)
        folds, schema = profile.folds(n_folds, seed, test_size), profile.schema
        if schema.has_strata and schema.time is None:
            assert isinstance(folds, tables.Folds)
            folds = tables.stratified(folds, schema, table, test_size)
        self.has_test_share = test_size > 0
        if self.has_test_share:
            schema = tables.without_test_rows(schema, table, folds)
            _require_columns(schema, ["Left out are those that vary only in the test rows."])
        if set(methods) == {ADDITIVE}:
            schema = _with_pooled_factors(schema)
        self.schema = tables.with_origins(schema, table, folds)
        self.layout = tables.design_layout(self.schema)
        units = profile.units.keys if profile.units.complete else None
        starts = None
        if profile.times is not None:
            starts = np.sort(profile.times)[np.arange(1, PERIODS) * len(profile.times) // PERIODS]
        self.encoding = Encoding(self.schema, folds, units, starts)
        self.cells = list(range(self.encoding.folds.count))
        self.test_cell = len(self.cells)

        n, p = shape = profile.used_rows, len(self.layout.columns)
        self._whole: Rows | None = None
        source: Source
        held, streamed = _room_for(n, p, len(self.cells))
        self._threads = int(np.clip(memory_limit() / (32 * streamed), 1, MAX_THREADS))
        small = max(IN_MEMORY_VALUES * self.table.is_local, 2 * len(self.cells) * p * p)
        if held <= streamed or (n * p <= small and 8 * held <= memory_limit()):
            n_raw = len(self.layout.raw)
            n_raw *= ADDITIVE in methods and n_raw <= MAX_PREDICTORS
            self._with_raw = self.encoding.whole(table, n, p + n_raw)
            self._whole = self._with_raw.first_columns(p)
            source = self._whole.source
        else:
            self.table = table
            source = ChunkedSource(self.scan, shape, 1, self.test_cell + 1)
        source.names, source.family = self.layout.names, schema.family
        self.support = support_of(self.schema, self.test_cell, self.scan)
        self.problem = problem_of(
            source, self.layout, n, unscaled=options.unscaled, is_streamed=self._whole is None
        )

    def to_read(self, needed: Ints) -> Ints | None:
        """What to pass to `scan` as `columns`, to get these. Rows in memory come with all."""
        if self._whole is None:
            return np.union1d(needed, [0])
        needs_raw = needed.max(initial=0) >= len(self.layout.columns)
        return np.arange(self._with_raw.source.n_columns) if needs_raw else None

    def scan(
        self,
        function: Callable[[Rows], Any],
        merge: Callable[[Any, Any], Any],
        columns: Ints | None = None,
    ) -> Any:
        """One pass over the rows: apply `function` to each batch, and merge the results."""
        if self._whole is not None:
            return function(self._whole if columns is None else self._with_raw)
        encoding, merge = self.encoding, skipping_none(merge)

        def on_run(table: tables.Table) -> tuple[int, Any]:
            count, total = 0, None
            for rows in encoding.batches(table, columns):
                check_stop()
                count, total = count + len(rows.y), merge(total, function(rows))
            return count, total

        count, total = self.table.reduce(
            on_run, lambda a, b: (a[0] + b[0], merge(a[1], b[1])), self._threads
        )
        require_unchanged(count, self.profile.used_rows)
        return total

    def first_rows(self) -> tuple[Floats, Floats]:
        """The stored columns and the target of up to a thousand rows."""
        rows = self._whole or next(self.encoding.batches(self.table))
        return rows.source.read(np.arange(len(rows.y[:1000])), None), rows.y[:1000]

    def splits(self, cells: Sequence[int], nested: bool = False) -> Iterator[Split]:
        """For each of the cells that the others can predict: (its training cells, [the cell]).

        If `nested`, the training cells must themselves allow a split, for tuning.
        """
        may_train = self.encoding.folds.may_train
        filled = [cell for cell in cells if self._rows_by_cell[cell]]
        for held in filled:
            train = [cell for cell in filled if may_train(cell, held)]
            if self.can_train(train) and (not nested or any(self.splits(train))):
                yield train, [held]

    def can_train(self, cells: Sequence[int]) -> bool:
        """Whether the cells hold every class. The first blocks of time may lack one."""
        return bool(cells) and bool(self.support.by_cell[list(cells)].any(axis=0).all())

    def rows_in(self, cells: Sequence[int]) -> int:
        """How many rows of positive weight the cells hold."""
        return sum(self._rows_by_cell[cell] for cell in cells)

    @cached_property
    def _rows_by_cell(self) -> list[int]:
        return [self.problem.totals([cell])[0] for cell in range(self.test_cell + 1)]

    def describe_folds(self) -> str:
        folds, time, groups = self.encoding.folds, self.schema.time, self.schema.groups
        if time is None:
            together = f", keeping each {groups!r} together" if groups else ""
            kind = "stratified" if self.schema.family.is_classifier else "shuffled"
            return f"{folds.count} {kind} folds (seed {self.seed}){together}"
        count = folds.count // folds.cells_per_fold
        earlier = f"earlier rows with another {groups!r}" if groups else "earlier ones"
        return f"{count} blocks in order of {time.name!r}, each predicted from {earlier}"

    @cached_property
    def roles(self) -> Roles:
        return roles_of(self.layout, self.terms, self.problem.family)

    def method(self, name: str) -> Method:
        """The method of that name, set up for these columns."""
        return method_named(name).for_table(self.roles)

    @cached_property
    def terms(self) -> list[Ints]:
        """Each term's columns without its reference level, for unpenalised methods.

        An indicator of missing cells is left out too if it separates the classes.
        """
        left_out = {j for j, column in enumerate(self.layout.columns) if column.reference}
        left_out.update(self.support.separating)
        return [
            np.array([j for j in term.columns if j not in left_out], dtype=np.intp)
            for term in self.layout.terms
        ]
