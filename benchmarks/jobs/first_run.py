"""A newcomer's first script, as a whole process with an empty kernel cache."""

import os
import subprocess
import sys
import tempfile

import sklearn.linear_model

import shrinkage
from benchmarks.harness import Race, register
from benchmarks.jobs.commands import command

SCRIPT = """
from sklearn import datasets
{imports}
X, y = datasets.{data}
{estimator}.fit(X, {target})
"""
DIABETES = "load_diabetes(return_X_y=True)"
WIDE = "make_regression(100, 500, bias=140, noise=50, random_state=0)"
# The nearest thing in scikit-learn, where it has no estimator of the same name.
PEERS = {
    "StepwiseRegression": "SequentialFeatureSelector(LinearRegression())",
    "BestSubsetRegression": "SequentialFeatureSelector(LinearRegression())",
    "PLSRegression": "PLSRegression()",
}
PEER_IMPORTS = {
    "Sequential": "from sklearn.feature_selection import SequentialFeatureSelector",
    "PLS": "from sklearn.cross_decomposition import PLSRegression",
    "": "from sklearn.linear_model import *",
}


def cold(*arguments):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            variables = os.environ | {"NUMBA_CACHE_DIR": folder, "SHRINKAGE_ALWAYS_COMPILE": "0"}
            subprocess.run(
                [sys.executable, *arguments], env=variables, check=True, capture_output=True
            )

    command()  # Writes the bytecode.
    return run


def first_fit(name, data=DIABETES):
    target = "y > 140" if "Logistic" in name else "X[:, :2] + y[:, None]" if "Task" in name else "y"
    peer = PEERS.get(name, f"{name}()")
    imports = "\n".join(line for start, line in PEER_IMPORTS.items() if peer.startswith(start))
    ours = SCRIPT.format(
        imports="import shrinkage", estimator=f"shrinkage.{name}()", target=target, data=data
    )
    theirs = SCRIPT.format(imports=imports, estimator=peer, target=target, data=data)
    return Race(cold("-c", ours), {"sklearn": cold("-c", theirs)})


for name in shrinkage.__all__:
    if name in PEERS or (name[0].isupper() and name in sklearn.linear_model.__all__):
        register(f"first-run/{name}", "0.5x", first_fit, name)
for name in "LassoCV", "ElasticNetCV", "LogisticRegressionCV":
    register(f"first-run/{name}-wide", "0.5x", first_fit, name, WIDE)
register("first-run/demo", "8 s", lambda: Race(cold("-m", "shrinkage", "demo")))
register("first-run/compile", "none", lambda: Race(cold("-m", "shrinkage", "compile")))
