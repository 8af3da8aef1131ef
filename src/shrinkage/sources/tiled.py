"""A matrix that lies elsewhere, on a cluster or a GPU, and is visited one tile at a time.

The arithmetic on a tile uses only what NumPy and CuPy arrays share, so it is written once.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.columns import DenseColumns

# From a float64 tile, its share of (k, rows) values and its share of (k, columns) values.
OnTile = Callable[[Any, Any, Any], Any]


class TiledSource(ColumnSource):
    is_local = False

    @abstractmethod
    def _sum_tiles(self, function: OnTile, by_row: Floats, by_column: Floats, axis: int) -> Floats:
        """Sum the results of the tiles along `axis` of X, and join them along the other."""

    def column_moments(self, weights: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        with np.errstate(invalid="ignore", over="ignore"):
            origin = self.correlate(weights[None])
            sums = self._sum_tiles(
                _sums_about, np.vstack([weights, targets.T * weights]), origin, 0
            )
            return origin[0] + sums[0], sums[-1] - sums[0] ** 2, sums[1:-1].T

    def correlate(self, residuals: Floats) -> Floats:
        nothing = np.empty((0, self.n_columns))
        return self._sum_tiles(lambda tile, by_row, _: by_row @ tile, residuals, nothing, 0)

    def combine(self, coefs: Floats) -> Floats:
        nothing = np.empty((0, self.n_rows))
        return self._sum_tiles(lambda tile, _, by_column: by_column @ tile.T, nothing, coefs, 1)

    def gather(
        self, columns: Ints, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> DenseColumns:
        values = np.empty((len(columns), len(rows)))
        if values.size:
            np.subtract(self.read(rows, columns).T, means[:, None], out=values)
            values *= factors[:, None]
            values *= root_weights
        return DenseColumns(values)


def _sums_about(tile: Any, probes: Any, origin: Any) -> Any:
    """`probes @ (tile - origin)`, and below it `probes[0] @ (tile - origin) ** 2`."""
    shifted = tile - origin
    sums = probes @ shifted
    shifted *= shifted
    return np.concatenate([sums, probes[:1] @ shifted])
