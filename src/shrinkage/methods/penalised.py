"""What the methods with a penalty and a falling grid of alphas share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.elastic_net import largest_alpha
from shrinkage.solvers.glm.null import null_model
from shrinkage.solvers.glm.solver import SATURATED, GlmSolver
from shrinkage.solvers.penalty import Penalty
from shrinkage.tuning.grids import (
    AlphaGrid,
    AlphaRange,
    alpha_that_admits_all,
    continued,
    lengthened,
)
from shrinkage.tuning.method import Method, Roles, Search, Validation


@dataclass(frozen=True, eq=False)
class PenalisedMethod(Method):
    """Tuning also chooses among the `l1_ratios`, if any are given."""

    penalty: Penalty = field(default_factory=Penalty)
    alphas: AlphaRange = field(default_factory=AlphaRange)
    max_iter: int = MAX_ITER
    l1_ratios: Sequence[float] = ()

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.penalty)

    def grid(self, data: TrainingSet) -> AlphaGrid:
        reach = partial(alpha_that_admits_all, data.gram, self.penalty)
        grid = self.alphas.grid(data.gram, partial(self.largest_alpha, data), reach)
        if self.alphas.dfmax is not None:
            return AlphaGrid(self._within(self.alphas.dfmax, data, grid.values), grows=False)
        return self.for_family(grid, data)

    def for_family(self, grid: AlphaGrid, data: TrainingSet) -> AlphaGrid:
        """A grid whose `reach` assumes squared loss, adapted to the training set's own."""
        if data.is_squared_loss or (reach := grid.reach) is None:
            return grid
        # `reach` needs a squared error. The held-out error may be any metric, so it is given the
        # null model's deviance instead.
        null, is_classifier = null_model(data), data.problem.family.is_classifier
        return replace(
            grid,
            reach=lambda _: null.unit * reach(null.radius**2),
            perfect=SATURATED if is_classifier else grid.perfect,
        )

    def glm_solver(self, data: TrainingSet) -> GlmSolver:
        """For any family but the Gaussian. The grid and the path share its start."""
        solver = GlmSolver(data, self.penalty, self.tol, self.max_iter, self.glm_groups)
        return data.memo.setdefault((self, GlmSolver), solver)

    @property
    def glm_groups(self) -> Sequence[Ints] | None:
        return None

    def _within(self, dfmax: int, data: TrainingSet, alphas: Floats) -> Floats:
        """The alphas above the first whose model has too many columns. Few past it are solved."""
        falling = np.sort(alphas)[::-1]
        for part in np.array_split(falling, min(len(falling), 8)):
            sizes = self.path(data, part).n_nonzero[: len(part)]
            if sizes.max() > dfmax:
                alphas = alphas[alphas > part[np.argmax(sizes > dfmax)]]
                break
        if not len(alphas):
            raise InputError(
                f"dfmax is {dfmax}, but even the largest alpha keeps {sizes[0]} columns. Raise "
                "dfmax or the alphas, or force fewer columns in."
            )
        return alphas

    def search(self, data: TrainingSet, validation: Validation) -> list[Search]:
        """One search for each L1 share, all equally long unless `dfmax` ends them."""
        searches = []
        for share in self.l1_ratios or [self.penalty.l1_ratio]:
            single = replace(self, penalty=replace(self.penalty, l1_ratio=share))
            searches += Method.search(single, data, validation)
        if self.alphas.dfmax is not None or len(searches) == 1:
            return searches
        length = max(len(search.values) for search in searches)
        return [
            Search(method, longer, continued(curve, longer, partial(validation.curve, method)))
            for method, values, curve in searches
            for longer in [lengthened(values, length)]
        ]

    def largest_alpha(self, data: TrainingSet) -> float:
        """The smallest alpha that leaves every penalised column out, for every target."""
        if not data.is_squared_loss:
            return self.glm_solver(data).largest_alpha()
        return max(largest_alpha(one, self.penalty) for one in data.gram.by_target())
