"""A fitted table model. Loading and predicting need none of the solvers, so they start quickly."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.families import GAUSSIAN
from shrinkage.text import Text
from shrinkage.workflow import model_file
from shrinkage.workflow.describe import bounded_notice, describe_model
from shrinkage.workflow.intervals import checked_level, interval_ends
from shrinkage.workflow.link import Link
from shrinkage.workflow.predictor import Line, Predictor
from shrinkage.workflow.record import Effect, Record

if TYPE_CHECKING:
    from shrinkage.analysis.splitting import SplitInference
    from shrinkage.analysis.stability import Stability
    from shrinkage.workflow.in_memory import Training


@dataclass
class Cautions:
    """Running counts of the rows whose predictions call for a notice."""

    surprises: tables.Surprises = field(default_factory=tables.Surprises)
    n_bounded: int = 0
    n_unweighted: int = 0

    def merge(self, later: "Cautions") -> "Cautions":
        return Cautions(
            self.surprises.merge(later.surprises),
            self.n_bounded + later.n_bounded,
            self.n_unweighted + later.n_unweighted,
        )

    def notices(self) -> list[str]:
        notices = list(self.surprises.notices())
        if self.n_bounded:
            notices.append(bounded_notice(self.n_bounded))
        if self.n_unweighted:
            notices.append(
                f"Rows without a weight ({self.n_unweighted:,}) got an interval of average width."
            )
        return notices


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A linear model over a table's own columns, from `fit`, `compare` or `load`.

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
    def intercept(self) -> float:
        return self.contents.intercept

    @property
    def effects(self) -> list[Effect]:
        """The design columns that the model uses."""
        return self.contents.effects

    @property
    def coefficients(self) -> dict[str, float]:
        """Of every design column, zeros included, in its own units."""
        used = {effect.name: effect.coefficient for effect in self.effects}
        return dict.fromkeys(self.layout.names, 0.0) | used

    @property
    def record(self) -> Record:
        """Its scores, tuning, notices and options."""
        return self.contents.record

    @property
    def notices(self) -> list[str]:
        return self.record.notices

    @cached_property
    def schema(self) -> tables.Schema:
        return tables.Schema.from_json(self.contents.schema)

    @cached_property
    def layout(self) -> tables.Layout:
        return tables.design_layout(self.schema)

    @cached_property
    def predictor(self) -> Predictor:
        """Gives the linear predictor of encoded rows."""
        coefs = np.array([effect.coefficient for effect in self.effects])
        return Line(np.array(self.contents.positions, np.intp), coefs, self.intercept)

    @cached_property
    def link(self) -> Link:
        """Turns the linear predictor into a prediction."""
        contents = self.contents
        return Link(GAUSSIAN, self.schema.log_target, contents.smearing, contents.bounds)

    def predict(self, data: Any, interval: float | None = None, **reading: Any) -> Floats:
        """One prediction for each row of a file or frame, in the target's units.

        Columns are matched by name. Unseen levels, missing numbers and values far outside the
        training range are counted in a `ShrinkageWarning`.

        Args:
            interval: A coverage such as 0.9. The result then has three columns: the prediction,
                and the lower and upper end of its interval, which may depend on the row's weight.
            reading: `decimal`, `dates`, `missing`, `numeric`, `sheet` or `skip_rows`, for an
                ambiguous file.
        """
        table, encoder = self._open(data, reading, interval)

        def on_run(rows: tables.Table) -> tuple[list[Floats], Cautions]:
            found = Cautions()
            return [v for _, v in self._predictions(rows, encoder, interval, found, False)], found

        parts, cautions = table.reduce(on_run, lambda a, b: (a[0] + b[0], a[1].merge(b[1])))
        for notice in cautions.notices():
            warnings.warn(notice, ShrinkageWarning, stacklevel=2)
        columns = np.hstack([np.empty((1 if interval is None else 3, 0)), *parts])
        return columns[0] if interval is None else columns.T

    def write_predictions(
        self, data: Any, output: Any, interval: float | None = None, **reading: Any
    ) -> tuple[str, ...]:
        """Write every row of `data` with its prediction, in bounded memory; return the notices.

        `output` is a CSV, TSV or Parquet path, or a binary stream.
        """
        cautions = Cautions()
        table, encoder = self._open(data, reading, interval)
        if isinstance(output, str | os.PathLike):
            tables.refuse_input(output, self.inputs)
        wanted = ["prediction"] if interval is None else ["prediction", "lower", "upper"]
        results: Any = self._predictions(table, encoder, interval, cautions, True)
        names = tables.write_table(output, table, wanted, results)
        renamed = [
            f"The table already has a column {old!r}, so the new one is {new!r}."
            for old, new in zip(wanted, names, strict=True)
            if old != new
        ]
        return (*cautions.notices(), *renamed)

    def summary(self) -> Text:
        """What was chosen, how well it predicts, and the coefficients."""
        return describe_model(self.contents, self.schema, self.layout)

    def stability(self, subsamples: int = 40) -> "Stability":
        """How often halves of the data keep each term, and which terms stand in for each other."""
        from shrinkage.workflow import analysis

        return analysis.stability(self.training, subsamples)

    def inference(self, level: float = 0.95) -> "SplitInference":
        """Valid intervals and p-values: half of the rows choose the columns, the rest test them."""
        from shrinkage.workflow import analysis

        return analysis.inference(self.training, level)

    def to_dict(self) -> dict[str, Any]:
        """The results as values that `json.dumps` accepts."""
        return {
            "method": self.method,
            "target": self.schema.target.name,
            "log_target": self.schema.log_target,
            "intercept": self.intercept,
            "coefficients": self.coefficients,
            "effects": msgspec.to_builtins(self.effects),
            **msgspec.to_builtins(self.record),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically. The file holds no training row."""
        tables_read = [] if self.training is None else self.inputs
        model_file.write(self.contents, path, tables_read)

    def __repr__(self) -> str:
        return (
            f"<Model: {self.method} for {self.schema.target.name!r}, {len(self.effects)} columns, "
            f"held-out RMSE {self.record.score.rmse:.4g}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"contents": self.contents, "inputs": (), "training": None}

    def _open(
        self, data: Any, reading: dict[str, Any], interval: float | None = None
    ) -> tuple[tables.Table, tables.Encoder]:
        if unknown := sorted(
            reading.keys() - {"decimal", "dates", "missing", "numeric", "sheet", "skip_rows"}
        ):
            raise InputError(
                f"predict has no option {unknown[0]!r}; use decimal, dates, missing, numeric, "
                "sheet or skip_rows."
            )
        means = np.array([effect.mean for effect in self.effects])
        weights = interval is not None and self._widths_follow_weights
        encoder = tables.Encoder(
            self.schema, self.contents.positions, means, target=False, weights=weights
        )
        return encoder.open(data, tables.Options(**reading))

    @property
    def _widths_follow_weights(self) -> bool:
        shape = self.contents.spread.shape
        return shape is not None and shape.weight_power != 0

    def _predictions(
        self,
        table: tables.Table,
        encoder: tables.Encoder,
        interval: float | None,
        cautions: Cautions,
        own_columns: bool,
    ) -> Iterator[tuple[tables.Batch, Floats]]:
        """Each batch, with a row of values for each new column. Checks `interval` at once."""
        level = None if interval is None else checked_level(interval)
        predictor, link, spread = self.predictor, self.link, self.contents.spread

        def predict(encoded: tables.Encoded) -> tuple[tables.Batch, Floats]:
            cautions.surprises.add(encoded)
            with np.errstate(over="ignore", invalid="ignore"):
                linear = predictor.linear(encoded.X)
                cautions.n_bounded += link.n_bounded(linear)
                eta = link.eta(linear)
                values = link.mean(eta)[None]
                if level is not None:
                    weights = encoded.weights
                    values = np.vstack([values, interval_ends(spread, link, level, eta, weights)])
                    if self._widths_follow_weights:
                        known = 0 if weights is None else int(np.count_nonzero(weights > 0))
                        cautions.n_unweighted += len(eta) - known
            return encoded.batch, values

        return map(predict, encoder.batches(table, own_columns=own_columns))


def read_model(path: str | os.PathLike[str]) -> TableModel:
    model = TableModel(model_file.read(path), [Path(path).expanduser()])
    names, positions = model.layout.names, model.contents.positions
    found = [names[j] if 0 <= j < len(names) else None for j in positions]
    if found != [effect.name for effect in model.effects] or len(set(positions)) < len(positions):
        raise model_file.damaged(path, "its coefficients do not match its schema")
    return model
