"""The reader of spreadsheets."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from shrinkage.errors import InputError, LimitError
from shrinkage.tables import buffers
from shrinkage.tables.formats.objects import from_objects
from shrinkage.tables.formats.part import EmptyFile, Load, checked_header, explaining_errors
from shrinkage.tables.formats.subheader import further_rows
from shrinkage.tables.header import HEADER_ROWS, find_header
from shrinkage.tables.options import Options

# Spreadsheets store a time of day or a duration as the time since this midnight.
_DAY_ZERO = datetime.datetime(1899, 12, 31)

Grid = dict[int, list[Any]]  # the rows that hold anything, by their position in the sheet


class Workbook:
    """One sheet: the one asked for, or the first visible one that holds the wanted names."""

    continental = False

    def __init__(self, path: Path, wanted: Sequence[str], options: Options) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.name = str(path)
        best: tuple[int, list[list[Any]]] = (-1, [])
        with (
            explaining_errors(self.name, "Save it again as .xlsx.", CalamineError),
            CalamineWorkbook.from_path(self.name) as book,
        ):
            for name in self._sheets(book, options.sheet):
                best = max(best, self._table(book, name, wanted), key=lambda table: table[0])
                if best[0] == len(wanted):
                    break
        if best[0] < 0:
            raise EmptyFile(self.name)
        names, *rows = best[1]
        self.header = checked_header(list(map(_spelt, names)), self.name)
        skipped = further_rows(self.header, _texts(rows), wanted, options, self.name)
        self.n_rows: int | None = len(rows) - skipped
        self._columns = [_column(cells) for cells in zip(*rows[skipped:], strict=True)]

    def read(self, positions: list[int]) -> Iterator[Load]:
        if self._columns:
            yield partial(list, [self._columns[position] for position in positions])

    def _sheets(self, book: Any, sheet: str | int | None) -> list[str]:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        tabs = [tab for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible]
        if sheet is None:
            return [tab.name for tab in tabs if tab.typ == SheetTypeEnum.WorkSheet]
        if str(sheet) in book.sheet_names:
            return [str(sheet)]
        names = [tab.name for tab in tabs]
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return [names[int(sheet) - 1]]
        raise InputError(f"--sheet is {sheet!r}, but the sheets of {self.name} are {names}.")

    def _table(self, book: Any, name: str, wanted: Sequence[str]) -> tuple[int, list[list[Any]]]:
        """How many wanted names the sheet's header holds, and the rows from the header on."""
        grid, merged = self._grid(book, name)
        for rows, columns in merged:
            for row in rows[1:]:
                grid[row][columns[0]] = grid[rows[0]][columns[0]]
        position, found = find_header(_texts(list(grid.values())), wanted)
        if found < 0:
            return found, []
        header_row = list(grid)[position]
        names = grid[header_row]
        # A title, a heading or a footnote that is merged across its row stays one cell.
        for rows, columns in merged:
            for cells in (grid[row] for row in rows if row > header_row):
                if cells.count(None) < len(cells) - 1:
                    for column in (column for column in columns if names[column] is not None):
                        cells[column] = cells[columns[0]]
        return found, list(grid.values())[position:]

    def _grid(self, book: Any, name: str) -> tuple[Grid, list[tuple[list[int], range]]]:
        """The sheet's cells, and the rows and columns of each merged range that holds a value."""
        from python_calamine import CalamineError

        is_ods = self.name.lower().endswith(".ods")
        if is_ods:
            self._refuse_merged_ods(book.sheet_names.index(name), name)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        except CalamineError as error:
            if "limit exceeded" not in str(error):
                raise
            raise LimitError(
                f"The sheet {name!r} of {self.name} spans over 100 million cells, which is the "
                "limit. Delete any stray cell far from the table (Ctrl+End finds the last one), "
                "or save the table as CSV."
            ) from error
        if sheet.start is None:
            return {}, []
        top, left = sheet.start
        grid = {}
        for row, cells in enumerate(sheet.to_python(empty_as_none=True), top):
            if cells.count(None) < len(cells) and not all(map(_is_blank, cells)):
                grid[row] = cells
        merged = []
        for (first, start), (last, end) in [] if is_ods else sheet.merged_cell_ranges:
            columns = range(start - left, min(end - left + 1, sheet.width))
            if first in grid and start >= left and columns:
                merged.append(([row for row in range(first, last + 1) if row in grid], columns))
        return grid, merged

    def _refuse_merged_ods(self, position: int, name: str) -> None:
        """The library does not report the merged ranges of this format."""
        with zipfile.ZipFile(self.name) as archive:
            sheets = archive.read("content.xml").split(b"<table:table ")[1:]
        if re.search(rb'number-rows-spanned="(?!1")', b"".join(sheets[position : position + 1])):
            raise InputError(
                f"The sheet {name!r} of {self.name} has cells that are merged across rows. "
                "Save it as .xlsx, where each fills its range."
            )


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(_spelt, row)) for row in rows[:HEADER_ROWS]]


def _column(cells: Sequence[Any]) -> pa.Array:
    """An error such as #DIV/0! arrives as an empty text."""
    values = [None if cell == "" else cell for cell in cells]
    if set(map(type, values)) <= {int, float, type(None)}:
        return buffers.from_floats(np.array(values, float))
    return from_objects(values, _spelt)


def _spelt(cell: Any) -> str:
    """Saved models hold these spellings as the names of columns and levels."""
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case float():
            return str(int(cell)) if cell.is_integer() else repr(cell)
        case datetime.date() if not isinstance(cell, datetime.datetime):
            return f"{cell} 00:00:00"
        case datetime.timedelta():
            return str(_DAY_ZERO + cell)
        case datetime.time():
            return str(datetime.datetime.combine(_DAY_ZERO, cell))
    return str(cell)
