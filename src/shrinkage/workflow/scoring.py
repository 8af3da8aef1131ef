"""Score every method's models in the target's own units, in one pass over the rows.

A log target takes one more pass first, for Duan's smearing factor of each model: the mean of
exp(residual) over that model's own training rows.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.folds import Split
from shrinkage.results import Path
from shrinkage.sources.base import BLOCK_VALUES, as_slice
from shrinkage.tables.sample import scramble
from shrinkage.workflow.design import Design
from shrinkage.workflow.record import TIE, Score
from shrinkage.workflow.rows import Rows

SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Lines:
    """Several methods' models from one training set, over the stored columns."""

    coefs: Floats  # (columns, methods)
    intercepts: Floats

    @staticmethod
    def of(paths: Sequence[Path], columns: Ints | None) -> "Lines":
        coefs = np.column_stack([path.coefs[0] for path in paths])
        intercepts = np.array([path.intercepts[0] for path in paths])
        return Lines(coefs if columns is None else coefs[columns], intercepts)

    def fitted(self, x: Floats) -> Floats:
        # Stored by method: NumPy is slow along a short axis.
        return (self.coefs.T @ x.T).T + self.intercepts


@dataclass(frozen=True, eq=False)
class Errors:
    """Weighted sums over some rows. y is measured from a fixed centre, to avoid cancellation."""

    weight: float
    y: float
    y_squared: float
    squared: Floats
    absolute: Floats

    @staticmethod
    def of(y: Floats, predictions: Floats, weights: Floats, centre: float) -> "Errors":
        errors, y = np.abs(y[:, None] - predictions), y - centre
        sums = float(weights.sum()), float(weights @ y), float(weights @ y**2)
        return Errors(*sums, weights @ errors**2, weights @ errors)

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*map(operator.add, vars(self).values(), vars(other).values()))

    def summary(self, method: int) -> tuple[float, float, float | None]:
        """RMSE, MAE and R²."""
        total = self.y_squared - self.y**2 / self.weight
        r2 = float(1 - self.squared[method] / total) if total > 1e-14 * self.y_squared else None
        return (
            float(np.sqrt(self.squared[method] / self.weight)),
            float(self.absolute[method] / self.weight),
            r2,
        )


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the scoring pass keeps.

    Attributes:
        by_cluster: Each cluster's held-out weight, then each method's weighted squared error.
        sample: For a bounded sample of held-out rows: the row's number, its target, and each
            method's out-of-fold fitted value (of the logarithm, for a log target).
    """

    train: Errors
    held_out: Errors
    test: Errors
    by_cluster: Floats
    sample: Floats

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.train + other.train,
            self.held_out + other.held_out,
            self.test + other.test,
            self.by_cluster + other.by_cluster,
            np.vstack([self.sample, other.sample]),
        )


@dataclass(frozen=True, eq=False)
class Scorer:
    """`models` has one entry for each split, and last the models of all the training rows."""

    splits: Sequence[Split]
    models: Sequence[Lines]
    test_cell: int
    smearing: Floats | None  # (models, methods), for a log target
    centre: float
    n_clusters: int
    sample_share: float

    def predictions(self, fitted: Floats, model: int) -> Floats:
        if self.smearing is None:
            return fitted
        # A wild extrapolation must count as a huge error, not overflow.
        return np.exp(np.minimum(fitted, np.log(self.centre) + 100)) * self.smearing[model]

    def __call__(self, rows: Rows) -> Tally:
        source, n_methods = rows.source, len(self.models[-1].intercepts)
        final = np.empty((source.n_rows, n_methods), order="F")
        held_out = np.full_like(final, np.nan)
        predicted = np.zeros_like(final)
        for index, x in _blocks(rows, None):
            final[index] = self.predictions(self.models[-1].fitted(x), -1)
        for model, (_, test) in enumerate(self.splits):
            for index, x in _blocks(rows, test):
                held_out[index] = self.models[model].fitted(x)
                predicted[index] = self.predictions(held_out[index], model)

        def errors(index: Ints, predictions: Floats) -> Errors:
            run = as_slice(index)
            return Errors.of(rows.y[run], predictions[run], source.weights[run].copy(), self.centre)

        scored = np.flatnonzero(~np.isnan(held_out[:, 0]))
        run = as_slice(scored)
        weights, y = source.weights[scored], rows.y[run]
        losses = [weights, *(weights * (y - predicted[run].T) ** 2)]
        by_cluster = [np.bincount(rows.clusters[run], loss, self.n_clusters) for loss in losses]
        sampled = scored[scramble(~rows.rows[scored]) <= self.sample_share * 2.0**64]
        sampled = sampled[np.argsort(rows.rows[sampled])]
        return Tally(
            errors(source.rows_in(range(self.test_cell)), final),
            errors(scored, predicted),
            errors(source.rows_in([self.test_cell]), final),
            np.array(by_cluster),
            np.column_stack([rows.rows[sampled], rows.y[sampled], held_out[sampled]]),
        )


def score_rows(
    design: Design, splits: Sequence[Split], solutions: Sequence[Sequence[Path]], centre: float
) -> tuple[Scorer, Tally]:
    """Score each split's solutions, and last those of all the training rows.

    `centre` is the training mean of the target that was fitted.
    """
    trained_on = [*(train for train, _ in splits), design.cells]
    stored = [
        [design.problem.for_stored_rows(path, cells) if len(path.columns) else path for path in own]
        for own, cells in zip(solutions, trained_on, strict=True)
    ]
    columns = design.to_read(np.concatenate([path.columns for own in stored for path in own]))
    models = [Lines.of(own, columns) for own in stored]
    smearing = None
    if design.schema.log_target:
        summing = _smearing_sums(models, trained_on, design.test_cell + 1)
        sums = design.scan(summing, operator.add, columns)
        smearing, centre = sums[:, 1:] / sums[:, :1], float(np.exp(centre))
    share = SAMPLE_ROWS / design.profile.used_rows
    scorer = Scorer(
        splits, models, design.test_cell, smearing, centre, design.encoding.n_clusters, share
    )
    return scorer, design.scan(scorer, operator.add, columns)


def scores_from(
    tally: Tally, test: Errors, methods: Sequence[str], kept: Sequence[int]
) -> list[Score]:
    """One for each method, the mean first. Standard errors treat the clusters as independent."""
    if not tally.held_out.weight:
        raise InputError("No held-out row has a positive weight. Check --weights.")
    weights, losses = tally.by_cluster[0], tally.by_cluster[1:]
    count, total = int(np.count_nonzero(weights)), weights.sum()

    def standard_error(loss: Floats) -> float:
        deviations = loss - weights * loss.sum() / total
        return float(np.hypot.reduce(deviations) * np.sqrt(count / max(count - 1, 1)) / total)

    def beats_mean(own: Floats) -> bool:
        """One far-out row swells the standard error of squares even if it is a clear win too."""
        squared, absolute = losses[0] - own, np.sqrt(weights) * (np.sqrt(losses[0]) - np.sqrt(own))
        return bool(squared.sum() > 1e-9 * losses[0].sum()) and any(
            gain.sum() / total > TIE * standard_error(gain) for gain in (squared, absolute)
        )

    rmses = np.sqrt(losses.sum(axis=1) / total)
    # Methods that differ only by rounding tie, and the first in the list wins.
    best = int(np.argmax(rmses <= rmses.min() * (1 + 1e-9) + 1e-12 * rmses[0]))
    scores = []
    for k, method in enumerate(methods):
        rmse, mae, r2 = tally.held_out.summary(k)
        on_test: tuple[Any, Any, Any] = test.summary(k) if test.weight else (None, None, None)
        scores.append(
            Score(
                method,
                tally.train.summary(k)[0],
                rmse,
                standard_error(losses[k]) / (2 * rmse or 1.0),
                mae,
                r2,
                max(float(rmses[k] - rmses[best]), 0.0),
                standard_error(losses[k] - losses[best]) / float(rmses[k] + rmses[best] or 1.0),
                kept[k],
                *on_test,
                beats_mean(losses[k]),
            )
        )
    return scores


def _smearing_sums(
    models: Sequence[Lines], trained_on: Sequence[Sequence[int]], n_cells: int
) -> Callable[[Rows], Any]:
    trains = np.array([np.isin(np.arange(n_cells), cells) for cells in trained_on])

    def sums(rows: Rows) -> Floats:
        """For each model: its training weight, then each method's weighted Σ exp(residual)."""
        source, total = rows.source, np.zeros((len(models), 1 + len(models[0].intercepts)))
        for index, x in _blocks(rows, None):
            for k, model in enumerate(models):
                inside = trains[k, source.cells[index]]
                weights = source.weights[index][inside]
                residuals = (source.y[index] - model.fitted(x))[inside]
                total[k] += np.append(weights.sum(), weights @ np.exp(residuals))
        return total

    return sums


def _blocks(rows: Rows, cells: Sequence[int] | None) -> Iterator[tuple[slice | Ints, Floats]]:
    index = rows.source.rows_in(cells)
    height = max(64, BLOCK_VALUES // rows.source.n_columns)
    for top in range(0, len(index), height):
        block = index[top : top + height]
        yield as_slice(block), rows.source.read(block, None)
