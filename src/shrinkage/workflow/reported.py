"""What `Model` and `Comparison` share for display."""

import os
from typing import Any

from shrinkage.tables import replacing


class Reported:
    """A result that the report layer can draw."""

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
        from shrinkage.report.page import render

        return render(self, command, whole)
