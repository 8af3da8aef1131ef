"""Fit the additive model to a table: once without each scoring fold, and once to all its rows.

Each fit sees only its own training rows. A long table is sampled to choose the terms and their
penalties, and a few shared passes then refit the coefficients to every row.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from msgspec import structs

from shrinkage import tables
from shrinkage.additive.backfitting import Scratch
from shrinkage.additive.extrapolation import finished
from shrinkage.additive.features import Variable
from shrinkage.additive.fitting import Specification, backfit
from shrinkage.additive.lookups import lookups_of
from shrinkage.additive.observations import Observations
from shrinkage.additive.polishing import Polishing, Trial
from shrinkage.additive.terms import AdditiveFunction
from shrinkage.arrays import Floats, Ints
from shrinkage.families import GAUSSIAN
from shrinkage.problem.folds import Split
from shrinkage.tables.spelling import DATES
from shrinkage.threads import parallel_map
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.data.rows import Rows
from shrinkage.workflow.saved.record import Record

# A fit holds this many rows, or fewer where classes and columns would take over that many values.
SAMPLE_ROWS, _SAMPLE_VALUES = 80_000, 30_000_000
# A smaller table's fits are mostly Python, and two threads take half as long again as one.
_THREADED_CELLS = 60_000
_BLOCK_ROWS = 2**16
_FOLD_PASSES, _FINAL_PASSES = 3, 6


@dataclass(frozen=True, eq=False)
class _Reader:
    """Picks the raw columns out of a scan's rows. It holds no rows, so it can go to a worker."""

    places: dict[str, int]
    is_gaussian: bool
    has_groups: bool

    def __call__(self, rows: Rows, index: Ints) -> Observations:
        source = rows.source
        x = source.read(index, np.array(list(self.places.values())))
        # For squared loss the source has taken the logarithm and subtracted the offset already.
        offsets = None if self.is_gaussian else rows.offsets
        return Observations(
            dict(zip(self.places, x.T, strict=True)),
            source.y[index, 0],
            source.weights[index],
            np.zeros(len(index)) if offsets is None else offsets[index],
            rows.clusters[index].astype(float) if self.has_groups else None,
        )


def fit_additive(
    design: Design, splits: Sequence[Split], tick: Callable[[], None]
) -> list[AdditiveFunction]:
    """A model for each split, and then one of all the training rows. Each fit calls `tick`."""
    schema, positions = design.schema, design.layout.raw_positions
    columns = design.to_read(np.array(list(positions.values())))
    assert columns is not None
    places = {name: int(np.searchsorted(columns, j)) for name, j in positions.items()}
    read = _Reader(places, schema.family == GAUSSIAN, schema.groups is not None)
    specification, scratch = _specification(design), Scratch()
    sample, cells, ranges = _sample(design, read, columns)
    trained_on = [*(train for train, _ in splits), design.cells]

    def fit(train: Sequence[int]) -> AdditiveFunction | Polishing:
        rows = sample[np.flatnonzero(np.isin(cells, train))].without_repeats()
        model = backfit(rows, specification, scratch)
        function = lookups_of(model, with_errors=train is design.cells)
        tick()
        ratio = design.rows_in(train) / len(rows.y)
        return function if ratio == 1 else Polishing(model, function, ratio)

    # The largest goes first, so that the threads finish together.
    is_large = len(sample.y) * len(places) >= _THREADED_CELLS
    fits = parallel_map(fit, trained_on[::-1], np.inf if is_large else 0)[::-1]
    for count in range(_FINAL_PASSES):
        chosen = range(len(fits)) if count < _FOLD_PASSES else [len(fits) - 1]
        if polishing := [
            (own, trained_on[k]) for k in chosen if isinstance(own := fits[k], Polishing)
        ]:
            trials = [(own.trial(), train) for own, train in polishing]
            sums = design.scan(partial(_residual_sums, read, trials), _added, columns)
            for (own, _), total in zip(polishing, sums, strict=True):
                own.advance(total)

    time = None if schema.time is None else schema.time.name
    gains: dict[int, float] = {}  # By held-out cell: the loss saved by carrying the trend forward.
    functions = []
    for k, (fitted, train) in enumerate(zip(fits, trained_on, strict=True)):
        function = fitted.result() if isinstance(fitted, Polishing) else fitted
        y = ranges[list(train)] if specification.chooses_scale else None
        finish = partial(finished, function, y if y is None else y[np.isfinite(y)], time)
        # Only the folds inside a training set have a say in it.
        gain = sum(gains.get(cell, 0.0) for cell in train)
        functions.append(finish(gain > 0 if gain else None))
        if time is not None and k < len(splits):
            held = sample[np.flatnonzero(np.isin(cells, splits[k][1]))]
            flat, carried = (_loss(finish(carries), held, schema) for carries in (False, True))
            gains[splits[k][1][0]] = flat - carried
    return functions


def additive_record(of_mean: Record, function: AdditiveFunction) -> Record:
    """From the record of the mean, which was fitted to the same rows."""
    complexity = {"terms": float(len(function.terms)), "df": function.df}
    return structs.replace(of_mean, nested=True, complexity=complexity)


def _specification(design: Design) -> Specification:
    schema, profile, options = design.schema, design.profile, design.options
    variables = [
        Variable(
            column.name,
            is_levels=isinstance(column, tables.Factor),
            is_date=isinstance(column, tables.Number) and column.kind == DATES,
            is_straight=column.name in profile.straight,
            is_kept=column.name in (*schema.forced, *options.lines),
            is_curved=column.name in options.curves,
        )
        for column in schema.predictors
    ]
    interactions = () if options.interactions is True else schema.interactions
    return Specification(
        variables,
        schema.family,
        interactions if profile.pairs is None else profile.pairs,
        finds_pairs=profile.pairs is None,
        chooses_scale=schema.family == GAUSSIAN and not (schema.log_target or schema.offset),
    )


def _sample(design: Design, read: _Reader, columns: Ints) -> tuple[Observations, Ints, Floats]:
    """The same rows however the table is cut, their cells, and the target's range in each cell."""
    width = (200 + 5 * len(read.places)) * int(np.prod(design.schema.family.shape))
    share = np.clip(_SAMPLE_VALUES / width, 5_000, SAMPLE_ROWS) / design.profile.used_rows
    n_cells = len(design.cells)

    def on_rows(rows: Rows) -> list[tuple[Observations, Ints, Ints, Floats]]:
        source, ranges = rows.source, np.full((n_cells, 2), np.nan)
        index = source.rows_in(range(n_cells))
        np.fmin.at(ranges[:, 0], source.cells[index], source.y[index, 0])
        np.fmax.at(ranges[:, 1], source.cells[index], source.y[index, 0])
        # A cell of few rows is taken whole, or a training set could have none.
        index = index[rows.sampled(share)[index] | is_small[source.cells[index]]]
        part = read(rows, index), source.cells[index], rows.rows[index], ranges
        return [part] if len(index) else []

    is_small = np.array([design.rows_in([cell]) * share < 50 for cell in design.cells])
    parts, cells, numbers, ranges = zip(*design.scan(on_rows, operator.add, columns), strict=True)
    order = np.argsort(np.concatenate(numbers))
    lows, highs = np.fmin.reduce(ranges)[:, 0], np.fmax.reduce(ranges)[:, 1]
    sample = Observations.joined(parts)[order]
    return sample, np.concatenate(cells)[order], np.column_stack([lows, highs])


def _residual_sums(
    read: _Reader, trials: Sequence[tuple[Trial, Sequence[int]]], rows: Rows
) -> list[Floats]:
    def summed(index: Ints) -> list[Floats]:
        block, cells = read(rows, index), rows.source.cells[index]
        return [trial.residual_sums(block, np.isin(cells, train)) for trial, train in trials]

    index = rows.source.rows_in(sorted({cell for _, train in trials for cell in train}))
    blocks = np.array_split(index, 2 * (1 + len(index) // (2 * _BLOCK_ROWS)))
    zeros = [np.zeros_like(trial.cells) for trial, _ in trials]
    return reduce(_added, parallel_map(summed, filter(len, blocks)), zeros)


def _added(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return list(map(operator.add, first, second))


def _loss(function: AdditiveFunction, rows: Observations, schema: tables.Schema) -> float:
    eta = (function.linear(rows.columns, len(rows.y)).T + rows.offsets).T
    return float(rows.weights @ schema.family.deviance(rows.y, eta))
