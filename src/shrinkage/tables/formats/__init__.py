"""One reader for each file format. A new one is a `Part`, and a suffix that `open_file` knows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from shrinkage.tables.formats.folder import Partition, files_under
from shrinkage.tables.formats.parquet import ParquetFile
from shrinkage.tables.formats.part import EmptyFile, Part
from shrinkage.tables.formats.text import COMPRESSIONS, TextFile
from shrinkage.tables.formats.workbook import Workbook
from shrinkage.tables.options import Options

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT_SUFFIXES = [kind + packed for kind in (".csv", ".tsv") for packed in ("", *COMPRESSIONS)]
_SUFFIXES = (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, *_TEXT_SUFFIXES)


def open_file(
    path: Path, wanted: Sequence[str], options: Options, old_numbers: Mapping[str, float]
) -> list[Part]:
    if not path.stat().st_size:
        raise EmptyFile(str(path))
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return list(ParquetFile(path, old_numbers).pieces())
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return [Workbook(path, wanted, options)]
    return [TextFile(path, wanted, options)]


def open_folder(
    folder: Path, wanted: Sequence[str], options: Options, old_numbers: Mapping[str, float]
) -> tuple[list[Part], list[Path]]:
    """The parts, and the files that they read. A job that had no rows may leave an empty file."""
    files = files_under(folder, _SUFFIXES)
    parts: list[Part] = []
    for file, cells in files.items():
        with suppress(EmptyFile):
            own = open_file(file, wanted, options, old_numbers)
            parts += [Partition(part, cells) for part in own]
    if not parts:
        raise EmptyFile(f"Each file in {folder}")
    return [part for part in parts if part.n_rows != 0] or parts[:1], list(files)
