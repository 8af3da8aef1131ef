"""Cross-validation of any method."""

from functools import partial

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Fold, Splits
from shrinkage.solvers.convergence import missed_gap
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Method, Validation
from shrinkage.tuning.metrics import Metric


def cross_validation(
    folds: Splits, per_target: bool = False, metric: Metric | None = None
) -> Validation:
    curve = partial(cross_validate, folds, per_target=per_target, metric=metric)
    return Validation(curve, len(folds))


def cross_validate(
    folds: Splits,
    method: Method,
    values: Floats,
    per_target: bool = False,
    metric: Metric | None = None,
) -> Curve:
    """Rerun the method on each training set, and score every step on the held-out rows.

    A fold whose path is shorter than another's keeps its last model for the remaining steps. The
    error is the deviance, unless a `metric` is given. A fold where that is undefined has no say.
    """

    def score(fold: Fold) -> tuple[Floats, float, float]:
        path, weight = method.path(fold.training_set(), values), fold.weight
        if metric is not None and weight:
            errors = metric(fold, path)
            return errors, 0.0 if np.isnan(errors[0]) else weight, missed_gap(path, method.tol)
        errors = fold.squared_errors(path).reshape(len(path), -1) / (weight or np.nan)
        return errors if per_target else errors.mean(axis=1), weight, missed_gap(path, method.tol)

    errors, weights, gaps = zip(*folds.map(score), strict=True)
    steps = np.arange(max(map(len, errors)))
    by_fold = np.stack([part[np.minimum(steps, len(part) - 1)] for part in errors], axis=1)
    return Curve.from_folds(by_fold, np.array(weights), max(gaps), folds.repeats)
