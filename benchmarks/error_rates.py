"""Seeded simulations of the verdicts' error rates and power, and of the intervals' coverage.

python -m benchmarks.error_rates [--runs 200]
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy import signal

import shrinkage

METHODS = ["ols", "lasso", "forward"]


def series(rng, n, coefficient):
    """An AR(1) process of unit variance, or with a coefficient of 1 a random walk."""
    values = signal.lfilter([1], [1, -coefficient], rng.normal(size=n + 300))[300:]
    return values * (np.sqrt(1 - coefficient**2) or 1.0)


def dated(rng, coefficient, slope=0.0, trend=0.0, n=300):
    a, b, noise = (series(rng, n, coefficient) for _ in range(3))
    day = np.arange(n) + 0.5
    return {"day": day, "a": a, "b": b, "y": slope * a + trend * day / n + noise}, {"time": "day"}


def shuffled(rng, slope=0.0, log_target=False, n=200):
    X = rng.normal(size=(5, n))
    y = slope * X[0] + rng.normal(size=n)
    table = {f"x{j}": x for j, x in enumerate(X)}
    return table | {"y": np.exp(y) if log_target else y}, {"log_target": log_target}


def classes(rng, slope=0.0, n=300):
    table, _ = shuffled(rng, n=n)
    return table | {"y": slope * table["x0"] + rng.logistic(size=n) > 1}, {}


NOISE = {
    "unrelated AR(1) series, 0.98": partial(dated, coefficient=0.98),
    "unrelated random walks": partial(dated, coefficient=1.0),
    "noise": shuffled,
    "noise, log target": partial(shuffled, log_target=True),
    "noise, 30 rows": partial(shuffled, n=30),
    "noise, two classes": classes,
}
SIGNAL = {
    "R² 0.2": partial(shuffled, slope=0.5),
    "R² 0.33 in logs, log target": partial(shuffled, slope=0.7, log_target=True),
    "R² 0.26, AR(1) series, 0.5": partial(dated, coefficient=0.5, slope=0.6),
    "R² 0.25, a trend": partial(dated, coefficient=0.0, trend=2.0),
    "two classes, odds ratio 2 per deviation": partial(classes, slope=np.log(2)),
}


def beats_mean(make, runs, methods=METHODS):
    """The share of runs whose winner is said to beat the mean."""
    tables = (make(np.random.default_rng(seed)) for seed in range(runs))
    winners = (shrinkage.compare(table, "y", methods, **options).best for table, options in tables)
    return np.mean([model.record.score.beats_mean for model in winners])


def contradictions(runs, seeds=4):
    """The share of small tables on which one seed advises a method that another calls worse."""
    count = 0
    for run in range(runs):
        rng = np.random.default_rng(run)
        X = rng.normal(size=(12, 150)) + rng.normal(size=150)
        table = {f"x{j}": x for j, x in enumerate(X)}
        table["y"] = 0.6 ** np.arange(12) @ X + 2 * rng.normal(size=150)
        advised, worse = set(), set()
        for seed in range(seeds):
            result = shrinkage.compare(table, "y", METHODS, seed=seed)
            advised |= {result.best.method, *(m for m in METHODS if f"take {m}" in result.verdict)}
            worse |= set(METHODS) - {result.best.method, *result.ties}
        count += bool(advised & worse)
    return count / runs


def funnel(rng, n):
    """Skewed noise in proportion to a curved mean. Coverage is by fifth of the predictions."""
    x = rng.uniform(0, 2, (2, n))
    return {"x": x[0], "z": x[1], "y": np.exp(x[0] + x[1] / 2) * rng.gamma(9, 1 / 9, n)}, {}


def weighted(rng, n):
    """Weights of 1 and 25 that are precisions. Coverage is by weight."""
    x, w = rng.normal(size=n), rng.choice([1.0, 25.0], n)
    return {"x": x, "w": w, "y": x + rng.normal(size=n) / np.sqrt(w)}, {"weights": "w"}


def drifting(rng, n):
    """The noise grows fourfold through time. Coverage is of the rows that follow."""
    x, day = rng.normal(size=n), np.arange(n) + 0.5
    return {"x": x, "day": day, "y": x + (1 + 3 * day / n) * rng.normal(size=n)}, {"time": "day"}


def coverage(make, runs, n=1000):
    """Of 90% intervals on a fifth as many new rows, for each part of those rows."""
    found = []
    for seed in range(runs):
        table, options = make(np.random.default_rng(seed), n + n // 5)
        old, new = ({k: v[rows] for k, v in table.items()} for rows in (slice(n), slice(n, None)))
        model = shrinkage.fit(old, "y", "ols", **options)
        prediction, lower, upper = model.predict(new, interval=0.9).T
        parts = prediction.argsort().argsort() * 5 // len(prediction)
        if options:
            parts = (new["w"] > 1).astype(int) if "w" in new else 0 * parts
        covered = (lower <= new["y"]) & (new["y"] <= upper)
        found.append(np.bincount(parts, covered) / np.bincount(parts))
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", shrinkage.ShrinkageWarning)
    for make in funnel, weighted, drifting:
        for n in 300, 2000:
            print(f"coverage, {make.__name__}, {n} rows: {coverage(make, runs, n).round(3)}")
    for tables, count in (NOISE, runs), (SIGNAL, runs // 2):
        for name, make in tables.items():
            print(f"beats the mean, {name}: {beats_mean(make, count):.1%}", flush=True)
    print(f"seeds contradict each other: {contradictions(runs // 4):.1%}")


if __name__ == "__main__":
    main()
