"""A fitted model's reference to its training rows: never pickled, and checked before each use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.errors import MissingRowsError
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.problem.problem import Problem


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
        now = Problem(gram.source, gram.scaling).gram(gram.cells)
        if isinstance(gram, FullGram):
            now = now.full()
        if not all(map(_same, _fingerprint(now, gram), _fingerprint(gram, gram))):
            raise MissingRowsError(
                f"{request} needs the training rows, but X, y or sample_weight has been changed "
                "since the fit. Call fit(X, y) again."
            )
        return gram


def _fingerprint(gram: Gram, units: Gram) -> list[Any]:
    """Every moment that the Gram stores, on a scale of about one."""
    spread = np.sqrt(units.yy + (units.yy == 0))
    return [
        gram.weight / units.weight,
        gram.means / units.scales,
        gram.scales / units.scales,
        gram.y_mean / spread,
        np.sqrt(gram.yy) / spread,
        gram.xy / spread,
        *([gram.full().matrix] if isinstance(units, FullGram) else []),
    ]


def _same(first: Any, second: Any) -> bool:
    return np.allclose(first, second, rtol=1e-14, atol=1e-11)
