"""What one block of rows adds to the loss, its gradient and its Hessian.

Columns are centred and scaled through the coefficients, so a block is used as it is stored. Nothing
here refers to the source, so it can all be sent to a cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.families import Family
from shrinkage.sources.base import Block

# Taking a mean of this many deviations out of a product would cost too many digits.
_LARGE_MEAN = 30.0


@dataclass(frozen=True, eq=False)
class Basis:
    """The columns (x − origin − means)·factors. Only `origin` is subtracted from the rows."""

    origin: Floats | None
    means: Floats
    factors: Floats

    @staticmethod
    def of(means: Floats, factors: Floats) -> "Basis":
        origin = np.where(np.abs(means) * factors > _LARGE_MEAN, means, 0.0)
        return Basis(origin if origin.any() else None, means - origin, factors)

    def shifted(self, block: Block) -> Block:
        if self.origin is None:
            return block
        if isinstance(block.x, np.ndarray):
            return replace(block, x=block.x - self.origin)
        ones = sparse.csr_array(np.ones((len(block.y), 1)))
        return replace(block, x=block.x - ones @ sparse.csr_array(self.origin[None]))

    def for_stored(self, coefs: Floats) -> tuple[Floats, Floats]:
        """The intercepts and slopes of (models, 1 + columns) coefficients, for shifted blocks."""
        slopes = coefs[:, 1:] * self.factors
        return coefs[:, 0] - slopes @ self.means, slopes

    def from_stored(self, sums: Floats) -> None:
        """Turn products with a column of ones and the shifted columns into those with ours."""
        sums[:, 1:] -= sums[:, :1] * self.means
        sums[:, 1:] *= self.factors


def linear(family: Family, intercepts: Floats, slopes: Floats, block: Block) -> Floats:
    """The linear predictors, (fits, rows[, classes]). In memory the rows come last."""
    eta = slopes @ block.x.T
    eta += intercepts[:, None]
    if block.offset is not None:
        eta += block.offset
    return eta.reshape(-1, *family.shape, len(block.y)).swapaxes(1, -1)


def gradient_sums(family: Family, intercepts: Floats, slopes: Floats, block: Block) -> Floats:
    """For each row of `slopes`: its fit's loss and decrement, then the residuals' products."""
    with np.errstate(all="ignore"):  # A trial point may overflow. It is then refused.
        eta = linear(family, intercepts, slopes, block)
        loss, residual, decrement = family.expansion(block.y[:, 0], eta)
        residual = residual.swapaxes(1, -1).reshape(len(slopes), -1)
        sums = np.empty((len(slopes), 3 + slopes.shape[1]))
        by_fit = sums.reshape(len(loss), -1, sums.shape[1]).T
        by_fit[0], by_fit[1] = loss @ block.weights, decrement @ block.weights
        sums[:, 2] = residual @ block.weights
        residual *= block.weights
        sums[:, 3:] = residual @ block.x
    return sums


def hessian_sums(
    family: Family, basis: Basis, by_class: Sequence[Ints], eta: Floats, block: Block
) -> Floats:
    """The Hessian over each class's own positions in [1, columns], for one fit's predictor."""
    curvature = family.curvature(block.y[:, 0], eta).reshape(len(eta), -1).T * block.weights
    z, shifts = _with_ones(basis, block.x)
    if not family.shape:
        return _products(z, shifts, curvature[0], by_class[0], by_class[0])
    shares = family.mean(eta).T
    parts: list[list[Any]] = [[None] * len(by_class) for _ in by_class]
    for (a, left), (b, right) in combinations_with_replacement(enumerate(by_class), 2):
        weights = curvature[a] if a == b else -shares[a] * shares[b] * block.weights
        parts[a][b] = _products(z, shifts, weights, left, right)
        parts[b][a] = parts[a][b].T
    return np.block(parts)


def _with_ones(basis: Basis, x: Any) -> tuple[Any, Floats | None]:
    """[1, columns], and if they are sparse what is still to be taken from each."""
    if not isinstance(x, np.ndarray):
        z = sparse.hstack([np.ones((x.shape[0], 1)), x @ sparse.diags_array(basis.factors)])
        return z.tocsc(), np.append(0.0, basis.means * basis.factors)
    z = np.empty((len(x), x.shape[1] + 1))
    z[:, 0] = 1.0
    np.subtract(x, basis.means, out=z[:, 1:])
    z *= np.append(1.0, basis.factors)
    return z, None


def _products(z: Any, shifts: Floats | None, weights: Floats, left: Ints, right: Ints) -> Floats:
    first = z if len(left) == z.shape[1] else z[:, left]
    if shifts is None and left is right:
        first = first * np.sqrt(weights)[:, None]
        return first.T @ first
    second = z if len(right) == z.shape[1] else z[:, right]
    if shifts is None:
        return (first.T * weights) @ second
    products = (first.T @ (sparse.diags_array(weights) @ second)).toarray()
    products -= np.outer(shifts[left], weights @ second - weights.sum() * shifts[right])
    return products - np.outer(weights @ first, shifts[right])
