"""Weighted means and centred cross-products of some rows, in a form that merges exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.sources.scatter import centred_symmetric


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of [X, y]: the columns first, then the targets.

    The mean is kept as a rough `origin` plus a small `offset`, so that the difference of two means
    stays accurate for a column such as a timestamp.
    """

    count: int  # rows of positive weight
    weight: float
    origin: Floats
    offset: Floats
    scatter: Floats  # Σ w (x − mean)(x − mean)'

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @staticmethod
    def empty(width: int) -> "Moments":
        zeros = np.zeros(width)
        return Moments(0, 0.0, zeros, zeros, np.broadcast_to(0.0, (width, width)))

    @staticmethod
    def from_products(count: int, origin: Floats, products: Floats) -> "Moments":
        """From the lower triangle of B'B, where B = √w·[X − origin, y − origin, 1]. Reuses it.

        Rows and columns beyond those of B are ignored.
        """
        size = len(origin)
        weight = float(products[size, size])
        offset = products[size, :size] / weight
        scatter = centred_symmetric(products, offset, weight)[:size, :size]
        return Moments(count, weight, origin, offset, scatter)

    @staticmethod
    def merge(parts: Sequence["Moments"]) -> "Moments":
        """The moments of all the parts' rows. Only adds, so no part can cancel another."""
        filled = [part for part in parts if part.count]
        if len(filled) <= 1:
            return (filled or parts)[0]
        weights = np.array([part.weight for part in filled])
        origin = filled[int(weights.argmax())].origin
        offsets = np.array([part.origin - origin + part.offset for part in filled])
        offset = weights @ offsets / weights.sum()
        between = offsets - offset
        scatter = (between.T * weights) @ between
        for part in filled:
            scatter += part.scatter
        count = sum(part.count for part in filled)
        return Moments(count, float(weights.sum()), origin, offset, scatter)
