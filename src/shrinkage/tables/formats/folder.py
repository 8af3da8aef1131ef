"""A folder as one table: its files in order, and the columns that its subfolders' names hold."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.formats.part import Load, Part, explaining_errors
from shrinkage.tables.header import Header

# These formats keep replaced and deleted rows in their folder; only their log tells them apart.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def files_under(folder: Path, suffixes: tuple[str, ...]) -> dict[Path, dict[str, str]]:
    """The files in natural order, each with the cells that its subfolders' names give it."""
    from pyarrow import dataset, fs

    root = folder.absolute()
    settings = dataset.FileSystemFactoryOptions(
        root.as_posix(), dataset.HivePartitioning.discover(), False, [".", "_", "~$"]
    )
    with explaining_errors(str(folder), "Check its links and permissions."):
        selector = fs.FileSelector(root.as_posix(), recursive=True)
        # Discovery opens no file, so the format does not matter.
        factory = dataset.FileSystemDatasetFactory(
            fs.LocalFileSystem(), selector, dataset.CsvFileFormat(), settings
        )
        names = factory.inspect(fragments=0).names
        found = factory.finish(pa.schema(dict.fromkeys(names, pa.string())))
        keys = {
            folder / Path(file.path).relative_to(root): file.partition_expression
            for file in found.get_fragments()
            if file.path.lower().endswith(suffixes)
        }
    if not keys:
        raise InputError(f"The folder {folder} holds no CSV, TSV, Parquet or xlsx file.")
    # A file that links lead to twice is read once, under its own name if that is among them.
    distinct: dict[Path, Path] = {}
    for file in sorted(keys, key=lambda file: file.absolute() != file.resolve()):
        distinct.setdefault(file.resolve(), file)
    _refuse_versioned(distinct)
    files = sorted(distinct.values(), key=_natural)
    cells = [dataset.get_partition_keys(keys[file]) for file in files]
    shared = [name for name in names if all(name in own for own in cells)]
    return {
        file: {name: own[name] or "" for name in shared}
        for file, own in zip(files, cells, strict=True)
    }


def _natural(path: Path) -> list[tuple[str, int]]:
    """part.2 comes before part.10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]


def _refuse_versioned(files: Iterable[Path]) -> None:
    for parent in {parent for file in files for parent in file.parents}:
        for log, kind in _LOGS.items():
            if any(parent.glob(log)):
                raise InputError(
                    f"{parent} is a table in the {kind} format, whose files may hold replaced and "
                    f"deleted rows. Read it with a {kind} library, and pass the frame or save it "
                    "as plain Parquet."
                )


class Partition:
    """A file under `year=2024/`, where pandas and Spark put a column that they split by."""

    def __init__(self, part: Part, cells: dict[str, str]) -> None:
        self.name, self.continental, self.n_rows = part.name, part.continental, part.n_rows
        cells = {name: cell for name, cell in cells.items() if name not in part.header}
        self.header = Header([*part.header.written, *cells], part.header.index)
        self._part, self._cells = part, dict(enumerate(cells.values(), len(part.header.names)))

    def read(self, positions: list[int]) -> Iterator[Load]:
        stored = [position for position in positions if position not in self._cells] or [0]

        def with_cells(load: Load) -> list[pa.Array]:
            columns = dict(zip(stored, load(), strict=True))
            for position, cell in self._cells.items():
                columns[position] = pa.repeat(
                    buffers.from_texts([cell])[0], len(columns[stored[0]])
                )
            return [columns[position] for position in positions]

        return (partial(with_cells, load) for load in self._part.read(stored))
