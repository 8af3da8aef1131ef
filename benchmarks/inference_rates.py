"""Error rates of the tests, by seeded simulation: python -m benchmarks.inference_rates"""

import numpy as np

import shrinkage


def confounded(seed, n, p, on_treatment=1.0, on_target=0.3, effect=0.0):
    """Five of the controls drive both the treatment and the target."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    common = X[:, :5].sum(axis=1)
    d = on_treatment * common + rng.normal(size=n)
    return X, d, effect * d + on_target * common + rng.normal(size=n)


def sparse_truth(seed, n, p, size=1.0):
    """Only the first three columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, size * X[:, :3].sum(axis=1) + rng.normal(size=n)


def treatment(seed, *design):
    X, d, y = confounded(seed, *design)
    return shrinkage.treatment_effect(X, y, d).p_values[0] < 0.05


def clusters(seed, errors):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(40), 10)
    x, y = rng.normal(size=(2, 40))[:, groups] + rng.normal(size=(2, 400))
    options = {"groups": groups} if errors == "cluster" else {}
    fit = shrinkage.LinearRegression().fit(x[:, None], y)
    return fit.summary(errors, **options).p_values[1] < 0.05


def series(seed, errors, lags):
    memory = np.triu(0.8 ** np.abs(np.arange(400) - np.arange(400)[:, None]))
    x, y = np.random.default_rng(seed).normal(size=(2, 400)) @ memory
    fit = shrinkage.LinearRegression().fit(x[:, None], y)
    return fit.summary(errors, lags=lags).p_values[1] < 0.05


def many_splits(seed, unequal):
    X, y = sparse_truth(seed, 100, 200, size=0.7)
    if unequal:  # The noise grows with a useless column.
        signal = 0.7 * X[:, :3].sum(axis=1)
        y = signal + (y - signal) * np.exp(X[:, 3] - 1)
    result = shrinkage.split_inference(shrinkage.Lasso(0.3), X, y, splits=20)
    found = result.findings(control="fdr")  # These include the family-wise findings.
    return bool(set(found) - {"x0", "x1", "x2"})


def stable_terms(seed):
    result = shrinkage.selection_stability(shrinkage.Lasso(0.3), *sparse_truth(seed, 100, 200))
    return len(set(result.stable()) - {"x0", "x1", "x2"}) / result.false_selections()


CASES = {
    "treatment, 400 x 200": (500, treatment, 400, 200),
    "treatment, 400 x 200, weak confounders": (500, treatment, 400, 200, 0.15, 0.15),
    "treatment, 100 x 300": (500, treatment, 100, 300),
    "40 groups, classical": (1000, clusters, "classical"),
    "40 groups, clustered": (1000, clusters, "cluster"),
    "AR(1) series, classical": (1000, series, "classical", None),
    "AR(1) series, HAC": (1000, series, "hac", None),
    "AR(1) series, HAC with automatic lags": (1000, series, "hac", "auto"),
    "any false finding over 20 splits": (200, many_splits, False),
    "the same with unequal noise": (200, many_splits, True),
    "false stable terms over their bound": (100, stable_terms),
}

if __name__ == "__main__":
    for name, (runs, simulate, *arguments) in CASES.items():
        rate = np.mean([simulate(seed, *arguments) for seed in range(runs)])
        print(f"{name}: {rate:.1%} of {runs} runs", flush=True)
