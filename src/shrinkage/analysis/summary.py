"""The summary of a least-squares fit, and how it prints in a terminal and in a notebook."""

from dataclasses import dataclass

import numpy as np

from shrinkage.analysis.covariance import Estimates
from shrinkage.arrays import Floats
from shrinkage.text import Tabular

_Column = tuple[str, Floats, str]  # a title, the values and their format


@dataclass(frozen=True, eq=False, repr=False)
class FitSummary(Estimates, Tabular):
    """What least squares and the other families' unpenalised fits both report."""

    aliased: tuple[str, ...]
    n_rows: int
    df_model: int
    df_residual: int
    log_likelihood: float
    aic: float
    bic: float

    def _coefficients(
        self, statistic: str, before: list[_Column], limits: Floats, after: list[_Column]
    ) -> list[list[str]]:
        """The table, with any further columns before and after the confidence limits."""
        tail = 50 * (1 - self.level)
        columns = [
            ("estimate", self.estimates, ".5g"),
            ("std error", self.std_errors, ".4g"),
            (statistic, self.t_values, ".3g"),
            ("p", self.p_values, ".2g"),
            *before,
            (f"{tail:g}%", limits[:, 0], ".4g"),
            (f"{100 - tail:g}%", limits[:, 1], ".4g"),
            *after,
        ]
        table = [["", *(title for title, _, _ in columns)]]
        for i, name in enumerate(self.names):
            cells = ["" if np.isnan(v[i]) else format(v[i], style) for _, v, style in columns]
            table.append([name, cells[0] or "aliased", *cells[1:]])
        return table

    def _aliasing(self) -> list[str]:
        note = f"Left out, as constant or explained by earlier columns: {', '.join(self.aliased)}"
        return [note] if self.aliased else []


@dataclass(frozen=True, eq=False, repr=False)
class Summary(FitSummary):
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

    vif: Floats
    rss: float
    sigma: float
    r2: float
    adjusted_r2: float
    f_statistic: float
    f_p_value: float

    def _title(self) -> str:
        return f"Least squares on {self.n_rows:,} rows, with {self.uncertainty.description}"

    def _table(self) -> list[list[str]]:
        return self._coefficients("t", [], self.intervals, [("VIF", self.vif, ".3g")])

    def _notes(self) -> list[str]:
        notes = [
            f"Residual standard error {self.sigma:.4g} on {self.df_residual:,} degrees of freedom",
            f"R-squared {self.r2:.4f}, adjusted {self.adjusted_r2:.4f}",
            f"{'F' if self.errors == 'classical' else 'Classical F'} {self.f_statistic:.4g} on "
            f"{self.df_model:,} and {self.df_residual:,} degrees of freedom, "
            f"p {self.f_p_value:.2g}",
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}",
            *self._aliasing(),
        ]
        if not self.r2 < 1:
            notes.append("The fit is perfect, so the errors and tests only reflect rounding.")
        elif (np.isnan(self.std_errors) > np.isnan(self.estimates)).any():
            notes.append("A coefficient that rests on a row of leverage 1 has no HC3 error.")
        return notes
