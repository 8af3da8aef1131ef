"""The parsed rows of a long text file, kept in a temporary file so that it is parsed only once.

Numbers and dates are kept as their values, and other columns as text. The file only saves time: if
there is no room for it, or a column turns out to need its text, the table is parsed again.
"""

import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from shrinkage.arrays import Floats
from shrinkage.tables import buffers
from shrinkage.tables.cells import Cells, Readings
from shrinkage.tables.formats.part import Stamp
from shrinkage.tables.table import Batch, Table, consecutive

_DIVISORS = 10.0 ** np.arange(10)


class Extent(NamedTuple):
    """Where one batch lies in the file, and the divisor of each column that is kept as values."""

    offset: int
    size: int
    divisors: dict[str, float]


class Spill:
    """The rows that have a target. The file has no name, and goes when this object does."""

    def __init__(self, target: str, missing: Sequence[str]) -> None:
        self._target, self._missing = target, missing
        self.extents: list[Extent] = []
        # For each column that is kept as values, the readings under which they are all right.
        self._readings: dict[str, set[str]] = {}
        #: The columns that have shown plain numbers with a decimal point, and no other reading.
        self.decimals: set[str] = set()

    @cached_property
    def _file(self) -> IO[bytes]:
        folder = _folder_on_disk()
        self._room = shutil.disk_usage(folder).free // 2
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, _discard, file)
        return file

    def add(self, batch: Batch) -> bool:
        """Keep a batch that has been surveyed. Returns False if that cannot be done."""
        batch = batch.having(self._target, self._missing)
        if batch.exact or not len(batch):
            return not batch.exact
        # No column has an empty name.
        arrays, divisors = {"": buffers.wrap(batch.rows), **batch.columns}, {}
        for name in batch.columns:
            cells = batch.cells(name, self._missing)
            if found := _values(cells):
                readings = found[1] & self._readings.get(name, found[1])
                if readings == {"point"} and cells.only_digits:
                    self.decimals.add(name)
                # A target of whole numbers stays text, as they may be the names of classes.
                if name != self._target or name in self.decimals:
                    arrays[name], divisors[name] = _packed(found[0])
                    self._readings[name] = readings
        record = pa.record_batch(list(arrays.values()), names=list(arrays))
        try:
            end = self._file.tell()
            start = self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            if start + record.nbytes > self._room:
                return False
            with pa.ipc.new_stream(self._file, record.schema) as writer:
                writer.write_batch(record)
            self._file.flush()
        except OSError:
            return False
        self.extents.append(Extent(start, self._file.tell() - start, divisors))
        return True

    def serves(self, name: str, reading: str | None) -> bool:
        """Whether the column can be had under this reading, or as text if that is None."""
        return name not in self._readings or reading in self._readings[name]

    def read(self, extent: Extent, names: Sequence[str], readings: Mapping[str, str]) -> Batch:
        # Each batch is mapped by itself, so the process never holds more than a few.
        mapped = mmap.mmap(
            self._file.fileno(), extent.size, access=mmap.ACCESS_READ, offset=extent.offset
        )
        record = pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch()
        rows = np.frombuffer(record[""].buffers()[1], np.int64, record.num_rows)
        batch = Batch(rows.copy(), {name: record[name] for name in names})
        for name in extent.divisors.keys() & names:
            values = buffers.to_floats(record[name]) / extent.divisors[name]
            batch.cells(name, self._missing).readings = Readings({readings[name]: values}, {})
        return batch


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # A full disk fails the last write again.
        file.close()


def _values(cells: Cells) -> tuple[Floats, set[str]] | None:
    """The cells' values and the readings that give them, unless the text may still be needed."""
    values, failures = cells.readings
    alive = [reading for reading in values if reading not in failures]
    if not alive or "labels" in vars(cells):
        return None
    first = values[alive[0]]
    same = {r for r in alive if values[r] is first or np.array_equal(values[r], first, True)}
    return (first, same) if same.issuperset(alive[:2]) else None


def _packed(values: Floats) -> tuple[pa.Array, float]:
    """Numerators and their divisor. Most written numbers are exact in 32 bits, at half the size."""
    with np.errstate(over="ignore"):
        errors = np.rint(values[:64, None] * _DIVISORS) / _DIVISORS - values[:64, None]
        divisor = float(_DIVISORS[(np.abs(errors) > 0).any(axis=0).argmin()])
        whole = buffers.from_floats(np.rint(values * divisor)).cast(pa.int32(), safe=False)
    n_exact = np.count_nonzero(buffers.to_floats(whole) / divisor == values) + whole.null_count
    return (whole, divisor) if n_exact == len(values) else (buffers.wrap(values), 1.0)


def _folder_on_disk() -> str:
    """Some systems keep their usual temporary folder in memory."""
    import psutil

    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    for folder in (Path(tempfile.gettempdir()).resolve(), Path("/var/tmp")):
        kind = next((kinds[path] for path in (folder, *folder.parents) if path in kinds), None)
        if kind not in ("tmpfs", "ramfs") and os.access(folder, os.W_OK):
            return str(folder)
    raise OSError("No temporary folder is on a disk.")


class SpilledTable(Table):
    """A spill as a table. `readings` gives the reading of each column that is kept as values."""

    def __init__(
        self, table: Table, spill: Spill, readings: Mapping[str, str], stamps: Sequence[Stamp]
    ) -> None:
        super().__init__(table.parts, table.paths)
        self._spill, self._extents = spill, spill.extents
        self._readings, self._stamps = readings, stamps

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        assert names is not None, "Only the columns of the schema are kept."
        for extent in self._extents:
            self._check_stop()
            yield self._spill.read(extent, names, self._readings)

    def _runs(self, most: int) -> list[Table]:
        for stamp in self._stamps:
            stamp.check()
        runs: list[Table] = []
        for extents in consecutive(self._extents, most):
            runs.append(run := copy(self))
            run._extents, run._stamps = extents, ()
        return runs
