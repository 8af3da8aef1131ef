"""Stepwise selection and best subset, against R's step and leaps, and abess."""

import numpy as np

import shrinkage
from benchmarks.harness import Race, in_r, register
from benchmarks.jobs.inference import stored
from benchmarks.workloads import REAL, UNTUNED, dense, workload


def final_rss(result):
    rss = result.solution_.rss if hasattr(result, "solution_") else result
    return f"RSS {rss[-1]:.9g}"


def stepwise():
    X, y = dense(5_000, 100, "ar1", 0.5, 20)
    setup = "d <- data.frame(X, y = y); scope <- list(lower = ~1, upper = formula(lm(y ~ ., d)))"
    call = "step(lm(y ~ 1, d), scope, direction = 'both', trace = 0)"
    return Race(
        lambda: shrinkage.StepwiseRegression("both", "aic").fit(X, y),
        {"step": lambda: in_r(["stats"], call, "deviance(fit)", setup, X=X, y=y)},
        final_rss,
    )


def leaps(X, y, size, method):
    call = f"regsubsets(X, y, nvmax = {size}, method = '{method}', really.big = TRUE)"
    return in_r(["leaps"], call, f"fit$ress[1:{size + 1}, 1]", X=X, y=y)


def forward():
    X, y = dense(20_000, 500, "ar1", 0.5, 50)
    return Race(
        lambda: shrinkage.StepwiseRegression("forward", size=100).fit(X, y),
        {"leaps": lambda: leaps(X, y, 100, "forward")},
        final_rss,
    )


def diabetes(n_columns):
    X, y = workload("diabetes64")
    return np.ascontiguousarray(X[:, :n_columns]), y


def all_sizes(n_columns):
    def quality(result):
        proof = "" if getattr(result, "proved_optimal", True) else ", not proved"
        return f"sum of RSS {np.sum(getattr(result, 'rss', result)):.12g}{proof}"

    X, y = diabetes(n_columns)
    peers = {"leaps": lambda: leaps(X, y, n_columns, "exhaustive")} if n_columns <= 40 else {}
    return Race(lambda: shrinkage.best_subsets(X, y, budget=1e12), peers, quality)


def best_bic(n_columns):
    X, y = diabetes(n_columns)
    return Race(
        lambda: shrinkage.BestSubsetRegression(criterion="bic").fit(X, y),
        quality=lambda model: f"{final_rss(model)}, proved: {model.proved_optimal_}",
    )


def forward_to_size(name):
    X, y = workload(name)
    size = min(X.shape[1], 30)
    return Race(
        lambda: shrinkage.StepwiseRegression("forward", size=size).fit(X, y),
        {"leaps": lambda: leaps(X, y, size, "forward")},
        final_rss,
    )


def abess(X, y, weights, sizes=None):
    from abess import LinearRegression

    return LinearRegression(support_size=sizes, ic_type="ebic").fit(X, y, sample_weight=weights)


def rss_of(model, X, y, weights):
    return np.sum((model.predict(X) - y) ** 2 * (1 if weights is None else weights))


def approximate(name, budget=1e10):
    X, y, weights = stored(name)
    most = min(40, X.shape[1])

    def ours():
        return shrinkage.best_subsets(X, y, most, sample_weight=weights, budget=budget)

    def quality(result):
        if isinstance(result, shrinkage.Path):
            return ""
        # abess returns one model, so the sizes are timed together and scored one at a time.
        fits = (abess(X, y, weights, [size]) for size in range(1, most + 1))
        ratios = [rss_of(fit, X, y, weights) for fit in fits] / ours().rss[1:]
        return f"RSS {ratios.min():.4f} to {ratios.max():.4f} times ours"

    return Race(ours, {"abess": lambda: abess(X, y, weights, range(most + 1))}, quality)


def chosen_subset(name, budget=1e10):
    """One model by the extended BIC. abess never tries to prove its choice."""
    X, y, weights = stored(name)
    return Race(
        lambda: shrinkage.BestSubsetRegression(criterion="ebic", budget=budget).fit(X, y, weights),
        {"abess": lambda: abess(X, y, weights)},
        lambda fit: f"{np.count_nonzero(fit.coef_)} columns, RSS {rss_of(fit, X, y, weights):.7g}",
    )


register("stepwise/both", "300x", stepwise)
register("stepwise/forward", "10x", forward)
for n_columns in (10, 25, 40, 50, 56):
    register(
        f"subsets-all/diabetes{n_columns}",
        "55x" if n_columns == 40 else "none",
        all_sizes,
        n_columns,
    )
for n_columns in (40, 50, 64):
    register(f"subsets-bic/diabetes{n_columns}", "none", best_bic, n_columns)
for name in "tiny", "small", "factors", "n-near-p", "narrow", "diabetes64":
    register(f"stepwise-forward/{name}", "2x", forward_to_size, name)
STORED = ["blocks:weights", "blocks:float32", "blocks:fortran", "we8there:csr"]
PROVED = ["tiny", "narrow", "diabetes64"]  # With so few columns our answer is exact.
for name in ["wide", "wide-correlated", *UNTUNED, *REAL, *STORED]:
    if name not in PROVED:
        register(f"subsets-approximate/{name}", "2x", approximate, name)
        register(f"subsets-chosen/{name}", "2x", chosen_subset, name)
