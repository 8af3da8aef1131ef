"""The axes of a term's picture: its column's values, and the scale of its effect."""

import calendar
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from shrinkage.additive.terms import AdditiveFunction, Axis, date_part
from shrinkage.arrays import Floats, Ints
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, LINES
from shrinkage.tables import Factor, Schema
from shrinkage.tables.level_order import natural_order
from shrinkage.text import figure
from shrinkage.workflow.describe.terms import knot_label, multiplies
from shrinkage.workflow.describe.words import ratio_of

_MOST_CLASSES = 6
# A typing slip would squeeze a curve into a corner, so this share of the rows may lie out of view.
_TAIL = 0.001


@dataclass(frozen=True)
class Scale:
    """Effects are drawn as the model adds them. If those are logarithms, ticks name the ratios.

    Attributes:
        classes: Their names, if each has its own effects.
    """

    schema: Schema
    is_ratio: bool
    classes: list[str]

    @staticmethod
    def of(function: AdditiveFunction, schema: Schema) -> "Scale":
        classes = (schema.class_values or ()) if schema.family.shape else ()
        return Scale(schema, multiplies(function, schema), list(map(str, classes)))

    @property
    def label(self) -> str:
        if (classes := self.schema.class_values) is None:
            return f"Effect on {canvas.short(self.schema.target.name, 20)}"
        return "Odds" if self.classes else f"Odds of {canvas.short(str(classes[1]), 20)}"

    def text(self, value: float) -> str:
        if self.is_ratio:
            return f"×{figure(ratio_of(value), 3)}"
        return ("+" if value >= 0 else "−") + figure(abs(value), 3)

    def styles(self, values: Floats) -> list[tuple[int, dict[str, Any]]]:
        """For the only line, or for each of the classes that these values move most."""
        if not self.classes:
            return [(0, {"color": BLUE})]
        shown = np.sort(np.argsort(-np.ptp(values, axis=0))[:_MOST_CLASSES]).tolist()
        return [
            (k, {"color": LINES[k % len(LINES)], "label": canvas.short(self.classes[k], 16)})
            for k in shown
        ]

    def tick(self, axis: PlotAxis) -> None:
        """Call it once the limits are set."""
        if not self.is_ratio:
            axis.set_major_formatter(FuncFormatter(canvas.tick))
            return
        low, high = np.clip(axis.get_view_interval(), -700, 700)
        ratios: Any
        if 1.1 < high - low < 2:
            ratios = np.array([0.15, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 4, 6])
        elif high - low < 2:
            ratios = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(np.exp(low), np.exp(high))
        else:
            base = 2.0 if high - low < 4.5 else 10.0 ** math.ceil((high - low) / 11.5)
            ratios = base ** np.arange(np.floor(low / np.log(base)), high / np.log(base))
        shown = [r for r in ratios if r > 0 and low <= math.log(r) <= high]
        axis.set_ticks(np.log(shown), [f"×{ratio:.6g}" for ratio in shown])


def label(axis: Axis) -> str:
    return canvas.short(axis.column) + (f" ({axis.part})" if axis.part else "")


def is_discrete(axis: Axis) -> bool:
    """Levels, or a number with only two values."""
    return axis.is_levels or len(_between_tails(axis, 0.0)) <= 2


def span(axis: Axis) -> Ints:
    """The slots of the knots with training rows, without a few far-out rows at either end."""
    whole, middle = _between_tails(axis, 0.0), _between_tails(axis, _TAIL)
    if axis.part is not None or len(middle) < 3:
        return whole
    low, first, last, high = np.take(axis.knots, [whole[0], middle[0], middle[-1], whole[-1]])
    start = middle[0] if first - low > (last - first) / 3 else whole[0]
    end = middle[-1] if high - last > (last - first) / 3 else whole[-1]
    return np.arange(start, end + 1)


def _between_tails(axis: Axis, tail: float) -> Ints:
    shares = np.array(axis.shares[:-1])
    if not shares.any():
        return np.arange(len(axis.knots))
    return np.flatnonzero((shares.cumsum() > tail) & (shares[::-1].cumsum()[::-1] > tail))


def slot_names(axis: Axis, slots: Ints, schema: Schema) -> list[str]:
    rest = "(other)" if axis.is_levels else "(missing)"
    return [knot_label(axis, axis.knots[k], schema) if k < len(axis.knots) else rest for k in slots]


def listed_slots(axis: Axis, values: Floats, schema: Schema, most: int) -> tuple[Ints, int]:
    """The levels to draw, in their natural order or else by effect; and how many are left out.

    Of too many, those are kept that move the most rows the furthest.
    """
    shares = np.array(axis.shares or [1.0] * len(axis.knots) + [0.0])
    slots = np.flatnonzero(shares)
    kept = slots[np.argsort(-shares[slots] * np.square(values[slots]).sum(axis=1))[:most]]
    column = next(column for column in schema.predictors if column.name == axis.column)
    places: Any = np.arange(axis.size)
    if isinstance(column, Factor) and (order := natural_order(column)) is not None:
        places = np.append(np.argsort(order)[np.array(axis.knots, np.intp)], len(order))
    elif isinstance(column, Factor):
        places = -values[:, np.ptp(values[kept], axis=0).argmax()]
    return kept[np.argsort(places[kept], kind="stable")], len(slots) - len(kept)


def lay_out(ax: Axes, axis: Axis, slots: Ints) -> None:
    """Ticks for dates and times, and a logarithmic scale for a number with a long tail."""
    x = np.take(axis.knots, slots)
    if axis.part == "trend":
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif axis.part == "season":
        months = np.arange("2000-01", "2001-01", 2, dtype="datetime64[M]").astype("datetime64[D]")
        ax.set_xticks(date_part(months.astype(float), "season"), calendar.month_abbr[1::2])
    elif axis.part == "hour":
        ax.set_xticks(range(0, 25, 4), [f"{hour:02}:00" for hour in range(0, 25, 4)])
    elif (median := _crowded_below(axis, slots)) is not None:
        if x[0] > 0:
            canvas.logarithmic(ax.xaxis)
        else:
            decades = 10.0 ** np.arange(np.floor(np.log10(median)), np.log10(x[-1]))
            ax.set_xscale("symlog", linthresh=decades[0])
            ax.set_xticks([0, *decades[:: 1 + len(decades) // 6]])
            ax.set_xticks([], minor=True)
            ax.xaxis.set_major_formatter(FuncFormatter(canvas.tick))
    elif not (x % 1).any():
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    ax.set_xlim(x[0], x[-1])


def _crowded_below(axis: Axis, slots: Ints) -> float | None:
    """A typical positive value, if the knots crowd into a small part of a range above zero."""
    x = np.take(axis.knots, slots)
    if x[0] < 0 or not (x > 0).any():
        return None
    median = float(np.median(x[x > 0]))
    return median if x[-1] - x[0] > 12 * (median - x[0]) and x[-1] > 12 * median else None
