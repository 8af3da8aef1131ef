"""Regression on a few components: partial least squares, and principal components."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import factorable_side
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.components import Components, partial_least_squares, principal_components
from shrinkage.tuning.grids import SizeGrid
from shrinkage.tuning.method import Fit, Method, Roles

_FIRST_TRY = 20


@dataclass(frozen=True, eq=False)
class ComponentMethod(Method):
    """Without `max_components`, the search doubles while its best lies in the last quarter."""

    parameter = "components"
    needs_squared_loss = True
    selects = False

    max_components: int | None = None

    @abstractmethod
    def components(self, data: TrainingSet, count: int) -> Components:
        """The first `count` components."""

    def first_try(self, gram: Gram) -> int:
        return _FIRST_TRY

    def grid(self, data: TrainingSet) -> SizeGrid:
        gram, most = data.gram, self.max_components
        limit = min(most or gram.max_rank, gram.max_rank)
        return SizeGrid(most or self.first_try(gram), limit, 0.75)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        path = self.components(data, int(values[-1])).path(data.gram)
        # Empty components are cut off, so that rounding cannot prefer one.
        return path.take(slice(int(path.df[-1]) + 1))

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """Its details are the `Components`."""
        found = self.components(data, int(value))
        steps = found.path(data.gram)
        return Fit(self, steps.take(-1), value, steps, found)


class PLSMethod(ComponentMethod):
    name = "pls"
    objective = "Least squares on the directions that covary most with the target"

    def components(self, data: TrainingSet, count: int) -> Components:
        return partial_least_squares(data.gram, count)


@dataclass(frozen=True, eq=False)
class PCRMethod(ComponentMethod):
    """`may_reread` lets a final fit go back to the rows for components too small for the Gram."""

    name = "pcr"
    objective = "Least squares on the directions in which the columns vary most"

    may_reread: bool = True

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(may_reread=False)

    def components(self, data: TrainingSet, count: int) -> Components:
        # Among standardised columns, only an aliased direction is too small for G to resolve.
        from_rows = not data.gram.scaling.standardize or (self.may_reread and data.is_final)
        return principal_components(data.gram, count, from_rows)

    def first_try(self, gram: Gram) -> int:
        """A late component may matter most, so all are tried where that is feasible."""
        return _FIRST_TRY if factorable_side(gram) is None else gram.max_rank
