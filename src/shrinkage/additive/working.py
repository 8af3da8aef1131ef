"""The loss as a weighted sum of squares around the present fit, which is all that a step sees."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.families import Family

# The variance of a row whose mean is near zero is taken as that at this share of the average mean.
_SMALLEST_MEAN = 0.05
_NEGLIGIBLE_MEAN = 0.02


@dataclass(frozen=True, eq=False)
class Working:
    """The arrays are by row. Each step keeps `fitted` and `residuals` up to date, in place.

    Attributes:
        fitted: The linear predictor.
        residuals: Minus the loss's first derivative.
        weights: Its expected second derivative.
        dispersion: The variance of a residual, over its weight.
        longest_step: How far the linear predictor may move before these cease to hold.
    """

    fitted: Floats
    residuals: Floats
    weights: Floats
    dispersion: float
    longest_step: float

    @property
    def widest_prior(self) -> float:
        """In units of the dispersion. On a log scale, a wider one lets separated rows run away."""
        return 100 * self.longest_step / self.dispersion

    @property
    def noise(self) -> float:
        """The residuals' sum of squares, capped for when the classes all but separate."""
        squares = self.residuals @ (self.residuals / self.weights)
        return float(min(squares, 4 * self.dispersion * self.weights.sum()))

    def move(self, change: Floats) -> None:
        self.fitted[:] += change
        self.residuals[:] -= self.weights * change


@dataclass(frozen=True)
class ScaledLoss:
    """A family's loss, for a target in units of `unit` from `origin`.

    With a `power`, the link is the logarithm and the variance is that power of the mean. Only the
    mean is modelled, so the target may be zero, and predictions need no correction for bias.
    """

    family: Family
    origin: float = 0.0
    unit: float = 1.0
    power: float | None = None

    @property
    def linear_scale(self) -> tuple[float, float]:
        """The origin and the unit of the linear predictor."""
        is_linear = self.family.link_name == "identity"
        return (self.origin, self.unit) if is_linear else (float(np.log(self.unit)), 1.0)

    def scaled(self, y: Floats) -> Floats:
        return (y - self.origin) / self.unit

    def derivatives(self, y: Floats, eta: Floats, output: int) -> tuple[Floats, Floats]:
        """The residuals and weights of one output. `eta` is (outputs, rows), and `y` is scaled."""
        if len(eta) > 1:
            odds = np.exp(eta - eta.max(axis=0))
            chance = odds[output] / odds.sum(axis=0)
            return (y == output) - chance, np.maximum(chance * (1 - chance), 1e-4)
        if self.power is not None:
            mean = np.exp(np.clip(eta[0], -30, 30))
            slope = mean * (mean + _SMALLEST_MEAN) ** -self.power
            return (y - mean) * slope, mean * slope
        eta = eta[0] if self.family.link_name == "identity" else np.clip(eta[0], -30, 30)
        weights = self.family.information(eta)
        return self.family.expansion(y, eta).residual, np.maximum(weights, 1e-4)

    def dispersion(self, working_squares: Floats, eta: Floats, df: float, penalty: float) -> float:
        """Pearson's, from each row's residual² over its weight.

        It is estimated for counts and shares too, or their extra spread would pass for signal.
        """
        n_rows = float(len(eta))
        if self.family.link_name == "log":  # A row whose mean is all but zero says nothing of it.
            mean = np.exp(np.clip(eta, -30, 30))
            shares = np.minimum(mean / _NEGLIGIBLE_MEAN, 1)
            n_rows = shares.sum()
            working_squares = working_squares * (shares if self.power is None else 1)
        if 2 * df < n_rows:
            return max(working_squares.sum() / (n_rows - df), 1e-14)
        # With few spare rows that estimate would shrink to zero. This one equals it at the optimum.
        return max((working_squares.sum() + penalty) / max(n_rows - 1, 1), 1e-14)

    def likeliest_power(self, y: Floats, eta: Floats, weights: Floats) -> float:
        """Two scoring steps on the normal likelihood of the errors, from the present power."""
        assert self.power is not None
        mean, power = np.exp(np.clip(eta, -30, 30)), self.power
        logs, squares = np.log(mean + _SMALLEST_MEAN), weights * (y - mean) ** 2
        logs -= logs.mean()
        # Where the means differ tenfold, the largest are fitted so closely that they seem exact.
        least = np.clip(2 * logs.std() - 1, 0, 1)
        for _ in range(2 if logs.std() > 1e-6 and squares.any() else 0):
            ratios = squares * np.exp(-power * logs)
            step = logs @ (ratios / ratios.mean() - 1) / (logs @ logs)
            power = float(np.clip(power + np.clip(step, -0.5, 0.5), least, 2))
        return power
