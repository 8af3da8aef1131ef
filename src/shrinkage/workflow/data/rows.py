"""Batches of a table as rows that the engine can read, each labelled with its fold."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.errors import InputError
from shrinkage.families import GAUSSIAN
from shrinkage.sources.base import BLOCK_VALUES, as_slice
from shrinkage.sources.chunked import Chunk
from shrinkage.sources.dense import DenseSource
from shrinkage.tables.sample import scramble

# Errors are clustered by group. Past this many groups, several share a cluster.
_MAX_CLUSTERS = 2**16
# Time is cut into this many runs of rows, between which errors may be correlated.
PERIODS = 50


@dataclass(frozen=True, eq=False)
class Rows(Chunk):
    """Encoded rows. The source holds the target that is fitted, and `y` the table's own."""

    y: Floats
    clusters: Ints
    times: Floats | None
    periods: Ints | None
    offsets: Floats | None

    def blocks(self, cells: Sequence[int] | None) -> Iterator[tuple[slice | Ints, Floats]]:
        """The places and the columns of the cells' rows of positive weight, a few at a time."""
        index = self.source.rows_in(cells)
        height = max(64, BLOCK_VALUES // self.source.n_columns)
        for top in range(0, len(index), height):
            block = index[top : top + height]
            yield as_slice(block), self.source.read(block, None)

    def first_columns(self, count: int) -> "Rows":
        """The same rows in the same memory, without the later columns."""
        source = copy(self.source)
        assert isinstance(source, DenseSource)
        source.X, source.n_columns = source.X[:, :count], count
        return replace(self, source=source)

    def outcomes(self, index: slice | Ints) -> tuple[Floats, Floats, Floats | None]:
        """The target, weights and offsets of some rows."""
        offsets = None if self.offsets is None else self.offsets[index]
        return self.y[index], np.ascontiguousarray(self.source.weights[index]), offsets

    def sampled(self, share: float) -> Mask:
        """Marks about this share of the rows: the same ones, however the table is cut."""
        return scramble(~self.rows) <= share * 2.0**64


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns batches of the table into `Rows`. The cell after the folds holds the test rows."""

    schema: tables.Schema
    folds: tables.Folds | tables.CrossedFolds
    units: Any  # the sorted keys of all rows or groups; None if there are too many
    period_starts: Floats | None  # of all periods but the first

    @property
    def n_clusters(self) -> int:
        return _MAX_CLUSTERS if self.units is None else len(self.units)

    def batches(self, table: tables.Table, columns: Ints | None = None) -> Iterator[Rows]:
        """Batches that are tall enough for their cross-products to cost more than their merging."""
        parts, height = [], 0
        for part in tables.Encoder(self.schema, columns).batches(table):
            parts.append(part)
            height += len(part.rows)
            if 2 * height >= self.folds.count * len(part.columns):
                yield self._gathered(parts)
                parts, height = [], 0
        if parts:
            yield self._gathered(parts)

    def _gathered(self, parts: Sequence[tables.Encoded]) -> Rows:
        columns = _joined([part.columns for part in parts])
        X = np.empty((len(columns), len(columns[0])))
        return self._by_cell([self._labels(part) for part in parts], columns, X)

    def whole(self, table: tables.Table, n_rows: int, n_columns: int) -> Rows:
        """All the rows of the first columns, with at most one batch of the table beside them."""
        X, labels, top = np.empty((n_columns, n_rows)), [], 0
        for part in tables.Encoder(self.schema, range(n_columns)).batches(table):
            start, top = top, top + len(part.rows)
            if top <= n_rows:
                np.stack(part.columns, out=X[:, start:top])
            labels.append(self._labels(part))
        require_unchanged(top, n_rows)
        return self._by_cell(labels, X, X)

    def _labels(self, part: tables.Encoded) -> tuple[Any, ...]:
        cells = self.folds.assign(part.keys, part.times)
        cells[cells == tables.HELD_OUT] = self.folds.count
        return cells, part.y, part.weights, part.keys, part.rows, part.times, part.offsets

    def _by_cell(self, labels: Sequence[Any], columns: Iterable[Any], X: Floats) -> Rows:
        """Sort the columns by cell into the rows of X, so that every later step reads slices."""
        labels = _joined(labels)
        order = np.argsort(labels[0].astype(np.int16), kind="stable")
        labels = [None if values is None else values[order] for values in labels]
        cells, y, weights, keys, numbers, times, offsets = labels
        for column, into in zip(columns, X, strict=True):
            # This mode buffers only if the column is sorted in place.
            np.asarray(column, float).take(order, out=into, mode="clip")
        family, fitted = self.schema.family, np.log(y) if self.schema.log_target else y
        if family == GAUSSIAN:
            source = DenseSource(X.T, fitted if offsets is None else fitted - offsets, weights)
        else:
            source = DenseSource(X.T, y, weights).with_family(family, offsets)
        clusters = keys % _MAX_CLUSTERS if self.units is None else np.searchsorted(self.units, keys)
        source = source.with_cells(cells, self.folds.count + 1)
        starts = self.period_starts
        periods = None if starts is None else np.searchsorted(starts, times, side="right")
        return Rows(source, numbers, y, clusters.astype(np.intp), times, periods, offsets)


def _joined(parts: Sequence[Sequence[Any]]) -> list[Any]:
    return [
        pieces[0] if len(pieces) == 1 or pieces[0] is None else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]


def require_unchanged(rows: int, profiled: int) -> None:
    if rows != profiled:
        raise InputError("The table changed while it was being read. Run again.")
