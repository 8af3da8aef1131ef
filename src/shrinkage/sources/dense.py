"""A NumPy array of any layout and numeric type, a memory map included.

X is never converted whole: blocks that fit the cache are shifted by a rough mean and widened to
float64 in one step, and BLAS does the rest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.sources.dense import add_row_mixtures, gather_scaled, sums_about
from shrinkage.kernels.sources.one_pass import scatter_times
from shrinkage.kernels.sources.scatter import centred_symmetric
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, as_slice, precision_of
from shrinkage.sources.columns import DenseColumns
from shrinkage.sources.cross_products import ShiftedRows, cross_products, product_work
from shrinkage.sources.moments import Moments
from shrinkage.sources.sketch import Sketch
from shrinkage.threads import check_stop, parallel_map, parallel_sum, shares, thread_count

_TILE_VALUES = 2**16
_SAMPLE_ROWS = 32
_FEW_PRODUCTS = 16
# A rough mean this many squared deviations away has cost four digits, so the pass is repeated.
_POOR_ORIGIN = 1e4


class DenseSource(ColumnSource):
    def __init__(self, X: Any, y: Floats, weights: Floats | None = None) -> None:
        self.X = X
        self._hold(X.shape, y, weights)
        self._by_column = abs(X.strides[0]) < abs(X.strides[1]) and not X.flags.c_contiguous
        # Anything else would make NumPy copy all of X before a product.
        is_plain = X.flags.forc and X.flags.aligned
        self._blas_ready = is_plain and X.dtype == np.float64
        self._kernel_ready = is_plain and X.dtype in (np.float64, np.float32)
        self.passes_a_product = 1 if self._kernel_ready and not self._by_column else 2
        self.precision = precision_of(X.dtype)

    def read(self, rows: Ints, columns: Ints | None) -> Floats:
        return np.asarray(self._select(rows, columns), dtype=np.float64)

    def in_place(self, cells: CellNumbers) -> Block | None:
        return self._block(self.X, self.rows_in(cells)) if self._blas_ready else None

    def _select(self, rows: Ints, columns: Ints | None) -> Any:
        down = as_slice(rows)
        across = slice(None) if columns is None else as_slice(columns)
        if isinstance(across, slice):
            if self._by_column and not isinstance(down, slice):
                return self.X.T[across, down].T
            return self.X[down, across]
        if self._by_column:
            return self.X.T[across, rows[0] : rows[-1] + 1][:, as_slice(rows - rows[0])].T
        if self.X.flags.c_contiguous and 2 * len(rows) > rows[-1] - rows[0]:
            return self.X[rows[0] : rows[-1] + 1].take(across, axis=1)[as_slice(rows - rows[0])]
        return self.X[rows[:, None], across]

    def moments(self) -> list[Moments]:
        cells: list[CellNumbers] = (
            [None] if self.n_cells == 1 else [[cell] for cell in range(self.n_cells)]
        )
        work = product_work(self.n_rows, self.n_columns)
        # Threads take whole cells where those divide evenly enough, and share each cell otherwise.
        n_threads = thread_count(work)
        by_cell = self.n_cells % n_threads == 0 or self.n_cells > 4 * n_threads
        with np.errstate(invalid="ignore", over="ignore"):
            return parallel_map(
                lambda cell: self._moments_of(self.rows_in(cell)), cells, work * by_cell
            )

    def _moments_of(self, rows: Ints) -> Moments:
        if not len(rows):
            return Moments.empty(self.n_columns + self.n_targets)
        sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
        weights = self.weights[sample] / self.weights[sample].sum()
        origin = np.concatenate([weights @ self.X[sample], weights @ self.y[sample]], dtype=float)
        moments = self._moments_about(origin, rows)
        sampled_all = len(sample) == len(rows)
        if not sampled_all and _is_poor(
            origin, moments.offset, moments.scatter.diagonal() / moments.weight
        ):
            return self._moments_about(moments.mean, rows)
        return moments

    def _moments_about(self, origin: Floats, rows: Ints) -> Moments:
        def rows_of_b(index: Ints) -> ShiftedRows:
            y, root_weights = self.y.take(index, axis=0), np.sqrt(self.weights[index])
            return ShiftedRows(*self._for_kernel(index), y, np.zeros(len(index)), root_weights)

        return Moments.from_products(len(rows), origin, cross_products(rows, rows_of_b, origin))

    def row_products(
        self, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> Floats:
        if not self._kernel_ready or 2 * len(rows) < self.n_rows:
            return super().row_products(rows, means, factors, root_weights)
        x, by_column = self._stored(self.X)

        def rows_of_b(index: Ints) -> ShiftedRows:
            no_target = np.empty((len(index), 0))
            return ShiftedRows(x, not by_column, index, no_target, means[index], factors[index])

        zeros = np.zeros(self.n_rows)
        lower = cross_products(np.flatnonzero(factors), rows_of_b, zeros)
        own = as_slice(rows)
        return (
            centred_symmetric(lower, zeros, 0.0)[own][:, own] * root_weights * root_weights[:, None]
        )

    def _for_kernel(self, rows: Ints) -> tuple[Floats, bool, Ints]:
        """An array that holds these rows, whether it is by column, and their places in it."""
        if self._kernel_ready:
            return *self._stored(self.X), rows
        return *self._stored(np.array(self._select(rows, None), float)), np.arange(len(rows))

    def column_moments(self, weights: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        rows = np.flatnonzero(weights)
        sample = rows[:: max(1, len(rows) // 4)]
        probes = np.ascontiguousarray(np.vstack([weights, targets.T * weights]))
        with np.errstate(invalid="ignore", over="ignore"):
            origin = (weights[sample] / weights[sample].sum()) @ self.X[sample].astype(float)
            for _ in range(2):
                sums = self._sums_about(origin, probes)
                offset, variances = sums[0], sums[-1] - sums[0] ** 2
                poor, origin = _is_poor(origin, offset, variances), origin + offset
                if not poor:
                    break
        return origin, variances, sums[1:-1].T

    def _sums_about(self, origin: Floats, probes: Floats) -> Floats:
        """`probes @ (X - origin)`, and below it `probes[0] @ (X - origin) ** 2`."""
        sums = np.zeros((len(probes) + 1, self.n_columns))

        def add(share: slice) -> None:
            if self._kernel_ready:
                sums[:, share] = sums_about(
                    *self._stored(self.X), share.start, origin[share], probes
                )
                return
            for down, across, tile in self._tiles(share):
                part = np.ascontiguousarray(probes[:, down])
                sums[:, across] += sums_about(*self._stored(tile), 0, origin[across], part)

        parallel_map(add, shares(self.n_columns, self.n_stored))
        return sums

    def correlate(self, residuals: Floats) -> Floats:
        count = len(residuals)
        thin = self._kernel_ready and not self._by_column and count <= _FEW_PRODUCTS
        if thin:
            residuals = np.vstack([residuals, residuals[: count % 2]])
        products = np.zeros((len(residuals), self.n_columns))

        def add(share: slice) -> None:
            if thin:
                add_row_mixtures(
                    self._stored(self.X)[0], residuals, products, share.start, share.stop
                )
                return
            for down, across, tile in self._tiles(share):
                products[:, across] += residuals[:, down] @ tile

        parallel_map(add, shares(self.n_columns, self.n_stored * (1 + count / 4)))
        return products[:count]

    def combine(self, coefs: Floats) -> Floats:
        def add(share: slice) -> Floats:
            fitted = np.zeros((len(coefs), self.n_rows))
            for down, across, tile in self._tiles(share):
                fitted[:, down] += coefs[:, across] @ tile.T
            return fitted

        return parallel_sum(add, self.n_columns, self.n_stored)

    def gather(
        self, columns: Ints, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> DenseColumns:
        values = np.empty((len(columns), len(rows)))
        if not (self._kernel_ready or values.size == 0):
            x, columns, rows = (
                self.read(rows, columns),
                np.arange(len(columns)),
                np.arange(len(rows)),
            )
            x = x if x.flags.forc else np.ascontiguousarray(x)
        else:
            x = self.X
        arguments = (*self._stored(x), columns, rows, means, factors, root_weights, values)
        if values.size:
            parallel_map(
                lambda share: gather_scaled(*arguments, share.start, share.stop),
                shares(len(rows), values.size * 30.0),
            )
        return DenseColumns(values)

    def scatter_times(
        self, rows: Ints, weights: Floats, means: Floats, vector: Floats
    ) -> Floats | None:
        if self.passes_a_product > 1:
            return None
        x = self._stored(self.X)[0]
        return parallel_sum(
            lambda part: scatter_times(x, rows[part], weights[part], means, vector),
            len(rows),
            self.n_stored,
        )

    def sketch(self, origin: Floats) -> Sketch | None:
        if not self._kernel_ready or self.n_stored < strategy().sketch_values:
            return None
        return Sketch(*self._stored(self.X), self.rows_in(None), origin)

    @staticmethod
    def _stored(x: Floats) -> tuple[Floats, bool]:
        """As kernels take it: C-contiguous, and read-only so that they compile only once."""
        by_column = not x.flags.c_contiguous
        view = np.asarray(x.T if by_column else x).view()
        view.flags.writeable = False
        return view, by_column

    def _tiles(self, share: slice) -> Iterator[tuple[slice, slice, Floats]]:
        """Cover the columns in `share` with float64 tiles, each valid until the next."""
        if self._blas_ready:
            yield slice(None), share, self.X[:, share]
            return
        along = 2048  # values in the direction that memory runs
        if self._by_column:
            height = min(self.n_rows, along)
            width = _TILE_VALUES // height
        else:
            width = min(share.stop - share.start, along)
            height = _TILE_VALUES // width
        buffer = np.empty(height * width)
        for left in range(share.start, share.stop, width):
            for top in range(0, self.n_rows, height):
                check_stop()
                down, across = slice(top, top + height), slice(left, min(left + width, share.stop))
                stored = self.X[down, across]
                tile = buffer[: stored.size].reshape(
                    stored.shape, order="F" if self._by_column else "C"
                )
                tile[...] = stored
                yield down, across, tile


def _is_poor(origin: Floats, offset: Floats, variances: Floats) -> bool:
    noise = (16 * EPSILON * origin) ** 2
    return bool((offset**2 > _POOR_ORIGIN * variances + noise).any())
