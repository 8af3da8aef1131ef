"""Rows that come in chunks, such as the batches of a file. Each chunk is an in-memory source."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, Result, Source, skipping_none
from shrinkage.sources.moments import Moments
from shrinkage.sources.shared_passes import shared_scan


@dataclass(frozen=True, eq=False)
class Chunk:
    source: ColumnSource
    rows: Ints  # their positions in the whole


class Scan(Protocol):
    """One pass: apply a function to every chunk, and merge the results in row order."""

    def __call__(self, function: Callable[[Any], Any], merge: Callable[[Any, Any], Any]) -> Any: ...


class ChunkedSource(Source):
    is_local = False

    def __init__(self, scan: Scan, shape: tuple[int, int], n_targets: int, n_cells: int) -> None:
        self.scan, self.n_targets, self.n_cells = scan, n_targets, n_cells
        self.n_rows, self.n_columns = shape

    def moments(self) -> list[Moments]:
        def on_chunk(chunk: Chunk) -> dict[int, Moments]:
            return {cell: own for cell, own in enumerate(chunk.source.moments()) if own.count}

        def merge(first: dict[int, Moments], second: dict[int, Moments]) -> dict[int, Moments]:
            with np.errstate(invalid="ignore", over="ignore"):
                both = {c: Moments.merge([first[c], second[c]]) for c in first if c in second}
            return first | second | both

        by_cell, empty = self.scan(on_chunk, merge), Moments.empty(self.n_columns + self.n_targets)
        return [by_cell.get(cell, empty) for cell in range(self.n_cells)]

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        cells: CellNumbers = None,
        columns: Ints | None = None,
    ) -> Result | None:
        def on_chunk(chunk: Chunk) -> Result | None:
            return chunk.source.reduce(
                lambda block: function(replace(block, rows=chunk.rows[block.rows])),
                merge,
                cells,
                columns,
            )

        return shared_scan(self.scan, on_chunk, skipping_none(merge))
