"""Answers obtained without the package: high-precision solves and optimality conditions."""

import mpmath
import numpy as np
from scipy import sparse


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)


def exact_fit(X, y, l1=0.0, l2=0.0, signs=None):
    """Minimise RSS/(2n) + l1·|b|₁ + l2/2·|b|² in 90 digits, and return (slopes, intercept).

    With an L1 term, `signs` proposes the solution's signs, and the optimality conditions must
    confirm them.
    """
    X = dense(X)
    n, p = X.shape
    signs = np.ones(p) if signs is None else np.sign(signs)
    active = np.flatnonzero(signs)
    with mpmath.workdps(90):
        table = np.vectorize(mpmath.mpf, otypes=[object])(np.column_stack([X, y]))
        means = table.sum(axis=0) / n
        x, target = (table - means)[:, :p], (table - means)[:, p]
        slopes = np.full(p, mpmath.mpf(0))
        if len(active):
            gram = x[:, active].T @ x[:, active] / n + np.eye(len(active)) * mpmath.mpf(l2)
            right = x[:, active].T @ target / n - signs[active] * mpmath.mpf(l1)
            solution = mpmath.lu_solve(mpmath.matrix(gram.tolist()), mpmath.matrix(right.tolist()))
            slopes[active] = [solution[i] for i in range(len(active))]
        if l1:
            gradient = x.T @ (target - x @ slopes) / n
            assert all(slopes[j] * signs[j] > 0 for j in active), "a sign is wrong"
            assert all(abs(g) <= l1 * (1 + 1e-9) for g in gradient[signs == 0]), (
                "a column is missing"
            )
        return slopes.astype(float), float(means[p] - means[:p] @ slopes)


def off_by(X, coef, expected):
    """The largest error in a coefficient times its column's spread, relative to the largest."""
    spread = dense(X).std(axis=0)
    return np.abs((coef - expected) * spread).max() / (np.abs(expected * spread).max() or 1.0)


def optimality_error(
    X,
    y,
    coef,
    intercept,
    alpha,
    l1_ratio=1.0,
    sample_weight=None,
    standardize=False,
    penalty_factor=None,
    bounds=(-np.inf, np.inf),
    fit_intercept=True,
):
    """The worst violation of the elastic net's optimality conditions, for unit-scale data."""
    X = dense(X)
    w = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    w = w / w.sum()
    centred = X - w @ X
    spread = np.sqrt(w @ centred**2)
    spread[spread < 1e-14 * np.abs(w @ X) + 1e-300] = 1.0
    scale = spread if standardize else np.ones(X.shape[1])
    factor = np.ones(X.shape[1]) if penalty_factor is None else np.asarray(penalty_factor)
    out = factor == np.inf
    assert not coef[out].any()
    factor = np.where(out, 0.0, factor)
    lower, upper = (np.broadcast_to(side, coef.shape) for side in bounds)
    near = 1e-12 * np.abs(coef)
    assert np.all((lower - near <= coef) & (coef <= upper + near))

    residual = y - X @ coef - intercept
    pull = (w * residual) @ (centred if fit_intercept else X)
    pull -= alpha * (1 - l1_ratio) * factor * scale**2 * coef
    slope = alpha * l1_ratio * factor * scale
    rising = np.where(coef < upper - near, pull - np.where(coef >= 0, slope, -slope), 0)
    falling = np.where(coef > lower + near, -pull - np.where(coef <= 0, slope, -slope), 0)
    worst = np.max(np.maximum(rising, falling) / spread, where=~out, initial=0.0)
    worst = max(worst, abs(w @ residual) if fit_intercept else abs(intercept))
    return worst / (np.sqrt(w @ (y - fit_intercept * (w @ y)) ** 2) or 1.0)
