"""How good a model's probabilities are. Each class is drawn against all the others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, GREY, LINES
from shrinkage.report.reading import lacking, single, training_of
from shrinkage.workflow.evaluation.discrimination import auc, captured
from shrinkage.workflow.model import TableModel

_MOST_POINTS = 400


class Outcomes(NamedTuple):
    """`observed` and `probabilities` are (rows, classes), and a row of either sums to one."""

    classes: list[str]
    observed: Floats
    probabilities: Floats
    weights: Floats

    def by_class(self) -> Iterator[tuple[Floats, Floats, dict[str, Any]]]:
        """The second of two classes, or else the commonest few, each with a style for its line."""
        totals = self.weights @ self.observed
        shown = [1] if len(totals) == 2 else np.sort(np.argsort(-totals)[: len(LINES)])
        for colour, k in zip([BLUE] if len(totals) == 2 else LINES, shown, strict=False):
            if 0 < totals[k] < totals.sum():
                style = {"color": colour, "label": canvas.short(self.classes[k]), "lw": 1.6}
                yield self.observed[:, k], self.probabilities[:, k], style


def calibration(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The observed share of a class against its predicted probability, in bins of equal count.

    Args:
        result: A `Model` or `Comparison` of classes, drawn on its held-out rows; or a classifier.
        X, y: The rows to draw. An estimator needs them.
    """
    found = outcomes_of(result, X, y)
    ax = canvas.prepared(ax, "Predicted probability", "Observed share")
    count = int(np.clip(len(found.weights) // 30, 2, 10))
    for observed, predicted, style in found.by_class():
        bins = np.array_split(np.argsort(predicted), count)
        pairs = np.array([predicted, observed])
        means = [np.average(pairs[:, rows], 1, found.weights[rows]) for rows in bins]
        ax.plot(*np.transpose(means), "o-", ms=3.5, **style)
    ax.axline((0, 0), slope=1, color=GREY, lw=0.8)
    return _with_legend(ax)


def roc(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The ROC curve, with the area under it. The arguments are those of `calibration`."""
    found = outcomes_of(result, X, y)
    ax = canvas.prepared(ax, "False positive rate", "True positive rate")
    for observed, predicted, style in found.by_class():
        inside, outside = captured(observed, predicted, found.weights)
        points = np.unique(np.linspace(0, len(inside) - 1, _MOST_POINTS).astype(int))
        style["label"] += f" (AUC {auc(observed, predicted, found.weights):.3f})"
        ax.plot(outside[points] / outside[-1], inside[points] / inside[-1], **style)
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    return _with_legend(ax)


def lift(result: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How many times commoner a class is among the rows that are ranked likeliest to have it.

    The arguments are those of `calibration`.
    """
    found = outcomes_of(result, X, y)
    ax = canvas.prepared(ax, "Share of the rows, likeliest first", "Lift over the base rate")
    shares = np.linspace(0.02, 1, 50)
    for observed, predicted, style in found.by_class():
        inside, outside = captured(observed, predicted, found.weights)
        taken = (inside + outside) / (inside[-1] + outside[-1])
        ax.plot(shares, np.interp(shares, taken, inside / inside[-1]) / shares, **style)
    ax.axhline(1, color=GREY, lw=0.8)
    return _with_legend(ax)


def confusion(result: Any) -> list[tuple[str, list[float]]]:
    """For each actual class, the weight of its held-out rows under each likeliest class."""
    found = outcomes_of(result, None, None)
    likeliest = np.eye(len(found.classes))[found.probabilities.argmax(axis=1)]
    table = (found.observed.T * found.weights) @ likeliest
    return list(zip(found.classes, table.tolist(), strict=True))


def outcomes_of(result: Any, X: Any, y: Any) -> Outcomes:
    result = single(result)
    classes = (
        result.classes if isinstance(result, TableModel) else getattr(result, "classes_", None)
    )
    if classes is None:
        raise lacking(result, "probabilities", "a model of classes")
    names = [str(label) for label in classes]
    if isinstance(result, TableModel) and X is None and y is None:
        training = training_of(result)
        both = result.link.family.response(training.actual), training.predicted
        observed, predicted = (p if p.ndim == 2 else np.column_stack([1 - p, p]) for p in both)
        return Outcomes(names, observed, predicted, training.weights)
    if X is None or y is None:
        raise InputError("X or y is missing, and an estimator keeps no rows. Pass both.")
    predicted = np.asarray(result.predict_proba(X))
    observed = np.asarray(y, dtype=object).reshape(-1, 1) == np.array(list(classes), dtype=object)
    if observed.shape != predicted.shape or not observed.any(axis=1).all():
        raise InputError(f"y must hold one of the classes {names} for each row of X.")
    return Outcomes(names, observed.astype(float), predicted, np.ones(len(observed)))


def _with_legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        canvas.legend(ax)
    return ax
