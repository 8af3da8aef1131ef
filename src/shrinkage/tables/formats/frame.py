"""The reader of pandas, Polars and pyarrow frames, and of dicts of columns."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables.cells import as_text
from shrinkage.tables.formats.arrow_types import plain, saved_index
from shrinkage.tables.formats.objects import MIXED, from_objects
from shrinkage.tables.formats.part import Load, batch_rows, checked_header
from shrinkage.tables.formats.subheader import BODY_ROWS, further_rows
from shrinkage.tables.options import Options


class Frame:
    """Columns in memory. Each is converted when it is first read."""

    name = "the frame"
    continental = False

    def __init__(
        self, frame: Any, wanted: Sequence[str] = (), options: Options | None = None
    ) -> None:
        if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
            frame = frame.collect()
        index: list[str] = []
        self._fields: list[pa.Field] = []
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            names, self._columns = list(frame.columns), [series for _, series in frame.items()]
        elif isinstance(frame, dict):
            names, self._columns = list(frame), list(frame.values())
            if all(isinstance(v, str) or not hasattr(v, "__len__") for v in self._columns):
                self._columns = [[value] for value in self._columns]  # one row
        elif hasattr(frame, "get_columns"):
            names, self._columns = frame.columns, frame.get_columns()
        elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
            table = pa.table(frame)
            names, self._columns = table.column_names, table.columns
            index, self._fields = saved_index(table.schema), list(table.schema)
        else:
            raise InputError(
                f"The table is of type {type(frame).__name__}; "
                "give a path, or a pandas, Polars or pyarrow frame."
            )
        lengths = {
            len(column) if isinstance(column, Sized) and not isinstance(column, str) else None
            for column in self._columns
        }
        if len(lengths) != 1:
            raise InputError("The frame needs at least one column, and columns of equal length.")
        self.header = checked_header(names, self.name, index)
        self._skipped = 0
        if options is not None:
            self._skipped = further_rows(self.header, self._top(), wanted, options, self.name)
        self.n_rows: int | None = len(self._columns[0]) - self._skipped

    def _top(self) -> list[Sequence[str | None]]:
        """The first rows as text. A typed column cannot hold a header row, so then it is empty."""
        columns = []
        for column in self._columns:
            is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
            first = column[:BODY_ROWS] if is_arrow else list(islice(column, BODY_ROWS))
            cells = plain(_whole(_to_arrow(first)))
            if cells.type not in (pa.string(), MIXED) and cells[:1].null_count == 0:
                return []
            columns.append(as_text(cells.field(0) if cells.type == MIXED else cells).to_pylist())
        return list(zip(*columns, strict=True))

    def read(self, positions: list[int]) -> Iterator[Load]:
        for position in positions:
            self._columns[position] = _to_arrow(self._columns[position])
        step = batch_rows(len(positions))
        fields = self._fields or [None] * len(self._columns)
        for start in range(self._skipped, len(self._columns[0]), step):
            pieces = [_whole(self._columns[position].slice(start, step)) for position in positions]
            yield partial(
                list,
                [plain(piece, fields[at]) for piece, at in zip(pieces, positions, strict=True)],
            )


def _whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if pa.types.is_dictionary(column.type) and column.num_chunks:
        return pa.concat_arrays(list(map(plain, column.chunks)))  # Arrow cannot unify every type.
    return column.combine_chunks()


def _to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if hasattr(column, "to_arrow"):
        # Arrow has no counterpart of these Polars types, and text keeps every digit.
        if str(column.dtype) in ("Int128", "UInt128"):
            return column.cast(str).to_arrow()
        if str(column.dtype) != "Object":
            return column.to_arrow()
    with suppress(pa.ArrowException, TypeError, OverflowError):
        return pa.array(column, from_pandas=True)
    return from_objects(list(column))
