"""Tables whose passes run on a Dask cluster: Dask frames, and files that the workers read."""

import operator
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import dask

from shrinkage.errors import InputError
from shrinkage.sources.cluster import Cluster
from shrinkage.tables.formats.frame import Frame
from shrinkage.tables.formats.part import Part
from shrinkage.tables.table import Batch, Result, Table

_CHECKED_CELLS = 2_000


class ClusterTable(Table):
    """Each part is one task. The workers must see the files under the same paths."""

    is_local = False

    def __init__(self, parts: Sequence[Part], paths: Sequence[Path] = ()) -> None:
        super().__init__(parts, paths)
        self._cluster = Cluster()
        self._tasks: Sequence[Any] = self.parts

    @cached_property
    def _starts(self) -> list[int]:
        """Folds follow from a row's number, so the rows before each part are counted first."""
        tasks = [(task,) for task in self._tasks]
        counts = self._cluster.reduce(lambda part: [_count(part)], operator.add, tasks)[0]
        return list(accumulate(counts[:-1], initial=0))

    def reduce(
        self,
        function: Callable[[Table], Result],
        merge: Callable[[Result, Result], Result],
        threads: int = 1,
    ) -> Result:
        def on_part(start: int, part: Part) -> Result:
            return function(Table([part], first_row=start))

        tasks = list(zip(self._starts, self._tasks, strict=True))
        return self._cluster.reduce(on_part, merge, tasks)[0]


class DaskTable(ClusterTable):
    def __init__(self, frame: Any) -> None:
        super().__init__([Frame({name: [] for name in frame.columns})])
        self.n_rows, self._partitions = None, frame.to_delayed()

    @cached_property
    def _starts(self) -> list[int]:
        """Also notes each partition's fingerprint, which every later pass checks."""
        prints = self._cluster.compute(*map(dask.delayed(_fingerprint), self._partitions))
        self._tasks = list(map(dask.delayed(_unchanged), self._partitions, prints))
        return list(accumulate((count for count, _ in prints[:-1]), initial=0))

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        """Brings one partition at a time to this process."""
        for start, task in zip(self._starts, self._tasks, strict=True):
            yield from Table(self._cluster.compute(task), first_row=start).batches(names)


def _fingerprint(partition: Any) -> tuple[int, int]:
    """The number of rows, and a checksum of evenly spaced ones that depends on their order."""
    step = max(1, len(partition) // max(8, _CHECKED_CELLS // partition.shape[1]))
    text = partition.iloc[::step].to_csv(index=False)
    return len(partition), zlib.crc32(text.encode(errors="replace"))


def _unchanged(partition: Any, fingerprint: Sequence[int]) -> Frame:
    if _fingerprint(partition) != tuple(fingerprint):
        raise InputError(
            "The Dask frame's rows or their order changed between two passes, as they may after a "
            "shuffle or a merge. Pass frame.persist(), or write it to Parquet first."
        )
    return Frame(partition)


def _count(part: Part) -> int:
    if part.n_rows is not None:
        return part.n_rows
    return sum(len(load()[0]) for load in part.read([0]))
