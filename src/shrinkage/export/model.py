"""The methods that take a model elsewhere. Slow imports wait until they are needed."""

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shrinkage import tables
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.export.effects import effect_columns
from shrinkage.export.explanation import Explainer
from shrinkage.frames import frame
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.predicting import Cautions
from shrinkage.workflow.saved.intervals import checked_level

if TYPE_CHECKING:
    from pandas import DataFrame

    from shrinkage.export.assessment import Assessment


class ExportableModel(TableModel):
    def to_frame(self) -> "DataFrame":
        """The intercept and the effects, as a pandas frame.

        An additive model has a row for each knot or level of each term.
        """
        return frame(effect_columns(self))

    def write_effects(self, output: Any) -> None:
        """Write `to_frame` to a CSV, TSV or Parquet path, atomically, or to a binary stream.

        A name that a spreadsheet would run as a formula gets an apostrophe in front.
        """
        if isinstance(output, str | os.PathLike):
            tables.refuse_input(output, self.inputs)
        table = tables.open_table(effect_columns(self))
        tables.write_table(output, table, (), ((batch, ()) for batch in table.batches()))

    def explain(self, data: Any, **reading: Any) -> "DataFrame":
        """Each row's linear predictor as a pandas frame, whose columns add up to it.

        `base` is the average row's, and each term's column is how far the term moves this row from
        it. A model with bounds also has `bound`, and one with an exposure or offset has `offset`.
        The sum is the prediction itself, its logarithm under a log target or link, or the log odds.
        With three classes or more, the frame has a row for each row and class.

        Args:
            reading: As for `predict`.

        >>> import shrinkage
        >>> table = {"x": [3, 1, 4, 1, 5, 10], "town": list("ABABBA"), "y": [7, 5, 9, 5, 13, 21]}
        >>> model = shrinkage.fit(table, target="y", method="ols")
        >>> model.explain({"town": ["B"], "x": [7]}).round(6)
           base    x  town
        0  10.0  6.0   1.0
        """
        explainer, cautions, batches = Explainer(self), Cautions(), []
        table, encoder = self._open(data, reading)
        for encoded in encoder.batches(table):
            self._request(None).values(encoded, cautions)
            batches.append(explainer.values(encoded))
        for notice in cautions.notices(self.predictor):
            warnings.warn(notice, ShrinkageWarning, stacklevel=2)
        is_pandas = hasattr(data, "iloc") and not hasattr(data, "to_delayed")
        return explainer.to_frame(batches, data.index if is_pandas else None)

    def write_predictions(
        self,
        data: Any,
        output: Any,
        interval: float | None = None,
        *,
        explain: bool = False,
        **reading: Any,
    ) -> tuple[str, ...]:
        """Write every row of `data` with its prediction, in bounded memory; return the notices.

        Each class also gets a column of probabilities. `output` is a CSV, TSV or Parquet path, or
        a binary stream. `explain` adds the columns of `Model.explain`.
        """
        cautions, request = Cautions(), self._request(interval)
        table, encoder = self._open(data, reading, request.reads_weights)
        if isinstance(output, str | os.PathLike):
            tables.refuse_input(output, self.inputs)
        wanted = ["prediction"] if interval is None else ["prediction", "lower", "upper"]
        wanted += [f"probability_{label}" for label in self.classes or ()]
        explainer = Explainer(self) if explain else None
        wanted += explainer.names if explainer else ()

        def result(encoded: tables.Encoded) -> tuple[tables.Batch, Any]:
            values = request.values(encoded, cautions)
            first = [] if self.classes is None else [self._from_probabilities(values)]
            parts = explainer.columns(encoded) if explainer else ()
            return encoded.batch, [*first, *values, *parts]

        # A number takes about eight times the memory while it is written as text.
        results = map(result, encoder.batches(table, own_columns=True, width=8 * len(wanted)))
        names = tables.write_table(output, table, wanted, results)
        renamed = [
            f"The table already has a column {old!r}, so the new one is {new!r}."
            for old, new in zip(wanted, names, strict=True)
            if old != new
        ]
        return (*cautions.notices(self.predictor), *renamed)

    def to_sql(
        self,
        table: str | Sequence[str] = "data",
        dialect: str = "sqlite",
        *,
        keep: str | Sequence[str] | None = None,
        **reading: Any,
    ) -> str:
        """A SELECT that gives the column `prediction` from raw columns, as `predict` does.

        Each class also gets a column of probabilities. A row with a cell that the query cannot read
        gets NULL.

        Args:
            table: The name of a table or view, "schema.name", or a tuple of such parts.
            dialect: "sqlite", "duckdb" or "postgres".
            keep: The table's columns that follow in the result. By default all of them do.
            reading: `decimal`, `dates` or `missing`, where the table's text is not as in training.
        """
        from shrinkage.export.sql.dialects import dialect_named
        from shrinkage.export.sql.statement import statement

        if unknown := sorted(reading.keys() - {"decimal", "dates", "missing"}):
            raise InputError(
                f"to_sql has no option {unknown[0]!r}; use keep, decimal, dates or missing."
            )
        keep = [keep] if isinstance(keep, str) else keep
        return statement(self, table, dialect_named(dialect), keep, tables.Options(**reading))

    def score(self, data: Any, interval: float = 0.9, **reading: Any) -> "Assessment":
        """Check the model against a table that holds the actual values of its target.

        The result has the errors beside those of training, the share of rows that the intervals
        cover, and the columns that have drifted.

        Args:
            interval: The coverage of the intervals to check.
            reading: As for `predict`.
        """
        from shrinkage.export.assessment import assess

        level = checked_level(interval)
        return assess(self, *self._open(data, reading, target=True), level)
