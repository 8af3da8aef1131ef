"""Information criteria: a model's RSS, charged for its degrees of freedom.

With n rows, p candidate columns, d degrees of freedom for the slopes and k = d + 1 with an
intercept, smaller is better for

    aic          n log(RSS/n) + 2k
    bic          n log(RSS/n) + k log n
    ebic         bic + 2 log C(p, d)            (Chen and Chen, 2008, with γ = 1)
    cp           RSS/σ² + 2k − n                (σ² from the full model)
    adjusted_r2  RSS/(n − k) / (null RSS/(n − 1))  (reported as one minus this)

Near saturation the RSS vanishes even on pure noise. So the extended BIC never charges less than
the best of C(p, d) subsets can gain by chance, which no shrunken fit on d columns can exceed. The
other criteria have no such guard, and `Criterion.saturates` says where they cannot be trusted.

Weights are precisions: n counts the rows of positive weight. An RSS that is only rounding is
raised to a floor, so that perfect fits tie and the smallest of them wins.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln

from shrinkage.arrays import Floats
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.families import GAUSSIAN, Family
from shrinkage.problem.gram import Gram

CRITERIA = ("aic", "bic", "ebic", "cp", "adjusted_r2")
LABELS = dict(zip(CRITERIA, ("AIC", "BIC", "extended BIC", "Cp", "adjusted R²"), strict=True))
# From cross-products, an RSS below this share of the null model's cannot be told from zero.
PERFECT_FIT = 1e-13


def resolve(name: str, n_rows: int, n_candidates: int, usual: str) -> str:
    """The criterion that "auto" stands for: `usual` while p < n/2, the extended BIC beyond."""
    if name != "auto":
        return name
    return usual if 2 * n_candidates < n_rows else "ebic"


@dataclass(frozen=True)
class Criterion:
    """One criterion for the models of one problem. Its methods take numbers or arrays.

    Attributes:
        n_candidates: The number of columns that are chosen among.
        variance: The noise variance, which only Cp needs.
        n_forced: Degrees of freedom that every model has, and that no search paid for.
        family: Under another, the RSS is a deviance, and −2·log-likelihood replaces n log(RSS/n).
    """

    name: str
    n_rows: int
    n_candidates: int
    null_rss: float
    intercept: bool = True
    variance: float | None = None
    n_forced: int = 0
    family: Family = GAUSSIAN

    def __post_init__(self) -> None:
        if self.name not in self.names:
            raise InputError(
                f"criterion is {self.name!r}, which needs squared loss. For the "
                f"{self.family.name} family use 'aic', 'bic', 'ebic' or 'cv'."
            )
        if self.name == "cp" and self.variance is None:
            raise InputError(
                f"criterion is 'cp', which needs the noise variance, but the full model "
                f"({self.n_candidates + self.n_forced} columns, n_samples={self.n_rows}) leaves no "
                "degree of freedom to estimate it. Use 'ebic' or 'cv'."
            )

    @staticmethod
    def of(gram: Gram, name: str, variance: float | None = None) -> "Criterion":
        """For choosing among all of a Gram's columns."""
        null_rss = float(gram.yy * gram.weight)
        return Criterion(name, gram.n_rows, gram.n_columns, null_rss, gram.scaling.center, variance)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the criteria that its family has."""
        return CRITERIA if self.family == GAUSSIAN else CRITERIA[:3]

    @property
    def least_rss(self) -> float:
        return max(PERFECT_FIT * self.null_rss, 1e-300)

    def score(self, rss: Any, df: Any) -> Floats:
        """Smaller is better. Infinite for a model that is not allowed."""
        n, df = self.n_rows, np.asarray(df, dtype=float)
        rss = np.maximum(rss, self.least_rss)
        if self.name == "adjusted_r2":
            left = np.maximum(n - self.intercept - df, 1e-9)
            fit = rss / left * (n - self.intercept) / self._total
        elif self.name == "cp":
            fit = rss / self._variance
        elif self.family == GAUSSIAN:
            fit = n * np.log(rss / n)
        else:
            fit = -2 * self.family.log_likelihood(rss, n)
        return np.where(self.allows(df), fit + self._charge(df), np.inf)

    def allows(self, df: Any) -> Any:
        """Whether a model leaves a residual degree of freedom, or has only the forced columns."""
        return df < max(self.n_rows - self.intercept, self.n_forced + 1e-9)

    def value(self, rss: Any, df: Any) -> Floats:
        """As it is reported: the score, except that adjusted R² is one minus it."""
        return 1 - self.score(rss, df) if self.name == "adjusted_r2" else self.score(rss, df)

    def equivalent_rss(self, df: Any) -> tuple[Floats, Floats]:
        """(a, b) such that `a * rss + b` ranks models as the score does, for bounding it."""
        df = np.asarray(df, dtype=float)
        if self.name == "cp":
            return np.ones_like(df), 2 * df * self._variance
        if self.name == "adjusted_r2":
            return 1 / np.maximum(self.n_rows - self.intercept - df, 1e-9), np.zeros_like(df)
        return np.exp(np.minimum(self._charge(df) / self.n_rows, 300.0)), np.zeros_like(df)

    def saturates(self, df: Any) -> Any:
        """Whether a model is so near saturation that this criterion cannot tell it from noise."""
        unguarded = self.name in ("aic", "bic", "adjusted_r2")
        crowded = 4 * (self.n_candidates + self.n_forced) >= 3 * self.n_rows
        half = (self.n_rows - self.intercept) / 2
        return (unguarded and crowded) & (df > max(half, self.n_forced))

    def warn_near_saturation(self, df: float) -> None:
        """Warn if a model of `df` was chosen where this criterion is known to overfit."""
        if self.saturates(df):
            warnings.warn(
                f"{LABELS[self.name]} chose {df:g} columns for {self.n_rows} rows. Near saturation "
                "it keeps improving on pure noise. Use criterion='ebic' or cross-validation.",
                ShrinkageWarning,
                stacklevel=3,
            )

    @property
    def _total(self) -> float:
        return max(self.null_rss, self.least_rss)

    @property
    def _variance(self) -> float:
        return max(self.variance or 0.0, self.least_rss / self.n_rows)

    def _charge(self, df: Floats) -> Any:
        n, k = self.n_rows, df + self.intercept
        if self.name == "adjusted_r2":
            return 0.0
        if self.name in ("aic", "cp"):
            return 2 * k - n * (self.name == "cp")
        if self.name == "bic":
            return k * np.log(n)
        if np.size(df) > 1 and np.ptp(df) == 0:  # One move's candidates: spare the logarithms.
            return self._charge(np.asarray(df.flat[0]))
        # C(p, d) falls again past p/2, which would reward the largest models.
        p, chosen = self.n_candidates, np.maximum(df - self.n_forced, 0)
        half = np.minimum(chosen, p / 2)
        log_subsets = gammaln(p + 1) - gammaln(half + 1) - gammaln(p - half + 1)
        charge = chosen * np.log(n) + 2 * log_subsets
        # On noise the RSS falls by a Beta(a, b) factor, below t with chance tᵃ / (a B(a, b)).
        a, b = np.maximum(n - k, 1e-9) / 2, np.maximum(chosen, 1) / 2
        rarity = 7 * (k / n) ** 3  # That chance is held to e⁻⁷ at saturation, where it matters.
        by_chance = n * (log_subsets + rarity - np.log(a) - betaln(a, b)) / a
        charge = np.maximum(charge, by_chance * np.minimum(chosen, 1))
        return charge + (k - chosen) * np.log(n)
