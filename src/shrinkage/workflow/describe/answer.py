"""What someone without statistics wants first: how far off it is, and what drives it."""

from collections.abc import Sequence
from dataclasses import dataclass

from shrinkage.text import figure
from shrinkage.workflow.describe.drivers import Driver, disagreements, drivers_of
from shrinkage.workflow.describe.terms import multiplies
from shrinkage.workflow.describe.verdicts import beats_baseline, ties
from shrinkage.workflow.describe.words import Described, odds_of
from shrinkage.workflow.saved.record import SMALL_LOSS


@dataclass(frozen=True)
class Answer:
    """Sentences on the `accuracy`, a `heading` over the `drivers`, and any `doubts` about them."""

    accuracy: str
    heading: str
    drivers: list[Driver]
    doubts: list[str]


def answer_of(models: Sequence[Described]) -> Answer:
    """Of the first model. Any others are the methods that it was compared with."""
    model, record = models[0], models[0].contents.record
    is_sure = beats_baseline(record)
    is_promising = record.score.loss.held_out < (1 - SMALL_LOSS) * record.baseline.loss.held_out
    accuracy = " ".join([*_standing(model, is_sure, len(models) > 1), *_errors(model)])
    drivers = drivers_of(model) if is_sure or is_promising else []
    if not drivers:
        return Answer(accuracy, "", [], [])
    heading = f"What {'drives' if is_sure else 'may drive'} it most, with the rest held fixed"
    if model.schema.forced:
        heading += ", after the forced columns"
    if (function := model.contents.additive) is not None:
        kind = "factor on" if multiplies(function, model.schema) else "change from"
        classes = model.schema.class_values
        usual = "prediction" if classes is None else odds_of(classes[1])
        usual = "odds of the class that is named" if model.schema.family.shape else usual
        return Answer(accuracy, f"{heading}, as a {kind} the usual {usual}:", drivers, [])
    tied = {s.method for s in ties([m.contents.record.score for m in models])} if models[1:] else ()
    lines = [m for m in models[1:] if m.contents.method in tied and m.contents.additive is None]
    return Answer(accuracy, heading + ":", drivers, disagreements([model, *lines]))


def _guess(model: Described) -> str:
    if model.schema.class_values is not None:
        return "always guessing the commonest class"
    return f"always guessing the mean{' rate' * bool(model.schema.exposure)}"


def _standing(model: Described, is_sure: bool, is_compared: bool) -> list[str]:
    """A warning, if the model does not surely beat the baseline."""
    record, name = model.contents.record, repr(model.schema.target.name)
    if is_sure:
        return []
    guess = "the baseline, which ignores every column"
    if not (model.contents.effects or (model.contents.additive and record.score.columns)):
        found = "No method found a column" if is_compared else "This model found no column"
        return [f"{found} that helps to predict {name}."]
    if record.score.loss.held_out > record.baseline.loss.held_out:
        return [f"This model is worse than {guess}. Do not use it."]
    return [f"This model may be no better than {guess}. Its gain could be chance."]


def _errors(model: Described) -> list[str]:
    record, name = model.contents.record, model.schema.target.name
    classes = model.schema.class_values
    own, baseline = record.score, record.baseline
    if own.accuracy is not None and classes is not None:
        sentences = [
            f"The model gets {name!r} right for {own.accuracy:.1%} of rows that it has not seen, "
            f"against {baseline.accuracy:.1%} for {_guess(model)}."
        ]
        if len(classes) == 2 and own.auc is not None and own.columns:
            sentences.append(
                f"Given one row of each class, it tells them apart {own.auc:.0%} of the time."
            )
        return sentences
    sentences = [
        f"Predictions of {name!r} are typically off by {figure(own.mae, 3)} on rows that the model "
        f"has not seen, against {figure(baseline.mae, 3)} for {_guess(model)}."
    ]
    if own.rmse > baseline.rmse and (own.mae < baseline.mae or beats_baseline(record)):
        both = f"{figure(own.rmse, 3)}, against {figure(baseline.rmse, 3)}"
        sentences.append(f"Some are far off: its RMSE is {both}.")
    if own.test_mae is not None:
        sentences.append(
            f"On the test rows they are off by {figure(own.test_mae, 3)}, against "
            f"{figure(baseline.test_mae, 3)}."
        )
    return sentences
