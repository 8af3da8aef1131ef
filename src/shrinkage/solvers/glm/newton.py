"""The proximal Newton loop, for every family, penalty and kind of storage.

Several fits, such as those of neighbouring alphas, move side by side. They share each pass over the
rows, and one quadratic model of the loss. The gradients are exact, so an outdated model only slows
the steps. Anderson's extrapolation makes up for most of that, and the model is renewed when a new
one would cost less than the steps that it saves. A step that raises the objective is shortened.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.glm.progress import (
    ERROR,
    IDLE,
    LENGTH,
    STEPS,
    keep_improvements,
    next_trials,
)
from shrinkage.solvers.glm.loss import Evaluation, Loss
from shrinkage.solvers.glm.models import QuadraticModel, model_for
from shrinkage.solvers.glm.penalties import FitPenalties
from shrinkage.threads import check_stop

_MEMORY = 6
# A fit is given up after this many rounds in which neither its objective nor its gap has fallen.
_PATIENCE = 40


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
        self.status, self.past = np.zeros((6, count)), np.empty((count, 2, _MEMORY, width))
        self.status[:LENGTH] = np.inf
        self.model: QuadraticModel | None = None
        self.n_models = self.age = 0  # The age is the rounds since the last was made.
        best.rounds[:] = 0

    def run(self, guesses: Floats | None, tol: float, max_iter: int) -> None:
        best, status, errors = self.best, self.status, self.status[ERROR]
        self._consider(best.coefs, Evaluation(best.losses, best.gradients, best.decrements))
        if guesses is not None and errors.max() > tol:
            self._consider(np.ascontiguousarray(guesses), self.loss.evaluate(guesses))
        status[LENGTH], worst = 1.0, np.inf
        for _ in range(max_iter):
            check_stop()
            self.live = live = ((errors > tol) & (status[IDLE] < _PATIENCE)).nonzero()[0]
            if not len(live):
                break
            before, worst = worst, float(errors[live].max())
            model, targets = self._current_model(before, worst, tol), best.coefs.copy()
            model.step(live, best.coefs, best.gradients, best.gaps, targets)
            if not model.is_fixed:
                status[STEPS] = 0
            trials = next_trials(live, best.coefs, targets, self.penalties.table, self.past, status)
            self._consider(trials, self.loss.evaluate(trials))
            best.rounds[live] += 1

    def _consider(self, trials: Floats, found: Evaluation) -> None:
        best, live, penalties = self.best, self.live, self.penalties
        state = best.coefs, best.losses, best.gradients, best.decrements, best.gaps
        assessed = penalties.assess(live, trials, found)
        keep_improvements(
            live, trials, tuple(found), assessed, penalties.radius, state, self.status
        )

    def _current_model(self, before: float, error: float, tol: float) -> QuadraticModel:
        """Renew the model if, at the rate at which the error last fell, that would save work."""
        self.age += 1
        if self.model is not None:
            # A new model is exact for one fit, but no nearer to those on either side of it.
            price, is_shared = self.model.price(len(self.live)), len(self.live) > 2
            # If renewals keep failing to help, extrapolation gets longer runs instead.
            least_age = price / 2 + 3 * is_shared + self.n_models // 8
            rounds_left = math.inf
            if error < before:
                rounds_left = math.log(error / max(tol, 1e-16)) / math.log(before / error + 1e-9)
            if rounds_left <= price + 3 + 4 * is_shared or self.age < least_age:
                return self.model
        self.model = None  # This frees its memory first.
        middle = self.live[len(self.live) // 2]
        self.model = model_for(self.loss, self.penalties, self.best.coefs[middle])
        self.age = self.status[STEPS] = 0
        self.n_models += 1
        return self.model
