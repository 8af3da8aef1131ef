"""The result of comparing methods."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from shrinkage.text import Text
from shrinkage.workflow.describe import verdicts
from shrinkage.workflow.describe.notices import DOMINANT, ranked
from shrinkage.workflow.describe.summaries import describe_comparison
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.saved.record import Score

Kind = TypeVar("Kind", bound=TableModel)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Generic[Kind]):
    """Methods scored by nested cross-validation on shared folds.

    Attributes:
        models: Each method refitted to all the training rows: the best, and then the others
            from the lowest error up.
        skipped: The methods that do not apply to the table, each with its reason.
    """

    models: dict[str, Kind]
    skipped: dict[str, str]

    @property
    def best(self) -> Kind:
        """The most stable of the methods whose nested error is close to the lowest."""
        return next(iter(self.models.values()))

    @property
    def lowest(self) -> Kind:
        """The method with the lowest nested error, however slight its lead."""
        return min(self.models.values(), key=lambda model: model.record.score.difference)

    @property
    def scores(self) -> list[Score]:
        return [model.record.score for model in self.models.values()]

    @property
    def ties(self) -> list[str]:
        """The other methods whose error cannot be told from the best's."""
        return [score.method for score in verdicts.ties(self.scores)]

    @property
    def verdict(self) -> str:
        return verdicts.verdict(self.scores)

    @property
    def notices(self) -> list[str]:
        """The best model's, and any rows that dominate another method's error."""
        notices = self.best.notices
        dominant = (
            text if model is self.best else f"For {name}: {text}"
            for name, model in self.models.items()
            for text in model.notices
            if text.startswith(DOMINANT) and (model is self.best or name != "mean")
        )
        first = next(dominant, None)
        return notices if first is None or first in notices else ranked([*notices, first])

    def summary(self) -> Text:
        """How well the best predicts and what drives it; then the scores, and the verdict."""
        return describe_comparison(list(self.models.values()), self.skipped)

    def to_dict(self) -> dict[str, Any]:
        """The results as values that `json.dumps` accepts."""
        return {
            "best": self.best.method,
            "lowest": self.lowest.method,
            "verdict": self.verdict,
            "ties": self.ties,
            "scores": msgspec.to_builtins(self.scores),
            "skipped": self.skipped,
            "notices": self.notices,
            "model": self.best.to_dict(),
        }

    def __repr__(self) -> str:
        return str(self.summary())
