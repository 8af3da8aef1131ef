"""From the tally of the scoring pass to each method's `Score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.workflow import significance
from shrinkage.workflow.link import Link
from shrinkage.workflow.record import Score
from shrinkage.workflow.scoring import ABSOLUTE, SQUARED, Errors, HeldOut, Tally


def scores_from(
    tally: Tally,
    test: Errors,
    links: Sequence[Link],
    kept: dict[str, int],
    n_folds: int,
) -> list[Score]:
    """One for each method, given how many columns it keeps. The mean comes first."""
    held_out = tally.held_out
    if not held_out.weight:
        raise InputError("No held-out row has a positive weight. Check --weights.")
    sample = tally.sample()
    rmses = np.sqrt(tally.by_cluster[1:].sum(axis=1) / held_out.weight)
    # Methods that differ only by rounding tie, and the first in the list wins.
    best = int(np.argmax(rmses <= rmses.min() * (1 + 1e-9) + 1e-12 * rmses[0]))
    scores = []
    for k, (method, columns) in enumerate(kept.items()):
        rmse, mae, r2 = _summary(held_out, k)
        paired = _standard_error(tally, k, best) / float(rmses[k] + rmses[best] or 1.0)
        if k and best:  # The mean has a test of its own.
            paired *= significance.refitting_factor(n_folds)
        scores.append(
            Score(
                method,
                _summary(tally.train, k)[0],
                rmse,
                _standard_error(tally, k) / (2 * rmse or 1.0),
                mae,
                r2,
                max(float(rmses[k] - rmses[best]), 0.0),
                paired,
                columns,
                *_summary(test, k),
                beats_mean=(r2 or 0.0) > 0 and _beats_mean(tally, sample, links[k], k),
            )
        )
    return scores


def _summary(errors: Errors, method: int) -> tuple[Any, Any, Any]:
    """RMSE, MAE and R²."""
    if not errors.weight:
        return None, None, None
    return errors.mean(method, SQUARED) ** 0.5, errors.mean(method, ABSOLUTE), errors.r2(method)


def _standard_error(tally: Tally, method: int, less: int | None = None) -> float:
    """Of one method's mean loss, or of its difference from another's."""

    def losses(sums: Floats) -> tuple[Floats, Floats]:
        return sums[1 + method] - (0.0 if less is None else sums[1 + less]), sums[0]

    return max(
        significance.standard_error(*losses(tally.by_cluster)),
        float(significance.serial_standard_error(*losses(tally.by_period))),
    )


def _beats_mean(tally: Tally, sample: HeldOut, link: Link, method: int) -> bool:
    weights, baseline, own = tally.by_cluster[[0, 1, 1 + method]]
    by_period = tally.by_period[[1, 1 + method, 0]]
    return (
        bool((baseline - own).sum() > 1e-9 * baseline.sum())
        and significance.is_lasting_gain(*by_period)
        and (significance.is_gain(baseline - own, weights) or _robust_gain(sample, link, method))
    )


def _robust_gain(sample: HeldOut, link: Link, method: int) -> bool:
    """In a measure that a few far-out rows cannot swamp, against that measure's best constant.

    For a log target it is the squared error of the logarithm, and otherwise the absolute error.
    """
    y, eta, weights = sample.y, sample.eta[:, method], sample.weights
    if link.log_target:
        logs = np.log(y)
        gains = (logs - np.average(logs, weights=weights)) ** 2 - (logs - eta) ** 2
    else:
        order = np.argsort(y)
        below = np.cumsum(weights[order])
        median = y[order[np.searchsorted(below, below[-1] / 2)]]
        gains = np.abs(y - median) - np.abs(y - link.mean(eta))
    by_cluster: Any = [np.bincount(sample.clusters, own) for own in (weights * gains, weights)]
    return significance.is_gain(*by_cluster)
