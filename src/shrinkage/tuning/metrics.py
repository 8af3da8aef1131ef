"""Measures of held-out error other than the deviance. Less is better for each of them."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Fold
from shrinkage.results import Path
from shrinkage.sources.base import Block

#: Each step's mean error on the fold's held-out rows; NaN where it is undefined.
Metric = Callable[[Fold, Path], Floats]


def misclassification(fold: Fold, path: Path) -> Floats:
    """The share of the weight whose likeliest class is not its own."""

    def errors(y: Floats, eta: Floats) -> Floats:
        return eta.argmax(axis=2) != y if path.family.shape else np.where(eta > 0, 1 - y, y)

    return _mean(fold, path, errors)


def absolute_error(fold: Fold, path: Path) -> Floats:
    """Of the predicted mean. With several classes, the sum over their probabilities."""

    def errors(y: Floats, eta: Floats) -> Floats:
        distances = np.abs(path.family.response(y) - path.family.mean(eta))
        return distances.reshape(len(y), len(path), -1).sum(axis=2)

    return _mean(fold, path, errors)


def one_minus_auc(fold: Fold, path: Path) -> Floats:
    """The chance that a row of a class ranks below a row of another; a mean over the classes."""
    family = path.family
    parts = _reduce(fold, path, lambda b, eta: [(b.y[:, 0], b.weights, eta)])
    y, weights, eta = map(np.concatenate, zip(*parts, strict=True))
    scores = family.mean(eta) if family.shape else eta[:, :, None]
    shares = family.response(y).reshape(len(y), -1).T
    by_class = [
        [auc(step, weights * own, weights * (1 - own)) for step in scores[:, :, k].T]
        for k, own in enumerate(shares)
        if 0 < own.mean() < 1
    ]
    return 1 - np.mean(by_class, axis=0) if by_class else np.full(len(path), np.nan)


def auc(scores: Floats, yes: Floats, no: Floats) -> float:
    """The area under the ROC curve, for each row's weight of either class. Ties count as half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    yes_at, no_at = np.bincount(ranks, yes), np.bincount(ranks, no)
    return float(yes_at @ (no_at.cumsum() - no_at / 2) / (yes.sum() * no.sum()))


def _mean(fold: Fold, path: Path, errors: Callable[[Floats, Floats], Floats]) -> Floats:
    return _reduce(fold, path, lambda b, eta: b.weights @ errors(b.y, eta)) / fold.weight


def _reduce(fold: Fold, path: Path, function: Callable[[Block, Floats], Any]) -> Any:
    """The sum of `function` over blocks of the held-out rows and their linear predictors."""
    path = fold.problem.for_stored_rows(path, fold.train).detached()
    return fold.problem.source.reduce(
        lambda block: function(block, block.linear(path)), operator.add, fold.test, path.columns
    )
