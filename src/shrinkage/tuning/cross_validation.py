"""Cross-validation of any method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Fold, Splits
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Method, Validation
from shrinkage.tuning.metrics import Metric

FoldErrors = tuple[Floats, float, float]
"""Each step's mean error on a fold, the fold's weight, and the worst missed gap."""

_STRIDE, _LOOSE_TOLERANCE = 3, 1e-5


def cross_validation(folds: Splits, metric: Metric | None = None) -> Validation:
    return Validation(partial(cross_validate, folds, metric=metric), len(folds))


def coarsely(validation: Validation) -> Validation:
    """Score every third alpha, to a loose tolerance, and interpolate the rest.

    Under another family than the Gaussian this takes a third of the time. It serves the tuning
    inside a scoring fold, which nobody sees.
    """

    def curve(method: Method, values: Floats) -> Curve:
        loose, scored, spread = thinned(method, values)
        return validation.curve(loose, scored).mapped(spread)

    return validation._replace(curve=curve)


def thinned(method: Method, values: Floats) -> tuple[Method, Floats, Callable[[Floats], Floats]]:
    """The method and the values that `coarsely` scores, and what spreads their errors over all."""
    if method.parameter != "alpha" or len(values) <= _STRIDE:
        return method, values, lambda errors: errors
    steps = np.arange(len(values))
    scored = np.union1d(steps[::_STRIDE], steps[-1])

    def filled(errors: Floats) -> Floats:
        reached = scored[: len(errors)]  # A path may end early.
        runs = errors.reshape(-1, len(reached))  # The relaxed lasso has one for each gamma.
        return np.concatenate([np.interp(steps[: reached[-1] + 1], reached, run) for run in runs])

    spread = partial(np.apply_along_axis, filled, 0)
    return replace(method, tol=_LOOSE_TOLERANCE), values[scored], spread


def cross_validate(
    folds: Splits,
    method: Method,
    values: Floats,
    per_target: bool = False,
    metric: Metric | None = None,
) -> Curve:
    """Rerun the method on each training set, and score every step on the held-out rows.

    A fold whose path is shorter than another's keeps its last model for the remaining steps. The
    error is the deviance, unless a `metric` is given. A fold where that is undefined is left out.
    """

    def score(fold: Fold) -> FoldErrors:
        path = method.path(fold.training_set(), values)
        if metric is not None and fold.weight:
            errors = metric(fold, path)
            return errors, 0.0 if np.isnan(errors[0]) else fold.weight, missed_gap(path, method.tol)
        return held_out(fold, path, method.tol, per_target)

    return pooled(folds.map(score), folds.repeats)


def held_out(fold: Fold, path: Path, tol: float | None, per_target: bool = False) -> FoldErrors:
    weight = fold.weight
    errors = fold.deviance(path).reshape(len(path), -1) / (weight or np.nan)
    return errors if per_target else errors.mean(axis=1), weight, missed_gap(path, tol)


def pooled(folds: Sequence[FoldErrors], repeats: float = 1.0) -> Curve:
    errors, weights, gaps = zip(*folds, strict=True)
    steps = np.arange(max(map(len, errors)))
    by_fold = np.stack([part[np.minimum(steps, len(part) - 1)] for part in errors], axis=1)
    return Curve.from_folds(by_fold, np.array(weights), max(gaps), repeats)
