"""What a fit leaves in its model file: the effects, and the record of how it came about."""

from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np
import scipy

import shrinkage
from shrinkage.analysis.glm_inference import infer_glm
from shrinkage.analysis.inference import inference_from
from shrinkage.arrays import Floats
from shrinkage.problem.training_set import TrainingSet
from shrinkage.tuning.method import Fit
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitting import Plan
from shrinkage.workflow.record import Choice, Effect, Record, Score, Tuning, effect_names


def effects_of(
    design: Design, data: TrainingSet, fit: Fit, coefs: Floats, kept_share: Floats
) -> tuple[list[int], list[Effect]]:
    """Their positions in the design, and the effects. `coefs` may have a last axis of classes."""
    gram, names = data.gram, effect_names(design.schema, design.layout)
    deviations, tests = gram.scales * gram.varies, _tests(design, data, fit)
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
    remarks = fit.method.remarks(fit, design.roles)
    if fit.method.name == "ols" and not _can_test(design, fit):
        remarks.append("No standard errors: they would assume that the rows are independent.")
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
        remarks=remarks,
        notices=notices,
        options=plan.options,
        versions={module.__name__: module.__version__ for module in (shrinkage, np, scipy)}
        | {"numba": version("numba")},
    )


def _can_test(design: Design, fit: Fit) -> bool:
    """Only the unpenalised fit, which selects nothing, has valid standard errors."""
    is_independent = not (design.schema.groups or design.schema.time)
    has_residual = fit.solution.n_rows > fit.solution.df[0] + 1
    return fit.method.name == "ols" and is_independent and has_residual


def _tests(design: Design, data: TrainingSet, fit: Fit) -> dict[int, tuple[float, float]]:
    """Each column's standard error and p-value, where those are valid."""
    # The errors of several classes belong to differences between them, which `inference` gives.
    if not _can_test(design, fit) or design.schema.family.shape:
        return {}
    columns = design.roles.terms.columns
    summary: Any
    if data.is_squared_loss:
        summary = inference_from(data.gram, columns, fit.details, fit.solution, 0.0).summary()
    else:
        summary = infer_glm(data.gram, columns, fit.solution).summary()
    errors, p_values = summary.std_errors[1:].tolist(), summary.p_values[1:].tolist()
    rows = zip(columns.tolist(), errors, p_values, strict=True)
    return {j: (error, p) for j, error, p in rows if np.isfinite(error + p)}
