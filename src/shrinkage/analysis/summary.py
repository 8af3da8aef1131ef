"""The summary of a least-squares fit, and how it prints in a terminal and in a notebook."""

from dataclasses import dataclass

import numpy as np

from shrinkage.analysis.covariance import Estimates
from shrinkage.arrays import Floats
from shrinkage.text import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Estimates, Tabular):
    """Each array has one entry for each of `names`: the intercept first, NaN where aliased.

    Attributes:
        aliased: The columns that earlier ones explain, which the fit leaves out.
        covariance: (terms, terms): that of the estimates. `joint_test` tests several at once.
        intervals: (terms, 2) confidence limits at `level`.
        vif: Variance inflation factors.
        errors: "classical", "hc3", "cluster" or "hac". The F test is always classical.
        sigma: The residual standard error.
        r2: Measured from zero when there is no intercept, as in R.
        aic, bic: R's `AIC` and `BIC`, which count the variance as a parameter.
    """

    aliased: tuple[str, ...]
    vif: Floats
    n_rows: int
    df_model: int
    df_residual: int
    rss: float
    sigma: float
    r2: float
    adjusted_r2: float
    f_statistic: float
    f_p_value: float
    log_likelihood: float
    aic: float
    bic: float

    def _title(self) -> str:
        return f"Least squares on {self.n_rows:,} rows, with {self.uncertainty.description}"

    def _table(self) -> list[list[str]]:
        tail = 50 * (1 - self.level)
        columns = [
            ("estimate", self.estimates, ".5g"),
            ("std error", self.std_errors, ".4g"),
            ("t", self.t_values, ".3g"),
            ("p", self.p_values, ".2g"),
            (f"{tail:g}%", self.intervals[:, 0], ".4g"),
            (f"{100 - tail:g}%", self.intervals[:, 1], ".4g"),
            ("VIF", self.vif, ".3g"),
        ]
        return coefficient_table(self.names, columns)

    def _notes(self) -> list[str]:
        notes = [
            f"Residual standard error {self.sigma:.4g} on {self.df_residual:,} degrees of freedom",
            f"R-squared {self.r2:.4f}, adjusted {self.adjusted_r2:.4f}",
            f"{'F' if self.errors == 'classical' else 'Classical F'} {self.f_statistic:.4g} on "
            f"{self.df_model:,} and {self.df_residual:,} degrees of freedom, "
            f"p {self.f_p_value:.2g}",
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}",
        ]
        if self.aliased:
            names = ", ".join(self.aliased)
            notes.append(f"Left out, as constant or explained by earlier columns: {names}")
        if not self.r2 < 1:
            notes.append("The fit is perfect, so the errors and tests only reflect rounding.")
        elif (np.isnan(self.std_errors) > np.isnan(self.estimates)).any():
            notes.append("A coefficient that rests on a row of leverage 1 has no HC3 error.")
        return notes


def coefficient_table(
    names: tuple[str, ...], columns: list[tuple[str, Floats, str]]
) -> list[list[str]]:
    """The cells for (title, values, format) columns. A term without an estimate is aliased."""
    table = [["", *(title for title, _, _ in columns)]]
    for i, name in enumerate(names):
        cells = ["" if np.isnan(v[i]) else format(v[i], style) for _, v, style in columns]
        table.append([name, cells[0] or "aliased", *cells[1:]])
    return table
