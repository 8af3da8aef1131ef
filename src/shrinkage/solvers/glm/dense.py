"""Dense rows as the compiled passes read them, for the families that those know."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.families import Binomial, Family, Gamma, Poisson, Tweedie
from shrinkage.kernels.glm.dense_pass import LOGIT, add_gradient_sums
from shrinkage.kernels.lanes import LANES
from shrinkage.kernels.sources.scatter import centred_symmetric
from shrinkage.sources.base import Block
from shrinkage.sources.cross_products import ShiftedRows, cross_products
from shrinkage.threads import parallel_sum


def compiled_power(family: Family) -> float | None:
    """What names the family to the kernel; None if only NumPy can evaluate it."""
    if type(family) is Tweedie and 1 < family.power < 2:  # A subclass has another link.
        return family.power
    powers: dict[Family, float] = {Binomial(): LOGIT, Poisson(): 1.0, Gamma(): 2.0}
    return powers.get(family)


@dataclass(frozen=True, eq=False)
class DenseRows:
    """The first four arguments of `add_gradient_sums`."""

    values: Floats
    rows: Ints
    columns: Ints
    by_row: Floats

    @staticmethod
    def of(block: Block, places: Ints | None = None) -> "DenseRows":
        """With `places`, the block's `x` is a larger matrix that has its rows there."""
        x = _contiguous(block.x)
        down, across = (x.shape[1], 1) if x.flags.c_contiguous else (1, len(x))
        values, by_row = x.ravel("K"), np.empty((len(block.y), 3))
        values.flags.writeable = False
        by_row[:, 0], by_row[:, 1] = block.y[:, 0], block.weights
        by_row[:, 2] = 0.0 if block.offset is None else block.offset
        rows = down * (np.arange(len(x)) if places is None else places)
        columns = across * np.arange(x.shape[1])
        return DenseRows(values, rows.astype(np.uint64), columns.astype(np.uint64), by_row)

    def gradient_sums(self, power: float, coefs: Floats, means: Floats, factors: Floats) -> Floats:
        def add(share: slice) -> Floats:
            sums = np.zeros((len(coefs), 3 + len(means)))
            own = self.values, self.rows[share], self.columns, self.by_row[share]
            add_gradient_sums(*own, power, coefs, means, factors, sums)
            return sums

        work = len(self.rows) * (len(means) + 30) * (len(coefs) + LANES) / 10
        return parallel_sum(add, len(self.rows), work)


def weighted_products(x: Floats, weights: Floats, means: Floats, factors: Floats) -> Floats:
    """Z'·diag(weights)·Z, for Z = [1, (x − means)·factors]."""
    x, roots, size = _contiguous(x), np.sqrt(weights), len(means)
    by_column = not x.flags.c_contiguous
    stored = (x.T if by_column else x).view()
    stored.flags.writeable = False

    def read(rows: Ints) -> ShiftedRows:
        no_target = np.empty((len(rows), 0))
        return ShiftedRows(stored, by_column, rows, no_target, np.zeros(len(rows)), roots[rows])

    found = cross_products(np.arange(len(x)), read, means)
    products = np.empty((size + 1, size + 1))
    products[0, 0] = found[size, size]
    products[0, 1:] = products[1:, 0] = found[size, :size] * factors
    np.multiply(centred_symmetric(found, means, 0.0)[:size, :size], factors, out=products[1:, 1:])
    products[1:, 1:] *= factors[:, None]
    return products


def _contiguous(x: Floats) -> Floats:
    return np.asarray(x) if x.flags.forc and x.flags.aligned else np.array(x)
