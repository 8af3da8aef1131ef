"""Score the final models on rows that took no part in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.workflow.design import Design
from shrinkage.workflow.scoring import Errors, Lines, Scorer


class Holdout:
    """The `--test` table. It is opened before any fitting, so that a mistake costs no time."""

    def __init__(self, design: Design, gram: Gram, data: Any) -> None:
        self._schema = design.schema
        encoder = tables.Encoder(design.schema, None, gram.means)
        self.table, self._encoder = encoder.open(data, design.options)

    def score(self, scorer: Scorer, coefs: Sequence[Floats]) -> tuple[Errors, list[str]]:
        """The errors of each method's final coefficients, and the notices."""
        lines = Lines(np.column_stack(coefs), scorer.models[-1].intercepts)
        total, surprises, count = None, tables.Surprises(), 0
        for part in self._encoder.batches(self.table):
            assert part.y is not None
            surprises.add(part)
            weights = np.ones(len(part.y)) if part.weights is None else part.weights
            predictions = scorer.predictions(lines.fitted(part.X), -1)
            errors = Errors.of(part.y, predictions, weights, scorer.centre)
            total, count = errors if total is None else total + errors, count + len(part.y)
        if total is None or not total.weight:
            raise InputError(f"The --test table has no row with a {self._schema.target.name!r}.")
        notices = [f"The test scores come from the {count:,} test rows that have a target."]
        if (column := self._schema.weights) and column.name not in self.table.header:
            notices.append(f"The test table has no {column.name!r}, so its rows count equally.")
        return total, notices + [f"In the test table: {text}" for text in surprises.notices()]
