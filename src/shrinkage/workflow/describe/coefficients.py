"""The table of a straight-line model's coefficients, and how to read it."""

from collections.abc import Iterable

from shrinkage.tables import Schema
from shrinkage.text import aligned, figure
from shrinkage.workflow.describe.effects import ColumnEffects, sources_of
from shrinkage.workflow.describe.tuning import choices
from shrinkage.workflow.describe.words import Described, multiplied, ratio_text, wrapped
from shrinkage.workflow.saved.record import Effect

_SHOWN_EFFECTS, _SHOWN_ZEROS, _NAMED_LEVELS = 60, 40, 3


def effects_meaning(schema: Schema) -> str:
    """What a ratio multiplies; nothing for squared loss, whose effects add."""
    if (ratio := schema.family.ratio_name) is None:
        return ""
    what = multiplied(schema)
    if schema.family.shape:
        what = "the odds of the class in brackets, against a class whose coefficient is zero,"
    return f"One more unit of a column multiplies {what} by its {ratio}, exp(coefficient)."


def coefficient_blocks(model: Described) -> list[list[str]]:
    """The paragraphs: what a ratio means, the table, the levels' baselines, and the zeros."""
    sources = sources_of(model)
    effects = _shown(model, sources)
    names = {effect.name for effect in effects}
    baselines = [
        f"{source.name} against {source.baseline}"
        for source in sources
        if source.baseline and any(row.effect.name in names for row in source.rows)
    ]
    return [
        wrapped(effects_meaning(model.schema)),
        _table(model, effects),
        wrapped(f"Levels are measured: {'; '.join(baselines)}.") if baselines else [],
        _zero_lines(model),
    ]


def _zero_lines(model: Described) -> list[str]:
    """A term's zeros are counted, and not named, if there are more than a few."""
    used, penalised = set(model.contents.positions), model.contents.record.tuning is not None
    columns, names, count = model.layout.columns, [], 0
    for term in model.layout.terms:
        free = [columns[j] for j in term.columns if j not in used]
        own = [column.name for column in free if penalised or not column.reference]
        names += own if len(own) <= _NAMED_LEVELS else [f"{len(own):,} levels of {term.name}"]
        count += len(own)
    shown = ", ".join(names[:_SHOWN_ZEROS]) + ", ..." * (len(names) > _SHOWN_ZEROS)
    return wrapped(f"Set to zero ({count:,}): {shown}") if count else []


def _shown(model: Described, sources: list[ColumnEffects]) -> list[Effect]:
    """Every effect of the forced columns, and then the largest of the others."""
    free = [row for source in sources if not source.is_forced for row in source.rows]
    free.sort(key=lambda row: -abs(row.size))
    largest = {row.effect.name for row in free[:_SHOWN_EFFECTS]}
    if len(free) <= _SHOWN_EFFECTS:  # A table with every effect keeps the order of the columns.
        sources = sorted(sources, key=lambda s: (not s.is_forced, s.rows[0].position))
    return [
        row.effect
        for source in sources
        for row in sorted(source.rows, key=lambda row: row.rank)
        if source.is_forced or row.effect.name in largest
    ]


def _table(described: Described, effects: list[Effect]) -> list[str]:
    model, schema = described.contents, described.schema
    tuning, ratio = model.record.tuning, schema.family.ratio_name
    intercepts = ["(intercept)"]
    if schema.family.shape:
        intercepts = [f"(intercept) [{label}]" for label in schema.class_values or ()]
    blanks = [""] * len(intercepts)

    def figures(intercept: float | list[float], values: Iterable[float]) -> list[str]:
        first = intercept if isinstance(intercept, list) else [intercept]
        return [figure(value, 5) for value in (*first, *values)]

    columns = {
        "": [*intercepts, *(effect.name for effect in effects)],
        "coefficient": figures(model.intercept, (effect.coefficient for effect in effects)),
    }
    if ratio is not None:
        columns[ratio] = [*blanks, *(ratio_text(effect.coefficient) for effect in effects)]
    columns["per SD"] = [*blanks, *(figure(e.coefficient * e.deviation, 3) for e in effects)]
    if any(effect.std_error is not None for effect in effects):
        columns["std error"] = [*blanks, *(figure(effect.std_error) for effect in effects)]
        columns["p"] = [*blanks, *(figure(effect.p_value, 2) for effect in effects)]
    if tuning is not None:
        _, other, label = choices(tuning)
        values = (other.coefficients.get(effect.name, 0.0) for effect in effects)
        columns[f"{label} model"] = figures(other.intercept, values)
    lines = aligned([list(columns), *zip(*columns.values(), strict=False)])
    if len(effects) < len(model.effects):
        lines.append(
            f"These are the {len(effects):,} {'forced or ' * bool(schema.forced)}largest of "
            f"{len(model.effects):,} effects. All are in --json and in Model.coefficients."
        )
    return lines
