"""What every reader provides: a header, and rows in batches, uninterpreted."""

import csv
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.arrays import Mask
from shrinkage.errors import InputError, LimitError
from shrinkage.tables import buffers
from shrinkage.tables.header import Header
from shrinkage.tables.options import MAX_COLUMNS

BATCH_CELLS = 2_000_000
_CHECKED_BYTES = 1 << 16


# Returns the columns of one batch. Any thread may call it, so slow parsing belongs inside.
Load = Callable[[], list[pa.Array]]


class Part(Protocol):
    name: str
    header: Header
    # Whether the file's layout suggests a decimal comma, so that 1.234 may be a thousand and more.
    continental: bool
    n_rows: int | None  # if it is known without reading them

    def read(self, positions: list[int]) -> Iterator[Load]:
        """The columns at these positions, a batch at a time."""


def checked_header(written: Sequence[object], name: str, index: Sequence[str] = ()) -> Header:
    if len(written) > MAX_COLUMNS:
        raise LimitError(
            f"{name} has {len(written):,} columns and the limit is {MAX_COLUMNS:,}; "
            "pass so wide a matrix to the array estimators."
        )
    return Header(written, index)


def batch_rows(columns: int) -> int:
    """Each column of a batch has a fixed cost, so a very wide table gets larger batches."""
    cells = BATCH_CELLS * min(1 + columns // 1000, 12)
    return max(256, min(1 << 17, cells // max(columns, 1)))


@contextmanager
def explaining_errors(name: str, remedy: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError, csv.Error, *errors) as error:
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"Cannot read {name}: {cause}. {remedy}") from error


def empty_rows(columns: list[pa.Array]) -> Mask:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if column.type == pa.float64():
            empty &= ~buffers.is_valid(column)
        else:
            empty &= buffers.to_codes(pc.binary_length(pc.utf8_trim_whitespace(column))) <= 0
        if not empty.any():
            break
    return empty


def without_empty_rows(columns: list[pa.Array], positions: list[int]) -> list[pa.Array]:
    if not (empty := empty_rows(columns)).any():
        return [columns[position] for position in positions]
    filled = buffers.from_mask(~empty)
    return [columns[position].filter(filled) for position in positions]


class EmptyFile(InputError):
    def __str__(self) -> str:
        return f"{self.args[0]} is empty; it needs a header row and rows of data."


class Stamp(NamedTuple):
    """A file as it was when its header was read. The checksum sees what a coarse clock misses."""

    name: str
    size: int
    modified: int
    checksum: int

    @classmethod
    def of(cls, name: str) -> "Stamp":
        with open(name, "rb") as file:
            status, start = os.fstat(file.fileno()), file.read(_CHECKED_BYTES)
            file.seek(max(len(start), status.st_size - _CHECKED_BYTES))
            checksum = zlib.crc32(start + file.read(_CHECKED_BYTES))
        return cls(name, status.st_size, status.st_mtime_ns, checksum)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Refuse a file that changed before or during a pass, which may be why the pass failed."""
        self.check()
        try:
            yield
        except InputError:
            self.check()
            raise
        self.check()

    def check(self) -> None:
        with explaining_errors(self.name, "It was there when the run began; run again."):
            if Stamp.of(self.name) != self:
                raise InputError(f"{self.name} changed while it was being read. Run again.")
