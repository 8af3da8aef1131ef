"""A Dask array. Each pass is one graph, in which every block of rows is an in-memory source.

Tall data needs only moments, so nothing of length n reaches the client unless it is asked for.
"""

import operator
from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.sources.base import Block, CellNumbers, Result, precision_of, run_edges
from shrinkage.sources.chunked import Chunk, ChunkedSource
from shrinkage.sources.cluster import Cluster
from shrinkage.sources.local import local_source
from shrinkage.sources.moments import Moments
from shrinkage.sources.tiled import OnTile, TiledSource


class DaskSource(TiledSource):
    """`y` and `weights` are Dask arrays with any chunks, or NumPy arrays."""

    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        self.X, self._y, self._weights, self._cluster = X, y, weights, Cluster()
        self.n_rows, self.n_columns = X.shape
        self.y_has_axis, self.n_targets = y.ndim == 2, y.size // self.n_rows
        self.precision, self.has_y_at_hand = precision_of(X.dtype), isinstance(y, np.ndarray)
        self._down, self._across = (_spans(sizes) for sizes in X.chunks)
        self._tiles = X.to_delayed()
        self._edges: Ints | None = run_edges(self.n_rows, 1)

    @cached_property
    def y(self) -> Floats:  # type: ignore[override]
        return np.asarray(self._cluster.compute(self._y)[0], float).reshape(self.n_rows, -1)

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        if self._weights is None:
            return np.broadcast_to(1.0, self.n_rows)
        return np.asarray(self._cluster.compute(self._weights)[0], float)

    @cached_property
    def cells(self) -> Ints:  # type: ignore[override]
        return np.repeat(*self._runs(slice(0, self.n_rows)))

    def borrow(self, X: Any) -> None:
        """Dask's graphs do not change, so no pass need be spent on checking them."""

    def with_cells(self, cells: Ints, n_cells: int) -> Self:
        relabelled = super().with_cells(cells, n_cells)
        relabelled._edges = None
        return relabelled

    def in_runs(self, n_cells: int) -> Self:
        relabelled = copy(self)
        relabelled.n_cells, relabelled._edges = n_cells, run_edges(self.n_rows, n_cells)
        vars(relabelled).pop("cells", None)
        return relabelled

    def _runs(self, rows: slice) -> tuple[Ints, Any]:
        """The cells of some rows, as the arguments of `np.repeat`."""
        if self._edges is None:
            return self.cells[rows], 1
        return np.arange(self.n_cells), np.diff(self._edges.clip(rows.start, rows.stop))

    def moments(self) -> list[Moments]:
        return self._chunked().moments()

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        cells: CellNumbers = None,
        columns: Ints | None = None,
    ) -> Result | None:
        return self._chunked().reduce(function, merge, cells, columns)

    def _chunked(self) -> ChunkedSource:
        shape = self.n_rows, self.n_columns
        return ChunkedSource(self._scan, shape, self.n_targets, self.n_cells)

    def _scan(self, function: Callable[[Any], Any], merge: Callable[[Any, Any], Any]) -> Any:
        n_cells, family = self.n_cells, self.family

        def on_rows(
            tiles: list[Any], y: Any, weights: Any, offset: Any, runs: Any, top: int
        ) -> Any:
            x = tiles[0] if len(tiles) == 1 else np.hstack([_dense(tile) for tile in tiles])
            weights = None if weights is None else np.asarray(weights, float)
            source = local_source(x, np.asarray(y, float), weights).with_family(family, offset)
            rows = np.arange(top, top + source.n_rows)
            return function(Chunk(source.with_cells(np.repeat(*runs), n_cells), rows))

        by_row = map(self._by_block, (self._y, self._weights, self.offset))
        blocks = [
            ([self._tiles[i, j] for j in self._across], *own, self._runs(rows), rows.start)
            for (i, rows), *own in zip(self._down.items(), *by_row, strict=True)
        ]
        return self._cluster.reduce(on_rows, merge, blocks)[0]

    def _by_block(self, values: Any) -> list[Any]:
        """Cut one value, or one row of values, for each row as X is cut."""
        if not isinstance(values, da.Array):
            return [None if values is None else values[rows] for rows in self._down.values()]
        heights = tuple(rows.stop - rows.start for rows in self._down.values())
        return list(values.rechunk((heights, *values.shape[1:])).to_delayed().ravel())

    def _sum_tiles(self, function: OnTile, by_row: Floats, by_column: Floats, axis: int) -> Floats:
        def on_tile(tile: Any, down: Floats, across: Floats) -> Any:
            with np.errstate(invalid="ignore", over="ignore"):
                return function(_dense(tile), down, across)

        down = {i: dask.delayed(by_row[:, rows]) for i, rows in self._down.items()}
        across = {j: dask.delayed(by_column[:, span]) for j, span in self._across.items()}
        grid = [[(self._tiles[i, j], down[i], across[j]) for j in across] for i in down]
        groups = grid if axis else zip(*grid, strict=True)
        return np.hstack(self._cluster.reduce(on_tile, operator.add, *groups))

    def read(self, rows: Ints, columns: Ints | None) -> Floats:
        columns = np.arange(self.n_columns) if columns is None else columns
        down, across = _locate(rows, self._down), _locate(columns, self._across)
        pairs = [(i, j) for i in down for j in across]
        parts = self._cluster.compute(
            *(dask.delayed(_pick)(self._tiles[i, j], down[i][1], across[j][1]) for i, j in pairs)
        )
        values = np.empty((len(rows), len(columns)))
        for (i, j), part in zip(pairs, parts, strict=True):
            values[np.ix_(down[i][0], across[j][0])] = part
        return values


def _spans(sizes: tuple[int, ...]) -> dict[int, slice]:
    """Where each chunk that is not empty lies."""
    edges = pairwise(np.cumsum([0, *sizes]).tolist())
    return {i: slice(start, stop) for i, (start, stop) in enumerate(edges) if stop > start}


def _locate(index: Ints, spans: dict[int, slice]) -> dict[int, tuple[Ints, Ints]]:
    """For each chunk that the index reaches: which entries do, and their places in the chunk."""
    found = {i: np.flatnonzero((s.start <= index) & (index < s.stop)) for i, s in spans.items()}
    return {i: (at, index[at] - spans[i].start) for i, at in found.items() if len(at)}


def _pick(tile: Any, rows: Ints, columns: Ints) -> Floats:
    return _dense((tile.tocsr() if sparse.issparse(tile) else tile)[np.ix_(rows, columns)])


def _dense(tile: Any) -> Floats:
    return np.asarray(tile.toarray() if sparse.issparse(tile) else tile, dtype=np.float64)
