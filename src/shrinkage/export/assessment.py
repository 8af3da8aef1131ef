"""A saved model against new actual values: its errors, its intervals, and its columns' drift."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.export.drift import Drift, DriftTally
from shrinkage.export.parts import formula_of
from shrinkage.families import GAUSSIAN
from shrinkage.frames import frame
from shrinkage.text import Tabular, figure
from shrinkage.workflow.evaluation.discrimination import auc
from shrinkage.workflow.evaluation.scoring import ABSOLUTE, LOSS, MISSED, SQUARED, measures
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.predicting import Cautions
from shrinkage.workflow.saved.intervals import interval_ends

_TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "log_loss": "log loss",
    "auc": "AUC",
    "brier": "Brier",
    "bias": "actual less predicted",
}
_PRINTED_COLUMNS = 20
_LARGE_RISE = 1.25
_SHORTFALL = 0.05  # Intervals that cover less than this below their level deserve a word.


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Tabular):
    """How a model does on new rows.

    Attributes:
        errors: Each measure on the new rows, by its name in `Score`. The loss comes first. "bias"
            is the mean of the actual value less the prediction.
        training: The same measures on the rows that training held out.
        standard_error: Of the difference between the two losses, if the rows are independent.
        coverage: The share of the new rows inside the intervals at `level`; None for classes.
        drift: One entry for each column that the model reads.
    """

    target: str
    n_rows: int
    errors: dict[str, float | None]
    training: dict[str, float | None]
    standard_error: float
    level: float
    coverage: float | None
    drift: list[Drift]
    notices: list[str]

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that have drifted."""
        return [column.name for column in self.drift if column.changes]

    @property
    def verdict(self) -> str:
        name = next(iter(self.errors))
        now, before = self.errors[name] or 0.0, self.training[name] or 0.0
        how = "worse than" if now > before else "better than"
        doubt = ""
        if abs(now - before) <= max(2 * self.standard_error, 1e-9 * before):
            how = "within chance of how it did"
            if now > _LARGE_RISE * before:
                doubt = " That is a large rise, but the rows are too few or too uneven to be sure."
        return (
            f"On {self.n_rows:,} new rows the model of {self.target!r} is {how} in training: "
            f"{_TITLES.get(name, name)} {figure(now)} against {figure(before)}.{doubt}"
        )

    def to_frame(self) -> Any:
        """A pandas frame with a row for each measure."""
        new, before = self._figures()
        return frame({"name": list(new), "new": [*new.values()], "training": [*before.values()]})

    def to_dict(self) -> dict[str, Any]:
        """The results as values that `json.dumps` accepts."""
        return {"verdict": self.verdict, "drifted": self.drifted} | asdict(self)

    def _figures(self) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.coverage is None:
            return self.errors, self.training
        return self.errors | {"coverage": self.coverage}, self.training | {"coverage": self.level}

    def _title(self) -> str:
        return self.verdict

    def _table(self) -> list[list[str]]:
        return [["", "new rows", "held out in training"]] + [
            [_TITLES.get(name, name), figure(value), figure(self.training[name])]
            for name, value in self.errors.items()
        ]

    def _notes(self) -> list[str]:
        notes = []
        if self.coverage is not None:
            error = (self.level * (1 - self.level) / self.n_rows) ** 0.5
            is_short = self.level - self.coverage > max(_SHORTFALL, 3 * error)
            held = f"hold {self.coverage:.1%} of the rows" + ", so they are too narrow" * is_short
            notes.append(f"Coverage: the {100 * self.level:g}% prediction intervals {held}.")
        drifted = [column for column in self.drift if column.changes]
        if not drifted:
            return [*notes, "No column that the model reads has drifted."]
        notes.append(f"Drifted, of the {len(self.drift):,} columns that the model reads:")
        notes += [f"  {own.name}: {'; '.join(own.changes)}" for own in drifted[:_PRINTED_COLUMNS]]
        more = len(drifted) - _PRINTED_COLUMNS
        return notes + [f"  ... and {more:,} more, in --json and in .drifted"] * (more > 0)


def assess(
    model: TableModel, table: tables.Table, encoder: tables.Encoder, level: float
) -> Assessment:
    """The encoder must read the target."""
    schema, link = model.schema, model.link
    cautions, tally, batches = Cautions(), DriftTally(model, formula_of(model).columns), []
    for encoded in encoder.batches(table):
        linear = model.predictor.linear(encoded.X)
        weights = np.ones(len(linear)) if encoded.weights is None else encoded.weights
        cautions.surprises.add(encoded)
        cautions.n_bounded += link.n_bounded(linear)
        tally.add(encoded.sources, weights)
        batches.append((encoded.y, link.eta(linear, encoded.offsets), weights))
    if not any(own.any() for *_, own in batches):
        raise InputError(
            f"No row has both a {schema.target.name!r} and a positive weight, so there is nothing "
            "to score. Add the actual values, or use predict."
        )
    y, eta, weights = map(np.concatenate, zip(*batches, strict=True))
    notices, has_weights = cautions.notices(model.predictor), encoded.weights is not None
    n_table = sum(map(len, table.batches([table.header.find(schema.target.name)])))
    if n_table > len(y):
        notices.append(
            f"Rows without a {schema.target.name!r} ({n_table - len(y):,}) are left out."
        )
    if schema.weights and not has_weights:
        notices.append(f"The table has no {schema.weights.name!r}, so its rows count equally.")
    y, eta, weights = (values[weights > 0] for values in (y, eta, weights))
    coverage = None
    if model.classes is None:
        own = weights if has_weights else None
        lower, upper = interval_ends(model.contents.spread, link, level, eta, own)
        coverage = float(np.mean((lower <= y) & (y <= upper)))
    errors, error = _errors(model, y, eta, weights)
    training = {name: getattr(model.record.score, name, None) for name in errors}
    return Assessment(
        schema.target.name,
        len(y),
        errors,
        training,
        error,
        level,
        coverage,
        tally.drifts(),
        notices,
    )


def _errors(
    model: TableModel, y: Floats, eta: Floats, weights: Floats
) -> tuple[dict[str, float | None], float]:
    """The measures, and the standard error of the change in the first."""
    link, shares = model.link, weights / weights.sum()
    by_row, predicted = measures(link, y, eta), link.mean(eta)
    means = [float(shares @ own) for own in by_row]
    error = float(np.linalg.norm(shares * (by_row[LOSS] - means[LOSS])))
    errors: dict[str, float | None]
    if link.family.is_classifier:  # Log loss is half the deviance.
        area = auc(link.family.response(y), predicted, weights)
        errors = {"log_loss": means[LOSS] / 2, "auc": area, "accuracy": 1 - means[MISSED]}
        errors["brier"], error = means[SQUARED], error / 2
    else:
        rmse, variance = means[SQUARED] ** 0.5, float(shares @ (y - shares @ y) ** 2)
        r2 = 1 - means[SQUARED] / variance if np.ptp(y) else None
        errors = {"rmse": rmse, "mae": means[ABSOLUTE], "r2": r2}
        if link.family == GAUSSIAN:
            error /= 2 * rmse or 1.0
        else:
            errors = {"deviance": means[LOSS]} | errors
    if not link.family.shape:
        errors["bias"] = float(shares @ (y - predicted))
    # A few rows understate their own spread, so the error is at least training's for as many rows.
    trained = model.record.score.loss.standard_error
    least = trained * float(np.sqrt(model.record.rows * (shares @ shares)))
    return errors, float(np.hypot(max(error, least), trained))
