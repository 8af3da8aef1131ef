"""Score every method's models in the target's own units, in one pass over the rows."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.families import GAUSSIAN
from shrinkage.problem.folds import Split
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.data.rows import PERIODS, Rows
from shrinkage.workflow.evaluation.retransformation import fitted_links
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.predictor import Predictor, Stack

SAMPLE_ROWS = 50_000
_FEW_CLASSES = 10  # More make the sample smaller in proportion.
WORST_ROWS = 5
# The measures of a row's error. The loss is the deviance, which is the squared error for numbers.
LOSS, SQUARED, ABSOLUTE, MISSED = range(4)


def measures(link: Link, y: Floats, eta: Floats) -> list[Floats]:
    """Each row's loss, squared and absolute error, and for classes whether it is missed."""
    family, predicted = link.family, link.mean(eta)
    errors = np.abs(family.response(y) - predicted)
    squared = errors**2
    if not family.is_classifier:
        return [squared if family == GAUSSIAN else family.deviance(y, eta), squared, errors]
    # As in scikit-learn, no probability counts as less than the rounding error.
    loss = np.minimum(family.deviance(y, eta), -2 * np.log(EPSILON))
    if family.shape:
        return [loss, squared.sum(axis=1), errors.sum(axis=1) / 2, predicted.argmax(axis=1) != y]
    return [loss, squared, errors, np.where(predicted > 0.5, 1 - y, y)]


@dataclass(frozen=True, eq=False)
class Errors:
    """Weighted sums over some rows. y is measured from a fixed centre, to avoid cancellation.

    `sums` is (methods, measures).
    """

    count: int = 0
    weight: float = 0.0
    y: Any = 0.0
    y_squared: float = 0.0
    sums: Any = 0.0

    @staticmethod
    def of(centred: Floats, by_method: Sequence[Sequence[Floats]], weights: Floats) -> "Errors":
        sums = np.array([[weights @ measure for measure in own] for own in by_method])
        squares = float(np.sum(weights @ centred**2))
        return Errors(len(weights), float(weights.sum()), weights @ centred, squares, sums)

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*map(operator.add, vars(self).values(), vars(other).values()))

    def mean(self, method: int, measure: int) -> float:
        return float(self.sums[method, measure] / self.weight)

    def r2(self, method: int) -> float | None:
        total = self.y_squared - np.sum(self.y**2) / self.weight
        varies = total > 1e-14 * self.y_squared
        return float(1 - self.sums[method, SQUARED] / total) if varies else None


class HeldOut(NamedTuple):
    """A bounded sample of the held-out rows. `eta` is (rows, methods[, classes]).

    `watched` holds the few design columns in which the residuals are searched for a curve.
    """

    rows: Ints
    y: Floats
    weights: Floats
    clusters: Ints
    times: Floats
    watched: Floats
    eta: Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the scoring pass keeps.

    Attributes:
        by_cluster: Each cluster's held-out weight, then each method's weighted loss.
        by_period: The same for each short run of time; zero unless the rows have times.
        worst: (methods, 2, rows): the largest weighted losses, and those rows' numbers.
        n_bounded: For each method, the held-out rows whose linear predictor was bounded.
    """

    train: Errors
    held_out: Errors
    by_cluster: Floats
    by_period: Floats
    n_bounded: Ints
    worst: Floats
    samples: list[HeldOut]

    def __add__(self, other: "Tally") -> "Tally":
        worst = np.concatenate([self.worst, other.worst], axis=2)
        order = np.argsort(-worst[:, :1], kind="stable")[..., :WORST_ROWS]
        return Tally(
            self.train + other.train,
            self.held_out + other.held_out,
            self.by_cluster + other.by_cluster,
            self.by_period + other.by_period,
            self.n_bounded + other.n_bounded,
            np.take_along_axis(worst, order, axis=2),
            self.samples + other.samples,
        )

    def sample(self) -> HeldOut:
        """In the table's order."""
        joined = [np.concatenate(parts) for parts in zip(*self.samples, strict=True)]
        order = np.argsort(joined[0])
        return HeldOut(*(values[order] for values in joined))


@dataclass(frozen=True, eq=False)
class Scorer:
    """`stacks` and `links` have an entry for each split, and last one for all the training rows."""

    splits: Sequence[Split]
    cells: Sequence[int]
    stacks: Sequence[Stack]
    links: Sequence[Sequence[Link]]
    centre: float
    n_clusters: int
    sample_share: float
    watched: Ints  # places among the columns that are read

    def errors(self, y: Floats, weights: Floats, linear: Floats, offsets: Floats | None) -> Errors:
        """Of the final models, given their linear predictors."""
        pairs = zip(self.links[-1], linear, strict=True)
        by_method = [measures(link, y, link.eta(own, offsets)) for link, own in pairs]
        return Errors.of(self._centred(y), by_method, weights)

    def _centred(self, y: Floats) -> Floats:
        return self.links[-1][0].family.response(y) - self.centre

    def __call__(self, rows: Rows) -> Tally:
        n_methods, train = len(self.links[-1]), Errors()
        for index, x in rows.blocks(self.cells):
            y, weights, offsets = rows.outcomes(index)
            train += self.errors(y, weights, self.stacks[-1].linear(x), offsets)
        total, sampled = Errors(), rows.sampled(self.sample_share)
        losses = np.zeros((1 + n_methods, len(rows.y)))
        n_bounded, samples = np.zeros(n_methods, int), []
        times = np.zeros(len(rows.y)) if rows.times is None else rows.times
        for (_, held), stack, links in zip(self.splits, self.stacks, self.links, strict=False):
            for index, x in rows.blocks(held):
                y, weights, offsets = rows.outcomes(index)
                linear = stack.linear(x)
                etas = [link.eta(own, offsets) for link, own in zip(links, linear, strict=True)]
                by_method = [measures(link, y, eta) for link, eta in zip(links, etas, strict=True)]
                total += Errors.of(self._centred(y), by_method, weights)
                losses[:, index] = [weights, *(weights * own[LOSS] for own in by_method)]
                n_bounded += list(map(Link.n_bounded, links, linear))
                keep = sampled[index]
                facts = rows.rows[index], y, weights, rows.clusters[index], times[index]
                watched = x[np.flatnonzero(keep)[:, None], self.watched]
                eta = np.stack([own[keep] for own in etas], axis=1)
                samples.append(HeldOut._make([*(values[keep] for values in facts), watched, eta]))
        by_cluster: Any = np.array([np.bincount(rows.clusters, v, self.n_clusters) for v in losses])
        by_period = np.zeros((len(losses), PERIODS))
        if rows.periods is not None:
            by_period[:] = [np.bincount(rows.periods, own, PERIODS) for own in losses]
        worst = np.array([_largest(own, rows.rows) for own in losses[1:]])
        return Tally(train, total, by_cluster, by_period, n_bounded, worst, samples)


def _largest(losses: Floats, rows: Ints) -> list[Any]:
    top = np.argpartition(losses, max(len(losses) - WORST_ROWS, 0))[-WORST_ROWS:]
    top = top[np.argsort(-losses[top])]
    return [losses[top], rows[top]]


def score_rows(
    design: Design,
    splits: Sequence[Split],
    predictors: Sequence[Sequence[Predictor]],
    links: Sequence[Link],
    watched: Ints,
) -> tuple[Scorer, Tally]:
    """Score each split's predictors on its held-out rows, and the last ones on all training rows.

    They read the design's columns as stored. `links` has one for each method.
    """
    needed = [watched, *(own.columns for row in predictors for own in row)]
    columns = design.to_read(np.concatenate(needed))
    held = np.arange(len(design.layout.columns)) if columns is None else columns
    stacks = [Stack(row, held) for row in predictors]
    trained_on = [*(train for train, _ in splits), design.cells]
    fitted = fitted_links(design, links, stacks, trained_on, columns)
    baseline = fitted[-1][0].mean(stacks[-1].linear(np.zeros((1, len(held))))[0])
    n_classes = int(np.prod(design.schema.family.shape))
    share = SAMPLE_ROWS * min(1, _FEW_CLASSES / n_classes) / design.profile.used_rows
    n_clusters, places = design.encoding.n_clusters, np.searchsorted(held, watched)
    scorer = Scorer(splits, design.cells, stacks, fitted, baseline[0], n_clusters, share, places)
    return scorer, design.scan(scorer, operator.add, columns)
