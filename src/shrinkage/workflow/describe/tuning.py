"""What tuning chose, under each convention for the penalty."""

from shrinkage.tables import Schema
from shrinkage.text import exact_share, figure
from shrinkage.workflow.describe.words import counted_columns, wrapped
from shrinkage.workflow.saved.record import Choice, Record, Score, Tuning

CONVENTIONS = {
    "sklearn": "scikit-learn's alpha in RSS/2n + alpha*penalty",
    "ssr": "lambda in RSS + lambda*penalty",
    "mse": "lambda in MSE + lambda*penalty",
    "glmnet": "glmnet's lambda",
}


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


def choice_lines(record: Record, schema: Schema) -> list[str]:
    lines = []
    if record.settings:
        lines.append(f"Chosen: {settings_text(record)}")
    if record.equivalents:
        kind = "unscaled" if record.options.get("unscaled") else "standardised"
        lines += wrapped(f"On {kind} columns that is {'; '.join(equivalents_text(record))}.")
    if (tuning := record.tuning) is not None:
        own, other, label = choices(tuning)
        lines += wrapped(
            f"The {label} model has {tuning.parameter} = {other.value:.4g} and "
            f"{counted_columns(len(other.coefficients), schema)}; its tuning "
            f"{record.score.loss.name}{' in logs' * schema.log_target} is "
            f"{figure(tuning_error(other, record.score))} against "
            f"{figure(tuning_error(own, record.score))}."
        )
    return lines


def choices(tuning: Tuning) -> tuple[Choice, Choice, str]:
    """The model's own, the other rule's, and that rule's name."""
    if tuning.rule == "min":
        return tuning.minimum, tuning.one_se, "one-SE"
    return tuning.one_se, tuning.minimum, "least-error"
