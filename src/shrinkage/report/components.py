"""PLS and PCR: where the rows lie on the components, what those are made of, and odd rows.

With A the centred and scaled columns, the scores are T = A·rotations. Hotelling's T² is a row's
squared distance from the centre in units of the scores' deviations. Q is its squared distance from
the plane of the components, |a − t·loadings|².
"""

import operator
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from scipy.special import chdtri

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.report import canvas
from shrinkage.report.canvas import FAINT, GREY, LINES
from shrinkage.report.reading import fit_of, gram_of, lacking, namer, row_labels, rows_of, single
from shrinkage.solvers.components import Components
from shrinkage.sources.base import Block
from shrinkage.tables.schema import as_numbers
from shrinkage.workflow.model import TableModel

_TAIL = 0.05
# The loadings of more columns than this are drawn as a spectrum is.
_MOST_NAMED = 25
_LIMIT: dict[str, Any] = {"color": GREY, "lw": 0.9, "ls": "--"}


class _Projected(NamedTuple):
    positions: Ints
    scores: Floats
    t_squared: Floats
    q: Floats


def scores(
    result: Any, X: Any = None, *, components: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """The rows on two components, in the ellipse that would hold 95% of normal rows.

    Args:
        result: A `PLSRegression` or `PCRegression`, or a `Model` of either method.
        X: The rows that an estimator draws. By default, those that it was fitted to.
        components: Two numbers, counted from 1. A model with one is drawn against the rows' order.
    """
    result = single(result)
    found = _components_of(result)
    pair = _chosen(found, components, 2)
    if len(pair) != min(2, _count(found)):
        raise InputError(f"components is {components!r}; pass two numbers, such as (1, 2).")
    rows = _project(result, found, X, pair)
    labels = [f"Component {k + 1}" for k in pair]
    if len(pair) == 1:
        ax = canvas.prepared(ax, "Row", labels[0])
        canvas.cloud(ax, np.array(row_labels(result, rows.positions), float), rows.scores[:, 0])
        return ax
    ax = canvas.prepared(ax, labels[0], labels[1])
    canvas.cloud(ax, *rows.scores.T)
    width, height = 2 * np.sqrt(chdtri(2, _TAIL) * found.variances[pair])
    ax.add_patch(Ellipse((0, 0), width, height, fill=False, label="95% of normal rows", **_LIMIT))
    ax.autoscale_view()
    canvas.legend(ax)
    return ax


def loadings(
    result: Any,
    *,
    components: Sequence[int] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How much each column moves with each component: by name, or as a spectrum if there are many.

    Args:
        result: As for `scores`.
        components: Their numbers, counted from 1. By default the first three.
    """
    result = single(result)
    found = _components_of(result)
    chosen, n_columns = _chosen(found, components, 3), found.vectors.shape[2]
    labels = list(map(namer(result, names, n_columns), range(n_columns)))
    styles: list[dict[str, Any]] = [
        {"color": LINES[k % len(LINES)], "label": f"Component {k + 1}"} for k in chosen.tolist()
    ]
    if n_columns <= _MOST_NAMED:
        ax = canvas.prepared(ax, "Loading", rows=n_columns + 1)
        ax.axvline(0, color=GREY, lw=0.8)
        for k, style in zip(chosen, styles, strict=True):
            ax.plot(found.vectors[2, k], range(n_columns), "osD"[k % 3], ms=4.5, **style)
        canvas.name_rows(ax, labels)
        ax.grid(axis="y", color=FAINT, lw=0.4)
    else:
        ax = canvas.prepared(ax, "Column", "Loading")
        places = as_numbers(labels)  # Such as wavelengths.
        if places is None:
            places = list(range(n_columns))
            ticks = np.linspace(0, n_columns - 1, 4).round().astype(int)
            ax.set_xticks(ticks, [canvas.short(labels[j]) for j in ticks], **canvas.LITERAL)
        order = np.argsort(places)
        ax.axhline(0, color=GREY, lw=0.8)
        for k, style in zip(chosen, styles, strict=True):
            ax.plot(np.take(places, order), found.vectors[2, k, order], lw=1.3, **style)
    canvas.legend(ax, 3)
    return ax


def outliers(result: Any, X: Any = None, *, labels: int = 5, ax: Axes | None = None) -> Axes:
    """Each row's distance within the model's components (T²) and from them (Q), with 95% limits.

    The limits are those of χ² distributions. That of Q has the mean and variance of these rows.

    Args:
        result, X: As for `scores`.
        labels: How many of the rows beyond a limit to number: the farthest.
    """
    result = single(result)
    found = _components_of(result)
    rows = _project(result, found, X, np.arange(0))
    ax = canvas.prepared(ax, "Hotelling's T²", "Q (squared residual)")
    canvas.cloud(ax, rows.t_squared, rows.q)
    limit = chdtri(_count(found), _TAIL)
    ax.axvline(limit, label="95% limits", **_LIMIT)
    excess = rows.t_squared / limit
    if (variance := rows.q.var()) > 0:
        mean = rows.q.mean()
        limit = variance / (2 * mean) * chdtri(2 * mean**2 / variance, _TAIL)
        ax.axhline(limit, **_LIMIT)
        excess = np.maximum(excess, rows.q / limit)
    worst = np.argsort(-excess)[: min(labels, np.count_nonzero(excess > 1))]
    names = row_labels(result, rows.positions[worst])
    canvas.name_points(ax, rows.t_squared[worst], rows.q[worst], names)
    canvas.legend(ax)
    return ax


def _components_of(result: Any) -> Components:
    fit = fit_of(result)
    if fit is None or not isinstance(fit.details, Components) or not _count(fit.details):
        raise lacking(result, "components", "a PLS or PCR model with at least one")
    return fit.details


def _count(found: Components) -> int:
    return int(np.count_nonzero(found.variances))


def _chosen(found: Components, numbers: Sequence[int] | None, default: int) -> Ints:
    count = _count(found)
    if numbers is None:
        return np.arange(min(default, count))
    listed = np.ravel(numbers).tolist()
    if not listed or not all(isinstance(k, Integral) and k in range(1, count + 1) for k in listed):
        raise InputError(f"components is {numbers!r}; pass numbers from 1 to {count}.")
    return np.array(listed) - 1


def _project(result: Any, found: Components, X: Any, kept: Ints) -> _Projected:
    """One pass over the rows. Of the scores, only the `kept` components stay in memory."""
    gram = gram_of(result) if X is None or isinstance(result, TableModel) else None
    source, cells = rows_of(result, gram, X)
    if gram is not None and isinstance(result, TableModel):
        means, scales = gram.means, gram.scales * gram.penalty_scales
    else:
        means, scales = result.x_mean_, result.x_std_
    _, rotations, directions = found.vectors[:, : _count(found)]

    def on_block(block: Block) -> list[_Projected]:
        scaled = (block.dense() - means) / scales
        own = scaled @ rotations.T
        left = np.square(scaled - own @ directions).sum(axis=1)
        left[left <= 1e-16 * np.square(scaled).sum(axis=1)] = 0.0  # This much is rounding.
        t_squared = own**2 @ (1 / found.variances[: len(rotations)])
        return [_Projected(block.rows, own[:, kept], t_squared, left)]

    parts = source.reduce(on_block, operator.add, cells) or []
    return _Projected(*map(np.concatenate, zip(*parts, strict=True)))
