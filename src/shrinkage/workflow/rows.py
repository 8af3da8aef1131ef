"""Batches of a table as rows that the engine can read, each labelled with its fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.sources.chunked import Chunk
from shrinkage.sources.dense import DenseSource

# Errors are clustered by group. Past this many groups, several share a cluster.
_MAX_CLUSTERS = 2**16


@dataclass(frozen=True, eq=False)
class Rows(Chunk):
    """Encoded rows. The source holds the target that is fitted, and `y` the table's own."""

    y: Floats
    clusters: Ints


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns batches of the table into `Rows`. The cell after the folds holds the test rows."""

    schema: tables.Schema
    folds: tables.Folds | tables.CrossedFolds
    units: Any  # the sorted keys of all rows or groups; None if there are too many

    @property
    def n_clusters(self) -> int:
        return _MAX_CLUSTERS if self.units is None else len(self.units)

    def batches(self, table: tables.Table, columns: Ints | None = None) -> Iterator[Rows]:
        """Each is tall enough that its cross-products cost more to compute than to merge."""
        parts, height = [], 0
        for part in tables.Encoder(self.schema, columns).batches(table):
            parts.append(part)
            height += len(part.rows)
            if 2 * height >= self.folds.count * len(part.columns):
                yield self._by_cell(parts)
                parts, height = [], 0
        if parts:
            yield self._by_cell(parts)

    def _by_cell(self, parts: Sequence[tables.Encoded]) -> Rows:
        """Sorted by cell as they are copied, so that every later step reads slices."""
        labels = _joined([self._labels(part) for part in parts])
        order = np.argsort(labels[0].astype(np.int16), kind="stable")
        columns = _joined([part.columns for part in parts])
        X = np.empty((len(columns), len(order)))
        for column, into in zip(columns, X, strict=True):
            np.asarray(column, float).take(order, out=into, mode="clip")  # which does not buffer
        labels = [None if values is None else values[order] for values in labels]
        return self._rows(X.T, *labels)

    def whole(self, table: tables.Table, shape: tuple[int, int]) -> Rows:
        X, labels, top = np.empty(shape), [], 0
        for part in tables.Encoder(self.schema).batches(table):
            if top + len(part.X) <= len(X):
                X[top : top + len(part.X)] = part.X
            top += len(part.X)
            labels.append(self._labels(part))
        require_unchanged(top, len(X))
        return self._rows(X, *_joined(labels))

    def _labels(self, part: tables.Encoded) -> tuple[Any, ...]:
        cells = self.folds.assign(part.keys, part.times)
        cells[cells == tables.HELD_OUT] = self.folds.count
        return cells, part.y, part.weights, part.keys, part.rows

    def _rows(
        self, X: Floats, cells: Ints, y: Floats, weights: Any, keys: Any, numbers: Ints
    ) -> Rows:
        source = DenseSource(X, np.log(y) if self.schema.log_target else y, weights)
        clusters = keys % _MAX_CLUSTERS if self.units is None else np.searchsorted(self.units, keys)
        source = source.with_cells(cells, self.folds.count + 1)
        return Rows(source, numbers, y, clusters.astype(np.intp))


def _joined(parts: Sequence[Sequence[Any]]) -> list[Any]:
    return [
        pieces[0] if len(pieces) == 1 or pieces[0] is None else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]


def require_unchanged(rows: int, profiled: int) -> None:
    if rows != profiled:
        raise InputError("The table changed while it was being read. Run again.")
