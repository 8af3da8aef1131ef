"""Models and comparisons in words and plain-text tables."""

import textwrap
from collections.abc import Sequence

from shrinkage.tables import Layout, Schema
from shrinkage.text import Text, aligned, exact_share, figure, printable, series
from shrinkage.workflow.model_file import ModelFile
from shrinkage.workflow.record import TIE, Choice, Record, Score, Tuning

_SHOWN_EFFECTS, _SHOWN_ZEROS = 60, 40
# A simpler model is advised if it keeps at most this share of the best's columns, and its error is
# at most this much higher even at the upper end of its interval.
_MUCH_SIMPLER, _SMALL_LOSS = 2 / 3, 0.02
DOMINANT = "Data row"
CONVENTIONS = {
    "sklearn": "scikit-learn's alpha in RSS/2n + alpha*penalty",
    "ssr": "lambda in RSS + lambda*penalty",
    "mse": "lambda in MSE + lambda*penalty",
    "glmnet": "glmnet's lambda",
}


def ties_with_best(score: Score) -> bool:
    return score.difference <= TIE * score.difference_se + 1e-9 * score.rmse


def ties(scores: Sequence[Score]) -> list[Score]:
    """The others whose error cannot be told from that of the first, which is the best."""
    best, *others = scores
    return [s for s in others if (not best.beats_mean if s.method == "mean" else ties_with_best(s))]


def simpler_choice(scores: Sequence[Score]) -> Score | None:
    """The method with the fewest columns among those that surely lose little against the best."""
    best = scores[0]
    safe = [
        score
        for score in ties(scores)
        if score.beats_mean
        and score.columns <= _MUCH_SIMPLER * best.columns
        and score.difference + TIE * score.difference_se <= _SMALL_LOSS * best.rmse
    ]
    return min(safe, key=lambda score: score.columns, default=None)


def bounded_notice(count: int, row: str = "row") -> str:
    return (
        f"The prediction for {count:,} {row}{'s' * (count > 1)} lay far outside the range seen in "
        "training, and was held at a bound just beyond it."
    )


def model_verdict(record: Record) -> str:
    score, mean = record.score, record.baseline
    gain, beats = mean.rmse - score.rmse, score.beats_mean
    if beats is None:  # Both are paired with the best method, so their sum is an upper bound.
        beats = gain > TIE * (score.difference_se + mean.difference_se) + 1e-9 * mean.rmse
    if not beats:
        return (
            f"{score.method} does not beat predicting the mean by more than chance would: its "
            f"held-out RMSE is {figure(score.rmse)} against {figure(mean.rmse)}."
        )
    return (
        f"{score.method} predicts held-out rows with an RMSE of {figure(score.rmse)} (standard "
        f"error {figure(score.rmse_se, 2)}). That is {gain / mean.rmse:.0%} below the "
        f"{figure(mean.rmse)} of predicting the mean, and more than chance would give."
    )


def verdict(scores: Sequence[Score]) -> str:
    """`scores` has the best first, and includes the mean."""
    best = scores[0]
    mean = next(score for score in scores if score.method == "mean")
    if not best.beats_mean:
        return (
            f"None of the methods beats predicting the mean (held-out RMSE {figure(mean.rmse)}) by "
            "more than chance would. These columns show no linear signal that holds on new rows."
        )
    sentences = [
        f"{best.method} is best, with a held-out RMSE of {figure(best.rmse)} "
        f"(standard error {figure(best.rmse_se, 2)}) against {figure(mean.rmse)} for predicting "
        "the mean."
    ]
    if tied := ties(scores):
        sentences.append(
            f"{series([score.method for score in tied])} {'ties' if len(tied) == 1 else 'tie'} "
            "with it, within two standard errors of the paired difference."
        )
        if simplest := simpler_choice(scores):
            loss = (simplest.difference + TIE * simplest.difference_se) / (best.rmse or 1.0)
            sentences.append(
                f"For a simpler model take {simplest.method}, which keeps "
                f"{_columns(simplest.columns)} rather than {best.columns} and is at most "
                f"{loss:.1%} worse."
            )
    elif len(scores) > 2:
        sentences.append("No other method ties with it.")
    if len(scores) > 2:
        sentences.append(
            "The winner's score is a little optimistic, since it was picked for winning."
        )
    return " ".join(sentences)


def score_table(scores: Sequence[Score]) -> list[list[str]]:
    tested = scores[0].test_rmse is not None
    header = ["method", "train RMSE", "held-out RMSE", "MAE", "R²", "columns", "vs best", "± SE"]
    return [header + ["test RMSE"] * tested] + [
        [
            score.method,
            *map(figure, (score.train_rmse, score.rmse, score.mae)),
            "" if score.r2 is None else f"{score.r2:z.3f}",
            str(score.columns),
            "best" if score is scores[0] else "+" + figure(score.difference, 3),
            "" if score is scores[0] else figure(score.difference_se, 3),
            *[figure(score.test_rmse)] * tested,
        ]
        for score in scores
    ]


def describe_comparison(
    scores: Sequence[Score], skipped: dict[str, str], record: Record, schema: Schema
) -> Text:
    title = (
        f"Predicting {_target(schema)} from {record.rows:,} rows, by nested cross-validation on "
        f"{record.folds}."
    )
    reasons = [line for name, why in skipped.items() for line in _wrapped(f"Skipped {name}: {why}")]
    return _paragraphs(
        _wrapped(title), aligned(score_table(scores)), reasons, _wrapped(verdict(scores))
    )


def describe_model(model: ModelFile, schema: Schema, layout: Layout) -> Text:
    record = model.record
    title = (
        f"{model.method} for {_target(schema)}, fitted to {record.rows:,} rows and checked on "
        f"{record.folds}."
    )
    used = set(model.positions)
    penalised = record.tuning is not None
    zeros = [
        column.name
        for j, column in enumerate(layout.columns)
        if j not in used and (penalised or not column.reference)
    ]
    shown = ", ".join(zeros[:_SHOWN_ZEROS]) + (", ..." if len(zeros) > _SHOWN_ZEROS else "")
    return _paragraphs(
        _wrapped(title),
        _choice_lines(record, schema),
        _error_lines(record),
        _wrapped(_retransformation(model)) if schema.log_target else [],
        _coefficient_lines(model),
        _wrapped(f"Set to zero ({len(zeros):,}): {shown}") if zeros else [],
        [line for remark in record.remarks for line in _wrapped(remark)],
    )


def _retransformation(model: ModelFile) -> str:
    return (
        f"A prediction is exp(fit) times the smearing factor {model.smearing:.4g}, which makes it "
        "a mean rather than a median."
    )


def settings_text(record: Record) -> str:
    """With enough digits to reproduce the model."""
    return ", ".join(
        f"{name} = {exact_share(value) if name == 'l1_ratio' else f'{value:.6g}'}"
        for name, value in record.settings.items()
    )


def equivalents_text(record: Record) -> list[str]:
    return [
        f"{strength:.6g}{f' (L1 share {exact_share(share)})' * (0 < share < 1)} "
        f"as {CONVENTIONS.get(name, name)}"
        for name, (strength, share) in record.equivalents.items()
    ]


def _choice_lines(record: Record, schema: Schema) -> list[str]:
    lines = []
    if record.settings:
        lines.append(f"Chosen: {settings_text(record)}")
    if record.equivalents:
        lines += _wrapped(f"On standardised columns that is {'; '.join(equivalents_text(record))}.")
    if (tuning := record.tuning) is not None:
        own, other, label = _choices(tuning)
        lines += _wrapped(
            f"The {label} model has {tuning.parameter} = {other.value:.4g} and "
            f"{_columns(len(other.coefficients))}; its tuning RMSE"
            f"{' in logs' * schema.log_target} is {figure(other.rmse)} against {figure(own.rmse)}."
        )
    return lines


def _error_lines(record: Record) -> list[str]:
    tested = record.score.test_rmse is not None
    rows = [
        ["", "cross-validated RMSE", "± SE", "MAE", "R²", "train RMSE", *["test RMSE"] * tested]
    ]
    for name, score in (
        (record.score.method, record.score),
        ("predicting the mean", record.baseline),
    ):
        r2 = "" if score.r2 is None else f"{score.r2:z.3f}"
        errors = figure(score.rmse), figure(score.rmse_se, 2), figure(score.mae)
        rows.append(
            [name, *errors, r2, figure(score.train_rmse), *[figure(score.test_rmse)] * tested]
        )
    lines = aligned(rows)
    if record.tuning is not None and not record.nested:
        lines.append("These folds also did the tuning, so the error is a little optimistic.")
    return lines


def _coefficient_lines(model: ModelFile) -> list[str]:
    tuning, effects = model.record.tuning, model.effects
    if len(effects) > _SHOWN_EFFECTS:
        effects = sorted(effects, key=lambda e: -abs(e.coefficient * e.deviation))[:_SHOWN_EFFECTS]
    columns = {
        "": ["(intercept)", *(effect.name for effect in effects)],
        "coefficient": [figure(model.intercept, 5), *(figure(e.coefficient, 5) for e in effects)],
        "per SD": ["", *(figure(e.coefficient * e.deviation, 3) for e in effects)],
    }
    if any(effect.std_error is not None for effect in effects):
        columns["std error"] = ["", *(figure(effect.std_error) for effect in effects)]
        columns["p"] = ["", *(figure(effect.p_value, 2) for effect in effects)]
    if tuning is not None:
        _, other, label = _choices(tuning)
        values = [other.intercept, *(other.coefficients.get(e.name, 0.0) for e in effects)]
        columns[f"{label} model"] = [figure(value, 5) for value in values]
    lines = aligned([list(columns), *zip(*columns.values(), strict=True)])
    if len(effects) < len(model.effects):
        lines.append(
            f"These are the {len(effects)} largest of {len(model.effects):,} effects. All are in "
            "--json and in Model.coefficients."
        )
    return lines


def _columns(count: int) -> str:
    return f"{count:,} column{'s' * (count != 1)}"


def _choices(tuning: Tuning) -> tuple[Choice, Choice, str]:
    """The model's own, the other rule's, and that rule's name."""
    if tuning.rule == "min":
        return tuning.minimum, tuning.one_se, "one-SE"
    return tuning.one_se, tuning.minimum, "least-error"


def _target(schema: Schema) -> str:
    return f"{schema.target.name!r}{' through its logarithm' * schema.log_target}"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 100, break_on_hyphens=False)


def _paragraphs(*blocks: list[str]) -> Text:
    return Text("\n\n".join("\n".join(block) for block in blocks if block))
