"""From the tally of the scoring pass to each method's `Score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.families import GAUSSIAN
from shrinkage.tables import Schema
from shrinkage.workflow.data.design import Design
from shrinkage.workflow.evaluation import significance
from shrinkage.workflow.evaluation.best_method import HeldOutLosses, best_method
from shrinkage.workflow.evaluation.discrimination import auc
from shrinkage.workflow.evaluation.scoring import (
    ABSOLUTE,
    LOSS,
    MISSED,
    SQUARED,
    Errors,
    HeldOut,
    Tally,
    measures,
)
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.record import Score


def scores_from(
    tally: Tally, test: Errors, links: Sequence[Link], kept: dict[str, int], design: Design
) -> list[Score]:
    """One for each method, given how many columns it keeps. The mean comes first."""
    held_out, family = tally.held_out, design.schema.family
    if not held_out.weight:
        raise InputError("No held-out row has a positive weight. Check --weights.")
    sample, losses = tally.sample(), HeldOutLosses(tally, family, len(design.cells))
    beats = [_beats_mean(tally, sample, links[k], k, design.schema) for k in range(len(kept))]
    best = best_method(losses, list(kept), beats)
    differences = losses.excess_over(best)

    scores = []
    for k, (method, columns) in enumerate(kept.items()):
        rmse, mae, r2 = _summary(held_out, k)
        score = Score(
            method,
            _summary(tally.train, k)[0],
            rmse,
            losses.standard_error(k) if family == GAUSSIAN else _rmse_error(sample, links[k], k),
            mae,
            r2,
            float(differences[k]),
            losses.difference_error(k, best),
            columns,
            *_summary(test, k),
            beats_mean=beats[k],
        )
        if family != GAUSSIAN:
            own: dict[str, Any] = {"deviance": float(losses.values[k])}
            if family.is_classifier:
                predicted = links[k].mean(sample.eta[:, k])
                area = auc(family.response(sample.y), predicted, sample.weights)
                own = {
                    "log_loss": float(losses.values[k]),
                    # The folds' base rates differ a little, but that does not rank the rows.
                    "auc": area if columns or design.schema.offset else 0.5,
                    "accuracy": 1 - held_out.mean(k, MISSED),
                    "brier": rmse**2,
                }
            score = structs.replace(
                score,
                loss_se=losses.standard_error(k),
                train_loss=losses.scale * tally.train.mean(k, LOSS),
                test_loss=losses.scale * test.mean(k, LOSS) if test.weight else None,
                **own,
            )
        scores.append(score)
    return scores


def _rmse_error(sample: HeldOut, link: Link, method: int) -> float:
    """The standard error of the RMSE where it is not the loss, from the sample of rows."""
    squares = measures(link, sample.y, sample.eta[:, method])[SQUARED]
    rmse = np.sqrt(np.average(squares, weights=sample.weights))
    return significance.standard_error(*_by_cluster(sample, squares)) / float(2 * rmse or 1.0)


def _by_cluster(sample: HeldOut, values: Floats) -> list[Any]:
    return [np.bincount(sample.clusters, own) for own in (sample.weights * values, sample.weights)]


def _summary(errors: Errors, method: int) -> tuple[Any, Any, Any]:
    """RMSE, MAE and R²."""
    if not errors.weight:
        return None, None, None
    return errors.mean(method, SQUARED) ** 0.5, errors.mean(method, ABSOLUTE), errors.r2(method)


def _beats_mean(tally: Tally, sample: HeldOut, link: Link, method: int, schema: Schema) -> bool:
    weights, baseline, own = tally.by_cluster[[0, 1, 1 + method]]
    # In time order the mean can lag so far behind that a model beats it and explains nothing.
    needs_r2 = link.family == GAUSSIAN or schema.time is not None
    if (baseline - own).sum() <= 1e-9 * baseline.sum() or (
        needs_r2 and (tally.held_out.r2(method) or 0.0) <= 0
    ):
        return False
    # With an offset even the mean ranks the rows.
    ranks_count = not (schema.offset or schema.exposure or link.family.shape)
    return significance.is_lasting_gain(*tally.by_period[[1, 1 + method, 0]]) and (
        significance.is_gain(baseline - own, weights)
        or (ranks_count and _ranks_agree(sample, method, len(schema.predictors)))
    )


def _ranks_agree(sample: HeldOut, method: int, n_predictors: int) -> bool:
    """Whether predictions and targets rise together, which a few far-out rows cannot hide."""
    products = np.ones(len(sample.y))
    for values in sample.y, sample.eta[:, method]:
        places = np.unique(values, return_inverse=True)[1]
        weights = np.bincount(places, sample.weights) / sample.weights.sum()
        products *= (np.cumsum(weights) - weights / 2 - 0.5)[places]
    # Each row helps to rank the others, which doubles the variance of the agreement under noise.
    # With as many columns as rows it doubles again, as some column agrees by luck in every fold.
    inflation = 2 + 2 * min(n_predictors / len(sample.y), 1)
    gains, totals = _by_cluster(sample, products)
    return significance.is_gain(gains, totals, caution=inflation**0.5)
