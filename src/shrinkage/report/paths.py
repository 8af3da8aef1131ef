"""Along a path: the coefficients, and the error that chooses among them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import offset_copy

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import FAINT, GREY, INK, LINES, ORANGE
from shrinkage.report.reading import Trace, namer, search_of, selection_of, single, trace_of
from shrinkage.workflow.model import TableModel

AXIS_LABELS = {
    "alpha": "Penalty alpha (weaker to the right)",
    "components": "Components",
    "size": "Terms in the model",
    "step": "Step",
    "columns": "Columns in the model",
    "n_components": "Components",
    "norm": "L1 norm of the coefficients",
    "df": "Degrees of freedom",
}
# More lines than this add weight to the picture and nothing to see.
_MOST_LINES = 300


def path(
    result: Any,
    *,
    against: str = "alpha",
    names: Sequence[str] | None = None,
    labels: int = 10,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Each coefficient from the simplest model to the most complex, named on its line.

    Args:
        result: A `Path`, a fitted estimator, a `Model` or a `Comparison`.
        against: "alpha" (the step, for a method without one), "norm" or "df".
        names: Of the columns, where the result does not know them.
        labels: How many lines to colour and name: the largest in the chosen model.
        target: Which of several targets to draw.
    """
    if against not in ("alpha", "norm", "df"):
        raise InputError(f"against is {against!r}; pass 'alpha', 'norm' or 'df'.")
    result = single(result)
    trace = trace_of(result)
    fits, name = trace.path, namer(result, names, trace.path.n_columns)
    by_target = np.atleast_3d(fits.values)
    if target not in range(by_target.shape[2]):
        raise InputError(f"target is {target!r}; pass 0 to {by_target.shape[2] - 1}.")
    scales = fits.scales
    if isinstance(result, TableModel) and result.training is not None:
        scales = result.training.data.gram.scales[fits.columns]
    order = np.argsort(-trace.values if trace.parameter == "alpha" else trace.values)
    values, coefs = trace.values[order], (by_target[:, :, target] * scales)[order]
    parameter = trace.parameter if against == "alpha" else against
    x = values if against == "alpha" else (fits.df if against == "df" else fits.l1_norms)[order]
    step = -1 if trace.chosen is None else np.abs(values - trace.chosen).argmin()
    ranking = np.lexsort((-np.abs(coefs[-1]), -np.abs(coefs[step])))
    named, others = ranking[:labels], ranking[labels:]
    others = others[np.argsort(-np.abs(coefs[:, others]).max(axis=0))]
    if len(others) > _MOST_LINES:  # All of the largest, and ever fewer of the rest.
        others = others[np.unique(np.geomspace(1, len(others), _MOST_LINES).astype(int) - 1)]

    y_label = "Coefficient" if np.allclose(scales, 1) else "Standardised coefficient"
    ax = canvas.prepared(ax, AXIS_LABELS[parameter], y_label)
    lines = [np.column_stack([x, coefs[:, j]]) for j in others]
    ax.add_collection(LineCollection(lines, colors=FAINT, linewidths=0.6, zorder=1))
    ax.plot([x.min(), x.max()], [0, 0], color=GREY, lw=0.6)
    for k, j in enumerate(named):
        ax.plot(x, coefs[:, j], color=LINES[k % len(LINES)], lw=1.7, label=name(fits.columns[j]))
    if trace.chosen is not None:
        place = trace.chosen if against == "alpha" else x[step]
        ax.axvline(place, color=INK, lw=0.8, ls=(0, (3, 3)))
    lay_out(ax, parameter, x)
    above = _count_along_top(ax, x, fits.n_nonzero[order])
    if trace.chosen is not None:
        where: dict[str, Any] = {"xycoords": ax.get_xaxis_transform(), "ha": "center"}
        lift = (0, 0.3 + 1.9 * bool(above))
        ax.annotate("chosen", (place, 1), lift, textcoords="offset fontsize", size="small", **where)
        canvas.headroom(ax, 1 + above)
    canvas.label_ends(ax, x[-1], coefs[-1, named], [name(j) for j in fits.columns[named]])
    return ax


def cross_validation(result: Any, *, ax: Axes | None = None) -> Axes:
    """Held-out RMSE with a band of one standard error, training RMSE, and both rules' choices.

    Args:
        result: An estimator, `Model` or `Comparison` that cross-validation tuned.
    """
    result = single(result)
    fit, found = search_of(result)
    try:
        trace = trace_of(result)
    except InputError:  # An unpickled estimator still has its curve.
        trace = None
    unit = fit.method.unit(fit)
    x, mean, error = found.values * unit, found.curve.mean, found.curve.standard_error
    measure = "RMSE" if fit.solution.family.name == "gaussian" else "Root mean deviance"
    in_logs = isinstance(result, TableModel) and result.schema.log_target
    ax = canvas.prepared(
        ax, AXIS_LABELS[fit.method.parameter], measure + " of the logarithm" * in_logs
    )
    canvas.error_band(ax, x, mean, error)
    if trace is not None:
        ax.plot(*_training_error(result, trace), color=GREY, lw=1.3, ls="--", label="Training")
    for rule, label, marker in (("min", "Minimum", "o"), ("1se", "One-SE choice", "D")):
        value = fit.picks[rule].value * unit
        ax.axvline(value, color=ORANGE, lw=0.6, alpha=0.5)
        ax.plot(
            value,
            np.sqrt(mean[np.abs(x - value).argmin()]),
            marker,
            color=ORANGE,
            mfc=ORANGE if rule == "min" else "white",
            ms=6 if rule == "min" else 5,
            label=f"{label}: {value:.3g}" if value < 1e3 else f"{label}: {value:,.0f}",
        )
    keep_in_view(ax, 1.5 * np.sqrt(mean[0] + error[0]))
    lay_out(ax, fit.method.parameter, x)
    above = 0
    if trace is not None and selection_of(result) is None:
        above = _count_along_top(ax, trace.values, trace.path.n_nonzero)
    canvas.legend(ax, above=above)
    return ax


def _count_along_top(ax: Axes, x: Floats, counts: Ints) -> int:
    """The non-zero coefficients at evenly spaced steps. Returns the lines of text that it takes."""
    if len(np.unique(counts[counts > 0])) < 2:  # As with ridge, there is nothing to tell.
        return 0
    places = ax.xaxis.get_transform().transform(x)
    wanted = np.linspace(places.min(), places.max(), 7)
    distances = np.abs(places - wanted[:, None])
    # A step far from its place could run into the next label.
    steps = np.unique(distances.argmin(axis=1)[distances.min(axis=1) <= np.ptp(places) / 20])
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[steps], [f"{count:,}" for count in counts[steps]])
    top.set_xticks([], minor=True)
    top.tick_params(color=GREY, labelcolor=GREY, labelsize="small", length=2, pad=3)
    top.spines["top"].set_visible(False)
    top.set_xlabel("non-zero", size="small", color=GREY, ha="right", va="bottom")
    corner = offset_copy(ax.transAxes, ax.figure, -9, 5.5, "points")  # type: ignore[arg-type]
    top.xaxis.set_label_coords(0, 1, corner)
    return 1


def lay_out(ax: Axes, parameter: str, x: Floats) -> None:
    """Complexity grows to the right. Alpha is on a log scale unless the path reaches zero."""
    if parameter == "alpha" and x.min() > 0:
        canvas.logarithmic(ax.xaxis)
    elif parameter in AXIS_LABELS.keys() - {"alpha", "norm"}:
        canvas.counted(ax.xaxis)
    if x.min() < x.max():
        ax.set_xlim((x.max(), x.min()) if parameter == "alpha" else (x.min(), x.max()))


def keep_in_view(ax: Axes, ceiling: float) -> None:
    """An error that explodes leaves the picture, rather than flatten the rest."""
    low = ax.dataLim.ymin
    if low < ceiling < ax.dataLim.ymax:
        ax.set_ylim(low - 0.05 * (ceiling - low), ceiling)


def _training_error(result: Any, trace: Trace) -> tuple[Floats, Floats]:
    fits = trace.path
    errors = np.sqrt(fits.rss.reshape(len(fits), -1).mean(axis=1) / fits.weight)
    if (selection := selection_of(result)) is None:
        return trace.values, errors
    forced = len(selection.terms) - selection.size
    sizes = np.array([len(subset) - forced for subset in selection.subsets])
    return np.unique(sizes), np.array([errors[sizes == k].min() for k in np.unique(sizes)])
