"""A dense matrix whose products are taken on a GPU, in float64, one tile at a time.

X is on the card already, or its tiles are sent there in each pass. Everything that the methods
receive is on the host. `xp` is the array module, CuPy.
"""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import LimitError, MissingRowsError
from shrinkage.placement import as_gpu_array, is_on_gpu, load_cupy
from shrinkage.sources.base import as_slice, precision_of
from shrinkage.sources.moments import Moments
from shrinkage.sources.tiled import OnTile, TiledSource
from shrinkage.threads import check_stop

TILE_VALUES = 2**25
# Folds run on several threads. They take turns, so that the card holds one's tiles at a time.
_turn = threading.Lock()


class GpuSource(TiledSource):
    _is_borrowed = False

    def __init__(self, X: Any, y: Floats, weights: Floats | None = None) -> None:
        self._matrix: Callable[[], Any] = lambda: X
        self._xp, self._resident = load_cupy(), is_on_gpu(X)
        self._card = X.device.id if self._resident else self._xp.cuda.Device().id
        self._hold(X.shape, y, weights)
        self.precision = precision_of(X.dtype)

    def borrow(self, X: Any) -> None:
        """A fitted model must not keep X on the card, so only a weak reference is held."""
        self._is_borrowed = True
        if self._resident:
            self._matrix = weakref.ref(X)

    @property
    def is_borrowed(self) -> bool:  # type: ignore[override]
        return self._is_borrowed and self._matrix() is not None

    @property
    def X(self) -> Any:  # type: ignore[override]
        X = self._matrix()
        if X is None:
            raise MissingRowsError(
                "This needs the training rows, but X has been freed from the GPU. Keep a reference "
                "to X for as long as you need them, or call fit(X, y) again."
            )
        return as_gpu_array(X) if self._resident else X

    @contextmanager
    def _on_card(self) -> Iterator[Any]:
        try:
            with _turn, self._xp.cuda.Device(self._card), np.errstate(all="ignore"):
                yield self._xp
        except self._xp.cuda.memory.OutOfMemoryError as error:
            raise LimitError(
                f"The GPU ran out of memory ({error}). Free some of it; or keep X on the host, "
                'where device="cuda" sends one block at a time; or pass device="cpu".'
            ) from error

    def _select(self, down: slice | Ints, across: slice | Ints) -> Any:
        """Some of X, wherever X is."""
        if self._resident:
            down, across = (
                i if isinstance(i, slice) else self._xp.asarray(i) for i in (down, across)
            )
        if isinstance(down, slice) or isinstance(across, slice):
            return self.X[down, across]
        return self.X[down[:, None], across]

    def read(self, rows: Ints, columns: Ints | None) -> Floats:
        with self._on_card() as xp:
            values = self._select(as_slice(rows), slice(None) if columns is None else columns)
            return np.asarray(xp.asnumpy(values), dtype=np.float64)

    def moments(self) -> list[Moments]:
        with self._on_card():
            return [self._moments_of(self.rows_in([cell])) for cell in range(self.n_cells)]

    def _moments_of(self, rows: Ints) -> Moments:
        """Each block is centred on its own mean. Merging those means adds the rest."""
        xp, p, width = self._xp, self.n_columns, self.n_columns + self.n_targets
        if not len(rows):
            return Moments.empty(width)
        within, means = xp.zeros((width, width)), []
        height = max(1, TILE_VALUES // width)
        for top in range(0, len(rows), height):
            check_stop()
            down = as_slice(rows[top : top + height])
            weights = np.array(self.weights[down])
            block, shares = xp.empty((len(weights), width)), xp.asarray(weights / weights.sum())
            block[:, :p] = xp.asarray(self._select(down, slice(None)))
            block[:, p:] = xp.asarray(self.y[down])
            origin = shares @ block
            block -= origin
            offset = shares @ block
            block -= offset
            block *= xp.asarray(np.sqrt(weights)[:, None])
            within += block.T @ block
            mean = xp.asnumpy(origin), xp.asnumpy(offset)
            means.append(Moments(len(weights), float(weights.sum()), *mean, np.zeros((1, 1))))
        between = Moments.merge(means)
        return replace(between, scatter=xp.asnumpy(within) + between.scatter)

    def _sum_tiles(self, function: OnTile, by_row: Floats, by_column: Floats, axis: int) -> Floats:
        height = min(self.n_rows, max(TILE_VALUES // self.n_columns, int(TILE_VALUES**0.5)))
        width = TILE_VALUES // height
        sums: dict[int, Any] = {}
        with self._on_card() as xp:
            by_row, by_column = xp.asarray(by_row), xp.asarray(by_column)
            for top in range(0, self.n_rows, height):
                for left in range(0, self.n_columns, width):
                    check_stop()
                    down, across = slice(top, top + height), slice(left, left + width)
                    tile = xp.asarray(self.X[down, across]).astype(np.float64, copy=False)
                    part = function(tile, by_row[:, down], by_column[:, across])
                    place = top if axis else left
                    sums[place] = sums.get(place, 0.0) + part
            return xp.asnumpy(xp.concatenate(list(sums.values()), axis=1))
