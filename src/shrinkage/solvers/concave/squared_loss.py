"""MCP and SCAD for squared loss. A zero stays zero by the lasso's rule, so its screening serves."""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.concave import ConcavePenalties
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.problem import outgrew_lazy_route
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers.concave.penalty import Concavity, minima, route_to, stationarity
from shrinkage.solvers.elastic_net import ElasticNetSolver, largest_alpha
from shrinkage.solvers.screening import Solutions, path_through, screen

NAME = "concave active set"
# The minimum jumps about, so the columns of many alphas ahead cannot be guessed.
_BATCH = 4
_STRIDE = 2.0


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
        alphas, places = route_to(wanted, largest_alpha(gram, penalty), self.through, _STRIDE)
        start = np.zeros(gram.n_columns)
        batches: list[Solutions] = []
        if isinstance(gram, LazyGram):
            batches += screen(
                gram,
                straight,
                alphas,
                start,
                lambda working, steps, coefs: self._solve_batch(
                    working, penalties.take(working.columns), alphas[steps], coefs
                ),
                lambda size: outgrew_lazy_route(gram.source, size),
                batch_size=_BATCH,
            )
        done = sum(len(batch.coefs) for batch in batches)
        if done < len(alphas):
            if batches:
                start[batches[-1].columns] = batches[-1].coefs[-1]
            whole, columns = gram.full(), np.arange(gram.n_columns)
            batches.append(self._solve(whole.matrix, columns, penalties, alphas[done:], start))
        is_wanted = np.zeros(len(alphas), dtype=bool)
        is_wanted[places] = True
        path = path_through(gram, batches, alphas, is_wanted)
        return replace(path.take(is_wanted.cumsum()[places] - 1), known_df=None, solver=self)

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
        alphas: Floats,
        start: Floats,
    ) -> Solutions:
        gram, size = self.convex.gram, len(columns)
        xy, y_norm = gram.xy[columns], float(np.sqrt(gram.yy))
        coefs, rounds = minima(matrix, xy, y_norm, penalties, alphas, start, self.convex.max_iter)
        gradients = xy - coefs @ matrix[:size, :size]
        losses = gram.yy - np.einsum("sj,sj->s", coefs, xy + gradients)
        # A path reports its gaps as shares of the null objective, which these are already.
        gaps = stationarity(penalties, alphas[:, None], coefs, gradients, y_norm) * gram.yy / 2
        return Solutions(columns, coefs, losses, gaps, rounds, [NAME] * len(gaps))

    def _solve_batch(
        self, working: WorkingSet, penalties: ConcavePenalties, alphas: Floats, start: Floats
    ) -> tuple[Solutions, Floats]:
        size = len(working)
        require_memory(4.0 * size**2, f"A fit with {size:,} columns in play", "Use a larger alpha.")
        batch = self._solve(working.matrix(), working.columns, penalties, alphas, start)
        residuals = working.gram.y - working.gathered.combine(batch.coefs)
        return replace(batch, losses=np.einsum("si,si->s", residuals, residuals)), residuals
