"""The group lasso, which keeps or drops each group g of p_g columns as a whole:

    minimise  RSS/(2n) + alpha·Σ factor_g·(l1_ratio·√p_g·|b_g| + (1 − l1_ratio)/2·|b_g|²)

With several targets |b_g| spans them all, so groups of one column give the multi-task lasso.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.problem import work_of
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.groups.driver import grouped_path
from shrinkage.solvers.groups.grouping import Grouping
from shrinkage.solvers.groups.newton import divergence
from shrinkage.solvers.interpolation import sparingly
from shrinkage.solvers.penalty import Penalty
from shrinkage.stacking import in_given_order, stack_paths, stack_targets
from shrinkage.threads import parallel_map, thread_count


@dataclass(frozen=True, eq=False)
class GroupSolver:
    """One problem, ready to be solved at any alphas.

    Attributes:
        penalty: Without bounds. A column whose factor is 0 or infinite leaves its group.
        groups: Each column is in exactly one.
        tol: The duality gap to reach; None for the default.
    """

    gram: Gram
    penalty: Penalty
    groups: Sequence[Ints]
    tol: float | None = None
    max_iter: int = MAX_ITER

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping(self.gram, self.groups, self.penalty)

    def path(self, alphas: Floats) -> Path:
        """The solutions, in the order of `alphas`."""
        order = np.argsort(-alphas, kind="stable")
        falling = alphas[order]
        grouped, parts = falling[falling * self.penalty.l1_ratio > 0], []
        if len(grouped):
            parts.append(self._sparse_path(grouped))
        if len(grouped) < len(falling):
            parts.append(self._plain_path(falling[len(grouped) :]))
        path = replace(stack_paths(parts), known_df=None, solver=self)
        return in_given_order(path, order)

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        self.gram.require_unchanged()
        return np.array([self._df(path.take(step)) for step in range(len(path))])

    @property
    def _is_elastic_net(self) -> bool:
        single = len(self.groups) == self.gram.n_columns and len(self.gram.targets) == 1
        return single or not len(self.grouping.members)

    def _sparse_path(self, falling: Floats) -> Path:
        if self._is_elastic_net:
            return self._plain_path(falling)

        def solve(alphas: Floats, tol: float | None) -> Path:
            stretch = partial(grouped_path, self.grouping, tol=tol, max_iter=self.max_iter)
            return stack_paths(parallel_map(stretch, self._stretches(alphas)))

        grouping, longest = self.grouping, strategy().longest_group_stride
        return sparingly(self.gram, falling, self.tol, solve, grouping, grouping.gaps, longest)

    def _stretches(self, falling: Floats) -> list[Floats]:
        """The alphas for each thread. Smaller ones cost more, so later stretches are shorter."""
        threads = strategy().most_stretches or thread_count(work_of(self.gram.source) / 2000)
        count = min(threads, len(falling) // strategy().least_stretch)
        ends = len(falling) * np.sqrt(np.arange(1, count) / count)
        return np.split(falling, ends.astype(int))

    def _plain_path(self, alphas: Floats) -> Path:
        penalty = replace(self.penalty, factors=self.grouping.factors)
        return stack_targets(
            [
                ElasticNetSolver(one, penalty, self.tol, self.max_iter).path(alphas)
                for one in self.gram.by_target()
            ]
        )

    def _df(self, step: Path) -> float:
        gram, grouping, alpha = self.gram, self.grouping, float(step.alphas[0])
        if alpha * self.penalty.l1_ratio == 0 or self._is_elastic_net:
            return float(self._plain_path(step.alphas).df[0])
        coefs = step.coefs[0].reshape(gram.n_columns, -1).T * gram.scales * gram.penalty_scales
        columns = grouping.members[grouping.whole(coefs.any(axis=0))[grouping.members]]
        if not len(columns):
            return float(len(grouping.forced.kept))
        held = WorkingSet(gram) if isinstance(gram, LazyGram) else gram.full()
        if isinstance(held, WorkingSet):
            held.add(columns)
        design = grouping.design(columns, held)
        if gram.may_reread and design.cancels(coefs[:, columns]):
            design = grouping.design(columns, held, from_rows=True)
        return len(grouping.forced.kept) + divergence(design, alpha, coefs[:, columns]) / len(coefs)
