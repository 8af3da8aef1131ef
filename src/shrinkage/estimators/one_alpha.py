"""Fitting a penalised method at the estimator's own alpha, or along a path."""

from dataclasses import field
from typing import Any, ClassVar, Self

from sklearn.base import clone

from shrinkage.estimators.arguments import number
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.paths import range_from, whole_path
from shrinkage.estimators.shared_arguments import (
    FamilyArguments,
    PenaltyArguments,
    StoppingArguments,
)
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.problem.problem import Problem
from shrinkage.results import Path
from shrinkage.sources.base import Source
from shrinkage.tuning.grids import AlphaRange


@estimator
class OneAlphaModel(StoppingArguments, PenaltyArguments, FamilyArguments, FamilyModel):
    alpha: float = field(default=1.0, kw_only=False)
    l1_ratio: float = 1.0

    _ends: ClassVar[tuple[float, float]] = 1e-3, 1e-3  # a path's default `AlphaRange.eps`

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `alpha`. `offset` is added to the linear predictor."""
        source = self._source(X, y, sample_weight, offset)
        alpha, method = number("alpha", self.alpha), self._method(source, AlphaRange())
        problem = Problem(source, self._scaling(), bool(alpha * number("l1_ratio", self.l1_ratio)))
        self._adopt(self._fit_at(method, alpha, problem), source)
        self._note_accuracy()
        return self

    def fit_path(
        self,
        X: Any,
        y: Any,
        alphas: Any = None,
        eps: float | None = None,
        sample_weight: Any = None,
        dfmax: int | None = None,
        offset: Any = None,
    ) -> Path:
        """The fits at the given alphas, or at so many (None for 100) down to `eps` of the largest.

        `eps` is 0.001 by default, but 0.05 for MCP and SCAD unless rows outnumber columns. This
        estimator stays as it is.
        """
        source = clone(self)._source(X, y, sample_weight, offset)
        method = self._method(source, range_from(alphas, eps, dfmax, self._ends))
        return whole_path(method, Problem(source, self._scaling()), self._cost)

    def _method(self, source: Source, alphas: AlphaRange) -> PenalisedMethod:
        """The method to fit. Making it checks the arguments, before any pass over the rows."""
        raise NotImplementedError
