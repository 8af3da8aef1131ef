"""Ridge regression at a given alpha."""

from dataclasses import field
from typing import Any, Self

import numpy as np

from shrinkage.arrays import column_names
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import by_label
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.shared_arguments import BoundArguments, PenaltyArguments
from shrinkage.methods.ridge import TextbookRidgeMethod
from shrinkage.problem.problem import Problem
from shrinkage.results import checked_alphas


@estimator
class Ridge(BoundArguments, PenaltyArguments, LinearModel):
    """Minimise RSS + alpha·|b|².

    Choose it when many columns each matter a little, or are strongly correlated.

    Args:
        alpha: The strength of the penalty, or one for each target; 0 gives least squares.
        tol, max_iter: No effect.

    Attributes:
        n_iter_, solver_

    >>> X, y = np.array([[0.0], [1.0], [2.0]]), np.array([0.0, 1.0, 2.0])
    >>> Ridge(alpha=2.0).fit(X, y).coef_
    array([0.5])
    """

    alpha: Any = field(default=1.0, kw_only=False)
    device: str | None = None
    solver: str = "auto"
    tol: float | None = None
    max_iter: int | None = None
    copy_X: bool = True
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit all the targets of y at once."""
        source = self._source(X, y, sample_weight)
        alphas = by_label("alpha", self.alpha, column_names(y), source.n_targets, np.nan)
        alphas, penalty = checked_alphas(alphas, "alpha"), self._penalty(source, 0.0)
        if len(alphas) not in (1, source.n_targets):
            raise InputError(
                f"alpha has {len(alphas)} values, but y has {source.n_targets} targets. Pass one "
                "for each target, or use RidgeCV to choose among them."
            )
        fit = self._fit_at(TextbookRidgeMethod(penalty), alphas, Problem(source, self._scaling()))
        self.n_iter_ = np.full(source.n_targets, max(fit.solution.iterations[0], 1))
        self.solver_ = "exact"
        return self._adopt(fit, source)
