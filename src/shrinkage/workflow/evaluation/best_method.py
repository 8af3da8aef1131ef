"""Which method is called the best: the simplest or most stable of those with the least loss."""

from collections.abc import Sequence

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families import GAUSSIAN, Family
from shrinkage.methods.registry import ADDITIVE, stability_rank
from shrinkage.workflow.evaluation import significance
from shrinkage.workflow.evaluation.scoring import LOSS, Tally
from shrinkage.workflow.saved.record import SMALL_LOSS, TIE


class HeldOutLosses:
    """Each method's loss on the held-out rows. Methods are numbered, and the mean is number 0.

    Attributes:
        deviances: Each method's mean deviance, which is the mean squared error for numbers.
        values: The losses as they are reported: RMSE, log loss, or mean deviance.
        scale: What turns a deviance into such a loss, unless that is the RMSE.
        rounding: A difference in `values` up to this size counts as none.
    """

    def __init__(self, tally: Tally, family: Family, n_cells: int) -> None:
        self._tally, self._is_rmse, self._n_cells = tally, family == GAUSSIAN, n_cells
        self.deviances = tally.held_out.sums[:, LOSS] / tally.held_out.weight
        self.scale = 0.5 if family.is_classifier else 1.0  # Log loss is half the deviance.
        self.values = np.sqrt(self.deviances) if self._is_rmse else self.scale * self.deviances
        self.rounding = 1e-9 * self.values.min() + 1e-12 * self.values[0]

    def excess_over(self, method: int) -> Floats:
        """Each method's loss minus this one's."""
        excess = self.values - self.values[method]
        return np.where(np.abs(excess) > self.rounding, excess, 0.0)

    def deviance_error(self, method: int, less: int | None = None) -> float:
        """The standard error of a mean deviance, or of its difference from the method `less`."""

        def totals(sums: Floats) -> tuple[Floats, Floats]:
            return sums[1 + method] - (0.0 if less is None else sums[1 + less]), sums[0]

        return max(
            significance.standard_error(*totals(self._tally.by_cluster)),
            float(significance.serial_standard_error(*totals(self._tally.by_period))),
        )

    def standard_error(self, method: int, less: int | None = None) -> float:
        """The same, on the scale of `values`."""
        other = self.values[method if less is None else less]
        slope = 1 / (self.values[method] + other or 1.0) if self._is_rmse else self.scale
        return float(slope * self.deviance_error(method, less))

    def difference_error(self, method: int, less: int) -> float:
        """A difference's standard error, widened for refitting unless one method is the mean."""
        refitting = significance.refitting_factor(self._n_cells) if method and less else 1.0
        return self.standard_error(method, less) * refitting


def best_method(losses: HeldOutLosses, methods: Sequence[str], beats_mean: Sequence[bool]) -> int:
    """Its position among `methods`, which start with the mean and end with any additive model."""
    values, deviances = losses.values, losses.deviances
    # Methods that differ only by rounding tie, and the first in the list wins.
    best = int(np.argmax(values <= values.min() + losses.rounding))
    is_near = values <= (1 + SMALL_LOSS) * values.min() + losses.rounding
    if methods[best] == ADDITIVE:
        # Curves and pairs are harder to read, so they have to gain more than a standard error.
        line = int(np.argmin(values[:best]))
        if is_near[line] and deviances[line] - deviances[best] <= losses.deviance_error(line, best):
            best = line
    if not best or methods[best] == ADDITIVE:
        return best
    close = [
        k
        for k in range(1, len(methods))
        if methods[k] != ADDITIVE
        and beats_mean[k] >= beats_mean[best]
        and is_near[k]
        and values[k] - values[best] <= TIE * losses.difference_error(k, best)
    ]
    return min([best, *close], key=lambda k: (-stability_rank(methods[k]), k != best))
