"""Prediction intervals from out-of-fold residuals, which assume no distribution.

A residual is modelled as centre(η) + scale(η) · weight^power · z, with one scale below the centre
and one above. The interval takes z from the quantiles that the model file stores.
"""

from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.record import Spread


def residuals_of(link: Link, y: Floats, eta: Floats) -> Floats:
    """On a scale where their spread depends little on the prediction."""
    if _in_logs(link):
        return np.log(y) - eta
    mean = link.mean(eta)
    return (y - mean) / np.sqrt(link.family.variance(mean))


def _targets_of(link: Link, residuals: Floats, eta: Floats) -> Floats:
    if _in_logs(link):
        return np.exp(eta + residuals)
    mean = link.mean(eta)
    return mean + residuals * np.sqrt(link.family.variance(mean))


def _in_logs(link: Link) -> bool:
    return link.log_target or not link.family.allows(np.zeros(1))[0]


def checked_level(level: Any) -> float:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"interval is {level!r}; pass a share between 0 and 1, such as 0.9.")
    return float(level)


def interval_ends(
    spread: Spread, link: Link, level: float, eta: Floats, weights: Floats | None
) -> Floats:
    """The lower and upper end for each row, (2, rows), in the target's units."""
    low, high = _equal_tails(spread, level)
    if (shape := spread.shape) is None:  # as in a file of format 1
        return _targets_of(link, np.array([[low], [high]]), eta)
    centre, below, above = (
        np.interp(eta, shape.knots, curve) for curve in (shape.centres, shape.below, shape.above)
    )
    factor: Any = shape.unknown_weight
    if weights is not None:
        known = np.clip(weights, *shape.weight_range) ** shape.weight_power
        factor = np.where(weights > 0, known, factor)
    below, above = below * factor, above * factor

    # Where the model is biased, equal tails can miss the prediction itself. The interval then
    # starts or ends there, and its other end moves so that the coverage stays the same.
    own = np.log(link.smearing) - centre
    own /= np.where(own < 0, below, above)
    share = np.interp(own, spread.quantiles, spread.probabilities)
    others = np.interp([share - level, share + level], spread.probabilities, spread.quantiles)
    z = np.array(
        [
            np.where(own > high, np.maximum(others[0], low), np.minimum(own, low)),
            np.where(own < low, np.minimum(others[1], high), np.maximum(own, high)),
        ]
    )
    ends = _targets_of(link, centre + z * np.where(z < 0, below, above), eta)
    predicted = link.mean(eta)
    if shape.whole:
        ends = np.round(ends)
        ends = np.array(
            [np.minimum(ends[0], predicted // 1), np.maximum(ends[1], -(-predicted // 1))]
        )
    else:  # This only undoes rounding.
        ends = np.array([np.minimum(ends[0], predicted), np.maximum(ends[1], predicted)])
    if shape.non_negative:
        # An interval that lies wholly below zero keeps half of its width.
        ends = np.array(
            [np.maximum(ends[0], 0), np.where(ends[1] > 0, ends[1], np.ptp(ends, 0) / 2)]
        )
    return ends


def _equal_tails(spread: Spread, level: float) -> tuple[float, float]:
    tail, edge = (1 - level) / 2, spread.probabilities[0]
    lower, middle, upper = np.interp([tail, 0.5, 1 - tail], spread.probabilities, spread.quantiles)
    # Beyond the most extreme residual, the tails go on as a normal distribution's would.
    stretch = NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(edge) if tail < edge < 0.5 else 1.0
    return middle + stretch * (lower - middle), middle + stretch * (upper - middle)
