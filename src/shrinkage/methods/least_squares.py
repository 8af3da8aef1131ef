"""The methods with nothing to tune or select: the mean, and least squares."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.glm.solver import maximum_likelihood
from shrinkage.solvers.least_squares import basic_solution
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.tuning.method import Fit, Method, Roles


@dataclass(frozen=True, eq=False)
class LeastSquaresMethod(Method):
    """Aliased columns are left out, as they are from the standard errors."""

    name = "ols"
    objective = "Minimise RSS"
    selects = False

    columns: Ints = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls(roles.terms.columns)

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        return too_few_rows(roles, n_rows)

    @property
    def is_tuned(self) -> bool:
        return False

    def path(self, data: TrainingSet, values: Floats) -> Path:
        return self.fit(data).solution

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        """Its details are the QR factor, from which the standard errors follow.

        Under another family it is the maximum-likelihood fit, and has none.
        """
        if not data.is_squared_loss:
            return Fit(self, maximum_likelihood(data, self.columns))
        gram = data.gram.full()
        factor = qr_factor(gram, self.columns, data.from_rows)
        return Fit(self, basic_solution(gram, factor, data.is_final), details=factor)


class MeanMethod(LeastSquaresMethod):
    name = "mean"
    objective = "The mean of the target"

    @classmethod
    def for_table(cls, roles: Roles) -> Self:
        return cls()

    def obstacle(self, roles: Roles, n_rows: int) -> str | None:
        return None

    def fit(self, data: TrainingSet, value: Any = None) -> Fit:
        if not data.is_squared_loss:
            return super().fit(data)
        gram = data.gram
        return Fit(self, gram.path(self.columns, np.empty((1, 0)), np.array([gram.yy])))


def too_few_rows(roles: Roles, n_rows: int) -> str | None:
    """The obstacle to a method that fits the full model."""
    width = len(roles.terms.columns)
    if width + 1 < n_rows:
        return None
    return (
        f"it fits all {width:,} columns at once, and a training fold has only {n_rows:,} rows. "
        "Use lasso, ridge or forward."
    )
