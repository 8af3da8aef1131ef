"""The reader of CSV and TSV files, compressed or not."""

import codecs
import io
import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables.formats import records
from shrinkage.tables.formats.part import (
    EmptyFile,
    Load,
    Stamp,
    checked_header,
    explaining_errors,
    without_empty_rows,
)
from shrinkage.tables.formats.subheader import further_rows, numeric_positions
from shrinkage.tables.header import HEADER_ROWS, find_header
from shrinkage.tables.options import Options

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
BLOCK_BYTES = 8 << 20
_PREFIX_BYTES = 4 << 20
_ENCODINGS = ["ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class _Top(NamedTuple):
    """The first rows under one separator. Each row of `body` comes with its last line's number."""

    fit: tuple[int, bool, int]
    separator: str
    names: list[str]
    header_lines: int
    body: list[tuple[list[str], int]]


class TextFile:
    """Comma, semicolon, tab or bar separated text, perhaps compressed."""

    _REMEDY = "Save it as a UTF-8 CSV file with one header row."
    n_rows: int | None = None

    def __init__(self, path: Path, wanted: Sequence[str], options: Options) -> None:
        self.name = str(path)
        self._compression = COMPRESSIONS.get(path.suffix.lower())
        with explaining_errors(self.name, self._REMEDY):
            self._stamp = Stamp.of(self.name)
            with pa.input_stream(self.name, self._compression) as stream:
                prefix = stream.read(_PREFIX_BYTES + 4)  # With the rest of the last character.
            self._encoding = _encoding_of(prefix)
            lines = _first_lines(prefix, self._encoding)
            text = "".join(lines)
            # A separator that no line holds can only mean a file of one column.
            separators = dict.fromkeys([*(mark for mark in ",;\t|" if mark in text), ";"])
            top = max((_top(text, mark, wanted) for mark in separators), key=lambda top: top.fit)
        if not top.names:
            raise EmptyFile(self.name)
        self.header = checked_header(top.names, self.name)
        self.continental = top.separator == ";" and len(top.names) > 1
        rows = [row for row, _ in top.body]
        skipped = further_rows(self.header, rows, wanted, options, self.name)
        self._separator, self._numeric = top.separator, numeric_positions(rows[skipped:])
        self._skipped_lines = top.body[skipped - 1][1] if skipped else top.header_lines
        self._skipped_bytes = len("".join(lines[: self._skipped_lines]).encode())
        # The work on each column of a block has a fixed cost, which enough rows must repay.
        cell_bytes = len(text) / len(lines) / len(top.names)
        self._block_bytes = int(
            BLOCK_BYTES * min(max(cell_bytes / 4, 1 + (len(top.names) > 2000)), 3)
        )

    def read(self, positions: list[int], decimals: Collection[str] = ()) -> Iterator[Load]:
        """The columns named in `decimals`, which may grow meanwhile, may come as numbers."""
        count = 0
        with self._stamp.unchanged(), explaining_errors(self.name, self._REMEDY):
            try:
                for block in self._blocks():
                    typed = [self.header.positions[name] for name in decimals]
                    yield partial(self._parse, block, count, positions, typed)
                    count += 1
            except records.BadRow as bad:
                yield partial(self._refuse, bad, count)  # A fault in an earlier block comes first.

    def _parse(
        self, block: pa.Buffer, number: int, positions: list[int], decimals: list[int]
    ) -> list[pa.Array]:
        try:
            with explaining_errors(self.name, self._REMEDY):
                width = len(self.header.names)
                columns = records.parse(block, self._separator, width, self._numeric, decimals)
        except records.BadRow as bad:
            self._refuse(bad, number)
        return without_empty_rows(columns, positions)

    def _refuse(self, bad: records.BadRow, block_number: int) -> NoReturn:
        self._stamp.check()
        line = self._lines_in(block_number) + bad.line + 1
        raise InputError(f"Row {line:,} of {self.name} {bad.problem}") from None

    def _blocks(self) -> Iterator[pa.Buffer]:
        with pa.input_stream(self.name, self._compression) as stored:
            stream = pa.transcoding_input_stream(stored, self._encoding, "utf-8")
            stream.read(self._skipped_bytes)
            yield from records.blocks(stream, self._separator, self._block_bytes)

    def _lines_in(self, n_blocks: int) -> int:
        """The lines of the file up to the end of so many blocks. Only an error needs them."""
        lines, previous = self._skipped_lines, b""
        for block in map(bytes, itertools.islice(self._blocks(), n_blocks)):
            lines += len(block.splitlines()) - (previous + block[:1] == b"\r\n")
            previous = block[-1:]
        return lines


def _encoding_of(prefix: bytes) -> str:
    import chardet

    found = chardet.detect(prefix, max_bytes=_PREFIX_BYTES, include_encodings=_ENCODINGS)
    # ASCII is a part of UTF-8. chardet gives it no name when it is padded with NUL.
    return "utf-8" if found["encoding"] in ("ascii", None) else str(found["encoding"])


def _first_lines(prefix: bytes, encoding: str) -> list[str]:
    # The prefix may end inside a character, which this decoder holds back.
    text = codecs.getincrementaldecoder(encoding)().decode(prefix)
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEADER_ROWS + 1))
    if len(lines) > HEADER_ROWS or (len(prefix) > _PREFIX_BYTES and len(lines) > 1):
        lines.pop()  # It may be cut short.
    return lines


def _top(text: str, separator: str, wanted: Sequence[str]) -> _Top:
    parsed = list(records.split_rows(text.removeprefix("\ufeff"), separator))
    position, found = find_header([row for row, _ in parsed], wanted)
    if found < 0:
        return _Top((found, False, 0), separator, [], 0, [])
    names, header_lines = parsed[position]
    body = [(row, line) for row, line in parsed[position + 1 :] if "".join(row).strip()]
    rows = [row for row, _ in body] or [names]
    # Either the header or the rows may end in a spare separator.
    if all(len(row) == len(names) + 1 and not row[-1].strip() for row in rows) and len(names) > 1:
        names = [*names, ""]
    elif len(rows[0]) == len(names) - 1 and not names[-1].strip():
        names = names[:-1]
    fit = (found, len(rows[0]) == len(names), len(names))
    return _Top(fit, separator, names, header_lines, body)
