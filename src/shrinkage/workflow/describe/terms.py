"""An additive model's terms in words: ranked by how much they move the prediction, a line each."""

import calendar
import math
from collections.abc import Callable

import numpy as np

from shrinkage.additive.terms import AdditiveFunction, AdditiveTerm, Axis
from shrinkage.arrays import Floats
from shrinkage.tables import Factor, Schema
from shrinkage.text import aligned, figure, printable
from shrinkage.workflow.describe.words import multiplied, ratio_of

_SHOWN_TERMS = 30
# A term is described over the middle of the rows, where it is well known.
_TAIL = 0.01
# A turn smaller than this share of a curve's range is not worth a word.
_SLIGHT = 0.25


def knot_label(axis: Axis, knot: float, schema: Schema) -> str:
    """A level's name, a day or a time, or a number."""
    column = next(column for column in schema.predictors if column.name == axis.column)
    if isinstance(column, Factor):
        return column.levels[int(knot)]
    if axis.part == "weekday":
        return calendar.day_name[int(knot)]
    if axis.part == "hour":
        return "{:02}:{:02}".format(*divmod(round(60 * knot), 60))
    if axis.part == "season":
        month, day = str(np.datetime64("1999-12-31") + round(knot)).split("-")[1:]
        return f"{int(day)} {calendar.month_abbr[int(month)]}"
    if axis.part == "trend":
        return str(np.datetime64(math.floor(knot), "D"))
    return f"{knot:.0f}" if knot % 1 == 0 and abs(knot) < 1e4 else figure(knot, 3)


def multiplies(function: AdditiveFunction, schema: Schema) -> bool:
    """Whether the terms are logarithms of ratios."""
    return function.is_log or schema.log_target or schema.family.link_name != "identity"


def terms_meaning(function: AdditiveFunction, schema: Schema) -> str:
    name, what = repr(schema.target.name), multiplied(schema)
    if not function.terms:
        return "No column has an effect that stands out from the noise."
    if not multiplies(function, schema):
        return (
            f"The terms add to {figure(function.intercepts[0])}, the average {name}. Importance is "
            "a term's standard deviation over the rows."
        )
    if schema.family.shape:
        what = "the odds of each class, and each is described for the class that it moves most"
    return (
        f"{'The logarithm fitted better, so the' if function.is_log else 'The'} terms multiply "
        f"{what}. Importance is the standard deviation of a term's logarithm over the rows."
    )


def term_lines(function: AdditiveFunction, schema: Schema) -> list[str]:
    shown = function.terms[:_SHOWN_TERMS]
    rows = [[term.name, figure(term.importance, 3), f"{term.df:.1f}"] for term in shown]
    words = ["effect", *(describe_term(term, function, schema) for term in shown)]
    table = aligned([["term", "importance", "df"], *rows]) if shown else []
    lines = [f"{line}  {printable(text)}" for line, text in zip(table, words, strict=False)]
    if len(shown) < len(function.terms):
        lines.append(
            f"These are the {len(shown)} largest of {len(function.terms):,} terms. All are in "
            "--json and in Model.terms."
        )
    return lines


def describe_term(term: AdditiveTerm, function: AdditiveFunction, schema: Schema) -> str:
    """One line on where a term is high and low."""

    def amount(value: float) -> str:
        if multiplies(function, schema):
            return f"×{figure(ratio_of(value), 3)}"
        return "+" * bool(value >= 0) + figure(value, 3)

    def place(axis: Axis, slot: int) -> str:
        if slot == len(axis.knots):
            return "other" if axis.is_levels else "missing"
        label = knot_label(axis, axis.knots[slot], schema)
        return repr(label[:30]) if axis.is_levels and axis.part is None else label

    shares = np.array(term.axes[0].shares)
    if len(term.axes) > 1:
        shares = np.outer(shares, term.axes[1].shares)
    output = int(np.argmax(shares.ravel() @ term.table.reshape(shares.size, -1) ** 2))
    values = term.table[..., output]
    start = f"{(schema.class_values or ())[output]!r}: " if schema.family.shape else ""
    axis, *other = term.axes
    if other:
        cell = np.unravel_index(np.argmax(shares * values**2), values.shape)
        sides = zip(term.axes, map(int, cell), strict=True)
        where = " and ".join(f"{own.part or own.column} is {place(own, at)}" for own, at in sides)
        return f"{start}for example {amount(values[cell])} where {where}"
    if axis.is_levels:
        slots = np.flatnonzero(shares)
        low, high = (int(slots[pick(values[slots])]) for pick in (np.argmin, np.argmax))
        first, last = (f"{amount(values[slot])} for {place(axis, slot)}" for slot in (low, high))
        if len(slots) > 2:
            return f"{start}{len(slots):,} levels, from {first} to {last}"
        return f"{start}{first}, {last}"
    text = _shape(term, values, lambda slot: f"{amount(values[slot])} at {place(axis, slot)}")
    return start + text + f"; {amount(values[-1])} if missing" * bool(shares[-1])


def _shape(term: AdditiveTerm, values: Floats, point: Callable[[int], str]) -> str:
    shares = np.array(term.axes[0].shares[:-1])
    below = np.cumsum(shares) / shares.sum()
    first, last = np.searchsorted(below, [_TAIL, 1 - _TAIL]).tolist()
    if first == last:  # Nearly all rows have one value.
        first, last = np.flatnonzero(shares)[[0, -1]].tolist()
    middle = values[first : last + 1]
    low, high = first + int(middle.argmin()), first + int(middle.argmax())
    if low == high:
        return point(first)
    if verb := _direction(middle):
        return f"{verb}{' in a line' * term.is_straight} from {point(first)} to {point(last)}"
    # Single values may stand out from a curve that rises or falls on the whole.
    tenths = np.minimum(10 * (below - shares / shares.sum() / 2), 9).astype(int)
    weights = np.bincount(tenths, shares)
    means = np.bincount(tenths, shares * values[:-1])[weights > 0] / weights[weights > 0]
    verb = _direction(means) if len(means) >= 8 else ""
    return f"{verb} unevenly: " * bool(verb) + f"lowest {point(low)}, highest {point(high)}"


def _direction(values: Floats) -> str:
    """The word for values that go mostly one way; empty if they turn."""
    fall, rise = (np.max(np.maximum.accumulate(own) - own) for own in (values, -values))
    if min(fall, rise) > _SLIGHT * np.ptp(values):
        return ""
    return "rises" if rise > fall else "falls"
