"""Coordinate descent on the residual, for more active sparse columns than a Gram block can hold.

Each alpha starts from a linear extrapolation of the last two. After every few sweeps, Anderson
extrapolation combines their iterates; it is kept only if the objective falls.
"""

from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.descent import sweep
from shrinkage.methods.penalty import gaps_of, unpenalised
from shrinkage.methods.solvers.exact import solve_exactly
from shrinkage.methods.solvers.task import Task
from shrinkage.sources.columns import SparseColumns
from shrinkage.threads import check_stop

_SWEEPS = 5


def solve_by_descent(
    task: Task, columns: SparseColumns, y: Floats, tolerances: Floats
) -> tuple[Floats, Ints]:
    """Solve each alpha until its duality gap is within its tolerance."""
    descent = _Descent(task, columns, y)
    path = np.empty((len(task.alphas), len(task.start)))
    rounds = np.zeros(len(task.alphas), dtype=np.int64)
    for step, alpha in enumerate(task.alphas):
        if step >= 2 and task.alphas[step - 1] != task.alphas[step - 2]:
            older, old = task.alphas[step - 2 : step]
            slope = (path[step - 1] - path[step - 2]) / (old - older)
            descent.try_point(path[step - 1] + slope * (alpha - old), alpha)
        while rounds[step] < task.max_iter:
            check_stop()
            gap, order = descent.assess(alpha)
            if gap <= tolerances[step]:
                break
            descent.cycle(alpha, order)
            rounds[step] += 1
        path[step] = descent.coefs
    return path, rounds


class _Descent:
    def __init__(self, task: Task, columns: SparseColumns, y: Floats) -> None:
        self.task, self.columns, self.y = task, columns, y
        self.coefs = task.start.copy()
        self.residual = y - columns.combine(self.coefs)
        stored = columns.values
        self._storage = (
            stored.indptr.astype(np.uint64),
            stored.indices.astype(np.uint32),
            stored.data,
        )
        self._free = np.flatnonzero(unpenalised(task.terms))
        self._free_columns = columns.take(self._free)
        self._free_block = self._free_columns.cross(self._free_columns)

    def assess(self, alpha: float) -> tuple[float, Ints]:
        """The duality gap, and the columns that a sweep could move."""
        if len(self._free):
            self._fit_unpenalised()
        terms, gradient = self.task.terms, self.columns.correlate(self.residual)
        loss = np.array([self.residual @ self.residual])
        gap = gaps_of(
            self.coefs[None], gradient[None], loss, np.array([alpha]), terms, self.task.yy
        )
        return gap[0], np.flatnonzero((self.coefs != 0) | (np.abs(gradient) > alpha * terms.l1))

    def cycle(self, alpha: float, order: Ints) -> None:
        offsets, root_weights = self.columns.offsets, self.columns.root_weights
        iterates = np.empty((_SWEEPS + 1, len(order)))
        iterates[0] = self.coefs[order]
        for count in range(1, _SWEEPS + 1):
            sweep(
                *self._storage,
                offsets,
                order,
                alpha,
                self.task.terms,
                self.coefs,
                self.residual,
                root_weights,
            )
            iterates[count] = self.coefs[order]
        changes = np.diff(iterates, axis=0)
        mix = np.linalg.lstsq(changes @ changes.T, np.ones(_SWEEPS))[0]
        if mix.sum() > 0:
            guess = self.coefs.copy()
            guess[order] = (mix / mix.sum()) @ iterates[1:]
            self.try_point(guess, alpha)

    def try_point(self, guess: Floats, alpha: float) -> None:
        """Move to `guess`, stopped at zero and at the bounds, if its objective is lower."""
        terms = self.task.terms
        guess = np.where((guess * self.coefs > 0) | (terms.l1 == 0), guess, 0.0)
        guess = np.clip(guess, terms.lower, terms.upper)
        residual = self.y - self.columns.combine(guess)
        if self._objective(guess, residual, alpha) < self._objective(
            self.coefs, self.residual, alpha
        ):
            self.coefs, self.residual = guess, residual

    def _objective(self, coefs: Floats, residual: Floats, alpha: float) -> float:
        penalty = self.task.terms.l1 @ np.abs(coefs) + self.task.terms.l2 @ coefs**2 / 2
        return float(residual @ residual / 2 + alpha * penalty)

    def _fit_unpenalised(self) -> None:
        old = self.coefs[self._free]
        xy = self._free_columns.correlate(self.residual) + self._free_block @ old
        task = replace(
            self.task, terms=self.task.terms.take(self._free), alphas=np.zeros(1), start=old
        )
        self.coefs[self._free] = new = solve_exactly(task, self._free_block, xy, len(xy))[0][0]
        self.residual -= self._free_columns.combine(new - old)
