"""Learning curves: the training and the held-out error against the number of training rows.

A wide gap between them is variance, which more rows or a stronger penalty would reduce. Curves
that have met leave only bias and noise.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.frames import frame
from shrinkage.text import aligned, figure


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve:
    """Mean squared errors over the folds, one for each of `sizes`.

    Attributes:
        sizes: The mean number of training rows.
        standard_error: Of `held_out`, from its spread over the folds.
    """

    sizes: Floats
    training: Floats
    held_out: Floats
    standard_error: Floats

    @staticmethod
    def of(runs: Floats) -> "LearningCurve":
        """From (folds, sizes, 3): each fit's rows, training error and held-out error."""
        spread = runs[:, :, 2].std(axis=0) / np.sqrt(len(runs) - 1 or np.nan)
        sizes, training, held_out = runs.mean(axis=0).T
        return LearningCurve(sizes, training, held_out, spread)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each size."""
        return frame(vars(self))

    def __repr__(self) -> str:
        table = [["rows", "training MSE", "held-out MSE", "std error"]] + [
            [f"{size:,.0f}", *map(figure, errors)]
            for size, *errors in zip(*vars(self).values(), strict=True)
        ]
        return "\n".join(["Learning curve", "", *aligned(table)])
