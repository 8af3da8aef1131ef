"""The elastic-net penalty in the user's terms, and its translation for the solvers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.optimality import ColumnPenalties, duality_gaps
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.linalg.spectrum import decompose


@dataclass(frozen=True, eq=False)
class Penalty:
    """alpha·Σ factor_j·(l1_ratio·|b_j| + (1 − l1_ratio)/2·b_j²), with lower ≤ coefficient ≤ upper.

    A factor of 0 keeps its column in, and infinity keeps it out. Bounds are in the columns' own
    units even when the penalty acts on standardised ones. The ridge term is divided by `y_scale`:
    with the deviation of y there, as in glmnet, `l1_ratio` no longer depends on the units of y.
    """

    l1_ratio: float = 1.0
    factors: Floats | float = 1.0
    lower: Floats | float = -np.inf
    upper: Floats | float = np.inf
    y_scale: float = 1.0

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    def per_column(self, gram: Gram) -> ColumnPenalties:
        """For the coefficients of Z. A column that is out has both bounds at one value."""
        usable = gram.varies & (self.factors < np.inf)
        weights = np.where(usable, self.factors, 0.0) * gram.penalty_scales
        lower, upper = self.lower * gram.scales, self.upper * gram.scales
        if isinstance(self.factors, np.ndarray):
            free = usable & (weights == 0) & np.isinf(lower) & np.isinf(upper)
            usable[_redundant(gram, np.flatnonzero(free))] = False
        rest = resting_point(lower, upper)
        return ColumnPenalties(
            self.l1_ratio * weights,
            (1.0 - self.l1_ratio) / self.y_scale * weights * gram.penalty_scales,
            np.where(usable, lower, rest),
            np.where(usable, upper, rest),
        )


def _redundant(gram: Gram, free: Ints) -> Ints:
    """The unpenalised columns that the others span. Nothing would limit a step along them.

    Pivoting keeps the others as far from dependent as they can be.
    """
    if len(free) < 2:
        return free[:0]
    require_memory(2.0 * len(free) ** 2, f"Keeping {len(free):,} columns in", "Penalise more.")
    _, order, rank, _ = lapack.dpstrf(gram.block(free), tol=1e-10)
    return free[:0] if rank == len(free) else qr_factor(gram, free[order - 1]).aliased


def resting_point(lower: Floats, upper: Floats) -> Floats:
    """Where an infinite penalty holds each coefficient: the feasible value nearest zero."""
    return np.minimum(np.maximum(lower, 0.0), upper)


def unpenalised(penalties: ColumnPenalties) -> Mask:
    return (penalties.l1 + penalties.l2 == 0) & (penalties.lower < penalties.upper)


def gaps_of(
    coefs: Floats,
    gradients: Floats,
    losses: Floats,
    alphas: Floats,
    penalties: ColumnPenalties,
    yy: float,
) -> Floats:
    """The duality gap of each row of `coefs`, on the scale of half the loss."""
    contiguous = (np.ascontiguousarray(a) for a in (coefs, gradients, losses, alphas))
    return duality_gaps(*contiguous, penalties, float(np.sqrt(yy)))


def effective_df(
    gram: Gram, penalties: ColumnPenalties, alpha: float, columns: Ints, values: Floats
) -> float:
    """The trace of the hat matrix of a fit with these coefficients, in the columns' own units."""
    coefs = values * gram.scales[columns]
    bounds = [penalties.lower[columns], penalties.upper[columns]]
    at_bound = np.isclose(coefs, bounds, 1e-12, 0).any(axis=0)
    free = columns[(values != 0) & ~at_bound]
    ridge = alpha * penalties.l2[free]
    if not ridge.any():
        return float(min(len(free), gram.max_rank))
    if len(free) > gram.n_rows:
        weights = np.full(gram.n_columns, np.inf)
        weights[free] = penalties.l2[free]
        return float((1 - decompose(gram, weights, alpha).damping(np.array([alpha]))).sum())
    require_memory(3.0 * len(free) ** 2, f"The df of {len(free):,} columns", "Use n_nonzero.")
    block = gram.block(free)
    return float(np.trace(np.linalg.solve(block + np.diag(ridge + 1e-14), block)))
