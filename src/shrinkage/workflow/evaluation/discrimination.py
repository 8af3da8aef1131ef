"""How well probabilities rank the rows of one class above the others."""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.tuning import metrics


def captured(observed: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of the class, and of the other rows, at or above each distinct score.

    Both run from zero, starting at the highest score. `observed` is 1 for a row of the class.
    """
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    inside = np.cumsum((weights * observed)[order])[ends]
    outside = np.cumsum((weights * (1 - observed))[order])[ends]
    return np.append(0.0, inside), np.append(0.0, outside)


def auc(observed: Floats, probabilities: Floats, weights: Floats) -> float | None:
    """The area under the ROC curve; with a last axis of classes, the mean of each against the rest.

    It is None if the rows are all of one class.
    """
    areas = [
        metrics.auc(scores, weights * own, weights * (1 - own))
        for own, scores in zip(*np.atleast_2d(observed.T, probabilities.T), strict=True)
        if own.any() and not own.all()
    ]
    return float(np.mean(areas)) if areas else None
