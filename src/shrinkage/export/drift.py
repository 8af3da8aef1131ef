"""Whether a column of new rows still looks as it did in training, by what a model file holds.

A column has drifted only if the change is both too large for chance and large enough to matter.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.tables import Factor, Number
from shrinkage.tables.spelling import DATES
from shrinkage.text import figure
from shrinkage.workflow.model import TableModel

_STANDARD_ERRORS = 4.0
# What matters: in training deviations for a mean, and otherwise as a share of the rows.
_MEAN_SHIFT, _LEVEL_SHIFT, _SHARE_SHIFT = 0.25, 0.1, 0.05


@dataclass(frozen=True)
class Drift:
    """One column that the model reads.

    Attributes:
        changes: What has drifted, in words. It is empty if nothing has.
        shift: For a number, how far its mean moved, in training deviations, or None if the model
            does not hold its mean. For a factor, the share of rows that would have to change level.
        missing: The share of the new rows without a number.
        outside: The share beyond the training range, or with an unseen level.
    """

    name: str
    changes: tuple[str, ...]
    shift: float | None
    missing: float | None
    outside: float


class DriftTally:
    """Running sums of the new rows' columns. Means are weighted, as they were in training."""

    def __init__(self, model: TableModel, names: set[str]) -> None:
        self._columns = [column for column in model.schema.predictors if column.name in names]
        self._moments, self._n_trained = _training_moments(model), model.record.rows
        self._sums: dict[str, Any] = dict.fromkeys(names, 0.0)
        self._n_rows = 0

    def add(self, values: dict[str, Floats], weights: Floats) -> None:
        self._n_rows += len(weights)
        for column in self._columns:
            self._sums[column.name] += _sums(column, values[column.name], weights)

    def drifts(self) -> list[Drift]:
        return [
            self._of_factor(column) if isinstance(column, Factor) else self._of_number(column)
            for column in self._columns
        ]

    def _of_factor(self, column: Factor) -> Drift:
        unseen, *shares = self._sums[column.name] / self._n_rows
        now, before = np.array(shares), np.array(column.counts) / sum(column.counts)
        shift = (np.abs(now - before).sum() + unseen) / 2
        # The share of levels seen only once estimates how many new rows have an unseen one.
        expected = column.counts.count(1) / sum(column.counts)
        changes = [f"{unseen:.0%} unseen levels"] * self._differs(unseen, min(expected, unseen))
        # Chance alone moves about this share of the rows to other levels.
        by_chance = np.sqrt(before * (1 - before) * self._variance / (2 * math.pi)).sum()
        limit = max(_LEVEL_SHIFT, _STANDARD_ERRORS * math.sqrt(self._variance) / 2)
        if shift - unseen - by_chance > limit:
            k = int(np.abs(now - before).argmax())
            changes.append(f"{column.levels[k][:40]!r} went from {before[k]:.0%} to {now[k]:.0%}")
        return Drift(column.name, tuple(changes), float(shift), None, float(unseen))

    def _of_number(self, column: Number) -> Drift:
        gaps, beyond, weight, squared_weight, first, second = self._sums[column.name]
        missing, outside, shift, changes = gaps / self._n_rows, beyond / self._n_rows, None, []
        before, deviation = self._moments.get(column.name, (0.0, 0.0))
        if deviation and weight:
            now = column.low + first / weight
            shift = float((now - before) / deviation)
            spread = max(1.0, (second / weight - (first / weight) ** 2) / deviation**2)
            error = math.sqrt(spread * (squared_weight / weight**2 + 1 / self._n_trained))
            if abs(shift) > max(_MEAN_SHIFT, _STANDARD_ERRORS * error):
                changes.append(
                    f"the mean went from {_shown(column, before)} to {_shown(column, now)}"
                )
        if self._differs(outside, min(2 / (self._n_trained + 1), outside)):
            changes.append(f"{outside:.0%} outside the training range")
        if self._differs(missing, was := min(column.missing / self._n_trained, 1.0)):
            changes.append(f"missing cells went from {was:.0%} to {missing:.0%}")
        return Drift(column.name, tuple(changes), shift, float(missing), float(outside))

    @property
    def _variance(self) -> float:
        """That of the difference between the two tables' means, if each row has a variance of 1."""
        return 1 / self._n_rows + 1 / self._n_trained

    def _differs(self, now: float, before: float) -> bool:
        pooled = (now * self._n_rows + before * self._n_trained) / (self._n_rows + self._n_trained)
        error = math.sqrt(pooled * (1 - pooled) * self._variance)
        return bool(abs(now - before) > max(_SHARE_SHIFT, _STANDARD_ERRORS * error))


def _sums(column: Number | Factor, values: Floats, weights: Floats) -> Floats:
    if isinstance(column, Factor):  # Unseen levels come first.
        return np.bincount(values.astype(int) + 1, minlength=len(column.keys) + 1).astype(float)
    known = ~np.isnan(values)
    x, weights = values[known] - column.low, weights[known]
    beyond = np.count_nonzero((values < column.low) | (values > column.high))
    moments = [weights.sum(), weights @ weights, weights @ x, weights @ x**2]
    return np.array([len(values) - len(x), beyond, *moments])


def _training_moments(model: TableModel) -> dict[str, tuple[float, float]]:
    """The mean and deviation of each number that has a coefficient or a curve of its own."""
    moments = {}
    for position, effect in zip(model.contents.positions, model.effects, strict=True):
        if (column := model.layout.columns[position]).kind == "number":
            moments[column.pieces[0].source] = effect.mean, effect.deviation
    axes = [axis for term in model.terms for axis in term.axes if axis.part in (None, "trend")]
    for axis in sorted(axes, key=lambda axis: axis.size):  # The finest knots are the most exact.
        if not axis.is_levels and any(shares := axis.shares[:-1]):
            mean = np.average(axis.knots, weights=shares)
            variance = np.average((np.array(axis.knots) - mean) ** 2, weights=shares)
            moments[axis.column] = float(mean), math.sqrt(variance)
    return moments


def _shown(column: Number, value: float) -> str:
    return str(np.datetime64(math.floor(value), "D")) if column.kind == DATES else figure(value)
