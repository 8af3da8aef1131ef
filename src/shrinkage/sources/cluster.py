"""Map a function over partitions with Dask, and merge the results in order, in a tree."""

import io
import pickle
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import reduce
from typing import Any

import cloudpickle
import dask

from shrinkage.threads import run_job

FAN_IN = 4


class Cluster:
    """The client, or else the local scheduler, that is active where this is made.

    It is looked up once, on the caller's thread, since passes start from other threads.
    """

    def __init__(self) -> None:
        self._scheduler = dask.base.get_scheduler()

    def compute(self, *values: Any) -> tuple[Any, ...]:
        return dask.compute(*values, scheduler=self._scheduler)

    def reduce(
        self,
        function: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        *groups: Sequence[tuple[Any, ...]],
    ) -> tuple[Any, ...]:
        """For each group of argument tuples, the merged results of `function(*arguments)`."""
        function, merge = _packed(function), _packed(merge)
        roots = []
        for group in groups:
            level = [dask.delayed(_apply)(function, *arguments) for arguments in group]
            while len(level) > 1:
                level = [
                    dask.delayed(_merge)(merge, *level[start : start + FAN_IN])
                    for start in range(0, len(level), FAN_IN)
                ]
            roots += level
        return self.compute(*roots)


class _Packer(cloudpickle.Pickler):
    """A function of one block often closes over a Gram. The data behind that is left out."""

    def reducer_override(self, value: Any) -> Any:
        if getattr(type(value), "holds_rows", False) is True:
            return type(None), ()
        return super().reducer_override(value)


def _packed(function: Callable[..., Any]) -> Any:
    """One node of the graph, so that it reaches each worker once."""
    stream = io.BytesIO()
    _Packer(stream).dump(function)
    return dask.delayed(stream.getvalue())


def _apply(function: bytes, *arguments: Any) -> Any:
    # Dask already runs one task on each core.
    return run_job(lambda: pickle.loads(function)(*arguments), 0.0, n_jobs=1)


def _merge(merge: bytes, first: Any, *others: Any) -> Any:
    # A merge may write to its first argument, which Dask uses again if a worker is lost.
    return reduce(pickle.loads(merge), others, deepcopy(first))
