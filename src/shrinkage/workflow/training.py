"""From a design to models: fit each method, score it, and gather what its `Model` holds."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.methods.registry import ADDITIVE
from shrinkage.problem.folds import Split
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.workflow.additive_fits import additive_record, fit_additive
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitting import Plan, fit_all, scoring_splits
from shrinkage.workflow.holdout import Holdout
from shrinkage.workflow.in_memory import Training
from shrinkage.workflow.intervals import residuals_of
from shrinkage.workflow.link import Link
from shrinkage.workflow.missed_curves import CurveCheck, watched_columns
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.model_file import FORMAT, VERSION, ModelFile
from shrinkage.workflow.notices import column_notices, error_notices
from shrinkage.workflow.predictor import Line, Lookups, Predictor
from shrinkage.workflow.record import Spread
from shrinkage.workflow.recording import effects_of, record_of
from shrinkage.workflow.scores import scores_from
from shrinkage.workflow.scoring import Errors, HeldOut, score_rows
from shrinkage.workflow.spread import spread_of
from shrinkage.workflow.standard_errors import estimates_of


def train(design: Design, plan: Plan) -> tuple[dict[str, TableModel], dict[str, str]]:
    """The models, the mean's first; and the methods that do not apply, each with its reason."""
    splits = scoring_splits(design, plan.nested)
    n_rows = min(design.rows_in(cells) for cells, _ in splits)
    skipped = {
        name: why
        for name in plan.methods
        if (why := design.method(name).obstacle(design.roles, n_rows))
    }
    if len(skipped) == len(plan.methods):
        raise InputError(f"{plan.methods[0]} does not apply: {skipped[plan.methods[0]]}")
    methods = [name for name in dict.fromkeys(["mean", *plan.methods]) if name not in skipped]
    methods.sort(key=lambda name: name == ADDITIVE)  # It goes last, and so loses every tie.
    return _models(design, replace(plan, methods=methods), splits, skipped), skipped


def _models(
    design: Design, plan: Plan, splits: Sequence[Split], skipped: dict[str, str]
) -> dict[str, TableModel]:
    """Adds to `skipped` the methods that meet separation."""
    data = TrainingSet(design.problem, design.cells)
    gram = data.gram
    holdout = None
    if plan.test is not None or design.has_test_share:
        holdout = Holdout(design, gram.means, plan.test)
    straight = [name for name in plan.methods if name != ADDITIVE]
    steps, total = itertools.count(1), len(plan.methods) * (len(splits) + 1)

    def tick(*_: int) -> None:
        if plan.progress is not None:
            plan.progress(next(steps), total)

    final, by_fold, separated = fit_all(
        design, replace(plan, methods=straight, progress=tick), splits
    )
    skipped |= {name: str(error) for name, error in separated.items()}
    straight = [name for name in straight if name not in separated]
    plan = replace(plan, methods=[name for name in plan.methods if name not in separated])
    if separated and len(plan.methods) == 1:  # Only the mean is left.
        raise next(iter(separated.values()))
    solutions = [*by_fold, [fit.solution for fit in final]]
    trained_on = [*(train for train, _ in splits), design.cells]
    predictors: list[list[Predictor]] = [
        [_line(design, path, cells) for path in own]
        for own, cells in zip(solutions, trained_on, strict=True)
    ]
    functions = fit_additive(design, splits, tick) if ADDITIVE in plan.methods else []
    for own, function in zip(predictors, functions, strict=False):
        own.append(Lookups(function, design.layout))
    link = Link(design.schema.family, design.schema.log_target)
    watched = watched_columns(design, gram) if straight[1:] else {}
    links = [link] * len(plan.methods)
    scorer, tally = score_rows(design, splits, predictors, links, np.array(list(watched), np.intp))
    links, sample = list(scorer.links[-1]), tally.sample()
    curves = CurveCheck(design, watched, sample)

    all_coefs = [_with_average_levels(design, fit.solution, gram.means) for fit in final]
    notices = [*design.profile.notices, *column_notices(design, gram)]
    test, inputs = Errors(), design.table.paths
    if holdout is not None:
        lines = [
            Line(np.arange(len(coefs)), coefs, fit.solution.intercepts[0])
            for fit, coefs in zip(final, all_coefs, strict=True)
        ]
        test, remarks = holdout.score(scorer, [*lines, *predictors[-1][len(lines) :]])
        notices += remarks
        inputs += () if plan.test is None else holdout.table.paths
    kept = [int(fit.solution.n_nonzero[0]) for fit in final]
    kept += [round(function.df) for function in functions[-1:]]
    scores = scores_from(tally, test, links, dict(zip(plan.methods, kept, strict=True)), design)

    models, schema = {}, design.schema.to_json()
    for k, (method, fit, coefs) in enumerate(zip(straight, final, all_coefs, strict=True)):
        kept_share = np.mean([fold[k].coefs[0] != 0 for fold in by_fold], axis=0)
        own_notices = notices + error_notices(tally, k, links[k])
        estimates = estimates_of(design, data, fit, 0.95)
        record = record_of(design, data, plan, fit, estimates, scores[k], scores[0], own_notices)
        record.remarks.extend(curves.remarks(k, links[k]) if k else [])
        contents = ModelFile(
            FORMAT,
            VERSION,
            method,
            schema,
            fit.solution.intercepts[0].tolist(),
            *effects_of(design, data, estimates, coefs, kept_share),
            links[k].smearing,
            _spread(design, links[k], sample, k),
            record,
            links[k].bounds,
            written_names=design.written_names,
        )
        predicted = links[k].mean(sample.eta[:, k])
        training = Training(design, data, fit, sample.y, predicted, sample.weights)
        models[method] = TableModel(contents, inputs, training)
    if functions:
        k, baseline = len(straight), models["mean"]
        record = additive_record(baseline.record, functions[-1], scores[k])
        contents = structs.replace(
            baseline.contents,
            method=ADDITIVE,
            intercept=np.reshape(functions[-1].intercepts, link.family.shape).tolist(),
            smearing=links[k].smearing,
            spread=_spread(design, links[k], sample, k),
            record=structs.replace(record, notices=notices + error_notices(tally, k, links[k])),
            bounds=links[k].bounds,
            additive=functions[-1],
        )
        training = replace(training, fit=final[0], predicted=links[k].mean(sample.eta[:, k]))
        models[ADDITIVE] = TableModel(contents, inputs, training)
    return models


def _with_average_levels(design: Design, solution: Path, means: Floats) -> Floats:
    """A level whose rows all lack weight is in the schema, yet unseen."""
    coefs = solution.coefs[0]
    by_class = design.problem.unknowns.with_average_levels(np.atleast_2d(coefs.T), means)
    return by_class.T.reshape(coefs.shape)


def _line(design: Design, path: Path, cells: Sequence[int]) -> Line:
    """The model that was trained on these cells, over the columns as they are stored."""
    stored = design.problem.for_stored_rows(path, cells) if len(path.columns) else path
    return Line(stored.columns, stored.values[0], stored.intercepts[0])


def _spread(design: Design, link: Link, sample: HeldOut, method: int) -> Spread:
    eta, y, family = sample.eta[:, method], sample.y, link.family
    if family.is_classifier:
        return Spread(len(y), [0.5], [0.0])
    # A target that comes near zero and never crosses it is taken to be an amount.
    is_amount = 0 <= 4 * y.min() < np.ptp(y) and design.schema.target.low >= 0
    small_groups = 5 * design.profile.units.distinct > design.profile.used_rows
    non_negative = bool(is_amount) or not family.allows(-np.ones(1))[0]
    whole = family.name == "poisson" and not (y % 1).any()
    residuals = residuals_of(link, y, eta)
    if non_negative and not whole:
        # A lower end just above a pile of zeros would miss them all, so they count as lower.
        residuals -= (y == 0) * np.abs(residuals).mean() / 2
    return spread_of(
        residuals,
        eta,
        sample.weights,
        sample.times,
        independent=small_groups and design.schema.time is None,
        non_negative=non_negative,
        whole=whole,
    )
