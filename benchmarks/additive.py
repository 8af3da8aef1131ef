"""The additive model's test error and speed, against gradient boosting and an EBM.

python -m benchmarks.additive [accuracy] [speed] [ebm] [scale] [--tables diamonds births ...]

The tables are read from ../shared/data/tables. `ebm` needs the package interpret-core.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble

import shrinkage

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables"
# Each table's target, and the recorded test errors of boosting and of an EBM with four bags.
TABLES = {
    "diamonds": ("price", 538, 591),
    "hotel_rates": ("avg_price_per_room", 13.8, 14.3),
    "births": ("births", 241, 242),
    "deliveries": ("time_to_delivery", 2.05, 2.01),
    "computers": ("price", 152, 150),
    "saratoga": ("price", 49_234, 50_933),
    "texas_sales": ("sales", 92.4, 120),
    "doctor_visits": ("visits", 6.34, 6.32),
    "telco_churn": ("churn", 0.439, 0.429),
    "phone_churn": ("churn", 0.157, 0.158),
    "loan_status": ("Status", 0.406, 0.404),
    "job_class": ("class", 0.468, 0.513),
}


def split(name):
    table = pd.read_csv(FOLDER / f"{name}.csv.gz")
    is_train = table.pop("split") == "train"
    return table[is_train], table[~is_train]


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def for_peers(table, target):
    """Levels as categories, and each date with its weekday, day of the year and hour."""
    X = table.drop(columns=target)
    for name in X.select_dtypes(exclude=["number", "bool"]):
        if "date" in name:
            dates = pd.to_datetime(X[name])
            X[name] = (dates - dates.min()).dt.total_seconds()
            for part in ("day_of_week", "day_of_year", "hour"):
                X[f"{name} {part}"] = getattr(dates.dt, part)
        else:
            X[name] = X[name].astype("category")
    return X, table[target]


def boosting(y):
    kind = "Regressor" if y.dtype.kind in "if" else "Classifier"
    return getattr(ensemble, f"HistGradientBoosting{kind}")(
        max_iter=1000, learning_rate=0.05, early_stopping=True, random_state=0
    )


def accuracy(names):
    print("| Table | Best straight line | Additive | Boosting | EBM | Additive over boosting |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name in names:
        (target, *peers), (train, test) = TABLES[name], split(name)
        models = shrinkage.compare(train, target, "ridge,lasso,additive", test=test).models
        additive = models.pop("additive").record.score.loss.test
        errors = [next(iter(models.values())).record.score.loss.test, additive, *peers]
        ratios.append(np.divide(errors, peers[0]))
        shown = [f"{error:,.0f}" if error > 100 else f"{error:#.3g}" for error in errors]
        print(f"| {name} | {' | '.join(shown)} | {ratios[-1][1]:.2f} |", flush=True)
    means = [f"{statistics.geometric_mean(own):.3f}" for own in np.transpose(ratios)]
    print(f"| Geometric mean, over boosting's | {' | '.join(means)} | {means[1]} |")
    print("\nTargets: a geometric mean of at most 0.95, and no table above 1.10.\n")


def speed(names):
    print("| Table | Additive, with ten scoring folds | Ten boosting fits | Faster by |")
    print("|---|---|---|---|")
    for name in names:
        target, train = TABLES[name][0], split(name)[0]
        X, y = for_peers(train, target)
        ours = seconds(shrinkage.fit, train, target, "additive")
        theirs = 10 * min(seconds(boosting(y).fit, X, y) for _ in range(2))
        print(f"| {name} | {ours:.2f} s | {theirs:.1f} s | {theirs / ours:.1f}× |", flush=True)
    print("\nTarget: faster by 2×.")
    if "diamonds" in names:
        whole = seconds(shrinkage.compare, FOLDER / "diamonds.csv.gz", "price", drop="split")
        print(f"The whole compare on diamonds takes {whole:.1f} s. Target: 15 s.\n")


def ebm(names):
    from interpret import glassbox

    for name in names:
        X, y = for_peers(split(name)[0], TABLES[name][0])
        kind = "Regressor" if y.dtype.kind in "if" else "Classifier"
        model = getattr(glassbox, f"ExplainableBoosting{kind}")(outer_bags=4)
        print(f"{name}: one EBM fit takes {seconds(model.fit, X, y):.1f} s.", flush=True)


# A child's ru_maxrss starts from its parent's, so the peak is read from /proc.
_FIT = """
import re, sys, time, shrinkage
start = time.perf_counter()
score = shrinkage.fit(sys.argv[1], "y", "additive").record.score
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(f"{time.perf_counter() - start:.1f} s | {int(peak) >> 10} MB | {score.rmse:.4f} |")
"""


def scale(_):
    print("| Rows | Time | Peak memory | RMSE, where noise alone gives 1 |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for n in (250_000, 1_000_000, 2_000_000):
        table = pd.DataFrame(rng.normal(size=(n, 10))).add_prefix("x")
        shop = rng.integers(2_000, size=n)
        truth = np.sin(2 * table.x0) + table.x1 * table.x2 + abs(table.x3) + np.cos(shop)
        table = table.assign(shop=np.char.add("s", shop.astype(str)), y=truth + rng.normal(size=n))
        with tempfile.TemporaryDirectory() as folder:
            table.to_parquet(path := f"{folder}/table.parquet", row_group_size=100_000)
            print(f"| {n:,} | ", end="", flush=True)
            subprocess.run([sys.executable, "-c", _FIT, path], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, ebm, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"], help=", ".join(parts))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", shrinkage.ShrinkageWarning)
    shrinkage.fit(split("saratoga")[0], "price", "additive")  # Loads the kernels.
    for part in arguments.parts:
        parts[part](arguments.tables)
