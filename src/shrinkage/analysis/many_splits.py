"""P-values from many splits of the rows (Meinshausen, Meier and Bühlmann, 2009).

One split is a lottery: it finds nothing, or another column each time. Here each split gives every
column that it chose a p-value times the number chosen, and the others 1. A column's final p-value
is the least of (its γ-quantile over the splits)/γ, times a price for searching over γ.

That needs p-values far out in the tail, which robust tests on a few dozen rows cannot give. So each
split takes the classical t test where it applies. Pooling is cautious enough to bear unequal noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.analysis.splitting import SplitInference
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.text import Tabular, figure

_LEAST_QUANTILE = 0.05
_PRINTED_TERMS = 20


@dataclass(frozen=True, eq=False, repr=False)
class ManySplitInference(Tabular):
    """Each array has one entry for each of `names`: the columns that any split chose.

    Attributes:
        columns: Their positions.
        estimates: The median over the splits that chose the column.
        frequencies: The share of the splits that did.
        p_values: They bound the chance of any false finding, and need no further adjustment.
        q_values: They bound the expected share of false findings: the false discovery rate.
    """

    names: tuple[str, ...]
    columns: Ints
    estimates: Floats
    frequencies: Floats
    p_values: Floats
    q_values: Floats
    n_splits: int

    @property
    def adjusted_p_values(self) -> Floats:
        return self.p_values

    def findings(self, level: float = 0.05, control: str = "fwer") -> list[str]:
        """The columns that are significant, holding "fwer" or "fdr" at `level`."""
        if control not in ("fwer", "fdr"):
            raise InputError(f"control is {control!r}; pass 'fwer' or 'fdr'.")
        values = self.p_values if control == "fwer" else self.q_values
        return [self.names[j] for j in np.flatnonzero(values <= level)]

    def _title(self) -> str:
        return f"Inference after selection, over {self.n_splits:,} splits of the rows"

    def _table(self) -> list[list[str]]:
        return [["", "estimate", "chosen in", "p (FWER)", "q (FDR)"]] + [
            [
                self.names[j],
                "" if np.isnan(self.estimates[j]) else figure(self.estimates[j]),
                f"{self.frequencies[j]:.0%}",
                *(figure(values[j], 2) for values in (self.p_values, self.q_values)),
            ]
            for j in np.lexsort((-self.frequencies, self.p_values))[:_PRINTED_TERMS]
        ]

    def _notes(self) -> list[str]:
        more = len(self.names) - _PRINTED_TERMS
        return [
            *[f"... and {more:,} more columns that some split chose, in .names"] * (more > 0),
            "Both kinds of p-value allow for all the columns and splits that were tried.",
        ]


def aggregate(results: Sequence[SplitInference], n_splits: int) -> ManySplitInference:
    """`results` lacks the splits that could not test their choice, and so found nothing."""
    found: dict[tuple[int, str], list[tuple[float, float]]] = {}
    for result in results:
        columns = np.repeat(result.columns, result.width).tolist()
        own = slice(len(result.names) - len(columns), None)
        scaled = np.nan_to_num(result.p_values[own] * len(columns), nan=1.0)
        rows = zip(columns, result.names[own], result.estimates[own], scaled, strict=True)
        for column, name, estimate, p_value in rows:
            found.setdefault((column, name), []).append((estimate, p_value))
    keys = sorted(found, key=lambda key: key[0])
    tests = [np.array(found[key]) for key in keys]
    p_values = np.array([_over_splits(own[:, 1], n_splits) for own in tests])
    return ManySplitInference(
        tuple(name for _, name in keys),
        np.array([column for column, _ in keys], dtype=np.intp),
        np.array([_median(own[:, 0]) for own in tests]),
        np.array([len(own) / n_splits for own in tests]),
        p_values,
        _q_values(p_values),
        n_splits,
    )


def _median(estimates: Floats) -> float:
    """A split in which a column repeats others gives it no estimate."""
    known = estimates[np.isfinite(estimates)]
    return float(np.median(known)) if len(known) else np.nan


def _over_splits(p_values: Floats, n_splits: int) -> float:
    quantiles = np.arange(1, len(p_values) + 1) / n_splits
    ratios = (np.sort(p_values) / quantiles)[quantiles >= _LEAST_QUANTILE]
    return float(min((1 - np.log(_LEAST_QUANTILE)) * ratios.min(initial=1.0), 1.0))


def _q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's step-up rule, for p-values that already count the columns."""
    order = np.argsort(p_values)
    stepped = np.where(p_values[order] < 1, p_values[order] / np.arange(1, len(order) + 1), 1.0)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(stepped[::-1])[::-1]
    return q_values
