"""The held-out error along a path, and the rules that choose from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.errors import InputError

RULES = ("min", "1se")


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean held-out error at each step of a path, from the simplest model onwards.

    It is the squared error or the deviance, unless another metric was asked for.
    When targets are scored apart, `mean` and `standard_error` gain a last axis.

    Attributes:
        by_fold: (steps, folds); None for closed-form leave-one-out.
        missed_gap: The worst duality gap among fits that missed their tolerance, or zero.
    """

    mean: Floats
    standard_error: Floats
    by_fold: Floats | None = None
    missed_gap: float = 0.0

    @staticmethod
    def from_folds(
        by_fold: Floats, weights: Floats, missed_gap: float = 0.0, repeats: float = 1.0
    ) -> "Curve":
        """Pool the folds' errors, each in proportion to the weight that it holds out.

        Holding each row out `repeats` times brings no new data, so the standard error counts only
        the folds of one repeat.
        """
        scored = weights > 0
        if not scored.any():
            raise InputError(
                "No fold holds out a row of positive weight or, for the AUC, rows of two classes. "
                "Check cv and the weights."
            )
        errors, shares = by_fold[:, scored].swapaxes(1, -1), weights[scored] / weights.sum()
        mean = errors @ shares
        deviation = np.hypot.reduce((errors - mean[..., None]) * np.sqrt(shares), -1, initial=0.0)
        error = deviation / np.sqrt(max(len(shares) / repeats - 1, 1))
        return Curve(mean, error, by_fold, missed_gap)

    @staticmethod
    def joined(curves: Sequence["Curve"]) -> "Curve":
        by_fold = [curve.by_fold for curve in curves if curve.by_fold is not None]
        return Curve(
            np.concatenate([curve.mean for curve in curves]),
            np.concatenate([curve.standard_error for curve in curves]),
            np.concatenate(by_fold) if by_fold else None,
            max(curve.missed_gap for curve in curves),
        )

    def mapped(self, function: Callable[[Floats], Floats]) -> "Curve":
        """The curve with each of its arrays rearranged by the function."""
        by_fold = None if self.by_fold is None else function(self.by_fold)
        return Curve(function(self.mean), function(self.standard_error), by_fold, self.missed_gap)

    def choose(self, rule: str = "min") -> Any:
        """The step with the least error, or the simplest within one standard error of it."""
        best = at_step(self.mean.argmin(axis=0))
        least, allowance = self.mean[best], self.standard_error[best] * (rule == "1se")
        # Steps that differ only by rounding tie, and the simpler one wins.
        return (self.mean <= least + np.maximum(allowance, 1e-12 * np.abs(least))).argmax(axis=0)


def at_step(step: Any) -> Any:
    """The index into a curve of one step, or of each target's own."""
    return (step, np.arange(len(step))) if np.ndim(step) else step
