"""Selection by refitting every candidate with NumPy."""

from itertools import combinations

import numpy as np


def refit(X, y, columns, weights=None, intercept=True):
    """The weighted RSS of the columns, and their rank."""
    weights = np.ones(len(y)) if weights is None else weights
    x, root = X[:, list(columns)], np.sqrt(weights)
    if intercept:
        x, y = x - weights @ x / weights.sum(), y - weights @ y / weights.sum()
    left, values, _ = np.linalg.svd(x * root[:, None], full_matrices=False)
    basis, y = left[:, values > 1e-9], y * root
    return np.sum((y - basis @ (basis.T @ y)) ** 2), basis.shape[1]


def every_subset(X, y, groups=None, forced=(), max_size=None, **options):
    """(size, RSS, rank) of every subset of the groups that holds the forced ones."""
    groups = [[j] for j in range(X.shape[1])] if groups is None else groups
    free = [g for g in range(len(groups)) if g not in forced]
    return np.array(
        [
            (size, *refit(X, y, [j for g in (*forced, *subset) for j in groups[g]], **options))
            for size in range((len(free) if max_size is None else max_size) + 1)
            for subset in combinations(free, size)
        ]
    ).T


def least_by_size(sizes, rss):
    return [rss[sizes == size].min() for size in np.unique(sizes)]


def score(name, rss, rank, n, intercept=True, variance=None):
    k = rank + intercept
    if name == "cp":
        return rss / variance + 2 * k - n
    if name == "adjusted_r2":
        return rss / (n - k)
    return n * np.log(rss / n) + k * {"aic": 2, "bic": np.log(n)}[name]


def paired_effects(rng, n, p, rho=0.9, noise=1.0):
    """Correlated neighbours with opposite effects, which mislead a greedy search."""
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    effects = np.zeros(p)
    effects[: min(p, 4)] = [1, -1, 1, -1][:p]
    return X, X @ effects + noise * rng.normal(size=n)
