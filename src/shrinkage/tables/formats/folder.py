"""A folder as one table: its files in order, and the columns that its subfolders' names hold."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.formats.part import Part
from shrinkage.tables.header import Header

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    def natural(path: Path) -> list[tuple[str, int]]:
        """part.2 comes before part.10."""
        pieces = re.findall(r"(\D*)(\d*)", str(path))
        return [(text, int(digits or -1)) for text, digits in pieces]

    files = [
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(suffixes)
        and path.is_file()
        and not any(step.startswith((".", "_", "~$")) for step in path.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"The folder {folder} holds no CSV, TSV, Parquet or xlsx file.")
    return sorted(files, key=natural)


def cells_in_names(folder: Path, files: list[Path]) -> list[dict[str, str]]:
    """For each file, what its subfolders say of the columns that those of every file name."""
    steps = (file.relative_to(folder).parent.parts for file in files)
    found = [[map(unquote, name.split("=", 1)) for name in own if "=" in name] for own in steps]
    cells = [{name: cell.replace(_NO_VALUE, "") for name, cell in pairs} for pairs in found]
    shared = set(cells[0]).intersection(*cells)
    return [{name: cell for name, cell in own.items() if name in shared} for own in cells]


class Partition:
    """A file under `year=2024/`, where pandas and Spark put a column that they split by."""

    def __init__(self, part: Part, cells: dict[str, str]) -> None:
        self.name, self.continental, self.n_rows = part.name, part.continental, part.n_rows
        cells = {name: cell for name, cell in cells.items() if name not in part.header}
        self.header = Header([*part.header.written, *cells])
        self._part, self._cells = part, dict(enumerate(cells.values(), len(part.header.names)))

    def read(self, positions: list[int]) -> Iterator[list[pa.Array]]:
        stored = [position for position in positions if position not in self._cells] or [0]
        for batch in self._part.read(stored):
            columns = dict(zip(stored, batch, strict=True))
            for position, cell in self._cells.items():
                columns[position] = pa.repeat(buffers.from_texts([cell])[0], len(batch[0]))
            yield [columns[position] for position in positions]
