"""What the estimators that take a family share: classes, offsets, and predictions as means."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils import ClassifierTags
from sklearn.utils.metaestimators import available_if

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice
from shrinkage.estimators.base import LinearEstimator
from shrinkage.estimators.family_inputs import family_from, family_source
from shrinkage.estimators.inputs import checked_target, checked_weights
from shrinkage.families import FAMILIES, GAUSSIAN, Family
from shrinkage.placement import brought_here
from shrinkage.results import checked_offset
from shrinkage.sources.base import ColumnSource, Source
from shrinkage.tuning.metrics import Metric, absolute_error, misclassification, one_minus_auc

# Our four names come first, and then scikit-learn's for the same. None means the deviance.
_METRICS: dict[str, Metric | None] = {
    "deviance": None,
    "auc": one_minus_auc,
    "misclassification": misclassification,
    "absolute_error": absolute_error,
    "neg_log_loss": None,
    "roc_auc": one_minus_auc,
    "accuracy": misclassification,
    "neg_mean_absolute_error": absolute_error,
}


def _has_classes(estimator: "FamilyModel") -> bool:
    family = estimator.family
    kind = FAMILIES.get(family) if isinstance(family, str) else family
    return bool(getattr(kind, "is_classifier", False))


class FamilyModel(LinearEstimator):
    """A linear predictor, and a family that turns it into a mean or into probabilities.

    Attributes:
        classes_
    """

    family: Any = "gaussian"
    _several_targets = False
    _is_labelled = False  # The target held labels, rather than numbers with an expected value.

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The likeliest class for a target of labels, and the expected value for one of numbers.

        So a binomial target of 0 and 1 gets a probability. `offset` is zero unless it is given.
        """
        eta = self._with_offset(X, offset)
        if not self._is_labelled:
            return self.solution_.family.mean(eta)
        eta = np.asarray(eta)
        return self.classes_[eta.argmax(axis=1) if eta.ndim > 1 else (eta > 0).astype(int)]

    @available_if(_has_classes)
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The linear predictor: the log odds of the second class, or a score for each class."""
        return self._with_offset(X, offset)

    @available_if(_has_classes)
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """The logarithms of `predict_proba`."""
        eta = np.asarray(self._with_offset(X, offset))
        return log_softmax(eta if eta.ndim > 1 else np.column_stack([-eta, eta]) / 2, axis=1)

    @available_if(_has_classes)
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """(rows, classes) probabilities, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X, offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """D², the share of the null model's deviance that is explained. For squared loss, R²."""
        eta, family = np.asarray(self._with_offset(X, offset)), self.solution_.family
        if family == GAUSSIAN and offset is None:
            return super().score(X, y, sample_weight)
        y, weights = self._as_numbers(y), checked_weights(brought_here(sample_weight), len(eta))
        if len(y) != len(eta):
            raise InputError(f"X has {len(eta)} rows but y has {len(y)}. Pass one for each row.")
        family.check(y)

        def deviance(linear: Floats) -> float:
            return float(np.average(family.deviance(y, linear), weights=weights))

        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.average(family.response(y), axis=0, weights=weights)
            start = family.link(np.maximum(mean, 1e-300) if family.shape else mean)
            if offset is None or not np.isfinite(start):
                null = deviance(np.broadcast_to(start, eta.shape))
                return float(1 - np.divide(deviance(eta), null))
        shift = checked_offset(brought_here(offset), len(y))
        shift = start + shift - shift.mean()
        return 1 - deviance(eta) / minimize_scalar(lambda b: deviance(b + shift)).fun

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if _has_classes(self):
            tags.estimator_type, tags.regressor_tags = "classifier", None
            tags.classifier_tags = ClassifierTags(multi_class=self.family != "binomial")
        tags.target_tags.positive_only = self.family in ("poisson", "gamma", "tweedie")
        return tags

    def family_for(self, y: Any) -> Family:
        return family_from(self.family, getattr(self, "power", None))

    def _source(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> ColumnSource:
        source, labels = family_source(
            X, y, sample_weight, self.family_for(y), offset, several_targets=self._several_targets
        )
        self._note_columns(X, source)
        self._is_labelled = labels is not None
        self.__dict__.pop("classes_", None)
        if source.family.is_classifier:
            self.classes_ = np.arange(2) if labels is None else labels
        return source

    def _metric(self, source: Source) -> Metric | None:
        metric = _METRICS[choice("scoring", getattr(self, "scoring", "deviance"), list(_METRICS))]
        if metric in (one_minus_auc, misclassification) and not source.family.is_classifier:
            raise InputError(
                f"scoring is {self.scoring!r}, which needs classes, but the family is "
                f"{source.family.name}. Pass 'deviance' or 'absolute_error'."
            )
        return metric

    def _with_offset(self, X: Any, offset: Any) -> Floats:
        eta = self._linear(X)
        if self._is_labelled and eta.shape[1:] == (1,):
            eta = eta[:, 0]
        return eta if offset is None else (eta.T + checked_offset(brought_here(offset), len(eta))).T

    def _as_numbers(self, y: Any) -> Floats:
        y = brought_here(y)
        if not self._is_labelled:
            return checked_target(y, several=False)
        matches = np.reshape(y, (-1, 1)) == self.classes_
        if not matches.any(axis=1).all():
            unknown = np.ravel(y).tolist()[matches.any(axis=1).argmin()]
            raise InputError(
                f"y has the class {unknown!r}, which the fit did not. Remove its rows."
            )
        return matches.argmax(axis=1).astype(float)
