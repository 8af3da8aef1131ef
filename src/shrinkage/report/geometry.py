"""Why the lasso gives zeros and ridge does not, in the plane of two of the user's columns."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkage.analysis.geometry import Plane
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.report import canvas
from shrinkage.report.canvas import BLUE, FAINT, GREEN, GREY, INK, ORANGE
from shrinkage.report.reading import gram_of, lacking, namer, single

_REGIONS = {
    1: ("Lasso, q = 1", BLUE, "D"),
    2: ("Ridge, q = 2", ORANGE, "o"),
    np.inf: ("Bounds, q = ∞", GREEN, "s"),
}
_ANGLES = np.linspace(0, 2 * np.pi, 241)
_CIRCLE = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def geometry(
    result: Any,
    columns: Sequence[str | int] | None = None,
    *,
    q: float | Sequence[float] = (1, 2, np.inf),
    budget: float | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> Any:
    """RSS contours around least squares, the region |b|_q ≤ budget, and the point where they touch.

    The target is regressed on the two standardised columns alone. Returns the axes: a list, if
    there are several.

    Args:
        result: A `Model`, a `Comparison`, a path from `fit_path`, or a fitted penalised estimator.
        columns: Two names or indices. By default, the two that correlate most with the target.
        q: Any of 1, 2 and `np.inf`. Each gets its own axes, unless `ax` is a single one.
        budget: The largest norm allowed, in the standardised coefficients that are drawn.
    """
    powers = np.atleast_1d(q).tolist()
    if not powers or not set(powers) <= set(_REGIONS):
        raise InputError(f"q is {q!r}; pass 1, 2, np.inf, or several of them.")
    if budget is not None and not (isinstance(budget, Real) and 0 < budget < np.inf):
        raise InputError(f"budget is {budget!r}; pass a positive number.")
    result = single(result)
    gram = gram_of(result)
    if gram is None or gram.xy.ndim > 1:
        raise lacking(result, "hold on the data of one target", "fit_path(X, y)")
    name = namer(result, names, gram.n_columns)
    pair = _pair(gram, columns, name)
    plane = Plane.of(gram, pair)
    budget = budget or plane.telling_budget()
    if ax is None:
        ax = canvas.new_axes(len(powers), (3.2 * len(powers), 3.6))
    axes = [ax] if isinstance(ax, Axes) else list(ax)
    if len(axes) not in (1, len(powers)):
        raise InputError(f"ax has {len(axes)} axes; pass one, or one for each q.")

    points = {power: plane.solution(power, budget) for power in powers}
    labels = [f"Coefficient of {canvas.short(name(j))}" for j in pair]
    for one, own in zip(axes, np.array_split(powers, len(axes)), strict=True):
        canvas.prepared(one, labels[0], labels[1] if one is axes[0] else "")
        _frame(one, plane, budget, np.hstack([_contour(plane, p) for p in points.values()]))
        for power in own:
            _region(one, plane, power, budget, points[power])
        canvas.legend(one, 1)
    return axes[0] if len(axes) == 1 else axes


def _frame(ax: Axes, plane: Plane, budget: float, touching: Floats) -> None:
    """A square view of the regions and the contours that touch them, unless those are very long."""
    best = plane.least_squares
    reach = 0.8 * np.abs(best).max()
    low = np.minimum(np.maximum(touching.min(axis=1), best - reach), -budget)
    high = np.maximum(np.minimum(touching.max(axis=1), best + reach), budget)
    middle, half = (low + high) / 2, 0.55 * (high - low).max()
    ax.set(xlim=middle[0] + [-half, half], ylim=middle[1] + [-half, half], aspect="equal")
    ax.axhline(0, color=GREY, lw=0.6)
    ax.axvline(0, color=GREY, lw=0.6)
    for share in (0.2, 0.4, 0.6, 0.8, 1.0):
        ax.plot(*_contour(plane, (1 - share) * best), color=FAINT, lw=0.7, zorder=0)
    ax.plot(*best, "+", color=INK, ms=8, mew=1.5, label="Least squares")


def _region(ax: Axes, plane: Plane, q: float, budget: float, point: Floats) -> None:
    title, colour, marker = _REGIONS[q]
    edge = budget * _CIRCLE / np.linalg.norm(_CIRCLE, q, axis=0)
    ax.fill(*edge, facecolor=(colour, 0.16), edgecolor=colour, lw=1.3)
    ax.plot(*_contour(plane, point), color=INK, lw=0.9)
    label = f"{title}: ({point[0]:z.3g}, {point[1]:z.3g})"
    ax.plot(*point, marker, color=colour, mec="white", mew=0.7, ms=7, label=label, zorder=4)


def _contour(plane: Plane, point: Floats) -> Floats:
    """The coefficients whose RSS is that of `point`."""
    root = np.linalg.cholesky(plane.matrix).T
    radius = np.linalg.norm(root @ (point - plane.least_squares))
    return plane.least_squares[:, None] + radius * np.linalg.solve(root, _CIRCLE)


def _pair(gram: Gram, columns: Sequence[str | int] | None, name: Callable[[int], str]) -> Ints:
    if columns is None and gram.n_columns > 1:
        return np.argsort(-np.abs(gram.xy))[:2]
    known: dict[Any, int] = {name(j): j for j in range(gram.n_columns)}
    given = [] if columns is None else list(columns)
    pair = [item if isinstance(item, Integral) else known.get(item, -1) for item in given]
    if len(pair) != 2 or not all(j in range(gram.n_columns) for j in pair):
        raise InputError(f"columns is {columns!r}; pass the names or indices of two columns.")
    return np.array(pair, dtype=np.intp)
