"""Narrow a schema to what the training rows show, so that a test share has no say in a model.

The profile sees every row, since it must know the table before it can cut it. Levels, ranges and
missing cells that only the test rows have are then taken out again.
"""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.tables.encoder import Encoder
from shrinkage.tables.folds import HELD_OUT, CrossedFolds, Folds
from shrinkage.tables.layout import design_layout
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.table import Table


def without_test_rows(schema: Schema, table: Table, folds: Folds | CrossedFolds) -> Schema:
    """The narrowed schema. It takes one pass over the predictors."""
    encoder = Encoder(schema, list(design_layout(schema).raw_positions.values()))
    ends, counts = table.reduce(
        partial(_figures, encoder, folds),
        lambda a, b: (np.minimum(a[0], b[0]), list(map(np.add, a[1], b[1]))),
    )
    narrowed = [
        _number(column, own, tally)
        if isinstance(column, Number)
        else _factor(column, tally.tolist())
        for column, own, tally in zip(schema.predictors, ends, counts, strict=True)
    ]
    predictors = tuple(column for column in narrowed if column is not None)
    names = {column.name for column in predictors}
    return replace(
        schema,
        predictors=predictors,
        interactions=tuple(pair for pair in schema.interactions if names >= set(pair)),
        forced=tuple(name for name in schema.forced if name in names),
    )


def _figures(
    encoder: Encoder, folds: Folds | CrossedFolds, table: Table
) -> tuple[Floats, list[Ints]]:
    """Over the training rows, each predictor's least value and minus its largest, and its counts.

    Those are of a factor's levels, or of a number's cells that are missing and that are not whole.
    """
    predictors = encoder.schema.predictors
    ends = np.full((len(predictors), 2), np.inf)
    counts = [np.zeros(len(c.keys) if isinstance(c, Factor) else 2, int) for c in predictors]
    for encoded in encoder.batches(table):
        x = encoded.X[folds.assign(encoded.keys, encoded.times) != HELD_OUT]
        ends = np.fmin(ends, np.fmin.reduce([x, -x], axis=1, initial=np.inf).T)
        for column, values, own in zip(predictors, x.T, counts, strict=True):
            if isinstance(column, Factor):
                own += np.bincount(values[values >= 0].astype(int), minlength=len(own))
            else:
                own += np.isnan(values).sum(), (np.floor(values) < values).sum()
    return ends, counts


def _number(column: Number, ends: Floats, counts: Ints) -> Number | None:
    (low, negated), (missing, fractions) = ends.tolist(), counts.tolist()
    high = -negated
    if low > high or (high - low <= 4 * EPSILON * abs(high) and not missing):
        return None
    binary = not fractions and high - low == 1
    return replace(column, low=low, high=high, missing=int(missing), binary=binary)


def _factor(column: Factor, counts: list[int]) -> Factor | None:
    if np.count_nonzero(counts) < 2:
        return None
    return replace(
        column,
        keys=tuple(compress(column.keys, counts)),
        levels=tuple(compress(column.levels, counts)),
        counts=tuple(filter(None, counts)),
    )
