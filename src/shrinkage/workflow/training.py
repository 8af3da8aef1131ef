"""From a design to models: fit each method, score it, and gather what its `Model` holds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shrinkage.errors import InputError
from shrinkage.methods.registry import ADDITIVE
from shrinkage.problem.folds import Split
from shrinkage.problem.training_set import TrainingSet
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.evaluation.holdout import Holdout
from shrinkage.workflow.evaluation.missed_curves import CurveCheck, watched_columns
from shrinkage.workflow.evaluation.notices import column_notices, error_notices
from shrinkage.workflow.evaluation.scores import scores_from
from shrinkage.workflow.evaluation.scoring import Errors, HeldOut, score_rows
from shrinkage.workflow.evaluation.spread import spread_of
from shrinkage.workflow.fits.additive_fits import additive_record
from shrinkage.workflow.fits.candidates import fit_candidates
from shrinkage.workflow.fits.fitting import Plan, scoring_splits
from shrinkage.workflow.fits.recording import record_of
from shrinkage.workflow.in_memory import Training
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.saved.intervals import residuals_of
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.model_file import FORMAT, VERSION, ModelFile
from shrinkage.workflow.saved.record import Spread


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
    holdout = None
    if plan.test is not None or design.has_test_share:
        holdout = Holdout(design, data.gram.means, plan.test)
    candidates, separated = fit_candidates(design, data, plan, splits)
    if separated and len(candidates) == 1:  # Only the mean is left.
        raise next(iter(separated.values()))
    skipped |= {name: str(error) for name, error in separated.items()}

    has_line = any(own.additive is None for own in candidates[1:])
    watched = watched_columns(design, data.gram) if has_line else {}
    predictors = list(zip(*(own.predictors for own in candidates), strict=True))
    links = [Link(design.schema.family, design.schema.log_target)] * len(candidates)
    scorer, tally = score_rows(design, splits, predictors, links, np.array(list(watched), np.intp))
    links, sample = list(scorer.links[-1]), tally.sample()
    curves = CurveCheck(design, watched, sample)

    notices = [*design.profile.notices, *column_notices(design, data.gram)]
    test, inputs = Errors(), design.table.paths
    if holdout is not None:
        test, remarks = holdout.score(scorer, [own.on_new_rows for own in candidates])
        notices += remarks
        inputs += () if plan.test is None else holdout.table.paths
    scores = scores_from(tally, test, links, {own.name: own.size for own in candidates}, design)

    models, schema = {}, design.schema.to_json()
    for k, (own, link) in enumerate(zip(candidates, links, strict=True)):
        own_notices = notices + error_notices(tally, k, link)
        record = record_of(design, data, plan, own.fit, scores[k], scores[0], own_notices)
        if own.additive is not None:
            record = additive_record(record, own.additive)
        elif k:
            record.remarks.extend(own.remarks + curves.remarks(k, link, ADDITIVE in plan.methods))
        contents = ModelFile(
            FORMAT,
            VERSION,
            own.name,
            schema,
            own.intercept,
            *own.effects,
            link.smearing,
            _spread(design, link, sample, k),
            record,
            link.bounds,
            own.additive,
            design.written_names,
        )
        predicted = link.mean(sample.eta[:, k])
        training = Training(design, data, own.fit, sample.y, predicted, sample.weights)
        models[own.name] = TableModel(contents, inputs, training)
    return models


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
