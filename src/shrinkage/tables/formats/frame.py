"""The reader of pandas, Polars and pyarrow frames, and of dicts of columns."""

from collections.abc import Iterator, Sized
from contextlib import suppress
from typing import Any

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.formats.part import batch_rows, checked_header


class Frame:
    """Columns in memory. Each is converted when it is first read."""

    name = "the frame"
    continental = False

    def __init__(self, frame: Any) -> None:
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            names, self._columns = list(frame.columns), [series for _, series in frame.items()]
        elif isinstance(frame, dict):
            names, self._columns = list(frame), list(frame.values())
            if all(isinstance(v, str) or not hasattr(v, "__len__") for v in self._columns):
                self._columns = [[value] for value in self._columns]  # one row
        else:
            frame = (
                frame.collect()
                if hasattr(frame, "collect_schema") and hasattr(frame, "collect")
                else frame
            )
            if not hasattr(frame, "__arrow_c_stream__") or not hasattr(frame, "columns"):
                raise InputError(
                    f"The table is of type {type(frame).__name__}; "
                    "give a path, or a pandas, Polars or pyarrow frame."
                )
            table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
            names, self._columns = table.column_names, table.columns
        lengths = {
            len(column) if isinstance(column, Sized) and not isinstance(column, str) else None
            for column in self._columns
        }
        if len(lengths) != 1:
            raise InputError("The frame needs at least one column, and columns of equal length.")
        self.header = checked_header(names, self.name)
        self.n_rows: int | None = len(self._columns[0])

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        for position in positions:
            self._columns[position] = _to_arrow(self._columns[position])
        step = batch_rows(len(positions))
        for start in range(0, len(self._columns[0]), step):
            pieces = [self._columns[position].slice(start, step) for position in positions]
            yield [p.combine_chunks() if isinstance(p, pa.ChunkedArray) else p for p in pieces]


def _to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    # Objects of several types, and pandas's periods and intervals, are read as their text.
    with suppress(pa.ArrowException, TypeError, OverflowError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
            return array
    return buffers.from_texts(["" if cell is None else str(cell) for cell in column])
