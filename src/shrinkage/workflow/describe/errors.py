"""The tables of errors: of one model beside the baseline, and of several methods."""

from collections.abc import Sequence

from shrinkage.text import aligned, figure
from shrinkage.workflow.describe.words import baseline_name
from shrinkage.workflow.saved.record import Record, Score


def other_measures(score: Score) -> dict[str, str]:
    """The held-out figures that are shown beside the loss."""

    def share(value: float | None) -> str:
        # A model that explodes has an R² of any size below zero.
        return figure(value, 3) if value is None or value <= -100 else f"{value:z.3f}"

    if score.log_loss is not None:
        brier = figure(score.brier)
        return {"AUC": share(score.auc), "accuracy": share(score.accuracy), "Brier": brier}
    if score.deviance is not None:
        return {"RMSE": figure(score.rmse), "MAE": figure(score.mae)}
    return {"MAE": figure(score.mae), "R²": share(score.r2)}


def score_table(scores: Sequence[Score]) -> list[list[str]]:
    best = scores[0]
    name, tested = best.loss.name, best.loss.test is not None
    header = ["method", f"train {name}", f"held-out {name}", *other_measures(best), "columns"]
    return [[*header, "vs best", "± SE", *[f"test {name}"] * tested]] + [
        [
            score.method,
            *map(figure, (score.loss.train, score.loss.held_out)),
            *other_measures(score).values(),
            str(score.columns),
            "best"
            if score is best
            else "+" * (score.difference >= 0) + figure(score.difference, 3),
            "" if score is best else figure(score.difference_se, 3),
            *[figure(score.loss.test)] * tested,
        ]
        for score in scores
    ]


def error_lines(record: Record) -> list[str]:
    own, others = record.score.loss, other_measures(record.score)
    tested = own.test is not None
    rows = [["", f"cross-validated {own.name}", "± SE", *others, f"train {own.name}"]]
    rows[0] += [f"test {own.name}"] * tested
    for name, score in (
        (record.score.method, record.score),
        (f"predicting {baseline_name(record.score)}", record.baseline),
    ):
        loss = score.loss
        errors = figure(loss.held_out), figure(loss.standard_error, 2)
        rest = figure(loss.train), *[figure(loss.test)] * tested
        rows.append([name, *errors, *other_measures(score).values(), *rest])
    lines = aligned(rows)
    if record.tuning is not None and not record.nested:
        lines.append("These folds also did the tuning, so the error is a little optimistic.")
    return lines
