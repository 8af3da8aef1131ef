"""Methods side by side: their errors, and their coefficients."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, FAINT, GREY, INK, LITERAL, ORANGE
from shrinkage.report.effects import sources_of
from shrinkage.report.reading import lacking, namer, single
from shrinkage.results import Path
from shrinkage.text import figure
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.describe import ties_with_best
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.record import TIE


def comparison(result: Ranking | TableModel, *, ax: Axes | None = None) -> Axes:
    """Each method's held-out loss above the best's, ± two standard errors of the paired difference.

    A method whose bar reaches zero ties with the best. A `Model` is compared with the mean.
    """
    if isinstance(result, TableModel):
        scores = sorted({result.record.score, result.record.baseline}, key=lambda s: s.difference)
    elif isinstance(result, Ranking):
        scores = result.scores
    else:
        raise lacking(result, "paired scores", "the result of shrinkage.compare or shrinkage.fit")
    ax = canvas.prepared(
        ax, f"Held-out {scores[0].loss.name} above the best method's", rows=len(scores) + 2
    )
    ends = np.array([score.difference + TIE * score.difference_se for score in scores])
    # The mean is often so far behind that the others would look alike beside it.
    typical = np.median(ends[ends > 0]) if ends.any() else 1.0
    edge = 1.1 * ends[ends <= 5 * typical].max() or 1.0
    ax.axvline(0, color=GREY, lw=0.8)
    seen = set()
    for row, score in enumerate(scores):
        ties = ties_with_best(score)
        label = "Best, or tied with it" if ties else "Worse"
        style: dict[str, Any] = {
            "color": BLUE if ties else ORANGE,
            "label": None if label in seen else label,
            "ms": 5,
        }
        seen.add(label)
        reach = score.difference + TIE * score.difference_se * np.array([-1, 1])
        if score.difference > edge:
            ax.plot(edge, row, ">", clip_on=False, **style)
            behind = f"+{figure(score.difference, 3)} ± {figure(reach[1] - score.difference, 2)}"
            ax.text(0.97 * edge, row, behind, ha="right", va="center", size="small", color=INK)
        else:
            ax.plot(reach, [row, row], color=style["color"], lw=1.5)
            ax.plot(score.difference, row, "o" if ties else "s", **style)
    ax.set_xlim(min(max(ax.dataLim.xmin, -edge), 0) - 0.04 * edge, edge)
    canvas.name_rows(ax, [score.method for score in scores])
    canvas.legend(ax)
    return ax


def coefficients(
    results: Any, *, names: Sequence[str] | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """The largest coefficients as bars on one scale, with a column for each method.

    Table models are drawn per standard deviation of each column, and estimators in the columns'
    own units. A ring is an exact zero. Methods measure levels from different baselines, so among
    several table models a category is one grey bar: the deviation of all that it adds.

    Args:
        results: A `Comparison`, one fitted model, or a dict or list of them.
        top: How many columns to show.
    """
    models = _by_name(results)
    per_deviation = all(isinstance(model, TableModel) for model in models.values())
    unsigned: set[str] = set()
    if per_deviation and len(models) > 1:
        sources = [sources_of(model) for model in models.values()]
        unsigned = {s.name for own in sources for s in own if s.rows[0].label != s.name}
        read = [
            {s.name: s.size if s.name in unsigned else s.rows[0].size for s in own}
            for own in sources
        ]
    else:
        read = [_coefficients(model, names, per_deviation) for model in models.values()]
    columns = list(dict.fromkeys(name for one in read for name in one))
    values = np.array([[one.get(name, 0.0) for one in read] for name in columns])
    values = values.reshape(len(columns), len(read))
    sizes = np.abs(values)
    shown = np.lexsort((-sizes.mean(axis=1), -np.median(sizes, axis=1)))[:top]
    values, label = values[shown], "Standardised size" if per_deviation else "Coefficient"
    colours = np.where(values > 0, BLUE, ORANGE)
    colours[[columns[j] in unsigned for j in shown]] = GREY

    ax = canvas.prepared(ax, label, rows=len(shown) + 2 * (len(read) > 1))
    if len(read) == 1:
        ax.barh(range(len(shown)), values[:, 0], 0.62, color=colours[:, 0].tolist())
        ax.axvline(0, color=GREY, lw=0.8)
    else:
        _bar_columns(ax, values, colours, list(models), label)
    canvas.name_rows(ax, [columns[j] for j in shown])
    return ax


def _bar_columns(ax: Axes, values: Floats, colours: Any, methods: list[str], label: str) -> None:
    low, high = values.min(initial=0.0), values.max(initial=0.0)
    unit = 0.86 / (high - low or 1.0)
    zeros = np.arange(len(methods)) - unit * (low + high) / 2
    ax.vlines(zeros, -0.6, len(values) - 0.4, color=FAINT, lw=0.8, zorder=0)
    rows, places = np.nonzero(values)
    ends = zeros[places], zeros[places] + unit * values[rows, places]
    ax.hlines(rows, *ends, colors=colours[rows, places].tolist(), lw=7, capstyle="butt")
    rows, places = np.nonzero(values == 0)
    ax.plot(zeros[places], rows, "o", ms=3, mfc="white", mec=GREY, mew=0.7)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "left", "rotation_mode": "anchor"}
    slanted = slanted if len(methods) * max(len(str(name)) for name in methods) > 32 else {}
    ax.xaxis.tick_top()
    ax.set_xticks(zeros, map(canvas.short, methods), **LITERAL, **slanted)
    ax.set_xlim(-0.5, len(methods) - 0.5)
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
    ax.set_xlabel(f"{label}; longest bar {figure(max(high, -low), 3)}", size="small")


def _by_name(results: Any) -> Mapping[str, Any]:
    if isinstance(results, Ranking):
        models = {name: model for name, model in results.models.items() if name != "mean"}
        return models or results.models
    if isinstance(results, Mapping | list | tuple) and not results:
        raise InputError("results is empty; pass at least one fitted model.")
    if isinstance(results, Mapping):
        return results
    listed = results if isinstance(results, list | tuple) else [results]
    names = [m.method if isinstance(m, TableModel) else type(m).__name__ for m in listed]
    return {
        name + f" {k + 1}" * (names.count(name) > 1): model
        for k, (name, model) in enumerate(zip(names, listed, strict=True))
    }


def _coefficients(
    result: Any, names: Sequence[str] | None, per_deviation: bool
) -> dict[str, float]:
    result = single(result)
    if isinstance(result, TableModel):
        name = namer(result, names, len(result.layout.columns))
        used = zip(result.contents.positions, result.effects, strict=True)
        classes = result.classes or ()
        return {
            name(j) + ("" if e.of_class is None else f" [{classes[e.of_class]}]"): (
                e.coefficient * e.deviation**per_deviation
            )
            for j, e in used
        }
    coefs = np.atleast_2d(
        result.coefs if isinstance(result, Path) else getattr(result, "coef_", [])
    )
    if not 0 < coefs.size == coefs.shape[1]:
        raise lacking(result, "single set of coefficients", "a fitted model of one target")
    name = namer(result, names, coefs.size)
    return {name(j): coefs.flat[j] for j in np.flatnonzero(coefs).tolist()}
