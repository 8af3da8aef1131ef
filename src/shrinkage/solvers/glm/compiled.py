"""Rows as the compiled passes read them, for the families that those know.

A path makes hundreds of short passes, so threads are only started for some milliseconds' work.
"""

from functools import partial
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.families import Binomial, Family, Gamma, Multinomial, Poisson, Tweedie
from shrinkage.kernels.glm.losses import LOGIT, constants
from shrinkage.kernels.glm.passes import dense_pass, multinomial_pass, sparse_pass
from shrinkage.kernels.lanes import LANES
from shrinkage.kernels.sources.scatter import centred_symmetric
from shrinkage.sources.base import Block
from shrinkage.sources.columns import compressed
from shrinkage.sources.cross_products import ShiftedRows, cross_products, product_work
from shrinkage.threads import parallel_sum, thread_count

_NO_RESIDUALS = np.empty((0, 1))


def compiled_power(family: Family) -> float | None:
    """What names the family to the kernel; None if only NumPy can evaluate it."""
    if not strategy().compiled_passes:
        return None
    if isinstance(family, Multinomial):
        return -float(family.n_classes)
    if type(family) is Tweedie and 1 < family.power < 2:
        return family.power
    powers: dict[Family, float] = {Binomial(): LOGIT, Poisson(): 1.0, Gamma(): 2.0}
    return powers.get(family)


class CompiledPass:
    """With `columns`, the block's `x` is all of a dense X, and `rows` says where its own are."""

    def __init__(self, block: Block, power: float, columns: Ints | None = None) -> None:
        self._power, self._by_row = power, np.empty((len(block.y), 4))
        self._by_row[:, 0], self._by_row[:, 1] = block.y[:, 0], block.weights
        self._by_row[:, 2] = constants(block.y[:, 0], power)
        self._by_row[:, 3] = 0.0 if block.offset is None else block.offset
        self._sparse = None if isinstance(block.x, np.ndarray) else compressed(block.x.tocsc())
        if self._sparse is None:
            x = _contiguous(block.x)
            down, across = (x.shape[1], 1) if x.flags.c_contiguous else (1, len(x))
            self._values = x.ravel("K")
            self._values.flags.writeable = False
            rows, own = map(np.arange, x.shape) if columns is None else (block.rows, columns)
            self._rows = (down * rows).astype(np.uint64)
            self._columns = (across * own).astype(np.uint64)

    def sums(self, coefs: Floats, means: Floats, factors: Floats) -> Floats:
        """For each row of `coefs`: its loss and decrement, and then its gradient."""
        n_rows, query = len(self._by_row), (self._power, coefs, means, factors)
        if self._sparse is not None or thread_count(work := self._work(len(coefs))) == 1:
            return self._run(query, _NO_RESIDUALS, slice(None))
        return parallel_sum(partial(self._run, query, _NO_RESIDUALS), n_rows, work)

    def on_one_thread(self, n_fits: int) -> tuple[Floats, Ints, Ints, Floats, float] | None:
        """The dense rows and the power, if a pass for so many fits would not be shared out."""
        if self._sparse is not None or thread_count(self._work(n_fits)) > 1:
            return None
        return self._values, self._rows, self._columns, self._by_row, self._power

    def _work(self, n_fits: int) -> float:
        return len(self._rows) * (len(self._columns) + 30) * (n_fits + LANES) / 15

    def residuals(self, coefs: Floats, means: Floats, factors: Floats) -> Floats:
        """Each times its row's weight."""
        residuals = np.empty((len(coefs), len(self._by_row)))
        self._run((self._power, coefs, means, factors), residuals, slice(None))
        return residuals

    def _run(self, query: tuple[Any, ...], residuals: Floats, share: slice) -> Floats:
        sums = np.zeros((len(query[1]), 3 + len(query[2])))
        query = *query, sums, residuals
        if self._sparse is None:
            kernel = multinomial_pass if self._power < 0 else dense_pass
            kernel(self._values, self._rows[share], self._columns, self._by_row[share], query)
        else:
            sparse_pass(self._sparse, self._by_row, query)
        return sums


def weighted_products(x: Floats, weights: Floats, means: Floats, factors: Floats) -> Floats:
    """Z'·diag(weights)·Z, for Z = [1, (x − means)·factors]."""
    x, roots, size = _contiguous(x), np.sqrt(weights), len(means)
    by_column = not x.flags.c_contiguous
    stored = (x.T if by_column else x).view()
    stored.flags.writeable = False

    def read(rows: Ints) -> ShiftedRows:
        no_target = np.empty((len(rows), 0))
        return ShiftedRows(stored, by_column, rows, no_target, np.zeros(len(rows)), roots[rows])

    found = cross_products(np.arange(len(x)), read, means, product_work(*x.shape) / 12)
    products = np.empty((size + 1, size + 1))
    products[0, 0] = found[size, size]
    products[0, 1:] = products[1:, 0] = found[size, :size] * factors
    np.multiply(centred_symmetric(found, means, 0.0)[:size, :size], factors, out=products[1:, 1:])
    products[1:, 1:] *= factors[:, None]
    return products


def _contiguous(x: Floats) -> Floats:
    return np.asarray(x) if x.flags.forc and x.flags.aligned else np.array(x)
