"""A straight-line model as the terms of an additive one, so that the same pictures serve both."""

import math
from typing import Any

import numpy as np

from shrinkage.additive.terms import AdditiveFunction, AdditiveTerm, Axis
from shrinkage.arrays import Floats
from shrinkage.sources.base import Block
from shrinkage.tables import Factor, Number
from shrinkage.tables.layout import Piece
from shrinkage.tables.spelling import DATES
from shrinkage.workflow.describe.effects import ColumnEffects, sources_of
from shrinkage.workflow.model import TableModel

_KNOTS = 33


def function_of(model: TableModel) -> AdditiveFunction:
    """Of a straight-line model, the terms are exact at their knots, and the intercepts are zero."""
    if model.contents.additive is not None:
        return model.contents.additive
    sources = sources_of(model)
    used = {name for source in sources for name in source.columns}
    columns = [column for column in model.schema.predictors if column.name in used]
    shares = _shares(model, [column for column in columns if isinstance(column, Number)])
    axes = {column.name: _axis(column, shares) for column in columns}
    terms = [_term(model, source, [axes[name] for name in source.columns]) for source in sources]
    return AdditiveFunction([0.0] * int(np.size(model.intercept)), terms)


def _knots(column: Number) -> Floats:
    return np.unique(np.linspace(column.low, column.high, 2 if column.binary else _KNOTS))


def _axis(column: Number | Factor, shares: dict[str, Floats]) -> Axis:
    if isinstance(column, Factor):
        own = np.append(column.counts, 0) / sum(column.counts)
        return Axis(column.name, None, True, tuple(range(len(column.counts))), tuple(own))
    part: Any = "trend" if column.kind == DATES else None
    return Axis(column.name, part, False, tuple(_knots(column)), tuple(shares.get(column.name, ())))


def _shares(model: TableModel, numbers: list[Number]) -> dict[str, Floats]:
    """The rows nearest to each knot, and the missing ones. A loaded model does not know them."""
    if model.training is None or not numbers:
        return {}
    design, layout = model.training.design, model.layout
    places = {(c.kind, *c.pieces): j for j, c in enumerate(layout.columns)}
    values = [places["number", Piece(column.name)] for column in numbers]
    gaps = {imputation.value: imputation.indicator for imputation in layout.imputations}

    def on_block(block: Block) -> Floats:
        x, counts = block.dense(), np.zeros((len(numbers), _KNOTS + 1))
        for own, column, j in zip(counts, numbers, values, strict=True):
            knots = _knots(column)
            slots = np.searchsorted((knots[1:] + knots[:-1]) / 2, x[:, j])
            if j in gaps:
                slots[x[:, gaps[j]] > 0] = len(knots)
            own += np.bincount(slots, block.weights, _KNOTS + 1)
        return counts

    counts: Any = design.problem.source.reduce(on_block, np.add, design.cells)
    return {
        column.name: own[: len(_knots(column)) + 1] / own.sum()
        for column, own in zip(numbers, counts, strict=True)
    }


def _term(model: TableModel, source: ColumnEffects, axes: list[Axis]) -> AdditiveTerm:
    grids = np.meshgrid(*(np.append(axis.knots, np.nan) for axis in axes), indexing="ij")
    at = dict(zip(source.columns, grids, strict=True))
    table, errors = np.zeros((*grids[0].shape, np.size(model.intercept))), []
    for row in source.rows:
        column, effect = model.layout.columns[row.position], row.effect
        if column.kind == "missing":
            values = np.isnan(sum(at[piece.source] for piece in column.pieces))
        else:
            values = math.prod(
                (at[name] - origin) ** power if level is None else at[name] == level
                for name, power, level, origin in column.pieces
            )
        # A missing number gets the mean, and so adds nothing.
        centred = np.nan_to_num(values - effect.mean)
        table[..., effect.of_class or 0] += effect.coefficient * centred
        if len(source.rows) == len(axes) == 1 and effect.std_error is not None:
            errors = np.abs(effect.std_error * centred).tolist()
    return AdditiveTerm(tuple(axes), table.ravel().tolist(), errors, source.size, len(source.rows))
