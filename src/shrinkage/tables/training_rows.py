"""Narrow a schema to what the training rows show, so that a test share has no say in a model.

The profile sees every row, since it must know the table before it can cut it. Levels, ranges and
missing cells that only the test rows have are then taken out again.
"""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from shrinkage.arrays import EPSILON, Floats
from shrinkage.tables.encoder import Encoder
from shrinkage.tables.folds import HELD_OUT, CrossedFolds, Folds
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.table import Table


def without_test_rows(schema: Schema, table: Table, folds: Folds | CrossedFolds) -> Schema:
    """One pass over the predictors."""
    plain = tuple(replace(c, missing=0) if isinstance(c, Number) else c for c in schema.predictors)
    flat = replace(schema, predictors=plain, degree=1, interactions=())
    columns = Encoder(flat).columns
    encoder = Encoder(flat, means=np.full(len(columns), np.nan))
    found = table.reduce(
        partial(_figures, encoder, folds),
        lambda a, b: np.hstack([np.minimum(a[:, :2], b[:, :2]), a[:, 2:] + b[:, 2:]]),
    )
    figures = {(c.pieces[0].source, c.pieces[0].level): found[j] for j, c in enumerate(columns)}
    narrowed = [
        _number(column, figures[column.name, None])
        if isinstance(column, Number)
        else _factor(column, figures, int(found[-1, 2]))
        for column in schema.predictors
    ]
    predictors = tuple(column for column in narrowed if column is not None)
    names = {column.name for column in predictors}
    return replace(
        schema,
        predictors=predictors,
        interactions=tuple(pair for pair in schema.interactions if names >= set(pair)),
        forced=tuple(name for name in schema.forced if name in names),
    )


def _figures(encoder: Encoder, folds: Folds | CrossedFolds, table: Table) -> Floats:
    """Of each column, and last a column of ones, over the training rows.

    The figures are the least value, minus the largest, and how many are 1, missing and not whole.
    """
    found = np.zeros((len(encoder.columns) + 1, 5))
    found[:, :2] = np.inf
    for encoded in encoder.batches(table):
        x = encoded.X[folds.assign(encoded.keys, encoded.times) != HELD_OUT]
        x = np.column_stack([x, np.ones(len(x))])
        found[:, :2] = np.fmin(found[:, :2], np.fmin.reduce([x, -x], axis=1, initial=np.inf).T)
        found[:, 2:] += np.sum([x == 1, np.isnan(x), np.floor(x) < x], axis=1).T
    return found


def _number(column: Number, figures: Floats) -> Number | None:
    low, negated, _, missing, fractions = figures.tolist()
    high = -negated
    if low > high or (high - low <= 4 * EPSILON * abs(high) and not missing):
        return None
    binary = not fractions and high - low == 1
    return replace(column, low=low, high=high, missing=int(missing), binary=binary)


def _factor(column: Factor, figures: dict[Any, Floats], n_rows: int) -> Factor | None:
    known = [figures.get((column.name, level)) for level in range(len(column.keys))]
    # One of two levels has no column of its own, and holds the remaining rows.
    rest = n_rows - sum(own[2] for own in known if own is not None)
    counts = [int(rest if own is None else own[2]) for own in known]
    if np.count_nonzero(counts) < 2:
        return None
    return replace(
        column,
        keys=tuple(compress(column.keys, counts)),
        levels=tuple(compress(column.levels, counts)),
        counts=tuple(filter(None, counts)),
    )
