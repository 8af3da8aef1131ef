"""Ordinary least squares."""

from typing import Any, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.estimators.base import LinearModel
from shrinkage.methods.any_ridge import any_ridge_path
from shrinkage.methods.least_squares import basic_solution, smallest_solution
from shrinkage.methods.spectrum import decompose
from shrinkage.methods.triangle import triangulate
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem, factorable_side
from shrinkage.results import Path


class LinearRegression(LinearModel):
    """Minimise the RSS, to nearly full precision however the columns are scaled or correlated.

    Choose it when rows far outnumber columns, or for inference. Where columns are aliased, `coef_`
    is the solution of least norm (of the standardised coefficients, with `standardize`).

    `penalty_factor` (only `inf` matters), `bounds` and `positive` are as in `ElasticNet`. `tol` and
    `copy_X` only pick scikit-learn's algorithm.

    Attributes:
        rank_: The number of independent columns, decided on scaled columns.
        singular_: The singular values of the centred X.

    >>> X = np.array([[1.0, 1.0], [1.0, 2.0], [2.0, 2.0], [2.0, 3.0]])
    >>> LinearRegression().fit(X, X @ [1, 2] + 3).coef_
    array([1., 2.])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        positive: bool = False,
        n_jobs: int | None = None,
        tol: float | None = None,
        copy_X: bool = True,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit all the targets of y at once."""
        source = self._source(X, y, sample_weight)
        problem, penalty = Problem(source, self._scaling()), self._penalty(0.0)

        def solve() -> tuple[Gram, Path]:
            gram = problem.gram()
            if penalty.is_bounded or factorable_side(gram) != "columns":
                return gram, any_ridge_path(gram, np.zeros(1), penalty)
            gram = gram.full()
            columns = np.flatnonzero(np.broadcast_to(penalty.factors < np.inf, gram.n_columns))
            triangle = triangulate(gram, columns)
            return gram, smallest_solution(gram, triangle, basic_solution(gram, triangle))

        self._gram, solution = self._run(source, solve)
        self._adopt(solution, source)
        if source.y_has_axis:
            self.coef_ = np.atleast_2d(self.coef_)
        return self

    @property
    def rank_(self) -> int:
        return round(self.solution_.df[0])

    @property
    def singular_(self) -> Floats:
        gram = self._gram
        values = np.zeros(min(gram.source.n_rows, gram.n_columns))
        found = decompose(gram, np.where(gram.varies, gram.scales**-2, np.inf), 0.0).eigenvalues
        values[: len(found)] = np.sqrt(found * gram.weight)
        return values

    def __getstate__(self) -> dict[str, Any]:
        # The Gram refers to the training rows, which must not travel in a pickle.
        return {name: value for name, value in super().__getstate__().items() if name != "_gram"}
