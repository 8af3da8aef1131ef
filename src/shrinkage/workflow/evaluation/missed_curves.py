"""Whether a straight line's held-out residuals show a curve or a season.

The residuals are summed in bins of each number, once any slope is taken out, and in each month,
weekday and hour of a date. A pattern counts if it is far beyond chance and large enough to matter.
"""

import math
from collections.abc import Iterator

import numpy as np

from shrinkage.additive.terms import date_part
from shrinkage.arrays import Floats, Ints
from shrinkage.problem.gram import Gram
from shrinkage.tables import Number
from shrinkage.tables.spelling import DATES
from shrinkage.text import series
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.evaluation.scoring import HeldOut
from shrinkage.workflow.saved.link import Link

_WATCHED_COLUMNS, _ROWS, _BINS = 24, 5_000, 8
# The chi-squared statistic must exceed its degrees of freedom by this much, and the bins must
# explain this share of the residuals. Rows in groups or in time order resemble each other, so
# there it takes more.
_BEYOND_CHANCE, _SHARE, _DEPENDENT_SHARE = 30.0, 0.02, 0.1


def watched_columns(design: Design, gram: Gram) -> dict[int, Number]:
    """By position in the design: the dates, then the numbers that follow the target most."""
    sources = {column.name: column for column in design.schema.predictors}
    numbers = {
        j: source
        for j, column in enumerate(design.layout.columns)
        if column.kind == "number"
        and isinstance(source := sources[column.pieces[0].source], Number)
        and not source.binary
    }
    ranked = sorted(numbers, key=lambda j: (numbers[j].kind != DATES, -abs(gram.xy[j])))
    return {j: numbers[j] for j in sorted(ranked[:_WATCHED_COLUMNS])}


class CurveCheck:
    """Bins a sample of the held-out rows once, for every method."""

    def __init__(self, design: Design, watched: dict[int, Number], sample: HeldOut) -> None:
        self._rows = np.linspace(0, len(sample.y) - 1, min(len(sample.y), _ROWS)).astype(np.intp)
        self._sample, schema = sample, design.schema
        self._share = _DEPENDENT_SHARE if schema.groups or schema.time else _SHARE
        self._patterns = [
            pattern
            for column, values in zip(watched.values(), sample.watched[self._rows].T, strict=True)
            for pattern in _patterns(column, values, column == schema.time)
        ]

    def remarks(self, method: int, link: Link, tried_curves: bool) -> list[str]:
        y, eta = self._sample.y[self._rows], self._sample.eta[self._rows, method]
        errors = np.log(y) - eta if link.log_target else link.family.response(y) - link.mean(eta)
        errors = errors.reshape(len(y), -1)
        if np.abs(errors).mean() <= 1e-6 * np.std(eta):  # What is left is rounding.
            return []
        shares = {
            name: _explained(errors[rows], bins, line) for name, rows, bins, line in self._patterns
        }
        clear = [name for name in shares if shares[name] > self._share]
        if not clear:
            return []
        shown = series(sorted(clear, key=lambda name: -shares[name])[:3])
        advice = "" if tried_curves else " Try --method additive."
        return [f"The residuals show {shown}, which a straight line misses.{advice}"]


def _patterns(
    column: Number, values: Floats, is_time: bool
) -> Iterator[tuple[str, Ints, Ints, Floats]]:
    """Each one's name, its rows, their bins, and their values as a unit vector."""
    # A missing cell is stored as the filler.
    rows = np.flatnonzero((values != column.filler) | (not column.missing))
    values, name = values[rows], repr(column.name)
    if len(rows) < 3 * _BINS or not np.ptp(values):
        return
    centred = (values - values.mean()) / np.abs(values - values.mean()).max()
    line = centred / np.linalg.norm(centred)
    if not is_time:  # Each block of time has a model of its own, and so a bias of its own.
        edges = np.quantile(values, np.arange(1, _BINS) / _BINS)
        bins = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
        yield f"a curve in {name}", rows, bins, line
    if column.kind == DATES:
        if np.ptp(values) > 366:
            yield f"a season in {name}", rows, (date_part(values, "season") // 31).astype(int), line
        yield f"a weekly pattern in {name}", rows, date_part(values, "weekday").astype(int), line
        yield f"a daily pattern in {name}", rows, (date_part(values, "hour") // 2).astype(int), line


def _explained(errors: Floats, bins: Ints, line: Floats) -> float:
    """The largest share that the bins explain of any column of errors, if chance would not."""
    errors = errors - errors.mean(axis=0) - np.outer(line, line @ errors)
    counts, best = np.bincount(bins), 0.0
    filled = counts > 0
    for own in errors.T:
        sums, squares = (np.bincount(bins, v)[filled] for v in (own, own**2))
        # Each bin is judged by its own spread, or outliers and fans would look like curves.
        statistic = np.sum(sums**2 / np.maximum(squares, math.ulp(0.0)))
        if statistic > len(sums) + _BEYOND_CHANCE:
            best = max(best, float(np.sum(sums**2 / counts[filled]) / squares.sum()))
    return best
