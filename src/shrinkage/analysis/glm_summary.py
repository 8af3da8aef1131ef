"""The summary of a maximum-likelihood fit, and how it prints in a terminal and in a notebook."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from shrinkage.analysis.summary import FitSummary
from shrinkage.arrays import Floats
from shrinkage.families import Family

# Counts that vary this much more than the family allows make its standard errors 20% too small.
_OVERDISPERSED = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class GlmSummary(FitSummary):
    """Each array has one entry for each of `names`: the intercept first, NaN where aliased.

    With several classes, each term has an entry for every class but the first, and measures that
    class against the first.

    Attributes:
        aliased: The columns that earlier ones explain, which the fit leaves out.
        errors: "classical", "hc3", "cluster" or "hac".
        covariance: (terms, terms): that of the estimates. `joint_test` tests several at once.
        pearson_chi2: The sum of the squared residuals, each over its variance; NaN for classes.
        dispersion: 1 where the family fixes it, and otherwise `pearson_chi2 / df_residual`.
        aic, bic: R's `AIC` and `BIC`, which count an estimated dispersion as a parameter. Like
            `log_likelihood` they are NaN for Tweedie, whose density has no closed form.
    """

    family: Family
    deviance: float
    null_deviance: float
    pearson_chi2: float
    dispersion: float

    @property
    def z_values(self) -> Floats:
        """Each estimate over its standard error. With an estimated dispersion they follow t."""
        return self.t_values

    @property
    def ratios(self) -> Floats:
        """What one more unit of each term multiplies the odds, rate or mean by."""
        return self._as_ratios(self.estimates)

    @property
    def ratio_intervals(self) -> Floats:
        return self._as_ratios(self.intervals)

    def _as_ratios(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(values) if self.family.ratio_name else np.full(values.shape, np.nan)

    def _title(self) -> str:
        return (
            f"{self.family.name.title()} regression ({self.family.link_name} link) on "
            f"{self.n_rows:,} rows, with {self.uncertainty.description}"
        )

    def _table(self) -> list[list[str]]:
        statistic, ratio = "t" if self.family.has_dispersion else "z", self.family.ratio_name
        if not ratio:
            return self._coefficients(statistic, [], self.intervals, [])
        return self._coefficients(
            statistic, [(ratio, self.ratios, ".4g")], self.ratio_intervals, []
        )

    def _notes(self) -> list[str]:
        notes = [
            f"Deviance {self.deviance:.6g} on {self.df_residual:,} degrees of freedom; null "
            f"deviance {self.null_deviance:.6g} on {self.df_residual + self.df_model:,}"
        ]
        if self.family.has_dispersion:
            notes.append(f"Dispersion {self.dispersion:.4g}")
        if np.isfinite(self.aic):
            notes.append(f"AIC {self.aic:.2f}, BIC {self.bic:.2f}")
        notes += self._aliasing()
        excess = 1.0 if self.family.has_dispersion else self.pearson_chi2 / max(self.df_residual, 1)
        is_clear = special.chdtrc(self.df_residual, self.pearson_chi2) < 0.001
        if excess > _OVERDISPERSED and is_clear and self.errors == "classical":
            notes.append(
                f"The target varies {excess:.3g} times as much as the family allows, so these "
                'standard errors are too small. Use errors="hc3".'
            )
        return notes
