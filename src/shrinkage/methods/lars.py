"""Least angle regression, and the lasso by the same walk."""

from dataclasses import dataclass
from typing import Any, Self

from shrinkage.arrays import Floats
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.lars import LarsSolver
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Fit, Roles


@dataclass(frozen=True, eq=False)
class LarsMethod(PenalisedMethod):
    """Each fold has knots of its own, so the folds are scored on a shared grid of alphas."""

    name = "lars"
    needs_squared_loss = True
    objective = "Least-angle regression, stopped where the largest covariance left is alpha"

    is_lasso: bool = False
    positive: bool = False

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(alphas=AlphaRange(eps=(1e-4, 1e-2)))

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        if roles.terms.forced.any():
            return "it cannot force columns in. Use lasso."
        return super().obstacle(roles, n_rows)

    def solver(self, data: TrainingSet) -> LarsSolver:
        return LarsSolver(data.gram, self.is_lasso, self.positive)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return self.solver(data).path(values)

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        knots = self.solver(data).knots(float(value))
        return Fit(self, knots.take(-1), value, knots)
