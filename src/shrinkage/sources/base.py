"""What every kind of storage provides. Each operation is a whole pass over the data.

A source holds X, the targets, the weights, and each row's cell. Cells are the smallest groups of
rows that cross-validation ever moves, so the moments of each cell serve every fold.
"""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.families import GAUSSIAN, Family
from shrinkage.results import Path
from shrinkage.sources.columns import Columns
from shrinkage.sources.moments import Moments
from shrinkage.sources.sketch import Sketch
from shrinkage.threads import check_stop, parallel_map, parallel_sum, shares

Result = TypeVar("Result")
CellNumbers = Sequence[int] | None

# A block of about this many values stays in the cache between the steps that work on it.
BLOCK_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of positive weight. The arrays may be views of the caller's data."""

    x: Any  # dense or sparse; either supports `x @ coefs`
    y: Floats  # (rows, targets)
    weights: Floats
    cells: Ints
    rows: Ints  # positions in the whole source
    offset: Floats | None = None  # added to the linear predictor

    def dense(self) -> Floats:
        return self.x if isinstance(self.x, np.ndarray) else self.x.toarray()

    def part(self, rows: slice) -> "Block":
        by_row = (getattr(self, item.name) for item in fields(self))
        return Block(*(values if values is None else values[rows] for values in by_row))  # type: ignore[arg-type]

    def linear(self, path: Path) -> Floats:
        """The linear predictor of each step, for a block that holds the path's columns."""
        eta = path.predict_stored(self.x)
        return eta if self.offset is None else (eta.T + self.offset).T


class Source(ABC):
    """Rows that can be scanned."""

    n_rows: int
    n_columns: int
    n_targets: int
    n_cells: int = 1
    family: Family = GAUSSIAN  # of the target
    precision: float = EPSILON  # of the stored values
    y_has_axis: bool = False  # the caller gave y as a matrix, even if of one column
    names: Sequence[str] | None = None  # of the columns, for messages
    is_local = True  # X is in this process's memory, so that reading a few columns is cheap
    passes_a_product = 2  # with X'X, for one vector
    is_borrowed = False  # the arrays are the caller's, who may change them after the fit
    holds_rows = True  # and so is never sent along with a function to a cluster

    @property
    def n_stored(self) -> int:
        """How many values of X a pass reads."""
        return self.n_rows * self.n_columns

    @abstractmethod
    def moments(self) -> list[Moments]:
        """The moments of each cell. A value that is not finite shows in its column's mean."""

    @abstractmethod
    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        cells: CellNumbers = None,
        columns: Ints | None = None,
    ) -> Result | None:
        """Apply `function` to blocks of the given cells and columns, and merge in row order.

        Calls may run concurrently. The result is None when there is no such row.
        """

    def whole(self, cells: CellNumbers, columns: Ints) -> Block:
        """The cells' rows as one block in memory."""
        blocks = self.reduce(lambda block: [block], operator.add, cells, columns) or []
        x, *others = ([getattr(block, item.name) for block in blocks] for item in fields(Block))
        joined: Any = (None if parts[0] is None else np.concatenate(parts) for parts in others)
        return Block(np.vstack(x) if isinstance(x[0], np.ndarray) else sparse.vstack(x), *joined)

    def in_place(self, cells: CellNumbers) -> Block | None:
        """The cells' rows, but with all of X for `x`, if that is a contiguous float64 array."""
        return None

    def name_of(self, column: int) -> str:
        return f"column {column}" if self.names is None else f"column {self.names[column]!r}"


class ColumnSource(Source):
    """Rows that can also be read by column, with everything of length n at hand.

    Only these can serve problems with too many columns for all their cross-products.
    """

    X: Any
    y: Floats  # (rows, targets)
    weights: Floats
    cells: Ints
    offset: Floats | None = None
    has_y_at_hand = True  # so that reading y computes nothing

    def _hold(self, shape: tuple[int, int], y: Floats, weights: Floats | None) -> None:
        self.n_rows, self.n_columns = shape
        self.y, self.y_has_axis = y.reshape(self.n_rows, -1), y.ndim == 2
        self.n_targets = self.y.shape[1]
        self.weights = np.broadcast_to(1.0, self.n_rows) if weights is None else weights
        self.cells = np.broadcast_to(0, self.n_rows)

    def borrow(self, X: Any) -> None:
        """Note that the data belongs to the caller, who gave it as `X`."""
        self.is_borrowed = True

    def with_cells(self, cells: Ints, n_cells: int) -> Self:
        """The same rows, with the given cell for each."""
        relabelled = copy(self)
        relabelled.cells, relabelled.n_cells = cells, n_cells
        return relabelled

    def with_family(self, family: Family, offset: Floats | None = None) -> Self:
        """The same rows under another loss. Squared loss ignores `offset`, so take it from y."""
        changed = copy(self)
        changed.family, changed.offset = family, offset
        return changed

    def in_runs(self, n_cells: int) -> Self:
        """The same rows, cut into consecutive cells of equal size."""
        sizes = np.diff(run_edges(self.n_rows, n_cells))
        return self.with_cells(np.repeat(np.arange(n_cells, dtype=np.int32), sizes), n_cells)

    def rows_in(self, cells: CellNumbers) -> Ints:
        """The rows of positive weight in the given cells."""
        if cells is None:
            return self._weighed
        if len(cells) == 1:
            rows = np.flatnonzero(self.cells == cells[0])
        else:
            wanted = np.zeros(self.n_cells, dtype=bool)
            wanted[np.asarray(cells, dtype=int)] = True
            rows = np.flatnonzero(wanted[self.cells])
        return rows if len(self._weighed) == self.n_rows else rows[self.weights[rows] > 0]

    @functools.cached_property
    def _weighed(self) -> Ints:
        return np.flatnonzero(self.weights > 0)

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        cells: CellNumbers = None,
        columns: Ints | None = None,
    ) -> Result | None:
        rows = self.rows_in(cells)
        if columns is not None and np.array_equal(columns, np.arange(self.n_columns)):
            columns = None
        width = max(1, self.n_columns if columns is None else len(columns))
        height = self._block_height(width)

        def on_block(index: Ints) -> Result:
            check_stop()
            return function(self._block(self.read(index, columns), index))

        def on_share(share: slice) -> Result | None:
            own = rows[share]
            blocks = (own[start : start + height] for start in range(0, len(own), height))
            return functools.reduce(skipping_none(merge), map(on_block, blocks), None)

        parts = parallel_map(on_share, shares(len(rows), len(rows) * width * 8.0))
        return functools.reduce(skipping_none(merge), parts)

    def whole(self, cells: CellNumbers, columns: Ints) -> Block:
        rows = self.rows_in(cells)
        return self._block(self.read(rows, columns), rows)

    def _block(self, x: Any, rows: Ints) -> Block:
        offset = None if self.offset is None else self.offset[rows]
        return Block(x, self.y[rows], self.weights[rows], self.cells[rows], rows, offset)

    def _block_height(self, width: int) -> int:
        # Merging width × width results must stay cheaper than computing them.
        return max(BLOCK_VALUES // max(width, 128), min(2 * width, self.n_rows // 32), 16)

    @abstractmethod
    def read(self, rows: Ints, columns: Ints | None) -> Any:
        """The given rows, which are in increasing order, and columns of X, as float64."""

    @abstractmethod
    def column_moments(self, weights: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """Each column's mean, variance, and covariance with the centred `targets` (rows, k).

        `weights` has one entry for each row, and sums to one.
        """

    @abstractmethod
    def correlate(self, residuals: Floats) -> Floats:
        """`residuals @ X`, for (k, rows) residuals."""

    @abstractmethod
    def combine(self, coefs: Floats) -> Floats:
        """`coefs @ X.T`, for (k, columns) coefficients."""

    @abstractmethod
    def gather(
        self, columns: Ints, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> Columns:
        """`root_weights[:, None] * (X[rows][:, columns] - means) * factors`, stored by column."""

    def row_products(
        self, rows: Ints, means: Floats, factors: Floats, root_weights: Floats
    ) -> Floats:
        """ZZ', where Z is what `gather` gives for all the columns."""

        def add(share: slice) -> Floats:
            total = np.zeros((len(rows), len(rows)))
            for own in self.chunks(np.arange(share.start, share.stop), len(rows)):
                total += self.gather(
                    own, rows, means[own], factors[own], root_weights
                ).row_products()
            return total

        return parallel_sum(add, self.n_columns, float(len(rows)) * self.n_stored)

    def chunks(self, columns: Ints, at_least: int = 1) -> Iterator[Ints]:
        """The columns, in runs that fit the cache."""
        size = max(at_least, BLOCK_VALUES // max(1, self.n_stored // self.n_columns))
        for start in range(0, len(columns), size):
            check_stop()
            yield columns[start : start + size]

    def scatter_times(
        self, rows: Ints, weights: Floats, means: Floats, vector: Floats
    ) -> Floats | None:
        """C'·diag(weights)·C·vector for C = X[rows] − means, if that takes only one pass."""
        return None

    def sketch(self, origin: Floats) -> Sketch | None:
        """A rounded copy of X − origin; None if passes over it would be no quicker."""
        return None


def run_edges(n_rows: int, count: int) -> Ints:
    """The bounds of `count` consecutive runs of rows. The first ones take a spare row each."""
    steps = np.arange(count + 1)
    return steps * (n_rows // count) + np.minimum(steps, n_rows % count)


def precision_of(dtype: np.dtype[Any]) -> float:
    return max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON


def as_slice(index: Ints) -> slice | Ints:
    """A slice where the index is a run, since slicing copies nothing."""
    if len(index) and index[-1] - index[0] == len(index) - 1 and (index[1:] > index[:-1]).all():
        return slice(int(index[0]), int(index[-1]) + 1)
    return index


def skipping_none(merge: Callable[[Result, Result], Result]) -> Callable[[Any, Any], Any]:
    """A merge that passes over the parts that had no row to offer."""
    return lambda a, b: b if a is None else a if b is None else merge(a, b)
