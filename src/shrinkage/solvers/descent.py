"""Coordinate descent on the residual, for more active sparse columns than a Gram block can hold.

Alphas are solved side by side, each from a linear extrapolation of the last solutions. Unpenalised
columns are fitted exactly before each test of the gap, which projects the dual point off them.
"""

from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.descent import SWEEPS, DescentState, descend
from shrinkage.kernels.lanes import LANES, aligned, side_by_side
from shrinkage.solvers.active_set import solve_exactly
from shrinkage.solvers.penalty import unpenalised
from shrinkage.solvers.task import Task
from shrinkage.sources.columns import SparseColumns
from shrinkage.threads import check_stop, stop_flag


class CoordinateDescent:
    """Remembers how the coefficients were moving, from one task to the next."""

    def __init__(self, n_columns: int) -> None:
        self._slopes = np.zeros(n_columns)
        self._alpha = 0.0

    def solve(
        self, task: Task, gathered: SparseColumns, columns: Ints, y: Floats, tolerances: Floats
    ) -> tuple[Floats, Ints]:
        """Solve each alpha until its duality gap is within its tolerance."""
        path = np.empty((len(task.alphas), len(columns)))
        rounds = np.zeros(len(task.alphas), dtype=np.int64)
        start, done = task.start, 0
        while done < len(path):
            ahead = task.alphas[done : done + LANES]
            steps = slice(done, done + (len(ahead) if len(ahead) > 2 else 1))
            alphas = task.alphas[steps]
            guesses = start + np.outer(alphas - self._alpha, self._slopes[columns])
            part = replace(task, alphas=alphas, start=start)
            at_start = y - gathered.combine(start), guesses, tolerances[steps]
            path[steps], rounds[steps] = descend_from(part, gathered, *at_start)
            older = (path[steps.stop - 2], alphas[-2]) if len(alphas) > 1 else (start, self._alpha)
            done, start, self._alpha = steps.stop, path[steps.stop - 1], alphas[-1]
            if older[1] > self._alpha:
                self._slopes[columns] = (start - older[0]) / (self._alpha - older[1])
        return path, rounds


def descend_from(
    task: Task, columns: SparseColumns, residual: Floats, guesses: Floats, tolerances: Floats
) -> tuple[Floats, int]:
    """Solve up to `LANES` alphas. The start and its `residual` are shared, or one for each."""
    (count, width), n_rows = guesses.shape, residual.shape[-1]
    state = DescentState(
        side_by_side(task.alphas[:, None]),
        side_by_side(np.broadcast_to(task.start, guesses.shape)),
        side_by_side(np.broadcast_to(residual, (count, n_rows))),
        side_by_side(guesses),
        *map(aligned if count > 1 else np.zeros, (n_rows, SWEEPS * width, SWEEPS * (SWEEPS + 1))),
    )
    coefs, residuals = (np.atleast_2d(part.T)[:count] for part in state[1:3])
    free = _Unpenalised(task, columns) if unpenalised(task.penalties).any() else None
    rounds, y_norm = 0, float(np.sqrt(task.yy))
    allowed = spent = 1 if free else task.max_iter
    while spent == allowed and rounds < task.max_iter:
        if free:
            for lane in range(count):
                free.fit(coefs[lane], residuals[lane])
            state.guess[:] = state.coefs
        spent = descend(
            columns.centred, task.penalties, state, y_norm, tolerances, allowed, stop_flag()
        )
        check_stop()
        rounds += spent
    return coefs, rounds


class _Unpenalised:
    def __init__(self, task: Task, columns: SparseColumns) -> None:
        self._index = np.flatnonzero(unpenalised(task.penalties))
        self._task = replace(task, penalties=task.penalties.take(self._index), alphas=np.zeros(1))
        self._columns = columns.take(self._index)
        self._block = self._columns.cross(self._columns)

    def fit(self, coefs: Floats, residual: Floats) -> None:
        old = coefs[self._index]
        xy = self._columns.correlate(residual) + self._block @ old
        new = solve_exactly(replace(self._task, start=old), self._block, xy, len(xy))[0][0]
        coefs[self._index] = new
        residual -= self._columns.combine(new - old)
