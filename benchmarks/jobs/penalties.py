"""The group, multi-task, relaxed and adaptive lasso, bridge regression and the budget form.

Group paths have 100 alphas on standardised columns, and each result's duality gap is recomputed
here. adelie runs at its default tolerance for scale, and at one that brings its gap close to ours.
"""

import numpy as np
from sklearn import linear_model

import shrinkage
from benchmarks.harness import Race, in_adelie, register
from benchmarks.workloads import dense, workload

GROUPED = {"tall": (20_000, 600, "ar1", 0.5, 30), "wide": (300, 9_000, "ar1", 0.5, 30)}
# Other shapes and correlations, each with its group size, to catch tuning to the two above.
UNTUNED = {
    "equal": ((150, 6_000, "equal", 0.8, 20, 3), 5),
    "blocks": ((400, 4_000, "blocks", 0.9, 40, 3), 20),
    "many-effects": ((1_000, 3_000, "ar1", 0.2, 300, 5), 6),
}
MULTI_TASK = {"tall": (20_000, 200, "ar1", 0.5, 30), "wide": (200, 2_000, "ar1", 0.5, 20)}


def standardised(shape):
    X, y = dense(*shape)
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), y - y.mean()


def group_norms(values, size):
    return np.linalg.norm(values.reshape(len(values) // size, -1), axis=1)


def worst_gap(X, y, alphas, coefs, size):
    coefs, gaps = np.reshape(coefs, (len(alphas), X.shape[1], *y.shape[1:])), []
    for slope, coef in zip(alphas * np.sqrt(size) * len(y), coefs, strict=True):
        residual = y - X @ coef
        scale, loss = min(1, slope / group_norms(X.T @ residual, size).max()), np.sum(residual**2)
        dual = scale * np.sum(y * residual) - scale**2 * loss / 2
        gaps.append(loss / 2 + slope * group_norms(coef, size).sum() - dual)
    return f"gap {max(gaps) / (np.sum(y**2) / 2):.0e}"


def group_path(shape, size):
    X, y = standardised(shape)
    is_tall = len(X) > X.shape[1]
    largest = group_norms(X.T @ y, size).max() / len(y) / np.sqrt(size)
    alphas = largest * np.geomspace(1, 1e-4 if is_tall else 1e-2, 100)

    tight = 1e-17 if is_tall else 1e-19

    def adelie(tol, from_covariance=is_tall):
        options = (
            f"groups=np.arange(0, X.shape[1], {size}), lmda_path=alphas, tol={tol}, "
            "newton_tol=1e-14, max_iters=10**8, early_exit=False, progress_bar=False"
        )
        call = f"adelie.grpnet(X, adelie.glm.gaussian(y), {options})"
        if from_covariance:  # Its faster form on tall data.
            call = f"adelie.gaussian_cov((X.T @ X / len(y)).T, y @ X / len(y), {options})"
        setup = "X = np.asfortranarray(X)"
        return in_adelie(call, "fit.betas.toarray()", setup, X=X, y=y, alphas=alphas)

    return Race(
        lambda: shrinkage.GroupLasso(column_groups=size).fit_path(X, y, alphas),
        {"adelie": lambda: adelie(tight), "(adelie default)": lambda: adelie(1e-7)},
        lambda result: worst_gap(X, y, alphas, getattr(result, "coefs", result), size),
    )


def multi_task(name, tuned, tol=None):
    X, y = standardised(MULTI_TASK[name])
    rng = np.random.default_rng(0)
    Y = X[:, :: X.shape[1] // 20] @ rng.normal(size=(20, 5)) + 2.5 * rng.normal(size=(len(y), 5))
    Y -= Y.mean(axis=0)
    alpha = 0.05 * group_norms(X.T @ Y, 1).max() / len(y)

    def fit(module, **options):
        if tuned:
            return module.MultiTaskLassoCV(alphas=30, eps=0.01, **options).fit(X, Y)
        return module.MultiTaskLasso(alpha, **options).fit(X, Y)

    return Race(
        lambda: fit(shrinkage, tol=tol),
        {
            "sklearn": lambda: fit(linear_model),
            "(equal gap)": lambda: fit(linear_model, tol=5e-10, max_iter=10**6),
        },
        lambda model: worst_gap(
            X, Y, np.array([getattr(model, "alpha_", alpha)]), model.coef_.T, 1
        ),
    )


def raw_scales(name):
    """The default grid grows to several hundred alphas, until the smallest column may enter."""
    if name == "ames":
        X, y = workload(name)
        Y = np.column_stack([y, np.log(y) * y.std() / np.log(y).std()])
    else:
        t = np.random.default_rng(0).uniform(0, 10, 200)
        X, Y = t[:, None] ** np.arange(1, 11), np.column_stack([np.sin(t), np.cos(t)])
        Y += 0.1 * np.random.default_rng(1).normal(size=Y.shape)
    return Race(
        lambda: shrinkage.MultiTaskLassoCV().fit(X, Y),
        {"(sklearn, 100 alphas)": lambda: linear_model.MultiTaskLassoCV().fit(X, Y)},
        lambda model: f"error {model.mse_path_.mean(axis=1).min():.3g}",
    )


def refined(estimator, name):
    X, y = workload(name)
    return Race(
        lambda: getattr(shrinkage, estimator)(cv=10, standardize=True).fit(X, y),
        {"our LassoCV": lambda: shrinkage.LassoCV(cv=10, standardize=True).fit(X, y)},
        lambda model: (
            f"error {model.curve_.mean.min():.4g}, {model.solution_.n_nonzero[0]} columns"
        ),
    )


def bridge(name, q):
    X, y = workload(name)
    return Race(
        lambda: shrinkage.BridgeRegression(q, 0.1, standardize=True).fit(X, y),
        quality=lambda model: f"gap {model.solution_.gaps[0]:.0e}",
    )


def budget(name, l1_ratio):
    path = shrinkage.fit_path(*workload(name), l1_ratio, 3, standardize=True)
    return Race(lambda: shrinkage.within_budget(path, fraction=0.5))


for name in GROUPED:
    for size in (3, 10, 100):
        register(f"group/{name}-{size}", "2x", group_path, GROUPED[name], size)
    register(f"multi-task/{name}", "2x", multi_task, name, False)
    register(f"multi-task/{name}-cv", "2x", multi_task, name, True)
for name, (shape, size) in UNTUNED.items():
    register(f"group/{name}-{size}", "2x", group_path, shape, size)
for name in ("ames", "powers"):
    register(f"multi-task/{name}-cv", "none", raw_scales, name)
for name in ("small", "tall", "square", "wide", "riboflavin", "ames"):
    register(f"relaxed/{name}", "0.67x", refined, "RelaxedLassoCV", name)
    register(f"adaptive/{name}", "none", refined, "AdaptiveLassoCV", name)
for name in ("small", "tall", "riboflavin"):
    for q in (1.2, 4, np.inf):
        register(f"bridge/{name}-{q}", "none", bridge, name, q)
    register(f"budget/{name}-lasso", "none", budget, name, 1.0)
    register(f"budget/{name}-ridge", "none", budget, name, 0.0)
