"""The columns that a sparse method is working on, with their block of G."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.lazy import LazyGram
from shrinkage.sources.columns import Columns
from shrinkage.threads import parallel_map

_BAND = 128


class WorkingSet:
    """Grows by whole batches of columns, and computes each cross-product at most once."""

    def __init__(self, gram: LazyGram) -> None:
        self.gram = gram
        self.columns: Ints = np.empty(0, dtype=np.intp)
        self.contains = np.zeros(gram.n_columns, dtype=bool)
        self.gathered: Columns = gram.gather(self.columns)
        self._matrix: Floats = np.empty((0, 0))
        self._known = 0

    def __len__(self) -> int:
        return len(self.columns)

    def add(self, columns: Ints) -> None:
        """Append those of the columns that are new."""
        new = np.sort(columns[~self.contains[columns]])
        if len(new):
            self.contains[new] = True
            self.columns = np.concatenate([self.columns, new])
            self.gathered = self.gathered.joined(self.gram.gather(new))

    def keep(self, positions: Ints) -> None:
        """Drop all but the columns at the given increasing positions."""
        self.contains[self.columns] = False
        self.columns, self.gathered = self.columns[positions], self.gathered.take(positions)
        self.contains[self.columns] = True
        known = positions[positions < self._known]
        self._known = len(known)
        self._matrix[: len(known), : len(known)] = self._matrix[known].take(known, axis=1)

    def positions(self, columns: Ints) -> Ints:
        """Where some of the columns are in the set."""
        order = np.argsort(self.columns)
        return order[np.searchsorted(self.columns, columns, sorter=order)]

    def block(self, columns: Ints) -> Floats:
        """G[columns][:, columns] for some of the columns, as a new array."""
        positions = self.positions(columns)
        return self.matrix()[positions].take(positions, axis=1)

    def matrix(self) -> Floats:
        """A C-contiguous array whose leading corner is G[columns][:, columns]."""
        known, size = self._known, len(self)
        if size > len(self._matrix):
            previous, self._matrix = self._matrix, np.empty((size + size // 4,) * 2)
            self._matrix[:known, :known] = previous[:known, :known]
        new = size - known
        # Bands of new columns need only the products up to their own, which saves up to half.
        n_bands = 2 * round(new / (2 * _BAND)) * (not self.gram.is_sparse) or min(new, 1)
        edges = [known + new * k // n_bands for k in range(n_bands, 0, -1)] + [known]
        work = new * size * self.gram.n_rows / 8
        parallel_map(self._fill_band, map(slice, edges[1:], edges), work)
        self._known = size
        return self._matrix

    def _fill_band(self, band: slice) -> None:
        products = self.gathered.take(band).cross(self.gathered.take(slice(band.stop)))
        self._matrix[band, : band.stop] = products
        self._matrix[: band.start, band] = products[:, : band.start].T
