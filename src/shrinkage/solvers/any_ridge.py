"""Ridge with or without bounds, on ridge's own scale: RSS + alpha·Σ factor_j·b_j²."""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.linalg.spectrum import Spectrum
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.ridge import ridge_path
from shrinkage.stacking import stack_targets


def any_ridge_path(
    gram: Gram, alphas: Floats, penalty: Penalty, spectrum: Spectrum | None = None
) -> Path:
    """Bounds need the elastic net's solver, whose alpha is per unit of weight."""
    if not penalty.is_bounded:
        return ridge_path(gram, alphas, penalty, spectrum)
    path = stack_targets(
        [ElasticNetSolver(one, penalty).path(alphas / gram.weight) for one in gram.by_target()]
    )
    return replace(path, alphas=alphas, solver=_BoundedRidge(path, gram, penalty))


def ridge_by_target(
    gram: Gram, alphas: Floats, penalty: Penalty, spectrum: Spectrum | None = None
) -> Path:
    """One step, in which each target has its own alpha, or all share the only one."""
    distinct, steps = np.unique(alphas, return_inverse=True)
    path = any_ridge_path(gram, distinct, penalty, spectrum)
    if len(distinct) == 1:
        return path
    targets = np.arange(len(steps))
    return replace(
        path.take(0),
        values=path.values[steps, :, targets].T[None],
        intercepts=path.intercepts[steps, targets][None],
        rss=path.rss[steps, targets][None],
        gaps=path.gaps.max(keepdims=True),
        known_df=None if path.known_df is None else path.known_df[steps].mean(keepdims=True),
    )


@dataclass(frozen=True, eq=False)
class _BoundedRidge:
    inner: Path  # the elastic net's path
    gram: Gram
    penalty: Penalty

    def solve(self, alphas: Floats) -> Path:
        return replace(self.inner.at(alphas / self.gram.weight), alphas=alphas, solver=self)

    def degrees_of_freedom(self, path: Path) -> Floats:
        return replace(path, alphas=path.alphas / self.gram.weight, solver=self.inner.solver).df
