"""Which folds hold each class. A fit needs every class, or for counts one that is not zero."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Mask
from shrinkage.errors import InputError
from shrinkage.workflow.rows import Rows

# Nested cross-validation leaves two folds out of a training set.
_LEAST_FOLDS = 3


def support_by_cell(schema: tables.Schema, n_cells: int, scan: Callable[..., Any]) -> Mask:
    """(cells, classes), from one pass. Refuses a class that cross-validation cannot learn."""

    def count(rows: Rows) -> Floats:
        index = rows.source.rows_in(None)
        shares = schema.family.response(rows.y[index])
        if schema.family_name == "binomial":
            shares = np.column_stack([1 - shares, shares])
        present = np.atleast_2d(shares.T > 0)
        return np.array(
            [np.bincount(rows.source.cells[index], own, n_cells + 1) for own in present]
        )

    counts = scan(count, operator.add, np.zeros(1, np.intp))[:, :n_cells]
    for k, own in enumerate(counts):
        if (n_folds := np.count_nonzero(own)) < min(_LEAST_FOLDS, n_cells):
            raise InputError(_too_rare(schema, k, int(own.sum()), int(n_folds)))
    return counts.T > 0


def _too_rare(schema: tables.Schema, position: int, n_rows: int, n_folds: int) -> str:
    labels = schema.class_values
    what = "is above zero" if labels is None else f"is {labels[position]!r}"
    where = f"in only {n_rows:,} training row{'s' * (n_rows != 1)}"
    if n_rows >= _LEAST_FOLDS:
        where += f", which --time or --groups puts in {n_folds} fold{'s' * (n_folds != 1)}"
    remedy = "Add such rows"
    if labels is not None and len(labels) > 2:
        remedy = (
            f"Merge the class with another, or leave its rows out with --missing "
            f"{str(labels[position])!r}"
        )
    return (
        f"The target {schema.target.name!r} {what} {where}, and cross-validation needs it in "
        f"{_LEAST_FOLDS} folds. {remedy}."
    )
