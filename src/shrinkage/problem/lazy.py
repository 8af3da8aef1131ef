"""Cross-products computed on demand, for problems with too many columns to hold them all."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.gram import FullGram, Gram, Scaling, column_summary
from shrinkage.sources.base import CellNumbers, ColumnSource
from shrinkage.sources.columns import Columns
from shrinkage.sources.sketch import Sketch

# Subtracting a mean this many deviations large from a product would cost too many digits.
_LARGE_MEAN = 30.0


class LazyGram(Gram):
    """Reaches G through Z: the vectors of length n here cover the training `rows` only."""

    source: ColumnSource

    def __init__(
        self,
        source: ColumnSource,
        cells: CellNumbers,
        scaling: Scaling,
        make_full: Callable[[], FullGram],
        make_sketch: Callable[[Floats], Sketch | None],
    ) -> None:
        self.rows = source.rows_in(cells)
        self._make_full, self._make_sketch = make_full, make_sketch
        super().__init__(source, cells, scaling, *column_summary(source, self.rows))
        self.is_sparse = 4 * source.n_stored < source.n_rows * source.n_columns
        self.root_weights = np.sqrt(source.weights[self.rows] / self.weight)
        self._offset_heavy = np.flatnonzero(np.abs(self.means) * self.factors > _LARGE_MEAN)

    @property
    def y(self) -> Floats:
        """ỹ, as (rows,) or (targets, rows)."""
        centred = (self.source.y[self.rows][:, self.targets] - self.y_mean) * (self.yy > 0)
        return (centred.T * self.root_weights).reshape(*np.shape(self.yy), -1)

    def with_target(self, column: int) -> Self:
        own, index = super().with_target(column), np.array([column])
        own.source, y = copy(self.source), np.zeros((self.source.n_rows, 1))
        y[self.rows, 0] = self.gather(index).dense()[0] / self.root_weights
        own.source.y, own._make_full = y, lambda: self.full().with_target(column)
        return own

    def gather(self, columns: Ints, multipliers: Floats | float = 1.0) -> Columns:
        """The given columns of Z, each times its multiplier."""
        factors = self.factors[columns] * multipliers
        return self.source.gather(
            columns, self.rows, self.means[columns], factors, self.root_weights
        )

    def sketch(self) -> Sketch | None:
        """A rounded copy of X, for products with `weighted` residuals."""
        return self._make_sketch(self.means)

    def weighted(self, residuals: Floats) -> Floats:
        """(k, rows) residuals as weights on all the rows of X. Centring them spares centring X."""
        weighted = np.zeros((len(residuals), self.source.n_rows))
        if self.scaling.center:
            residuals = residuals - np.outer(residuals @ self.root_weights, self.root_weights)
        weighted[:, self.rows] = residuals * self.root_weights
        return weighted

    def correlate(self, residuals: Floats) -> Floats:
        """`residuals @ Z`, for (k, rows) residuals, in one pass."""
        products = self.source.correlate(self.weighted(residuals))
        products *= self.factors
        for columns in self.source.chunks(self._offset_heavy):
            products[:, columns] = self.gather(columns).correlate(residuals)
        return products

    def combine(self, coefs: Floats) -> Floats:
        """`coefs @ Z.T`, for (k, n_columns) coefficients, in one pass."""
        slopes = coefs * self.factors
        slopes[:, self._offset_heavy] = 0.0
        fitted = self.source.combine(slopes)[:, self.rows] - (slopes @ self.means)[:, None]
        fitted *= self.root_weights
        for columns in self.source.chunks(self._offset_heavy):
            fitted += self.gather(columns).combine(coefs[:, columns])
        return fitted

    def row_products(self, multipliers: Floats) -> Floats:
        """The n × n matrix AA', where A is Z with each column times its multiplier."""
        return self.source.row_products(
            self.rows, self.means, self.factors * multipliers, self.root_weights
        )

    def block(self, columns: Ints) -> Floats:
        gathered = self.gather(columns)
        return gathered.cross(gathered)

    def multiply(self, coefs: Floats, columns: Ints | None = None) -> Floats:
        if columns is None and len(coefs) == 1:
            slopes, weights = coefs[0] * self.factors, self.root_weights**2
            product = self.source.scatter_times(self.rows, weights, self.means, slopes)
            if product is not None:
                return product[None] * self.factors
        fitted = self.combine(coefs) if columns is None else self.gather(columns).combine(coefs)
        return self.correlate(fitted)

    def multiplier(self) -> Callable[[Floats], Floats]:
        if not self.is_sparse:
            return self.multiply
        columns = self.gather(np.arange(self.n_columns)).compressed()
        return lambda coefs: columns.multiply(coefs[0])[None]

    def full(self) -> FullGram:
        full = self._make_full()
        return full if len(self.targets) > 1 else full.for_target(int(self.targets[0]))


def by_rows(gram: Gram) -> LazyGram | None:
    """The Gram, if its rows are at hand and are fewer than its columns, so that ZZ' is smaller."""
    return gram if isinstance(gram, LazyGram) and gram.n_rows < gram.n_columns else None
