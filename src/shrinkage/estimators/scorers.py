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
            raise InputError(
                f"scoring={self._scoring!r} is undefined on these rows. Use larger folds."
            )
        return -float(score)


def score_classes(
    scoring: str,
    source: ColumnSource,
    weights: Floats | None,
    folds: Splits,
    held_out: Sequence[Ints],
    paths: Sequence[Path],
) -> Curve:
    """As `UserScorer.on_folds`, for "accuracy" or "neg_log_loss", but with one call for a path."""
    by_fold, counted = [], np.array([fold.weight > 0 for fold in folds])
    for test, path, is_counted in zip(held_out, paths, counted, strict=True):
        rows, counts = np.unique(np.arange(source.n_rows)[test], return_counts=True)
        eta = path.predict_stored(source.read(rows, path.columns))
        eta = eta if path.family.shape else np.stack([np.zeros(eta.shape), eta], axis=2)
        y = source.y[rows, 0].astype(int)
        if scoring == "accuracy":
            scores = eta.argmax(axis=2) == y[:, None]
        else:
            chances = softmax(eta, axis=2)[np.arange(len(y)), :, y]
            scores = np.log(chances.clip(EPSILON, 1 - EPSILON))
        own = counts if weights is None else counts * weights[rows]
        # Unlike a matrix product, this sum gives equal predictions exactly equal scores.
        by_fold.append(-(own[:, None] * scores).sum(axis=0) / (own.sum() if is_counted else np.nan))
    return Curve.from_folds(np.transpose(by_fold), 1.0 * counted, 0.0, folds.repeats)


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
