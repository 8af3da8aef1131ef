"""Two standardised columns under a budget: minimise the RSS subject to |b|_q ≤ t.

The RSS exceeds its least value by (b − b̂)'G(b − b̂), so three rows with the same cross-products
stand in for all the data.
"""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.problem import Problem
from shrinkage.solvers.constrained import within_budget
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.dense import DenseSource

_SHARES = (0.6, 0.5, 0.4, 0.3)


@dataclass(frozen=True, eq=False)
class Plane:
    """`matrix` is G, the columns' correlations, and `least_squares` is b̂."""

    matrix: Floats
    least_squares: Floats
    _gram: Gram

    @staticmethod
    def of(gram: Gram, pair: Ints) -> "Plane":
        matrix, xy = gram.block(pair), gram.xy[pair]
        if xy.ndim > 1 or np.linalg.det(matrix) < 1e-10 or not xy.any():
            raise InputError(
                "columns has two that are constant, collinear or unrelated to a single target, so "
                "they have no least-squares point to shrink. Pass two other columns."
            )
        best = np.linalg.solve(matrix, xy)
        rows = np.vstack([np.linalg.cholesky(matrix).T, np.zeros(2)])
        target = np.append(rows[:2] @ best, np.sqrt(max(gram.yy - xy @ best, 0.0)))
        return Plane(matrix, best, Problem(DenseSource(rows, target), Scaling(False)).gram())

    def solution(self, q: float, budget: float) -> Floats:
        """For q = 1, 2 or infinity."""
        if q == np.inf:
            box = ElasticNetSolver(self._gram, Penalty(lower=-budget, upper=budget))
            return box.path(np.zeros(1)).coefs[0]
        solver = ElasticNetSolver(self._gram, Penalty(l1_ratio=2.0 - q))
        return within_budget(solver.path(np.zeros(1)), budget).coefs[0]

    def telling_budget(self) -> float:
        """A budget that binds for every q. If it can, it makes the lasso drop a column."""
        budgets = np.abs(self.least_squares).max() * np.array(_SHARES)
        return float(next((t for t in budgets if not self.solution(1, t).all()), budgets[0]))
