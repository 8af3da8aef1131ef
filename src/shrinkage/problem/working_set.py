"""The columns that a sparse method is working on, with their block of G."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.lazy import LazyGram
from shrinkage.sources.columns import Columns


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

    def matrix(self) -> Floats:
        """A C-contiguous array whose leading corner is G[columns][:, columns]."""
        known, size = self._known, len(self)
        if size > len(self._matrix):
            previous, self._matrix = self._matrix, np.empty((size + size // 4,) * 2)
            self._matrix[:known, :known] = previous[:known, :known]
        if size > known:
            new = self.gathered.take(np.arange(known, size)).cross(self.gathered)
            self._matrix[known:size, :size] = new
            self._matrix[:known, known:size] = new[:, :known].T
            self._known = size
        return self._matrix
