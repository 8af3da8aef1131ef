"""A copy of X in 16-bit integers: a quarter of the memory traffic, at a known error.

Screening only asks which gradients may exceed a threshold, and that needs few digits.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.sources.sketch import STEPS, STRIP, TILE, multiply_outwards, round_columns
from shrinkage.threads import parallel_map, shares


class Sketch:
    """Some rows of X − origin, each column rounded to a step of its own."""

    def __init__(self, x: Floats, by_column: bool, rows: Ints, origin: Floats) -> None:
        self._rows, self._steps = rows, np.zeros(len(origin))
        self._strips = np.empty((-(-len(origin) // STRIP), len(rows), STRIP), dtype=np.int16)
        arguments = x, by_column, rows, origin, self._steps, self._strips
        parallel_map(
            lambda share: round_columns(*arguments, share.start, share.stop),
            shares(len(self._strips), 2.0 * self._strips.size),
        )

    def overestimate(self, residuals: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """`residuals @ (X - origin) * factors`, never too small in size.

        Also returns the most by which each column's entries can be wrong.
        """
        count, n_rows = len(residuals), len(self._rows)
        residuals = residuals[:, self._rows]
        sizes = np.abs(residuals).sum(axis=1)
        directions = np.zeros((-(-count // TILE) * TILE, n_rows), dtype=np.float32)
        directions[:count] = residuals / np.where(sizes > 0, sizes, 1.0)[:, None]
        tiles = np.ascontiguousarray(directions.reshape(-1, TILE, n_rows).transpose(0, 2, 1))
        # In steps: what rounding X can cost, and what summing in float32 can.
        error = 0.51 + (n_rows + 2) * float(np.finfo(np.float32).eps) / 2 * STEPS
        units, products = self._steps * factors, np.empty((count, len(factors)))
        arguments = self._strips, tiles, error, sizes, units, products
        parallel_map(
            lambda share: multiply_outwards(*arguments, share.start, share.stop),
            shares(len(self._strips), self._strips.size * len(tiles) / 1.5),
        )
        return products, 2 * error * sizes.max() * units
