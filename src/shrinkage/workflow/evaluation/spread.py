"""Learn from out-of-fold residuals how they vary with the prediction, the weight and time.

Rows are cut into bins of equal count along the prediction or time, and each bin gives quantiles.
Across the bins only those polynomial trends are kept that stand out from the noise, so a small
table gets a constant width or a simple trend, and a large one gets each bin's own quantiles.
"""

from collections.abc import Callable

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.workflow.saved.record import Shape, Spread

_LOWER_HALF = np.concatenate([[0.0005, 0.001, 0.0025], np.arange(1, 100) / 200])
_MOST_BINS, _BIN_ROWS = 20, 20


def spread_of(
    residuals: Floats,
    eta: Floats,
    weights: Floats,
    times: Floats,
    *,
    independent: bool,
    non_negative: bool,
    whole: bool,
) -> Spread:
    """What `intervals.interval_ends` needs.

    Args:
        independent: Whether the rows' errors are. If they are not, a bias that seems to follow the
            prediction may belong to a few groups or periods, so none is fitted.
        non_negative, whole: What is known of the target.
    """
    middle, logs = float(np.median(residuals)), np.log(weights)
    power = _weight_power(residuals - middle, logs)
    typical = np.exp(power * (logs - logs.mean()))
    knots, centres, below, above = _curves((residuals - middle) / typical, eta, independent)
    z = residuals - middle - np.interp(eta, knots, centres)
    z /= np.where(z < 0, np.interp(eta, knots, below), np.interp(eta, knots, above))

    power, pooled = _weight_power(z, logs), _width(z)
    z /= np.exp(power * logs)
    unknown_weight = pooled / _width(z) if power and pooled else 1.0
    if np.ptp(times):
        z = _at_latest_scale(z, times)

    # The k-th smallest of n residuals has on average k/(n + 1) of new residuals below it.
    edge = max(1 / (len(z) + 1), _LOWER_HALF[0])
    lower = np.append(edge, _LOWER_HALF[edge < _LOWER_HALF])
    probabilities = np.unique(np.concatenate([lower, [0.5], 1 - lower]).round(9))
    shape = Shape(
        knots.tolist(),
        (middle + centres).tolist(),
        below.tolist(),
        above.tolist(),
        power,
        (float(weights.min()), float(weights.max())),
        unknown_weight,
        non_negative,
        whole,
    )
    quantiles = np.quantile(z, probabilities, method="weibull")
    return Spread(len(z), probabilities.tolist(), quantiles.tolist(), shape)


def _width(residuals: Floats) -> float:
    return float(np.ptp(np.quantile(residuals, [0.05, 0.95])))


def _weight_power(residuals: Floats, log_weights: Floats) -> float:
    """The power of the weight that the residuals' sizes follow, by a Gamma regression.

    Weights that are precisions give −1/2. A power within two standard errors of 0 is taken as 0.
    """
    sizes = np.minimum(np.abs(residuals), np.quantile(np.abs(residuals), 0.995))
    if len(sizes) < _BIN_ROWS or not np.ptp(log_weights) or not sizes.any():
        return 0.0
    centred, power = log_weights - log_weights.mean(), 0.0
    for step in 0.5 ** np.arange(1, 13):  # Bisect for where the scaled sizes show no trend.
        power += step * np.sign(centred @ (sizes * np.exp(-power * centred)))
    # The sizes of normal errors have a coefficient of variation of 3/4.
    return float(power) if abs(power) * np.linalg.norm(centred) > 2 * 0.75 else 0.0


def _curves(residuals: Floats, eta: Floats, independent: bool) -> tuple[Floats, ...]:
    """Knots along η, and there the residuals' centre and their scales below and above it."""
    count = min(len(eta) // _BIN_ROWS, _MOST_BINS)
    if count < 3 or not _width(residuals):
        return np.zeros(1), np.zeros(1), np.ones(1), np.ones(1)
    least = 1e-6 * _width(residuals)

    def describe(bins: Floats) -> Floats:
        return _quantiles(bins if independent else np.hstack([bins, -bins]), least)

    order = np.argsort(eta, kind="stable")
    whole, halves = _by_bin(describe, residuals[order], count)
    widths = np.exp(_smooth(whole[0], halves[0]))
    skews = np.exp(_smooth(whole[1], halves[1]))
    centres = widths * _smooth(whole[2] / widths, halves[2] / widths)
    knots = eta[order[((np.arange(count) + 0.5) * len(eta) / count).astype(int)]]
    return knots, centres, widths / (1 + skews), widths * skews / (1 + skews)


def _at_latest_scale(z: Floats, times: Floats) -> Floats:
    """Rescale each residual from the spread of its own time to that of the next rows to come."""
    count = min(len(z) // _BIN_ROWS, _MOST_BINS)
    if count < 3 or not _width(z):
        return z
    least, z = 1e-6 * _width(z), z[np.argsort(times, kind="stable")]
    whole, halves = _by_bin(lambda bins: _quantiles(np.hstack([bins, -bins]), least), z, count)
    logs = _smooth(whole[0], halves[0])
    own = np.interp((np.arange(len(z)) + 0.5) * count / len(z) - 0.5, np.arange(count), logs)
    return z * np.exp(logs[-1] + (logs[-1] - logs[0]) / (count - 1) - own)


def _quantiles(bins: Floats, least: float) -> Floats:
    """Of each bin: log(width of the middle 90%), log(its upper part/its lower), and the median."""
    low, median, high = np.quantile(bins, [0.05, 0.5, 0.95], axis=1)
    # Counts can pile up on one value, which leaves a side without any width.
    floor = np.maximum(np.abs(bins - median[:, None]).mean(axis=1) / 4, least)
    below, above = np.maximum(median - low, floor), np.maximum(high - median, floor)
    return np.array([np.log(below + above), np.log(above / below), median])


def _by_bin(
    describe: Callable[[Floats], Floats], ordered: Floats, count: int
) -> tuple[Floats, Floats]:
    """Each bin's figures, and half the difference between its odd and even rows: their noise."""
    size = len(ordered) // count
    bins = ordered[(np.arange(count) * len(ordered) // count)[:, None] + np.arange(size)]
    return describe(bins), (describe(bins[:, ::2]) - describe(bins[:, 1::2])) / 2


def _smooth(values: Floats, noise: Floats) -> Floats:
    """Expand in orthogonal polynomials, and shrink each term: more so the higher its degree."""
    degrees = np.arange(len(values))
    basis = np.linalg.qr(
        np.polynomial.legendre.legvander(degrees / degrees[-1] * 2 - 1, degrees[-1])
    )
    parts = values @ basis.Q
    doubt = (degrees > 0) * (2 + degrees) * np.mean(noise**2) / np.maximum(parts**2, 1e-100)
    return basis.Q @ (parts * np.maximum(1 - np.minimum(doubt, 1) ** 2, 0.0))
