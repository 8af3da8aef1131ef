"""Models and comparisons in words and plain-text tables."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from shrinkage.methods.registry import ADDITIVE
from shrinkage.tables import Layout, Schema
from shrinkage.tables.header import listed
from shrinkage.text import Text, aligned, exact_share, figure, printable, series
from shrinkage.workflow.describe_terms import term_lines, terms_meaning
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
    return score.difference <= TIE * score.difference_se + 1e-9 * score.loss.held_out


def ties(scores: Sequence[Score]) -> list[Score]:
    """The others whose error cannot be told from that of the first, which is the best."""
    best, *others = scores
    mean = next(score for score in scores if score.method == "mean")
    if not best.beats_mean:
        return [score for score in others if score is mean or ties_with_best(score)]
    # A few wild errors give a standard error so large that anything would tie.
    return [s for s in others if s.difference < mean.difference and ties_with_best(s)]


def simpler_choice(scores: Sequence[Score]) -> Score | None:
    """The method with the fewest columns among those that surely lose little against the best."""
    best = scores[0]
    safe = [
        score
        for score in ties(scores)
        if score.beats_mean
        and score.columns <= _MUCH_SIMPLER * best.columns
        and score.difference + TIE * score.difference_se <= _SMALL_LOSS * best.loss.held_out
    ]
    return min(safe, key=lambda score: score.columns, default=None)


def bounded_notice(count: int, row: str = "row") -> str:
    return (
        f"The prediction for {count:,} {row}{'s' * (count > 1)} lay far outside the range seen in "
        "training, and was held at a bound just beyond it."
    )


def baseline_name(score: Score) -> str:
    return "the mean" if score.log_loss is None else "the base rate"


def model_verdict(record: Record) -> str:
    score, own, mean = record.score, record.score.loss, record.baseline.loss.held_out
    gain, beats, rival = mean - own.held_out, score.beats_mean, baseline_name(score)
    if beats is None:  # Both are paired with the best method, so their sum is an upper bound.
        beats = gain > TIE * (score.difference_se + record.baseline.difference_se) + 1e-9 * mean
    if not beats:
        return (
            f"{score.method} does not beat predicting {rival} by more than chance would: its "
            f"held-out {own.name} is {figure(own.held_out)} against {figure(mean)}."
        )
    return (
        f"{score.method} predicts held-out rows with {'an' if own.name == 'RMSE' else 'a'} "
        f"{own.name} of {figure(own.held_out)} (standard error {figure(own.standard_error, 2)}). "
        f"That is {gain / (mean or 1.0):.0%} below the {figure(mean)} of predicting {rival}, and "
        "more than chance would give."
    )


def verdict(scores: Sequence[Score]) -> str:
    """`scores` has the best first, and includes the mean."""
    best, own, rival = scores[0], scores[0].loss, baseline_name(scores[0])
    mean = next(score for score in scores if score.method == "mean").loss.held_out
    if not best.beats_mean:
        kind = "" if ADDITIVE in {score.method for score in scores} else "linear "
        why = f"These columns show no {kind}signal that holds on new rows."
        if own.held_out < (1 - _SMALL_LOSS) * mean:
            why = (
                f"{best.method} comes closest, at {figure(own.held_out)}, but these rows are too "
                "few or too uneven to be sure of it."
            )
        return (
            f"None of the methods beats predicting {rival} (held-out {own.name} {figure(mean)}) by "
            f"more than chance would. {why}"
        )
    sentences = [
        f"{best.method} is best, with a held-out {own.name} of {figure(own.held_out)} (standard "
        f"error {figure(own.standard_error, 2)}) against {figure(mean)} for predicting {rival}."
    ]
    if tied := ties(scores):
        sentences.append(
            f"{series([score.method for score in tied])} {'ties' if len(tied) == 1 else 'tie'} "
            "with it, within two standard errors of the paired difference."
        )
        if simplest := simpler_choice(scores):
            loss = (simplest.difference + TIE * simplest.difference_se) / (own.held_out or 1.0)
            sentences.append(
                f"For a simpler model take {simplest.method}, which keeps "
                f"{_columns(simplest.columns)} rather than {best.columns} and is at most "
                f"{loss:.1%} worse."
            )
    elif len(scores) > 2:
        sentences.append("No other method ties with it.")
    sentences += _gain_of_curves(scores)
    if len(scores) > 2:
        sentences.append(
            "The winner's score is a little optimistic, since it was picked for winning."
        )
    return " ".join(sentences)


def _gain_of_curves(scores: Sequence[Score]) -> list[str]:
    """What the additive model gained over the best straight line, if both were compared."""
    additive = next((score for score in scores if score.method == ADDITIVE), None)
    line = next((score for score in scores if score.method not in (ADDITIVE, "mean")), None)
    if additive is None or line is None:
        return []
    if additive is not scores[0]:
        return [f"Curves and pairs gain nothing here, so take the straight line: {line.method}."]
    share = line.difference / (line.loss.held_out or 1.0)
    return [
        f"Curves and pairs gain {share:.{0 if share > 0.1 else 1}%} over the best straight line, "
        f"{line.method}, whose {line.loss.name} is {figure(line.loss.held_out)}."
    ]


def other_measures(score: Score) -> dict[str, str]:
    """The held-out figures that are shown beside the loss."""

    def share(value: float | None) -> str:
        return "" if value is None else f"{value:z.3f}"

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


def describe_comparison(
    scores: Sequence[Score], skipped: dict[str, str], record: Record, schema: Schema
) -> Text:
    title = (
        f"Predicting {_target(schema)} from {record.rows:,} rows, by nested cross-validation on "
        f"{record.folds}."
    )
    reasons = [
        line
        for why in dict.fromkeys(skipped.values())
        for line in _wrapped(f"Skipped {series([m for m in skipped if skipped[m] == why])}: {why}")
    ]
    return _paragraphs(
        _wrapped(title), aligned(score_table(scores)), reasons, _wrapped(verdict(scores))
    )


def describe_model(model: ModelFile, schema: Schema, layout: Layout) -> Text:
    record = model.record
    title = (
        f"{model.method} for {_target(schema)}, fitted to {record.rows:,} rows and checked on "
        f"{record.folds}."
    )
    if (function := model.additive) is not None:
        used_up = set(function.columns)
        unused = [column.name for column in schema.predictors if column.name not in used_up]
        return _paragraphs(
            _wrapped(title),
            _error_lines(record),
            _wrapped(_retransformation(model)) if schema.log_target else [],
            _wrapped(terms_meaning(function, schema)),
            term_lines(function, schema),
            _wrapped(f"No effect ({len(unused):,}): {listed(unused, _SHOWN_ZEROS)}")
            if unused
            else [],
            [line for remark in record.remarks for line in _wrapped(remark)],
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
        _wrapped(effects_meaning(schema)),
        _coefficient_lines(model, schema),
        _wrapped(f"Set to zero ({len(zeros):,}): {shown}") if zeros else [],
        [line for remark in record.remarks for line in _wrapped(remark)],
    )


def _retransformation(model: ModelFile) -> str:
    return (
        f"A prediction is exp(fit) times the smearing factor {model.smearing:.4g}, which makes it "
        "a mean rather than a median."
    )


def effects_meaning(schema: Schema) -> str:
    """What a ratio multiplies; nothing for squared loss, whose effects add."""
    name, classes, ratio = repr(schema.target.name), schema.class_values, schema.family.ratio_name
    if ratio is None:
        return ""
    what = f"the expected {name}" + (f" per {schema.exposure.name!r}" if schema.exposure else "")
    if classes is not None:
        what = f"the odds that {name} is {classes[-1]!r}"
    if schema.family.shape:
        what = "the odds of the class in brackets, against a class whose coefficient is zero,"
    return f"One more unit of a column multiplies {what} by its {ratio}, exp(coefficient)."


def ratio_of(coefficient: float) -> float:
    return math.exp(min(coefficient, 700.0))


def tuning_error(choice: Choice, score: Score) -> float:
    """In the measure of the score's loss."""
    if score.loss.name == "RMSE":
        return choice.rmse
    return choice.rmse * choice.rmse / (1 if score.log_loss is None else 2)


def settings_text(record: Record) -> str:
    """With enough digits to reproduce the model."""
    return ", ".join(
        f"{name} = {exact_share(value) if name == 'l1_ratio' else f'{value:.6g}'}"
        for name, value in record.settings.items()
    )


def equivalents_text(record: Record) -> list[str]:
    texts = [
        f"{strength:.6g}{f' (L1 share {exact_share(share)})' * (0 < share < 1)} "
        f"as {CONVENTIONS.get(name, name)}"
        for name, (strength, share) in record.equivalents.items()
    ]
    if record.score.loss.name == "RMSE":
        return texts
    return [text.replace("RSS", "deviance").replace("MSE", "deviance/n") for text in texts]


def _choice_lines(record: Record, schema: Schema) -> list[str]:
    lines = []
    if record.settings:
        lines.append(f"Chosen: {settings_text(record)}")
    if record.equivalents:
        kind = "unscaled" if record.options.get("unscaled") else "standardised"
        lines += _wrapped(f"On {kind} columns that is {'; '.join(equivalents_text(record))}.")
    if (tuning := record.tuning) is not None:
        own, other, label = _choices(tuning)
        lines += _wrapped(
            f"The {label} model has {tuning.parameter} = {other.value:.4g} and "
            f"{_columns(len(other.coefficients), schema)}; its tuning {record.score.loss.name}"
            f"{' in logs' * schema.log_target} is {figure(tuning_error(other, record.score))} "
            f"against {figure(tuning_error(own, record.score))}."
        )
    return lines


def _error_lines(record: Record) -> list[str]:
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


def _coefficient_lines(model: ModelFile, schema: Schema) -> list[str]:
    tuning, effects, ratio = model.record.tuning, model.effects, schema.family.ratio_name
    if len(effects) > _SHOWN_EFFECTS:
        effects = sorted(effects, key=lambda e: -abs(e.coefficient * e.deviation))[:_SHOWN_EFFECTS]
    intercepts = ["(intercept)"]
    if schema.family.shape:
        intercepts = [f"(intercept) [{label}]" for label in schema.class_values or ()]
    blanks = [""] * len(intercepts)

    def figures(intercept: float | list[float], values: Iterable[float]) -> list[str]:
        first = intercept if isinstance(intercept, list) else [intercept]
        return [figure(value, 5) for value in (*first, *values)]

    columns = {
        "": [*intercepts, *(effect.name for effect in effects)],
        "coefficient": figures(model.intercept, (effect.coefficient for effect in effects)),
    }
    if ratio is not None:
        columns[ratio] = [*blanks, *(figure(ratio_of(effect.coefficient)) for effect in effects)]
    columns["per SD"] = [*blanks, *(figure(e.coefficient * e.deviation, 3) for e in effects)]
    if any(effect.std_error is not None for effect in effects):
        columns["std error"] = [*blanks, *(figure(effect.std_error) for effect in effects)]
        columns["p"] = [*blanks, *(figure(effect.p_value, 2) for effect in effects)]
    if tuning is not None:
        _, other, label = _choices(tuning)
        values = (other.coefficients.get(effect.name, 0.0) for effect in effects)
        columns[f"{label} model"] = figures(other.intercept, values)
    lines = aligned([list(columns), *zip(*columns.values(), strict=False)])
    if len(effects) < len(model.effects):
        lines.append(
            f"These are the {len(effects)} largest of {len(model.effects):,} effects. All are in "
            "--json and in Model.coefficients."
        )
    return lines


def _columns(count: int, schema: Schema | None = None) -> str:
    noun = "effect" if schema and schema.family.shape else "column"
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _choices(tuning: Tuning) -> tuple[Choice, Choice, str]:
    """The model's own, the other rule's, and that rule's name."""
    if tuning.rule == "min":
        return tuning.minimum, tuning.one_se, "one-SE"
    return tuning.one_se, tuning.minimum, "least-error"


def _target(schema: Schema) -> str:
    text = repr(schema.target.name) + " through its logarithm" * schema.log_target
    text += f" per {schema.exposure.name!r}" if schema.exposure else ""
    if schema.family_name == "gaussian":
        return text
    classes, kind = schema.class_values, schema.family_name
    if classes is not None:
        two = f"{classes[1]!r} against {classes[0]!r}"
        kind += ": " + (two if len(classes) == 2 else f"{len(classes)} classes")
    return f"{text} ({kind}{f', power {schema.power:g}' if schema.power is not None else ''})"


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 100, break_on_hyphens=False)


def _paragraphs(*blocks: list[str]) -> Text:
    return Text("\n\n".join("\n".join(block) for block in blocks if block))
