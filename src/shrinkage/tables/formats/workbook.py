"""The reader of spreadsheets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.formats.part import (
    checked_header,
    empty_file,
    explaining_errors,
    without_empty_rows,
)
from shrinkage.tables.header import HEADER_ROWS, find_header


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
            raise empty_file(self.name)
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
