"""Inference for least squares, from the triangular factor Z = QR alone.

With σ² = RSS/(n − rank), the coefficients of Z have covariance σ²/Σw · (R'R)⁻¹. Weights are
precisions, and n counts the rows of positive weight. All of this is valid only for columns that
were chosen without looking at these rows' targets.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from shrinkage.analysis.covariance import Covariance, t_quantile
from shrinkage.analysis.summary import Summary
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.least_squares import basic_solution
from shrinkage.solvers.linalg.qr import QRFactor, qr_factor
from shrinkage.sources.base import BLOCK_VALUES, Block

# A new row may break a relation among aliased columns by this many deviations: rounding.
_ESTIMABLE = 1e-3


@dataclass(frozen=True, eq=False)
class Inference:
    """One target's fit without its aliased columns. It holds no row, and can be pickled.

    Attributes:
        columns: Those that were asked for, aliased or not.
        solution: The fit, as a path of one step.
        means, factors: Z = (X − means)·factors, for every column of the data.
        log_weights: Σ log w, which only the likelihood needs.
    """

    columns: Ints
    qr: QRFactor
    solution: Path
    means: Floats
    factors: Floats
    has_intercept: bool
    weight: float
    log_weights: float
    names: Sequence[str] | None

    @property
    def df_residual(self) -> int:
        return self.solution.n_rows - self.n_coefficients

    @property
    def df_of_tests(self) -> float:
        return self.df_residual

    @property
    def n_coefficients(self) -> int:
        return len(self.qr.kept) + self.has_intercept

    @property
    def variance(self) -> float:
        """The estimate of σ², for a row of weight one."""
        if self.df_residual < 1:
            raise InputError(
                f"The {self.solution.n_rows} rows are fitted exactly by as many coefficients, so "
                "the noise cannot be estimated. Use fewer columns or more rows."
            )
        return float(self.solution.rss[0]) / self.df_residual

    def inverse(self) -> Floats:
        """Turns [√share, Q]'ỹ into the intercept and the kept slopes, in the data's own units."""
        kept = self.qr.kept
        slopes = self.qr.solve(np.eye(len(kept))) * self.factors[kept, None]
        inverse = np.zeros((len(kept) + 1,) * 2)
        inverse[0, 0], inverse[0, 1:] = self.has_intercept, -self.means[kept] @ slopes
        inverse[1:, 1:] = slopes
        return inverse

    def orthonormal_rows(self, gram: Gram, block: Block) -> tuple[Floats, Floats, Floats]:
        """The block's rows of [√share, Q], of the kept columns of Z, and of ỹ."""
        z, y = gram.scaled(block, self.columns)
        if len(self.qr.kept) < len(self.columns):
            z = z[:, np.isin(self.columns, self.qr.kept)]
        ones = np.sqrt(block.weights / gram.weight) * self.has_intercept
        return np.column_stack([ones, self.qr.solve(z.T, transposed=True).T]), z, y[:, 0]

    def project(self, gram: Gram, block: Block) -> tuple[Floats, Floats]:
        """The block's rows of [√share, Q], and its residuals on the scale of ỹ."""
        (q, z, y), kept = self.orthonormal_rows(gram, block), self.qr.kept
        return q, y - z @ (self.solution.coefs[0, kept] * gram.scales[kept])

    def summary(self, level: float = 0.95, robust: Covariance | None = None) -> Summary:
        """The table of coefficients, with classical standard errors or those from `sandwich`."""
        kept, rss, df = self.qr.kept, float(self.solution.rss[0]), self.df_residual
        n, null_rss, rank = self.solution.n_rows, self.solution.null_rss, len(kept)
        inverse = self.inverse()
        lengths = np.linalg.norm(inverse, axis=1)
        uncertainty = robust or Covariance.of(inverse, self.variance / self.weight, df)
        estimates = self.by_term(np.append(self.solution.intercepts, self.solution.coefs[0, kept]))
        with np.errstate(divide="ignore", invalid="ignore"):
            unexplained = np.divide(rss, null_rss)
            f_statistic = np.divide(max(null_rss - rss, 0.0), rank * self.variance)
            deviance = n * (np.log(2 * np.pi * rss / n) + 1) - self.log_weights
        parameters = n - df + 1  # σ² counts, as in R.
        return Summary(
            names=self.term_names,
            aliased=self.names_of(self.qr.aliased),
            estimates=estimates,
            uncertainty=uncertainty.spread(self.by_term),
            vif=self.by_term(np.append(np.nan, (lengths[1:] / self.factors[kept]) ** 2)),
            level=level,
            n_rows=n,
            df_model=rank,
            df_residual=df,
            rss=rss,
            sigma=math.sqrt(self.variance),
            r2=float(1 - unexplained),
            adjusted_r2=float(1 - unexplained * (df + rank) / df),
            f_statistic=float(f_statistic) if rank else np.nan,
            f_p_value=float(special.fdtrc(rank, df, f_statistic)),
            log_likelihood=float(-deviance / 2),
            aic=float(deviance + 2 * parameters),
            bic=float(deviance + math.log(n) * parameters),
        )

    def intervals(self, X: Any, level: float = 0.95, weights: Floats | float = 1.0) -> Floats:
        """(rows, 2) limits for new rows of the given weights; weight ∞ gives those of the mean.

        A row that breaks a relation among aliased columns cannot be predicted: its limits are ±∞.
        """
        qr, height = self.qr, max(BLOCK_VALUES // len(self.means), 64)
        X = X.tocsr() if hasattr(X, "tocsr") else X
        centres, leverages = np.empty((2, X.shape[0]))
        for top in range(0, X.shape[0], height):
            rows = slice(top, top + height)
            x = X[rows].toarray() if hasattr(X, "toarray") else X[rows]
            z = (x - self.means) * self.factors
            kept, aliased = z[:, qr.kept], z[:, qr.aliased]
            broken = np.abs(aliased - kept @ qr.dependence) > _ESTIMABLE * (1 + abs(aliased))
            squares = (qr.solve(kept.T, transposed=True) ** 2).sum(axis=0)
            leverages[rows] = np.where(broken.any(axis=1), np.inf, self.has_intercept + squares)
            centres[rows] = self.solution.predict(x)[:, 0]
        margins = np.sqrt(leverages / self.weight + 1 / weights)
        margins[margins < np.inf] *= t_quantile(self.df_residual, level) * math.sqrt(self.variance)
        return np.column_stack([centres - margins, centres + margins])

    def by_term(self, values: Floats) -> Floats:
        """From (intercept, kept columns) to the summary's rows, with NaN for aliased columns."""
        spread = np.full(len(self.columns) + 1, np.nan)
        spread[np.append(True, np.isin(self.columns, self.qr.kept))] = values
        return spread[1 - self.has_intercept :]

    @property
    def term_names(self) -> tuple[str, ...]:
        return ("(Intercept)",) * self.has_intercept + self.names_of(self.columns)

    def names_of(self, columns: Ints) -> tuple[str, ...]:
        return tuple(f"x{j}" if self.names is None else self.names[j] for j in columns)


def infer(
    gram: Gram, columns: Ints, from_rows: bool | None = None, log_weights: float | None = None
) -> Inference:
    """Fit the Gram's one target on the given columns. `from_rows` is as in `least_squares`."""
    qr = qr_factor(gram, columns, from_rows)
    solution = basic_solution(gram, qr, from_rows is not False)
    return inference_from(gram, columns, qr, solution, log_weights)


def inference_from(
    gram: Gram, columns: Ints, qr: QRFactor, basic: Path, log_weights: float | None = None
) -> Inference:
    """As `infer`, from the factor and the basic solution. Streamed rows need `log_weights`."""
    source: Any = gram.source
    if log_weights is None:
        log_weights = float(np.log(source.weights[source.rows_in(gram.cells)]).sum())
    scaling = gram.means, gram.factors, gram.scaling.center
    return Inference(columns, qr, basic, *scaling, gram.weight, log_weights, source.names)
