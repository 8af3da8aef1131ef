"""Coordinate descent on the residual, for more active sparse columns than a Gram block can hold.

Each alpha starts from a linear extrapolation of the last two. Unpenalised columns are fitted
exactly before each test of the gap, which projects the dual point off them.
"""

from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.descent import Compressed, descend, try_point
from shrinkage.methods.penalty import unpenalised
from shrinkage.methods.solvers.exact import solve_exactly
from shrinkage.methods.solvers.task import Task
from shrinkage.sources.columns import SparseColumns
from shrinkage.threads import check_stop, stop_flag


def solve_by_descent(
    task: Task, columns: SparseColumns, y: Floats, tolerances: Floats
) -> tuple[Floats, Ints]:
    """Solve each alpha until its duality gap is within its tolerance."""
    stored, y_norm = columns.values, float(np.sqrt(task.yy))
    starts, rows = stored.indptr.astype(np.uint64), stored.indices.astype(np.uint32)
    z = Compressed(starts, rows, stored.data, columns.offsets, columns.root_weights)
    free = _Unpenalised(task, columns)
    coefs, residual = task.start.copy(), y - columns.combine(task.start)
    path, residuals = np.empty((len(task.alphas), len(coefs))), np.empty((len(task.alphas), len(y)))
    rounds = np.zeros(len(task.alphas), dtype=np.int64)
    for step, alpha in enumerate(task.alphas):
        state = z, task.terms, alpha, coefs, residual
        if step >= 2 and task.alphas[step - 1] != task.alphas[step - 2]:
            older, old = task.alphas[step - 2 : step]
            ahead = (alpha - old) / (old - older)
            guess = coefs + ahead * (coefs - path[step - 2])
            try_point(*state, guess, residual + ahead * (residual - residuals[step - 2]))
        allowed = spent = 1 if len(free.index) else task.max_iter
        while spent == allowed and rounds[step] < task.max_iter:
            free.fit(coefs, residual)
            spent = descend(*state, y_norm, tolerances[step], allowed, stop_flag())
            check_stop()
            rounds[step] += spent
        path[step], residuals[step] = coefs, residual
    return path, rounds


class _Unpenalised:
    def __init__(self, task: Task, columns: SparseColumns) -> None:
        self.index = np.flatnonzero(unpenalised(task.terms))
        self._task = replace(task, terms=task.terms.take(self.index), alphas=np.zeros(1))
        self._columns = columns.take(self.index)
        self._block = self._columns.cross(self._columns)

    def fit(self, coefs: Floats, residual: Floats) -> None:
        if len(self.index):
            old = coefs[self.index]
            xy = self._columns.correlate(residual) + self._block @ old
            new = solve_exactly(replace(self._task, start=old), self._block, xy, len(xy))[0][0]
            coefs[self.index] = new
            residual -= self._columns.combine(new - old)
