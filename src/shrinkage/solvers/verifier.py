"""The test of optimality for the columns outside a working set."""

from typing import Protocol

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.optimality import ColumnPenalties, exceeding
from shrinkage.problem.working_set import WorkingSet

# Gathering more than this share of the columns costs as much as a pass over them all.
_FEW_SUSPECTS = 0.03


class Thresholds(Protocol):
    """What a penalty can hold at zero. A larger gradient never has a smaller excess."""

    def excess(self, gradients: Floats, alphas: Floats | float) -> Floats:
        """For each column, how far its gradient goes beyond that."""

    def suspects(self, gradients: Floats, alphas: Floats, among: Mask) -> tuple[Ints, Floats]:
        """The columns whose gradient, of either sign, has an excess at some alpha; and its own."""

    def whole(self, chosen: Mask) -> Mask:
        """The chosen columns, with those that must enter together with them."""


class Verifier:
    """Where it can, it clears most columns on a sketch of X, and reads only the rest from X.

    Args:
        shape: Of one alpha's gradient.
        many_passes: Whether there will be enough tests to pay for a sketch.
    """

    def __init__(
        self, working: WorkingSet, thresholds: Thresholds, shape: tuple[int, ...], many_passes: bool
    ) -> None:
        self._working, self._thresholds, self._shape = working, thresholds, shape
        self._sketch = working.gram.sketch() if many_passes else None

    def test(self, residuals: Floats, alphas: Floats) -> tuple[Floats, Ints, Floats]:
        """Each alpha's gradient, roughly; the suspects; and their exact excess at each alpha."""
        gram, among = self._working.gram, ~self._working.contains
        residuals = residuals.reshape(-1, gram.n_rows)
        if self._sketch:
            products, errors = self._sketch.overestimate(gram.weighted(residuals), gram.factors)
            among = self._doubtful(products.reshape(-1, *self._shape), errors, alphas, among)
        columns = np.flatnonzero(among)
        if not self._sketch or len(columns) > _FEW_SUSPECTS * gram.n_columns:
            products = gram.correlate(residuals)
        elif len(columns):
            products[:, columns] = gram.gather(columns).correlate(residuals)
        gradients = products.reshape(-1, *self._shape)
        if not len(columns):
            return gradients, columns, np.empty((len(alphas), 0))
        return gradients, *self._thresholds.suspects(gradients, alphas, among)

    def _doubtful(self, estimates: Floats, errors: Floats, alphas: Floats, among: Mask) -> Mask:
        """An estimate may have the wrong sign where the error alone would reach the threshold."""
        doubtful = np.zeros(len(among), dtype=bool)
        noise = np.broadcast_to(errors, self._shape)[None].copy()
        doubtful[self._thresholds.suspects(noise, alphas[-1:], among)[0]] = True
        suspects, excess = self._thresholds.suspects(estimates, alphas, among)
        doubtful[suspects[(excess > 0).any(axis=0)]] = True
        return doubtful


class ByColumn:
    """The elastic net's thresholds."""

    def __init__(self, penalties: ColumnPenalties) -> None:
        self._penalties, self._l1 = penalties, penalties.l1
        self._bounded = np.flatnonzero((penalties.lower >= 0) | (penalties.upper <= 0))
        self._can_fall = penalties.lower[self._bounded] < 0
        self._can_rise = penalties.upper[self._bounded] > 0

    def excess(self, gradients: Floats, alphas: Floats | float) -> Floats:
        excess = np.abs(gradients) - alphas * self._l1
        movable = np.where(gradients[..., self._bounded] > 0, self._can_rise, self._can_fall)
        excess[..., self._bounded] = np.where(movable, excess[..., self._bounded], -np.inf)
        return excess

    def suspects(self, gradients: Floats, alphas: Floats, among: Mask) -> tuple[Ints, Floats]:
        suspects = np.flatnonzero(exceeding(gradients, alphas, self._l1) & among)
        own = ByColumn(self._penalties.take(suspects))
        return suspects, own.excess(gradients[:, suspects], alphas[:, None])

    def whole(self, chosen: Mask) -> Mask:
        return chosen
