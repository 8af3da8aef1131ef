"""The covariance of a fit's coefficients, and the tests that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from shrinkage.arrays import Floats
from shrinkage.errors import InputError


@dataclass(frozen=True, eq=False)
class Covariance:
    """Held as errors and correlations, because a variance in the data's units could overflow.

    Attributes:
        df: The degrees of freedom of a t test.
        kind: "classical", "hc3", "cluster" or "hac".
        detail: What else a reader must know, such as the number of clusters.
    """

    std_errors: Floats
    correlations: Floats
    df: float
    kind: str = "classical"
    detail: str = ""

    @staticmethod
    def of(inverse: Floats, scores: Floats | float, df: float, *labels: str) -> "Covariance":
        """inverse·scores·inverse', where `scores` is a covariance, or a multiple of I."""
        lengths = np.linalg.norm(inverse, axis=1)
        directions = inverse / np.where(lengths > 0, lengths, 1.0)[:, None]
        unit = np.dot(directions, scores) @ directions.T
        deviations = np.sqrt(np.maximum(unit.diagonal(), 0.0))
        divisors = np.where(deviations > 0, deviations, np.inf)
        return Covariance(lengths * deviations, unit / divisors / divisors[:, None], df, *labels)

    def spread(self, by_term: Callable[[Floats], Floats]) -> "Covariance":
        """Over a summary's rows, with NaN for the aliased terms."""
        places = by_term(np.arange(len(self.std_errors), dtype=float))
        index = np.where(np.isnan(places), -1, places).astype(int)
        padded = np.pad(self.correlations, (0, 1), constant_values=np.nan)
        errors = by_term(self.std_errors)
        return replace(self, std_errors=errors, correlations=padded[np.ix_(index, index)])

    @property
    def description(self) -> str:
        kind = {"hc3": "HC3", "hac": "HAC", "cluster": "clustered"}.get(self.kind, self.kind)
        return f"{kind} standard errors" + f" ({self.detail})" * bool(self.detail)


def t_quantile(df: Any, level: float) -> Any:
    """How many standard errors a two-sided interval reaches on each side."""
    if not 0 < level < 1:
        raise InputError(f"level is {level!r}; pass a share between 0 and 1, such as 0.95.")
    return -special.stdtrit(df, (1 - level) / 2)


class JointTest(NamedTuple):
    """Wald's test that `df` coefficients are all zero. Its statistic is on the scale of F."""

    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Coefficients with their uncertainty. Each array has one entry for each of `names`."""

    names: tuple[str, ...]
    estimates: Floats
    uncertainty: Covariance
    level: float

    def __post_init__(self) -> None:
        t_quantile(1.0, self.level)  # This checks the level.

    @property
    def errors(self) -> str:
        """The kind of the standard errors."""
        return self.uncertainty.kind

    @property
    def std_errors(self) -> Floats:
        return self.uncertainty.std_errors

    @property
    def covariance(self) -> Floats:
        """(terms, terms), as R's `vcov`."""
        return self.uncertainty.correlations * self.std_errors * self.std_errors[:, None]

    @property
    def t_values(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.estimates / self.std_errors

    @property
    def p_values(self) -> Floats:
        return 2 * special.stdtr(self.uncertainty.df, -np.abs(self.t_values))

    @property
    def intervals(self) -> Floats:
        """(terms, 2) confidence limits at `level`."""
        margins = t_quantile(self.uncertainty.df, self.level) * self.std_errors
        return np.column_stack([self.estimates - margins, self.estimates + margins])

    def joint_test(self, names: Sequence[str]) -> JointTest:
        """Test that the named terms, such as the levels of a factor, all have no effect.

        Aliased terms are left out. The result is NaN if the errors cannot tell the terms apart, as
        when there are more of them than clusters.
        """
        wanted = [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in wanted if name not in self.names]:
            raise InputError(f"The summary has no term {unknown[0]!r}. Pass some of its `names`.")
        rows = np.flatnonzero(np.isin(self.names, wanted) & ~np.isnan(self.estimates))
        t_values, df = self.t_values[rows], self.uncertainty.df
        correlations = self.uncertainty.correlations[np.ix_(rows, rows)]
        is_known = len(rows) and np.isfinite(t_values).all()
        if not is_known or len(rows) > df or np.linalg.eigvalsh(correlations)[0] < 1e-10:
            return JointTest(np.nan, len(rows), np.nan)
        statistic = float(t_values @ np.linalg.solve(correlations, t_values)) / len(rows)
        # An F distribution with this many degrees of freedom is chi-squared to every digit shown.
        p_value = special.fdtrc(len(rows), min(df, 1e12), statistic)
        return JointTest(statistic, len(rows), float(p_value))
