"""A SciPy sparse matrix. Memory stays in proportion to the non-zeros.

Centring is implicit, except for mostly filled columns: there it would cancel, and storing them
whole costs little.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, as_slice
from shrinkage.sources.columns import SparseColumns, sparse_products
from shrinkage.sources.moments import Moments
from shrinkage.threads import parallel_map

# BLAS multiplies columns that are filled beyond this share faster than sparse products do.
_DENSE_SHARE = 0.1


class SparseSource(ColumnSource):
    def __init__(self, X: Any, y: Floats, weights: Floats | None = None) -> None:
        self.X = sparse.csc_array(X, dtype=np.float64)
        if not self.X.has_canonical_format:
            self.X = self.X.copy()  # Summing duplicates works in place, on the caller's arrays.
            self.X.sum_duplicates()
        self._hold(X.shape, y, weights)
        self.precision = float(np.finfo(np.float32).eps) if X.dtype == np.float32 else EPSILON

    @property
    def n_stored(self) -> int:
        return int(self.X.nnz)

    @cached_property
    def _by_row(self) -> Any:
        return self.X.tocsr()

    def _block_height(self, width: int) -> int:
        return max(super()._block_height(width), 1024)

    def read(self, rows: Ints, columns: Ints | None) -> Any:
        block = self._by_row[as_slice(rows)]
        return block if columns is None else block[:, columns]

    def whole(self, cells: CellNumbers, columns: Ints) -> Block:
        """It is stored by column."""
        rows, x = self.rows_in(cells), self.X[:, columns]
        return self._block(x if len(rows) == self.n_rows else x[rows], rows)

    def moments(self) -> list[Moments]:
        cells = [self.rows_in([cell]) for cell in range(self.n_cells)]
        with np.errstate(invalid="ignore", over="ignore"):
            return parallel_map(self._moments_of, cells, self.n_stored * 100.0)

    def _moments_of(self, rows: Ints) -> Moments:
        width = self.n_columns + self.n_targets
        if not len(rows):
            return Moments.empty(width)
        x, weights = self.read(rows, None), self.weights[rows]
        is_full = np.bincount(x.indices, minlength=self.n_columns) > _DENSE_SHARE * len(rows)
        thin = np.flatnonzero(~is_full)
        full = np.concatenate([np.flatnonzero(is_full), np.arange(self.n_columns, width + 1)])
        block = np.hstack([x[:, full[: is_full.sum()]].toarray(), self.y[rows], weights[:, None]])
        origin = np.zeros(width + 1)
        origin[full] = weights @ block / weights.sum()
        block -= origin[full]
        block[:, -1] = 1.0
        root_weights = np.sqrt(weights)[:, None]
        block *= root_weights
        rest = sparse.csr_array(x[:, thin] * root_weights)
        products = np.empty((width + 1, width + 1))
        products[np.ix_(full, full)] = block.T @ block
        products[np.ix_(thin, thin)] = (rest.T @ rest).toarray()
        products[np.ix_(thin, full)] = between = rest.T @ block
        products[np.ix_(full, thin)] = between.T
        return Moments.from_products(len(rows), origin[:-1], products)

    def column_moments(self, weights: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        X = self.X

        def sums(values: Floats, probes: Floats) -> Floats:
            return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape[::-1]) @ probes

        with np.errstate(invalid="ignore", over="ignore"):
            origin = weights @ X
            deviations = X.data - np.repeat(origin, np.diff(X.indptr))
            probes = np.column_stack([weights, targets * weights[:, None]])
            stored = sums(np.ones(X.nnz), np.column_stack([probes, weights > 0]))
            # What the probes sum to over a column's zeros: exactly nothing, if it has none.
            unstored = probes.sum(axis=0) - stored[:, :-1]
            unstored[stored[:, -1] == np.count_nonzero(weights)] = 0.0
            first = sums(deviations, probes) - origin[:, None] * unstored
            second = sums(deviations**2, weights) + origin**2 * unstored[:, 0]
            return origin + first[:, 0], second - first[:, 0] ** 2, first[:, 1:]

    def correlate(self, residuals: Floats) -> Floats:
        return sparse_products(self.X, residuals)

    def combine(self, coefs: Floats) -> Floats:
        return (self.X @ coefs.T).T

    def gather(
        self, columns: Ints, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> SparseColumns:
        values = self.X[:, columns].T
        if len(rows) < self.n_rows:
            values = values[:, rows]
        explicit = np.flatnonzero((np.diff(values.indptr) > 0.8 * len(rows)) & (means != 0))
        if len(explicit):
            shifts = sparse.csr_array(
                (means[explicit], (explicit, 0 * explicit)), (len(columns), 1)
            )
            values = values - shifts @ sparse.csr_array(np.ones((1, len(rows))))
        values.data *= np.repeat(factors, np.diff(values.indptr)) * root_weights[values.indices]
        offsets = means * factors
        offsets[explicit] = values[explicit] @ root_weights  # what rounding left of their means
        return SparseColumns(values, offsets, root_weights)
