"""Ordinary least squares, with its inference."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shrinkage.analysis.inference import Inference, inference_from
from shrinkage.analysis.influence import Diagnostics, diagnose
from shrinkage.analysis.summary import Summary
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, number, per_item
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.inputs import checked_matrix
from shrinkage.estimators.shared_arguments import BoundArguments, ScalingArguments
from shrinkage.estimators.standard_errors import robust_from
from shrinkage.estimators.training_rows import TrainingRows
from shrinkage.methods.least_squares import LeastSquaresMethod
from shrinkage.methods.ridge import TextbookRidgeMethod
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem, factorable_side
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.least_squares import smallest_solution
from shrinkage.solvers.linalg.spectrum import decompose
from shrinkage.tuning.method import Fit


@estimator
class LinearRegression(BoundArguments, ScalingArguments, LinearModel):
    """Minimise the RSS, to nearly full precision however the columns are scaled or correlated.

    Choose it when rows far outnumber columns, or for inference. Where columns are aliased, `coef_`
    is the solution of least norm (of the standardised coefficients, with `standardize`), while
    `summary()` names them and reports the fit without them.

    Args:
        penalty_factor: `inf` keeps a column out. Other values have no effect.
        tol: No effect.

    Attributes:
        rank_: The number of independent columns, decided on scaled columns.
        singular_: The singular values of the centred X.
        training_rows_

    >>> X = np.array([[1.0, 1.0], [1.0, 2.0], [2.0, 2.0], [2.0, 3.0]])
    >>> LinearRegression().fit(X, X @ [1, 2] + 3).coef_
    array([1., 2.])
    """

    penalty_factor: Any = None
    device: str | None = None
    n_jobs: int | None = None
    tol: float | None = None
    copy_X: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit all the targets of y at once."""
        source = self._source(X, y, sample_weight)
        data, penalty = TrainingSet(Problem(source, self._scaling())), self._penalty(source, 0.0)

        def solve() -> tuple[Gram, Fit, list[Inference]]:
            if penalty.is_bounded or factorable_side(data.gram) != "columns":
                return data.gram, TextbookRidgeMethod(penalty).fit(data, 0.0), []
            gram = data.gram.full()
            columns = np.flatnonzero(np.broadcast_to(penalty.factors < np.inf, gram.n_columns))
            basic = LeastSquaresMethod(columns).fit(data)
            by_target = _by_target(basic.solution)
            fits = [inference_from(gram, columns, basic.details, one) for one in by_target]
            smallest = smallest_solution(gram, basic.details, basic.solution)
            return gram, replace(basic, solution=smallest), fits

        gram, fit, self._fits = self._run(source, solve)
        self.training_rows_ = TrainingRows(gram)
        self._adopt(fit, source)
        if source.y_has_axis:
            self.coef_ = np.atleast_2d(self.coef_)
        return self

    def summary(
        self,
        errors: str = "classical",
        level: float = 0.95,
        target: int | None = None,
        *,
        groups: Any = None,
        lags: int | str | None = None,
    ) -> Summary:
        """Estimates, standard errors, tests, intervals and measures of fit, as R's `lm` gives.

        Args:
            errors: "classical"; "hc3" to allow unequal variances; "cluster" to allow correlation
                within `groups` too; or "hac" to allow it between nearby rows. All but the first
                read the rows again.
            level: The coverage of the confidence intervals.
            target: Which column of y, if it has several.
            groups: A label for each training row: its cluster or, for "hac", its time.
            lags: How many rows or times apart "hac" allows correlation. By default it is
                4·(n/100)^(2/9), as in statsmodels; "auto" takes more if the errors persist.
        """
        fit, level = self._inference(target), number("level", level, 0, 1)

        def gram(request: str) -> Gram:
            return self.training_rows_.gram(request).for_target(target or 0)

        return fit.summary(level, robust_from(fit, gram, errors, groups, lags))

    def diagnostics(self, target: int | None = None) -> Diagnostics:
        """Each training row's residual, leverage and Cook's distance. Reads the rows again."""
        fit = self._inference(target)
        return diagnose(self.training_rows_.gram("diagnostics()").for_target(target or 0), fit)

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: str = "prediction",
        sample_weight: Any = None,
        target: int | None = None,
    ) -> Floats:
        """(rows, 2) limits for each row's target, or with `kind="confidence"` for its mean.

        `sample_weight` is each new row's precision, on the scale of the training weights.
        """
        fit, n_rows = self._inference(target), len(self.predict(X))
        weights = per_item(
            "sample_weight", 1 if sample_weight is None else sample_weight, n_rows, "row"
        )
        if (weights <= 0).any():
            raise InputError(f"sample_weight is {weights.min():g} in a row; pass positive weights.")
        for_mean = choice("kind", kind, ("prediction", "confidence")) == "confidence"
        level = number("level", level, 0, 1)
        return fit.intervals(checked_matrix(X), level, np.inf if for_mean else weights)

    @property
    def rank_(self) -> int:
        return round(self.solution_.df[0])

    @property
    def singular_(self) -> Floats:
        gram = self.training_rows_.gram("singular_")
        values = np.zeros(min(gram.source.n_rows, gram.n_columns))
        found = decompose(gram, np.where(gram.varies, gram.scales**-2, np.inf), 0.0).eigenvalues
        values[: len(found)] = np.sqrt(found * gram.weight)
        return values

    def _inference(self, target: int | None) -> Inference:
        check_is_fitted(self, "coef_")
        if not self._fits:
            raise InputError(
                "Standard errors need a fit without bounds, on more rows than columns, and with "
                "few enough sparse columns to factor. Drop the bounds, or use fewer columns."
            )
        if target is None and len(self._fits) == 1:
            return self._fits[0]
        if target is None or count("target", target, 0) >= len(self._fits):
            raise InputError(
                f"target is {target!r}; pass a column of y, from 0 to {len(self._fits) - 1}."
            )
        return self._fits[target]


def _by_target(path: Path) -> list[Path]:
    if path.values.ndim == 2:
        return [path]
    names = ("values", "intercepts", "rss", "null_rss")
    return [
        replace(path, **{name: getattr(path, name)[..., target] for name in names})
        for target in range(path.values.shape[2])
    ]
