"""scikit-learn's path functions, LARS tuned by cross-validation and the multi-task elastic net."""

import numpy as np
from sklearn import linear_model

import shrinkage
from benchmarks.harness import Race, register
from benchmarks.jobs.penalties import standardised

SHAPES = {
    "small": (400, 60, "ar1", 0.7, 10),
    "tall": (20_000, 200, "ar1", 0.5, 30),
    "square": (1_000, 500, "ar1", 0.5, 50),
    "wide": (200, 2_000, "ar1", 0.5, 20),
}
CALLS = {
    "lasso_path": lambda module, X, y: module.lasso_path(X, y),
    "enet_path": lambda module, X, y: module.enet_path(X, y),
    "lars_path": lambda module, X, y: module.lars_path(X, y),
    "LarsCV": lambda module, X, y: module.LarsCV().fit(X, y),
    "LassoLarsCV": lambda module, X, y: module.LassoLarsCV().fit(X, y),
}
MULTI_TASK = {
    "MultiTaskElasticNet": {"alpha": 0.3},
    "MultiTaskElasticNetCV": {"alphas": 30, "eps": 0.01},
}


def race(call, name):
    X, y = standardised(SHAPES[name])
    return Race(
        lambda: CALLS[call](shrinkage, X, y), {"sklearn": lambda: CALLS[call](linear_model, X, y)}
    )


def multi_task(call, name):
    (X, y), rng = standardised(SHAPES[name]), np.random.default_rng(0)
    Y = X[:, :: X.shape[1] // 20] @ rng.normal(size=(20, 5)) + 2.5 * rng.normal(size=(len(y), 5))

    def fit(module, **options):
        return getattr(module, call)(**MULTI_TASK[call], **options).fit(X, Y)

    return Race(
        lambda: fit(shrinkage),
        {
            "sklearn": lambda: fit(linear_model),
            "(equal gap)": lambda: fit(linear_model, tol=5e-10, max_iter=10**6),
        },
    )


for call in CALLS | MULTI_TASK:
    for name in SHAPES:
        register(
            f"replacements/{call}-{name}", "2x", race if call in CALLS else multi_task, call, name
        )
