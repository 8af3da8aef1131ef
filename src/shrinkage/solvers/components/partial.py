"""Partial least squares: each component has the most covariance with what is left of y.

It follows the improved kernel algorithm of Dayal and MacGregor, which needs one product with G for
each component. Directions are orthogonalised again as they are made, since short recurrences drift.
"""

import numpy as np

from shrinkage.kernels.deflation import deflate, propose
from shrinkage.problem.gram import Gram
from shrinkage.solvers.components.base import Components, target_scales
from shrinkage.solvers.linalg.qr import ALIASED_SHARE
from shrinkage.threads import check_stop

# A covariance below this share of the target's spread is rounding.
_EXPLAINED = 1e-13
_UNEVEN = 100.0  # a ratio of columns' spreads


def partial_least_squares(gram: Gram, count: int) -> Components:
    """The first `count` components, for one or several targets."""
    found, stretch = Components.zeros(count, gram), gram.varies / gram.penalty_scales
    uneven = stretch.max() > _UNEVEN * stretch.min(initial=np.inf, where=gram.varies)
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
