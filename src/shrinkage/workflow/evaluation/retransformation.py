"""The way back from a logarithm, which each model learns from its own training rows in one pass.

exp(fit) estimates a median. Duan's smearing factor, the mean of exp(residual), makes it a mean. A
single residual of 10 would add 22,000/n to that factor, so outlying residuals are left out of it.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.data.rows import Rows
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.predictor import Stack

# The models share this many sampled rows: with ten folds, 50,000 each.
_SAMPLED_FITS = 550_000
# The bounds lie this share of the fitted range beyond it. Other families get more room, since a
# wild prediction costs their deviance less than it costs a squared error.
_LOG_TARGET_MARGIN, _FAMILY_MARGIN = 0.15, 0.5


@dataclass(frozen=True, eq=False)
class TrainingFits:
    """What some methods' models give on their training rows.

    Attributes:
        lows, highs: Each method's range of linear predictors, cut to that of a log target.
        samples: Pieces of a sample. Their rows are weights, times, logarithms of the target less
            the offset, and then each method's linear predictor.
    """

    lows: Floats
    highs: Floats
    samples: list[Floats]

    def __add__(self, other: "TrainingFits") -> "TrainingFits":
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return TrainingFits(lows, highs, self.samples + other.samples)


def fitted_links(
    design: Design,
    links: Sequence[Link],
    stacks: Sequence[Stack],
    trained_on: Sequence[Sequence[int]],
    columns: Ints | None,
) -> list[list[Link]]:
    """Each method's link in each training set, with its smearing factor and bounds."""
    if not any(link.exponentiates for link in links):
        return [list(links)] * len(stacks)
    share = _SAMPLED_FITS / len(stacks) / design.profile.used_rows
    logged = np.array([link.log_target for link in links])[:, None]

    def on_rows(rows: Rows) -> list[TrainingFits]:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(rows.y) - (0.0 if rows.offsets is None else rows.offsets)
        times = np.zeros(len(logs)) if rows.times is None else rows.times
        facts, sampled = np.array([rows.source.weights, times, logs]), rows.sampled(share)
        found = []
        for stack, cells in zip(stacks, trained_on, strict=True):
            total = TrainingFits(np.full(len(links), np.inf), np.full(len(links), -np.inf), [])
            for index, x in rows.blocks(cells):
                linear, keep = stack.linear(x), sampled[index]
                # A row counts only as far out as both its fit and its target are, so that neither
                # a mistyped predictor nor a mistyped target widens the range.
                seen = np.where(logged, logs[index], linear)
                total += TrainingFits(
                    np.maximum(linear, seen).min(axis=1),
                    np.minimum(linear, seen).max(axis=1),
                    [np.vstack([facts[:, index][:, keep], linear[:, keep]])],
                )
            found.append(total)
        return found

    by_set = design.scan(on_rows, lambda a, b: list(map(operator.add, a, b)), columns)
    return [
        [
            _fitted(link, low, high, sample[[0, 1, 2, 3 + k]]) if link.exponentiates else link
            for k, (link, low, high) in enumerate(zip(links, fits.lows, fits.highs, strict=True))
        ]
        for fits in by_set
        for sample in [np.hstack(fits.samples)]
    ]


def _fitted(link: Link, low: float, high: float, sample: Floats) -> Link:
    weights, times, logs, linear = sample
    low, high = sorted((low, high))
    floor = low
    if not link.log_target and np.isfinite(logs).any():
        # Zeros can be fitted as near to zero as the model likes. That must not widen the margin,
        # so the range counts only as far down as the targets and their number can show.
        floor = max(low, high - max(np.ptp(logs[np.isfinite(logs)]), np.log(len(logs))))
    margin = (high - floor) * (_LOG_TARGET_MARGIN if link.log_target else _FAMILY_MARGIN)
    if len(times) and np.ptp(times):
        # A trend may go on for as long again as it was seen.
        spans = (times - times.mean()) / np.ptp(times)
        margin += abs(spans @ np.clip(linear, floor, high)) / (spans @ spans)
    link = replace(link, bounds=(float(low - margin), float(high + margin)))
    if link.log_target and len(logs):
        return replace(link, smearing=smearing_factor(logs - link.eta(linear), weights))
    return link


def smearing_factor(residuals: Floats, weights: Floats) -> float:
    """The mean of exp(residual), which no handful of rows can move."""
    n = len(residuals)
    handful = min(max(25, n // 100), n // 10)
    middle, upper, cap = np.quantile(residuals, [0.5, 0.8413, 1 - handful / n], method="lower")
    # An outlier is at least twice its fit, and normal residuals give one in a hundred tables.
    fence = middle + max((upper - middle) * -NormalDist().inv_cdf(0.01 / n), np.log(2))
    if cap <= fence:
        weights = weights * (residuals <= fence)
    # More than a handful beyond it are a feature of the target, so they count up to the cap.
    capped = np.minimum(residuals, max(cap, fence))
    return float(np.average(np.exp(capped), weights=weights))
