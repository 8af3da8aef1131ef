"""Write every input row back, with new columns beside its own."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.cells import as_text
from shrinkage.tables.formats import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from shrinkage.tables.table import Batch, Table

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = r"^ *(?:[+-][$€£]?[.,]?\d[\d.,' \x{a0}\x{202f}]*(?:[eE][+-]?\d+)?[%€]?|-+) *$"


def refuse_input(path: str | os.PathLike[str], inputs: Sequence[Path]) -> None:
    path = Path(path).expanduser()
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, which is never overwritten; choose another name.")


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block succeeds. Never an input's."""
    path = Path(path).expanduser().resolve()
    refuse_input(path, inputs)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; choose another name.")
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        temporary.touch(exist_ok=False)
        if path.exists():
            temporary.chmod(path.stat().st_mode)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check its folder."
        ) from error
    finally:
        if temporary.exists():
            temporary.unlink()


def write_table(
    destination: Any,
    table: Table,
    added: Sequence[str],
    results: Iterable[tuple[Batch, Sequence[Any]]],
) -> tuple[str, ...]:
    """Write each batch of all the table's columns, followed by its values of the `added` ones.

    `destination` is a path (CSV, TSV, either gzipped, or Parquet), written atomically, or a binary
    stream, which gets CSV. Returns the added names: one that the table already has gets a number.
    """
    taken = set(table.header.names)
    names = tuple(_free_name(name, taken) for name in added)
    batches = ([*batch.columns.values(), *map(_as_column, values)] for batch, values in results)
    header = [*table.header.written, *names]
    if not isinstance(destination, str | os.PathLike):
        _write_text(destination, header, batches, ",")
        return names
    name = Path(destination).name.lower()
    if name.endswith((*WORKBOOK_SUFFIXES, ".json", ".html")):
        raise InputError(f"--output is {name!r}; use a name ending in .csv, .tsv or .parquet.")
    with replacing(destination, table.paths) as temporary:
        if name.endswith(PARQUET_SUFFIXES):
            _write_parquet(temporary, [*table.header.names, *names], batches)
        else:
            compression = "gzip" if name.endswith(".gz") else None
            separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
            with pa.output_stream(str(temporary), compression) as stream:
                _write_text(stream, header, batches, separator)
    return names


def _as_column(values: Any) -> pa.Array:
    """Numbers, or classes as booleans or text."""
    if values.dtype == object:
        return buffers.from_texts(values.tolist())
    return buffers.from_mask(values) if values.dtype == bool else buffers.from_floats(values)


def _free_name(name: str, taken: set[str]) -> str:
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def _write_parquet(path: Path, names: list[str], batches: Iterator[list[pa.Array]]) -> None:
    from pyarrow import parquet

    first = pa.record_batch(next(batches, [pa.nulls(0)] * len(names)), names=names)
    with parquet.ParquetWriter(str(path), first.schema) as writer:
        writer.write_batch(first)
        for columns in batches:
            try:
                writer.write_batch(pa.record_batch(columns, names=names).cast(first.schema))
            except pa.ArrowException as error:
                raise InputError(
                    f"The input files give a column two types ({error}); write a CSV file."
                ) from error


def _write_text(
    stream: Any, header: list[str], batches: Iterator[list[pa.Array]], separator: str
) -> None:
    stream.write(_lines([buffers.from_texts([name]) for name in header], separator))
    for columns in batches:
        stream.write(_lines(columns, separator))


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    """Rows of text, quoted only where needed. Arrow's own writer would quote every text cell."""
    empty, between, newline = buffers.from_texts(["", separator, "\n"])
    texts = [pc.coalesce(as_text(column), empty) for column in columns]
    # All the words go through each kernel at once, since a wide table has many short columns.
    if words := [at for at, column in enumerate(columns) if not pa.types.is_floating(column.type)]:
        cells, rows = _escaped(pa.concat_arrays([texts[at] for at in words])), len(columns[0])
        for count, at in enumerate(words):
            texts[at] = cells.slice(count * rows, rows)
    lines = pc.binary_join_element_wise(*texts, between)
    return buffers.to_bytes(pc.binary_join_element_wise(lines, newline, empty))[0].tobytes()


def _escaped(cells: pa.Array) -> pa.Array:
    empty, quote, apostrophe = buffers.from_texts(["", '"', "'"])
    formula = pc.match_substring_regex(cells, _FORMULA)
    if formula.true_count:
        formula = pc.and_not(formula, pc.match_substring_regex(cells, _HARMLESS))
        cells = pc.if_else(formula, pc.binary_join_element_wise(apostrophe, cells, empty), cells)
    # Any separator is quoted, because a spreadsheet may split the line at another one than ours.
    special = pc.match_substring_regex(cells, '[",;\t\r\n]')
    if not special.true_count:
        return cells
    quoted = pc.binary_join_element_wise(
        quote, pc.replace_substring(cells, '"', '""'), quote, empty
    )
    return pc.if_else(special, quoted, cells)
