"""What one block of rows adds to the loss, its gradient and its Hessian.

Columns are centred and scaled through the coefficients, so a block is used as it is stored. Nothing
here refers to the source, so it can all be sent to a cluster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.families import Family
from shrinkage.solvers.glm.compiled import CompiledPass, compiled_power, weighted_products
from shrinkage.sources.base import Block

# Taking a mean of this many deviations out of a product would cost too many digits.
_LARGE_MEAN = 30.0

#: Z'·diag(weights)·Z between two lists of positions in [1, columns].
Products = Callable[[Floats, Ints, Ints], Floats]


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


def linear(family: Family, basis: Basis, coefs: Floats, block: Block) -> Floats:
    """The linear predictors, (fits, rows[, classes]). In memory the rows come last.

    `coefs` is (fits × classes, 1 + columns).
    """
    slopes = coefs[:, 1:] * basis.factors
    eta = slopes @ block.x.T
    eta += (coefs[:, 0] - slopes @ basis.means)[:, None]
    if block.offset is not None:
        eta += block.offset
    return eta.reshape(-1, *family.shape, len(block.y)).swapaxes(1, -1)


def gradient_sums(family: Family, basis: Basis, coefs: Floats, block: Block) -> Floats:
    """For each row of `coefs`: its fit's loss and decrement, and then its gradient."""
    if isinstance(block.x, np.ndarray) and (power := compiled_power(family)):
        return CompiledPass(block, power).sums(coefs, basis.means, basis.factors)
    with np.errstate(all="ignore"):  # A trial point may overflow. It is then refused.
        eta = linear(family, basis, coefs, block)
        loss, residual, decrement = family.expansion(block.y[:, 0], eta)
        residual = residual.swapaxes(1, -1).reshape(len(coefs), -1)
        sums = np.empty((len(coefs), 2 + coefs.shape[1]))
        by_fit = sums.reshape(len(loss), -1, sums.shape[1]).T
        by_fit[0], by_fit[1] = loss @ block.weights, decrement @ block.weights
        sums[:, 2] = residual @ block.weights
        residual *= block.weights
        sums[:, 3:] = (residual @ block.x - sums[:, 2:3] * basis.means) * basis.factors
    return sums


def raised_curvature(family: Family, y: Floats, eta: Floats, floor: float) -> Floats:
    """Each row's, but at least `floor` times its residual.

    A badly fitted row has almost no curvature, and would ask for an enormous change in its linear
    predictor. It now asks for at most 1/`floor`.
    """
    curvature = family.curvature(y, eta)
    if not floor:
        return curvature
    return np.maximum(curvature, floor * np.abs(family.expansion(y, eta).residual))


def hessian_sums(
    family: Family,
    basis: Basis,
    by_class: Sequence[Ints],
    coefs: Floats,
    floor: float,
    block: Block,
) -> Floats:
    """One fit's Hessian, over each class's own positions in [1, columns]."""
    eta = linear(family, basis, coefs, block)[0]
    products = (_dense_products if isinstance(block.x, np.ndarray) else _sparse_products)(
        basis, block.x
    )
    if not family.shape:
        curvature = raised_curvature(family, block.y[:, 0], eta, floor) * block.weights
        return products(curvature, by_class[0], by_class[0])
    shares = family.mean(eta).T
    if floor:  # Moving the chances a little towards the true class raises the curvature likewise.
        shares += floor * (family.response(block.y[:, 0]).T - shares)
    parts: list[list[Any]] = [[None] * len(by_class) for _ in by_class]
    for (a, left), (b, right) in combinations(enumerate(by_class), 2):
        parts[a][b] = -products(shares[a] * shares[b] * block.weights, left, right)
        parts[b][a] = parts[a][b].T
    # A class's curvature is the sum of its couplings, which spares a product if all are whole.
    is_whole = all(len(own) == len(basis.means) + 1 for own in by_class)
    for a, own in enumerate(by_class):
        others = (part for part in parts[a] if part is not None)
        parts[a][a] = (
            -sum(others)
            if is_whole
            else products(family.variance(shares[a]) * block.weights, own, own)
        )
    return np.block(parts)


def _dense_products(basis: Basis, x: Floats) -> Products:
    standardised: list[Floats] = []

    def products(weights: Floats, left: Ints, right: Ints) -> Floats:
        width = x.shape[1] + 1
        if 2 * len(left) * len(right) > width**2:  # All of them cost no more, as half suffice.
            whole = weighted_products(x, weights, basis.means, basis.factors)
            return whole if len(left) == len(right) == width else whole[left].take(right, axis=1)
        if not standardised:
            standardised.append(np.vstack([np.ones(len(x)), ((x - basis.means) * basis.factors).T]))
        return (standardised[0][left] * weights) @ standardised[0][right].T

    return products


def _sparse_products(basis: Basis, x: Any) -> Products:
    z = sparse.hstack([np.ones((x.shape[0], 1)), x @ sparse.diags_array(basis.factors)]).tocsc()
    shifts = np.append(0.0, basis.means * basis.factors)

    def products(weights: Floats, left: Ints, right: Ints) -> Floats:
        first, second = z[:, left], z[:, right]
        whole = (first.T @ (sparse.diags_array(weights) @ second)).toarray(order="C")
        whole -= np.outer(shifts[left], weights @ second - weights.sum() * shifts[right])
        return whole - np.outer(weights @ first, shifts[right])

    return products
