"""Tell whether unpenalised coefficients have a finite optimum.

The residuals after a Newton step, r − curvature·Δη, are orthogonal to the columns. If Δη is small
in every row they also keep their signs, and then no direction can improve some rows without
harming others. Under separation each Newton step instead moves some rows by 1 or more, for ever.
"""

import numpy as np
from scipy.linalg import pinvh

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import SeparationError
from shrinkage.results import Path
from shrinkage.solvers.glm.loss import Loss
from shrinkage.sources.base import Block, Source
from shrinkage.text import series

_LARGE_MOVE = 0.5


def newton_step(loss: Loss, bounds: Floats, coefs: Floats, gradient: Floats) -> Floats:
    """For the variables that lie strictly within their bounds."""
    free = np.flatnonzero((bounds[0] < coefs) & (coefs < bounds[1]))
    hessian, step = loss.hessian(coefs)[np.ix_(free, free)], np.zeros(len(coefs))
    units = 1 / np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
    inverse = pinvh(hessian * units * units[:, None], check_finite=False)
    step[free] = units * (inverse @ (units * gradient[free]))
    return step


def largest_moves(loss: Loss, coefs: Floats, others: Floats) -> Floats:
    """The largest difference in any row between each fit's linear predictor and its other's."""
    predict, count = loss.predictor(np.vstack([coefs, others])), len(coefs)

    def on_block(block: Block) -> Floats:
        eta = predict(block)
        return np.abs(eta[:count] - eta[count:]).reshape(count, -1).max(axis=1)

    return loss.reduce(on_block, np.maximum, 2 * count)


def diverging_columns(loss: Loss, bounds: Floats, coefs: Floats, step: Floats) -> Ints:
    """The columns that a converged fit's Newton step shows to run off, the fastest first."""
    # No entry of a column of unit length exceeds this, unless the weights are very uneven.
    if np.abs(step).sum() * np.sqrt(loss.gram.n_rows) < 1e-4:
        return loss.columns[:0]
    if largest_moves(loss, (coefs + step)[None], coefs[None])[0] < _LARGE_MOVE:
        return loss.columns[:0]
    columns = loss.variables % (loss.gram.n_columns + 1) - 1
    sizes = np.abs(step) * (columns >= 0)
    runs = (sizes > 1e-3 * sizes.max()) & np.isinf(np.where(step > 0, bounds[1], bounds[0]))
    ranked = columns[runs][np.argsort(-sizes[runs], kind="stable")]
    return np.array(list(dict.fromkeys(ranked)), dtype=np.intp)


def separation_error(source: Source, columns: Ints, path: Path) -> SeparationError:
    named = [source.name_of(int(column)) for column in columns[:5]]
    names = series(named + [f"{len(columns) - 5} more"] * (len(columns) > 5))
    what = "the classes" if source.family.is_classifier else "some zeros from the other rows"
    error = SeparationError(
        f"Separation: {names} can tell {what} apart perfectly, at least in some rows, so without "
        "a penalty the best coefficients are infinite. Use a ridge or lasso penalty on every "
        "column, drop those columns, or merge their rare levels."
    )
    error.columns, error.path = columns, path
    return error
