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
from shrinkage.kernels.glm.progress import (
    ERROR,
    LENGTH,
    ROUNDS,
    STEPS,
    is_outdated,
    keep_improvements,
    next_trials,
    unfinished,
)
from shrinkage.kernels.glm.rounds import newton_rounds
from shrinkage.solvers.glm.hessian import HessianModel
from shrinkage.solvers.glm.loss import Evaluation, Loss
from shrinkage.solvers.glm.models import model_for
from shrinkage.solvers.glm.penalties import FitPenalties
from shrinkage.threads import check_stop, stop_flag

_MEMORY = 6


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
        self.state = best.coefs, best.losses, best.gradients, best.decrements, best.gaps
        count, width = best.coefs.shape
        self.status, self.past = np.zeros((ROUNDS + 1, count)), np.empty((count, 2, _MEMORY, width))
        self.status[:LENGTH] = np.inf

    def run(self, guesses: Floats | None, tol: float, max_iter: int) -> None:
        best, status, live = self.best, self.status, np.arange(len(self.best.coefs))
        self._consider(live, best.coefs, Evaluation(best.losses, best.gradients, best.decrements))
        if guesses is not None and status[ERROR].max() > tol:
            self._consider(live, np.ascontiguousarray(guesses), self.loss.evaluate(guesses))
        status[LENGTH], n_models = 1.0, 0
        while len(live := unfinished(status, tol, max_iter)):
            n_models += 1
            # If renewals keep failing to help, extrapolation gets longer runs instead.
            self._run_model(live, -(n_models // 8), tol, max_iter)
        best.rounds[:] = status[ROUNDS]

    def _run_model(self, live: Ints, age: int, tol: float, max_iter: int) -> None:
        """Make a model about the middle fit, and step with it until it is outdated."""
        best, status = self.best, self.status
        middle = live[len(live) // 2]
        model = model_for(self.loss, self.penalties, best.coefs[middle], status[ROUNDS, middle])
        prices, status[STEPS] = model.price(np.arange(len(live) + 1)), 0
        if isinstance(model, HessianModel) and (dense := self.loss.as_dense(len(live))):
            own = self.state, self.past, status, tol, max_iter, stop_flag()
            newton_rounds(dense, model.arrays, prices, age, *own)
            check_stop()
            return
        while True:
            check_stop()
            targets = best.coefs.copy()
            model.step(live, best.coefs, best.gradients, best.gaps, targets)
            if not model.is_fixed:
                status[STEPS] = 0
            trials = next_trials(live, best.coefs, targets, self.penalties.table, self.past, status)
            self._consider(live, trials, self.loss.evaluate(trials))
            live, age = unfinished(status, tol, max_iter), age + 1
            if not len(live) or is_outdated(live, status, tol, prices[len(live)], age):
                return

    def _consider(self, live: Ints, trials: Floats, found: Evaluation) -> None:
        assessed, radius = self.penalties.assess(live, trials, found), self.penalties.radius
        keep_improvements(live, trials, tuple(found), assessed, radius, self.state, self.status)
