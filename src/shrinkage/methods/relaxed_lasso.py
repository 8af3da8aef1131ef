"""The relaxed lasso: a blend of the lasso with least squares on the columns that it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.glm.refits import RelaxedGlmSolver
from shrinkage.solvers.relaxed import RelaxedSolver, blended, refitted
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.grids import score_grid
from shrinkage.tuning.method import Fit, Pick, Search, Validation

GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True, eq=False)
class RelaxedLassoMethod(PenalisedMethod):
    """Alpha and the lasso's share of the blend, gamma, are searched together. It has no bounds."""

    name = "relaxed-lasso"
    objective = "gamma × the lasso at alpha + (1 − gamma) × least squares on its columns"
    shares_folds = False  # One path serves all its searches.

    gammas: Sequence[float] = GAMMAS

    def path(self, data: TrainingSet, values: Floats) -> Path:
        """With several gammas, the whole path of each follows that of the one before."""
        if not data.is_squared_loss:
            return RelaxedGlmSolver(self.glm_solver(data), self.gammas).path(values)
        selector = ElasticNetSolver(data.gram, self.penalty, self.tol, self.max_iter)
        if len(self.gammas) == 1:
            return RelaxedSolver(selector, self.gammas[0]).path(values)
        penalised = selector.path(values)
        return blended(penalised, refitted(selector, penalised), self.gammas)

    def search(self, data: TrainingSet, validation: Validation) -> list[Search]:
        def with_axis_of_gammas(by_step: Any) -> Floats:
            by_gamma = by_step.reshape(len(self.gammas), -1, *by_step.shape[1:])
            return by_gamma.transpose(*range(1, by_gamma.ndim), 0)

        def score(alphas: Floats) -> Curve:
            return validation.curve(self, alphas).mapped(with_axis_of_gammas)

        alphas, curve = score_grid(self.grid(data), score)
        return [
            Search(replace(self, gammas=[gamma]), alphas, curve.mapped(lambda a: a[..., k]))  # noqa: B023
            for k, gamma in enumerate(self.gammas)
        ]

    def pick(self, searches: Sequence[Search], rule: str) -> Pick:
        """Simpler means a larger alpha, and then a larger gamma."""
        ranked = [searches[k] for k in np.argsort(-np.array(self.gammas))]
        mean = np.ravel([search.curve.mean for search in ranked], order="F")
        error = np.ravel([search.curve.standard_error for search in ranked], order="F")
        step, place = divmod(int(Curve(mean, error).choose(rule)), len(ranked))
        return Pick(ranked[place], step)

    def settings(self, fit: Fit) -> dict[str, float]:
        return super().settings(fit) | {"gamma": self.gammas[0]}
