"""The columns that move a prediction most, and in which direction, in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shrinkage.tables import Factor, Number, Schema
from shrinkage.tables.header import listed
from shrinkage.tables.spelling import DATES
from shrinkage.text import figure, series
from shrinkage.workflow.describe.effects import ColumnEffects, sources_of
from shrinkage.workflow.describe.terms import describe_term
from shrinkage.workflow.describe.words import Described, odds_of, ratio_of, with_rows

_LEADING = 5
# An effect below this share of a larger one is too slight to name, or to count as its opposite.
_SLIGHT = 0.05


@dataclass(frozen=True)
class Driver:
    """A column, a pair or an additive term.

    Attributes:
        words: What it does to the prediction.
        contrast: For a straight line, the change that is described: the weight of each coefficient,
            by its position in the design and its class. `subject` names that change.
    """

    name: str
    words: str
    subject: str = ""
    contrast: dict[tuple[int, int], float] = field(default_factory=dict)


def drivers_of(model: Described) -> list[Driver]:
    """The forced columns, and then the leading few."""
    if (function := model.contents.additive) is not None:
        forced = {(name,) for name in model.schema.forced}
        first = [t for t in function.terms if tuple(a.column for a in t.axes) in forced]
        least = _SLIGHT * max((term.importance for term in function.terms), default=0.0)
        terms = [term for term in function.terms if term not in first and term.importance >= least]
        terms = first + terms[:_LEADING]
        return [Driver(term.name, describe_term(term, function, model.schema)) for term in terms]
    sources = sources_of(model)
    largest = max((source.size for source in sources), default=0.0)
    others = [s for s in sources if not s.is_forced and s.size >= _SLIGHT * largest]
    paired = {name for source in sources if len(source.columns) > 1 for name in source.columns}
    return [
        _driver(model, source, source.name in paired)
        for source in [s for s in sources if s.is_forced] + others[:_LEADING]
    ]


def disagreements(models: Sequence[Described]) -> list[str]:
    """A sentence for each effect that leads in one of the models, and has both signs among them."""
    coefs = {model.contents.method: _coefficients(model) for model in models}
    sentences: dict[str, str] = {}
    for driver in (driver for model in models for driver in drivers_of(model)):
        values = {method: _value(driver.contrast, own) for method, own in coefs.items()}
        slight = _SLIGHT * max(map(abs, values.values()))
        up, down = ([m for m in values if sign * values[m] > slight] for sign in (1, -1))
        if up and down and driver.name not in sentences:
            sentences[driver.name] = (
                f"The tied methods disagree on {driver.name!r}, so do not rely on its direction: "
                f"{driver.subject} raises {_outcome(models[0].schema, driver.contrast)} in "
                f"{series(up)}, and lowers it in {series(down)}."
            )
    return list(sentences.values())


def _coefficients(model: Described) -> dict[tuple[int, int], float]:
    pairs = zip(model.contents.positions, model.contents.effects, strict=True)
    return {(j, effect.of_class or 0): effect.coefficient for j, effect in pairs}


def _value(contrast: dict[tuple[int, int], float], coefs: dict[tuple[int, int], float]) -> float:
    return sum(weight * coefs.get(key, 0.0) for key, weight in contrast.items())


def _driver(model: Described, source: ColumnEffects, is_paired: bool) -> Driver:
    """Describe one column or pair. With a power or a product it has no single direction."""
    if len(source.columns) > 1:
        return Driver(source.name, "the effect of each depends on the other")
    if is_paired:
        return Driver(source.name, "its effect depends on the columns that it is paired with")
    columns = [model.layout.columns[row.position] for row in source.rows]
    if any(column.kind == "power" for column in columns):
        return Driver(source.name, "follows a curve, which plots.effects draws")
    column = next(c for c in model.schema.predictors if c.name == source.name)
    if isinstance(column, Factor):
        subject, change = _between_levels(model, source, column)
    elif columns[0].kind == "missing":
        subject, change = "a missing value", {source.rows[0].position: 1.0}
    else:
        subject, step = _step(column, source.rows[0].effect.deviation)
        change = {source.rows[0].position: step}
    coefs, n_classes = _coefficients(model), int(np.size(model.contents.intercept))
    contrast = {(j, 0): weight for j, weight in change.items()}
    if n_classes > 1:  # Only differences between classes mean anything, so the largest is told.
        by_class = [_value({(j, k): w for j, w in change.items()}, coefs) for k in range(n_classes)]
        signs = {int(np.argmax(by_class)): 1, int(np.argmin(by_class)): -1}
        contrast = {(j, k): sign * w for k, sign in signs.items() for j, w in change.items()}
    words = _change_in_words(model.schema, _value(contrast, coefs), contrast)
    return Driver(source.name, f"{subject} {words}", subject, contrast)


def _step(column: Number, deviation: float) -> tuple[str, float]:
    """A round change of about the usual size."""
    if column.binary and column.kind != DATES:
        return f"{column.high:g} rather than {column.low:g}", column.high - column.low
    if column.kind == DATES:
        name, days = ("year", 365.25) if deviation > 90 else ("day", 1.0)
        return f"each {name} later", days
    step = 10.0 ** math.floor(math.log10(2 * deviation or 1.0))
    if column.high - column.low >= 2 and not (column.low % 1 or column.high % 1):
        step = max(step, 1.0)  # It is probably a count.
    return f"each {f'{step:,.0f}' if 1 <= step < 1e12 else f'{step:g}'} more", step


def _between_levels(
    model: Described, source: ColumnEffects, factor: Factor
) -> tuple[str, dict[int, float]]:
    """The change from the level that lowers the predictions most to that which lifts them most."""
    of_class = source.rows[0].effect.of_class
    term = model.layout.terms[model.layout.columns[source.rows[0].position].term]
    positions = {model.layout.columns[j].pieces[0].level: j for j in term.columns}
    coefs, shares = _coefficients(model), np.array(factor.counts) / sum(factor.counts)
    values = np.array(
        [coefs.get((positions.get(k, -1), of_class or 0), 0.0) for k in range(len(shares))]
    )
    # A rare level's effect is uncertain, and matters to few rows.
    pulls = (values - shares @ values) * np.sqrt(shares)
    signs = {int(pulls.argmax()): 1.0, int(pulls.argmin()): -1.0}
    high, low = (_level_name(factor, int(pick(pulls))) for pick in (np.argmax, np.argmin))
    change = {positions[k]: sign for k, sign in signs.items() if k in positions}
    return f"{high} rather than {low}", change


def _level_name(factor: Factor, level: int) -> str:
    return with_rows(listed([factor.levels[level]]), factor.counts[level])


def _outcome(schema: Schema, contrast: dict[tuple[int, int], float]) -> str:
    if (classes := schema.class_values) is None:
        return "the prediction"
    if not schema.family.shape:
        return f"the {odds_of(classes[1])}"
    named = dict.fromkeys(k for _, k in contrast)
    return "the odds of " + " against ".join(repr(classes[k]) for k in named)


def _change_in_words(schema: Schema, value: float, contrast: dict[tuple[int, int], float]) -> str:
    verb = "raises" if value > 0 else "lowers"
    what = "it" if schema.class_values is None else _outcome(schema, contrast)
    if not schema.log_target and schema.family.link_name == "identity":
        return f"{verb} {what} by {figure(abs(value), 3)}"
    ratio = ratio_of(value)
    if not 0.05 < ratio < 2:
        verb = "multiplies" if value > 0 else "divides"
        return f"{verb} {what} by {figure(ratio_of(abs(value)), 3)}"
    return f"{verb} {what} by {figure(100 * abs(ratio - 1), 2)}%"
