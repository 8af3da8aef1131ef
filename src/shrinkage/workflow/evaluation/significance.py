"""How far held-out losses can be trusted: their standard errors, and the test against the mean.

Losses come summed by cluster (a row, or a group) and by period of time. The first row of each such
array holds the weights, and the next the losses of predicting the mean.
"""

import numpy as np
from scipy import special

from shrinkage.arrays import Floats
from shrinkage.workflow.saved.record import TIE

_TAIL = 0.025


def standard_error(losses: Floats, weights: Floats) -> float:
    """Of the mean loss, for independent clusters."""
    count, total = int(np.count_nonzero(weights)), weights.sum()
    deviations = losses - weights * (losses.sum() / total)
    return float(np.hypot.reduce(deviations) * np.sqrt(count / max(count - 1, 1)) / total)


def serial_standard_error(losses: Floats, weights: Floats) -> float:
    """Of the mean loss, for consecutive periods that may be correlated. Zero without periods."""
    losses, weights = losses[weights > 0], weights[weights > 0]
    if len(weights) < 2:
        return 0.0
    deviations = losses - weights * (losses.sum() / weights.sum())
    return standard_error(losses, weights) * np.sqrt(_inflation(deviations))


def _inflation(deviations: Floats) -> float:
    """How many periods are worth one independent one, if they follow an AR(1) process."""
    unit = deviations / (np.hypot.reduce(deviations) or 1.0)
    # The estimate of a large correlation is too small by about 4/n of itself.
    correlation = float(np.clip(unit[1:] @ unit[:-1] * (1 + 4 / len(unit)), 0.0, 0.95))
    return (1 + correlation) / (1 - correlation)


def refitting_factor(n_folds: int) -> float:
    """What the standard error of a difference grows by, since other rows would give other fits.

    Each row is scored once and trains the other folds' models, so the folds' errors are correlated.
    This is Nadeau and Bengio's correction: 1 + held-out rows/training rows × folds, in variance.
    """
    return float(np.sqrt(1 + n_folds / max(n_folds - 1, 1)))


def is_gain(gains: Floats, weights: Floats, caution: float = 1.0) -> bool:
    """Whether independent clusters gain more than chance would. `caution` scales the margin."""
    critical = special.stdtrit(max(np.count_nonzero(weights) - 1, 1), 1 - _TAIL)
    margin = caution * max(critical, TIE) * standard_error(gains, weights)
    return bool(gains.sum() / weights.sum() > margin)


def is_lasting_gain(baseline: Floats, own: Floats, weights: Floats) -> bool:
    """Whether the gain recurs through time, rather than coming from a few lucky stretches.

    Two series that merely wander will agree for long stretches. So the periods count only for as
    many as their serial correlation allows. Each one's gain is scaled to lie between −1 and 1, or a
    real trend, whose gain keeps growing, would look like one lucky stretch at the end.
    """
    scored = weights > 0
    if scored.sum() < 2:
        return True
    baseline, own = baseline[scored] / weights[scored], own[scored] / weights[scored]
    sizes = baseline + own + 4 * own.mean()
    gains = (baseline - own) / np.where(sizes > 0, sizes, 1.0)
    inflation = _inflation(gains - gains.mean())
    critical = special.stdtrit(max(len(gains) / inflation - 1, 2), 1 - _TAIL)
    return bool(gains.mean() > critical * gains.std(ddof=1) * np.sqrt(inflation / len(gains)))
