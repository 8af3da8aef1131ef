"""The results that users hold: the workflow's own, which the report draws, able to call on it."""

import os
from typing import Any

from shrinkage.export.effects import score_columns
from shrinkage.export.model import ExportableModel
from shrinkage.frames import frame
from shrinkage.tables import replacing
from shrinkage.workflow.comparison import Ranking
from shrinkage.workflow.model import TableModel, read_model


class _Reporting:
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
    __doc__ = TableModel.__doc__

    @staticmethod
    def of(model: TableModel) -> "Model":
        return Model(model.contents, model.inputs, model.training)


class Comparison(Ranking[Model], _Reporting):
    __doc__ = Ranking.__doc__

    def to_frame(self) -> Any:
        """The scores as a pandas frame, with a row for each method."""
        return frame(score_columns(self.scores))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `--save` wrote. Nothing in the file is ever run."""
    return Model.of(read_model(path))
