"""Every method of `fit` on a frame, on a file and as the command, with text and missing cells."""

import atexit
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import shrinkage
from benchmarks import sklearn_fit
from benchmarks.harness import Race, register
from benchmarks.jobs.commands import command, process
from benchmarks.workloads import dense

# rows, number columns, and the levels of each text column
SHAPES = {"tiny": (100, 8, (2, 5)), "large": (40_000, 36, (2, 3, 7, 12, 25, 50))}


@cache
def table(size):
    """A frame, and its CSV file. A quarter of the numbers and one text column have gaps."""
    n, p, levels = SHAPES[size]
    rng = np.random.default_rng(11)
    X, y = dense(n, p, "factors", 0.6, p // 2, seed=11)
    X[:, : p // 4][rng.random((n, p // 4)) < 0.08] = np.nan
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    for count in levels:
        shares = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, n, p=shares / shares.sum())
        y += rng.normal(0, y.std() / 5, count)[codes]
        frame[f"kind{count}"] = [f"level {code}" for code in codes]
    frame.loc[rng.random(n) < 0.05, f"kind{count}"] = None
    frame["y"] = y.round(3)
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    frame.to_csv(path := Path(folder.name, "table.csv"), index=False)
    return {"frame": frame, "file": path}


def in_python(size, interface, method):
    data = table(size)[interface]
    if method in sklearn_fit.SKLEARN:
        peers = {"sklearn": lambda: sklearn_fit.fit_table(data, "y", method)}
    else:
        arrays = sklearn_fit.encoded(table(size)["frame"], "y")
        peers = {"our estimator": lambda: sklearn_fit.fit_arrays(*arrays, method)}
    return Race(lambda: shrinkage.fit(data, "y", method), peers)


def as_command(size, method):
    path, peer = (
        table(size)["file"],
        "sklearn" if method in sklearn_fit.SKLEARN else "our estimator",
    )
    return Race(
        command("fit", path, "--target", "y", "--method", method),
        {peer: process("-m", sklearn_fit.__name__, path, "y", method)},
    )


for size in SHAPES:
    for method in sklearn_fit.SKLEARN | sklearn_fit.OURS:
        for interface in ("frame", "file"):
            register(f"table-{interface}/{size}-{method}", "1x", in_python, size, interface, method)
        register(f"table-command/{size}-{method}", "1x", as_command, size, method)
