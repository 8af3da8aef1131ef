"""Cut separated text into blocks of whole rows, and parse one block.

A double quote opens a cell only at the cell's start, so `12" wide` is plain text. Each block can be
parsed by itself, on any thread. Arrow is never given a Python object or callback, because its own
threads may release one while the interpreter is exiting, which aborts the process.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.tables import buffers
from shrinkage.tables.formats.subheader import is_numeric

MAX_ROW_BYTES = 64 << 20
_TAIL_BYTES = 1 << 16


class BadRow(Exception):
    """What is wrong with the row that starts after `line` lines of a block."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def split_rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of lines up to its end."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((row, reader.line_num) for row in reader)


def blocks(stream: Any, separator: str, size: int) -> Iterator[bytes]:
    """The stream's rows, about `size` bytes at a time."""
    rest = b""
    while more := stream.read(size):
        data = rest + more
        end = _end_of_rows(data, separator)
        rest = data[end:]
        if end:
            yield data[:end]
        if len(rest) > MAX_ROW_BYTES:
            raise BadRow(0, f"takes over {MAX_ROW_BYTES >> 20} MB. Look for an open double quote.")
    if _end_of_rows(rest + b"\n", separator) <= len(rest):
        first = rest.splitlines()[0][:80].decode(errors="replace")
        raise BadRow(
            0,
            f"has a double quote that is never closed, so the rows after it would be lost: "
            f"{first!r}. Close or delete the quote.",
        )
    if rest:
        yield rest + b"\n"


def _end_of_rows(data: bytes, separator: str) -> int:
    """The position after the last line end that lies outside quotes. `data` starts a row."""
    if b'"' not in data:
        last = data.rfind(b"\n")
        return max(last, data.rfind(b"\r", last + 1)) + 1
    cell = rf'(?: *+"(?:[^"]++|"")*+"|(?! *+"))[^{separator}\r\n]*+'
    rows = re.compile(rf"(?:{cell}(?:[{separator}]{cell})*+[\r\n])*+".encode())
    # A quote that follows text and ends a cell leaves no quote open, whatever came before it.
    # Starting at one near the end saves reading the whole block.
    closing = re.compile(rf'[^" {separator}\r\n]"[{separator}\r\n]'.encode())
    anchor = closing.search(data, max(0, len(data) - _TAIL_BYTES))
    for start in (anchor.end(), 0) if anchor else (0,):
        if (found := rows.match(data, start)) and found.end() > start:
            return found.end()
    return 0


def parse(block: bytes, separator: str, width: int, numeric: Sequence[int]) -> list[pa.Array]:
    """A block's columns, as text. `numeric` are the positions that usually hold numbers."""
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(width)))
    copy = pa.allocate_buffer(len(block))
    pa.FixedSizeBufferWriter(copy).write(block)
    quoted = b'"' in block
    try:
        table = arrow_csv.read_csv(
            copy,
            arrow_csv.ReadOptions(column_names=names, block_size=len(block), use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    except pa.ArrowInvalid:
        columns = _parse_loosely(block.decode(), separator, width)
    if quoted and any(_has_many_lines(column, separator, width) for column in columns):
        _refuse_swallowed_rows(block.decode(), separator, width, numeric)
    return columns


def _parse_loosely(text: str, separator: str, width: int) -> list[pa.Array]:
    """Slower than Arrow, but it allows spaces before a quote, and empty rows of any length."""
    rows, start = [], 0
    for row, end in split_rows(text, separator):
        if len(row) >= width and not "".join(row[width:]).strip():
            rows.append(row[:width])
        elif "".join(row).strip().strip("\x1a"):  # Old DOS programs end a file with this mark.
            shown = separator.join(row)[:80]
            advice = f"; a cell that holds {separator!r} needs double quotes" * (len(row) > width)
            raise BadRow(
                start,
                f"has {len(row)} cells, but the header has {width}: {shown!r}. "
                f"Mend or delete the row{advice}.",
            )
        start = end
    return [buffers.from_texts([row[at] for row in rows]) for at in range(width)]


def _has_many_lines(column: pa.Array, separator: str, width: int) -> bool:
    """Whether a cell has a line end, and enough separators to hold another row."""
    data = buffers.to_bytes(column)[0]
    if not data.size or data.min() > ord("\r"):
        return False
    broken = column.filter(pc.match_substring_regex(column, "[\r\n]"))
    return bool((buffers.to_codes(pc.count_substring(broken, separator)) >= width - 1).any())


def _refuse_swallowed_rows(text: str, separator: str, width: int, numeric: Sequence[int]) -> None:
    """Two stray quotes make one cell of all the rows between them.

    Such a cell is told from a real one of several lines by its lines: read without the quotes, most
    of them have the header's number of cells, with numbers where the other rows have numbers.
    """

    def is_row(line: str) -> bool:
        cells = line.split(separator)
        if len(cells) != width:
            return False
        if not numeric:  # Prose has a space after each comma, and a table seldom does.
            return width > 1 and f"{separator} " not in line
        filled = [cells[at] for at in numeric if cells[at].strip()]
        return 2 * sum(map(is_numeric, filled)) > len(filled)

    start = 0
    for row, end in split_rows(text, separator):
        if end > start + 1:
            first, *others = re.split("[\r\n]+", separator.join(row).rstrip("\r\n"))
            if others and 2 * sum(map(is_row, others)) >= len(others):
                raise BadRow(
                    start,
                    f"opens a double quote that stays open for {end - start:,} lines, so the rows "
                    f"on them would be lost: {first[:80]!r}. Close or delete the quote.",
                )
        start = end
