"""Random problems of each family, and optimality worked out from the data alone."""

import numpy as np
from scipy import sparse, special

FAMILIES = ("binomial", "multinomial", "poisson", "gamma", "tweedie")


def problem(family, n=150, p=8, seed=0, density=1.0, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    X *= rng.random((n, p)) < density
    eta = strength * X[:, :4] @ rng.normal(size=(4, 3)) / 2 / np.sqrt(density)
    mean = np.exp(eta[:, 0].clip(-5, 5) / 2)
    y = {
        "binomial": lambda: rng.random(n) < special.expit(2 * eta[:, 0] - 0.5),
        "multinomial": lambda: (2 * eta + rng.gumbel(size=eta.shape)).argmax(axis=1),
        "poisson": lambda: rng.poisson(3 * mean),
        "gamma": lambda: rng.gamma(2, 50 * mean),
        "tweedie": lambda: rng.gamma(2, 5 * mean) * rng.poisson(mean),
    }[family]()
    X *= rng.uniform(0.5, 5, p)
    return (X + rng.uniform(-3, 3, p) if density == 1 else sparse.csr_array(X)), 1.0 * y


def residuals(family, y, eta):
    """Minus the derivative of half the deviance, as (rows, classes)."""
    if family == "multinomial":
        return np.eye(eta.shape[1])[y.astype(int)] - special.softmax(eta, axis=1)
    if family == "binomial":
        return y[:, None] - special.expit(eta)
    power = {"poisson": 1, "tweedie": 1.5, "gamma": 2}[family]
    return (y[:, None] - np.exp(eta)) * np.exp((1 - power) * eta)


def gradients(path, X, y, sample_weight=None, offset=0.0, standardize=False):
    """For each step: the intercepts' gradient; the columns' gradient, coefficients and units."""
    X = X.toarray() if sparse.issparse(X) else X
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    w = w / w.sum()
    deviations = np.sqrt(w @ (X - w @ X) ** 2)
    scales = np.where(standardize & (deviations > 0), deviations, 1.0)[:, None]
    for coefs, intercept in zip(path.coefs, path.intercepts, strict=True):
        coefs = coefs.reshape(X.shape[1], -1)
        r = residuals(path.family.name, y, X @ coefs + intercept + np.reshape(offset, (-1, 1)))
        yield w @ r, X.T @ (w[:, None] * r), coefs, scales


def violation(
    path, X, y, l1_ratio=1.0, penalty_factor=1.0, bounds=None, fit_intercept=True, **options
):
    """The worst breach of the optimality conditions, as a share of the null mean deviance."""
    lower, upper = (np.reshape(side, (-1, 1)) for side in bounds or (-np.inf, np.inf))
    factors, worst = np.reshape(penalty_factor, (-1, 1)), 0.0
    usable = np.isfinite(factors)
    for alpha, (mean, pull, b, scales) in zip(
        path.alphas, gradients(path, X, y, **options), strict=True
    ):
        assert ((lower - 1e-14 <= b) & (b <= upper + 1e-14) & (usable | (b == 0))).all()
        weights = alpha * np.where(usable, factors, 0.0) * scales
        pull, slope = pull - (1 - l1_ratio) * weights * scales * b, l1_ratio * weights
        rises = (pull - np.where(b >= 0, slope, -slope)) * (b < upper - 1e-14)
        falls = (np.where(b > 0, slope, -slope) - pull) * (b > lower + 1e-14)
        worst = max(
            worst, (np.maximum(rises, falls) * usable).max(), abs(mean).max() * fit_intercept
        )
    return worst / (path.null_deviance / path.weight)
