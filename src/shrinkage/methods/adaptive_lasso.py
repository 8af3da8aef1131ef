"""The adaptive lasso (Zou, 2006): each penalty factor is divided by |a first coefficient|^power.

The first fit's alpha is tuned once, on the same folds. Its coefficients, and so the factors, come
from each training set alone.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.methods.ridge import RidgeMethod
from shrinkage.problem.gram import Gram
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.penalty import Penalty
from shrinkage.tuning.grids import AlphaGrid, AlphaRange, alpha_that_admits_all, detectable_effect
from shrinkage.tuning.method import Fit, Validation

FIRST_FITS = ("lasso", "ridge", "ols")


@dataclass(frozen=True, eq=False)
class AdaptiveLassoMethod(PenalisedMethod):
    name = "adaptive-lasso"
    objective = "Minimise RSS/(2n) + alpha·Σ|bⱼ|/|cⱼ|, where c is a first lasso fit"
    needs_nesting = True

    first_fit: str = "lasso"
    power: float = 1.0
    first_alpha: float = 0.0

    def prepared(self, data: TrainingSet, validation: Validation) -> Self:
        if self.first_fit == "ols":
            return self
        first = self._first()
        return replace(self, first_alpha=first.pick(first.search(data, validation), "min").value)

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return self._second(data).path(data, values)

    def grid(self, data: TrainingSet) -> AlphaGrid:
        gram = data.gram

        def reach(error: float) -> float:
            detectable = np.full(gram.n_columns, detectable_effect(gram, error))
            return alpha_that_admits_all(gram, self._divided(gram, detectable), error)

        return self.for_family(replace(self._second(data).grid(data), reach=reach), data)

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """Its details are the penalty factors."""
        second = self._second(data)
        return Fit(self, second.fit(data, value).solution, value, details=second.penalty.factors)

    def _first(self) -> ElasticNetMethod:
        is_lasso = self.first_fit == "lasso"
        penalty = replace(self.penalty, l1_ratio=float(is_lasso))
        kind = ElasticNetMethod if is_lasso else RidgeMethod
        return kind(penalty, AlphaRange(40, (1e-3, 1e-3)), self.max_iter, tol=self.tol)

    def _second(self, data: TrainingSet) -> ElasticNetMethod:
        gram = data.gram
        coefs = self._first().fit(data, self.first_alpha).solution.coefs[0]
        sizes = np.linalg.norm(coefs.reshape(gram.n_columns, -1), axis=1) * gram.scales
        spread = np.sqrt(gram.yy) if data.is_squared_loss else 1.0
        sizes[sizes <= 1e-13 * spread] = 0.0  # Rounding is no evidence.
        penalty = self._divided(gram, sizes)
        return ElasticNetMethod(penalty, self.alphas, self.max_iter, tol=self.tol)

    def _divided(self, gram: Gram, sizes: Floats) -> Penalty:
        """`sizes` are coefficients of Z. Unpenalised columns stay so."""
        own = self.penalty.factors
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            factors = own / (sizes * gram.penalty_scales) ** self.power
        return replace(self.penalty, factors=np.where(np.equal(own, 0), 0.0, factors))
