"""The SELECT that predicts: it reads the cells, sums the parts, and applies the link."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from shrinkage.additive.terms import Axis
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.export.parts import TermPart, formula_of
from shrinkage.export.sql.dates import date_part
from shrinkage.export.sql.dialects import Dialect
from shrinkage.export.sql.levels import LevelKey
from shrinkage.export.sql.links import bounded, exp, outputs_of
from shrinkage.export.sql.numbers import number_of
from shrinkage.export.sql.query import Query, case, total
from shrinkage.tables import Factor, Options
from shrinkage.tables.header import missing_in
from shrinkage.workflow.model import TableModel


def statement(
    model: TableModel, table: Any, dialect: Dialect, keep: Sequence[str] | None, options: Options
) -> str:
    query = Query(dialect, model.contents.written_names)
    formula, schema = formula_of(model), model.schema
    wanted = formula.columns
    columns = [column for column in schema.predictors if column.name in wanted]
    parts, unreadable = _Parts(query), []
    for column in filter(None, [*columns, schema.exposure, schema.offset]):
        missing = missing_in(column.name, (*schema.missing, *options.missing))
        if isinstance(column, Factor):
            parts.keys[column.name] = LevelKey(query, column, missing)
        else:
            parts.numbers[column.name], test = number_of(query, column, missing, options)
            unreadable.append(test)
    # A cell that `predict` would refuse leaves its row without a prediction.
    is_refused = query.let("unreadable", total(unreadable, "OR")) if unreadable else None
    offsets = [parts.numbers[schema.offset.name]] if schema.offset else []
    if schema.exposure:
        exposure = parts.numbers[schema.exposure.name]
        # The second value stands in for the logarithm of zero.
        offsets.append(case([(f"{exposure} > 0", f"ln({exposure})"), (f"{exposure} = 0", "-1e4")]))
    etas = []
    for k, intercept in enumerate(formula.intercepts):
        linear = total([dialect.number(intercept), *(parts.sql(own, k) for own in formula.parts)])
        linear = case([(is_refused, "NULL")], linear) if is_refused else linear
        linear = bounded(query, f"CAST({linear} AS DOUBLE PRECISION)", formula.bounds)
        linear = bounded(query, exp(query, linear) if formula.is_log else linear, model.link.bounds)
        etas.append(query.let("linear", " + ".join([linear, *offsets])))
    outputs = outputs_of(query, etas, model.link, model.classes)
    own_names = {column.name.lower() for column in (schema.target, *schema.predictors)}
    if keep is None and own_names & {name.lower() for name in outputs}:
        keep = ()  # The result would have two columns of one name.
    return query.select(outputs, _table_name(dialect, table), keep)


def _table_name(dialect: Dialect, table: Any) -> str:
    """Plain words with dots between them are a schema and a table. Any other text is one name."""
    names = table
    if isinstance(table, str):
        names = table.split(".") if re.fullmatch(r"\w+(\.\w+){1,2}", table) else [table]
    if not (
        isinstance(names, list | tuple) and names and all(isinstance(n, str) and n for n in names)
    ):
        raise InputError(f"table is {table!r}; pass its name, or a tuple such as (schema, name).")
    return ".".join(map(dialect.identifier, names))


class _Parts:
    """Writes parts, over the names of the columns' values and of their levels' keys."""

    def __init__(self, query: Query) -> None:
        self._query, self._number = query, query.dialect.number
        self.numbers: dict[str, str] = {}
        self.keys: dict[str, LevelKey] = {}

    def sql(self, part: TermPart, k: int) -> str:
        """Its value for the class numbered k."""
        table = part.table[..., k]
        if part.fill is None and len(part.axes) == 2:
            return self._surface(part, table)
        factors = [self._lookup(part.axes, table)]
        for piece in part.powers:
            value = self.numbers[piece.source]
            value = f"({value} - {self._number(piece.origin)})" if piece.origin else value
            factors += [value] * piece.power
        product = " * ".join(factors)
        return (
            product if part.fill is None else f"COALESCE({product}, {self._number(part.fill[k])})"
        )

    def _lookup(self, axes: Sequence[Axis], table: Floats) -> str:
        """Only the last axis may be a curve's."""
        if not axes:
            return self._number(float(table))
        axis, *others = axes
        rest = "NULL" if np.isnan(table[-1]).all() else self._lookup(others, table[-1])
        if axis.column in self.keys:
            entries = zip(axis.knots, table, strict=False)
            values = {int(knot): self._lookup(others, own) for knot, own in entries}
            return self.keys[axis.column].choose(values, rest)
        x = date_part(self._query, axis.column, self.numbers[axis.column], axis.part)
        knots, heights = (list(map(self._number, own)) for own in (axis.knots, table[:-1]))
        if axis.is_levels:
            return case(zip(knots, heights, strict=True), rest, x)
        slopes = map(self._number, np.diff(table[:-1]) / np.diff(axis.knots))
        pieces = [
            (f"{x} < {right}", f"{height} + {slope} * ({x} - {left})")
            for left, right, height, slope in zip(knots, knots[1:], heights, slopes, strict=False)
        ]
        ends = [(f"{x} IS NULL", rest), (f"{x} <= {knots[0]}", heights[0])]
        return case([*ends, *pieces], heights[-1])

    def _surface(self, part: TermPart, table: Floats) -> str:
        """The weighted mean of the corners around the row, which are read from an array."""
        query, sides = self._query, []
        for axis in part.axes:
            slots = self._lookup([axis], np.arange(axis.size, dtype=float))
            at = query.let(axis.name, f"CAST({slots} AS DOUBLE PRECISION)")
            share = f"({at} - floor({at}))"
            between = [(f"floor({at})", f" * (1 - {share})"), (f"ceil({at})", f" * {share}")]
            sides.append([(at, "")] if axis.is_levels else between)
        array = query.let(part.name, query.dialect.array(table.ravel()))
        return " + ".join(
            query.dialect.item.format(array, f"{row} * {table.shape[1]} + {column}") + down + across
            for (row, down), (column, across) in itertools.product(*sides)
        )
