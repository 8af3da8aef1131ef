"""Unpenalised fits of several sets of columns side by side, and the relaxed lasso made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE, MAX_ITER
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.newton import Iterates, minimise
from shrinkage.solvers.glm.null import NullModel
from shrinkage.solvers.glm.penalties import LOWER, UPPER, FitPenalties
from shrinkage.solvers.glm.separation import diverging_columns, largest_moves, newton_step
from shrinkage.solvers.glm.solver import SATURATED, GlmSolver
from shrinkage.stacking import stack_paths

#: How many refits share a model of the loss.
REFITS_AT_ONCE = 8
# Separated rows move at least this far on their way to the tolerance.
_SUSPICIOUS_MOVE = 4.0


def refit(null: NullModel, loss: Loss, free: Mask, starts: Iterates, tol: float) -> None:
    """Improve each of the `starts`, over the variables in its row of `free`. The rest are zero."""
    table = np.zeros((len(free), 4, free.shape[1]))
    table[:, LOWER], table[:, UPPER] = _bounds(free)
    minimise(
        loss, FitPenalties(np.zeros(len(free)), table, null.radius), starts, None, tol, MAX_ITER
    )


def _bounds(free: Mask) -> Floats:
    return np.array([np.where(free, -np.inf, 0.0), np.where(free, np.inf, 0.0)])


@dataclass(frozen=True, eq=False)
class RelaxedGlmSolver:
    """gamma × the selector's fit + (1 − gamma) × the unpenalised fit of the columns that it uses.

    Where those columns separate the rows there is no such fit, and the selector's own stands in.
    With several gammas, the whole path of each follows that of the one before. Gaps are the
    selector's.
    """

    selector: GlmSolver
    gammas: Sequence[float]

    def path(self, alphas: Floats) -> Path:
        objective, penalised = self.selector.objective, self.selector.path(alphas)
        variables = objective.null.variables_of(penalised.columns)
        loss, coefs = objective.null.loss(variables), objective.coefs_of(penalised)[:, variables]
        refits, paths = self._refits(loss, coefs, alphas), []
        for gamma in self.gammas:
            blend = gamma * coefs + (1 - gamma) * refits
            fits = Iterates.at(blend, loss.evaluate(blend))
            paths.append(objective.path([(variables, fits)], alphas, self))
        gaps, rounds = penalised.gaps, penalised.iterations
        return stack_paths([replace(path, gaps=gaps, iterations=rounds) for path in paths])

    def solve(self, alphas: Floats) -> Path:
        self.selector.data.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        """Given the selection, whose own cost is not counted."""
        penalised, (gamma,) = self.selector.solve(path.alphas), self.gammas
        per_column = max(self.selector.objective.null.shape[0] - 1, 1)
        return gamma * penalised.df + (1 - gamma) * per_column * penalised.n_nonzero

    def _refits(self, loss: Loss, coefs: Floats, alphas: Floats) -> Floats:
        null, refits = self.selector.objective.null, coefs.copy()
        used = np.asarray(coefs.reshape(len(coefs), null.shape[0], -1).any(axis=1))
        used[:, 0] = null.gram.scaling.center
        steps_by_support: dict[bytes, list[int]] = {}
        for step in np.argsort(-alphas).tolist():
            steps_by_support.setdefault(used[step].tobytes(), []).append(step)
        groups = list(steps_by_support.values())
        for top in range(0, len(groups), REFITS_AT_ONCE):
            batch = groups[top : top + REFITS_AT_ONCE]
            lasts = [steps[-1] for steps in batch]
            free = np.tile(used[lasts], null.shape[0])
            places, fits, exists = _refit_batch(null, loss.variables, free, coefs[lasts])
            for fit in np.flatnonzero(exists):
                refits[np.array(batch[fit])[:, None], places] = fits.coefs[fit]
            if not exists[-1] and fits.losses[-1] < SATURATED * null.point.losses[0]:
                break  # The larger sets would only separate the rows too.
        return refits


def _refit_batch(
    null: NullModel, variables: Ints, free: Mask, starts: Floats
) -> tuple[Ints, Iterates, Mask]:
    """The places among `variables` that the refits use, the refits, and which of them exist."""
    places = np.flatnonzero(free.any(axis=0) | np.isin(variables, null.intercepts))
    loss, free, starts = null.loss(variables[places]), free[:, places], starts.take(places, axis=1)
    fits = Iterates.at(starts.copy(), loss.evaluate(starts))
    refit(null, loss, free, fits, EXACT_TOLERANCE)
    exists = fits.gaps <= EXACT_TOLERANCE
    if null.gram.source.family.is_classifier:
        exists &= fits.losses > 1e-6 * null.point.losses[0]
    for fit in np.flatnonzero(
        exists & (largest_moves(loss, fits.coefs, starts) > _SUSPICIOUS_MOVE)
    ):
        bounds, coefs = _bounds(free[fit]), fits.coefs[fit]
        step = newton_step(loss, bounds, coefs, fits.gradients[fit])
        exists[fit] = not len(diverging_columns(loss, bounds, coefs, step))
    return places, fits, exists
