"""The reader of Parquet files."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from pathlib import Path

import pyarrow as pa

from shrinkage.tables.formats.arrow_types import counts_periods, plain, saved_index
from shrinkage.tables.formats.part import Load, Stamp, batch_rows, checked_header, explaining_errors

# Row groups are read side by side, in pieces of at least this many cells.
PIECE_CELLS = 1 << 23
# On a few cores, Arrow's own threads only get in the way of those that read the pieces.
_CORES_TO_SPARE = pa.cpu_count() > 4


class ParquetFile:
    _REMEDY = "Check that it is a whole Parquet file."
    continental = False

    def __init__(self, path: Path, old_numbers: Mapping[str, float]) -> None:
        from pyarrow import parquet

        self.name = str(path)
        with explaining_errors(self.name, self._REMEDY), parquet.ParquetFile(self.name) as file:
            self._stamp, schema = Stamp.of(self.name), file.schema_arrow
            self.header = checked_header(schema.names, self.name, saved_index(schema))
            self._groups = {
                i: file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)
            }
        self._as_stored = {
            field.name
            for name, lowest in old_numbers.items()
            for own in self.header.matching(name)
            if counts_periods(field := schema.field(self.header.positions[own]), lowest)
        }
        self.n_rows: int | None = sum(self._groups.values())

    def pieces(self) -> Iterator["ParquetFile"]:
        """Runs of row groups, each of which can be read by itself."""
        run, rows = {}, 0
        for group, count in self._groups.items():
            run[group], rows = count, rows + count
            if rows * len(self.header.names) >= PIECE_CELLS or group + 1 not in self._groups:
                piece = copy(self)
                piece._groups, piece.n_rows, run, rows = run, rows, {}, 0
                yield piece
        if not self._groups:
            yield self

    def read(self, positions: list[int]) -> Iterator[Load]:
        from pyarrow import parquet

        names = [self.header.written[position] for position in positions]
        with (
            self._stamp.unchanged(),
            explaining_errors(self.name, self._REMEDY),
            parquet.ParquetFile(
                self.name,
                # Without these two settings a whole row group is held in memory.
                pre_buffer=False,
                buffer_size=1 << 16,
                # Spark's dates, such as 9999-12-31, overflow as nanoseconds.
                coerce_int96_timestamp_unit="us",
            ) as file,
        ):
            for batch in file.iter_batches(
                batch_rows(len(names)), list(self._groups), names, use_threads=_CORES_TO_SPARE
            ):
                columns = [
                    plain(batch.column(n), batch.field(n), n in self._as_stored) for n in names
                ]
                yield partial(list, columns)
