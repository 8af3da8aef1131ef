"""MCP and SCAD for squared loss. A zero stays zero by the lasso's rule, so its screening serves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.concave import Quadratic
from shrinkage.kernels.concave_penalty import ConcavePenalties
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import outgrew_lazy_route
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers.concave.penalty import Concavity, Route, minima, route_to
from shrinkage.solvers.elastic_net import ElasticNetSolver, largest_alpha
from shrinkage.solvers.screening import Solutions, path_through, screen

NAME = "concave active set"
# The minimum jumps about, so the columns of many alphas ahead cannot be guessed.
_BATCH = 4
_STRIDE = 4.0
# Every better minimum brings new violators, so searching in each attempt would double their number.
_SEARCHED_ATTEMPTS = 2


@dataclass(frozen=True, eq=False)
class ConcaveSolver:
    """One single-target problem, ready to be solved at any alphas.

    Attributes:
        convex: The elastic net that is bent.
        through: Alphas to pass on the way, so that a fit lands on the minimum that their path has.
    """

    convex: ElasticNetSolver
    concavity: Concavity
    through: Floats

    def path(self, wanted: Floats) -> Path:
        """The solutions, in the order of `wanted`."""
        gram, penalty = self.convex.gram, self.convex.penalty
        straight = penalty.per_column(gram)
        penalties = self.concavity.applied(np.array(straight), gram.penalty_scales)
        route = route_to(wanted, largest_alpha(gram, penalty), self.through, _STRIDE)
        alphas, needed = route.alphas, route.places.max() + 1
        start, done = np.zeros(gram.n_columns), 0
        batches: list[Solutions] = []
        if isinstance(gram, LazyGram):
            for batch in self._screened(gram, straight, penalties, route):
                batches.append(batch)
                if (done := done + len(batch.coefs)) >= needed:
                    break
        if done < needed:
            if batches:
                start[batches[-1].columns] = batches[-1].coefs[-1]
            matrix, columns = gram.full().matrix, np.arange(gram.n_columns)
            batches.append(
                self._solve(matrix, columns, penalties, route, slice(done, needed), start)
            )
        is_wanted = np.zeros(max(done, needed), dtype=bool)
        is_wanted[route.places] = True
        path = path_through(gram, batches, alphas[: len(is_wanted)], is_wanted)
        return replace(path.take(is_wanted.cumsum()[route.places] - 1), known_df=None, solver=self)

    def solve(self, alphas: Floats) -> Path:
        self.convex.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        return self.convex.degrees_of_freedom(path)

    def _solve(
        self,
        matrix: Floats,
        columns: Ints,
        penalties: ConcavePenalties,
        route: Route,
        steps: slice,
        start: Floats,
    ) -> Solutions:
        gram, size = self.convex.gram, len(columns)
        loss = Quadratic(matrix, gram.xy[columns], float(np.sqrt(gram.yy)))
        own = route.alphas[steps], route.searches[steps], start, self.convex.max_iter
        coefs, status = minima(loss, penalties, *own)
        losses = gram.yy - np.einsum("sj,sj->s", coefs, 2 * loss.xy - coefs @ matrix[:size, :size])
        # A path reports its gaps as shares of the null objective, which these are already.
        rounds, gaps = status[:, 0].astype(np.int64), status[:, 1] * gram.yy / 2
        return Solutions(columns, coefs, losses, gaps, rounds, [NAME] * len(gaps))

    def _screened(
        self, gram: LazyGram, straight: ColumnPenalties, penalties: ConcavePenalties, route: Route
    ) -> Iterator[Solutions]:
        """Batches along the whole route, so that any fit has the working sets that its path has."""
        attempts = np.zeros((len(route.alphas), 1), dtype=np.int64)

        def inner(working: WorkingSet, steps: slice, start: Floats) -> tuple[Solutions, Floats]:
            size, columns = len(working), working.columns
            require_memory(
                4.0 * size**2, f"A fit with {size:,} columns in play", "Use a larger alpha."
            )
            attempts[steps] += 1
            own = route._replace(searches=route.searches * (attempts <= _SEARCHED_ATTEMPTS))
            batch = self._solve(
                working.matrix(), columns, penalties.take(columns), own, steps, start
            )
            residuals = gram.y - working.gathered.combine(batch.coefs)
            return replace(batch, losses=np.einsum("si,si->s", residuals, residuals)), residuals

        start, give_up = np.zeros(gram.n_columns), partial(outgrew_lazy_route, gram.source)
        return screen(gram, straight, route.alphas, start, inner, give_up, route.is_stop, _BATCH)
