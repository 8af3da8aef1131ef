"""What a fit leaves in its model file: the effects, and the record of how it came about."""

import numba
import numpy as np
import scipy

import shrinkage
from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitted import Fitted
from shrinkage.workflow.fitting import Plan
from shrinkage.workflow.record import Choice, Effect, Record, Score, Tuning


def effects_of(
    design: Design, gram: Gram, fit: Fitted, coefs: Floats, kept_share: Floats
) -> list[Effect]:
    deviations = gram.scales * gram.varies
    return [
        Effect(
            design.layout.names[j],
            *map(float, (coefs[j], gram.means[j], deviations[j], kept_share[j])),
            *fit.inference.get(j, ()),
        )
        for j in np.flatnonzero(coefs).tolist()
    ]


def record_of(
    design: Design,
    gram: Gram,
    plan: Plan,
    fit: Fitted,
    score: Score,
    baseline: Score,
    notices: list[str],
) -> Record:
    def choice(rule: str) -> Choice:
        assert fit.grid is not None
        pick = fit.grid.picks[rule]
        path = fit.solution if rule == plan.rule else pick.fit(gram)
        named = zip(
            (design.layout.names[j] for j in path.columns), path.values[0].tolist(), strict=True
        )
        coefficients = {name: value for name, value in named if value}
        return Choice(
            pick.value, float(np.sqrt(pick.error)), float(path.intercepts[0]), coefficients
        )

    solution, tuning = fit.solution, None
    if fit.grid is not None:
        tuning = Tuning(fit.grid.parameter, plan.rule, choice("min"), choice("1se"))
    return Record(
        rows=gram.n_rows,
        folds=design.describe_folds(),
        nested=plan.nested,
        score=score,
        baseline=baseline,
        settings=fit.settings,
        equivalents=fit.equivalents,
        tuning=tuning,
        complexity={
            "nonzero": float(solution.n_nonzero[0]),
            "l1_norm": float(solution.l1_norms[0]),
            "l2_norm": float(solution.l2_norms[0]),
            "df": float(solution.df[0]),
        },
        remarks=list(fit.remarks),
        notices=notices,
        options=plan.options,
        versions={module.__name__: module.__version__ for module in (shrinkage, np, scipy, numba)},
    )
