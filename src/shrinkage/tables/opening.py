"""Open whatever the user calls a table: a file, a folder or a frame, here or on a cluster."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shrinkage.errors import InputError
from shrinkage.tables.formats import open_file, open_folder
from shrinkage.tables.formats.frame import Frame
from shrinkage.tables.options import Options
from shrinkage.tables.table import Table


@dataclass(frozen=True)
class OnCluster:
    """A file or folder that the workers of the active Dask client read, under the same path."""

    path: str | os.PathLike[str]


def open_table(
    source: Any,
    wanted: Sequence[str] = (),
    options: Options | None = None,
    *,
    first_row: int = 0,
    old_numbers: Mapping[str, float] = {},
) -> Table:
    """Open a file, a folder of files, or a pandas, Polars, pyarrow or Dask frame.

    The header of a text file or a sheet is the first row that holds the `wanted` names: the
    target when fitting, the model's columns when predicting. Of `options`, only `sheet`,
    `skip_rows` and `missing` count. `first_row` is the number of the first row when
    `source` is one partition of a larger table. `old_numbers` has the lowest value of each column
    that a model of format 1 read as numbers, which a Parquet file may store as periods.

    >>> open_table({"price": [1, 2], "town": ["York", "Leeds"]}).header.names
    ('price', 'town')
    """
    if isinstance(source, Table):
        return source
    options = options or Options()
    if isinstance(source, OnCluster):
        from shrinkage.tables.cluster import ClusterTable

        path = Path(source.path).expanduser().absolute()
        local = open_table(path, wanted, options, old_numbers=old_numbers)
        return ClusterTable(local.parts, local.paths)
    if hasattr(type(source), "to_delayed") and hasattr(source, "columns"):
        from shrinkage.tables.cluster import DaskTable

        return DaskTable(source)
    if not isinstance(source, str | os.PathLike):
        return Table([Frame(source, wanted, options)], first_row=first_row)
    path = Path(source).expanduser()
    if path.is_dir():
        return Table(*open_folder(path, wanted, options, old_numbers), first_row)
    if not path.is_file():
        raise InputError(f"There is no file or folder {str(source)!r}; check the path.")
    return Table(open_file(path, wanted, options, old_numbers), [path], first_row)
