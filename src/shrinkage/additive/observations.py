"""The rows that an additive model is fitted to, as raw columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shrinkage.additive.terms import ColumnValues
from shrinkage.arrays import Floats, Ints

_SMALL_GROUP = 4


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows of positive weight. `groups` labels the rows that resemble each other, if any do."""

    columns: ColumnValues
    y: Floats
    weights: Floats
    offsets: Floats
    groups: Floats | None = None
    _distinct: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def joined(parts: Sequence["Observations"]) -> "Observations":
        columns = {
            name: np.concatenate([own.columns[name] for own in parts]) for name in parts[0].columns
        }
        by_field = zip(*((p.y, p.weights, p.offsets, p.groups) for p in parts), strict=True)
        arrays: list[Any] = [None if own[0] is None else np.concatenate(own) for own in by_field]
        return Observations(columns, *arrays)

    def distinct(self, name: str) -> tuple[Floats, Ints]:
        """A column's distinct values in order, and each row's position among them."""
        if name not in self._distinct:
            self._distinct[name] = np.unique(self.columns[name], return_inverse=True)
        return self._distinct[name]

    def without_repeats(self) -> "Observations":
        """One row of each group, if groups are small. Their rows are often all but copies.

        A fine term would learn those by heart, and an effect for each group could not prevent it.
        """
        if self.groups is None:
            return self
        order = np.random.default_rng(0).permutation(len(self.y))
        first = np.unique(self.groups[order], return_index=True)[1]
        if _SMALL_GROUP * len(first) < len(order):
            return self
        return replace(self[np.sort(order[first])], groups=None)

    def __getitem__(self, rows: Ints) -> "Observations":
        columns = {name: column[rows] for name, column in self.columns.items()}
        groups = None if self.groups is None else self.groups[rows]
        return Observations(columns, self.y[rows], self.weights[rows], self.offsets[rows], groups)
