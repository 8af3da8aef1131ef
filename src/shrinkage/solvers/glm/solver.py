"""The elastic net and the group lasso for any family, and the fit without a penalty."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy, using
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.problem import factorable_side
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE, MAX_ITER, missed_gap
from shrinkage.solvers.glm.newton import Iterates, minimise
from shrinkage.solvers.glm.null import START_TOLERANCE, null_model
from shrinkage.solvers.glm.objective import Objective
from shrinkage.solvers.glm.penalties import L1, L2, LOWER, UPPER, FitPenalties
from shrinkage.solvers.glm.row_space import solve_in_row_space
from shrinkage.solvers.glm.separation import diverging_columns, newton_step, separation_error
from shrinkage.solvers.glm.walk import AlphaWalk
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.penalty import Penalty, resting_point
from shrinkage.stacking import in_given_order, stack_paths

#: A path of classes may end once this share of the null deviance is left.
SATURATED = 1e-3


@dataclass(frozen=True, eq=False)
class GlmSolver:
    """One training set under its source's family, ready to be solved at any alphas.

    Unpenalised columns that separate the rows of a final fit raise `SeparationError`.

    Attributes:
        tol: The duality gap to reach, as a share of the null objective; None for the defaults.
        groups: For the group lasso, which has no bounds. A group spans all the classes.
    """

    data: TrainingSet
    penalty: Penalty
    tol: float | None = None
    max_iter: int = MAX_ITER
    groups: Sequence[Ints] | None = None

    # Before Python 3.12, `cached_property` would make the folds' threads wait for each other.
    _memo: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def objective(self) -> Objective:
        if "objective" not in self._memo:
            self._memo["objective"] = Objective.of(null_model(self.data), self.penalty, self.groups)
        return self._memo["objective"]

    def largest_alpha(self) -> float:
        """As for squared loss: where the last penalised coefficient comes to rest."""
        lasso = self if self.penalty.l1_ratio else replace(self, penalty=self._as_lasso)
        return lasso._first_alpha / (1.0 if self.penalty.l1_ratio else 1e-3) or 1.0

    def path(self, alphas: Floats, may_end: bool = False) -> Path:
        """The solutions, in the order of `alphas`.

        Args:
            may_end: Leave out the steps after one that all but separates the classes. The alphas
                must be falling.
        """
        path, rules = self._path(alphas, may_end), strategy()
        is_slow = path.iterations.max() > rules.patience and missed_gap(path, self.tol)
        has_factor = self.objective.null.size <= min(rules.exact_columns, rules.hessian_variables)
        if self.penalty.l1_ratio or has_factor or not is_slow or rules.solver:
            return path
        # L-BFGS crawls where curvatures differ enormously, so a large factor is now worth its cost.
        size = rules.rescued_columns
        with using(exact_columns=size, hessian_variables=size, factored_side=size):
            return self._path(alphas, may_end)

    def _path(self, alphas: Floats, may_end: bool) -> Path:
        order = np.argsort(-alphas, kind="stable")
        positive, parts = alphas[order][: np.count_nonzero(alphas)], []
        objective, done = self.objective, 0
        batches: Iterable[tuple[Ints, Iterates]] = ()
        if len(positive):
            walk = AlphaWalk(objective, self.rest, self._first_alpha, self.tol, self.max_iter)
            batches = walk.batches(positive, self._guesses(positive))
        for variables, fits in batches:
            parts.append((variables, fits))
            done += len(fits.coefs)
            ends = np.flatnonzero(fits.losses < SATURATED * objective.null.point.losses)
            if may_end and len(ends) and self.data.problem.family.is_classifier:
                path = objective.path(parts, positive[:done], self)
                return path.take(slice(done - len(fits.coefs) + ends[0] + 1))
        paths = [objective.path(parts, positive, self)] if parts else []
        if n_zeros := len(alphas) - len(positive):
            paths += [replace(self._without_penalty().at_rest(), solver=self)] * n_zeros
        path = stack_paths(paths)
        return in_given_order(path, order)

    def solve(self, alphas: Floats) -> Path:
        self.data.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        free = self._without_penalty() if not path.alphas.all() else self
        steps = zip(path.alphas, map(path.take, range(len(path))), strict=True)
        return np.array([(self if a else free).objective.effective_df(one) for a, one in steps])

    def at_rest(self) -> Path:
        """The fit of the unpenalised columns alone, as one step whose alpha is zero."""
        return self._as_path(self.rest)

    def _as_path(self, point: Iterates) -> Path:
        return self.objective.path([(np.arange(point.coefs.size), point)], np.zeros(1), self)

    @property
    def _as_lasso(self) -> Penalty:
        return replace(self.penalty, l1_ratio=1.0)

    @property
    def _first_alpha(self) -> float:
        rest = self.rest
        return float(self.objective.thresholds(rest.gradients, rest.coefs).max(initial=0.0))

    @property
    def rest(self) -> Iterates:
        """The solution at an infinite alpha, over all the variables."""
        if "rest" not in self._memo:
            self._memo["rest"] = self._fit_unpenalised()
        return self._memo["rest"]

    def _fit_unpenalised(self) -> Iterates:
        null, table = self.objective.null, self.objective.table.copy()
        rest, penalised = resting_point(table[LOWER], table[UPPER]), table[L1] + table[L2] > 0
        table[LOWER:, penalised], table[:LOWER] = rest[penalised], 0.0
        used = (table[LOWER] < table[UPPER]) | (rest != 0)
        used[null.intercepts] = True
        if np.count_nonzero(used) == len(null.intercepts):
            return null.point
        variables = np.flatnonzero(used)
        loss, point = null.loss(variables), null.point.take([0], variables)
        if rest.any():
            coefs = point.coefs + rest[variables]
            point = Iterates.at(coefs, loss.evaluate(coefs))
        penalties = FitPenalties(np.zeros(1), table[None, :, variables].copy(), null.radius)
        tol = START_TOLERANCE if penalised.any() else min(self.tol or 1.0, EXACT_TOLERANCE)
        minimise(loss, penalties, point, None, tol, self.max_iter)
        if self.data.is_final and point.gaps[0] <= EXACT_TOLERANCE:
            bounds, coefs = table[LOWER:, variables], point.coefs[0]
            step = newton_step(loss, bounds, coefs, point.gradients[0])
            if len(columns := diverging_columns(loss, bounds, coefs, step)):
                path = self._as_path(null.padded(variables, point))
                raise separation_error(self.data.gram.source, columns, path)
            if not penalised.any():  # The step is at hand, and doubles the correct digits.
                coefs[:] = (coefs + step).clip(*bounds)
        return null.completed(loss, point) if penalised.any() else null.padded(variables, point)

    def _guesses(self, alphas: Floats) -> Floats | None:
        """Ridge on wide data is solved on a smaller problem, and only checked on this one."""
        gram, penalty = self.data.gram, self.penalty
        widest = min(2 * gram.n_rows, strategy().rescued_columns)
        is_wide = factorable_side(gram) == "rows" and gram.n_columns > widest
        if penalty.l1_ratio or penalty.is_bounded or self.groups is not None or not is_wide:
            return None
        assert isinstance(gram, LazyGram)
        tol = (self.tol or EXACT_TOLERANCE) / 10
        coefs = solve_in_row_space(
            gram,
            penalty.per_column(gram),
            lambda data, ridge: GlmSolver(data, ridge, tol, self.max_iter).path(alphas),
        )
        return self.objective.feasible(coefs)

    def _without_penalty(self) -> "GlmSolver":
        gram = self.data.gram
        factors = np.where(
            np.broadcast_to(self.penalty.factors, gram.n_columns) < np.inf, 0, np.inf
        )
        if not self.penalty.is_bounded:  # Of aliased columns the first is kept, as in R.
            factors[qr_factor(gram, np.flatnonzero(factors == 0), self.data.from_rows).aliased] = (
                np.inf
            )
        return replace(self, penalty=replace(self.penalty, factors=factors), groups=None)


def maximum_likelihood(data: TrainingSet, columns: Ints, max_iter: int = MAX_ITER) -> Path:
    """The unpenalised fit of some columns, without those that earlier ones explain."""
    factors = np.full(data.gram.n_columns, np.inf)
    factors[qr_factor(data.gram, columns, data.from_rows).kept] = 0.0
    return GlmSolver(data, Penalty(factors=factors), max_iter=max_iter).at_rest()
