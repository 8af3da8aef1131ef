"""Least squares with standard errors, least-angle paths, and partial least squares."""

import numpy as np
from sklearn import cross_decomposition, linear_model

import shrinkage
from benchmarks.harness import Race, register
from benchmarks.workloads import workload


def training_error(X, y):
    def describe(model):
        fitted = model(X) if callable(model) else model.predict(X)
        return f"mean squared error {np.mean((y - np.ravel(fitted)) ** 2):.8g}"

    return describe


def least_squares(name):
    X, y = workload(name)

    def statsmodels():
        from statsmodels.api import OLS, add_constant

        return OLS(y, add_constant(X)).fit().bse

    peers = {
        "scikit-learn": lambda: linear_model.LinearRegression().fit(X, y),
        "statsmodels": statsmodels,
    }
    return Race(lambda: shrinkage.LinearRegression().fit(X, y).summary(), peers)


def least_angle(name, lasso):
    X, y = workload(name)
    largest = np.abs(X.T @ (y - y.mean())).max() / len(y)

    def fit(package):
        model = package.LassoLars(largest / 100, max_iter=10_000) if lasso else package.Lars()
        return model.fit(X, y)

    peers = {"scikit-learn": lambda: fit(linear_model)}
    return Race(lambda: fit(shrinkage), peers, training_error(X, y))


def partial_least_squares(name, count):
    X, y = workload(name)

    def ikpls():
        from ikpls.numpy import PLS

        model = PLS(algorithm=2 if len(X) > X.shape[1] else 1)
        model.fit(X, y, count)
        return lambda X: model.predict(X, n_components=count)

    peers = {
        "scikit-learn": lambda: cross_decomposition.PLSRegression(count).fit(X, y),
        "ikpls" if name == "tall" else "(ikpls)": ikpls,
    }
    return Race(lambda: shrinkage.PLSRegression(count).fit(X, y), peers, training_error(X, y))


register("least-squares/tall", "5x scikit-learn", least_squares, "tall")
register("pls/tall", "2x", partial_least_squares, "tall", 20)
for name in "small", "wide", "wide-correlated", "gasoline", "riboflavin":
    register(f"lars/{name}", "2x", least_angle, name, False)
    register(f"lasso-lars/{name}", "2x", least_angle, name, True)
    for count in 2, 20:
        register(f"pls/{name}-{count}", "2x", partial_least_squares, name, count)
