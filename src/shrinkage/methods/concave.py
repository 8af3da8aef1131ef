"""MCP (Zhang, 2010) and SCAD (Fan and Li, 2001): a lasso whose penalty levels off.

The objective has local minima, and which one a fit finds depends on the alphas that it passes. So a
tuned fit goes down the same grid as its folds did.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.concave.glm import ConcaveGlmSolver
from shrinkage.solvers.concave.penalty import Concavity
from shrinkage.solvers.concave.squared_loss import ConcaveSolver
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Fit, Roles, Search, Validation

#: Where a spread of alphas ends. Wide data are fitted perfectly far sooner than by the lasso.
ENDS = 1e-3, 5e-2


@dataclass(frozen=True, eq=False)
class MCPMethod(PenalisedMethod):
    """The penalty's slope falls from alpha to zero, as a coefficient grows to gamma·alpha.

    Attributes:
        through: Alphas that every fit passes on the way to its own.
        may_end: A path of classes stops once it all but separates them.
    """

    name = "mcp"
    objective = (
        "Minimise RSS/(2n) + Σ P(|bⱼ|), where P's slope falls from alpha to 0 at gamma·alpha"
    )
    knee: ClassVar[float] = 0.0

    gamma: float = 3.0
    through: Floats = field(default_factory=lambda: np.empty(0))
    may_end: bool = False

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        """Classes get four times the gamma, because log loss has a quarter of the curvature.

        They also get a little ridge, which keeps the fit finite where they all but separate.
        """
        method = cls(roles.penalty, AlphaRange(50, ENDS))
        if not roles.family.is_classifier:
            return method
        return replace(method, penalty=replace(roles.penalty, l1_ratio=0.9), gamma=4 * method.gamma)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        shape = Concavity(self.knee, self.gamma), self.through
        if not data.is_squared_loss:
            may_end = self.may_end or not data.is_final
            return ConcaveGlmSolver(self.glm_solver(data), *shape).path(values, may_end)
        convex = ElasticNetSolver(data.gram, self.penalty, self.tol, self.max_iter)
        return ConcaveSolver(convex, *shape).path(values)

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """Its details are a warning's text if the best coefficients are infinite, or else None."""
        fit = super().fit(data, value)
        solver = fit.solution.solver
        if not (data.is_final and isinstance(solver, ConcaveGlmSolver)):
            return fit
        names = [data.gram.source.name_of(int(j)) for j in solver.diverging(fit.solution)[:3]]
        sentence = (
            f"Separation: the model fits some rows perfectly through {', '.join(names)}. The "
            "penalty levels off, so nothing limits those coefficients, and their size means "
            "nothing. Use the lasso or, on arrays, a larger alpha or an l1_ratio below 1."
        )
        return replace(fit, details=sentence if names else None)

    def settings(self, fit: Fit) -> dict[str, float]:
        share = {"l1_ratio": self.penalty.l1_ratio} if self.penalty.l1_ratio < 1 else {}
        return super().settings(fit) | {"gamma": self.gamma} | share

    def remarks(self, fit: Fit, roles: Roles) -> list[str]:
        return [fit.details] if fit.details else []

    def search(self, data: TrainingSet, validation: Validation) -> list[Search]:
        return [
            Search(replace(method, through=values), values, curve)  # type: ignore[call-arg]
            for method, values, curve in super().search(data, validation)
        ]

    def _within(self, dfmax: int, data: TrainingSet, alphas: Floats) -> Floats:
        return PenalisedMethod._within(replace(self, through=alphas), dfmax, data, alphas)


@dataclass(frozen=True, eq=False)
class SCADMethod(MCPMethod):
    """The slope only starts to fall once a coefficient has grown to alpha."""

    name = "scad"
    objective = (
        "Minimise RSS/(2n) + Σ P(|bⱼ|), where P's slope is alpha up to alpha and 0 from gamma·alpha"
    )
    knee = 1.0

    gamma: float = 3.7
