"""What the errors look like."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, INK, ORANGE
from shrinkage.report.reading import lacking, single, training_of
from shrinkage.workflow.model import TableModel


def residuals(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Residuals against predictions, with the mean residual in bins of equal count.

    Args:
        result: A `Model` or `Comparison`, drawn on its held-out rows; or a fitted estimator.
        X, y: The rows to draw. An estimator needs them.
    """
    actual, predicted, label = _outcomes(result, X, y)
    errors = actual - predicted
    ax = canvas.prepared(ax, label, "Residual (actual − predicted)")
    canvas.cloud(ax, predicted, errors)
    ax.axhline(0, color=INK, lw=0.8)
    _running_mean(ax, predicted, errors, "Mean residual")
    return ax


def scale_location(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The residuals' spread against the predictions. The arguments are those of `residuals`.

    Each residual is divided by their root mean square. The root of its size is then about
    symmetric, so a running mean that is not level shows a spread that changes with the prediction.
    """
    actual, predicted, label = _outcomes(result, X, y)
    errors = np.abs(actual - predicted)
    roots = np.sqrt(errors / (np.sqrt(np.mean(errors**2)) or 1.0))
    ax = canvas.prepared(ax, label, "√|standardised residual|")
    canvas.cloud(ax, predicted, roots)
    _running_mean(ax, predicted, roots, "Mean spread")
    return ax


def predictions(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Actual against predicted values. The arguments are those of `residuals`."""
    actual, predicted, label = _outcomes(result, X, y)
    ax = canvas.prepared(ax, label, "Actual")
    canvas.cloud(ax, predicted, actual)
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


def _running_mean(ax: Axes, x: Floats, y: Floats, label: str) -> None:
    if (count := min(len(x) // 20, 20)) > 1:
        means = [(x[rows].mean(), y[rows].mean()) for rows in np.array_split(np.argsort(x), count)]
        ax.plot(*np.transpose(means), color=ORANGE, lw=1.8, label=label)
        canvas.legend(ax)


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
