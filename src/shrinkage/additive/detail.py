"""What the smooth part of a term misses: steps, single days, and the effects of many levels.

A detail has a coefficient for each hat function of a grid, perhaps thousands. Their prior is
Student's t with a scale τ, so that a few may be large while the rest shrink to nothing. Only
neighbouring hats overlap, so a step treats each alone and costs two passes over the rows. The
row sums of the Gram bound it from above, which makes that step a descent.
"""

import numpy as np

from shrinkage.additive.features import KnotGrid
from shrinkage.additive.hyperprior import log_bayes_factors
from shrinkage.additive.working import Working
from shrinkage.arrays import Floats
from shrinkage.kernels.hats import add_table, sum_by_hat

_TAIL_DF = 4.0
# A hat with fewer rows than this has lighter tails, since one odd row is more likely noise.
_FEW_ROWS = 4.0
_OVER_RELAXATION = 1.4
# The values of τ that a search tries, as multiples of the variance of an average hat's estimate.
_SIGNAL_RATIOS = np.array([[0.03], [0.1], [0.3], [1], [3], [10], [30]])


class HatRows:
    """Rows on a grid of one axis or two, given by their positions and the axes' sizes."""

    def __init__(self, positions: list[Floats], sizes: list[int]) -> None:
        if len(sizes) == 1:
            positions, sizes = [positions[0], np.zeros_like(positions[0])], [sizes[0], 1]
        self._grid, self.size = (*positions, sizes[1]), sizes[0] * sizes[1]

    def sums(self, residuals: Floats, weights: Floats) -> Floats:
        """For each hat z: Σ z·residual, then Σ z²·weight, then Σ z·weight."""
        sums = np.zeros((self.size, 3))
        sum_by_hat(*self._grid, residuals, weights, sums)
        return sums.T

    def add(self, table: Floats, fitted: Floats) -> None:
        unused = np.zeros(len(fitted))
        add_table(*self._grid, table, unused, unused, fitted)

    def move(self, table: Floats, working: Working) -> None:
        add_table(*self._grid, table, working.weights, working.residuals, working.fitted)


class DetailBlock:
    """Hats on the grids of the features numbered in `key`.

    Attributes:
        variance: τ, in units of the dispersion. Each coefficient's is that times its `stretches`.
        information: Σ z²·weight for each hat z, at the last step.
    """

    def __init__(self, key: tuple[int, ...], grids: tuple[KnotGrid, ...]) -> None:
        self.key, self.grids = key, grids
        self.rows = HatRows([grid.positions for grid in grids], [grid.size for grid in grids])
        self.coefs, self.stretches = np.zeros(self.rows.size), np.ones(self.rows.size)
        self.information = np.zeros(self.rows.size)
        self.variance = self.df = 0.0

    def evidence(self, working: Working) -> float:
        """The log Bayes factor for adding this block. Sets `variance` to the likeliest."""
        gradient, information, _ = self.rows.sums(working.residuals, working.weights)
        filled = information > 0
        squares, information = gradient[filled] ** 2 / working.dispersion, information[filled]
        ratios = _SIGNAL_RATIOS / information.mean()
        by_ratio = log_bayes_factors(squares, information, ratios).sum(axis=1)
        self.variance = float(ratios[by_ratio.argmax(), 0])
        return float(by_ratio.max())

    @property
    def penalties(self) -> Floats:
        return 1 / (self.variance * self.stretches)

    def step(self, working: Working, learns: bool = True) -> None:
        """Update the prior variances if it `learns`, and move towards the best coefficients."""
        gradient, self.information, bound = self.rows.sums(working.residuals, working.weights)
        partial = gradient + self.information * self.coefs
        if learns:
            tail = _TAIL_DF * (1 + _FEW_ROWS * working.weights.mean() / (bound + 1e-9))
            spread = 1 / (self.information + self.penalties)
            squares = (partial * spread) ** 2 / working.dispersion
            self.df = float(self.information @ spread)
            stretches = (tail + (squares + spread) / self.variance) / (tail + 1)
            variance = (squares / self.stretches).sum() / max(self.df, 1e-9)
            self.variance = min(max(variance, 1e-12), working.widest_prior)
            self.stretches = stretches
        penalties, longest = self.penalties, working.longest_step
        change = (gradient - penalties * self.coefs) / (bound + penalties)
        change = _OVER_RELAXATION * np.clip(change, -longest, longest)
        self.coefs = self.coefs + change
        self.rows.move(change, working)
