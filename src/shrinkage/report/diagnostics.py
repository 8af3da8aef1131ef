"""What the errors look like. Many rows are drawn as a density, so that size costs little."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from scipy.special import ndtri

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, GREY, INK, ORANGE
from shrinkage.report.reading import lacking, single, training_of
from shrinkage.workflow.model import TableModel

_MOST_DOTS = 1500
# The palest shade is still easy to see, since a lone outlier is what one looks for.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#9cc7e4", BLUE, "#06233f"])


def residuals(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Residuals against predictions, with the mean residual in bins of equal count.

    Args:
        result: A `Model` or `Comparison`, drawn on its held-out rows; or a fitted estimator.
        X, y: The rows to draw. An estimator needs them.
    """
    actual, predicted, label = _outcomes(result, X, y)
    errors = actual - predicted
    ax = canvas.prepared(ax, label, "Residual (actual − predicted)")
    _cloud(ax, predicted, errors)
    ax.axhline(0, color=INK, lw=0.8)
    if (count := min(len(errors) // 20, 20)) > 1:
        bins = np.array_split(np.argsort(predicted), count)
        means = [(predicted[rows].mean(), errors[rows].mean()) for rows in bins]
        ax.plot(*np.transpose(means), color=ORANGE, lw=1.8, label="Mean residual")
        canvas.legend(ax)
    return ax


def predictions(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Actual against predicted values. The arguments are those of `residuals`."""
    actual, predicted, label = _outcomes(result, X, y)
    ax = canvas.prepared(ax, label, "Actual")
    _cloud(ax, predicted, actual)
    middle = float(np.median(predicted))
    ax.axline((middle, middle), slope=1, color=ORANGE, lw=1.3, label="Perfect prediction")
    canvas.legend(ax)
    return ax


def qq(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The residuals' quantiles against normal ones. The arguments are those of `residuals`."""
    actual, predicted, _ = _outcomes(result, X, y)
    errors, n = np.sort(actual - predicted), len(actual)
    # Every point in the tails, and ever fewer towards the middle, where they would overlap.
    ranks = np.geomspace(1, (n + 1) / 2, 300).astype(int) - 1
    ranks = np.arange(n) if n <= 600 else np.unique([ranks, n - 1 - ranks])
    ax = canvas.prepared(ax, "Normal quantile", "Residual")
    ax.plot(ndtri((ranks + 0.5) / n), errors[ranks], "o", color=BLUE, ms=3, mew=0)
    low, high = np.quantile(errors, [0.25, 0.75])
    quartiles = (ndtri(0.25), low), (ndtri(0.75), high)
    ax.axline(*quartiles, color=ORANGE, lw=1.3, label="Normal errors")
    canvas.legend(ax)
    return ax


def _cloud(ax: Axes, x: Floats, y: Floats) -> None:
    if len(x) <= _MOST_DOTS:
        ax.plot(x, y, "o", color=BLUE, ms=3.5, mew=0, alpha=0.75 if len(x) < 200 else 0.45)
        return
    cells = ax.hexbin(
        x, y, gridsize=(52, 22), mincnt=1, cmap=_DENSITY, norm=PowerNorm(0.5, vmin=0), lw=0.1
    )
    note = f"{len(x):,} rows; darkest cell {cells.norm.vmax:,.0f}"
    ax.text(1, 1.025, note, transform=ax.transAxes, ha="right", size="x-small", color=GREY)


def _outcomes(result: Any, X: Any, y: Any) -> tuple[Floats, Floats, str]:
    result = single(result)
    if isinstance(result, TableModel) and result.classes is not None:
        raise InputError(
            "A model of classes has no residuals to draw. Use calibration, roc or lift."
        )
    if isinstance(result, TableModel) and X is None and y is None:
        training = training_of(result)
        return training.actual, training.predicted, "Predicted, when held out"
    if not hasattr(result, "predict"):
        raise lacking(result, "predictions", "a fitted estimator or a Model")
    if X is None or y is None:
        raise InputError("X or y is missing, and an estimator keeps no rows. Pass both.")
    actual, predicted = np.asarray(y, dtype=float), np.asarray(result.predict(X))
    if not actual.size == predicted.size == len(predicted) or not np.isfinite(actual).all():
        raise InputError(
            f"y has shape {actual.shape} and the predictions {predicted.shape}; pass one finite "
            "value for each row, and a model of one target."
        )
    return actual.ravel(), predicted.ravel(), "Predicted"
