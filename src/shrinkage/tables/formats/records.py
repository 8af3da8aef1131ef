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

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.tables import buffers
from shrinkage.tables.formats.part import empty_rows
from shrinkage.tables.formats.subheader import is_numeric
from shrinkage.tables.spelling import MISSING

MAX_ROW_BYTES = 64 << 20
_TAIL_BYTES = 1 << 16
_NULLS = [*MISSING, *map(str.upper, MISSING), "NaN"]


class BadRow(Exception):
    """What is wrong with the row that starts after `line` lines of a block."""

    def __init__(self, line: int, problem: str) -> None:
        self.line, self.problem = line, problem


def split_rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of lines up to its end."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((row, reader.line_num) for row in reader)


def blocks(stream: Any, separator: str, size: int) -> Iterator[pa.Buffer]:
    """The stream's rows, about `size` bytes at a time, in memory that Arrow owns."""
    data, rest = bytearray(), bytearray()
    while True:
        # One array is filled again and again, since fresh memory is slow to touch.
        if len(data) < len(rest) + size // 2 + 1:
            data = bytearray(len(rest) + size)
        data[: len(rest)] = rest
        count = stream.readinto(memoryview(data)[len(rest) :])
        if not count:
            break
        del data[len(rest) + count :]
        end = _end_of_rows(data, separator)
        rest = data[end:]
        if end:
            yield _copied(data, end)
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
        yield _copied(rest + b"\n", len(rest) + 1)


def _copied(data: bytearray, size: int) -> pa.Buffer:
    block = pa.allocate_buffer(size)
    np.frombuffer(block, np.uint8)[:] = np.frombuffer(data, np.uint8, size)
    return block


def _end_of_rows(data: bytearray, separator: str) -> int:
    """The position after the last line end that lies outside quotes. `data` starts a row."""
    if b'"' not in data:
        last = data.rfind(b"\n")
        return max(last, data.rfind(b"\r", last + 1)) + 1
    # Repeated groups are atomic, since before Python 3.11.5 a failed repeat could keep its bytes.
    cell = rf'(?: *+"(?>[^"]++|"")*+"|(?! *+"))[^{separator}\r\n]*+'
    rows = re.compile(rf"(?>{cell}(?>[{separator}]{cell})*+[\r\n])*+".encode())
    # A quote that follows text and ends a cell leaves no quote open, whatever came before it.
    # Starting at one near the end saves reading the whole block.
    closing = re.compile(rf'[^" {separator}\r\n]"[{separator}\r\n]'.encode())
    anchor = closing.search(data, max(0, len(data) - _TAIL_BYTES))
    for start in (anchor.end(), 0) if anchor else (0,):
        if (found := rows.match(data, start)) and found.end() > start:
            return found.end()
    return 0


def parse(
    block: pa.Buffer,
    separator: str,
    width: int,
    numeric: Sequence[int],
    decimals: Sequence[int] = (),
) -> list[pa.Array]:
    """A block's columns, as text. `numeric` are the positions that usually hold numbers.

    The columns at `decimals` come as numbers, which is quicker, if all their cells are plain.
    """
    from pyarrow import csv as arrow_csv

    types = dict.fromkeys(map(str, range(width)), pa.string())
    types |= dict.fromkeys(map(str, decimals), pa.float64())
    data = np.frombuffer(block, np.uint8)
    quoted = bool((data == ord('"')).any())
    # Arrow is a third faster on pieces that fit the cache, unless it must mind quotes to cut them.
    piece = len(block) if quoted else max(1 << 20, 1024 * width)
    try:
        table = arrow_csv.read_csv(
            block,
            arrow_csv.ReadOptions(column_names=list(types), block_size=piece, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char='"' if quoted else False, newlines_in_values=quoted
            ),
            arrow_csv.ConvertOptions(
                check_utf8=bool(data.max() > 127), column_types=types, null_values=_NULLS
            ),
        )
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    except pa.ArrowInvalid:
        columns = [] if decimals else _parse_loosely(str(block, "utf-8"), separator, width)
    if decimals and not (columns and _needs_no_text(columns, decimals)):
        return parse(block, separator, width, numeric)
    texts = (column for column in columns if column.type == pa.string())
    if quoted and any(_has_many_lines(column, separator, width) for column in texts):
        _refuse_swallowed_rows(str(block, "utf-8"), separator, width, numeric)
    return columns


def _needs_no_text(columns: list[pa.Array], decimals: Sequence[int]) -> bool:
    """Arrow takes `inf` for a number, and its nulls do not tell an empty row from a row of `NA`."""
    is_finite = (np.isfinite(pc.sum(columns[at], min_count=0).as_py()) for at in decimals)
    return all(is_finite) and not empty_rows(columns).any()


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
