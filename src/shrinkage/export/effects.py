"""A model's effects, and a comparison's scores, as the columns of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from shrinkage.additive.terms import AdditiveTerm, Axis
from shrinkage.frames import by_column
from shrinkage.tables import Schema
from shrinkage.workflow.describe.terms import knot_label
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.saved.record import Score

Row = dict[str, Any]
_ORDER = (
    *("name", "term", "class", "level", "value", "level_2", "value_2", "coefficient", "effect"),
    *("ratio", "std_error", "p_value", "mean", "deviation", "kept_share", "share", "importance"),
)


def score_columns(scores: Sequence[Score]) -> dict[str, list[Any]]:
    return by_column(msgspec.to_builtins(scores))


def effect_columns(model: TableModel) -> dict[str, list[Any]]:
    """The intercept, and then each coefficient, or each entry of an additive model's tables."""
    function, schema = model.contents.additive, model.schema
    classes = (model.classes or []) if schema.family.shape else [None]
    figure = "coefficient" if function is None else "effect"
    intercepts = np.ravel(model.intercept if function is None else function.intercepts).tolist()
    rows = [
        {"name": "intercept", "term": "intercept", "class": label, figure: value}
        for label, value in zip(classes, intercepts, strict=True)
    ]
    for position, effect in zip(model.contents.positions, model.effects, strict=True):
        term = model.layout.terms[model.layout.columns[position].term].name
        own = {"term": term, "class": classes[effect.of_class or 0]}
        rows.append(msgspec.structs.asdict(effect) | own)
    for curve in model.terms:
        rows.extend(_entries(curve, schema, classes))
    columns = by_column(rows)
    if schema.log_target or schema.family.ratio_name or (function and function.is_log):
        with np.errstate(over="ignore"):
            columns["ratio"] = np.exp(columns[figure]).tolist()
    return {name: columns[name] for name in _ORDER if name in columns}


def _entries(term: AdditiveTerm, schema: Schema, classes: Sequence[Any]) -> Iterator[Row]:
    table, sides = term.table, [_slots(axis, schema) for axis in term.axes]
    errors = np.reshape(term.std_errors, table.shape) if term.std_errors else None
    for *slots, k in np.ndindex(table.shape):
        row: Row = {"term": term.name, "class": classes[k], "importance": term.importance}
        names = []
        for side, slot, suffix in zip(sides, slots, ("", "_2"), strict=False):
            name, row["level" + suffix], row["value" + suffix] = side[slot]
            names.append(name)
        row["name"], row["effect"] = " × ".join(names), float(table[(*slots, k)])
        row["std_error"] = None if errors is None else float(errors[(*slots, k)])
        row["share"] = term.axes[0].shares[slots[0]] if len(slots) == 1 else None
        yield row


def _slots(axis: Axis, schema: Schema) -> list[tuple[str, str | None, float | None]]:
    """Each slot's name, its label unless it is a plain number, and its number unless a level."""
    slots: list[tuple[str, str | None, float | None]] = []
    for knot in axis.knots:
        is_number = not axis.is_levels and axis.part is None
        label = f"{knot:.12g}" if is_number else knot_label(axis, knot, schema)
        name = f"{axis.name}={label}"
        slots.append((name, None if is_number else label, None if axis.is_levels else knot))
    rest = "(other)" if axis.is_levels else "(missing)"
    return [*slots, (f"{axis.name}={rest}", rest, None)]
