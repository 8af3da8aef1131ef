"""A copy of Z in 16-bit integers: a quarter of the memory traffic, at a known error.

Screening only asks which gradients may exceed a threshold. Columns of Z have unit length, so one
step size serves them all.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.sketch import STRIP, TILE, multiply_outwards, round_scaled
from shrinkage.threads import parallel_map, shares

_STEPS = 32_000  # in one unit


class Sketch:
    def __init__(
        self,
        x: Floats,
        by_column: bool,
        rows: Ints,
        means: Floats,
        factors: Floats,
        root_weights: Floats,
    ) -> None:
        self._n_columns = len(means)
        self._strips = np.empty((-(-len(means) // STRIP), len(rows), STRIP), dtype=np.int16)
        arguments = x, by_column, rows, means, factors * _STEPS, root_weights, self._strips
        parallel_map(
            lambda share: round_scaled(*arguments, share.start, share.stop),
            shares(len(self._strips), 2.0 * self._strips.size),
        )

    @staticmethod
    def errors(residuals: Floats) -> Floats:
        """For each residual, the most that rounding Z and summing in float32 can cost."""
        summing = (residuals.shape[1] + 2) * float(np.finfo(np.float32).eps) / 2
        rounding = 0.51 / _STEPS * np.abs(residuals).sum(axis=1)
        return rounding + summing * np.linalg.norm(residuals, axis=1)

    def overestimate(self, residuals: Floats) -> Floats:
        """`residuals @ Z`, too large in size by at most twice `errors`, and never too small."""
        count, n_rows = residuals.shape
        lengths = np.linalg.norm(residuals, axis=1)
        directions = np.zeros((-(-count // TILE) * TILE, n_rows), dtype=np.float32)
        directions[:count] = residuals / np.where(lengths > 0, lengths, 1.0)[:, None]
        tiles = np.ascontiguousarray(directions.reshape(-1, TILE, n_rows).transpose(0, 2, 1))
        products = np.empty((count, self._n_columns))
        arguments = self._strips, tiles, lengths / _STEPS, self.errors(residuals), products
        parallel_map(
            lambda share: multiply_outwards(*arguments, share.start, share.stop),
            shares(len(self._strips), self._strips.size * len(tiles) / 1.5),
        )
        return products
