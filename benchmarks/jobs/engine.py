"""The lasso, the elastic net and ridge: paths, cross-validation and single fits.

Every tool gets the same alphas and a standardised problem with an intercept. Peers run at their
default tolerance, and each result's duality gap is recomputed here from its coefficients.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import KFold

import shrinkage
from benchmarks.harness import Race, Timed, in_adelie, in_r, register
from benchmarks.workloads import DENSE, REAL, UNTUNED, dense, sparse_counts, workload


def spread(X):
    if sparse.issparse(X):
        deviations = np.sqrt(np.ravel(X.power(2).mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2)
    else:
        deviations = X.std(axis=0)
    return np.where(deviations > 0, deviations, 1.0)


def standardised(X):
    """For peers that cannot do it themselves. It counts towards their time, as ours does."""
    scale = spread(X)
    if sparse.issparse(X):
        return sparse.csc_matrix(X @ sparse.diags(1 / scale)), scale
    return np.asfortranarray((X - X.mean(axis=0)) / scale), scale


def worst_gap(X, y, alphas, l1_ratio):
    def describe(coefs):
        coefs = np.reshape(getattr(coefs, "coefs", coefs), (-1, X.shape[1]))
        n, scale, centred = len(y), spread(X), y - y.mean()
        l1, l2 = (alphas[: len(coefs)] * share for share in (l1_ratio, 1 - l1_ratio))
        residuals = y[:, None] - X @ coefs.T
        residuals -= residuals.mean(axis=0)
        b = (coefs * scale).T
        gradients = (X.T @ residuals) / n / scale[:, None]
        loss, along_y = (residuals**2).sum(axis=0) / n, centred @ residuals / n
        primal = loss / 2 + l1 * np.abs(b).sum(axis=0) + l2 * (b**2).sum(axis=0) / 2
        if l1_ratio < 1:
            beyond = np.maximum(np.abs(gradients) - l1, 0)
            dual = along_y - loss / 2 - (beyond**2).sum(axis=0) / (2 * l2)
        else:
            shrink = np.minimum(1, l1 / np.abs(gradients).max(axis=0))
            dual = shrink * along_y - shrink**2 * loss / 2
        gaps = (primal - dual) / (centred.var() / 2)
        return f"gap {gaps.max():.0e}" + (
            f", {len(coefs)} alphas" if len(coefs) < len(alphas) else ""
        )

    return describe


def grid(X, y, l1_ratio):
    largest = np.abs(X.T @ (y - y.mean()) / spread(X)).max() / len(y) / l1_ratio
    return largest * np.geomspace(1, 1e-4 if X.shape[0] > X.shape[1] else 1e-2, 100)


def in_glmnet_terms(alphas, l1_ratio, y):
    factor, mixing = shrinkage.convert_penalty(1.0, l1_ratio, target="glmnet", y_scale=y.std())
    return alphas * factor, mixing


def glmstar_path(X, y, alphas, l1_ratio, **control):
    from glmnet import GaussNet
    from glmnet.paths.fastnet import FastNetControl

    lambdas, mixing = in_glmnet_terms(alphas, l1_ratio, y)
    model = GaussNet(lambda_values=lambdas, alpha=mixing, control=FastNetControl(**control))
    return model.fit(X, y).coefs_


def glmnet_path(X, y, alphas, l1_ratio, threshold=1e-7):
    lambdas, mixing = in_glmnet_terms(alphas, l1_ratio, y)
    control = f"list(thresh = {threshold}, maxit = 1e8)"
    call = f"glmnet(X, y, alpha = {mixing}, lambda = lam, control = {control})"
    return in_r(["glmnet"], call, "as.matrix(fit$beta)", X=X, y=y, lam=lambdas)


def adelie_path(X, y, alphas, l1_ratio, tol=1e-7):
    matrix = "adelie.matrix.sparse((X @ scipy.sparse.diags(1 / scale)).tocsc().sorted_indices())"
    if not sparse.issparse(X):
        matrix = "np.asfortranarray((X - X.mean(axis=0)) / scale)"
    call = (
        f"adelie.grpnet({matrix}, adelie.glm.gaussian(y), alpha={l1_ratio}, lmda_path=alphas, "
        f"tol={tol}, max_iters=10**8, early_exit=False, progress_bar=False)"
    )
    return in_adelie(call, "fit.betas.toarray() / scale", X=X, y=y, alphas=alphas, scale=spread(X))


def sklearn_path(X, y, alphas, l1_ratio):
    Z, scale = standardised(X)
    options = {}
    if sparse.issparse(X):
        options = {"X_offset": np.ravel(Z.mean(axis=0)), "X_scale": np.ones(X.shape[1])}
    path = linear_model.enet_path(Z, y - y.mean(), l1_ratio=l1_ratio, alphas=alphas, **options)
    return path[1].T / scale


def path(name, l1_ratio):
    X, y = workload(name)
    job = X, y, grid(X, y, l1_ratio), l1_ratio
    tools = {
        "glmstar": glmstar_path,
        "glmnet": glmnet_path,
        "adelie": adelie_path,
        "sklearn": sklearn_path,
    }
    if name not in ("small", "tall", "square", "tiny", "narrow", "duplicates", "diabetes64"):
        del tools["sklearn"]  # Elsewhere it takes from seconds to minutes.
    return Race(
        lambda: shrinkage.fit_path(X, y, l1_ratio, job[2], standardize=True),
        {peer: lambda tool=tool: tool(*job) for peer, tool in tools.items()},
        worst_gap(*job),
    )


def sparse_path_at_equal_gap():
    X, y = workload("sparse")
    job = X, y, grid(X, y, 1.0), 1.0
    peers = {
        "glmstar": lambda: glmstar_path(*job, thresh=3e-16, maxit=10**8),
        "glmnet": lambda: glmnet_path(*job, threshold=3e-16),
        "adelie": lambda: adelie_path(*job, tol=3e-16),
    }
    return Race(
        lambda: shrinkage.fit_path(X, y, 1.0, job[2], True, tol=1e-6), peers, worst_gap(*job)
    )


def cross_validation(name, l1_ratio):
    X, y = workload(name)
    alphas = grid(X, y, l1_ratio)
    options = {"l1_ratio": l1_ratio, "alphas": alphas, "cv": 10}

    def cv_glmnet():
        lambdas, mixing = in_glmnet_terms(alphas, l1_ratio, y)
        folds = 1 + np.arange(len(y)) * 10 // len(y)
        call = f"cv.glmnet(X, y, alpha = {mixing}, lambda = lam, foldid = folds)"
        timed = in_r(["glmnet"], call, "fit$lambda.min", X=X, y=y, lam=lambdas, folds=folds)
        return Timed(timed.seconds, timed.result[0] * alphas[0] / lambdas[0])

    peers = {"cv.glmnet": cv_glmnet}
    if name in DENSE and X.shape[0] > X.shape[1]:  # Elsewhere scikit-learn takes minutes.
        peers["sklearn"] = lambda: (
            linear_model.ElasticNetCV(**options).fit(standardised(X)[0], y).alpha_
        )
    return Race(
        lambda: shrinkage.ElasticNetCV(standardize=True, **options).fit(X, y).alpha_,
        peers,
        lambda alpha: f"alpha {alpha:.4g}",
    )


def single_lasso(name):
    X, y = workload(name)
    alpha = grid(X, y, 1.0)[0] / 20

    def peer(module):
        Z, scale = standardised(X)
        return __import__(module, fromlist=["Lasso"]).Lasso(alpha).fit(Z, y).coef_ / scale

    modules = {"sklearn": "sklearn.linear_model", "celer": "celer", "skglm": "skglm"}
    return Race(
        lambda: shrinkage.Lasso(alpha, standardize=True).fit(X, y).coef_,
        {name: lambda module=module: peer(module) for name, module in modules.items()},
        worst_gap(X, y, np.array([alpha]), 1.0),
    )


def ridge(name, estimator, alpha):
    X, y = workload(name)
    return Race(
        lambda: getattr(shrinkage, estimator)(alpha).fit(X, y),
        {"sklearn": lambda: getattr(linear_model, estimator)(alpha).fit(X, y)},
        lambda model: f"R² {model.score(X, y):.9f}",
    )


def stored(name, storage):
    """The same cross-validation from other kinds of input, beside our own time on a C array."""
    X, y = workload(name)
    matrix, weights = STORAGES[storage](X), None
    if storage == "weights":
        weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    cv = KFold(10, shuffle=True, random_state=0) if "shuffled" in storage else 10

    def run(matrix, weights, cv):
        return shrinkage.LassoCV(cv=cv, eps=1e-2, standardize=True).fit(matrix, y, weights).alpha_

    peers = {"(C order)": lambda: run(X, None, 10)}
    return Race(lambda: run(matrix, weights, cv), peers, lambda alpha: f"alpha {alpha:.4g}")


def larger(name, rows, columns):
    """Ten times the data, to show how time and memory grow."""
    if name == "sparse":
        X, y = sparse_counts(10_000 * rows, 50_000 * columns, 10_000_000)
    else:
        n, p, *rest = DENSE[name]
        X, y = dense(n * rows, p * columns, *rest)
    return Race(
        lambda: shrinkage.fit_path(X, y, standardize=True),
        quality=lambda path: f"gap {path.gaps.max():.0e}, {path.n_nonzero[-1]} active",
    )


STORAGES = {
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "frame": pd.DataFrame,
    "weights": np.asarray,
    "shuffled": np.asarray,
    "fortran-shuffled": np.asfortranarray,
}
for data, kind in itertools.product(["tall", "wide"], STORAGES):
    register(f"storage/{data}-{kind}", "near C order", stored, data, kind)
for data, *factors in [("tall", 10, 1), ("square", 10, 1), ("wide", 1, 10), ("sparse", 10, 10)]:
    register(f"ten-times/{data}", "linear growth", larger, data, *factors)

PATH_TARGETS = {"small": 3, "tall": 3, "square": 2, "wide": 3, "wide-correlated": 4}
CV_TARGETS = {"small": 10, "tall": 30, "square": 3, "wide": 6, "wide-correlated": 6}
LEAVE_ONE_OUT_TARGETS = {"tall": 20, "square": 10}
for data in [*DENSE, *UNTUNED, *REAL]:
    register(f"lasso-path/{data}", f"{PATH_TARGETS.get(data, 2)}x", path, data, 1.0)
    register(f"lasso-cv/{data}", f"{CV_TARGETS.get(data, 2)}x", cross_validation, data, 1.0)
    register(f"lasso-fit/{data}", "2x", single_lasso, data)
    register(f"enet-path/{data}", "2x", path, data, 0.5)
    register(f"enet-cv/{data}", "2x", cross_validation, data, 0.5)
    register(f"ridge-fit/{data}", "1.5x", ridge, data, "Ridge", 10.0)
    target = f"{LEAVE_ONE_OUT_TARGETS.get(data, 2)}x"
    register(f"ridge-loo/{data}", target, ridge, data, "RidgeCV", np.geomspace(1e-2, 1e6, 100))
register("lasso-path/sparse", "none (peers stop at a far larger gap)", path, "sparse", 1.0)
register("lasso-path/sparse-equal-gap", "6x", sparse_path_at_equal_gap)
