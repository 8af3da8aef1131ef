"""The reader of CSV and TSV files, gzipped or not."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables.formats.part import (
    checked_header,
    empty_file,
    explaining_errors,
    without_empty_rows,
)
from shrinkage.tables.header import HEADER_ROWS, find_header

_PREFIX_BYTES = 4 << 20


class TextFile:
    """Comma, semicolon, tab or bar separated text, perhaps compressed."""

    _REMEDY = "Save it as a UTF-8 CSV file with one header row."
    n_rows: int | None = None

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        from charset_normalizer import from_bytes

        self.name = str(path)
        self._compression = "gzip" if path.suffix.lower() == ".gz" else None
        with explaining_errors(self.name, self._REMEDY):
            with pa.input_stream(self.name, self._compression) as stream:
                prefix = stream.read(_PREFIX_BYTES)
            if len(prefix) == _PREFIX_BYTES:
                # Cut between characters: after a line, and at an even length for UTF-16.
                end = prefix.rfind(b"\n") + 1
                prefix = prefix[: end + (end % 2 if b"\0" in prefix else 0)] or prefix
            match = from_bytes(
                prefix, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9
            ).best()
            if match is None:
                raise InputError(f"{path} is not text in a known encoding. {self._REMEDY}")
            self._encoding = "utf8" if match.encoding == "utf_8" else match.encoding
            lines = list(itertools.islice(io.StringIO(str(match), None), HEADER_ROWS))
            # A separator that no line holds can only mean a file of one column.
            separators = [mark for mark in ",;\t|" if any(mark in line for line in lines)]
            layouts = [
                self._layout(lines, mark, wanted) for mark in dict.fromkeys([*separators, ";"])
            ]
        _, self._separator, self._skip, names = max(layouts, key=lambda layout: layout[0])
        if not names:
            raise empty_file(self.name)
        self.header = checked_header(names, self.name)
        self.continental = self._separator == ";" and len(names) > 1

    @staticmethod
    def _layout(
        lines: list[str], separator: str, wanted: Sequence[str]
    ) -> tuple[tuple[int, bool, int], str, int, list[str]]:
        """How well a separator fits; then itself, the lines before the data, and the header."""
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            parsed = [(row, reader.line_num) for row in reader]
        except csv.Error:  # With the wrong separator a long line is one oversized cell.
            parsed = []
        position, found = find_header([row for row, _ in parsed], wanted)
        if found < 0:
            return (found, False, 0), separator, 0, []
        names, skip = parsed[position]
        body = [row for row, _ in parsed[position + 1 :] if "".join(row).strip()] or [names]
        # Either the header or the rows may end in a spare separator.
        if (
            all(len(row) == len(names) + 1 and not row[-1].strip() for row in body)
            and len(names) > 1
        ):
            names = [*names, ""]
        elif len(body[0]) == len(names) - 1 and not names[-1].strip():
            names = names[:-1]
        return (found, len(body[0]) == len(names), len(names)), separator, skip, names

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        from pyarrow import csv as arrow_csv

        ragged = []

        def skip_if_empty(row: Any) -> str:
            if not row.text.replace(self._separator, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        names = list(self.header.names)
        read = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=self._skip,
            encoding=self._encoding,
            block_size=min(max(4 << 20, 4096 * len(names)), 16 << 20),
            use_threads=False,
        )
        parse = arrow_csv.ParseOptions(
            delimiter=self._separator, newlines_in_values=True, invalid_row_handler=skip_if_empty
        )
        convert = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            with (
                explaining_errors(self.name, self._REMEDY),
                pa.input_stream(self.name, self._compression) as stream,
                arrow_csv.open_csv(stream, read, parse, convert) as reader,
            ):
                for batch in reader:
                    if batch.num_rows:
                        self._refuse_open_quote(batch.columns[-1][-1].as_py())
                        yield without_empty_rows(batch.columns, positions)
        except InputError as error:
            if ragged:
                row = ragged[0]
                raise InputError(
                    f"Row {row.number} of {self.name} has {row.actual_columns} cells, but the "
                    f"header has {row.expected_columns}: {row.text[:80]!r}. Mend or delete the "
                    f"row; a cell that holds {self._separator!r} needs double quotes."
                ) from error
            # These two mean a header with no rows.
            if "Empty CSV file" not in str(error) and "Could not skip" not in str(error):
                raise

    def _refuse_open_quote(self, last_cell: str) -> None:
        """Arrow lets a quote that is never closed swallow the rest of the file."""
        first, *others = last_cell.strip().splitlines() or [""]
        separators = len(self.header.names) - 1
        if others and all(line.count(self._separator) >= separators for line in others if line):
            raise InputError(
                f"In {self.name}, the double quote before {first[:60]!r} is never closed, so the "
                "rows after it would be lost. Close or delete it."
            )
