"""`Model` and `Comparison`: the workflow's results, with the methods that report and export them.

Those methods are added here because the report and the exports are layers above the workflow.
"""

import os
from typing import Any

from shrinkage.export.effects import score_columns
from shrinkage.export.model import ExportableModel
from shrinkage.frames import frame
from shrinkage.tables import replacing
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.loading import read_model
from shrinkage.workflow.model import TableModel


class _Reporting:
    """Gives a model or a comparison its HTML report, as a file and in a notebook."""

    def report(self, path: str | os.PathLike[str], *, command: str | None = None) -> None:
        """Write the report, atomically, as one HTML page that needs no network.

        Args:
            command: What to show as the way to reproduce it. By default it is worked out.
        """
        model: Any = getattr(self, "best", self)
        with replacing(path, model.inputs) as temporary:
            temporary.write_text(self._html(command, True), "utf-8", "backslashreplace")

    def _repr_html_(self) -> str:
        return self._html(None, False)

    def _html(self: Any, command: str | None, whole: bool) -> str:
        from shrinkage.report.page import render  # Matplotlib is slow to load.

        return render(self, command, whole)


class Model(ExportableModel, _Reporting):
    """A fitted model that predicts from a table's own columns, from `fit`, `compare` or `load`.

    Attributes:
        method: The name of the method that fitted it, such as "lasso".
        family: "gaussian", "binomial", "multinomial", "poisson", "gamma" or "tweedie".
        classes: The target's classes, in the order of `predict_proba`; None for a number.
        intercept: A number, or a list with one for each class if there are more than two.
        coefficients: Each design column's coefficient by name, in the column's own units.
        effects: The design columns that the model uses, each with its coefficient and figures.
        terms: An additive model's curves, levels and pairs. Such a model has no coefficients.
        record: Its scores, tuning and options.
        notices: What was done to the table, and what may be wrong with it.
    """

    @staticmethod
    def of(model: TableModel) -> "Model":
        return Model(model.contents, model.inputs, model.training)


class Comparison(Ranking[Model], _Reporting):
    """Methods scored by nested cross-validation on shared folds, from `compare`.

    Attributes:
        best: The `Model` to use: the most stable of those whose error is close to the lowest.
        lowest: The `Model` with the lowest error, however slight its lead.
        models: Each method's `Model` by name: the best, and then the others from the lowest error.
        scores: Each method's errors, in the same order.
        ties: The other methods whose error cannot be told from the best's.
        verdict: The conclusion, in words.
        skipped: The methods that do not apply to the table, each with its reason.
        notices: The best model's notices, and any rows that dominate another method's error.
    """

    def to_frame(self) -> Any:
        """The scores as a pandas frame, with a row for each method."""
        return frame(score_columns(self.scores))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `--save` wrote. Nothing in the file is ever run."""
    return Model.of(read_model(path))
