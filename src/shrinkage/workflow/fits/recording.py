"""What a fit leaves in its model file: the effects, and the record of how it came about."""

from importlib.metadata import version
from itertools import chain

import numpy as np
import scipy

import shrinkage
from shrinkage.analysis.covariance import Estimates
from shrinkage.arrays import Floats
from shrinkage.problem.training_set import TrainingSet
from shrinkage.tuning.method import Fit
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.fits.fitting import Plan
from shrinkage.workflow.fits.standard_errors import tests_by_column
from shrinkage.workflow.saved.record import Choice, Effect, Record, Score, Tuning, effect_names


def effects_of(
    design: Design,
    data: TrainingSet,
    estimates: Estimates | None,
    coefs: Floats,
    kept_share: Floats,
) -> tuple[list[int], list[Effect]]:
    """Their positions in the design, and the effects. `coefs` may have a last axis of classes."""
    gram, names = data.gram, effect_names(design.schema, design.layout)
    deviations, tests = gram.scales * gram.varies, tests_by_column(design, estimates)
    by_class, shares = coefs.reshape(len(coefs), -1), kept_share.reshape(len(coefs), -1)
    places = np.argwhere(by_class).tolist()
    return [j for j, _ in places], [
        Effect(
            names[j][k],
            coefficient=float(by_class[j, k]),
            mean=float(gram.means[j]),
            deviation=float(deviations[j]),
            kept_share=float(shares[j, k]),
            std_error=tests[j][0] if j in tests else None,
            p_value=tests[j][1] if j in tests else None,
            of_class=k if coefs.ndim > 1 else None,
        )
        for j, k in places
    ]


def record_of(
    design: Design,
    data: TrainingSet,
    plan: Plan,
    fit: Fit,
    score: Score,
    baseline: Score,
    notices: list[str],
) -> Record:
    def choice(rule: str) -> Choice:
        pick = fit.picks[rule]
        own = fit if rule == plan.rule else pick.fit(data)
        path, value = own.solution, own.method.settings(own)[own.method.parameter]
        names = chain(*(all_names[j] for j in path.columns))
        named = zip(names, path.values[0].ravel().tolist(), strict=True)
        coefficients = {name: value for name, value in named if value}
        return Choice(value, float(np.sqrt(pick.error)), path.intercepts[0].tolist(), coefficients)

    all_names = effect_names(design.schema, design.layout)
    solution, tuning = fit.solution, None
    if fit.picks:
        tuning = Tuning(fit.method.parameter, plan.rule, choice("min"), choice("1se"))
    return Record(
        rows=solution.n_rows,
        folds=design.describe_folds(),
        nested=plan.nested,
        score=score,
        baseline=baseline,
        settings=fit.method.settings(fit),
        equivalents=fit.method.equivalents(fit),
        tuning=tuning,
        complexity={
            "nonzero": float(solution.n_nonzero[0]),
            "l1_norm": float(solution.l1_norms[0]),
            "l2_norm": float(solution.l2_norms[0]),
            "df": float(solution.df[0]),
        },
        remarks=fit.method.remarks(fit, design.roles),
        notices=notices,
        options=plan.options,
        versions={module.__name__: module.__version__ for module in (shrinkage, np, scipy)}
        | {"numba": version("numba")},
    )
