"""scikit-learn's logistic regression, whose penalty is weighed against the sum of the losses."""

from dataclasses import field
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, number
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.family_inputs import numbered
from shrinkage.estimators.family_model import FamilyModel
from shrinkage.estimators.glm import SummarisedModel
from shrinkage.estimators.inputs import checked_weights
from shrinkage.estimators.shared_arguments import ScalingArguments
from shrinkage.families import Binomial, Family, Multinomial
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.placement import brought_here
from shrinkage.sources.base import ColumnSource, Source
from shrinkage.tuning.method import Fit

#: The L1 share that each of scikit-learn's older names stands for; None where an argument gives it.
PENALTIES = {"deprecated": None, "elasticnet": None, "l1": 1.0, "l2": 0.0}


@estimator
class LogisticModel(ScalingArguments, ClassifierMixin, FamilyModel):
    """Binomial for two classes, and multinomial for more.

    Args:
        penalty: The older way to set the L1 share: "l1", "l2", or "elasticnet" to leave it be.
        class_weight: A dict that multiplies the weight of each class's rows, or "balanced" to give
            every class the same total.
        tol, max_iter, warm_start, dual, intercept_scaling: No effect.

    Attributes:
        coef_: (1, columns) for the log odds of the second of two classes; else (classes, columns).
        intercept_: One for each row of `coef_`.
        classes_: The sorted labels.
        solver_
    """

    class_weight: Any = None
    penalty_factor: Any = None
    n_jobs: int | None = None
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int = 100
    verbose: Any = 0
    dual: bool = False
    intercept_scaling: float = 1.0
    random_state: Any = None

    family = "multinomial"
    _is_labelled = True

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:  # type: ignore[override]
        """The share of the rows whose class is predicted rightly."""
        return super().score(X, brought_here(y), brought_here(sample_weight))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        check_is_fitted(self, "coef_")
        self.coef_: Any = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        self.coef_ = self.sparsify().coef_.toarray()
        return self

    def family_for(self, y: Any) -> Family:
        n_classes = len(numbered(brought_here(y), True)[1])
        return Multinomial(n_classes) if n_classes > 2 else Binomial()

    def _source(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> ColumnSource:
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        if type(y) is not np.ndarray or y.ndim != 1:
            y = column_or_1d(brought_here(y), warn=True)
        if y.dtype.kind not in "biuf" or ((y != 0) & (y != 1)).any():  # The check is slow.
            with np.errstate(invalid="ignore"):
                check_classification_targets(y)
        codes, classes = numbered(y, True)
        weights = checked_weights(brought_here(sample_weight), len(y))
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):
                factors = compute_class_weight(
                    self.class_weight, classes=classes, y=y, sample_weight=weights
                )
            factors[factors == np.inf] = 0.0  # "balanced" gives this to a class without weight.
            weights = checked_weights(factors[codes] * (1 if weights is None else weights), len(y))
        if weights is not None:
            if np.count_nonzero(np.bincount(codes, weights)) < 2:
                raise InputError("y has only one class with any weight. Give weight to another.")
            weights = with_every_class(weights, codes)
        source = super()._source(X, codes, weights)
        self.classes_, self._is_labelled = classes, True
        return source

    def _method(self, source: Source, l1_ratio: Any) -> ElasticNetMethod:
        return ElasticNetMethod(self._penalty(source, l1_ratio))

    def _adopt(self, fit: Fit, source: Source) -> Self:
        super()._adopt(fit, source)
        self.solver_ = "exact"
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.array(self.intercept_, ndmin=1)
        return self


@estimator
class LogisticRegression(LogisticModel, SummarisedModel):
    """Minimise Σ log loss + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²), exactly.

    Choose it to replace scikit-learn's. With `alpha=0` it has a `summary()`, and columns that
    separate the classes raise `SeparationError`.

    Args:
        C: The older way to set the strength: 1/alpha. `np.inf`, or the still older
            `penalty=None`, gives the unpenalised fit.

    >>> X, y = [[0], [0], [0], [1], [1], [1]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> LogisticRegression(alpha=0).fit(X, y).predict_proba([[1]]).round(3)
    array([[0.333, 0.667]])
    """

    penalty: str | None = field(default="deprecated", kw_only=False)
    alpha: float = 1.0
    C: float | str = 1.0
    l1_ratio: float | None = 0.0
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit at `alpha`."""
        source = self._source(X, y, sample_weight)
        name = choice("penalty", self.penalty, [*PENALTIES, None])
        l1_ratio = PENALTIES.get(name, 0.0)
        if l1_ratio is None:
            l1_ratio = self.l1_ratio if name == "elasticnet" else self.l1_ratio or 0.0
        alpha, c = number("alpha", self.alpha), checked_c("C", given_or(self.C, 1.0))
        if alpha != 1 and c != 1:
            raise InputError("You must set either 'alpha' or 'C', which is 1/alpha, but not both.")
        strength = 0.0 if name is None else alpha / c
        self._fit_penalty(source, self._method(source, l1_ratio), strength / source.weights.sum())
        self.n_iter_ = np.array([self.n_iter_], dtype=np.int32)
        return self


def with_every_class(weights: Floats, codes: Ints) -> Floats:
    """Give a trace of weight to each class without any, whose intercept would be infinite.

    Such a class then gets a probability near zero, as in scikit-learn, and the others are unmoved.
    """
    is_absent = (np.bincount(codes, weights) == 0)[codes]
    return np.where(is_absent, 1e-12 * weights.sum() / np.bincount(codes)[codes], weights)


def given_or(value: Any, default: Any) -> Any:
    """The default, where the value is a word by which scikit-learn marks an argument as unset."""
    return default if isinstance(value, str) and value in ("deprecated", "warn") else value


def checked_c(name: str, value: Any) -> float:
    is_infinite = isinstance(value, Real) and value == np.inf
    return np.inf if is_infinite else number(name, value, 1e-300)
