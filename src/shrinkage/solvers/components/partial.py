"""Partial least squares: each component has the most covariance with what is left of y.

It follows the improved kernel algorithm of Dayal and MacGregor, which needs one product with G for
each component. Directions are orthogonalised again as they are made, since short recurrences drift.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats
from shrinkage.choose import strategy
from shrinkage.kernels.deflation import deflate, propose
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.problem import Problem
from shrinkage.solvers.components.base import Components, signs_of, target_scales
from shrinkage.solvers.linalg.qr import ALIASED_SHARE, TRUSTED_CONDITION
from shrinkage.sources.dense import DenseSource
from shrinkage.threads import check_stop

# A covariance below this share of the target's spread is rounding.
_EXPLAINED = 1e-13
_UNEVEN = 100.0  # a ratio of columns' spreads


def partial_least_squares(gram: Gram, count: int) -> Components:
    """The first `count` components, for one or several targets."""
    found, stretch = Components.zeros(count, gram), gram.varies / gram.penalty_scales
    uneven = stretch.max() > _UNEVEN * stretch.min(initial=np.inf, where=gram.varies)
    if not uneven and isinstance(gram, LazyGram) and _within_rows(gram, stretch, found):
        return replace(found, solver="row PLS")
    covariances = np.multiply(gram.xy.reshape(gram.n_columns, -1).T, stretch, order="C")
    rounding = _EXPLAINED * np.sqrt(gram.yy).reshape(-1, 1) * stretch
    multiply, mixture = gram.multiplier(), np.ones(1)
    k, wanted, retries = 0, min(count, gram.max_rank), count
    while k < wanted and retries:
        check_stop()
        if len(covariances) > 1:
            units = target_scales(gram)
            left = covariances / units[:, None]
            mixture = np.linalg.eigh(left @ left.T)[1][:, -1] / units
        product = multiply(propose(found.vectors, k, covariances, mixture, stretch))[0]
        found.variances[k] = deflate(
            found.vectors,
            k,
            product,
            stretch,
            ALIASED_SHARE,
            covariances,
            found.y_loadings,
            rounding,
        )
        if not found.variances[k]:
            # An aliased direction: its covariance is rounding, which may hide small columns'.
            aliased, retries = found.vectors[1, k].copy(), retries - 1
            found.vectors[:, k] = 0.0
            if not aliased.any():
                break
            covariances -= np.outer(covariances @ aliased, aliased / (aliased @ aliased))
            continue
        if uneven:  # The rounding left in a large column would outweigh all of a small one.
            unexplained = (np.abs(covariances) > rounding).any(axis=0)
            covariances[:, stretch > _UNEVEN * stretch.max(initial=0.0, where=unexplained)] = 0.0
        k += 1
    return found


def _within_rows(gram: LazyGram, stretch: Floats, found: Components) -> bool:
    """Fill `found` from the n × n matrix AA', if that is quicker and keeps enough digits.

    With AA' = LL', A is L times orthonormal rows, so both have the same components.
    """
    n, count, rules = gram.n_rows, len(found.variances), strategy()
    cost = 3 + n * (1 + 2 * n / gram.n_columns) / rules.rows_a_component  # in components
    quicker = count >= cost and not gram.is_sparse and gram.source.n_stored > rules.tiny_values
    if rules.pick("row PLS" if quicker else "kernel PLS", "row PLS", "kernel PLS") != "row PLS":
        return False
    products = gram.row_products(stretch)
    factor, order, rank, _ = lapack.dpstrf(products, tol=1e-13 * products.trace(), lower=True)
    lower, order, units = np.tril(factor[:, :rank]), order - 1, target_scales(gram)
    if not rank or products.trace() > TRUSTED_CONDITION * lower[rank - 1, -1] ** 2:
        return False
    y = np.atleast_2d(gram.y).T[order] / units
    source = DenseSource(lower * np.sqrt(n), y * np.sqrt(n))
    small = partial_least_squares(Problem(source, Scaling(center=False)).gram().full(), count)
    # A vector v over L's columns is A'L⁻ᵀv over A's. The rotations are mixtures of the weights.
    weights, rotations, loadings = small.vectors
    mixtures = np.zeros((2 * count, n))
    mixtures[:, order[:rank]] = lapack.dtrtrs(lower[:rank].T, np.vstack([weights, loadings]).T)[0].T
    lifted = gram.correlate(mixtures).reshape(2, count, -1)
    signs = signs_of(np.multiply(lifted, stretch, out=lifted)[0])
    np.multiply(lifted, signs, out=found.vectors[::2])
    np.matmul(signs * rotations @ weights.T, lifted[0], out=found.vectors[1])
    found.y_loadings[:], found.variances[:] = small.y_loadings * signs * units, small.variances
    return True
