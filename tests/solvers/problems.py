"""Small problems, and answers to them from a convex solver or the optimality conditions."""

import cvxpy as cp
import mpmath
import numpy as np
from scipy import sparse

from tests.oracles import dense


def simulated(n, p, correlation=0.5, seed=0, targets=None):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    shape = () if targets is None else (targets,)
    y = X[:, :4] @ rng.normal(1, 1, (min(p, 4), *shape)) + 0.5 * rng.normal(size=(n, *shape))
    return X * rng.uniform(0.5, 2, p) + rng.uniform(-2, 2, p), y + 3


def hard(name):
    """Twelve columns or a multiple, so that they split into groups of three."""
    X, y = simulated(100, 12)
    rng = np.random.default_rng(1)
    if name == "huge mean":
        X[:, 0] = 1.7e9 + 10 * X[:, 0]
    elif name == "scales":
        X *= rng.permutation(np.logspace(-8, 8, 12))
    elif name == "copies":
        X[:, 1], X[:, 5], X[:, 6:9] = X[:, 0], X[:, 3] + X[:, 4], X[:, :3]
    elif name == "dummies":
        X[:, :6] = np.hstack([np.eye(3)[rng.integers(0, 3, 100)] for _ in range(2)])
        y += 2 * X[:, 0] - X[:, 4]
    elif name == "constant columns":
        X[:, 1], X[:, 3:6] = rng.choice([0.3, 0.1 + 0.2], 100), 7.0
    elif name == "correlated":
        X, y = simulated(100, 12, 0.99999)
    elif name == "wide":
        X, y = simulated(30, 300)
    elif name == "two rows":
        X, y = X[:2], y[:2]
    elif name == "sparse":
        X = sparse.csr_array(X * (rng.random(X.shape) < 0.25))
    elif name == "float32":
        X = (X + np.eye(12)[2] * 1e4).astype(np.float32)
    return X, y


HARD = [
    *("huge mean", "scales", "copies", "dummies", "constant columns", "correlated", "wide"),
    *("two rows", "sparse", "float32"),
]


def convex_solution(X, y, penalty, weights=None, standardize=False, fit_intercept=True):
    """Minimise RSS/(2n) + penalty(b) for (columns, targets) coefficients; return their `coef_`."""
    X, Y = dense(X), np.reshape(y, (len(y), -1))
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    scales = np.sqrt(w @ (X - w @ X) ** 2)[:, None] if standardize else 1.0
    if fit_intercept:
        X, Y = X - w @ X, Y - w @ Y
    b = cp.Variable((X.shape[1], Y.shape[1]))
    loss = cp.sum_squares(cp.multiply(np.sqrt(w)[:, None], Y - X @ b)) / 2
    tight = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10}
    cp.Problem(cp.Minimize(loss + penalty(cp.multiply(scales, b)))).solve("CLARABEL", **tight)
    return b.value.T.reshape(*np.shape(y)[1:], -1)


def precise_fit(X, y, coef, alpha, groups):
    """The group lasso's fitted values in 60 digits, if `coef` uses the right groups.

    Each round is a ridge fit whose penalty touches the groups' norms where the last round ended.
    """
    with mpmath.workdps(60):
        precise = np.vectorize(mpmath.mpf, otypes=[object])
        x, Y = precise(X), precise(np.reshape(y, (len(y), -1)))
        x, means = x - x.sum(axis=0) / len(y), Y.sum(axis=0) / len(y)
        gram, xy, b = x.T @ x / len(y), x.T @ Y / len(y), precise(np.atleast_2d(coef).T)
        used = np.flatnonzero(np.atleast_2d(coef).any(axis=0))
        for _ in range(20):
            matrix = gram.copy()
            for group in (group for group in groups if group[0] in used):
                matrix[group, group] += alpha * len(group) ** 0.5 / mpmath.norm(b[group].ravel())
            inverse = mpmath.inverse(mpmath.matrix(matrix[np.ix_(used, used)].tolist()))
            b[used] = np.array(inverse.tolist()) @ xy[used]
        for group in groups:
            pull = mpmath.norm((xy - gram @ b)[group].ravel()) / len(group) ** 0.5
            assert pull <= alpha * (1 + 1e-6), "a group is missing, or the rounds have not settled"
        return (x @ b + means).astype(float).reshape(np.shape(y))


def gradient(X, y, coef):
    """Of −RSS/(2n), as (targets, columns), and the size that each entry is judged against."""
    X = dense(X)
    X = X - X[0]
    X, Y = X - X.mean(axis=0), np.reshape(y - y.mean(axis=0), (len(y), -1))
    pull = (Y - X @ np.atleast_2d(coef).T).T @ X / len(y)
    return pull, np.where(X.std(axis=0) > 1e-14, X.std(axis=0), 1.0) * Y.std()


def group_error(X, y, coef, alpha, groups, l1_ratio=1.0):
    """The worst violation of the group lasso's optimality conditions."""
    (pull, units), coef, errors = gradient(X, y, coef), np.atleast_2d(coef), []
    for group in groups:
        b, slope = coef[:, group], alpha * l1_ratio * np.sqrt(len(group))
        own = pull[:, group] - alpha * (1 - l1_ratio) * b
        if b.any():
            own -= slope * b / np.linalg.norm(b)
        else:
            own *= 1 - slope / max(np.linalg.norm(own), slope)
        errors.append(np.abs(own / units[group]).max())
    return max(errors)
