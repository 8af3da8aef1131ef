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
    "lasso_path": lambda module, X, y, Y: module.lasso_path(X, y),
    "enet_path": lambda module, X, y, Y: module.enet_path(X, y),
    "lars_path": lambda module, X, y, Y: module.lars_path(X, y),
    "LarsCV": lambda module, X, y, Y: module.LarsCV().fit(X, y),
    "LassoLarsCV": lambda module, X, y, Y: module.LassoLarsCV().fit(X, y),
    "MultiTaskElasticNet": lambda module, X, y, Y: module.MultiTaskElasticNet(0.3).fit(X, Y),
    "MultiTaskElasticNetCV": lambda module, X, y, Y: module.MultiTaskElasticNetCV(
        alphas=30, eps=0.01
    ).fit(X, Y),
}


def race(call, name):
    (X, y), rng = standardised(SHAPES[name]), np.random.default_rng(0)
    Y = X[:, :: X.shape[1] // 20] @ rng.normal(size=(20, 5)) + 2.5 * rng.normal(size=(len(y), 5))
    return Race(
        lambda: CALLS[call](shrinkage, X, y, Y),
        {"sklearn": lambda: CALLS[call](linear_model, X, y, Y)},
    )


for call in CALLS:
    for name in SHAPES:
        register(f"replacements/{call}-{name}", "2x", race, call, name)
