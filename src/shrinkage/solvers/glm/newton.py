"""The proximal Newton loop, for every family, penalty and kind of storage.

Several fits, such as those of neighbouring alphas, move side by side. They share each pass over the
rows, and one quadratic model of the loss. The gradients are exact, so an outdated model only slows
the steps. Anderson's extrapolation makes up for most of that, and the model is renewed when a new
one would cost less than the steps that it saves. A step that raises the objective is shortened.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.glm.progress import extrapolate
from shrinkage.solvers.glm.loss import Evaluation, Loss
from shrinkage.solvers.glm.models import Model, model_for
from shrinkage.solvers.glm.penalties import FitPenalties
from shrinkage.threads import check_stop

_MEMORY = 6
# A fit is given up after this many rounds in which neither its objective nor its gap has fallen.
_PATIENCE = 40
# Objectives that differ by less than this, or this share, may do so by rounding alone.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Iterates:
    """Where several fits stand. Gaps are shares of the null objective."""

    coefs: Floats
    losses: Floats
    gradients: Floats
    decrements: Floats
    gaps: Floats
    rounds: Ints

    @staticmethod
    def at(coefs: Floats, found: Evaluation) -> "Iterates":
        return Iterates(coefs, *found, np.zeros(len(coefs)), np.zeros(len(coefs), dtype=np.int64))

    def take(self, fits: Any, variables: Any = slice(None)) -> "Iterates":
        """A copy of some fits, over some of the variables."""
        coefs, gradients = (a[:, variables].take(fits, 0) for a in (self.coefs, self.gradients))
        return Iterates(
            coefs,
            self.losses[fits],
            gradients,
            self.decrements[fits],
            self.gaps[fits],
            self.rounds[fits],
        )


def minimise(
    loss: Loss,
    penalties: FitPenalties,
    best: Iterates,
    guesses: Floats | None,
    tol: float,
    max_iter: int,
) -> None:
    """Improve the feasible points `best`, until each one's gap and subgradient are within `tol`.

    `guesses` are tried first, and kept where they are better.
    """
    _Newton(loss, penalties, best).run(guesses, tol, max_iter)


class _Newton:
    def __init__(self, loss: Loss, penalties: FitPenalties, best: Iterates) -> None:
        self.loss, self.penalties, self.best = loss, penalties, best
        count, width = best.coefs.shape
        self.live = np.arange(count)
        self.objectives, self.errors = np.full((2, count), np.inf)
        self.least_errors, self.idle = np.full(count, np.inf), np.zeros(count, dtype=int)
        self.lengths = np.ones(count)  # of the next steps, as shares of the model's own
        self.past, self.counts = np.empty((count, 2, _MEMORY, width)), np.zeros(count, np.int64)
        self.model: Model | None = None
        self.age = 0  # The rounds since the model was made.
        best.rounds[:] = 0

    def run(self, trials: Floats | None, tol: float, max_iter: int) -> None:
        best = self.best
        self._consider(best.coefs, Evaluation(best.losses, best.gradients, best.decrements))
        if trials is not None and (self.errors > tol).any():
            self._consider(trials, self.loss.evaluate(trials))
            self.lengths[:] = 1.0
        rate = 0.0
        for _ in range(max_iter):
            check_stop()
            self.live = live = np.flatnonzero((self.errors > tol) & (self.idle < _PATIENCE))
            if not len(live):
                break
            before = self.errors[live]
            trials = self._steps(self._current_model(rate, tol / before.max()))
            self._consider(trials, self.loss.evaluate(trials))
            best.rounds[live] += 1
            rate = (self.errors[live] / before).max()

    def _consider(self, trials: Floats, found: Evaluation) -> None:
        """Move each live fit to its trial point if that is no worse, or else shorten its step."""
        best, live, radius = self.best, self.live, self.penalties.radius
        with np.errstate(all="ignore"):
            values, gaps, slopes = self.penalties.assess(live, trials, found)
            objectives, rounding = found.losses + values, _ROUNDING * (1 + radius**2)
            falls = self.objectives[live] - objectives
            errors = np.maximum(gaps, radius * slopes) / (radius**2 / 2)
        kept = (falls >= -rounding) & (slopes < np.inf)
        self.idle[live] += 1
        if not kept.all():
            self.lengths[live[~kept]] *= np.where(falls[~kept] > -(radius**2), 0.5, 0.1)
            self.counts[live[~kept]] = 0
            live, trials, falls, errors = live[kept], trials[kept], falls[kept], errors[kept]
            objectives, gaps = objectives[kept], gaps[kept]
            found = Evaluation(*(part[kept] for part in found))
        best.coefs[live], best.gaps[live] = trials, gaps / (radius**2 / 2)
        best.losses[live], best.gradients[live], best.decrements[live] = found
        self.objectives[live], self.errors[live], self.lengths[live] = objectives, errors, 1.0
        self.idle[live[(falls > rounding) | (errors < 0.9 * self.least_errors[live])]] = 0
        np.minimum(self.least_errors, self.errors, out=self.least_errors)

    def _current_model(self, rate: float, to_go: float) -> Model:
        """Renew the model if, at the `rate` at which the error falls, that would save work."""
        self.age += 1
        if self.model is not None:
            price = self.model.price(len(self.live))
            rounds_left = np.log(to_go + 1e-300) / np.log(rate + 1e-300) if rate < 1 else np.inf
            if rounds_left < price + 3 or self.age < price / 2:
                return self.model
        self.model = None  # This frees its memory first.
        middle = self.live[len(self.live) // 2]
        self.model = model_for(self.loss, self.penalties, self.best.coefs[middle])
        self.age = self.counts[:] = 0
        return self.model

    def _steps(self, model: Model) -> Floats:
        best, live, table = self.best, self.live, self.penalties.table
        targets = best.coefs.copy()
        model.step(live, best.coefs, best.gradients, best.gaps, targets)
        is_whole = self.lengths[live] == 1
        if model.is_fixed:
            extrapolate(live[is_whole], best.coefs, targets, table, self.past, self.counts)
        for fit in live[~is_whole]:
            targets[fit] = best.coefs[fit] + self.lengths[fit] * (targets[fit] - best.coefs[fit])
        return targets[live]
