"""The lasso and the elastic net:

    minimise  RSS/(2n) + alpha·Σ factor_j·(l1_ratio·|b_j| + (1 − l1_ratio)/2·b_j²)

With all of G at hand, one call of the exact solver covers the path. Otherwise `screening` picks
the columns, and each batch goes to the inner solver that suits its size.
"""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints, Mask
from shrinkage.kernels.optimality import GRADIENT_NOISE, PROJECTED, ColumnPenalties
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import outgrew_lazy_route
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path, stack_paths, with_steps
from shrinkage.solvers.active_set import ActiveSet, solve_exactly
from shrinkage.solvers.convergence import (
    DESCENT_COLUMNS,
    DESCENT_TOLERANCE,
    EXACT_TOLERANCE,
    MAX_ITER,
    misses,
)
from shrinkage.solvers.descent import CoordinateDescent
from shrinkage.solvers.dual_newton import flat_columns, solve_in_dual
from shrinkage.solvers.penalty import (
    Penalty,
    effective_df,
    gaps_of,
    resting_point,
    unpenalised,
)
from shrinkage.solvers.ridge import ridge_path
from shrinkage.solvers.screening import Solutions, screen, with_waypoints
from shrinkage.solvers.task import Task

Start = tuple[float, Floats]  # an alpha, and its coefficients in the columns' own units

# Sparse working sets beyond the first size go to coordinate descent. If that stalls on correlated
# columns, sets up to the second size come back to the exact solver.
_EXACT_COLUMNS = 600
_RESCUED_COLUMNS = 4000
_PATIENCE = 40
# With this many active columns for each row, the n × n dual is the smaller problem.
_DUAL_FROM = 2.5
_WAYPOINT_TOLERANCE = 1e-4
# Mending factors at every step. A path that would need more operations reports its gaps instead.
_MOST_MENDING = 1e8
_BLINDING = 1e-8


def largest_alpha(gram: Gram, penalty: Penalty) -> float:
    """The smallest alpha at which every penalised coefficient is at rest.

    Ridge has no such alpha, and gets that of a thousandth of L1. It is 1 if no alpha matters.
    """
    penalties = replace(penalty, l1_ratio=1.0).per_column(gram)
    gradient, coefs = gram.xy, resting_point(penalties.lower, penalties.upper)
    free = unpenalised(penalties)
    involved = np.flatnonzero(free | (coefs != 0))
    if len(involved):
        held = penalties._replace(
            lower=np.where(free, penalties.lower, coefs),
            upper=np.where(free, penalties.upper, coefs),
        )
        task = Task(held.take(involved), np.zeros(1), coefs[involved], gram.yy, MAX_ITER)
        null = solve_exactly(task, gram.block(involved), gram.xy[involved], gram.max_rank)[0]
        gradient = gradient - gram.multiply(null, involved)[0]
        # If those columns fit y perfectly, what is left of the gradient is rounding.
        noise = PROJECTED * GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(null).sum())
        saturated = np.count_nonzero(null[0, free[involved]]) >= gram.max_rank
        if (saturated and not penalty.is_bounded) or np.abs(gradient).max() <= noise:
            return 1.0
    movable = (penalties.l1 > 0) & np.where(
        gradient > 0, coefs < penalties.upper, coefs > penalties.lower
    )
    alpha = np.max(np.abs(gradient[movable]) / penalties.l1[movable], initial=0.0)
    return float(alpha / (penalty.l1_ratio or 1e-3)) or 1.0


@dataclass(frozen=True, eq=False)
class ElasticNetSolver:
    """One single-target problem, ready to be solved at any alphas.

    Attributes:
        tol: The duality gap at which coordinate descent stops; None for the defaults. The other
            solvers are exact whatever it is.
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
        parts = [self._mended(self._sparse_path(falling[:n_sparse], warm))] if n_sparse else []
        if len(smooth := falling[n_sparse:]):
            totals = smooth * self.gram.weight / self.penalty.y_scale
            ridge = ridge_path(self.gram, totals, replace(self.penalty, y_scale=1.0))
            parts.append(replace(ridge, alphas=smooth, solver=self))
        path = stack_paths(parts)
        return path if (order[1:] > order[:-1]).all() else path.take(np.argsort(order))

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        self.gram.require_unchanged()
        penalties = self.penalty.per_column(self.gram)
        steps = zip(path.alphas, path.values, strict=True)
        return np.array([effective_df(self.gram, penalties, a, path.columns, v) for a, v in steps])

    def _sparse_path(self, wanted: Floats, warm: Start | None) -> Path:
        gram, penalties = self.gram, self.penalty.per_column(self.gram)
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

        whole = Solutions.joined(batches)
        keep = slice(None) if len(alphas) == len(wanted) else is_wanted
        return gram.path(
            whole.columns,
            whole.coefs[keep],
            whole.losses[keep],
            alphas=wanted,
            gaps=whole.gaps[keep],
            iterations=whole.rounds[keep],
            solver=self,
        )

    def _mended(self, path: Path) -> Path:
        """Where G lacks the digits for a step, solve it again from the rows, as single groups."""
        gram, tol = self.gram, self.tol and max(self.tol, EXACT_TOLERANCE)
        # The gap is itself rounding where the fit is a small difference of huge terms.
        doubt = np.square(path.values * gram.scales[path.columns]).sum(axis=1) * EPSILON
        blind = doubt > _BLINDING * gram.yy
        missed = (blind | misses(path, tol)) & (path.iterations < self.max_iter)
        if not missed.any() or not gram.may_reread or self.penalty.is_bounded:
            return path
        size = len(path.columns)
        if missed.sum() * size**2 * (size + 50) > _MOST_MENDING and len(path) > 1:
            return path
        # Most fits never need these kernels, so they should not wait for them.
        from shrinkage.solvers.groups.driver import grouped_path
        from shrinkage.solvers.groups.grouping import Grouping

        grouping = Grouping(gram, list(np.arange(gram.n_columns)[:, None]), self.penalty)
        if not len(grouping.members):
            return path
        again = grouped_path(grouping, path.alphas[missed], tol, self.max_iter)
        better = again.gaps < np.maximum(path.gaps, blind * doubt / gram.yy)[missed]
        return with_steps(path, np.flatnonzero(missed)[better], again, np.flatnonzero(better))

    def _task(self, penalties: ColumnPenalties, alphas: Floats, start: Floats) -> Task:
        return Task(penalties, alphas, start, float(self.gram.yy), self.max_iter)

    def _solve_whole(self, task: Task) -> Solutions:
        gram = self.gram.full()
        coefs, rounds = solve_exactly(task, gram.matrix, gram.xy, gram.max_rank)
        gradients = gram.xy - gram.multiply(coefs)
        losses = np.maximum(gram.yy - np.einsum("sj,sj->s", coefs, gram.xy + gradients), 0.0)
        gaps = gaps_of(coefs, gradients, losses, task.alphas, task.penalties, gram.yy)
        return Solutions(np.arange(gram.n_columns), coefs, losses, gaps, rounds)

    def _solve_batch(
        self,
        working: WorkingSet,
        task: Task,
        is_wanted: Mask,
        exact: ActiveSet,
        descent: CoordinateDescent,
    ) -> tuple[Solutions, Floats]:
        gram, size = working.gram, len(working)
        y, active = gram.y, np.count_nonzero(task.start)
        tolerance = self.tol or (
            DESCENT_TOLERANCE if active > 1.2 * DESCENT_COLUMNS else EXACT_TOLERANCE
        )
        tolerances = (
            np.where(is_wanted, tolerance, max(tolerance, _WAYPOINT_TOLERANCE)) * gram.yy / 2
        )

        def judged(coefs: Floats, rounds: Ints) -> tuple[Solutions, Floats]:
            residuals = y - working.gathered.combine(coefs)
            losses = np.einsum("si,si->s", residuals, residuals)
            gradients = working.gathered.correlate(residuals)
            gaps = gaps_of(coefs, gradients, losses, task.alphas, task.penalties, gram.yy)
            return Solutions(working.columns, coefs, losses, gaps, rounds), residuals

        can_rescue = size <= _RESCUED_COLUMNS
        attempt = replace(task, max_iter=min(task.max_iter, _PATIENCE)) if can_rescue else task
        result = None
        if gram.is_sparse and (size > _EXACT_COLUMNS or not is_wanted.any()):
            columns = working.gathered.compressed()
            result = judged(*descent.solve(attempt, columns, working.columns, y, 0.99 * tolerances))
        elif active - np.count_nonzero(task.start[flat_columns(task)]) > _DUAL_FROM * gram.n_rows:
            result = judged(*solve_in_dual(attempt, working.gathered.dense(), y))
        if result is not None and (not can_rescue or (result[0].gaps <= tolerances).all()):
            return result
        require_memory(
            4.0 * size**2, f"An exact fit with {size:,} columns in play", "Use a larger alpha."
        )
        return judged(
            *exact.solve(task, working.matrix(), gram.xy[working.columns], working.columns)
        )
