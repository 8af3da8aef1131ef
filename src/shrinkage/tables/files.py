"""Readers of one file or frame. Each gives its header and its rows in batches, uninterpreted."""

import csv
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.errors import InputError, LimitError
from shrinkage.tables import buffers
from shrinkage.tables.header import HEADER_ROWS, Header, find_header
from shrinkage.tables.options import MAX_COLUMNS

BATCH_CELLS = 2_000_000
# Parquet's row groups are read side by side, in pieces of at least this many cells.
PIECE_CELLS = 1 << 23


class Part(Protocol):
    name: str
    header: Header
    # Whether the file's layout suggests a decimal comma, so that 1.234 may be a thousand and more.
    continental: bool
    n_rows: int | None  # if it is known without reading them

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        """The columns at these positions, a batch at a time."""


def checked_header(written: Sequence[object], name: str) -> Header:
    if len(written) > MAX_COLUMNS:
        raise LimitError(
            f"{name} has {len(written):,} columns and the limit is {MAX_COLUMNS:,}; "
            "pass so wide a matrix to the array estimators."
        )
    return Header(written)


def batch_rows(columns: int) -> int:
    return max(256, min(1 << 17, BATCH_CELLS // max(columns, 1)))


@contextmanager
def explaining_errors(name: str, remedy: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError, csv.Error, *errors) as error:
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"Cannot read {name}: {cause}. {remedy}") from error


def without_empty_rows(columns: list[pa.Array], positions: list[int]) -> list[pa.Array]:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        blank = buffers.to_codes(pc.binary_length(pc.utf8_trim_whitespace(column))) <= 0
        empty &= blank
        if not empty.any():
            return [columns[position] for position in positions]
    filled = buffers.from_mask(~empty)
    return [columns[position].filter(filled) for position in positions]


class ParquetFile:
    _REMEDY = "Check that it is a whole Parquet file."
    continental = False

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self.name = str(path)
        with explaining_errors(self.name, self._REMEDY), parquet.ParquetFile(self.name) as file:
            self.header = checked_header(file.schema_arrow.names, self.name)
            self._groups = {
                i: file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)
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

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        from pyarrow import parquet

        names = [self.header.written[position] for position in positions]
        # Without these two settings a whole row group is held in memory.
        with (
            explaining_errors(self.name, self._REMEDY),
            parquet.ParquetFile(self.name, pre_buffer=False, buffer_size=1 << 16) as file,
        ):
            for batch in file.iter_batches(batch_rows(len(names)), list(self._groups), names):
                yield [batch.column(name) for name in names]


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


class Workbook:
    """One sheet of a workbook: the one asked for, or the first that holds the wanted names."""

    continental = False
    n_rows: int | None = None

    def __init__(self, path: Path, wanted: Sequence[str], sheet: str | int | None) -> None:
        import fastexcel

        self.name = str(path)
        with explaining_errors(self.name, "Save it again as .xlsx.", fastexcel.FastExcelError):
            book = fastexcel.read_excel(self.name)
            best: tuple[int, int, list[pa.Array]] = (-1, 0, [])
            for name in self._sheets(book.sheet_names, sheet):
                columns = self._cells(book, name)
                top = list(
                    zip(*(cells[:HEADER_ROWS].to_pylist() for cells in columns), strict=True)
                )
                position, found = find_header(top, wanted)
                best = max(best, (found, position, columns), key=lambda choice: choice[0])
                if found == len(wanted):
                    break
        found, position, columns = best
        if found < 0:
            raise InputError(f"{path} is empty; it needs a header row and rows of data.")
        self.header = checked_header([cells[position].as_py() for cells in columns], self.name)
        self._columns = [cells[position + 1 :] for cells in columns]

    def _sheets(self, names: list[str], sheet: str | int | None) -> list[str]:
        if sheet is None:
            return names
        if str(sheet) in names:
            return [str(sheet)]
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return [names[int(sheet) - 1]]
        raise InputError(f"--sheet is {sheet!r}, but the sheets of {self.name} are {names}.")

    @staticmethod
    def _cells(book: Any, name: str) -> list[pa.Array]:
        """Every cell as text. fastexcel rounds numbers as it writes them, so restore the digits."""
        texts, numbers = (
            book.load_sheet(name, header_row=None, dtypes=kind, eager=True).columns
            for kind in ("string", "float")
        )
        columns = []
        for text, number in zip(texts, numbers, strict=True):
            text = text.cast(pa.string())
            plain = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$")
            written = pc.if_else(plain, text, pa.nulls(1, pa.string())[0]).cast(pa.float64())
            rounded = buffers.to_mask(pc.not_equal(written, number))
            columns.append(pc.if_else(buffers.from_mask(rounded), number.cast(pa.string()), text))
        return columns

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        if len(self._columns[0]):
            yield without_empty_rows(self._columns, positions)
