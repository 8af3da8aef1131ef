"""The lasso and the elastic net:

    minimise  RSS/(2n) + alpha·Σ factor_j·(l1_ratio·|b_j| + (1 − l1_ratio)/2·b_j²)

With all of G at hand, one call of the exact solver covers the path. Otherwise `screening` picks
the columns, and each batch goes to the inner solver that suits its size.
"""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.choose import strategy
from shrinkage.kernels.optimality import GRADIENT_NOISE, PROJECTED, ColumnPenalties
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import outgrew_lazy_route
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers import convergence
from shrinkage.solvers.active_set import ActiveSet, solve_exactly
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.descent import CoordinateDescent
from shrinkage.solvers.dual_newton import flat_columns, solve_in_dual
from shrinkage.solvers.interpolation import sparingly
from shrinkage.solvers.mending import mended
from shrinkage.solvers.penalty import Penalty, effective_df, gaps_of, resting_point, unpenalised
from shrinkage.solvers.ridge import ridge_path
from shrinkage.solvers.screening import Solutions, path_through, screen, with_waypoints
from shrinkage.solvers.task import Task
from shrinkage.solvers.verifier import ByColumn
from shrinkage.stacking import in_given_order, stack_paths

Start = tuple[float, Floats]  # an alpha, and its coefficients in the columns' own units

_WAYPOINT_TOLERANCE = 1e-4


def largest_alpha(gram: Gram, penalty: Penalty) -> float:
    """The smallest alpha at which every penalised coefficient is at rest.

    Ridge has no such alpha, and gets that of a thousandth of L1. It is 1 if no alpha matters.
    """
    penalties = replace(penalty, l1_ratio=1.0).per_column(gram)
    gradient, coefs = gram.xy, resting_point(penalties.lower, penalties.upper)
    free = unpenalised(penalties)
    involved = np.flatnonzero(free | (coefs != 0))
    if len(involved):
        lower, upper = (np.where(free, side, coefs) for side in (penalties.lower, penalties.upper))
        held = penalties._replace(lower=lower, upper=upper)
        task = Task(held.take(involved), np.zeros(1), coefs[involved], gram.yy, MAX_ITER)
        null = solve_exactly(task, gram.block(involved), gram.xy[involved], gram.max_rank)[0]
        gradient = gradient - gram.multiply(null, involved)[0]
        # If those columns fit y perfectly, what is left of the gradient is rounding.
        noise = PROJECTED * GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(null).sum())
        saturated = np.count_nonzero(null[0, free[involved]]) >= gram.max_rank
        if (saturated and not penalty.is_bounded) or np.abs(gradient).max() <= noise:
            return 1.0
    has_room = np.where(gradient > 0, coefs < penalties.upper, coefs > penalties.lower)
    movable = has_room & (penalties.l1 > 0)
    alpha = np.max(np.abs(gradient[movable]) / penalties.l1[movable], initial=0.0)
    return float(alpha / (penalty.l1_ratio or 1e-3)) or 1.0


@dataclass(frozen=True, eq=False)
class ElasticNetSolver:
    """One single-target problem, ready to be solved at any alphas.

    Attributes:
        tol: The duality gap to accept; None for the defaults. Coordinate descent stops there, and
            a long path over many columns interpolates some of its steps.
    """

    gram: Gram
    penalty: Penalty
    tol: float | None = None
    max_iter: int = MAX_ITER

    def path(self, alphas: Floats, warm: Start | None = None) -> Path:
        """The solutions, in the order of `alphas`, starting from `warm`."""
        order = np.argsort(-alphas, kind="stable")
        falling = alphas[order]
        n_sparse = int(np.count_nonzero(falling * self.penalty.l1_ratio))
        if n_sparse < len(alphas) and self.penalty.is_bounded:
            n_sparse = len(alphas)
        parts = [self._sparse_path(falling[:n_sparse], warm)] if n_sparse else []
        if len(smooth := falling[n_sparse:]):
            totals = smooth * self.gram.weight / self.penalty.y_scale
            ridge = ridge_path(self.gram, totals, replace(self.penalty, y_scale=1.0))
            parts.append(replace(ridge, alphas=smooth, solver=self))
        path = stack_paths(parts)
        return in_given_order(path, order)

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        self.gram.require_unchanged()
        penalties = self.penalty.per_column(self.gram)
        steps = zip(path.alphas, path.values, strict=True)
        return np.array([effective_df(self.gram, penalties, a, path.columns, v) for a, v in steps])

    def _sparse_path(self, falling: Floats, warm: Start | None) -> Path:
        gram, penalties = self.gram, self.penalty.per_column(self.gram)
        if not self.tol:
            return self._solve_each(penalties, falling, warm)

        def solve(alphas: Floats, tol: float | None) -> Path:
            return replace(self, tol=tol)._solve_each(penalties, alphas, warm)

        def gaps(
            columns: Ints, coefs: Floats, gradients: Floats, losses: Floats, at: Floats
        ) -> Floats:
            own = penalties.take(columns)
            return gaps_of(coefs[:, 0], gradients[:, 0], losses[:, 0], at, own, gram.yy)

        path = sparingly(gram, falling, self.tol, solve, ByColumn(penalties), gaps)
        return replace(path, known_df=None, solver=self)

    def _solve_each(self, penalties: ColumnPenalties, wanted: Floats, warm: Start | None) -> Path:
        gram = self.gram
        start: Floats = np.zeros(gram.n_columns)
        if warm is None:
            penalised = penalties.l1 > 0
            first = float((np.abs(gram.xy[penalised]) / penalties.l1[penalised]).max(initial=0.0))
        else:
            first, start = warm[0], warm[1] * gram.scales
        start = np.minimum(np.maximum(start, penalties.lower), penalties.upper)
        alphas, is_wanted = with_waypoints(first, wanted)

        batches: list[Solutions] = []
        if isinstance(gram, LazyGram):
            exact, descent = ActiveSet(gram.max_rank), CoordinateDescent(gram.n_columns)
            batches += screen(
                gram,
                penalties,
                alphas,
                start,
                lambda working, steps, coefs: self._solve_batch(
                    working,
                    self._task(penalties.take(working.columns), alphas[steps], coefs),
                    is_wanted[steps],
                    exact,
                    descent,
                ),
                lambda size: outgrew_lazy_route(gram.source, size),
                is_wanted,
            )
        done = sum(len(batch.coefs) for batch in batches)
        if done < len(alphas):
            if batches:
                start = np.zeros(gram.n_columns)
                start[batches[-1].columns] = batches[-1].coefs[-1]
            batches.append(self._solve_whole(self._task(penalties, alphas[done:], start)))

        path = path_through(gram, batches, alphas, is_wanted, self)
        return mended(gram, self.penalty, path, self.tol, self.max_iter)

    def _task(self, penalties: ColumnPenalties, alphas: Floats, start: Floats) -> Task:
        return Task(penalties, alphas, start, float(self.gram.yy), self.max_iter)

    def _solve_whole(self, task: Task) -> Solutions:
        gram = self.gram.full()
        coefs, rounds = solve_exactly(task, gram.matrix, gram.xy, gram.max_rank)
        gradients = gram.xy - gram.multiply(coefs)
        losses = np.maximum(gram.yy - np.einsum("sj,sj->s", coefs, gram.xy + gradients), 0.0)
        gaps = gaps_of(coefs, gradients, losses, task.alphas, task.penalties, gram.yy)
        return Solutions(
            np.arange(gram.n_columns), coefs, losses, gaps, rounds, ["active set"] * len(gaps)
        )

    def _solve_batch(
        self,
        working: WorkingSet,
        task: Task,
        is_wanted: Mask,
        exact: ActiveSet,
        descent: CoordinateDescent,
    ) -> tuple[Solutions, Floats]:
        gram, size, rules = working.gram, len(working), strategy()
        y, columns, gathered = gram.y, working.columns, working.gathered
        tolerance = self.tol or convergence.default_tolerance(int(np.count_nonzero(task.start)))
        tolerances = np.where(is_wanted, tolerance, max(tolerance, _WAYPOINT_TOLERANCE))
        tolerances *= gram.yy / 2

        def solve(name: str, task: Task) -> tuple[Solutions, Floats]:
            if name == "coordinate descent":
                found = descent.solve(task, gathered.compressed(), columns, y, 0.99 * tolerances)
            elif name == "dual Newton":
                found = solve_in_dual(task, gathered.dense(), y)
            else:
                purpose = f"An exact fit with {size:,} columns in play"
                require_memory(4.0 * size**2, purpose, "Use a larger alpha.")
                found = exact.solve(task, working.matrix(), gram.xy[columns], columns)
            coefs, rounds = found
            residuals = y - gathered.combine(coefs)
            losses = np.einsum("si,si->s", residuals, residuals)
            gradients = gathered.correlate(residuals)
            gaps = gaps_of(coefs, gradients, losses, task.alphas, task.penalties, gram.yy)
            return Solutions(columns, coefs, losses, gaps, rounds, [name] * len(gaps)), residuals

        name = "active set"
        if gram.is_sparse and (size > rules.exact_columns or not is_wanted.any()):
            name = "coordinate descent"
        elif np.count_nonzero(task.start[~flat_columns(task)]) > rules.dual_from * gram.n_rows:
            name = "dual Newton"
        name = rules.pick(name, "active set", "coordinate descent", "dual Newton")
        if name == "active set" or rules.solver or size > rules.rescued_columns:
            return solve(name, task)
        attempt = solve(name, replace(task, max_iter=min(task.max_iter, rules.patience)))
        return attempt if (attempt[0].gaps <= tolerances).all() else solve("active set", task)
