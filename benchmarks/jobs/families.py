"""The other families: lasso paths, cross-validation and single fits.

The workloads are those of squared loss. With z the standardised target, the class is z > 0.5, three
classes are cut at ±0.5, and counts and amounts have the mean exp(0.6·z). Every tool gets the same
alphas. Peers run at their default tolerance, and each result's worst breach of the optimality
conditions is recomputed here, as a share of alpha.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse, special
from sklearn import linear_model

import shrinkage
from benchmarks.harness import Race, in_adelie, in_r, register
from benchmarks.jobs.engine import spread, standardised
from benchmarks.workloads import DENSE, REAL, UNTUNED, workload

POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}


def family_workload(name, family):
    X, target = workload(name)
    z, rng = (target - target.mean()) / target.std(), np.random.default_rng(0)
    mean = np.exp(0.6 * z.clip(-5, 5))
    y = {
        "binomial": lambda: z > 0.5,
        "multinomial": lambda: np.digitize(z, [-0.5, 0.5]),
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2, mean / 2),
        "tweedie": lambda: rng.gamma(rng.poisson(mean), 1.0),
    }[family]()
    return X, y.astype(float)


def grid(X, y, family):
    largest = shrinkage.fit_path(X, y, alphas=1, standardize=True, family=family).alphas[0]
    return largest * np.geomspace(1, 1e-3 if X.shape[0] > X.shape[1] else 1e-2, 100)


def worst_breach(X, y, alphas, family):
    """For a `Path`, or for rows of an intercept and coefficients."""

    def describe(fits):
        if family == "multinomial":
            return f"gap {fits.gaps.max():.0e}" if hasattr(fits, "gaps") else ""
        gap = f", gap {fits.gaps.max():.0e}" if hasattr(fits, "gaps") else ""
        fits = np.column_stack([fits.intercepts, fits.coefs]) if gap else fits
        fits = np.reshape(fits, (-1, X.shape[1] + 1))
        worst = 0.0
        for alpha, fit in list(zip(alphas, fits, strict=False))[::-9]:
            eta = fit[0] + X @ fit[1:]
            if family == "binomial":
                residual = y - special.expit(eta)
            else:
                residual = (y - np.exp(eta)) * np.exp((1 - POWERS[family]) * eta)
            pull = X.T @ (residual - residual.mean()) / (len(y) * alpha * scales)
            breach = np.where(fit[1:] == 0, np.abs(pull) - 1, np.abs(pull - np.sign(fit[1:])))
            worst = max(worst, breach.max())
        return f"breach {worst:.0e}{gap}" + (f", {len(fits)} alphas" * (len(fits) < len(alphas)))

    scales = spread(X)
    return describe


def glmstar_path(X, y, alphas, family, **control):
    from glmnet import FishNet, LogNet, MultiClassNet
    from glmnet.paths.fastnet import FastNetControl

    kind = {"binomial": LogNet, "poisson": FishNet, "multinomial": MultiClassNet}[family]
    model = kind(lambda_values=alphas, control=FastNetControl(**control)).fit(X, y)
    return None if family == "multinomial" else np.column_stack([model.intercepts_, model.coefs_])


def glmnet_fit(X, y, alphas, family, function="glmnet"):
    named = 'Gamma(link = "log")' if family == "gamma" else f'"{family}"'
    result = "as.matrix(coef(fit))" if function == "glmnet" and family != "multinomial" else "0"
    call = f"{function}(X, y, family = {named}, lambda = lam)"
    return in_r(["glmnet"], call, result, X=X, y=y, lam=alphas)


def adelie_fit(X, y, alphas, family, function="grpnet"):
    matrix = "adelie.matrix.sparse((X @ scipy.sparse.diags(1 / scale)).tocsc().sorted_indices())"
    mean = np.zeros(X.shape[1]) if sparse.issparse(X) else X.mean(axis=0)
    if not sparse.issparse(X):
        matrix = "np.asfortranarray((X - X.mean(axis=0)) / scale)"
    loss = f"adelie.glm.{family}({'np.eye(3)[y.astype(int)]' if family == 'multinomial' else 'y'})"
    options = "lmda_path=alphas, early_exit=False, progress_bar=False"
    result = "np.column_stack([fit.intercepts - fit.betas @ (mean / scale), fit.betas.A / scale])"
    if function != "grpnet":
        options, result = "n_folds=10, min_ratio=alphas[-1] / alphas[0], progress_bar=False", "0"
    call = f"adelie.{function}({matrix}, {loss}, {options})"
    arrays = {"X": X, "y": y, "alphas": alphas, "scale": spread(X), "mean": mean}
    return in_adelie(call, result.replace(".A ", ".toarray() "), **arrays)


def glum_path(X, y, alphas, family):
    from glum import GeneralizedLinearRegressor, TweedieDistribution

    model = GeneralizedLinearRegressor(
        family=TweedieDistribution(POWERS[family]),
        link="log",
        l1_ratio=1,
        alpha=list(alphas),
        alpha_search=True,
        scale_predictors=True,
    ).fit(X, y)
    return np.column_stack([model.intercept_path_, model.coef_path_])


def path(name, family):
    X, y = family_workload(name, family)
    job = X, y, grid(X, y, family), family
    tools = {"glmstar": glmstar_path, "glmnet": glmnet_fit, "adelie": adelie_fit}
    if family == "multinomial":
        del tools["adelie"]  # Its multinomial penalty is the group lasso.
    elif family in ("gamma", "tweedie"):
        tools = {"glum": glum_path} | ({"glmnet": glmnet_fit} if family == "gamma" else {})
    return Race(
        lambda: shrinkage.fit_path(X, y, 1.0, job[2], standardize=True, family=family),
        {peer: lambda tool=tool: tool(*job) for peer, tool in tools.items()},
        worst_breach(*job),
    )


def sparse_at_equal_accuracy():
    """The fastest peer's threshold is lowered until its breach is about as small as ours."""
    X, y = family_workload("sparse", "binomial")
    job = X, y, grid(X, y, "binomial"), "binomial"
    peers = {"glmstar": lambda: glmstar_path(*job, thresh=1e-15, maxit=10**8)}
    return replace(path("sparse", "binomial"), peers=peers)


def cross_validated(name):
    X, y = family_workload(name, "binomial")
    job = X, y, grid(X, y, "binomial"), "binomial"
    model = shrinkage.GeneralizedLinearModelCV("binomial", alphas=job[2], cv=10, standardize=True)
    peers = {
        "glmnet": lambda: glmnet_fit(*job, "cv.glmnet"),
        "adelie": lambda: adelie_fit(*job, "cv_grpnet"),
    }
    return Race(lambda: model.fit(X, y), peers)


def one_fit(name, family, is_lasso=False):
    """scikit-learn's estimator and ours of the same name, on standardised columns."""
    X, y = family_workload(name, family)
    X, options = standardised(X)[0], {}
    X = X if sparse.issparse(X) else np.ascontiguousarray(X)
    kind = "LogisticRegression" if "nomial" in family else f"{family.title()}Regressor"
    if is_lasso:
        options = {"l1_ratio": 1.0, "solver": "liblinear", "C": 20 / grid(X, y, family)[0] / len(y)}
    ours, theirs = (getattr(module, kind)(**options) for module in (shrinkage, linear_model))
    return Race(lambda: ours.fit(X, y), {"sklearn": lambda: theirs.fit(X, y)})


for name in [*DENSE, *UNTUNED, *REAL, "sparse"]:
    target = "1x" if name in ("sparse", "we8there") else "2x, and 3x on the geometric mean"
    register(f"families/binomial/{name}", target, path, name, "binomial")
register("families/binomial/sparse-equal-gap", "5x", sparse_at_equal_accuracy)
for name in "small", "tall", "wide":
    for family in "poisson", "multinomial", "gamma", "tweedie":
        register(f"families/{family}/{name}", "2x", path, name, family)
for name in "small", "tall", "wide", "wide-correlated":
    register(f"families/cv/{name}", "10x", cross_validated, name)
for name in "tall", "square", "wide", "sparse":
    for family in "binomial", "multinomial", "poisson":
        register(f"families/one-{family}/{name}", "2x", one_fit, name, family)
    register(f"families/one-lasso/{name}", "2x", one_fit, name, "binomial", True)
