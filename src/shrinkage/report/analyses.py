"""The analyses: bias and variance, learning curves, and the stability of a selection."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from shrinkage.analysis.bias_variance import BiasVariance
from shrinkage.analysis.learning import LearningCurve
from shrinkage.analysis.stability import Stability
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, FAINT, GREY, INK, ORANGE
from shrinkage.report.paths import AXIS_LABELS, keep_in_view, lay_out
from shrinkage.report.reading import lacking, single
from shrinkage.workflow.model import TableModel


def bias_variance(result: BiasVariance, *, ax: Axes | None = None) -> Axes:
    """Bias², variance, noise and their sum, from `shrinkage.bias_variance`.

    On real data only the variance is known, and only that is drawn.
    """
    if not isinstance(result, BiasVariance):
        raise lacking(result, "bias or variance", "the result of shrinkage.bias_variance")
    order, parameter = np.argsort(result.values), result.parameter
    x, total = result.values[order], result.total
    y_label = "Expected squared error" if total is not None else "Variance of the predictions"
    ax = canvas.prepared(ax, AXIS_LABELS.get(parameter, parameter), y_label)
    line: dict[str, Any] = {"lw": 1.8, "marker": "o" if len(x) < 3 else None}
    label = "Variance" if total is not None else "Variance, by the bootstrap"
    ax.plot(x, result.variance[order], color=BLUE, label=label, **line)
    if total is not None and result.bias_squared is not None and result.noise is not None:
        ax.plot(x, result.bias_squared[order], color=ORANGE, ls="--", label="Bias²", **line)
        ax.axhline(result.noise, color=GREY, ls=":", lw=1.3, label="Noise")
        ax.plot(x, total[order], color=INK, label="Total", **line)
        best = result.values[total.argmin()]
        ax.plot(best, total.min(), "o", color=INK, label=f"Least at {best:.3g}")
        keep_in_view(ax, max(3 * total.min(), 1.1 * (result.bias_squared.max() + result.noise)))
    ax.set_ylim(bottom=0)
    lay_out(ax, parameter, x)
    canvas.legend(ax, 3)
    return ax


def learning_curve(result: LearningCurve, *, ax: Axes | None = None) -> Axes:
    """Held-out and training RMSE against the number of rows, from `shrinkage.learning_curve`."""
    if not isinstance(result, LearningCurve):
        raise lacking(result, "learning curve", "the result of shrinkage.learning_curve")
    ax = canvas.prepared(ax, "Training rows", "RMSE")
    canvas.error_band(ax, result.sizes, result.held_out, result.standard_error, marker="o", ms=4)
    ax.plot(result.sizes, np.sqrt(result.training), "s--", color=GREY, ms=3.5, label="Training")
    keep_in_view(ax, 4 * np.sqrt(result.held_out.min()))
    canvas.legend(ax)
    return ax


def stability(result: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """How often subsamples keep each term, and whether the model of all the rows does.

    Args:
        result: From `selection_stability` or `Model.stability`; or a `Model` or `Comparison`.
        top: How many terms to show. If there are more, those that are always kept are left out.
    """
    result = single(result)
    result = result.stability() if isinstance(result, TableModel) else result
    if not isinstance(result, Stability):
        raise lacking(result, "selection frequencies", "the result of selection_stability")
    shares = result.frequencies
    shown = np.lexsort((~result.kept, -shares))[: np.count_nonzero(result.kept | (shares > 0))]
    n_always = np.count_nonzero(result.kept & (shares == 1))
    names = [result.names[j] for j in shown]
    if len(shown) > top and n_always > 1:
        shown, names = shown[n_always - 1 :], [f"({n_always:,} always kept)", *names[n_always:]]
    shown = shown[:top]
    ax = canvas.prepared(ax, "Subsamples that keep the term", rows=len(shown) + 1)
    ax.hlines(range(len(shown)), 0, shares[shown], color=FAINT, lw=1.5)
    for is_kept, label, style in ((True, "In the model", BLUE), (False, "Left out", ORANGE)):
        if len(rows := np.flatnonzero(result.kept[shown] == is_kept)):
            face = style if is_kept else "white"
            ax.plot(shares[shown[rows]], rows, "o", color=style, mfc=face, ms=5, label=label)
    ax.set_xlim(0, 1.03)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    canvas.name_rows(ax, names[:top])
    if len(shown):
        canvas.legend(ax)
    return ax
