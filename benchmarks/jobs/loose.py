"""Where a peer wins by stopping early: ours with `tol` or `budget` set to the peer's accuracy."""

from dataclasses import replace

import numpy as np

import shrinkage
from benchmarks.harness import register
from benchmarks.jobs import engine, penalties, subsets
from benchmarks.workloads import workload


def path(name, l1_ratio, tol):
    X, y = workload(name)
    alphas = engine.grid(X, y, l1_ratio)
    return replace(
        engine.path(name, l1_ratio),
        ours=lambda: shrinkage.fit_path(X, y, l1_ratio, alphas, standardize=True, tol=tol),
    )


def group_path(shape, size, tol):
    race, (X, y) = penalties.group_path(shape, size), penalties.standardised(shape)
    largest = penalties.group_norms(X.T @ y, size).max() / len(y) / np.sqrt(size)
    model, alphas = shrinkage.GroupLasso(column_groups=size, tol=tol), np.geomspace(1, 1e-2, 100)
    return replace(
        race,
        ours=lambda: model.fit_path(X, y, largest * alphas),
        peers={"adelie": race.peers["(adelie default)"]},
    )


register("loose/enet-path-dense-truth", "2x", path, "dense-truth", 0.5, 2e-5)
register("loose/lasso-path-we8there", "2x", path, "we8there", 1.0, 0.2)
register("loose/enet-path-we8there", "2x", path, "we8there", 0.5, 1e-2)
for size, tol in (10, 2e-3), (100, 4e-3):
    register(f"loose/group-wide-{size}", "2x", group_path, penalties.GROUPED["wide"], size, tol)
for name, tol in ("equal", 1e-2), ("blocks", 5e-3), ("many-effects", 3e-3):
    register(f"loose/group-{name}", "2x", group_path, *penalties.UNTUNED[name], tol)
register("loose/multi-task-wide", "2x", penalties.multi_task, "wide", False, 2e-4)
for name in "wide-correlated", "blocks", "n-near-p", "riboflavin":
    register(f"loose/subsets-{name}", "2x", subsets.approximate, name, 0)
register("loose/chosen-n-near-p", "2x", subsets.chosen_subset, "n-near-p", 0)
