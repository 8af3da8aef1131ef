"""Which folds hold each class. A fit needs every class, or for counts one that is not zero."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats, Mask
from shrinkage.errors import InputError
from shrinkage.workflow.data.rows import Rows

# Nested cross-validation leaves two folds out of a training set.
_LEAST_FOLDS = 3


class Support(NamedTuple):
    """Where the classes are.

    Attributes:
        by_cell: (cells, classes): whether the cell has a row of the class.
        separating: The indicators of missing cells whose rows lack a class. Without a penalty their
            coefficients would be infinite.
    """

    by_cell: Mask
    separating: list[int]


def support_of(schema: tables.Schema, n_cells: int, scan: Callable[..., Any]) -> Support:
    """Count the classes in one pass, and refuse one that is too rare for cross-validation."""
    if not schema.has_strata:
        return Support(np.ones((n_cells, 0), bool), [])
    layout = tables.design_layout(schema)
    indicators = [j for j, column in enumerate(layout.columns) if column.kind == "missing"]
    columns = np.union1d(indicators, [0]).astype(np.intp)

    def count(rows: Rows) -> Floats:
        """Of each class, the rows in each cell and then under each indicator."""
        index = rows.source.rows_in(range(n_cells))
        shares = schema.family.response(rows.y[index])
        if schema.family_name == "binomial":
            shares = np.column_stack([1 - shares, shares])
        present = np.atleast_2d(shares.T > 0)
        is_whole = rows.source.n_columns > len(columns)  # Rows in memory hold every column.
        marked = rows.source.read(index, columns if is_whole else None)
        in_cells = [np.bincount(rows.source.cells[index], own, n_cells) for own in present]
        return np.hstack([in_cells, present @ marked[:, len(columns) - len(indicators) :]])

    counts, marked = np.hsplit(scan(count, operator.add, columns), [n_cells])
    for k, own in enumerate(counts):
        if (n_folds := np.count_nonzero(own)) < min(_LEAST_FOLDS, n_cells):
            raise InputError(_too_rare(schema, k, int(own.sum()), int(n_folds)))
    separating = [j for j, own in zip(indicators, marked.T, strict=True) if not own.all()]
    return Support(counts.T > 0, separating)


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
