"""From a design to models: fit each method, score it, and gather what its `Model` holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.problem.folds import Split
from shrinkage.problem.gram import Gram
from shrinkage.workflow.design import Design
from shrinkage.workflow.fitted import Fitted
from shrinkage.workflow.fitting import Plan, fit_all, scoring_splits
from shrinkage.workflow.holdout import Holdout
from shrinkage.workflow.intervals import spread_of
from shrinkage.workflow.model import Model
from shrinkage.workflow.model_file import FORMAT, VERSION, ModelFile
from shrinkage.workflow.notices import column_notices, dominant_rows
from shrinkage.workflow.recipes import RECIPES
from shrinkage.workflow.recording import effects_of, record_of
from shrinkage.workflow.scoring import score_rows, scores_from


@dataclass(frozen=True, eq=False)
class Training:
    """What stands behind a model in memory.

    Attributes:
        gram: Of all the training rows.
        actual, predicted: A bounded sample of held-out rows, in the target's own units.
    """

    design: Design
    gram: Gram
    fitted: Fitted
    actual: Floats
    predicted: Floats


def train(design: Design, plan: Plan) -> tuple[dict[str, Model], dict[str, str]]:
    """The models, the mean's first; and the methods that do not apply, each with its reason."""
    splits = scoring_splits(design, plan.nested)
    n_rows = min(design.rows_in(cells) for cells, _ in splits)
    skipped = {
        name: why for name in plan.methods if (why := RECIPES[name].obstacle(design, n_rows))
    }
    if len(skipped) == len(plan.methods):
        raise InputError(f"{plan.methods[0]} does not apply: {skipped[plan.methods[0]]}")
    methods = [name for name in dict.fromkeys(["mean", *plan.methods]) if name not in skipped]
    return _models(design, replace(plan, methods=methods), splits), skipped


def _models(design: Design, plan: Plan, splits: Sequence[Split]) -> dict[str, Model]:
    gram = design.problem.gram(design.cells)
    holdout = None if plan.test is None else Holdout(design, gram, plan.test)
    final, by_fold = fit_all(design, plan, splits)
    # A level that only the test rows have is in the schema, yet unseen.
    averaged = design.problem.unknowns.with_average_levels
    all_coefs = [averaged(fit.solution.coefs, gram.means)[0] for fit in final]
    solutions = [*by_fold, [fit.solution for fit in final]]
    scorer, tally = score_rows(design, splits, solutions, float(gram.y_mean))

    notices = [*design.profile.notices, *column_notices(design, gram)]
    test, inputs = tally.test, design.table.paths
    if holdout is not None:
        test, remarks = holdout.score(scorer, all_coefs)
        notices, inputs = notices + remarks, inputs + holdout.table.paths
    elif test.weight:
        count = design.rows_in([design.test_cell])
        notices.append(
            f"The test scores come from {count:,} rows ({count / (count + gram.n_rows):.0%}), "
            "which no model is fitted to."
        )
    kept = [int(fit.solution.n_nonzero[0]) for fit in final]
    scores = scores_from(tally, test, plan.methods, kept)

    models, schema = {}, design.schema.to_json()
    actual = tally.sample[:, 1]
    fitted_target = np.log(actual) if design.schema.log_target else actual
    predicted = scorer.predictions(tally.sample[:, 2:], -1)
    for k, (method, fit, coefs) in enumerate(zip(plan.methods, final, all_coefs, strict=True)):
        kept_share = np.mean([fold[k].coefs[0] != 0 for fold in by_fold], axis=0)
        dominant = dominant_rows(tally.sample[:, 0], actual - predicted[:, k], design)
        contents = ModelFile(
            FORMAT,
            VERSION,
            method,
            schema,
            float(fit.solution.intercepts[0]),
            np.flatnonzero(coefs).tolist(),
            effects_of(design, gram, fit, coefs, kept_share),
            1.0 if scorer.smearing is None else float(scorer.smearing[-1, k]),
            spread_of(fitted_target - tally.sample[:, 2 + k]),
            record_of(design, gram, plan, fit, scores[k], scores[0], notices + dominant),
        )
        training = Training(design, gram, fit, actual, predicted[:, k])
        models[method] = Model(contents, inputs, training)
    return models
