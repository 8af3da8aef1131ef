"""What every estimator shares: reading the data, holding one linear model, and predicting."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from shrinkage.analysis.penalised_summary import PenalisedSummary
from shrinkage.arrays import Floats, column_names
from shrinkage.estimators.arguments import choice, optional_count, penalty_from, scaling_from
from shrinkage.estimators.inputs import described, matrix_in_place, products_of, source_from
from shrinkage.estimators.splits import ignores_groups
from shrinkage.families import GAUSSIAN, Family
from shrinkage.placement import brought_here
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import objective_gap, warn_if_missed
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.base import ColumnSource, Source
from shrinkage.threads import run_job
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.curve import RULES, Curve
from shrinkage.tuning.method import Fit, Method, Search, Validation
from shrinkage.tuning.metrics import Metric
from shrinkage.tuning.tune import tune

Result = TypeVar("Result")


class LinearEstimator(BaseEstimator):
    """A fitted model's linear predictor is `X @ coef_.T + intercept_`.

    Attributes:
        coef_, intercept_, sparse_coef_, solution_, fit_, n_features_in_, feature_names_in_
    """

    _several_targets: ClassVar[bool] = True
    _cost: ClassVar[float] = 1.0  # How many lasso paths one fit costs, roughly.
    coef_: Floats
    intercept_: Any
    solution_: Path
    fit_: Fit

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    def summary(self) -> Any:
        """The estimates in use, the fit and its tuning. The usual p-values would be invalid."""
        check_is_fitted(self, "coef_")
        names, classes = (getattr(self, name, None) for name in ("feature_names_in_", "classes_"))
        has_intercept = bool(getattr(self, "fit_intercept", True))
        return PenalisedSummary.of(self.fit_, type(self).__name__, names, classes, has_intercept)

    def family_for(self, y: Any) -> Family:
        """The family under which `fit` takes this target."""
        return GAUSSIAN

    def _linear(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        if hasattr(X, "columns"):  # Wrong names explain more than the values under them.
            validate_data(self, described(X), reset=False, skip_check_array=True)
        matrix = matrix_in_place(X)
        is_as_fitted = matrix.shape[1] == getattr(self, "n_features_in_", None)
        if not hasattr(X, "columns") and (hasattr(self, "feature_names_in_") or not is_as_fitted):
            validate_data(self, matrix, reset=False, skip_check_array=True)
        coefs = self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_
        fitted = products_of(matrix, np.atleast_2d(coefs), column_names(X))
        return (fitted[:, 0] if np.ndim(coefs) == 1 else fitted) + self.intercept_

    def get_metadata_routing(self) -> Any:
        """With scikit-learn's metadata routing on, `fit` requests `groups` if `cv` can use them."""
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups") is True and ignores_groups(getattr(self, "cv", None)):
            request = deepcopy(request)
            request.fit.add_request(param="groups", alias=False)
        return request

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._several_targets
        return tags

    def _source(self, X: Any, y: Any, sample_weight: Any) -> ColumnSource:
        device = getattr(self, "device", None)
        source = source_from(X, y, sample_weight, self._several_targets, device)
        self._note_columns(X, source)
        return source

    def _note_columns(self, X: Any, source: Source) -> None:
        if type(X) is np.ndarray and not hasattr(self, "feature_names_in_"):
            # Looking for names would take a tenth of a small fit.
            self.n_features_in_ = source.n_columns
        else:
            validate_data(self, described(X), skip_check_array=True)

    def _scaling(self) -> Scaling:
        return scaling_from(self.fit_intercept, getattr(self, "standardize", False))

    def _penalty(self, source: Source, l1_ratio: Any) -> Penalty:
        bounds, positive = getattr(self, "bounds", None), getattr(self, "positive", False)
        force = getattr(self, "force", None)
        return penalty_from(source, l1_ratio, self.penalty_factor, bounds, positive, force)

    def _metric(self, source: Source) -> Metric | None:
        """What tuning judges by; None for the squared error or the deviance."""
        return None

    def _run(self, source: Source, job: Callable[[], Result]) -> Result:
        """Run the fit within `n_jobs` threads, and so that Ctrl-C stops it."""
        n_jobs = optional_count("n_jobs", getattr(self, "n_jobs", None), -1024)
        return run_job(job, self._cost * work_of(source), n_jobs)

    def _fit_at(self, method: Method, value: Any, problem: Problem) -> Fit:
        """Fit all the rows at one value of the method's parameter."""
        return self._run(problem.source, lambda: method.fit(TrainingSet(problem), value))

    def _tune(self, method: Method, folds: Splits, validation: Validation | None = None) -> Fit:
        """Choose that value on the folds by `rule`, and fit all the rows."""
        data, rule = TrainingSet(folds.problem), choice("rule", self.rule, RULES)
        validation = validation or cross_validation(folds, self._metric(folds.problem.source))
        return self._run(folds.problem.source, lambda: tune(method, data, validation, rule))

    def _adopt(self, fit: Fit, source: Source) -> Self:
        """Set the fitted attributes. A `y` given as a column keeps its axis in `intercept_`."""
        self.fit_ = fit
        self.solution_ = solution = fit.solution
        self.coef_ = solution.coefs[0].T.copy()
        self.intercept_ = solution.intercepts[0]
        if source.y_has_axis and getattr(self, "fit_intercept", True):
            self.intercept_ = np.atleast_1d(self.intercept_)
        warn_if_missed(fit.missed_gap)
        return self

    def _note_accuracy(self) -> None:
        self.n_iter_: Any = max(int(self.solution_.iterations[0]), 1)
        self.dual_gap_: Any = objective_gap(self.solution_)


class LinearModel(RegressorMixin, LinearEstimator):
    def predict(self, X: Any) -> Floats:
        """Predict the target for each row of X. A Dask array gives a lazy Dask array."""
        return self._linear(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions for X."""
        return super().score(X, brought_here(y), brought_here(sample_weight))


class TunedModel(LinearModel):
    """A model whose alpha was chosen from a grid.

    Attributes:
        alpha_, alpha_1se_, alphas_, curve_, path_, search_
    """

    search_: Search

    @property
    def curve_(self) -> Curve:
        """The held-out error along the grid."""
        return self.search_.curve

    @property
    def path_(self) -> Path:
        """The fits to all the rows along the grid, solved on request."""
        return self.solution_.at(self.search_.values)

    def _adopt(self, fit: Fit, source: Source) -> Self:
        self.search_ = fit.picks[fit.rule].search
        self.alpha_ = fit.value if np.ndim(fit.value) else float(fit.value)
        simplest = fit.picks["1se"].value
        self.alpha_1se_ = simplest if np.ndim(simplest) else float(simplest)
        return super()._adopt(fit, source)
