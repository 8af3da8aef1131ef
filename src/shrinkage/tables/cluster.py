"""Tables whose passes run on a Dask cluster: Dask frames, and files that the workers read."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import dask

from shrinkage.sources.cluster import Cluster
from shrinkage.tables.files import Frame, Part
from shrinkage.tables.table import Batch, Result, Table


class ClusterTable(Table):
    """Each part is one task. The workers must see the files under the same paths."""

    is_local = False

    def __init__(self, parts: Sequence[Part], paths: Sequence[Path] = ()) -> None:
        super().__init__(parts, paths)
        self._cluster = Cluster()
        self._tasks: Sequence[Any] = self._parts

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
        def on_part(part: Part, start: int) -> Result:
            return function(Table([part], first_row=start))

        tasks = list(zip(self._tasks, self._starts, strict=True))
        return self._cluster.reduce(on_part, merge, tasks)[0]


class DaskTable(ClusterTable):
    def __init__(self, frame: Any) -> None:
        super().__init__([Frame({name: [] for name in frame.columns})])
        self.n_rows, self._frame = None, frame
        self._tasks = [dask.delayed(Frame)(partition) for partition in frame.to_delayed()]

    @cached_property
    def _starts(self) -> list[int]:
        counts = self._cluster.compute(self._frame.map_partitions(len))[0].tolist()
        return list(accumulate(counts[:-1], initial=0))

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        """Brings one partition at a time to this process."""
        for task, start in zip(self._tasks, self._starts, strict=True):
            yield from Table(self._cluster.compute(task), first_row=start).batches(names)


def _count(part: Part) -> int:
    return part.n_rows if part.n_rows is not None else sum(len(b[0]) for b in part.read([0]))
