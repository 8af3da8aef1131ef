"""MCP and SCAD for any family, by Newton's method on a working set of variables.

Each step minimises the penalty itself plus a quadratic model of the loss. That sum is not convex,
so a part of a bad step may be bad too. A ridge shortens the next step instead, as in Levenberg's
method. Each alpha starts from the last one's minimum, and takes over its Hessian, which secant
updates keep near enough to the truth for most steps.

At the usual gammas, the penalty's negative curvature outweighs the curvature of log loss. A column
then gains from entering well before its gradient reaches alpha, so each fit also tries a detour
through a smaller alpha, before the trials of `kernels/concave_path.py`.
"""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.concave import Quadratic
from shrinkage.kernels.concave_penalty import ConcavePenalties, assess
from shrinkage.kernels.linalg.bfgs import update_hessian
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path
from shrinkage.solvers.concave.penalty import Concavity, minima, route_to
from shrinkage.solvers.convergence import EXACT_TOLERANCE
from shrinkage.solvers.glm.newton import Iterates
from shrinkage.solvers.glm.objective import Objective
from shrinkage.solvers.glm.separation import diverging_columns, newton_step
from shrinkage.solvers.glm.solver import SATURATED, GlmSolver
from shrinkage.solvers.screening import largest

_WAYPOINT_TOLERANCE = 1e-3
_STRIDE = 1.25
_NO_SEARCH = np.zeros((1, 2), dtype=np.int64)
_DETOUR, _TRIAL_STEPS, _MOST_JUMPS = 0.7, 25, 3
_ROUNDING = 1e-13
# The ridge on a step, as a multiple of the distance from stationary: its start and its limits.
_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-6, 1e12


@dataclass(frozen=True, eq=False)
class ConcaveGlmSolver:
    """One problem under a family, ready to be solved at any alphas. See `ConcaveSolver`."""

    convex: GlmSolver
    concavity: Concavity
    through: Floats

    def path(self, wanted: Floats, may_end: bool = False) -> Path:
        """The solutions, in the order of `wanted`. `may_end` is as for `GlmSolver`."""
        convex, objective = self.convex, self.convex.objective
        null, gram = objective.null, objective.null.gram
        penalties = self._penalties()
        first = convex.largest_alpha() * (1 - 1e-9)
        alphas, searches, is_stop, places = route_to(wanted, first, self.through, _STRIDE)
        may_end &= gram.source.family.is_classifier
        whole, working, parts = convex.rest, None, []
        entry_alphas = objective.thresholds(whole.gradients, whole.coefs)[0]
        for step, alpha in enumerate(alphas[: places.max() + 1].tolist()):
            search, is_exact = searches[step], is_stop[step]
            tol = convex.tol or EXACT_TOLERANCE
            tol, rounds = tol if is_exact else max(tol, _WAYPOINT_TOLERANCE), 0
            while True:
                if working is None or working.lacks(entry_alphas, alpha):
                    variables = _variables(objective, whole, entry_alphas)
                    if working and rounds:  # None may leave now, or two sets could take turns.
                        variables = np.union1d(variables, working.loss.variables)
                    working = _DampedNewton(objective, variables, penalties.take(variables), whole)
                elif rounds:
                    break
                steps = working.minimise(alpha / null.unit, tol, convex.max_iter)
                if search[1] and not rounds:
                    steps += working.search(alpha / null.unit, search, tol, convex.max_iter)
                if steps:
                    whole = null.completed(working.loss, working.point)
                    entry_alphas = objective.thresholds(whole.gradients, whole.coefs)[0]
                rounds += max(steps, 1)
            point = working.result(alpha / null.unit, rounds)
            parts.append((working.loss.variables, point))
            if may_end and is_exact and point.losses[0] < SATURATED * null.point.losses[0]:
                # The step that separates the classes stands in for the first wanted one after it.
                places = places[: np.count_nonzero(places < len(parts) - 1) + 1]
                break
        chosen = [parts[min(place, len(parts) - 1)] for place in places]
        return objective.path(chosen, wanted[: len(places)], self)

    def solve(self, alphas: Floats) -> Path:
        self.convex.data.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        return self.convex.degrees_of_freedom(path)

    def diverging(self, step: Path) -> Ints:
        """The columns of a one-step path that have outgrown the penalty, and separate the rows."""
        objective, penalties = self.convex.objective, self._penalties()
        null, (coefs,) = objective.null, objective.coefs_of(step)
        variables = np.union1d(np.flatnonzero(coefs), null.intercepts)
        own, coefs, loss = penalties.take(variables), coefs[variables], null.loss(variables)
        alpha = step.alphas[0] / null.unit
        is_free = (np.abs(coefs) >= alpha * own.reaches) & (alpha * own.l2 == 0)
        bounds = np.where(is_free, [own.lower, own.upper], coefs)
        move = newton_step(loss, bounds, coefs, loss.evaluate(coefs[None]).gradients[0])
        return diverging_columns(loss, bounds, coefs, move)

    def _penalties(self) -> ConcavePenalties:
        """The loss and alpha are divided by `unit`, which must not move the knees and reaches."""
        null = self.convex.objective.null
        scales = np.tile(np.append(1.0, null.gram.penalty_scales), null.shape[0])
        return self.concavity.applied(self.convex.objective.table, scales / np.sqrt(null.unit))


def _variables(objective: Objective, whole: Iterates, entry_alphas: Floats) -> Ints:
    """Those in use or unpenalised, and the others that would enter at the largest alphas."""
    l1, _, lower, upper = objective.table
    chosen = (whole.coefs[0] != 0) | ((l1 == 0) & (lower < upper))
    chosen[objective.null.intercepts] = True
    rules, is_local = strategy(), objective.null.gram.source.is_local
    spare = rules.spare_variables if is_local else rules.unscreened_streamed
    chosen[largest(np.where(chosen, -1.0, entry_alphas), spare + int(chosen.sum()) // 2, -1.0)] = (
        True
    )
    return np.flatnonzero(chosen)


class _DampedNewton:
    """One fit over some of the variables, which starts where `whole` stands."""

    def __init__(
        self, objective: Objective, variables: Ints, penalties: ConcavePenalties, whole: Iterates
    ) -> None:
        size = len(variables)
        require_memory(6.0 * size**2, f"The Hessian of {size:,} coefficients", "Raise alpha.")
        self.loss, self.point = objective.null.loss(variables), whole.take([0], variables)
        self._penalties, self._radius = penalties, objective.null.radius
        self._hessian: Floats | None = None

    def lacks(self, entry_alphas: Floats, alpha: float) -> bool:
        """Whether a variable that would enter at this alpha is missing."""
        entrants = entry_alphas > alpha
        return bool(np.count_nonzero(entrants) > np.count_nonzero(entrants[self.loss.variables]))

    def result(self, alpha: float, rounds: int) -> Iterates:
        """The point, with its distance from stationary as its gap."""
        error = self._assess(alpha, self.point)[1]
        return replace(self.point, gaps=np.array([error]), rounds=np.array([rounds]))

    def minimise(self, alpha: float, tol: float, max_iter: int) -> int:
        """Move `point` until it is within `tol` of stationary, and count the steps."""
        radius, point = self._radius, self.point
        value, error = self._assess(alpha, point)
        damping, steps, slow = _DAMPING, 0, 0
        is_fresh = False
        while error > tol and steps < max_iter and damping < _MOST_DAMPING:
            steps += 1
            slow, is_fresh = (0, True) if self._hessian is None else (slow, is_fresh)
            target = self._target(alpha, point, damping * error, _NO_SEARCH, max_iter)
            trial = Iterates.at(target, self.loss.evaluate(target))
            new_value, new_error = self._assess(alpha, trial)
            rounding = _ROUNDING * (1 + radius**2)
            if new_value < value - rounding or (new_value < value + rounding and new_error < error):
                step, change = target - point.coefs, point.gradients - trial.gradients
                update_hessian(self._hessian, step[0], change[0], 1e-20 * radius**2)
                slow += new_error > 0.3 * error
                point, value, error, is_fresh = trial, new_value, new_error, False
                damping = max(damping / 4, _LEAST_DAMPING)
                if slow > 2 + target.size / 50:
                    self._hessian = None
            elif is_fresh:
                damping *= 10
            else:
                self._hessian = None
        self.point = point
        return steps

    def search(self, alpha: float, trials: Ints, tol: float, max_iter: int) -> int:
        """Look for a better minimum: by a detour, and then by trials on the quadratic model."""
        limit, start = min(max_iter, _TRIAL_STEPS), self.point
        if steps := self.minimise(_DETOUR * alpha, _WAYPOINT_TOLERANCE, limit):
            steps += self.minimise(alpha, tol, limit)
            self._keep_if_better(alpha, start, tol)
        for _ in range(_MOST_JUMPS):
            start, target = self.point, self._target(alpha, self.point, 0.0, trials[None], max_iter)
            if not np.count_nonzero((target != 0) ^ (start.coefs != 0)):
                break
            self.point = Iterates.at(target, self.loss.evaluate(target))
            steps += self.minimise(alpha, tol, limit)
            if not self._keep_if_better(alpha, start, tol):
                break
        return steps

    def _keep_if_better(self, alpha: float, start: Iterates, tol: float) -> bool:
        """Go back to `start` unless `point` is a lower minimum that does not separate the rows."""
        (value, error), null_loss = self._assess(alpha, self.point), self._radius**2 / 2
        gain = self._assess(alpha, start)[0] - value
        is_sound = error <= tol and self.point.losses[0] > SATURATED * null_loss
        if not (is_sound and gain > EXACT_TOLERANCE * null_loss):
            self.point = start
        return self.point is not start

    def _target(
        self, alpha: float, point: Iterates, ridge: float, trials: Ints, max_iter: int
    ) -> Floats:
        """A minimum of the penalty plus the quadratic model around the point."""
        coefs = point.coefs[0]
        if self._hessian is None:
            self._hessian = self.loss.hessian(coefs)
            if self.loss.n_classes > 1:  # Otherwise all the classes could drift together.
                self._hessian.flat[:: len(coefs) + 1] *= 1 + 1e-6
        model = self._hessian.copy()
        model.reshape(-1)[:: len(coefs) + 1] += ridge
        loss = Quadratic(model, point.gradients[0] + model @ coefs, self._radius)
        return minima(loss, self._penalties, np.array([alpha]), trials, coefs, max_iter)[0]

    def _assess(self, alpha: float, point: Iterates) -> tuple[float, float]:
        """The objective, and the distance from stationary."""
        own = point.coefs[0], point.gradients[0], self._radius
        penalty, error = assess(self._penalties, alpha, *own)
        return float(point.losses[0]) + penalty, error
