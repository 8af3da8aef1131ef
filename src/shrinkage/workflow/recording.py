"""What a fit leaves in its model file: the effects, and the record of how it came about."""

from importlib.metadata import version

import numpy as np
import scipy

import shrinkage
from shrinkage.analysis.inference import inference_from
from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.linalg.qr import QRFactor
from shrinkage.tuning.method import Fit
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitting import Plan
from shrinkage.workflow.record import Choice, Effect, Record, Score, Tuning


def effects_of(
    design: Design, gram: Gram, fit: Fit, coefs: Floats, kept_share: Floats
) -> list[Effect]:
    deviations, tests = gram.scales * gram.varies, _tests(design, gram, fit)
    return [
        Effect(
            design.layout.names[j],
            *map(float, (coefs[j], gram.means[j], deviations[j], kept_share[j])),
            *tests.get(j, ()),
        )
        for j in np.flatnonzero(coefs).tolist()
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
        named = zip(
            (design.layout.names[j] for j in path.columns), path.values[0].tolist(), strict=True
        )
        coefficients = {name: value for name, value in named if value}
        return Choice(value, float(np.sqrt(pick.error)), float(path.intercepts[0]), coefficients)

    solution, tuning = fit.solution, None
    if fit.picks:
        tuning = Tuning(fit.method.parameter, plan.rule, choice("min"), choice("1se"))
    remarks = fit.method.remarks(fit, design.roles)
    if isinstance(fit.details, QRFactor) and not _can_test(design, fit):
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
    """Only least squares, which selects nothing, has valid standard errors."""
    is_independent = not (design.schema.groups or design.schema.time)
    has_residual = fit.solution.n_rows > fit.solution.df[0] + 1
    return isinstance(fit.details, QRFactor) and is_independent and has_residual


def _tests(design: Design, gram: Gram, fit: Fit) -> dict[int, tuple[float, float]]:
    """Each column's standard error and p-value, where those are valid."""
    if not _can_test(design, fit):
        return {}
    columns = design.roles.terms.columns
    summary = inference_from(gram, columns, fit.details, fit.solution, log_weights=0.0).summary()
    errors, p_values = summary.std_errors[1:].tolist(), summary.p_values[1:].tolist()
    rows = zip(columns.tolist(), errors, p_values, strict=True)
    return {j: (error, p) for j, error, p in rows if np.isfinite(error + p)}
