"""The effect of a few columns among many controls (Belloni, Chernozhukov and Hansen, 2014).

A lasso of the target alone drops a confounder whose effect the treatment can imitate, and the
treatment then takes the credit. So a second lasso predicts each treatment from the controls, and
least squares is run on every control that either one keeps. What is left out matters little to
both, so its bias is a product of two small numbers, and the errors of that fit hold.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from shrinkage.analysis.splitting import Clusters, SplitInference, infer_on_fresh_rows
from shrinkage.analysis.stability import used_columns
from shrinkage.arrays import Ints
from shrinkage.problem.gram import Gram
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.penalty import Penalty

# Up to this many rows for each control, leaving some out gains less than it risks.
_ROWS_A_CONTROL = 10
_ROUNDS = 6


@dataclass(frozen=True, eq=False, repr=False)
class TreatmentEffect(SplitInference):
    """Each array has one entry for each treatment in `names`.

    Attributes:
        estimates, std_errors, intervals, p_values: Of the change in the target for one more unit.
        controls: The names of the controls that were kept.
    """

    controls: tuple[str, ...]

    def _title(self) -> str:
        return f"Treatment effects by double selection, on {self.n_testing:,} rows"

    def _notes(self) -> list[str]:
        return [
            f"Standard errors are {self.errors}.",
            f"Controls kept ({len(self.controls):,}): {', '.join(self.controls) or 'none'}",
            "An effect is causal only if every confounder is among the controls that were offered.",
        ]


def double_selection(
    gram: Gram,
    treatments: Ints,
    always: Ints,
    level: float,
    clusters: Clusters | None = None,
    cluster_name: str = "group",
    offered: Ints | None = None,
) -> TreatmentEffect:
    """Test the treatments on all the rows.

    Args:
        always: The columns that every fit keeps, such as fixed effects; treatments included.
        offered: The controls to choose among; by default, all other columns.
    """
    offered = np.arange(gram.n_columns) if offered is None else offered
    controls = np.setdiff1d(offered[gram.varies[offered]], always)
    if _ROWS_A_CONTROL * len(controls) > gram.n_rows - len(always):
        fixed = np.setdiff1d(always, treatments)
        kept = [_select(gram, fixed, controls)]
        for column in treatments[gram.varies[treatments]].tolist():
            kept.append(_select(gram.with_target(column), fixed, controls))
        controls = np.intersect1d(np.concatenate(kept), controls)
    columns = np.union1d(always, controls)
    found = infer_on_fresh_rows(gram, columns, gram.n_rows, level, clusters, cluster_name)
    names = found.names[-len(columns) :]
    rows = np.searchsorted(columns, treatments) + len(found.names) - len(columns)
    own = replace(
        found,
        names=tuple(found.names[row] for row in rows),
        columns=treatments,
        estimates=found.estimates[rows],
        std_errors=found.std_errors[rows],
        df=found.df[rows],
    )
    kept_names = tuple(names[j] for j in np.searchsorted(columns, controls))
    return TreatmentEffect(**vars(own), controls=kept_names)


def _select(gram: Gram, always: Ints, controls: Ints) -> Ints:
    """The lasso at a penalty that about one useless control passes, given its refit's noise.

    The usual, stricter penalty misses weak confounders, and the test then rejects too often.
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
