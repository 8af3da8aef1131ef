"""Each choice in `shrinkage.choose`, against the one that it turns down.

A ratio near or below 1 means that a route no longer earns its keep.
"""

import numpy as np

import shrinkage as s
from benchmarks.harness import Race, register
from benchmarks.workloads import dense, workload
from shrinkage.choose import using


def path(l1_ratio=1.0):
    return lambda X, y: s.fit_path(X, y, l1_ratio, standardize=True)


def loose_path(X, y):
    return s.fit_path(X, y, standardize=True, tol=1e-2)


def groups(X, y):
    return s.GroupLasso(groups=5, standardize=True).fit_path(X, y, eps=0.01)


def with_a_category(X, y):
    levels = np.eye(600)[np.arange(len(y)) % 600]
    model = s.StepwiseRegression("backward", column_groups=[list(range(1, 600))])
    return model.fit(np.hstack([levels, X[:, :10]]), y)


def compare(X, y):
    return s.compare({f"x{j}": column for j, column in enumerate(X.T)} | {"y": y}, "y", ["lasso"])


def logistic(l1_ratio=1.0, alphas=100, **options):
    options |= {"family": "binomial", "standardize": True}
    return lambda X, y: s.fit_path(X, y > y.mean(), l1_ratio, alphas, **options)


def single_precision(X, y):
    return logistic()(X.astype(np.float32), y)


def logistic_stepwise(X, y):
    return s.StepwiseRegression("forward", "bic", family="binomial").fit(X, y > y.mean())


def subsets(X, y):
    return s.best_subsets(X, y, 40)


SHAPES = {
    "narrow-wide": (100, 500, "ar1", 0.5, 10),
    "flat": (60, 8_000, "ar1", 0.5, 30),
    "grouped": (100, 1_000, "equal", 0.8, 20),
    "large": (4_000, 3_500, "ar1", 0.0, 30),
    "many-effects": (1_000, 3_000, "ar1", 0.2, 300),
    "long": (20_000, 800, "ar1", 0.5, 400),
}
CHOICES = {
    "full": ("square", path(), {"route": "lazy"}),
    "lazy": ("riboflavin", path(), {"route": "full"}),
    "sparse-model": ("square", s.Lasso(0.3, standardize=True).fit, {"route": "full"}),
    "outgrown": ("long", s.Lasso(0.01, standardize=True).fit, {"gathered_of_data": 2}),
    "few-products": ("square", s.PLSRegression(5).fit, {"route": "full"}),
    "screening": ("blocks", path(), {"unscreened_columns": 10**6}),
    "unscreened": ("narrow-wide", path(), {"unscreened_columns": 0}),
    "sketch": ("wide", path(), {"sketch_values": np.inf}),
    "lars-screening": ("blocks", s.Lars(n_nonzero_coefs=100).fit, {"spare_candidates": 3_000}),
    "descent": ("we8there", path(), {"solver": "active set"}),
    "active-set": ("riboflavin", path(), {"solver": "coordinate descent"}),
    "interpolation": ("we8there", loose_path, {"stride_a_tolerance": 1e-9}),
    "dual": ("flat", path(0.01), {"dual_from": np.inf}),
    "ridge-cholesky": ("square", s.Ridge().fit, {"solver": "spectrum"}),
    "ridge-iterative": ("we8there", s.Ridge(10.0).fit, {"factored_side": 10**6}),
    "ridge-threaded": ("large", s.Ridge().fit, {"threaded_factor": 10**6}),
    "group-descent": ("factors", groups, {"solver": "tracking"}),
    "group-tracking": ("grouped", groups, {"solver": "group Newton"}),
    "group-stretches": ("many-effects", groups, {"least_stretch": 100}),
    "pcr-lanczos": ("square", s.PCRegression(5).fit, {"solver": "spectrum"}),
    "ridge-krylov": ("square", path(0.0), {"solver": "spectrum"}),
    "wide-terms": ("factors", with_a_category, {"wide_term": 10**6, "elimination_from": np.inf}),
    "elimination": ("n-near-p", s.StepwiseRegression("backward").fit, {"elimination_from": np.inf}),
    "shared-tuning": ("n-near-p", compare, {"shared_tuning_from": np.inf}),
    "subset-pool": ("dense-truth", subsets, {"pool_from": np.inf}),
    "newton-hessian": ("small", logistic(), {"hessian_variables": 0}),
    "newton-descent": ("we8there", logistic(alphas=20), {"exact_columns": 10**6}),
    "newton-lbfgs": ("large", logistic(0.0, [0.01]), {"hessian_variables": 10**6}),
    "newton-screening": ("square", logistic(eps=0.05), {"unscreened_variables": 10**6}),
    "newton-unscreened": ("small", logistic(), {"unscreened_variables": 0}),
    "newton-held": ("small", single_precision, {"held_values": 0}),
    "newton-passes": ("factors", logistic(), {"compiled_passes": False}),
    "newton-rounds": ("small", logistic(), {"compiled_rounds": False}),
    "newton-stepwise": ("factors", logistic_stepwise, {"tested_variables": 3_000}),
}


def choice(name, fit, changes):
    X, y = dense(*SHAPES[name]) if name in SHAPES else workload(name)

    def otherwise():
        with using(**changes):
            return fit(X, y)

    return Race(lambda: fit(X, y), {"otherwise": otherwise})


for name, arguments in CHOICES.items():
    register(f"routes/{name}", "over 1.1x", choice, *arguments)
