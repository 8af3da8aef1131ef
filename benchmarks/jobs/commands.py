"""The command, as whole processes with warm caches, and its accuracy beside cv.glmnet."""

import compileall
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import shrinkage
from benchmarks import sklearn_nested
from benchmarks.harness import Race, in_r, register, shared_data
from benchmarks.workloads import large_table

TABLES = {
    "hitters": ("hitters.csv", "Salary", "3 s"),
    "ames": ("ames.csv", "SalePrice", "10 s"),
    "spotify": ("spotify.csv.gz", "track_popularity", "10 s"),
}


def process(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def command(*arguments):
    """With its bytecode, which an installation has and a checkout may lack."""
    compileall.compile_dir(Path(shrinkage.__file__).parent, quiet=1)
    return process("-m", "shrinkage", *arguments)


def compare(file, target):
    path = shared_data(file)
    peer = process("-m", sklearn_nested.__name__, path, target)
    return Race(command("compare", path, "--target", target), {"sklearn": peer})


def compare_classes():
    folder, table = tempfile.TemporaryDirectory(), shared_data("tables/telco_churn.csv.gz")
    outputs = "--save", Path(folder.name, "m.json"), "--report", Path(folder.name, "r.html")
    run = command("compare", table, "--target", "churn", "--drop", "split", *outputs)
    return Race(lambda: (run(), folder))


def compare_large(*shape):
    table = large_table(*shape)
    return Race(lambda: shrinkage.compare(table, "y"), quality=lambda found: found.best.method)


def fit(file, target):
    return Race(command("fit", shared_data(file), "--target", target))


def predict():
    folder, table = tempfile.TemporaryDirectory(), shared_data("ames.csv")
    model = Path(folder.name, "model.json")
    shrinkage.fit(table, "SalePrice").save(model)
    run = command("predict", model, table, "--output", model.with_name("out.csv"), "--interval=0.9")
    return Race(lambda: (run(), folder))


def ames_accuracy():
    """Both choose a lasso for log(SalePrice) on the same 80%, and predict the other rows."""

    def fitted():
        return shrinkage.fit(shared_data("ames.csv"), "SalePrice", log_target=True, test_size=0.2)

    model = fitted()
    design = model.training.design
    rows = design.scan(lambda rows: rows, None)
    X, cells = np.array(rows.source.X), rows.source.cells
    held = cells == design.test_cell
    for value, indicator, _ in design.layout.imputations:
        X[X[:, indicator] == 1, value] = X[~held & (X[:, indicator] == 0), value].mean()

    def glmnet():
        arrays = {
            "X": X[~held],
            "y": np.log(rows.y[~held]),
            "new": X[held],
            "folds": cells[~held] + 1,
        }
        at = 's = "lambda.min"'
        smeared = f"exp(predict(fit, new, {at})) * mean(exp(y - predict(fit, X, {at})))"
        return in_r(["glmnet"], "cv.glmnet(X, y, foldid = folds)", smeared, **arrays)

    def quality(result):
        predictions = result
        if isinstance(result, shrinkage.Model):
            with warnings.catch_warnings(action="ignore"):
                predictions = result.predict(shared_data("ames.csv"))[rows.rows[held]]
        squares = (rows.y[held] - predictions) ** 2
        rmse = np.sqrt(squares.mean())
        return f"test RMSE {rmse:,.0f} ± {squares.std() / np.sqrt(held.sum()) / (2 * rmse):,.0f}"

    return Race(fitted, {"(cv.glmnet)": glmnet}, quality)


register("command/help", "0.3 s", lambda: Race(command("--help")))
register("command/predict", "1 s", predict)
register("command/demo", "5 s", lambda: Race(command("demo")))
for name, (file, target, limit) in TABLES.items():
    register(f"command/fit-{name}", "none", fit, file, target)
    register(f"command/compare-{name}", f"{limit}, and 10x", compare, file, target)
register(
    "command/compare-riboflavin",
    "none",
    lambda: Race(command("compare", shared_data("riboflavin.csv.gz"), "--target", "y")),
)
register("command/compare-churn", "5 s", compare_classes)
register("accuracy/ames", "no worse than cv.glmnet", ames_accuracy)
register("compare-large/one-category", "5 s", compare_large, 20_000, 10, 1)
register("compare-large/three-categories", "60 s", compare_large, 20_000, 10, 3)
register("compare-large/wide", "60 s", compare_large, 1_000, 20_000)
register("compare-large/square", "180 s", compare_large, 4_000, 3_000)
