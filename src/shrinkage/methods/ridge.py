"""Ridge regression, on either of the two scales that its alpha is known by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.any_ridge import any_ridge_path, ridge_by_target
from shrinkage.solvers.glm.null import null_model
from shrinkage.solvers.linalg.spectrum import Spectrum, decompose
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.ridge import ridge_grid, ridge_weights
from shrinkage.tuning.grids import AlphaGrid, alpha_that_admits_all
from shrinkage.tuning.method import Fit, Method, Pick, Roles, Search


@dataclass(frozen=True, eq=False)
class RidgeMethod(ElasticNetMethod):
    """The elastic net without its L1 part, so that each fold gets the same alpha per row.

    Attributes:
        n_alphas: As `count` in `ridge_grid`.
    """

    name = "ridge"
    objective = "Minimise RSS + alpha·|b|²"
    selects = False

    n_alphas: int | None = None

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(replace(roles.penalty, l1_ratio=0.0), is_unit_free=True, n_alphas=81)

    def grid(self, data: TrainingSet) -> AlphaGrid:
        gram, penalty = data.gram, self.penalty
        alphas = ridge_grid(gram, penalty, self.n_alphas) * (penalty.y_scale / gram.weight)
        if not data.is_squared_loss:
            # The smallest alphas are slow near separation, and the grid grows to them if it must.
            alphas = null_model(data).unit * alphas[: len(alphas) - (self.n_alphas or 0) // 4]
        grid = AlphaGrid(alphas, reach=lambda error: alpha_that_admits_all(gram, penalty, error))
        return self.for_family(grid, data)

    def unit(self, fit: Fit) -> float:
        return fit.solution.weight / self.penalty.y_scale


@dataclass(frozen=True, eq=False)
class TextbookRidgeMethod(Method):
    """Alpha is weighed against the whole RSS, as in scikit-learn. Targets share a decomposition.

    Attributes:
        alphas: The alphas to try; None for a grid that covers the data's scales.
    """

    name, objective, selects = RidgeMethod.name, RidgeMethod.objective, False

    penalty: Penalty
    alphas: Floats | None = None

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return any_ridge_path(data.gram, values, self.penalty)

    def grid(self, data: TrainingSet) -> AlphaGrid:
        if self.alphas is None:
            return AlphaGrid(ridge_grid(data.gram, self.penalty))
        return AlphaGrid(np.sort(self.alphas)[::-1], grows=False)

    def pick(self, searches: Sequence[Search], rule: str) -> Pick:
        """Of tied alphas, scikit-learn takes the first that was given."""
        if self.alphas is None or rule != "min":
            return super().pick(searches, rule)
        steps = np.argsort(np.argsort(-self.alphas, kind="stable"))
        return Pick(searches[0], steps[searches[0].curve.mapped(lambda a: a[steps]).choose()])

    def spectrum(self, data: TrainingSet) -> Spectrum:
        """The decomposition behind leave-one-out. The final fit reuses it."""
        if self not in data.memo:
            gram, smallest = data.gram, self.grid(data).values[-1]
            weights = ridge_weights(gram, self.penalty)
            data.memo[self] = decompose(gram, weights, smallest / gram.weight)
        return data.memo[self]

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """`value` is one alpha, or one for each target."""
        solution = ridge_by_target(
            data.gram, np.atleast_1d(value), self.penalty, data.memo.get(self)
        )
        return Fit(self, solution, value)
