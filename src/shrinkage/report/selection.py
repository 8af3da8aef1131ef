"""How columns were selected: the stepwise trace, and the best subset of each size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, ScalarFormatter

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, FAINT, GREEN, GREY, INK, ORANGE, PURPLE
from shrinkage.report.paths import AXIS_LABELS
from shrinkage.report.reading import lacking, namer, selection_of, single
from shrinkage.solvers.criteria import LABELS
from shrinkage.solvers.subsets.selection import SubsetPath
from shrinkage.workflow.model import TableModel

MOST_ROWS = 18
_STYLES = {
    "aic": (BLUE, "-"),
    "bic": (ORANGE, "-"),
    "ebic": (INK, ":"),
    "cp": (GREEN, "--"),
    "adjusted_r2": (PURPLE, "-."),
}


def stepwise(result: Any, *, names: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Each move of a stepwise selection from the top down, with the criterion after it.

    A walk that no criterion guided shows the training RMSE. A long one leaves out its middle.
    """
    result = single(result)
    selection = selection_of(result)
    if selection is None or selection.steps is None:
        raise lacking(result, "steps", "a forward, backward or stepwise model")
    fits, by = selection.path, selection.chosen_by
    values = fits.criteria.get(by, np.sqrt(fits.rss / fits.weight))
    name, moves = namer(result, names, fits.n_columns), ["start"]
    for step, moved in zip(selection.steps, np.diff(fits.values != 0, axis=0), strict=True):
        label = step.name if names is None else ", ".join(map(name, fits.columns[moved]))
        if isinstance(result, TableModel) and result.training and not label:
            label = result.training.design.roles.names[step.term]
        moves.append(("+ " if step.action == "add" else "− ") + label)
    if (hidden := len(moves) - MOST_ROWS + 1) > 1:
        gap = slice(MOST_ROWS - 6, MOST_ROWS - 6 + hidden)
        moves[gap] = [f"({hidden} more steps)"]
        values = np.concatenate([values[: gap.start], [np.nan], values[gap.stop :]])

    ax = canvas.prepared(ax, f"{LABELS.get(by, 'Training RMSE')} after the step", rows=len(moves))
    rows, known = np.arange(len(moves)), np.isfinite(values)
    ax.plot(values[known], rows[known], color=GREY, lw=0.8, ls=":")
    ax.plot(values, rows, color=GREY, lw=1)
    for sign, colour, marker in (("s", GREY, "o"), ("+", BLUE, "o"), ("−", ORANGE, "X")):
        own = [move[0] == sign for move in moves]
        ax.plot(values[own], rows[own], marker, color=colour, ms=5)
    canvas.name_rows(ax, moves)
    ax.grid(axis="y", color=FAINT, lw=0.4)
    return ax


def subset_criteria(result: Any, *, ax: Axes | Sequence[Axes] | None = None) -> Axes:
    """Each criterion by size, in a panel of its own. A dot marks its best size.

    A group of columns counts as one term but is charged for each, so with groups the chosen model
    can beat every subset that is drawn: those have the least RSS for their number of terms.
    Returns the first panel.

    Args:
        result: The result of `best_subsets`, or a best-subset estimator or `Model`.
        ax: One for each of the path's `criteria`. A single one shows them together, each as its
            distance above its own best, and adjusted R² as n·log(1 − R²).
    """
    fits, chosen = _subsets(single(result))
    if isinstance(ax, Axes):
        return _criteria_together(fits, chosen, ax)
    count = len(fits.criteria)
    axes = canvas.new_axes(count, (8.4, 2.6 * -(-count // 3)), 3) if ax is None else list(ax)
    if len(axes) != count:
        raise InputError(f"ax has {len(axes)} axes; pass one, or one for each of {count} criteria.")
    for one, (name, values) in zip(axes, fits.criteria.items(), strict=True):
        canvas.prepared(one, AXIS_LABELS["size"], LABELS[name])
        values, colour = np.where(np.isfinite(values), values, np.nan), _STYLES[name][0]
        one.plot(values, ".-", color=colour, lw=1.4, ms=4)
        if not np.isnan(values).all():
            best = np.nanargmax(values) if name == "adjusted_r2" else np.nanargmin(values)
            one.plot(best, values[best], "o", color=colour, ms=8, label=f"{LABELS[name]}: {best}")
            _zoom(one, values, values[best])
            canvas.legend(one)
        if chosen is not None:
            one.axvline(chosen, color=GREY, lw=0.8, zorder=0)
        canvas.counted(one.xaxis)
    return axes[0]


def _zoom(ax: Axes, values: Floats, best: float) -> None:
    """The smallest models are often so poor that the others would look alike beside them."""
    distances = values[~np.isnan(values)] - best
    farthest, reach = distances[np.abs(distances).argmax()], 6 * np.median(np.abs(distances))
    if 0 < reach < abs(farthest):
        ax.set_ylim(*sorted(best + np.sign(farthest) * reach * np.array([-0.08, 1])))


def _criteria_together(fits: SubsetPath, chosen: int | None, ax: Axes) -> Axes:
    canvas.prepared(ax, AXIS_LABELS["size"], "Criterion above its best")
    for k, (name, values) in enumerate(fits.criteria.items()):
        if name == "adjusted_r2":
            values = fits.n_rows * np.log(np.maximum(1 - values, 1e-300))
        values = np.where(np.isfinite(values), values, np.inf)
        best, (colour, dashes) = values.argmin(), _STYLES[name]
        if values[best] < np.inf:
            label = f"{LABELS[name]}: {best}"
            ax.plot(values - values[best], color=colour, ls=dashes, lw=1.4, label=label)
            ax.plot(best, 0, "o", color=colour, ms=9 - 1.5 * k, mec="white", mew=0.5, zorder=3)
    if chosen is not None:
        ax.axvline(chosen, color=GREY, lw=0.8, label=f"chosen: {chosen}", zorder=0)
    ax.set_yscale("symlog", linthresh=10, linscale=1.2)
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(ScalarFormatter())
    ax.set_ylim(-1, max(ax.get_ylim()[1], 10))
    canvas.counted(ax.xaxis)
    canvas.legend(ax, 3)
    return ax


def subset_members(
    result: Any, *, names: Sequence[str] | None = None, top: int = 60, ax: Axes | None = None
) -> Axes:
    """Which columns are in the best subset of each size. The size of the chosen model is orange.

    Args:
        result: As for `subset_criteria`.
        top: How many columns to show: those that are in most often. A last row counts the rest.
    """
    result = single(result)
    fits, chosen = _subsets(result)
    if isinstance(result, TableModel) and result.training and (selection := selection_of(result)):
        terms = sorted(set().union(*selection.subsets))
        is_in = np.array([np.isin(terms, subset) for subset in selection.subsets])
        labels = [result.training.design.roles.names[term] for term in terms]
    else:
        is_in = fits.values != 0
        labels = list(map(namer(result, names, fits.n_columns), fits.columns))
    n_left_out = max(int(is_in.any(axis=0).sum()) - top, 0)
    is_in = is_in[: max(top, chosen or 0) + 4]
    shown = np.lexsort((is_in.argmax(axis=0), -is_in.sum(axis=0)))[:top]
    ax = canvas.prepared(ax, AXIS_LABELS["size"], rows=len(shown))
    sizes, rows = np.nonzero(is_in[:, shown])
    colours = [ORANGE if size == chosen else BLUE for size in sizes]
    ax.hlines(rows, sizes - 0.42, sizes + 0.42, colors=colours, lw=8, capstyle="butt")
    ax.set_xlim(0.4, max(len(is_in), 2) - 0.4)
    canvas.counted(ax.xaxis)
    canvas.name_rows(ax, [labels[j] for j in shown] + [f"({n_left_out} more)"] * bool(n_left_out))
    ax.grid(axis="y", color=FAINT, lw=0.4)
    return ax


def _subsets(result: Any) -> tuple[SubsetPath, int | None]:
    if isinstance(result, SubsetPath):
        return result, None
    selection = selection_of(result)
    if selection is None or selection.steps is not None:
        raise lacking(result, "best subsets", "best_subsets(X, y) or a best-subset model")
    return selection.path, selection.size
