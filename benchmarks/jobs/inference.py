"""Least squares, least-angle paths, and regression on components."""

import numpy as np
from scipy import sparse
from sklearn import cross_decomposition, linear_model
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import shrinkage
from benchmarks.harness import Race, register
from benchmarks.workloads import DENSE, REAL, UNTUNED, workload

STORAGES = {
    "": lambda X: X,
    "weights": lambda X: X,
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sparse.csr_matrix,
}


def stored(name):
    """X, y and the weights of a workload, whose name may end in ":" and a kind of storage."""
    data, _, storage = name.partition(":")
    X, y = workload(data)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if storage == "weights" else None
    return STORAGES[storage](X), y, weights


def training_error(X, y):
    def describe(model):
        fitted = model(X) if callable(model) else model.predict(X)
        return f"MSE {np.mean((y - np.ravel(fitted)) ** 2):.8g}"

    return describe


def densified(X):
    """For a peer that takes no sparse matrix. It counts towards its time."""
    return X.toarray() if sparse.issparse(X) else X


def least_squares(name):
    X, y, weights = stored(name)
    return Race(
        lambda: shrinkage.LinearRegression().fit(X, y, weights),
        {"scikit-learn": lambda: linear_model.LinearRegression().fit(X, y, weights)},
        training_error(X, y),
    )


def standard_errors(name):
    X, y = workload(name)

    def statsmodels():
        from statsmodels.api import OLS, add_constant

        return OLS(y, add_constant(X)).fit().bse

    peers = {
        "scikit-learn": lambda: linear_model.LinearRegression().fit(X, y),
        "statsmodels": statsmodels,
    }
    return Race(lambda: shrinkage.LinearRegression().fit(X, y).summary(), peers)


def least_angle(name, kind):
    X, y, _ = stored(name)
    largest = np.abs(X.T @ (y - y.mean())).max() / len(y)
    options = {
        "Lars": {},
        "LassoLars": {"alpha": largest / 100, "max_iter": 10_000},
        "LassoLarsIC": {"criterion": "bic", "max_iter": 10_000},
    }[kind]
    if kind == "LassoLarsIC" and len(X) <= X.shape[1] + 1:  # scikit-learn refuses to go without.
        options["noise_variance"] = y.var() / 4
    return Race(
        lambda: getattr(shrinkage, kind)(**options).fit(X, y),
        {"scikit-learn": lambda: getattr(linear_model, kind)(**options).fit(densified(X), y)},
        training_error(X, y),
    )


def ikpls(X, y, count, weights=None):
    from ikpls.numpy import PLS

    model = PLS(algorithm=2 if len(X) > X.shape[1] and 20 * count > X.shape[1] else 1)
    model.fit(X, y, count, weights)
    return model


def partial_least_squares(name, count):
    X, y, weights = stored(name)
    count = min(count, X.shape[1])

    def by_ikpls():
        model = ikpls(densified(X), y, count, weights)
        return lambda X: model.predict(densified(X), n_components=count)

    peers = {"ikpls": by_ikpls}
    if weights is None and not sparse.issparse(X):
        peers["scikit-learn"] = lambda: cross_decomposition.PLSRegression(count).fit(X, y)
    ours = shrinkage.PLSRegression(count)
    return Race(lambda: ours.fit(X, y, weights), peers, training_error(X, y))


def principal_components(name, count):
    """On large data scikit-learn's components are randomised, and so approximate."""
    X, y, _ = stored(name)
    count = min(count, X.shape[1])
    theirs = make_pipeline(PCA(count, random_state=0), linear_model.LinearRegression())
    return Race(
        lambda: shrinkage.PCRegression(count).fit(X, y),
        {"scikit-learn": lambda: theirs.fit(X, y)},
        training_error(X, y),
    )


def tuned_components(name, kind):
    """Five folds and up to 20 components. The peers fit each fold once, for all the counts."""
    X, y, _ = stored(name)
    most = min(20, X.shape[1])

    def by_ikpls(train, test):
        return ikpls(X[train], y[train], most).predict(X[test])[:, :, 0].T

    def by_scikit_learn(train, test):
        pca = PCA(most, random_state=0)
        scores = pca.fit_transform(X[train])
        slopes = y[train] @ scores / (scores**2).sum(axis=0)
        return y[train].mean() + (pca.transform(X[test]) * slopes).cumsum(axis=1)

    def peer():
        predict = by_ikpls if kind == "PLSRegression" else by_scikit_learn
        predictions = np.vstack([predict(*split) for split in KFold(5).split(y)])
        errors = ((predictions - y[:, None]) ** 2).mean(axis=0)
        count = int(errors.argmin()) + 1
        ikpls(X, y, count) if kind == "PLSRegression" else PCA(count).fit(X)
        return errors

    ours = getattr(shrinkage, kind)("cv", cv=5, max_components=most)
    return Race(
        lambda: ours.fit(X, y).curve_.mean[1:],
        {"ikpls" if kind == "PLSRegression" else "scikit-learn": peer},
        lambda errors: f"held-out MSE {errors.min():.8g}",
    )


register("standard-errors/tall", "5x", standard_errors, "tall")
VARIANTS = [f"{data}:{kind}" for data in ("factors", "blocks") for kind in ("fortran", "float32")]
WEIGHTED, SPARSE = ["factors:weights", "blocks:weights"], ["we8there", "we8there:csr"]
EVERY = [name for name in [*DENSE, *UNTUNED, *REAL, *VARIANTS] if name not in ("sparse", *SPARSE)]
for name in [*EVERY, *WEIGHTED, *SPARSE]:
    register(f"least-squares/{name}", "2x", least_squares, name)
for name in EVERY:
    register(f"lars/{name}", "2x", least_angle, name, "Lars")
    register(f"lasso-lars/{name}", "2x", least_angle, name, "LassoLars")
    register(f"lasso-lars-ic/{name}", "2x", least_angle, name, "LassoLarsIC")
    register(f"pls-cv/{name}", "2x", tuned_components, name, "PLSRegression")
for count in 2, 20:
    for name in [*EVERY, *WEIGHTED]:
        register(f"pls-{count}/{name}", "2x", partial_least_squares, name, count)
    for name in [*EVERY, *SPARSE]:
        register(f"pcr-{count}/{name}", "2x", principal_components, name, count)
for name in [*EVERY, *SPARSE]:
    register(f"pcr-cv/{name}", "2x", tuned_components, name, "PCRegression")
register("lars/we8there:csr", "2x", least_angle, "we8there:csr", "Lars")
register("lasso-lars/we8there:csr", "2x", least_angle, "we8there:csr", "LassoLars")
register("pls-20/we8there:csr", "2x", partial_least_squares, "we8there:csr", 20)
