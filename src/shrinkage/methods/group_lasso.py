"""The group lasso, for one target or for several that share their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from shrinkage.arrays import Floats, Ints
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.groups.lasso import GroupSolver
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Roles


@dataclass(frozen=True, eq=False)
class GroupLassoMethod(PenalisedMethod):
    name = "group-lasso"
    objective = "Minimise RSS/(2n) + alpha·Σ √(size of group)·|b of group|₂"

    groups: Sequence[Ints] = ()

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.penalty, AlphaRange(50), groups=roles.groups)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return (self._solver if data.is_squared_loss else self.glm_solver)(data).path(values)

    @property
    def glm_groups(self) -> Sequence[Ints]:
        return self.groups

    def largest_alpha(self, data: TrainingSet) -> float:
        if not data.is_squared_loss:
            return super().largest_alpha(data)
        return self._solver(data).grouping.largest_alpha

    def _solver(self, data: TrainingSet) -> GroupSolver:
        solver = GroupSolver(data.gram, self.penalty, self.groups, self.tol, self.max_iter)
        return data.memo.setdefault(self, solver)  # The grid and the path share its grouping.
