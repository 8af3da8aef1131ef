"""Valid inference after selection: one part of the rows chooses the columns, the other tests them.

Given the choice, the second part is a fresh sample, and least squares on it estimates the best
linear predictor from the chosen columns. That model may be wrong, so errors come from the
jackknife, which does not assume it. With Z = QR, deleting the cluster g moves the coefficients by

    R⁻¹ (I − Q_g'Q_g)⁻¹ Q_g'r_g,

and the variance is the sum of the squares of these moves: HC3, where each row is a cluster. A
coefficient that rests on few clusters gets as few degrees of freedom: (Σa)²/Σa² − 1, where a is
what each cluster adds to its variance under equal noise. Under another family all of this applies
to the weighted least squares of the last Newton step.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from shrinkage.analysis.covariance import t_quantile
from shrinkage.analysis.glm_inference import infer_glm
from shrinkage.analysis.inference import infer
from shrinkage.analysis.influence import AnyInference, project_rows
from shrinkage.analysis.sandwich import Labeller, hc3
from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.glm.solver import maximum_likelihood
from shrinkage.sources.base import Block
from shrinkage.text import Tabular, figure
from shrinkage.threads import check_stop

# Each cluster costs a matrix. Past this many, several groups share one, which is just as valid.
_MAX_CLUSTERS = 200
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class SplitInference(Tabular):
    """Each array has one entry for each of `names`: the intercept, then the chosen columns.

    An estimate is NaN for a column that is constant or aliased in the testing rows, and an error
    is NaN for a coefficient that rests on one row or cluster.

    Attributes:
        columns: The positions of the chosen columns.
        intervals: (terms, 2) confidence limits at `level`, each on its own.
        df: The degrees of freedom of each t statistic.
        errors: How the standard errors were made, in words.
        width: The entries of one term: with several classes, one for each against the first.
        doubly_selected: The forced columns are tested on all the rows, by double selection.
    """

    names: tuple[str, ...]
    columns: Ints
    estimates: Floats
    std_errors: Floats
    df: Floats
    level: float
    n_choosing: int
    n_testing: int
    errors: str
    width: int = 1
    doubly_selected: bool = False

    @property
    def p_values(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * special.stdtr(self.df, -np.abs(self.estimates / self.std_errors))

    @property
    def adjusted_p_values(self) -> Floats:
        """Holm's, over the chosen columns: they bound the chance of any false finding."""
        p_values, adjusted = self.p_values, np.full(len(self.names), np.nan)
        order = np.argsort(p_values)
        order = order[(order >= self._n_intercepts) & ~np.isnan(p_values[order])]
        adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
        return np.minimum(adjusted, 1.0)

    @property
    def _n_intercepts(self) -> int:
        return len(self.names) - len(self.columns) * self.width

    @property
    def intervals(self) -> Floats:
        margins = t_quantile(self.df, self.level) * self.std_errors
        return np.column_stack([self.estimates - margins, self.estimates + margins])

    def to_dict(self) -> dict[str, Any]:
        """The results as values that `json.dumps` accepts."""
        keys = ("estimate", "std_error", "lower", "upper", "p_value", "adjusted_p_value")
        terms = [
            {"name": name} | dict(zip(keys, row, strict=True))
            for name, row in zip(self.names, self._rows(), strict=True)
        ]
        facts = ("level", "n_choosing", "n_testing", "errors")
        return {fact: getattr(self, fact) for fact in facts} | {"terms": terms}

    def _title(self) -> str:
        return (
            f"Inference after selection: {self.n_choosing:,} rows chose the columns, and "
            f"{self.n_testing:,} others test them"
        )

    def _table(self) -> list[list[str]]:
        tail = 50 * (1 - self.level)
        table = [["", "estimate", "std error", f"{tail:g}%", f"{100 - tail:g}%", "p", "Holm p"]]
        for name, row in zip(self.names, self._rows(), strict=True):
            table.append([name, *map(figure, row[:4]), *(figure(p, 2) for p in row[4:])])
        return table

    def _notes(self) -> list[str]:
        notes = [
            f"Standard errors are {self.errors}.",
            "Each effect holds the other chosen columns fixed. The columns were chosen from part "
            "of the rows, so they may differ from those of a fit to all of them."
            if len(self.columns)
            else "No column was chosen.",
        ]
        if self.doubly_selected:
            notes.append(
                "Forced columns are tested on all the rows, beside the columns that predict either "
                "them or the target (double selection)."
            )
        if np.isnan(self.std_errors).any():
            notes.append("A blank means that the testing rows cannot measure that effect apart.")
        return notes

    def _rows(self) -> list[list[float | None]]:
        values = np.column_stack(
            [self.estimates, self.std_errors, self.intervals, self.p_values, self.adjusted_p_values]
        )
        return [[value if np.isfinite(value) else None for value in row] for row in values.tolist()]


def infer_on_fresh_rows(
    data: TrainingSet,
    columns: Ints,
    n_choosing: int,
    level: float,
    clusters: Labeller | None = None,
    cluster_name: str = "group",
    classes: Sequence[Any] | None = None,
    robust: bool = True,
) -> SplitInference:
    """Test the columns on rows that had no part in choosing them. `classes` are y's labels.

    Without `robust`, independent rows under squared loss get the classical t test.
    """
    gram, family = data.gram, data.problem.family
    if np.count_nonzero(gram.varies[columns]) + 3 > gram.n_rows:
        raise InputError(
            f"The {gram.n_rows:,} rows set aside are too few to test {len(columns):,} columns. Use "
            "more rows, or a method that keeps fewer, such as the lasso with the 1se rule."
        )
    fit: AnyInference
    if data.is_squared_loss:
        fit = infer(gram, columns, log_weights=0.0)
    else:
        fit = infer_glm(gram, columns, maximum_likelihood(data, columns), classes)
    if family.shape and clusters is None:  # A row's residuals for the classes go together.
        clusters, cluster_name = operator.attrgetter("rows"), "row"
    classical = fit.summary(level)
    if not robust and clusters is None and data.is_squared_loss:
        errors, kind = classical.std_errors, "classical"
        df = np.full(len(errors), float(fit.df_of_tests))
    else:
        if clusters is None:
            errors, (first, second) = hc3(gram, fit).std_errors, _row_shares(gram, fit)
        else:
            errors, (first, second) = _jackknife(gram, fit, clusters, cluster_name)
        with np.errstate(divide="ignore", invalid="ignore"):
            errors, df = fit.by_term(errors), fit.by_term(np.maximum(first**2 / second - 1, 1.0))
        kind = "robust (HC3)" if clusters is None else f"clustered by {cluster_name} (jackknife)"
    facts = level, n_choosing, gram.n_rows, kind, math.prod(family.shape) - len(family.shape)
    return SplitInference(classical.names, columns, classical.estimates, errors, df, *facts)


def _directions(fit: AnyInference) -> Floats:
    """The rows of `fit.inverse()` at unit length, so that fourth powers cannot overflow."""
    inverse = fit.inverse()
    lengths = np.linalg.norm(inverse, axis=1, keepdims=True)
    return inverse / np.where(lengths > 0, lengths, 1.0)


def _row_shares(gram: Gram, fit: AnyInference) -> Floats:
    """Σa and Σa² for each coefficient."""
    directions = _directions(fit)

    def on_block(block: Block) -> Floats:
        shares = np.square(project_rows(gram, fit, block)[0] @ directions.T)
        return np.array([shares.sum(axis=0), np.square(shares).sum(axis=0)])

    sums = gram.source.reduce(on_block, operator.add, gram.cells, fit.columns)
    assert sums is not None
    return sums


def _jackknife(
    gram: Gram, fit: AnyInference, clusters: Labeller, name: str
) -> tuple[Floats, Floats]:
    """The standard errors, and Σa and Σa², from one pass that sums [Q, r]'[Q, r] by cluster."""
    inverse, directions = fit.inverse(), _directions(fit)
    size = len(inverse)
    most = int(np.clip(2**22 // size**2, 30, _MAX_CLUSTERS))
    require_memory(4.0 * most * size**2, f"Clustered errors of {size:,} columns", "Keep fewer.")

    def on_block(block: Block) -> dict[int, Floats]:
        rows, labels = np.column_stack(project_rows(gram, fit, block)[:2]), clusters(block) % most
        labels = np.repeat(labels, len(rows) // len(labels))
        parts = ((label, rows[labels == label]) for label in np.unique(labels).tolist())
        return {label: part.T @ part for label, part in parts}

    def merge(total: dict[int, Floats], part: dict[int, Floats]) -> dict[int, Floats]:
        return total | {label: total.get(label, 0.0) + sums for label, sums in part.items()}

    by_cluster = gram.source.reduce(on_block, merge, gram.cells, fit.columns) or {}
    if len(by_cluster) < 2:
        raise InputError(f"Only one {name} is left to test on, and errors need two. Get more data.")
    variances, lost, shares = np.zeros(size), np.zeros(size), []
    for sums in by_cluster.values():
        check_stop()
        leverages, axes = np.linalg.eigh(sums[:size, :size])
        pinned = leverages > 1 - _ROUNDING  # Only this cluster informs these directions.
        moves = sums[size, :size] @ axes / np.where(pinned, np.inf, 1 - leverages)
        variances += (inverse @ (axes @ moves)) ** 2
        weights = np.square(directions @ axes)
        lost += weights @ pinned
        shares.append(weights @ leverages)
    errors = np.where(lost > _ROUNDING, np.nan, np.sqrt(variances))
    return errors, np.array([np.sum(shares, axis=0), np.square(shares).sum(axis=0)])
