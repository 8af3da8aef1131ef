"""The effect of a few columns among many controls (Belloni, Chernozhukov and Hansen, 2014).

A lasso of the target alone drops a confounder whose effect the treatment can imitate, and the
treatment then takes the credit. So a second lasso predicts each treatment from the controls, and
least squares is run on every control that either one keeps. What is left out matters little to
both, so its bias is a product of two small numbers, and the errors of that fit hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from shrinkage.analysis.finite import finite_columns
from shrinkage.analysis.sandwich import Labeller
from shrinkage.analysis.splitting import SplitInference, infer_on_fresh_rows
from shrinkage.analysis.stability import used_columns
from shrinkage.arrays import Ints
from shrinkage.problem.gram import Gram
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.penalty import Penalty

# With at least this many rows for each control, all are kept: selecting gains less than it risks.
_ROWS_A_CONTROL = 10
_ROUNDS = 6
_BY_TERM = ("estimates", "std_errors", "df")
# Among more forced columns than this, the rare indicators are taken for fixed effects.
_FEW_TREATMENTS, _RARE = 10, 0.2


@dataclass(frozen=True, eq=False, repr=False)
class TreatmentEffect(SplitInference):
    """Each array has one entry for each treatment in `names`.

    Attributes:
        estimates, std_errors, intervals, p_values: Of the change in the target for one more unit.
        controls: The names of the controls that were kept.
    """

    controls: tuple[str, ...] = ()

    def _title(self) -> str:
        return f"Treatment effects by double selection, on {self.n_testing:,} rows"

    def _notes(self) -> list[str]:
        return [
            f"Standard errors are {self.errors}.",
            f"Controls kept ({len(self.controls):,}): {', '.join(self.controls) or 'none'}",
            "An effect is causal only if every confounder is among the controls that were offered.",
        ]


def double_selection(
    data: TrainingSet, treatments: Ints, always: Ints, level: float, clusters: Labeller | None
) -> TreatmentEffect:
    """Test the treatments on all the rows. `always` has the controls that every fit keeps."""
    gram = data.gram
    columns = _columns_to_fit(gram, treatments, always, np.arange(gram.n_columns))
    found = infer_on_fresh_rows(data, columns, gram.n_rows, level, clusters)
    rows = 1 + np.searchsorted(columns, treatments)
    controls = zip(columns.tolist(), found.names[1:], strict=True)
    own: dict[str, Any] = {name: getattr(found, name)[rows] for name in _BY_TERM}
    own["names"] = tuple(found.names[row] for row in rows)
    own["controls"] = tuple(name for j, name in controls if j not in treatments)
    own["columns"] = treatments
    return TreatmentEffect(**(vars(found) | own))


def with_forced(
    split: SplitInference,
    data: TrainingSet,
    forced: Ints,
    offered: Ints,
    clusters: Labeller | None,
    cluster_name: str = "group",
    classes: Sequence[Any] | None = None,
) -> SplitInference:
    """Replace a split's results for the forced columns by double selection's, on all of `data`.

    Selection beside a forced column drops the very confounders that it can stand in for.
    """
    if not len(forced):
        return split
    gram, means = data.gram, data.gram.means[forced]
    is_indicator = np.isclose(gram.scales[forced] ** 2, means * (1 - means))
    is_fixed = is_indicator & (means < _RARE) & (len(forced) > _FEW_TREATMENTS)
    columns = _columns_to_fit(gram, forced[~is_fixed], forced, offered)
    if not data.is_squared_loss:  # A straight line may miss what matters under the family's link.
        columns = np.union1d(columns, np.intersect1d(split.columns, offered))
        columns = finite_columns(data, columns)
    whole = infer_on_fresh_rows(data, columns, 0, split.level, clusters, cluster_name, classes)
    tested = np.intersect1d(np.intersect1d(forced, columns), split.columns)
    own: dict[str, Any] = {name: getattr(split, name).copy() for name in _BY_TERM}
    for name, values in own.items():
        values[_rows_of(split, tested)] = getattr(whole, name)[_rows_of(whole, tested)]
    return replace(split, **own, doubly_selected=True)


def _rows_of(result: SplitInference, columns: Ints) -> Ints:
    has_column = np.repeat(np.isin(result.columns, columns), result.width)
    return len(result.names) - len(has_column) + np.flatnonzero(has_column)


def _columns_to_fit(gram: Gram, treatments: Ints, always: Ints, offered: Ints) -> Ints:
    fixed, kept = np.setdiff1d(always, treatments), np.union1d(always, treatments)
    controls = np.setdiff1d(offered[gram.varies[offered]], kept)
    if len(controls) and _ROWS_A_CONTROL * len(controls) > gram.n_rows - len(kept):
        varying = treatments[gram.varies[treatments]].tolist()
        grams = [gram, *map(gram.with_target, varying)]
        controls = np.concatenate([_select(one, fixed, controls) for one in grams])
    return np.union1d(kept, controls)


def _select(gram: Gram, always: Ints, controls: Ints) -> Ints:
    """The controls that a lasso keeps, at a penalty that lets about one useless one through.

    That penalty depends on the noise, which is estimated from a refit until the choice settles. The
    usual, stricter penalty misses weak confounders, and the test then rejects too often.
    """
    factors = np.full(gram.n_columns, np.inf)
    factors[controls] = 1 / gram.penalty_scales[controls]  # as if standardised
    factors[always] = 0.0
    solver, n = ElasticNetSolver(gram, Penalty(factors=factors)), gram.n_rows
    quantile = -special.ndtri(min(1 / len(controls), 0.5) / 2)
    kept = always
    for _ in range(_ROUNDS):
        refit = least_squares(gram, kept, from_rows=False)
        noise = np.sqrt(refit.rss[0] / gram.weight * n / max(n - refit.df[0] - 1, 1))
        path = solver.path(quantile * noise / np.sqrt(n) * np.geomspace(4, 1, 8))
        has_room = path.n_nonzero - len(always) <= (n - len(always)) / 6
        chosen = np.union1d(always, used_columns(path.take(max(has_room.sum() - 1, 0))))
        if np.array_equal(chosen, kept):
            break
        kept = chosen
    return kept
