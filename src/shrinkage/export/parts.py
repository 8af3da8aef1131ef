"""Any model as an intercept plus one part for each term. Explanations and SQL both start here.

A part looks a value up in a table, and multiplies it by powers of numbers. That covers every term:

    a number's coefficient      no axis, and one power
    a factor's levels           one axis of levels
    a product                   two axes or powers, in any mix
    an additive curve or pair   one axis or two, read between their knots
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from shrinkage.additive.terms import Axis, ColumnValues, Locator, interpolate
from shrinkage.arrays import Floats
from shrinkage.tables import Factor
from shrinkage.tables.layout import Piece
from shrinkage.workflow.model import TableModel


@dataclass(frozen=True, eq=False)
class TermPart:
    """Each array has a last axis of classes, which has length 1 unless there are three or more.

    Attributes:
        table: It has an axis for each of `axes`.
        mean: The part's average over the training rows.
        fill: Its value where a number is missing or a level unseen. It is None if the last slot of
            each axis holds that value.
    """

    name: str
    axes: tuple[Axis, ...]
    table: Floats
    mean: Floats
    powers: tuple[Piece, ...] = ()
    fill: Floats | None = None

    def values(self, columns: ColumnValues, locator: Locator) -> Floats:
        """(rows, classes)."""
        slots = [locator(axis) for axis in self.axes]
        values = interpolate(self.table, slots) if slots else self.table
        for piece in self.powers:
            values = values * (columns[piece.source][:, None] - piece.origin) ** piece.power
        return values if self.fill is None else np.where(np.isnan(values), self.fill, values)


@dataclass(frozen=True, eq=False)
class Formula:
    """The sum of the intercepts and the parts, held to `bounds`, and exponentiated if `is_log`.

    The model's `Link` takes over from there.
    """

    intercepts: Floats
    parts: list[TermPart]
    bounds: tuple[float, float] | None = None
    is_log: bool = False

    @property
    def columns(self) -> set[str]:
        """The names of those that it reads."""
        in_axes = {axis.column for part in self.parts for axis in part.axes}
        return in_axes | {piece.source for part in self.parts for piece in part.powers}


def formula_of(model: TableModel) -> Formula:
    if (function := model.contents.additive) is not None:
        zeros = np.zeros(len(function.intercepts))
        parts = [TermPart(term.name, term.axes, term.table, zeros) for term in function.terms]
        return Formula(np.array(function.intercepts), parts, function.bounds, function.is_log)
    by_term = defaultdict(list)
    for k, position in enumerate(model.contents.positions):
        by_term[model.layout.columns[position].term].append(k)
    factors = {c.name: c for c in model.schema.predictors if isinstance(c, Factor)}
    parts = [_straight_part(model, factors, by_term[term]) for term in sorted(by_term)]
    return Formula(np.atleast_1d(model.intercept), parts)


def _straight_part(model: TableModel, factors: dict[str, Factor], effects: list[int]) -> TermPart:
    """From the positions of one term's effects among the model's."""
    columns = [model.layout.columns[model.contents.positions[k]] for k in effects]
    first, n_classes = columns[0], np.size(model.intercept)
    axes = tuple(
        Axis(piece.source, None, True, tuple(range(len(factors[piece.source].keys))))
        for piece in first.pieces
        if piece.level is not None
    )
    # The last slot of an axis is for unseen levels, and stays NaN.
    known = np.zeros((*(len(axis.knots) for axis in axes), n_classes))
    table = np.pad(known, [(0, 1)] * len(axes) + [(0, 0)], constant_values=np.nan)
    mean = np.zeros(n_classes)
    for column, k in zip(columns, effects, strict=True):
        effect = model.effects[k]
        levels = [piece.level for piece in column.pieces if piece.level is not None]
        table[(*levels, effect.of_class or 0)] = effect.coefficient
        mean[effect.of_class or 0] += effect.coefficient * effect.mean
    name = model.layout.terms[first.term].name
    powers = tuple(piece for piece in first.pieces if piece.level is None)
    if first.kind == "missing":  # Zero times its numbers, or the coefficient if one is missing.
        return TermPart(name, (), np.zeros(n_classes), mean, powers, table)
    return TermPart(name, axes, table, mean, powers, mean)
