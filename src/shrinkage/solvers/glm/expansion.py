"""A training set's loss to second order about one fit, kept apart for each cell.

The elastic net of any union of cells, and its deviance on any other, then need no pass over the
rows. Both are only right near that fit.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.solvers.active_set import solve_exactly
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.null import NullModel
from shrinkage.solvers.glm.objective import Objective
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.task import Task


class ExpandedLoss:
    """About the coefficients `anchor`, which cover all the variables."""

    def __init__(self, null: NullModel, anchor: Floats, cells: Sequence[int]) -> None:
        self._null, self._anchor = null, anchor
        self._by_cell = {cell: self._expanded(cell) for cell in cells}

    def _expanded(self, cell: int) -> tuple[Floats, Floats, Floats]:
        part = copy(self._null.gram)  # It keeps the whole set's scales and weight, so parts add up.
        part.cells = [cell]
        loss = Loss(part, np.arange(self._null.size), self._null.unit, holds=False)
        found = loss.evaluate(self._anchor[None])
        return found.losses[0], found.gradients[0], loss.hessian(self._anchor)

    def _total(self, cells: Sequence[int]) -> list[Any]:
        return [sum(self._by_cell[cell][part] for cell in cells) for part in range(3)]

    def information(self) -> Floats:
        """Of each class's intercept: the sum of the rows' weighted curvatures."""
        null, hessian = self._null, self._total(list(self._by_cell))[2]
        return hessian.diagonal()[null.intercepts] * null.unit * null.gram.weight

    def solve(
        self, cells: Sequence[int], weight: float, penalty: Penalty, alphas: Floats
    ) -> Floats:
        """(alphas, variables) coefficients for the cells, whose rows have this total weight."""
        null, (_, gradient, hessian) = self._null, self._total(cells)
        penalties = ColumnPenalties(*Objective.of(null, penalty).table)
        scaled = alphas * weight / (null.gram.weight * null.unit)
        task = Task(penalties, scaled, np.zeros(null.size), null.radius**2, MAX_ITER)
        return solve_exactly(task, hessian, gradient + hessian @ self._anchor, null.size)[0]

    def deviance(self, cells: Sequence[int], coefs: Floats) -> Floats:
        null, (loss, gradient, hessian) = self._null, self._total(cells)
        moves = coefs - self._anchor
        losses = loss - moves @ gradient + np.einsum("sj,sj->s", moves @ hessian, moves) / 2
        return 2 * null.unit * null.gram.weight * losses
