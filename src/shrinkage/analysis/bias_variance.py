"""The expected squared error of a prediction, as bias² + variance + noise, averaged over rows.

X is held fixed, and y = f(X) + noise is drawn afresh. Ridge and least squares predict H·y for a
matrix H that does not depend on y, so their bias is H·f − f and their variance σ²·|H|² exactly.
Other methods are refitted to simulated targets. Real data show neither f nor σ: the bootstrap
gives the variance, and nothing tells bias from noise.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shrinkage.arrays import EPSILON, Floats
from shrinkage.frames import frame
from shrinkage.problem.gram import Gram
from shrinkage.text import aligned, figure


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance:
    """Each array has one entry for each of `values`, in squared units of the target.

    Attributes:
        parameter: What varies, such as "alpha" or "size". For a model that tunes itself it is
            "model", with the one value 0.
        bias_squared, noise: None on real data.
    """

    parameter: str
    values: Floats
    variance: Floats
    bias_squared: Floats | None
    noise: float | None
    method: Literal["closed form", "simulation", "bootstrap"]

    @property
    def total(self) -> Floats | None:
        """The expected squared error on a new target; None on real data."""
        if self.bias_squared is None or self.noise is None:
            return None
        return self.bias_squared + self.variance + self.noise

    def to_frame(self) -> Any:
        """A pandas frame with a row for each of `values`."""
        figures = {name: getattr(self, name) for name in ("variance", "bias_squared", "total")}
        return frame({self.parameter: self.values} | figures)

    def __repr__(self) -> str:
        columns = {self.parameter: self.values, "variance": self.variance}
        note = "On real data the truth is unknown, so bias cannot be told from noise."
        if self.bias_squared is not None and (total := self.total) is not None:
            columns |= {"bias²": self.bias_squared, "total": total}
            note = f"The total includes noise of {figure(self.noise)}."
            if len(total) > 1:
                note += f" It is least at {self.parameter} = {figure(self.values[total.argmin()])}."
        rows = [list(map(figure, row)) for row in zip(*columns.values(), strict=True)]
        title = f"Error of the predictions, by {self.method}"
        return "\n".join([title, "", *aligned([list(columns), *rows]), "", note])


def of_ridge(
    gram: Gram, x: Floats, new: Floats, truth: Floats, noise: float, alphas: Floats
) -> tuple[Floats, Floats]:
    """Bias² and variance at the `new` rows, whose true values are `truth`, for each alpha.

    The Gram holds the rows `x`, which may lack its last columns, and their true values. An alpha
    of 0 gives least squares.
    """
    n, width = x.shape
    means, factors = gram.means[:width], gram.factors[:width]
    z, new = (x - means) * factors / np.sqrt(n), (new - means) * factors
    lengths = np.linalg.svd(z, compute_uv=False)
    rank = np.count_nonzero(lengths > EPSILON * max(z.shape) * lengths.max(initial=0.0))
    # Units matter only to a penalty, or to the choice among equally good fits.
    units = gram.penalty_scales[:width] if alphas.any() or rank < width else np.ones(width)
    _, lengths, axes = np.linalg.svd(z / units, full_matrices=False)
    lengths, axes = lengths[:rank], axes[:rank] / units
    scores, gains = new @ axes.T, 1 / (lengths**2 + alphas[:, None] / n)
    expected = gram.y_mean + (gains * (axes @ gram.xy[:width])) @ scores.T
    leverage = gram.scaling.center + (gains * lengths) ** 2 @ np.mean(scores**2, axis=0)
    return np.mean((expected - truth) ** 2, axis=1), noise * leverage / n


def of_refits(predictions: Iterable[Floats], truth: Floats | None) -> tuple[Floats | None, Floats]:
    """Bias² and variance from the (rows, steps) predictions of repeated fits."""
    draws = iter(predictions)
    mean, count = next(draws).copy(), 1
    squares = np.zeros(mean.shape[1])
    for count, draw in enumerate(draws, 2):
        change = draw - mean
        mean += change / count
        squares += np.mean(change**2, axis=0) * (count - 1) / count
    variance = squares / (count - 1)
    if truth is None:
        return None, variance
    # The mean of few fits is itself noisy, which would pass for bias.
    distance = np.mean((mean - truth[:, None]) ** 2, axis=0)
    return np.maximum(distance - variance / count, 0.0), variance
