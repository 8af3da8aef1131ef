"""The elastic net, and the lasso as its special case. Several targets are fitted apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.conventions import CONVENTIONS, convert_penalty
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver, Start
from shrinkage.stacking import stack_targets
from shrinkage.threads import parallel_map
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Fit, Roles, Validation


@dataclass(frozen=True, eq=False)
class ElasticNetMethod(PenalisedMethod):
    """Minimise the loss plus a mix of the L1 and the squared L2 norm.

    Attributes:
        is_unit_free: Divide the ridge term by the deviation of y, as glmnet does.
        starts: For each target, a nearby solution to start from.
        may_end: A path of classes stops once it all but separates them.
    """

    name = "elastic-net"
    objective = "Minimise RSS/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²)"

    is_unit_free: bool = False
    starts: Sequence[Start] = ()
    may_end: bool = False

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.penalty, AlphaRange(31), l1_ratios=(0.1, 0.5, 0.9), is_unit_free=True)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return stack_targets(self._by_target(data, values))

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """Its details are each target's own solution."""
        solutions = self._by_target(data, np.array([value], dtype=float))
        return Fit(self, stack_targets(solutions), value, details=solutions)

    def _by_target(self, data: TrainingSet, alphas: Floats) -> list[Path]:
        if not data.is_squared_loss:
            return [self.glm_solver(data).path(alphas, may_end=self.may_end)]
        grams = data.gram.by_target()

        def solve(target: int) -> Path:
            solver = ElasticNetSolver(grams[target], self.penalty, self.tol, self.max_iter)
            return solver.path(alphas, self.starts[target] if self.starts else None)

        return parallel_map(solve, range(len(grams)))

    def prepared(self, data: TrainingSet, validation: Validation) -> Self:
        if not (self.is_unit_free and data.is_squared_loss):
            return self
        y_scale = float(np.sqrt(data.gram.yy)) or 1.0
        return replace(self, penalty=replace(self.penalty, y_scale=y_scale))

    def settings(self, fit: Fit) -> dict[str, float]:
        share = self.penalty.l1_ratio / self.unit(fit)
        return super().settings(fit) | ({"l1_ratio": share} if len(self.l1_ratios) > 1 else {})

    def unit(self, fit: Fit) -> float:
        return self.penalty.l1_ratio + (1 - self.penalty.l1_ratio) / self.penalty.y_scale

    def equivalents(self, fit: Fit) -> dict[str, tuple[float, float]]:
        own = float(fit.value), self.penalty.l1_ratio
        scales = {"n": fit.solution.weight, "y_scale": self.penalty.y_scale}
        return {
            name: convert_penalty(*own, source="glmnet", target=name, **scales)
            for name in CONVENTIONS
        }


class LassoMethod(ElasticNetMethod):
    name = "lasso"
    objective = "Minimise RSS/(2n) + alpha·|b|₁"

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.penalty)
