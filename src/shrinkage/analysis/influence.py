"""What least squares says about single rows. Each function makes one pass over them.

Row i has the leverage h = its share of the weight + |R⁻ᵀz|². Deleting it would leave the residual
r/(1 − h).
"""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.analysis.glm_inference import GlmInference
from shrinkage.analysis.inference import Inference
from shrinkage.arrays import Floats, Ints
from shrinkage.frames import frame
from shrinkage.problem.gram import Gram
from shrinkage.sources.base import Block

AnyInference = Inference | GlmInference

# Within this of 1, a leverage is 1: the row is fitted exactly whatever its target.
ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """One entry for each row of the data; NaN for a row that had no weight in the fit.

    Attributes:
        residuals: The target minus its fitted value.
        standardized_residuals: Each over its own standard error, as R's `rstandard`.
        cooks_distance: How far deleting the row would move the fit. NaN at leverage 1.
    """

    fitted: Floats
    residuals: Floats
    standardized_residuals: Floats
    leverage: Floats
    cooks_distance: Floats

    def to_frame(self) -> Any:
        """A pandas frame with a row for each row of the data."""
        return frame(vars(self))


def diagnose(gram: Gram, fit: Inference) -> Diagnostics:
    """Residuals, leverage and Cook's distance of the rows that `fit` was made from."""

    def on_block(block: Block) -> list[tuple[Ints, Floats]]:
        _, residuals, leverage = project_rows(gram, fit, block)
        raw = residuals * np.sqrt(gram.weight / block.weights)
        fitted = block.y[:, gram.targets[0]] - raw
        return [(block.rows, np.array([fitted, raw, residuals, leverage]))]

    table = np.full((4, gram.source.n_rows), np.nan)
    parts = gram.source.reduce(on_block, operator.add, gram.cells, fit.columns)
    for rows, part in parts or ():
        table[:, rows] = part
    fitted, raw, residuals, leverage = table
    slack = np.where(leverage < 1, 1 - leverage, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        standardized = residuals / np.sqrt(fit.variance / gram.weight * slack)
        cooks = standardized**2 * leverage / slack / (gram.n_rows - fit.df_residual)
    return Diagnostics(fitted, raw, standardized, leverage, cooks)


def project_rows(gram: Gram, fit: AnyInference, block: Block) -> tuple[Floats, Floats, Floats]:
    """What `fit.project` gives, and the rows' leverages."""
    q, residuals = fit.project(gram, block)
    leverage = np.einsum("ij,ij->i", q, q)
    return q, residuals, np.where(leverage > 1 - ROUNDING, 1.0, leverage)
