"""Generalised linear models, at one alpha or tuned by cross-validation."""

from contextlib import suppress
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shrinkage.analysis.glm_inference import GlmInference, infer_glm
from shrinkage.analysis.glm_summary import GlmSummary
from shrinkage.analysis.penalised_summary import PenalisedSummary
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import number
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.elastic_net_cv import CrossValidatedFamilyModel
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.shared_arguments import (
    BoundArguments,
    PenaltyArguments,
    StoppingArguments,
)
from shrinkage.estimators.standard_errors import robust_from
from shrinkage.estimators.training_rows import TrainingRows
from shrinkage.families import GAUSSIAN
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.least_squares import basic_solution, smallest_solution
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.sources.base import Source
from shrinkage.tuning.method import Fit

# Up to this much work the standard errors come with the fit, and so survive a pickle.
_CHEAP_INFERENCE = 1e9


class SummarisedModel(FamilyModel):
    """An elastic net at one alpha, which has standard errors if that alpha is zero.

    Attributes:
        n_iter_, dual_gap_, training_rows_
    """

    n_iter_: Any
    _inference: GlmInference | None

    def summary(
        self,
        errors: str = "classical",
        level: float = 0.95,
        *,
        groups: Any = None,
        lags: int | str | None = None,
    ) -> GlmSummary | PenalisedSummary:
        """Estimates, standard errors, tests, ratios, deviance and AIC, as R's `glm` gives.

        The arguments are those of `LinearRegression.summary`. Any `errors` but "classical" allow
        for a variance that is not the family's, as with overdispersed counts. Under a penalty
        or bounds it has the estimates alone.
        """
        check_is_fitted(self, "solution_")
        if not self._is_maximum_likelihood:
            if errors == "classical":
                return super().summary()
            raise InputError(
                "Standard errors are valid only without a penalty or bounds. Fit with alpha=0, or "
                "pass this estimator to split_inference."
            )
        fit, level = self._inference or self._infer(), number("level", level, 0, 1)
        if fit.classes and errors in ("hc3", "HC3"):
            raise InputError("HC3 is not defined for several classes. Use errors='cluster'.")
        return fit.summary(level, robust_from(fit, self.training_rows_.gram, errors, groups, lags))

    def _fit_penalty(self, source: Source, method: ElasticNetMethod, alpha: float) -> Self:
        penalty = method.penalty
        data = TrainingSet(Problem(source, self._scaling(), bool(alpha * penalty.l1_ratio)))
        self._is_maximum_likelihood = not (alpha or penalty.is_bounded)
        self._columns = np.flatnonzero(np.broadcast_to(penalty.factors, source.n_columns) < np.inf)

        def solve() -> Fit:
            fit, gram = method.fit(data, alpha), data.gram
            self._basic = basic = fit.solution
            has_aliased = len(basic.columns) < gram.varies[self._columns].sum()
            if self._is_maximum_likelihood and has_aliased and not data.is_squared_loss:
                qr = qr_factor(gram, self._columns)
                return replace(fit, solution=smallest_solution(gram, qr, basic))
            return fit

        self._adopt(self._run(source, solve), source)
        self._note_accuracy()
        self.training_rows_, self._inference = TrainingRows(data.gram), None
        if self._is_maximum_likelihood and work_of(source) < _CHEAP_INFERENCE and source.is_local:
            with suppress(InputError):  # `summary` raises it again.
                self._infer()
        return self

    def _infer(self) -> GlmInference:
        gram, solution = self.training_rows_.gram("summary()"), self._basic
        if solution.family == GAUSSIAN:  # That solver gives the least norm, not the basic solution.
            solution = basic_solution(gram, qr_factor(gram, self._columns))
        self._inference = self._run(
            gram.source,
            lambda: infer_glm(gram, self._columns, solution, getattr(self, "classes_", None)),
        )
        return self._inference


@estimator
class GeneralizedLinearModel(
    StoppingArguments, BoundArguments, PenaltyArguments, SummarisedModel, LinearModel
):
    """Minimise deviance/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²), as glmnet does.

    Choose it for yes or no, classes, counts or positive amounts. Without a penalty it is R's `glm`,
    and has a `summary()`. Columns that predict some rows perfectly raise `SeparationError`.

    >>> X, claims, years = np.array([[0], [0], [1], [1]]), [1, 3, 9, 3], np.array([1, 3, 3, 1])
    >>> model = GeneralizedLinearModel("poisson").fit(X, claims, offset=np.log(years))
    >>> model.summary().ratios.round(6)
    array([1., 3.])
    """

    family: Any = field(default="gaussian", kw_only=False)
    alpha: float = field(default=0.0, kw_only=False)
    l1_ratio: float = field(default=1.0, kw_only=False)
    power: float | None = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `alpha`. `offset` is added to the linear predictor: the log of an exposure, say.

        For binomial shares of trials, the weights are the numbers of trials.
        """
        source = self._source(X, y, sample_weight, offset)
        method = ElasticNetMethod(self._penalty(source, self.l1_ratio), **self._stopping)
        return self._fit_penalty(source, method, number("alpha", self.alpha))


@estimator
class GeneralizedLinearModelCV(BoundArguments, CrossValidatedFamilyModel):
    """`GeneralizedLinearModel` with alpha, and optionally `l1_ratio`, chosen by cross-validation.

    With several `l1_ratio`, `alphas_` and `mse_path_` gain a first axis.

    Args:
        l1_ratio: The lasso's share of the penalty, or several shares to choose from.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 5))
    >>> y = np.where(2 * X[:, 0] + rng.logistic(size=200) > 0, "yes", "no")
    >>> GeneralizedLinearModelCV("binomial", rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    family: Any = field(default="gaussian", kw_only=False)
