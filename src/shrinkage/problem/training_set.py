"""The rows that one fit may learn from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from shrinkage.families import GAUSSIAN
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.sources.base import CellNumbers


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Some cells of a problem, or all of them. They alone fix the scales and the total weight.

    Attributes:
        is_final: The fit is shown to the user, so ill-conditioning is worth another pass over the
            rows. A fit that only serves to score a fold does without.
        memo: By method: what it has worked out about these rows, and will need again.
    """

    problem: Problem
    cells: CellNumbers = None
    is_final: bool = True
    memo: dict[object, Any] = field(default_factory=dict, init=False)

    @cached_property
    def gram(self) -> Gram:
        return self.problem.gram(self.cells)

    @property
    def is_squared_loss(self) -> bool:
        """Otherwise `gram` describes the columns, but its products with the target mean nothing."""
        return self.problem.family == GAUSSIAN

    @property
    def from_rows(self) -> bool | None:
        """For solvers: None lets them read the rows again if they must, and False forbids it."""
        return None if self.is_final else False
