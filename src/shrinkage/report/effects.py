"""What each column does to the prediction: curves, the effects of levels, and pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from shrinkage.additive.terms import AdditiveTerm, Axis, interpolate
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.report import canvas, term_axes
from shrinkage.report.canvas import BLUE, FAINT, GREY, INK, LINES, LITERAL, ORANGE
from shrinkage.report.lines import function_of
from shrinkage.report.reading import lacking, single
from shrinkage.report.term_axes import Scale
from shrinkage.tables.header import listed
from shrinkage.workflow.model import TableModel

_MOST_LEVELS, _MOST_MAPPED_LEVELS, _MOST_LINES = 18, 12, 4
_DIVERGING = LinearSegmentedColormap.from_list("effect", [ORANGE, "white", BLUE])


def effects(
    result: Any,
    terms: str | Sequence[str] | None = None,
    *,
    top: int = 12,
    ax: Axes | Sequence[Axes] | None = None,
) -> Any:
    """What each term adds to the prediction, or multiplies it by, in a panel of its own.

    A number is a curve, with a band of two standard errors over the density of the training rows.
    Levels are dots, in their natural order if they have one. A pair is a few curves or a heat map,
    and adds to its columns' own panels. Returns the axes: a list, unless `ax` or `terms` is single.

    Args:
        result: A `Model` of any method, fitted or loaded, or a `Comparison`.
        terms: Their names, such as "age", "day (season)" or "age × sex". A date stands for all of
            its parts. By default, the `top` most important.
        ax: One for each term. Without `terms`, as many are drawn as there are axes.
    """
    model = single(result)
    if not isinstance(model, TableModel):
        raise lacking(model, "columns of a table", "the result of shrinkage.fit or compare")
    function = function_of(model)
    axes = None if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    chosen = function.terms[: top if axes is None else len(axes)]
    if terms is not None:
        names = [terms] if isinstance(terms, str) else terms
        chosen = [term for name in names for term in _named(function.terms, name)]
    if not chosen:
        raise InputError("There is no effect to draw. Pass a model that uses some column.")
    if axes is None:
        across = min(len(chosen), 3)
        axes = canvas.new_axes(len(chosen), (4.4 * across, 3.4 * -(-len(chosen) // 3)), across)
    elif len(axes) < len(chosen):
        raise InputError(f"ax has {len(axes)} axes; pass one for each of {len(chosen)} terms.")
    scale = Scale.of(function, model.schema)
    for one, term in zip(axes, chosen, strict=False):
        draw_term(term, scale, one)
        one.set_title(" × ".join(map(term_axes.label, term.axes)), size="medium", **LITERAL)
    is_single = isinstance(ax, Axes) or (isinstance(terms, str) and len(chosen) == 1)
    return axes[0] if is_single else axes[: len(chosen)]


def _named(terms: list[AdditiveTerm], name: str) -> list[AdditiveTerm]:
    found = [term for term in terms if term.name == name]
    found = found or [term for term in terms if [axis.column for axis in term.axes] == [name]]
    if not found:
        known = listed([term.name for term in terms]) or "none"
        raise InputError(f"The model has no term {name!r}. Its terms are {known}.")
    return found


def height_of(term: AdditiveTerm) -> float:
    """In inches."""
    axis, *other = term.axes
    if other or not term_axes.is_discrete(axis):
        return 3.1
    return canvas.height_for(min(len(axis.knots), _MOST_LEVELS)) + 0.3 * (term.table.shape[-1] > 1)


def draw_term(term: AdditiveTerm, scale: Scale, ax: Axes) -> None:
    table = term.table
    if len(term.axes) > 1:
        _pair(ax, term, scale)
        return
    errors = 2 * np.reshape(term.std_errors or np.zeros(table.shape), table.shape)
    draw = _levels if term_axes.is_discrete(term.axes[0]) else _curve
    draw(ax, term.axes[0], table, errors, scale)
    if scale.classes:
        canvas.legend(ax, 4 if max(map(len, scale.classes)) < 7 else 2)


def _curve(ax: Axes, axis: Axis, values: Floats, errors: Floats, scale: Scale) -> None:
    slots = term_axes.span(axis)
    x = np.take(axis.knots, slots)
    canvas.prepared(ax, term_axes.label(axis), scale.label)
    ax.axhline(0, color=GREY, lw=0.6)
    width = 1.8 if len(slots) < 100 else 1.0
    for k, style in scale.styles(values[slots]):
        own, error = values[slots, k], errors[slots, k]
        ax.plot(x, own, lw=width, **style)
        ax.fill_between(x, own - error, own + error, color=style["color"], alpha=0.17, lw=0)
    term_axes.lay_out(ax, axis, slots)
    # Where rows are few the band can be of any width, and the curve is what matters.
    low, high = min(values[slots].min(), 0), max(values[slots].max(), 0)
    reach = (high - low) or 1.0
    bottom, top = ax.dataLim.intervaly
    ax.set_ylim(max(bottom, low - reach / 2) - reach / 5, min(top, high + reach / 2) + reach / 20)
    scale.tick(ax.yaxis)
    if not axis.shares:
        return
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    density = np.take(axis.shares, slots) / np.gradient(ax.xaxis.get_transform().transform(x))
    # One crowded value, such as zero, would flatten the rest.
    heights = np.minimum(density / (np.quantile(density[density > 0], 0.9) * 1.5), 1)
    where = ax.get_xaxis_transform()
    ax.stairs(0.11 * heights, edges, fill=True, color=FAINT, transform=where, zorder=0)
    if axis.shares[-1] and not scale.classes:
        note = f"If missing ({axis.shares[-1]:.1%} of rows): {scale.text(values[-1, 0])}"
        ax.text(1, 1.01, note, transform=ax.transAxes, ha="right", va="bottom", size="small")
        canvas.headroom(ax, 1)


def _levels(ax: Axes, axis: Axis, values: Floats, errors: Floats, scale: Scale) -> None:
    slots, left_out = term_axes.listed_slots(axis, values, scale.schema, _MOST_LEVELS)
    canvas.prepared(ax, scale.label)
    styles = scale.styles(values[slots])
    offsets = np.linspace(-0.25, 0.25, len(styles)) * (len(styles) > 1)
    for (k, style), offset in zip(styles, offsets, strict=True):
        own, error, rows = values[slots, k], errors[slots, k], np.arange(len(slots)) + offset
        ax.plot(own, rows, "o", ms=5 if len(styles) == 1 else 3, **style)
        ax.hlines(rows, own - error, own + error, color=style["color"], lw=1.2, alpha=0.5)
    ax.axvline(0, color=GREY, lw=0.6)
    scale.tick(ax.xaxis)
    if axis.shares:
        shares = np.take(axis.shares, slots)
        where: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "zorder": 0}
        low, high = ax.get_xlim()
        ax.set_xlim(low - (high - low) / 7, high)
        ax.barh(range(len(slots)), 0.11 * shares / shares.max(), 0.6, color=FAINT, **where)
    names = term_axes.slot_names(axis, slots, scale.schema)
    canvas.name_rows(ax, names + [f"({left_out:,} more)"] * bool(left_out))


def _pair(ax: Axes, term: AdditiveTerm, scale: Scale) -> None:
    """Of several classes, the one that the pair moves most."""
    k = int(np.square(term.table).sum(axis=(0, 1)).argmax())
    label = scale.label + (f" of {canvas.short(scale.classes[k])}" if scale.classes else "")
    (across, down), table = term.axes, term.table[..., k]
    if _crowding(across) < _crowding(down):
        across, down, table = down, across, table.T
    if term_axes.is_discrete(across) or _crowding(down) > _MOST_LINES:
        _heat_map(ax, across, down, table, scale, label)
        return
    slots = term_axes.span(across)
    levels, _ = term_axes.listed_slots(down, table[slots].T, scale.schema, _MOST_LINES + 1)
    canvas.prepared(ax, term_axes.label(across), label)
    ax.axhline(0, color=GREY, lw=0.6)
    names = term_axes.slot_names(down, levels, scale.schema)
    if max(map(len, names)) < 5:  # A bare "yes" or 1 would not say what it is.
        names = [f"{down.name}={name}" for name in names]
    for level, shown, colour in zip(levels, map(canvas.short, names), LINES, strict=False):
        ax.plot(np.take(across.knots, slots), table[slots, level], color=colour, label=shown)
    term_axes.lay_out(ax, across, slots)
    scale.tick(ax.yaxis)
    canvas.legend(ax, 2 if max(map(len, names)) < 16 else 1)


def _crowding(axis: Axis) -> float:
    """The number of levels, and infinity for a curve."""
    return len(axis.knots) if term_axes.is_discrete(axis) else np.inf


def _heat_map(ax: Axes, across: Axis, down: Axis, table: Floats, scale: Scale, label: str) -> None:
    """A number's knots are evenly spaced, so that each part of the map holds some of the rows."""
    canvas.prepared(ax, term_axes.label(across), term_axes.label(down))
    x, x_ticks, x_names = _side(across, table, scale)
    y, y_ticks, y_names = _side(down, table.T, scale)
    x, y = np.meshgrid(x, y)
    values = interpolate(table[..., None], [x.ravel(), y.ravel()]).reshape(x.shape)
    limit = np.abs(values).max() or 1.0
    image = ax.imshow(values, _DIVERGING, aspect="auto", interpolation="none", origin="lower")
    image.set_clim(-limit, limit)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    is_tight = len(x_names) * max(map(len, x_names)) > 28
    ax.set_xticks(x_ticks, x_names, **LITERAL, **(slant if is_tight else {}))
    ax.set_yticks(y_ticks, y_names, **LITERAL)
    if term_axes.is_discrete(down):
        ax.invert_yaxis()
    bar = ax.figure.colorbar(image, ax=ax, aspect=25, pad=0.02)
    bar.set_label(label, size="small", color=INK, **LITERAL)
    bar.ax.tick_params(labelsize="small", length=2)
    bar.outline.set_visible(False)
    scale.tick(bar.ax.yaxis)


def _side(axis: Axis, table: Floats, scale: Scale) -> tuple[Floats, Any, list[str]]:
    """The positions on the axis that a map shows; its ticks among those, and their labels."""
    ticks: Ints | Floats
    if term_axes.is_discrete(axis):
        named, _ = term_axes.listed_slots(axis, table, scale.schema, _MOST_MAPPED_LEVELS)
        positions, ticks = named.astype(float), np.arange(len(named))
    else:
        slots = term_axes.span(axis)
        positions = np.linspace(slots[0], slots[-1], (len(slots) - 1) * (1 + 60 // len(slots)) + 1)
        named = np.unique(np.linspace(slots[0], slots[-1], 5).round().astype(np.intp))
        ticks = np.interp(named, positions, np.arange(len(positions)))
    names = term_axes.slot_names(axis, named, scale.schema)
    return positions, ticks, [canvas.short(name, 16) for name in names]
