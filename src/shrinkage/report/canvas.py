"""What every plot shares: colours, axes, and labels in which users' names stay text.

Nothing here changes rcParams, and pyplot is imported only when the caller gives no axes.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from shrinkage.arrays import Floats
from shrinkage.text import printable

# Okabe and Ito's colours, and Paul Tol's "muted" scheme, stay apart in colour-blind vision.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
LINES = (
    *("#332288", "#cc6677", "#117733", "#88ccee", "#882255"),
    *("#ddcc77", "#44aa99", "#aa4499", "#999933", "#5b6470"),
)
INK, GREY, FAINT = "#24292f", "#6b7480", "#d5d9de"
#: Keeps matplotlib from reading a name such as $x$ as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_DOTS = 1500
# The palest shade is still easy to see, since a lone outlier is what one looks for.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#9cc7e4", BLUE, "#06233f"])


def new_axes(count: int = 1, size: tuple[float, float] = (6.4, 4.0), across: int = 0) -> list[Axes]:
    """A new figure of that size, with its axes in rows of `across`, or all abreast."""
    from matplotlib import pyplot

    return panels(pyplot.figure(figsize=size, layout="constrained").add_subplot(), count, across)


def panels(ax: Axes, count: int, across: int = 0) -> list[Axes]:
    """Replace `ax` with several axes in its place."""
    figure, place, across = ax.figure, ax.get_subplotspec(), min(across or count, count)
    if count == 1 or place is None:
        return [ax]
    ax.remove()
    grid = place.subgridspec(-(-count // across), across)
    return [figure.add_subplot(grid[k]) for k in range(count)]


def prepared(ax: Axes | None, x_label: str, y_label: str = "", rows: int = 0) -> Axes:
    """Quiet, labelled axes. New ones are tall enough for `rows` named rows."""
    if ax is None:
        ax = new_axes(size=(6.4, height_for(rows) if rows else 4.0))[0]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize="small", length=3)
    ax.set_xlabel(x_label, color=INK, **LITERAL)
    ax.set_ylabel(y_label, color=INK, **LITERAL)
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(tick))
    return ax


def height_for(rows: int) -> float:
    """In inches."""
    return max(2.2, 1.0 + 0.21 * rows)


def logarithmic(axis: Axis) -> None:
    """Plain numbers on a log scale. Call it once the data are drawn."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = sorted(axis.get_data_interval())
    is_short = high < 300 * max(low, axis.get_minpos())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_short else (1,), numticks=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick))


def counted(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Row i lies at y = i, from the top down."""
    ax.set_yticks(range(len(names)), [short(name) for name in names], **LITERAL)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def legend(ax: Axes, columns: int = 2, above: int = 0) -> None:
    """Over the axes and `above` more lines of text, where it hides nothing."""
    lift = ScaledTranslation(0, 1.5 * above * _small_points() / 72, ax.figure.dpi_scale_trans)
    drawn = ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        bbox_transform=ax.transAxes + lift,
        ncols=columns,
        frameon=False,
        fontsize="small",
        labelcolor=INK,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.4,
        handlelength=1.6,
    )
    for text in drawn.texts:
        text.set(**LITERAL)
    headroom(ax, above - (-len(drawn.texts) // columns))


def headroom(ax: Axes, lines: int) -> None:
    """Lift any title over this many lines of text. Titles make way for inset axes alone."""
    height = 1.7 * lines * _small_points() * ax.figure.dpi / 72 / ax.bbox.height
    spacer = ax.inset_axes((0, 1, 1, height), xticks=[], yticks=[], navigate=False)
    spacer.set_axis_off()


def error_band(ax: Axes, x: Floats, squared: Floats, error: Floats, **style: Any) -> None:
    """Held-out RMSE, from mean squared errors and their standard errors."""
    low, high = np.sqrt(np.maximum([squared - error, squared + error], 0))
    ax.fill_between(x, low, high, color=BLUE, alpha=0.15, lw=0)
    ax.plot(x, np.sqrt(squared), color=BLUE, lw=1.8, label="Held out, ± 1 SE", **style)


def cloud(ax: Axes, x: Floats, y: Floats) -> None:
    """Many rows are drawn as a density, so that size costs little."""
    if len(x) <= MOST_DOTS:
        ax.plot(x, y, "o", color=BLUE, ms=3.5, mew=0, alpha=0.75 if len(x) < 200 else 0.45)
        return
    cells = ax.hexbin(
        x, y, gridsize=(52, 22), mincnt=1, cmap=_DENSITY, norm=PowerNorm(0.5, vmin=0), lw=0.1
    )
    note = f"{len(x):,} rows; darkest cell {cells.norm.vmax:,.0f}"
    ax.text(1, 1.025, note, transform=ax.transAxes, ha="right", size="x-small", color=GREY)


def name_points(ax: Axes, x: Floats, y: Floats, names: Sequence[str]) -> None:
    ax.plot(x, y, "o", color=ORANGE, ms=4.5, mew=0)
    for name, place in zip(names, zip(x, y, strict=True), strict=True):
        ax.annotate(name, place, (3, 3), textcoords="offset points", size="x-small", color=INK)


def label_ends(ax: Axes, end: float, heights: Floats, names: Sequence[str]) -> None:
    """Name the lines that stop at x = `end`, in a margin inside the axes. Line i has LINES[i]."""
    if not len(names):
        return
    labels = [short(name) for name in names]
    points = _small_points()
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    margin = min(0.5, (22 + 0.58 * points * max(map(_width, labels))) / width)
    start = ax.get_xlim()[0]
    low, high = sorted((start, end))
    ax.set_xticks([place for place in ax.get_xticks() if low <= place <= high])
    scale = ax.xaxis.get_transform()
    near, far = scale.transform([start, end])
    ax.set_xlim(start, scale.inverted().transform([near + (far - near) / (1 - margin)])[0])
    ax.spines["bottom"].set_bounds(start, end)
    ax.xaxis.label.set_x((1 - margin) / 2)

    bottom, top = ax.get_ylim()
    wanted = (heights - bottom) / (top - bottom)
    places = spread(wanted, min(1.45 * points / height, 1 / len(labels)))
    for k, label in enumerate(labels):
        across = 1 - margin + np.array([1, 4, 13, 17]) / width
        leader = [wanted[k], wanted[k], places[k], places[k]]
        ax.plot(across, leader, color=LINES[k % len(LINES)], lw=0.8, transform=ax.transAxes)
        ax.text(
            across[-1] + 2 / width,
            places[k],
            label,
            transform=ax.transAxes,
            va="center",
            size="small",
            color=INK,
            **LITERAL,
        )


def spread(wanted: Floats, gap: float) -> Floats:
    """The places in [0, 1] nearest to `wanted` that keep their order and lie `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, offsets = np.argsort(wanted, kind="stable"), gap * np.arange(len(wanted))
    level = isotonic_regression(wanted[order] - offsets).x
    places = np.empty(len(wanted))
    places[order] = np.clip(level, gap / 2, 1 - gap / 2 - offsets[-1]) + offsets
    return places


def short(name: str, longest: int = 26) -> str:
    """A long name loses its middle. In "column=level" that is the end of the column."""
    name = printable(str(name))
    keep = longest * len(name) // max(_width(name), 1)
    level = name.partition("=")[2]
    tail = min(len(level) + 1, keep - 5) if level else keep // 2
    return name if len(name) <= keep else f"{name[: keep - tail - 1]}…{name[-tail:]}"


def _small_points() -> float:
    return FontProperties(size="small").get_size_in_points()


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def tick(value: float, _: Any) -> str:
    size, suffix = next(
        (pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if abs(value) >= pair[0]), (1, "")
    )
    is_round = abs(value) < 1e12 and value % (size / 10) == 0 and abs(value) >= 1e4
    text = f"{value / size:g}{suffix}" if is_round else f"{value:z.9g}"
    return text.replace("-", "−") if rcParams["axes.unicode_minus"] else text
