"""A table is a header and rows that can be read again and again, in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from shrinkage.arrays import Ints
from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.ahead import ahead
from shrinkage.tables.cells import Cells
from shrinkage.tables.formats.objects import MIXED
from shrinkage.tables.formats.part import Load, Part
from shrinkage.tables.header import listed, missing_in

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a batch, so this bounds the memory on a machine with many cores.
MAX_THREADS = 3


@dataclass(frozen=True)
class Batch:
    """Some rows as they are stored. `rows` numbers them in the whole table, from 0.

    `exact` has a second text for each column that mixes typed numbers with text, which spells those
    numbers so that no decimal mark can change them.
    """

    rows: Ints
    columns: dict[str, pa.Array]
    exact: dict[str, pa.Array] = field(default_factory=dict)
    _known: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, start: int, names: Sequence[str], arrays: Sequence[pa.Array]) -> "Batch":
        columns, exact = dict(zip(names, arrays, strict=True)), {}
        for name, array in columns.items():
            if array.type == MIXED:
                columns[name], exact[name] = array.flatten()
        return cls(np.arange(start, start + len(arrays[0])), columns, exact)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "Batch":
        return self._picked(self.rows[rows], lambda array: array[rows])

    def _picked(self, rows: Ints, pick: Callable[[pa.Array], pa.Array]) -> "Batch":
        columns = {name: pick(array) for name, array in self.columns.items()}
        return Batch(rows, columns, {name: pick(array) for name, array in self.exact.items()})

    def cells(self, name: str, missing: Sequence[str]) -> Cells:
        """The column as `Cells`, which are kept so that no later pass interprets it again."""
        if (key := (name, *missing)) not in self._known:
            missing = missing_in(name, missing)
            self._known[key] = Cells(self.columns[name], missing)
            if name in self.exact:
                self._known[key].readings = Cells(self.exact[name], missing).readings
        return self._known[key]

    def having(self, name: str, missing: Sequence[str]) -> "Batch":
        """The rows in which this column is not missing."""
        cells = self.cells(name, missing)
        if cells.present.all():
            return self
        if cells not in self._known:
            mask = buffers.from_mask(cells.present)
            self._known[cells] = self._picked(self.rows[cells.present], lambda a: a.filter(mask))
        return self._known[cells]


class Table:
    """One or more parts with the same columns. `paths` are the files that it reads.

    `n_rows` is None unless it is known without reading them.
    """

    is_local = True
    n_rows: int | None = None

    def __init__(self, parts: Sequence[Part], paths: Sequence[Path] = (), first_row: int = 0):
        self.header, self.paths, self.first_row = parts[0].header, tuple(paths), first_row
        self.continental = any(part.continental for part in parts)
        self.parts = parts
        self._check_stop: Callable[[], None] = lambda: None
        counts: list[Any] = [part.n_rows for part in parts]
        self.n_rows = None if None in counts else sum(counts)
        for part in parts[1:]:
            if odd := sorted(set(part.header.names) ^ set(self.header.names)):
                raise InputError(
                    f"{part.name} and {parts[0].name} differ in the columns {listed(odd)}; "
                    "the files of a folder need the same columns."
                )

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        """One pass over the named columns, or all of them. No batch is empty."""
        names = list(dict.fromkeys(self.header.names if names is None else names))
        names = names or [self.header.names[0]]
        # Only text files, whose rows are not counted beforehand, need threads to parse them.
        for batch in ahead(self._numbering(names), MAX_THREADS if self.n_rows is None else 1):
            self._check_stop()
            if len(batch):
                yield batch

    def _numbering(self, names: list[str]) -> Iterator[Callable[[], Batch]]:
        """Batches are parsed side by side, and then each waits to learn its first row's number."""

        def numbered(load: Load, start: Future[int], end: Future[int]) -> Batch:
            try:
                columns = load()
                end.set_result(start.result() + len(columns[0]))
            except BaseException as failure:
                end.set_exception(failure)
                raise
            batch = Batch.of(start.result(), names, columns)
            if len(batch):
                self._prepare(batch)
            return batch

        start: Future[int] = Future()
        start.set_result(self.first_row)
        for part in self.parts:
            for load in self._read(part, [part.header.positions[name] for name in names]):
                end: Future[int] = Future()
                yield partial(numbered, load, start, end)
                start = end

    def _read(self, part: Part, positions: list[int]) -> Iterator[Load]:
        return part.read(positions)

    def _prepare(self, batch: Batch) -> None:
        """Work on a batch that is best done by the thread that parsed it."""

    def reduce(
        self,
        function: Callable[["Table"], Result],
        merge: Callable[[Result, Result], Result],
        threads: int = MAX_THREADS,
    ) -> Result:
        """Apply `function` to runs of the rows, side by side, and merge the results in order."""
        runs = self._runs(threads)
        if len(runs) == 1:
            return function(runs[0])
        from shrinkage.threads import check_stop, parallel_map

        for run in runs:
            run._check_stop = check_stop  # Ctrl-C reaches only the main thread.
        return reduce(merge, parallel_map(function, runs))

    def _runs(self, most: int) -> list["Table"]:
        if self.n_rows is None or len(self.parts) == 1:
            return [self]
        runs, start = [], self.first_row
        for parts in consecutive(self.parts, most):
            runs.append(Table(parts, first_row=start))
            start += runs[-1].n_rows or 0
        return runs


def merged_by_key(first: dict[Item, Any], later: dict[Item, Any]) -> dict[Item, Any]:
    """Both dictionaries as one. Values that share a key are joined by their `merge` method."""
    return first | {
        key: first[key].merge(own) if key in first else own for key, own in later.items()
    }


def consecutive(items: Sequence[Item], most: int) -> list[list[Item]]:
    """Share the items among the threads that may be used, and at most `most` of them."""
    from shrinkage.threads import thread_count

    count = min(most, thread_count(), len(items))
    return [[items[i] for i in run] for run in np.array_split(np.arange(len(items)), count)]
