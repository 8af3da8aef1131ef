"""Judge fits with one of scikit-learn's scorers, which is given what scikit-learn would give it."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from inspect import signature
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import get_routing_for_object

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.placement import brought_here
from shrinkage.problem.folds import Fold, Splits
from shrinkage.results import Path
from shrinkage.sources.base import ColumnSource
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.metrics import auc


class UserScorer:
    """A scorer's name or function, with the caller's X, y and weights. Its scores are negated."""

    def __init__(
        self, scoring: Any, X: Any, y: Any, weights: Floats | None, classes: Any = None
    ) -> None:
        try:
            self._scorer = get_scorer(scoring)
        except (TypeError, ValueError):
            raise InputError(
                f"scoring is {scoring!r}; pass a name from sklearn.metrics.get_scorer_names(), or "
                "a function of (estimator, X, y)."
            ) from None
        if classes is not None:
            self._scorer = _with_labels(self._scorer, classes)
        self._scoring, self._X, self._y, self._weights = scoring, X, brought_here(y), weights
        if weights is not None and _declines_weights(self._scorer):
            self._weights = None
        elif weights is not None and not _takes_weights(self._scorer):
            warnings.warn(
                f"scoring={scoring!r} takes no sample_weight, so the fits are weighted but their "
                "scores are not. Give it that argument.",
                ShrinkageWarning,
                stacklevel=3,
            )
            self._weights = None

    def on_folds(
        self, folds: Splits, held_out: Sequence[Ints], fits: Callable[[Fold], Iterable[Any]]
    ) -> Curve:
        """Score each fold's fitted estimators on its held-out rows. Folds count equally."""
        (X, y), by_fold, counted = indexable(brought_here(self._X), self._y), [], []
        for fold, rows in zip(folds, held_out, strict=True):
            data = _safe_indexing(X, rows), _safe_indexing(y, rows), rows
            counted.append(fold.weight > 0)
            by_fold.append([self._of(fit, *data) if counted[-1] else np.nan for fit in fits(fold)])
        return Curve.from_folds(np.transpose(by_fold), np.array(counted, float), 0.0, folds.repeats)

    def on_predictions(self, source: ColumnSource, predictions: Floats, per_target: bool) -> Curve:
        """Score (rows, steps, targets) predictions that were each made without their own row."""
        rows, apart = source.rows_in(None), per_target or source.n_targets == 1
        targets: Any = range(source.n_targets) if apart else [slice(None)]
        scores = np.array(
            [
                [self._of(_Precomputed(), step[:, k], source.y[rows][:, k], rows) for k in targets]
                for step in predictions[rows].swapaxes(0, 1)
            ]
        )
        scores = scores if per_target else scores[:, 0]
        return Curve(scores, np.zeros(scores.shape))

    def _of(self, estimator: Any, X: Any, y: Any, rows: Ints) -> float:
        options = {} if self._weights is None else {"sample_weight": self._weights[rows]}
        score = self._scorer(estimator, X, y, **options)
        if not np.isfinite(score):
            raise _undefined(self._scoring)
        return -float(score)


def score_classes(
    scoring: str,
    source: ColumnSource,
    weights: Floats | None,
    folds: Splits,
    held_out: Sequence[Ints],
    paths: Sequence[Path],
) -> Curve:
    """As `UserScorer.on_folds`, for the scorers of `_class_scores`. A path is scored at once."""
    by_fold, counted = [], np.array([fold.weight > 0 for fold in folds])
    for test, path, is_counted in zip(held_out, paths, counted, strict=True):
        counts = np.bincount(np.arange(source.n_rows)[test], minlength=source.n_rows)
        rows = np.flatnonzero(counts)
        eta = path.predict_stored(source.read(rows, path.columns))
        own = (counts if weights is None else counts * weights)[rows]
        with np.errstate(invalid="ignore"):
            scores = _class_scores(scoring, eta, source.y[rows, 0].astype(int), own)
        if is_counted and not np.isfinite(scores).all():
            raise _undefined(scoring)
        by_fold.append(-scores if is_counted else scores * np.nan)
    return Curve.from_folds(np.transpose(by_fold), 1.0 * counted, 0.0, folds.repeats)


def _class_scores(scoring: str, eta: Floats, y: Ints, weights: Any) -> Floats:
    """Each step's "accuracy", "neg_log_loss" or, for two classes, "roc_auc"."""
    if scoring == "roc_auc":
        return np.array([auc(step, weights * y, weights * (1 - y)) for step in eta.T])
    eta = eta if eta.ndim > 2 else np.stack([np.zeros(eta.shape), eta], axis=2)
    if scoring == "accuracy":
        scores = eta.argmax(axis=2) == y[:, None]
    else:
        scores = np.log(softmax(eta, axis=2)[np.arange(len(y)), :, y].clip(EPSILON, 1 - EPSILON))
    # Unlike a matrix product, this sum gives equal predictions exactly equal scores.
    return (weights[:, None] * scores).sum(axis=0) / weights.sum()


def _undefined(scoring: Any) -> InputError:
    return InputError(f"scoring={scoring!r} is undefined on these rows. Use larger folds.")


class _Precomputed(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


def _with_labels(scorer: Any, classes: Any) -> Any:
    """The scorer with the labels filled in, since a fold may hold out only some of the classes."""
    accepted = signature(getattr(scorer, "_score_func", lambda: None)).parameters
    if "labels" not in accepted:
        return scorer
    known = {"labels": classes}
    if "pos_label" in accepted and len(classes) == 2:
        known["pos_label"] = classes[1]
    scorer = copy(scorer)
    scorer._kwargs = known | scorer._kwargs
    return scorer


def _declines_weights(scorer: Any) -> bool:
    """Whether it was told `set_score_request(sample_weight=False)`."""
    request = getattr(get_routing_for_object(scorer), "score", None)
    return request is not None and request.requests.get("sample_weight") is False


def _takes_weights(scorer: Any) -> bool:
    # A scorer from `make_scorer` accepts the argument even if its metric does not.
    return "sample_weight" in signature(getattr(scorer, "_score_func", scorer)).parameters
