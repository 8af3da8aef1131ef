"""One reader for each file format. A new one is a `Part`, and a suffix that `open_file` knows."""

from collections.abc import Sequence
from pathlib import Path

from shrinkage.tables.formats.folder import Partition, cells_in_names, files_under
from shrinkage.tables.formats.parquet import ParquetFile
from shrinkage.tables.formats.part import Part
from shrinkage.tables.formats.text import TextFile
from shrinkage.tables.formats.workbook import Workbook

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SUFFIXES = (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def open_file(path: Path, wanted: Sequence[str], sheet: str | int | None) -> list[Part]:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return list(ParquetFile(path).pieces())
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return [Workbook(path, wanted, sheet)]
    return [TextFile(path, wanted)]


def open_folder(
    folder: Path, wanted: Sequence[str], sheet: str | int | None
) -> tuple[list[Part], list[Path]]:
    """The parts, and the files that they read."""
    files = files_under(folder, _SUFFIXES)
    parts: list[Part] = [
        Partition(part, cells)
        for file, cells in zip(files, cells_in_names(folder, files), strict=True)
        for part in open_file(file, wanted, sheet)
    ]
    return parts, files
