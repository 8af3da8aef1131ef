"""Bridge regression, whose penalty is any power of the coefficients from 1 to infinity."""

from dataclasses import dataclass

from shrinkage.arrays import Floats
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.bridge import BridgeSolver
from shrinkage.tuning.method import Method


@dataclass(frozen=True, eq=False)
class BridgeMethod(Method):
    name = "bridge"
    needs_squared_loss = True
    objective = "Minimise RSS/(2n) + alpha·Σ|bⱼ|^q / q"

    q: float

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return BridgeSolver(data.gram, self.q).path(values)
