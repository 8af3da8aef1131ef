"""What a model says beyond its data. A curve goes on a little way, and then stays flat.

So a mistyped number gives a prediction that is wrong, but never absurd. A trend in time either
holds its last level, or is carried forward for as long again as it was seen.
"""

import numpy as np
from msgspec.structs import replace

from shrinkage.additive.lookups import rounded
from shrinkage.additive.terms import AdditiveFunction, AdditiveTerm
from shrinkage.arrays import Floats

# How far a term goes on, as a share of its column's range.
_STRAIGHT_REACH, _CURVED_REACH = 1.0, 0.05
# A prediction stays within this share of the target's range beyond it. Effects that multiply
# run away sooner, so they get less room.
_TARGET_MARGIN, _LOG_MARGIN = 0.5, 0.05
# A trend's last level is its average over this share of the rows, since one day may be odd.
_LATEST_ROWS = 0.03


def finished(
    function: AdditiveFunction, y: Floats | None, time: str | None, carries_trend: bool | None
) -> AdditiveFunction:
    """With outer knots and bounds, the terms ranked, and their values rounded.

    `y` spans the training target, or is None where the family's link sets the bounds. If
    `carries_trend` is None, the trend in the column `time` is carried if it is nearly straight.
    """
    terms, drift = [], 0.0
    for term in function.terms:
        axis, *other = term.axes
        if not (other or axis.is_levels) and len(axis.knots) > 1:
            if axis.part == "trend" or (axis.column == time and axis.part is None):
                term = _with_future(term, carries_trend if axis.column == time else False)
                drift += float(term.table[-2, 0] - term.table[-3, 0])
            elif axis.part is None and len(axis.knots) > 2:
                is_straight = term.df < 2 and y is not None and not function.is_log
                term = _with_reach(term, _STRAIGHT_REACH if is_straight else _CURVED_REACH)
        values, errors = rounded(np.array(term.values), 9), rounded(np.array(term.std_errors), 4)
        terms.append(replace(term, values=values, std_errors=errors))
    bounds = None if y is None else _bounds(y, function.is_log, drift)
    return replace(function, terms=sorted(terms, key=lambda term: -term.importance), bounds=bounds)


def _bounds(y: Floats, is_log: bool, drift: float) -> tuple[float, float]:
    """Of the sum of the terms. A target that was never negative is never predicted to be."""
    margin = (_LOG_MARGIN if is_log else _TARGET_MARGIN) * float(np.ptp(y))
    low, high = float(y.min()) - margin, float(y.max()) + margin
    if is_log:
        low, high = float(np.log(max(low, 1e-12 * high))), float(np.log(high))
    low, high = low + min(drift, 0.0), high + max(drift, 0.0)
    return (low if is_log or y.min() < 0 else max(low, 0.0)), high


def _with_reach(term: AdditiveTerm, reach: float) -> AdditiveTerm:
    """Each end goes on at its slope over the outer quarter of the range."""
    knots, values = np.array(term.axes[0].knots), term.table[:-1]
    width = knots[-1] - knots[0]
    for end, sign in ((0, -1), (-1, 1)):
        inner = [np.interp(knots[end] - sign * width / 4, knots, own) for own in values.T]
        term = _with_knot(
            term, knots[end] + sign * reach * width, values[end] + 4 * reach * (values[end] - inner)
        )
    return term


def _with_future(term: AdditiveTerm, is_carried: bool | None) -> AdditiveTerm:
    axis, values = term.axes[0], term.table[:-1]
    knots, shares = np.array(axis.knots), np.array(axis.shares[:-1]) + 1e-12
    shares /= shares.sum()
    width, centred = knots[-1] - knots[0], knots - shares @ knots
    slope = (shares * centred) @ values / (shares @ centred**2)
    if is_carried is None:
        explained = np.sum(slope**2) * (shares @ centred**2)
        is_carried = explained > 0.8 * np.sum(shares @ (values - shares @ values) ** 2)
    latest = shares * (np.cumsum(shares) > 1 - _LATEST_ROWS)
    level = latest @ (values + np.outer(knots[-1] - knots, slope)) / latest.sum()
    gap, slope = min(np.diff(knots).min(), width / 2), slope * is_carried
    term = _with_knot(term, knots[-1] + gap, level + slope * gap)
    return _with_knot(term, knots[-1] + width, level + slope * width)


def _with_knot(term: AdditiveTerm, knot: float, values: Floats) -> AdditiveTerm:
    """One more at either end, with no rows, and the standard errors of its neighbour."""
    axis, count = term.axes[0], len(values)
    if not np.isfinite(knot) or axis.knots[0] <= knot <= axis.knots[-1]:
        return term
    slot = 0 if knot < axis.knots[0] else len(axis.knots)
    knots = (*axis.knots[:slot], float(knot), *axis.knots[slot:])
    axis = replace(axis, knots=knots, shares=(*axis.shares[:slot], 0.0, *axis.shares[slot:]))
    at, near = slot * count, max(slot - 1, 0) * count
    errors = term.std_errors
    return replace(
        term,
        axes=(axis,),
        values=[*term.values[:at], *values.tolist(), *term.values[at:]],
        std_errors=[*errors[:at], *errors[near : near + count], *errors[at:]],
    )
