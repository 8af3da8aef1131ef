"""What the methods with a penalty and a falling grid of alphas share."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.elastic_net import largest_alpha
from shrinkage.solvers.penalty import Penalty
from shrinkage.tuning.grids import AlphaGrid, AlphaRange, alpha_that_admits_all
from shrinkage.tuning.method import Method, Roles


@dataclass(frozen=True, eq=False)
class PenalisedMethod(Method):
    penalty: Penalty = field(default_factory=Penalty)
    alphas: AlphaRange = field(default_factory=AlphaRange)
    max_iter: int = MAX_ITER

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.penalty)

    def grid(self, data: TrainingSet) -> AlphaGrid:
        reach = partial(alpha_that_admits_all, data.gram, self.penalty)
        return self.alphas.grid(data.gram, partial(self.largest_alpha, data), reach)

    def largest_alpha(self, data: TrainingSet) -> float:
        """The smallest alpha that leaves every penalised column out, for every target."""
        return max(largest_alpha(one, self.penalty) for one in data.gram.by_target())
