"""Where powers and products are measured from, chosen so that held-out rows do not decide it.

A penalty treats (year − 1990)² differently from year², so the origin is part of the model. Test
rows have no say in it. In time order it comes from the first block, which is never scored. Shuffled
folds are all scored in turn, so it comes from a range that every training set covers.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.tables.encoder import Encoder
from shrinkage.tables.folds import CrossedFolds, Folds
from shrinkage.tables.layout import design_layout
from shrinkage.tables.schema import Number, Schema, origin_of
from shrinkage.tables.table import Table

# Nested cross-validation leaves this many folds out of a training set.
_LEFT_OUT = 2


def with_origins(schema: Schema, table: Table, folds: Folds | CrossedFolds) -> Schema:
    """One pass over the numbers that enter powers or products, if any do."""
    in_products = {name for pair in schema.interactions for name in pair}
    numbers = [
        column
        for column in schema.predictors
        if isinstance(column, Number) and (schema.degree > 1 or column.name in in_products)
    ]
    if not numbers:
        return schema
    positions = design_layout(schema).raw_positions
    encoder = Encoder(schema, [positions[column.name] for column in numbers])
    ends = table.reduce(partial(_ends, encoder, folds), lambda a, b: np.minimum(a, b))
    if schema.time is None:
        rank = min(_LEFT_OUT, (folds.count - 1) // 3)
        lows, highs = np.sort(ends, axis=0)[rank] * [[1], [-1]]
    else:
        lows, highs = ends[: folds.cells_per_fold].min(axis=0) * [[1], [-1]]
    moved = {}
    for column, low, high in zip(numbers, lows.tolist(), highs.tolist(), strict=True):
        origin = low if low == high else origin_of(low, high)
        if low <= high and not column.binary and origin != column.origin:
            moved[column.name] = replace(column, own_origin=origin)
    return replace(schema, predictors=tuple(moved.get(c.name, c) for c in schema.predictors))


def _ends(encoder: Encoder, folds: Folds | CrossedFolds, table: Table) -> Floats:
    """For each fold, the least of each column and of its negative: (folds, 2, columns)."""
    ends = np.full((folds.count, 2, len(encoder.columns)), np.inf)
    for encoded in encoder.batches(table):
        labels = folds.assign(encoded.keys, encoded.times)
        for fold in range(folds.count):
            x = encoded.X[labels == fold]
            ends[fold] = np.fmin(ends[fold], np.fmin.reduce([x, -x], axis=1, initial=np.inf))
    return ends
