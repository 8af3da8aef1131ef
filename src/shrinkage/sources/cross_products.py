"""The one pass that most fits spend their time in: B'B, a cache-sized block of rows at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.lanes import LANES, aligned
from shrinkage.kernels.linalg.blas import add_cross_products
from shrinkage.kernels.sources.cross_products import TILE_WIDTH, add_strip_products, write_block
from shrinkage.threads import check_stop, parallel_sum

_BLOCK_VALUES = 2**16
_IN_STRIPS = LANES == 8


class ShiftedRows(NamedTuple):
    """Some rows of B = root_weights·[x[places] − shifts − origin, y − origin, 1]."""

    x: Floats  # C-contiguous
    by_column: bool  # `x` is the transpose
    places: Ints
    y: Floats
    shifts: Floats
    root_weights: Floats

    def runs(self) -> tuple[Ints, int]:
        """The addresses at which these rows' runs of memory start, and the length of each.

        None are given for data that stay in the cache.
        """
        x, places = self.x, self.places
        if x.size < strategy().cached_values:
            return np.empty(0, dtype=np.int64), 0
        start, (down, across) = x.ctypes.data, x.strides
        if not self.by_column:
            return start + down * places, down
        span = int(places[-1] - places[0])
        n_runs = len(x) if 0 < span < 2 * len(places) else 0  # Scattered rows form no run.
        return start + across * places[0] + down * np.arange(n_runs), across * span


def product_work(n_rows: int, width: int) -> float:
    return n_rows * width * (width + 20) / 8


def cross_products(
    rows: Ints, read: Callable[[Ints], ShiftedRows], origin: Floats, work: float | None = None
) -> Floats:
    """An array whose leading corner holds the lower triangle of B'B. `work` sets the threads."""
    width = len(origin) + 1
    padded = width + -width % TILE_WIDTH
    # Strips of an even height would compete for the same places in the cache.
    height = max(255, _BLOCK_VALUES // padded | 1)

    def add(share: slice) -> Floats:
        own, total = rows[share], np.zeros((padded, padded))
        buffer = aligned(min(height, len(own)) * padded // LANES)
        upcoming = read(own[:height])
        for start in range(0, len(own), height):
            check_stop()
            index, later = own[start : start + height], own[start + height : start + 2 * height]
            block = buffer[: len(index) * padded // LANES]
            write_block(*upcoming, origin, block, _IN_STRIPS)
            upcoming = read(later) if len(later) else upcoming
            if _IN_STRIPS:
                add_strip_products(total, block, len(index), width, *upcoming.runs())
            else:
                add_cross_products(total, block.reshape(-1, padded))
        return total

    return parallel_sum(add, len(rows), work or product_work(len(rows), width))
