"""Prediction intervals from out-of-fold residuals, which assume no distribution.

The k-th smallest of n residuals has on average k/(n + 1) of new residuals below it.
"""

from numbers import Real
from statistics import NormalDist

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.workflow.record import Spread

_LOWER_HALF = np.concatenate([[0.0005, 0.001, 0.0025], np.arange(1, 100) / 200])


def spread_of(residuals: Floats) -> Spread:
    edge = max(1 / (len(residuals) + 1), _LOWER_HALF[0])
    lower = np.append(edge, _LOWER_HALF[edge < _LOWER_HALF])
    probabilities = np.unique(np.concatenate([lower, [0.5], 1 - lower]).round(9))
    quantiles = np.quantile(residuals, probabilities, method="weibull")
    return Spread(len(residuals), probabilities.tolist(), quantiles.tolist())


def limits(spread: Spread, level: float) -> tuple[float, float]:
    """What to add to a fitted value for the interval's two ends."""
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"interval is {level!r}; pass a share between 0 and 1, such as 0.9.")
    tail, edge = (1 - float(level)) / 2, spread.probabilities[0]
    lower, middle, upper = np.interp([tail, 0.5, 1 - tail], spread.probabilities, spread.quantiles)
    # Beyond the most extreme residual, the tails go on as a normal distribution's would.
    stretch = NormalDist().inv_cdf(tail) / NormalDist().inv_cdf(edge) if tail < edge < 0.5 else 1.0
    return middle + stretch * (lower - middle), middle + stretch * (upper - middle)
