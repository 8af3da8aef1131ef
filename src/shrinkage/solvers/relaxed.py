"""The relaxed lasso: select with the penalty, then undo some of its shrinkage.

    b(alpha, gamma) = gamma·lasso(alpha) + (1 − gamma)·least squares on the columns that it keeps

Neighbouring alphas keep nearly the same columns, so one Cholesky factor serves the whole path.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.refit import refit_supports
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.least_squares import least_squares
from shrinkage.solvers.linalg.qr import ALIASED_SHARE
from shrinkage.threads import check_stop, stop_flag


def refitted(selector: ElasticNetSolver, path: Path) -> Path:
    """Least squares on the columns that each step uses, stored over the same `columns`."""
    gram = selector.gram
    columns, supports = path.columns, np.ascontiguousarray(path.values != 0)
    sizes = supports.sum(axis=1)
    require_memory(
        2.0 * len(columns) ** 2, f"Refitting {len(columns):,} columns", "Use larger alphas."
    )
    coefs, factor = np.zeros(supports.shape), np.empty((sizes.max(), sizes.max()))
    xy, scales = gram.xy[columns], gram.scales[columns]
    refit_supports(gram.block(columns), xy, supports, ALIASED_SHARE, factor, coefs, stop_flag())
    check_stop()
    values, rss = coefs / scales, np.maximum(gram.yy - coefs @ xy, 0.0) * gram.weight
    ranks = np.count_nonzero(coefs, axis=1)
    # A ridge share keeps aliased columns together, and their refit should too. To the lasso,
    # any choice among them is as good.
    aliased = (ranks < sizes) & (selector.penalty.l1_ratio < 1)
    for step in np.flatnonzero(aliased | (ranks > gram.max_rank)):
        fit = least_squares(gram, columns[supports[step]], from_rows=False)
        values[step], rss[step], ranks[step] = fit.coefs[0, columns], fit.rss[0], fit.df[0]
    intercepts = gram.y_mean - values @ gram.means[columns]
    return replace(
        path, values=values, intercepts=intercepts, rss=rss, known_df=1.0 * ranks, solver=None
    )


def blended(penalised: Path, refit: Path, gammas: Sequence[float]) -> Path:
    """For each gamma in turn, that share of one path and the rest of its refit.

    The refit's residual is orthogonal to both fits, which gives the RSS.
    """

    def between(own: Floats, other: Floats, power: int = 1) -> Floats:
        steps = np.multiply.outer(np.power(gammas, power), own - other)
        steps += other
        return steps.reshape(len(gammas) * len(own), *own.shape[1:])

    by_step = ("alphas", "gaps", "iterations", "solved_by")
    repeated: Any = {
        name: np.concatenate([getattr(penalised, name)] * len(gammas)) for name in by_step
    }
    return replace(
        penalised,
        values=between(penalised.values, refit.values),
        intercepts=between(penalised.intercepts, refit.intercepts),
        rss=between(penalised.rss, refit.rss, 2),
        known_df=None,
        solver=None,
        **repeated,
    )


@dataclass(frozen=True, eq=False)
class RelaxedSolver:
    """One blend, ready to be solved at any alphas. Its gaps are those of the selecting fit."""

    selector: ElasticNetSolver
    gamma: float

    def path(self, alphas: Floats) -> Path:
        penalised = self.selector.path(alphas)
        blend = blended(penalised, refitted(self.selector, penalised), [self.gamma])
        return replace(blend, solver=self)

    def solve(self, alphas: Floats) -> Path:
        self.selector.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        """Given the selection, whose own cost is not counted."""
        penalised = self.selector.solve(path.alphas)
        refit = refitted(self.selector, penalised)
        return self.gamma * penalised.df + (1 - self.gamma) * refit.df
