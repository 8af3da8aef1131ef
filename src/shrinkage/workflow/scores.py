"""From the tally of the scoring pass to each method's `Score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.families import GAUSSIAN
from shrinkage.methods.registry import ADDITIVE, stability_rank
from shrinkage.tables import Schema
from shrinkage.workflow import significance
from shrinkage.workflow.design import Design
from shrinkage.workflow.discrimination import auc
from shrinkage.workflow.link import Link
from shrinkage.workflow.record import SMALL_LOSS, TIE, Score
from shrinkage.workflow.scoring import (
    ABSOLUTE,
    LOSS,
    MISSED,
    SQUARED,
    Errors,
    HeldOut,
    Tally,
    measures,
)


def scores_from(
    tally: Tally, test: Errors, links: Sequence[Link], kept: dict[str, int], design: Design
) -> list[Score]:
    """One for each method, given how many columns it keeps. The mean comes first."""
    held_out, family = tally.held_out, design.schema.family
    if not held_out.weight:
        raise InputError("No held-out row has a positive weight. Check --weights.")
    sample, means = tally.sample(), held_out.sums[:, LOSS] / held_out.weight
    # Log loss is half the deviance.
    share = 0.5 if family.is_classifier else 1.0
    losses = np.sqrt(means) if family == GAUSSIAN else share * means
    rounding = 1e-9 * losses.min() + 1e-12 * losses[0]
    # Methods that differ only by rounding tie, and the first in the list wins.
    best, methods = int(np.argmax(losses <= losses.min() + rounding)), list(kept)
    beats = [_beats_mean(tally, sample, links[k], k, design.schema) for k in range(len(methods))]

    is_near = losses <= (1 + SMALL_LOSS) * losses.min() + rounding
    if methods[best] == ADDITIVE:
        # Curves and pairs are harder to read, so they have to gain more than a standard error.
        line = int(np.argmin(losses[:best]))
        if is_near[line] and means[line] - means[best] <= _standard_error(tally, line, best):
            best = line

    def standard_error(method: int, less: int | None = None) -> float:
        other = losses[method if less is None else less]
        slope = 1 / (losses[method] + other or 1.0) if family == GAUSSIAN else share
        return float(slope * _standard_error(tally, method, less))

    def difference_error(method: int, less: int) -> float:
        # The mean has a test of its own.
        refitting = significance.refitting_factor(len(design.cells)) if method and less else 1.0
        return standard_error(method, less) * refitting

    if best and methods[best] != ADDITIVE:
        close = [
            k
            for k, excess in enumerate(losses - losses[best])
            if k
            and methods[k] != ADDITIVE
            and beats[k] >= beats[best]
            and is_near[k]
            and excess <= TIE * difference_error(k, best)
        ]
        best = min([best, *close], key=lambda k: (-stability_rank(methods[k]), k != best))
    differences = np.where(np.abs(losses - losses[best]) > rounding, losses - losses[best], 0.0)

    scores = []
    for k, (method, columns) in enumerate(kept.items()):
        rmse, mae, r2 = _summary(held_out, k)
        score = Score(
            method,
            _summary(tally.train, k)[0],
            rmse,
            standard_error(k) if family == GAUSSIAN else _rmse_error(sample, links[k], k),
            mae,
            r2,
            float(differences[k]),
            difference_error(k, best),
            columns,
            *_summary(test, k),
            beats_mean=beats[k],
        )
        if family != GAUSSIAN:
            own: dict[str, Any] = {"deviance": float(losses[k])}
            if family.is_classifier:
                predicted = links[k].mean(sample.eta[:, k])
                area = auc(family.response(sample.y), predicted, sample.weights)
                own = {
                    "log_loss": float(losses[k]),
                    # The folds' base rates differ a little, which is no ranking.
                    "auc": area if columns or design.schema.offset else 0.5,
                    "accuracy": 1 - held_out.mean(k, MISSED),
                    "brier": rmse**2,
                }
            score = structs.replace(
                score,
                loss_se=standard_error(k),
                train_loss=share * tally.train.mean(k, LOSS),
                test_loss=share * test.mean(k, LOSS) if test.weight else None,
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


def _standard_error(tally: Tally, method: int, less: int | None = None) -> float:
    """Of one method's mean loss, or of its difference from another's."""

    def losses(sums: Floats) -> tuple[Floats, Floats]:
        return sums[1 + method] - (0.0 if less is None else sums[1 + less]), sums[0]

    return max(
        significance.standard_error(*losses(tally.by_cluster)),
        float(significance.serial_standard_error(*losses(tally.by_period))),
    )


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
    # Among as many columns as rows, one that agrees by luck in every fold widens it again.
    inflation = 2 + 2 * min(n_predictors / len(sample.y), 1)
    gains, totals = _by_cluster(sample, products)
    return significance.is_gain(gains, totals, caution=inflation**0.5)
