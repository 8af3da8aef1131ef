"""A fitted model's reference to its training rows: never pickled, and checked before each use."""

from dataclasses import dataclass
from typing import Any

from shrinkage.errors import MissingRowsError
from shrinkage.problem.gram import Gram


@dataclass(frozen=True, eq=False)
class TrainingRows:
    _gram: Gram | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainingRows, ()

    def __deepcopy__(self, _: Any) -> "TrainingRows":
        return self

    def gram(self, request: str) -> Gram:
        """The fit's Gram, once its rows are known to be as they were."""
        gram = self._gram
        if gram is None:
            raise MissingRowsError(
                f"{request} needs the training rows, which a pickled model does not hold. Ask for "
                "it before pickling, or call fit(X, y) again."
            )
        gram.require_unchanged()
        return gram
