"""The active-set solver: exact, for as many columns as a Gram block can hold."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.active_set import solve_path
from shrinkage.kernels.members import Members
from shrinkage.methods.solvers.task import Task
from shrinkage.threads import check_stop, stop_flag


def solve_exactly(task: Task, matrix: Floats, xy: Floats, max_rank: int) -> tuple[Floats, Ints]:
    """`matrix` holds the columns' block of G in its leading corner."""
    # A lasso never needs more members than the rank, and one more for a swap.
    capacity = len(xy) if task.terms.l2.any() else min(len(xy), max_rank + 1)
    members = Members(
        np.empty((capacity, capacity)),
        np.zeros(capacity, dtype=np.int64),
        np.zeros(len(xy), dtype=bool),
        np.empty(len(xy)),
        np.empty(len(xy)),
    )
    path = np.empty((len(task.alphas), len(xy)))
    rounds = np.empty(len(task.alphas), dtype=np.int64)
    solve_path(
        matrix,
        xy,
        float(np.sqrt(task.yy)),
        task.terms,
        np.ascontiguousarray(task.alphas),
        task.start.copy(),
        members,
        path,
        rounds,
        task.max_iter,
        stop_flag(),
    )
    check_stop()
    return path, rounds
