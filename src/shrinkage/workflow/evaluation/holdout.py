"""Score the final models on rows that took no part in training."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.evaluation.scoring import Errors, Scorer
from shrinkage.workflow.saved.predictor import Line, Predictor, Stack


class Holdout:
    """The `--test` table, or without one the `--test-size` share of the design's own.

    Either is read as new rows are. It is opened before any fitting, so a mistake costs no time.
    """

    def __init__(self, design: Design, means: Floats, data: Any) -> None:
        self._design, self._is_share = design, data is None
        fillers = np.append(means, np.zeros(len(design.layout.raw)))
        self._columns = np.arange(len(fillers))
        self.table = design.table
        self._encoder = tables.Encoder(design.schema, self._columns, fillers)
        if data is not None:
            self.table, self._encoder = self._encoder.open(data, design.options)

    def score(self, scorer: Scorer, predictors: Sequence[Predictor]) -> tuple[Errors, list[str]]:
        """The errors of each method's final model, and the notices."""
        design, schema = self._design, self._design.schema
        stack = Stack(predictors, self._columns)
        folds = design.encoding.folds if self._is_share else None
        total, surprises = self.table.reduce(
            partial(_score, self._encoder, folds, scorer, stack),
            lambda a, b: (a[0] + b[0], a[1].merge(b[1])),
        )
        count = total.count
        if self._is_share:
            share = count / (count + design.rows_in(design.cells))
            notice = f"The test scores come from {count:,} rows ({share:.0%}), which no model is "
            return total, [notice + "fitted to."] * bool(count)
        if not total.weight:
            raise InputError(f"The --test table has no row with a {schema.target.name!r}.")
        notices = [f"The test scores come from the {count:,} test rows that have a target."]
        if (column := schema.weights) and column.name not in self.table.header:
            notices.append(f"The test table has no {column.name!r}, so its rows count equally.")
        found = surprises.notices(is_filled=all(isinstance(own, Line) for own in predictors))
        return total, notices + [f"In the test table: {text}" for text in found]


def _score(
    encoder: tables.Encoder, folds: Any, scorer: Scorer, stack: Stack, table: tables.Table
) -> tuple[Errors, tables.Surprises]:
    total, surprises = Errors(), tables.Surprises()
    for part in encoder.batches(table):
        assert part.y is not None
        surprises.add(part)
        weights = np.ones(len(part.y)) if part.weights is None else part.weights
        rows = weights > 0
        if folds is not None:
            rows &= folds.assign(part.keys, part.times) == tables.HELD_OUT
        offsets = None if part.offsets is None else part.offsets[rows]
        total += scorer.errors(part.y[rows], weights[rows], stack.linear(part.X[rows]), offsets)
    return total, surprises
