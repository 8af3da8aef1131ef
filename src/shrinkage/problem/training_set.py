"""The rows that one fit may learn from."""

from dataclasses import dataclass
from functools import cached_property

from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.sources.base import Cells


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Some cells of a problem, or all of them. They alone fix the scales and the total weight.

    Attributes:
        is_final: The fit is shown to the user, so ill-conditioning is worth another pass over the
            rows. A fit that only serves to score a fold does without.
    """

    problem: Problem
    cells: Cells = None
    is_final: bool = True

    @cached_property
    def gram(self) -> Gram:
        return self.problem.gram(self.cells)
