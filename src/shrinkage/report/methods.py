"""Methods side by side: their errors, and their coefficients."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.methods.registry import ADDITIVE
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, FAINT, GREY, INK, LINES, ORANGE
from shrinkage.report.reading import lacking, namer, single
from shrinkage.results import Path
from shrinkage.text import figure
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.describe.effects import sources_of
from shrinkage.workflow.describe.verdicts import ties_with_best
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.saved.record import TIE, Effect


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
    typical = np.median(ends[ends > 0]) if (ends > 0).any() else 1.0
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
    lowest = min(score.difference for score in scores)
    ax.set_xlim(min(max(ax.dataLim.xmin, -edge), lowest) - 0.04 * edge, edge)
    canvas.name_rows(ax, [score.method for score in scores])
    canvas.legend(ax)
    return ax


def coefficients(
    results: Any, *, names: Sequence[str] | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """The largest coefficients: as bars for one model, and as dots on one axis for several.

    Table models, and estimators of which any standardised its columns, are ranked and drawn per
    standard deviation of each column. A ring is an exact zero. Methods measure levels from
    different baselines, so among several table models a category is one row: the deviation of all
    that it adds.

    Args:
        results: A `Comparison`, one fitted model, or a dict or list of them.
        top: How many columns to show.
    """
    models = {name: single(model) for name, model in _by_name(results).items()}
    for model in models.values():
        if isinstance(model, TableModel) and model.method == ADDITIVE:
            raise lacking(model, "coefficients", "it to plots.effects")
    if all(isinstance(model, TableModel) for model in models.values()) and len(models) > 1:
        read, is_standardised = [_by_source(model) for model in models.values()], True
    else:
        read = [_coefficients(model, names) for model in models.values()]
        deviations = ChainMap(*(_deviations(model, names) for model in models.values()))
        if is_standardised := bool(deviations) and set().union(*read) <= deviations.keys():
            read = [{name: own[name] * deviations[name] for name in own} for own in read]
    columns = list(dict.fromkeys(name for one in read for name in one))
    values = np.array([[one.get(name, 0.0) for one in read] for name in columns])
    values = values.reshape(len(columns), len(read))
    sizes = np.abs(values)
    shown = np.lexsort((-sizes.mean(axis=1), -np.median(sizes, axis=1)))[:top]
    values, label = values[shown], "Standardised size" if is_standardised else "Coefficient"

    ax = canvas.prepared(ax, label, rows=len(shown) + (len(shown) // 2 + 2) * (len(read) > 1))
    if len(read) == 1:
        colours = np.where(values[:, 0] > 0, BLUE, ORANGE).tolist()
        ax.barh(range(len(shown)), values[:, 0], 0.62, color=colours)
    else:
        _dots(ax, values, list(models))
    ax.axvline(0, color=GREY, lw=0.8, zorder=1)
    canvas.name_rows(ax, [columns[j] for j in shown])
    return ax


def _dots(ax: Axes, values: Floats, methods: list[str]) -> None:
    """Within a column's row, each method has its own height."""
    heights = np.arange(len(values))[:, None] + np.linspace(-0.28, 0.28, len(methods))
    is_zero, size = values == 0, 5 if len(methods) < 5 else 3.5
    ax.plot(values[is_zero], heights[is_zero], "o", ms=size, mfc="white", mec=GREY, mew=0.7)
    for k, method in enumerate(methods):
        style: dict[str, Any] = {"color": LINES[k % len(LINES)], "ms": size, "mew": 0}
        kept = ~is_zero[:, k]
        ax.plot(
            values[kept, k], heights[kept, k], "osD"[k % 3], label=canvas.short(method), **style
        )
    for row in range(0, len(values), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=FAINT, alpha=0.3, lw=0, zorder=0)
    canvas.legend(ax, 2 if max(len(str(name)) for name in methods) > 8 else 3)


def _by_source(model: TableModel) -> dict[str, float]:
    is_signed = {term.sources for term in model.layout.terms if len(term.columns) == 1}
    return dict(
        (source.rows[0].effect.name, source.rows[0].size)
        if source.columns in is_signed and not model.schema.family.shape
        else (f"{source.name} (overall)", source.size)
        for source in sources_of(model)
    )


def _by_name(results: Any) -> Mapping[str, Any]:
    if isinstance(results, Ranking):
        models = {name: m for name, m in results.models.items() if name not in ("mean", ADDITIVE)}
        return models or {"best": results.best}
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


def _coefficients(result: Any, names: Sequence[str] | None) -> dict[str, float]:
    """Those that are not zero, in the columns' own units."""
    if isinstance(result, TableModel):
        return {name: effect.coefficient for name, effect in _effects(result, names).items()}
    coefs = np.atleast_2d(
        result.coefs if isinstance(result, Path) else getattr(result, "coef_", [])
    )
    if not 0 < coefs.size == coefs.shape[1]:
        raise lacking(result, "single set of coefficients", "a fitted model of one target")
    name = namer(result, names, coefs.size)
    return {name(j): coefs.flat[j] for j in np.flatnonzero(coefs).tolist()}


def _deviations(result: Any, names: Sequence[str] | None) -> dict[str, float]:
    """Of the columns that a model standardised, as far as it still knows them."""
    if isinstance(result, TableModel):
        return {name: effect.deviation for name, effect in _effects(result, names).items()}
    fits = result if isinstance(result, Path) else getattr(result, "solution_", None)
    if fits is None or np.allclose(fits.scales, 1):
        return {}
    name, gram = namer(result, names, fits.n_columns), getattr(fits.solver, "gram", None)
    known = zip(fits.columns, fits.scales, strict=True) if gram is None else enumerate(gram.scales)
    return {name(j): scale for j, scale in known}


def _effects(model: TableModel, names: Sequence[str] | None) -> dict[str, Effect]:
    name, classes = namer(model, names, len(model.layout.columns)), model.classes or ()
    return {
        name(j) + ("" if effect.of_class is None else f" [{classes[effect.of_class]}]"): effect
        for j, effect in zip(model.contents.positions, model.effects, strict=True)
    }
