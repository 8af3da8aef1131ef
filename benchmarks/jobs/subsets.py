"""Stepwise selection and best subset, against R's step and leaps, and abess."""

import numpy as np

import shrinkage
from benchmarks.harness import Race, in_r, register
from benchmarks.workloads import dense, workload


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


def approximate(name):
    X, y = workload(name)
    ours = shrinkage.best_subsets(X, y, 40).rss

    def abess():
        from abess import LinearRegression

        # abess returns one model, so the sizes are timed together and scored one at a time.
        return LinearRegression(support_size=range(41)).fit(X, y)

    def quality(result):
        if isinstance(result, shrinkage.Path):
            return ""
        fits = (type(result)(support_size=[size]).fit(X, y) for size in range(1, 41))
        ratios = [np.sum((fit.predict(X) - y) ** 2) for fit in fits] / ours[1:]
        return f"RSS {ratios.min():.4f} to {ratios.max():.4f} times ours"

    return Race(lambda: shrinkage.best_subsets(X, y, 40), {"abess": abess}, quality)


register("stepwise/both", "300x", stepwise)
register("stepwise/forward", "10x", forward)
for n_columns in (40, 50, 56):
    register(
        f"subsets-all/diabetes{n_columns}",
        "55x" if n_columns == 40 else "none",
        all_sizes,
        n_columns,
    )
for n_columns in (40, 50, 64):
    register(f"subsets-bic/diabetes{n_columns}", "none", best_bic, n_columns)
for name in ("wide", "wide-correlated", "riboflavin"):
    register(f"subsets-approximate/{name}", "2x", approximate, name)
