"""Which rows pull the fit: leverage, and Cook's distance.

A row with leverage h and standardised residual r has Cook's distance r²·h / (k·(1 − h)), for k
coefficients. Under other losses, h and r are those of the last Newton step's least squares.
"""

import operator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkage.analysis.glm_inference import infer_glm
from shrinkage.analysis.influence import project_rows
from shrinkage.analysis.stability import used_columns
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.problem import Problem
from shrinkage.report import canvas
from shrinkage.report.canvas import GREY, INK
from shrinkage.report.reading import fit_of, gram_of, lacking, row_labels, rows_of, single
from shrinkage.results import Path
from shrinkage.sources.base import Block
from shrinkage.workflow.model import TableModel


def leverage(
    result: Any, X: Any = None, y: Any = None, *, labels: int = 3, ax: Axes | None = None
) -> Axes:
    """The training rows' standardised residuals against their leverage, with Cook's distance.

    Leverage is that of the columns which the model keeps, without their penalty. Rows that are
    fitted exactly whatever their target, such as a level's only row, are counted and not drawn.

    Args:
        result: A straight-line `Model` or `Comparison`, or a fitted estimator of one target.
        X, y: The rows that an estimator was fitted to, if it no longer holds them.
        labels: How many rows to number: those with the largest Cook's distance.
    """
    result = single(result)
    fit = fit_of(result)
    is_additive = isinstance(result, TableModel) and result.contents.additive is not None
    if fit is None or is_additive or fit.solution.values.ndim > 2:
        raise lacking(result, "single set of coefficients", "a straight-line model of one target")
    gram = gram_of(result) if X is None or isinstance(result, TableModel) else None
    if gram is None or X is not None:
        if X is not None and y is None:
            raise InputError("y is missing. Pass both X and y.")
        source, _ = rows_of(result, gram, X, y)
        gram = Problem(source, Scaling(result.fit_intercept)).gram()
    positions, leverages, residuals, size = _influence(gram, fit.solution)
    n_exact, free = int(np.sum(leverages == 1)), leverages < 1
    positions, leverages, residuals = positions[free], leverages[free], residuals[free]
    standardised = residuals / np.sqrt(1 - leverages)

    exact = f" ({n_exact:,} more row{'s' * (n_exact > 1)} at 1)" * bool(n_exact)
    ax = canvas.prepared(ax, "Leverage" + exact, "Standardised residual")
    canvas.cloud(ax, leverages, standardised)
    ax.axhline(0, color=INK, lw=0.8)
    cooks = standardised**2 * leverages / (size * (1 - leverages))
    worst = np.argsort(-cooks)[:labels]
    names = row_labels(result, positions[worst])
    canvas.name_points(ax, leverages[worst], standardised[worst], names)
    ax.set(xlim=(0, 1.08 * leverages.max() or 1.0), ylim=ax.get_ylim())
    across = np.linspace(0, min(ax.get_xlim()[1], 1), 201)[1:]
    # The usual contours are 0.5 and 1, but with many rows those lie far out of view.
    lowest = 0.5 if cooks.max() >= 0.25 else float(f"{cooks.max() / 2:.1g}")
    for distance, dashes in ((lowest, ":"), (2 * lowest, "--")):
        edge = np.sqrt(distance * size * (1 - across) / across)
        ax.plot(across, edge, color=GREY, lw=0.9, ls=dashes, label=f"Cook's {distance:g}")
        ax.plot(across, -edge, color=GREY, lw=0.9, ls=dashes)
    canvas.legend(ax)
    return ax


def _influence(gram: Gram, solution: Path) -> tuple[Ints, Floats, Floats, int]:
    """Rows' positions, leverages and residuals over the noise's scale; and the coefficients."""
    columns = used_columns(solution)
    if len(columns) + 1 >= gram.n_rows:
        raise InputError(
            f"The model keeps {len(columns):,} columns for {gram.n_rows:,} rows, so every leverage "
            "is 1. Draw a model that keeps fewer, or use plots.outliers on a PLS model."
        )
    basis = infer_glm(gram, columns, solution, None)
    family = solution.family

    def on_block(block: Block) -> list[tuple[Ints, Floats, Floats]]:
        eta = block.dense() @ solution.coefs[0, columns] + solution.intercepts[0]
        mean = family.mean(eta if block.offset is None else eta + block.offset)
        pearson = (block.y[:, 0] - mean) * np.sqrt(block.weights / family.variance(mean))
        return [(block.rows, project_rows(gram, basis, block)[2], pearson)]

    parts = gram.source.reduce(on_block, operator.add, gram.cells, columns) or []
    positions, leverages, residuals = map(np.concatenate, zip(*parts, strict=True))
    size = max(basis.n_coefficients, 1)
    if family.has_dispersion:
        residuals /= np.sqrt(residuals @ residuals / (gram.n_rows - size)) or 1.0
    return positions, leverages, residuals, size
