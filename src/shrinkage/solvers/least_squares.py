"""Least squares: minimise the RSS.

The triangular factor gives the coefficients. Where conditioning or cancellation would cost digits,
they are refined against the original rows, with the residual and X'r in double-double arithmetic.
Among equal fits of aliased columns, the one with the smallest norm is reported.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from shrinkage.arrays import Floats, Ints
from shrinkage.families import GAUSSIAN
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.linalg.exact_gradient import exact_gradient
from shrinkage.solvers.linalg.qr import QRFactor, qr_factor

# Refinement is a slow pass, so large data must lose four digits to get it, and small data two.
_SMALL_DATA = 1e6
_MAX_REFINEMENTS = 6


def least_squares(gram: Gram, columns: Ints, from_rows: bool | None = None) -> Path:
    """The fit on the given columns, as a path of one step.

    Args:
        from_rows: False forbids passes over the rows, at the price of digits if G is
            ill-conditioned.
    """
    qr = qr_factor(gram, columns, from_rows)
    return smallest_solution(gram, qr, basic_solution(gram, qr, from_rows is not False))


def basic_solution(gram: Gram, qr: QRFactor, refine: bool = True) -> Path:
    """The fit on the kept columns, with the aliased ones at zero."""
    kept, df = qr.kept, np.array([float(len(qr.kept))])
    path = gram.path(
        kept, qr.solve(qr.projections)[None], qr.loss[None], df=df, solved_by=qr.solver
    )
    if not (refine and len(path.columns) and _needs_refining(gram, qr, path)):
        return path
    slopes = path.coefs[0, kept].reshape(len(kept), -1)
    fits = [
        _refined(gram, qr, int(target), float(intercept), slopes[:, index].copy())
        for index, (target, intercept) in enumerate(
            zip(gram.targets, path.intercepts.ravel(), strict=True)
        )
    ]
    intercepts, values, rss = (np.stack(part, axis=-1) for part in zip(*fits, strict=True))
    order = np.argsort(kept)
    return replace(
        path,
        columns=kept[order],
        scales=(gram.scales * gram.penalty_scales)[kept[order]],
        values=values[order].reshape(1, len(kept), *np.shape(gram.yy)),
        intercepts=intercepts.reshape(path.intercepts.shape),
        rss=rss.reshape(path.rss.shape),
    )


def smallest_solution(gram: Gram, qr: QRFactor, basic: Path) -> Path:
    """The solution with the same fitted values whose penalised coefficients have the least norm."""
    varies = gram.varies[qr.aliased]
    if not varies.any():
        return basic
    columns = np.concatenate([qr.kept, qr.aliased[varies]])
    null_space = np.vstack([-qr.dependence[:, varies], np.eye(varies.sum())])
    coefs = basic.coefs[0, columns].reshape(len(columns), -1) * gram.scales[columns, None]
    weights = gram.penalty_scales[columns, None]
    k = null_space.shape[1]
    upper = np.asarray(np.linalg.qr(np.hstack([null_space, coefs]) * weights, mode="r"))
    coefs -= null_space @ solve_triangular(upper[:k, :k], upper[:k, k:], check_finite=False)
    if basic.family != GAUSSIAN:  # The Gram knows nothing of this loss or its intercept.
        values = (coefs / gram.scales[columns, None]).reshape(len(columns), *basic.family.shape)
        intercepts = basic.intercepts + gram.means[columns] @ (basic.coefs[0, columns] - values)
        order, scales = np.argsort(columns), (gram.scales * gram.penalty_scales)[np.sort(columns)]
        moved: Any = {"columns": columns[order], "values": values[None, order], "scales": scales}
        return replace(basic, intercepts=intercepts, known_df=basic.df, **moved)
    return gram.path(
        columns, coefs[None], basic.rss / gram.weight, df=basic.known_df, solved_by=qr.solver
    )


def _needs_refining(gram: Gram, qr: QRFactor, path: Path) -> bool:
    if np.any(qr.loss < 1e-6 * gram.yy):
        return True
    if gram.n_rows * len(qr.kept) > _SMALL_DATA:
        return qr.condition > 1e4
    # The intercept is a difference, and loses as many digits as its terms outweigh it.
    terms = np.abs(gram.y_mean) + np.abs(gram.means[path.columns]) @ np.abs(path.values[0])
    intercept = np.abs(path.intercepts[0])
    return qr.condition > 100 or bool(np.any(qr.condition * terms > 100 * intercept))


def _refined(
    gram: Gram, qr: QRFactor, target: int, intercept: float, slopes: Floats
) -> tuple[float, Floats, float]:
    kept = qr.kept
    means, scales = gram.means[kept], gram.scales[kept]

    for _ in range(_MAX_REFINEMENTS):
        gradient, mean_residual, rss = exact_gradient(gram, kept, target, intercept, slopes)
        half = qr.solve(gradient, transposed=True)
        step = qr.solve(half)
        shift = mean_residual if gram.scaling.center else 0.0
        slopes = slopes + step / scales
        intercept += float(shift - means @ (step / scales))
        rss = max(rss - gram.weight * float(half @ half + shift**2), 0.0)
        # A step leaves an error of about eps × condition of itself.
        if np.all(
            np.abs(step) * min(qr.condition * 1e-16, 1.0) <= 1e-15 * np.abs(slopes * scales).max()
        ):
            break
    return float(intercept), slopes, rss
