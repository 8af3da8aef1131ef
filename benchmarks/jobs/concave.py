"""MCP and SCAD beside skglm, on standardised columns, at their default gammas.

Both find local minima, so each result's objective is recomputed here. It is the mean over the
alphas, as a share of the null model's.
"""

import numpy as np

import shrinkage
from benchmarks.harness import Race, Unavailable, register
from benchmarks.workloads import dense

# Each shape has the share of the largest alpha at which its paths end, for numbers and classes.
SHAPES = {
    "small": ((400, 60, "ar1", 0.7, 10), 0.01, 0.1),
    "tall": ((20_000, 200, "ar1", 0.5, 30), 0.01, 0.1),
    "wide": ((500, 10_000, "ar1", 0.5, 30), 0.05, 0.4),
    "correlated": ((500, 2_000, "blocks", 0.9, 20), 0.05, 0.3),
}
GAMMAS = {"MCP": 3.0, "SCAD": 3.7}


def penalty_value(kind, sizes, alphas):
    gamma, knee = GAMMAS[kind], alphas * (kind == "SCAD")
    bent = np.clip(sizes, knee, gamma * alphas) - knee
    length = gamma * alphas - knee
    return (alphas * (np.minimum(sizes, knee) + bent - bent**2 / (2 * length))).sum(axis=0)


def race(kind, family, name, is_path):
    shape, *ends = SHAPES[name]
    shares = np.geomspace(1, ends[family == "binomial"], 50)[slice(None) if is_path else [40]]
    ours, theirs, objectives = rivals(kind, family, *dense(*shape), shares)
    return Race(ours, {"skglm": theirs}, lambda coefs: f"objective {objectives(coefs).mean():.6f}")


def rivals(kind, family, X, y, shares):
    """Our fit and skglm's at these shares of the largest alpha, and what judges their results."""
    try:
        from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers
    except ImportError as error:
        raise Unavailable("skglm is not installed") from error
    X, has_classes, is_path = (
        (X - X.mean(axis=0)) / X.std(axis=0),
        family == "binomial",
        len(shares) > 1,
    )
    y = 1.0 * (y > np.median(y)) if has_classes else y
    alphas = shares * np.abs((y - y.mean()) @ X).max() / len(y)
    model = getattr(shrinkage, f"{kind}Regression")(alphas[0], family=family)

    def ours():
        path = model.fit_path(X, y, alphas) if is_path else model.fit(X, y).solution_
        return np.vstack([path.coefs.T, path.intercepts])

    def theirs():
        loss = datafits.Logistic() if has_classes else datafits.Quadratic()
        penalty = (penalties.MCPenalty if kind == "MCP" else penalties.SCAD)(*own)
        target, solver = 2 * y - 1 if has_classes else y, solvers.AndersonCD()
        if is_path:
            return solver.path(np.asfortranarray(X), target, loss, penalty, alphas)[1]
        fit = GeneralizedLinearEstimator(loss, penalty, solver).fit(X, target)
        return np.append(fit.coef_, fit.intercept_)[:, None]

    def loss(eta):
        rows = np.logaddexp(0, eta) - y * eta if has_classes else (y - eta) ** 2 / 2
        return rows.mean(axis=-1)

    def objectives(coefs):
        total = loss((X @ coefs[:-1] + coefs[-1]).T) + penalty_value(kind, abs(coefs[:-1]), alphas)
        return total / loss(y * 0 + (0 if has_classes else y.mean()))

    own = alphas[0], GAMMAS[kind]
    return ours, theirs, objectives


for kind in GAMMAS:
    for family in ("gaussian", "binomial"):
        for name in SHAPES:
            for job, is_path in ("fit", False), ("path", True):
                label = f"{kind.lower()}/{family}-{name}-{job}"
                register(label, "2x", race, kind, family, name, is_path)
