"""A fitted table model. Loading and predicting need none of the solvers, so they start quickly."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from shrinkage import tables
from shrinkage.additive.terms import AdditiveTerm
from shrinkage.arrays import Floats
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.text import Text
from shrinkage.workflow.describe.notices import ranked
from shrinkage.workflow.describe.summaries import describe_model
from shrinkage.workflow.predicting import Predicting
from shrinkage.workflow.saved import model_file
from shrinkage.workflow.saved.intervals import checked_level
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.predictor import Line, Lookups, Predictor
from shrinkage.workflow.saved.record import Effect, Record, effect_names

if TYPE_CHECKING:
    from shrinkage.analysis.covariance import Estimates
    from shrinkage.analysis.splitting import SplitInference
    from shrinkage.analysis.stability import Stability
    from shrinkage.workflow.in_memory import Training

_READING_OPTIONS = {"decimal", "dates", "missing", "numeric", "sheet", "skip_rows"}


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A fitted model that predicts from a table's own columns, from `fit`, `compare` or `load`.

    Attributes:
        contents: All that `save` writes.
        inputs: The files that it was trained on or loaded from, which predictions never replace.
        training: The rows and fits behind it, for plots and further analysis. It is None after
            `load` or pickling.
    """

    contents: model_file.ModelFile
    inputs: Sequence[Path] = ()
    training: "Training | None" = field(default=None)

    @property
    def method(self) -> str:
        return self.contents.method

    @property
    def family(self) -> str:
        """One of "gaussian", "binomial", "multinomial", "poisson", "gamma" or "tweedie"."""
        return self.schema.family_name

    @property
    def classes(self) -> list[Any] | None:
        """In the order of `predict_proba`. With two, the effects speak of the second."""
        return self.schema.class_values

    @property
    def intercept(self) -> Any:
        """A list, with one for each class, if there are more than two."""
        return self.contents.intercept

    @property
    def effects(self) -> list[Effect]:
        """The design columns that the model uses."""
        return self.contents.effects

    @property
    def terms(self) -> list[AdditiveTerm]:
        """An additive model's curves, levels and pairs, the most important first; else none."""
        return [] if self.contents.additive is None else self.contents.additive.terms

    @property
    def coefficients(self) -> dict[str, float]:
        """Of every design column, zeros included, in its own units.

        With more than two classes each has its own, under a name such as "age [gold]". An
        additive model has none: see `terms`.
        """
        if self.contents.additive is not None:
            return {}
        used = {effect.name: effect.coefficient for effect in self.effects}
        return dict.fromkeys(chain(*effect_names(self.schema, self.layout)), 0.0) | used

    @property
    def record(self) -> Record:
        """Its scores, tuning, notices and options."""
        return self.contents.record

    @property
    def notices(self) -> list[str]:
        """Those that may change the conclusion come first."""
        return ranked(self.record.notices)

    @cached_property
    def schema(self) -> tables.Schema:
        if self.training is not None:
            return self.training.design.schema
        return tables.Schema.from_json(self.contents.schema)

    @cached_property
    def layout(self) -> tables.Layout:
        return tables.design_layout(self.schema)

    @cached_property
    def predictor(self) -> Predictor:
        """Gives the linear predictor of encoded rows."""
        if self.contents.additive is not None:
            return Lookups(self.contents.additive, self.layout)
        columns, places = np.unique(np.array(self.contents.positions, np.intp), return_inverse=True)
        coefs = np.zeros((len(columns), np.size(self.intercept)))
        for place, effect in zip(places, self.effects, strict=True):
            coefs[place, effect.of_class or 0] = effect.coefficient
        intercept = np.array(self.intercept)
        return Line(columns, coefs.reshape(len(columns), *intercept.shape), intercept)

    @cached_property
    def link(self) -> Link:
        """Turns the linear predictor into a prediction."""
        contents = self.contents
        return Link(self.schema.family, self.schema.log_target, contents.smearing, contents.bounds)

    def predict(self, data: Any, interval: float | None = None, **reading: Any) -> Any:
        """One prediction for each row of a file or frame, in the target's own terms.

        A target of text or booleans gets its likeliest class. One of numbers gets its expected
        value, which for 0 and 1 is a probability.

        Columns are matched by name. Unseen levels, missing numbers and values far outside the
        training range are counted in a `ShrinkageWarning`.

        Args:
            interval: A coverage such as 0.9. The result then has three columns: the prediction,
                and the lower and upper end of its interval, which may depend on the row's weight.
            reading: `decimal`, `dates`, `missing`, `numeric`, `sheet` or `skip_rows`, for an
                ambiguous file.
        """
        values = self._values(data, interval, reading)
        if self.classes is not None:
            return self._from_probabilities(values)
        return values[0] if interval is None else values.T

    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """Each class's probability, (rows, classes), in the order of `classes`."""
        if self.classes is None:
            raise InputError(
                f"{self.schema.target.name!r} was fitted as a number, so it has no probabilities. "
                "Use predict, or fit with family='binomial' or 'multinomial'."
            )
        return self._values(data, None, reading).T

    def summary(self) -> Text:
        """How well it predicts and what drives it; then the coefficients, and what was chosen."""
        return describe_model(self)

    def stability(self, subsamples: int = 40) -> "Stability":
        """How often halves of the data keep each term, and which terms stand in for each other."""
        from shrinkage.workflow import analysis

        self._require_straight("stability")
        return analysis.stability(self.training, subsamples)

    def estimates(self, level: float = 0.95) -> "Estimates":
        """For `ols`: standard errors, intervals, the covariance and joint tests, on all rows."""
        from shrinkage.workflow import analysis

        return analysis.estimates(self.training, level)

    def inference(self, level: float = 0.95) -> "SplitInference":
        """Valid intervals and p-values: half of the rows choose the columns, the rest test them."""
        from shrinkage.workflow import analysis

        self._require_straight("inference")
        return analysis.inference(self.training, level)

    def to_dict(self) -> dict[str, Any]:
        """The results as values that `json.dumps` accepts."""
        return {
            "method": self.method,
            "target": self.schema.target.name,
            "family": self.family,
            "classes": self.classes,
            "log_target": self.schema.log_target,
            "intercept": self.intercept,
            "coefficients": self.coefficients,
            "effects": msgspec.to_builtins(self.effects),
            "terms": [
                {"name": term.name, "importance": term.importance, "df": term.df}
                for term in self.terms
            ],
            **msgspec.to_builtins(self.record),
            "notices": self.notices,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically. The file holds no training row."""
        tables_read = [] if self.training is None else self.inputs
        model_file.write(self.contents, path, tables_read)

    def __repr__(self) -> str:
        loss = self.record.score.loss
        size = f"{len(self.terms)} terms" if self.terms else f"{len(self.effects)} columns"
        return (
            f"<Model: {self.method} for {self.schema.target.name!r}, {size}, "
            f"held-out {loss.name} {loss.held_out:.4g}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"contents": self.contents, "inputs": (), "training": None}

    def _require_straight(self, request: str) -> None:
        if self.contents.additive is not None:
            raise InputError(
                f"{request} is for the straight-line methods, such as lasso. An additive model's "
                "terms have standard errors of their own, in Model.terms."
            )

    def _open(
        self, data: Any, reading: dict[str, Any], weights: bool = False, target: bool = False
    ) -> tuple[tables.Table, tables.Encoder]:
        """A new table, with an encoder of the design columns that the model reads."""
        if unknown := sorted(reading.keys() - _READING_OPTIONS):
            raise InputError(
                f"predict has no option {unknown[0]!r}; use decimal, dates, missing, numeric, "
                "sheet or skip_rows."
            )
        means = dict(zip(self.contents.positions, (e.mean for e in self.effects), strict=True))
        columns = self.predictor.columns
        fillers = np.array([means.get(j, 0.0) for j in columns.tolist()])
        encoder = tables.Encoder(self.schema, columns, fillers, target=target, weights=weights)
        return encoder.open(data, tables.Options(**reading))

    def _request(self, interval: float | None) -> Predicting:
        if interval is not None and self.classes is not None:
            raise InputError(
                f"{self.schema.target.name!r} holds classes, which have no interval. Leave it out; "
                "the probabilities say how sure a prediction is."
            )
        level = None if interval is None else checked_level(interval)
        return Predicting(self.predictor, self.link, self.contents.spread, level)

    def _values(self, data: Any, interval: float | None, reading: dict[str, Any]) -> Floats:
        request = self._request(interval)
        values, cautions = request.gathered(*self._open(data, reading, request.reads_weights))
        for notice in cautions.notices(self.predictor):
            warnings.warn(notice, ShrinkageWarning, stacklevel=3)
        return values

    def _from_probabilities(self, probabilities: Floats) -> Any:
        """The expected value if the classes are numbers, and otherwise the likeliest class."""
        labels = np.array(self.classes)
        if labels.dtype.kind in "if":
            return labels @ probabilities
        return labels.astype(bool if labels.dtype == bool else object)[probabilities.argmax(axis=0)]
