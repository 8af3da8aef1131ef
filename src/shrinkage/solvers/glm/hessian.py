"""Models that hold the Hessian, and hand it to the exact solvers of squared loss."""

import numpy as np
from scipy.linalg import pinvh

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.glm.steps import Model, newton_steps
from shrinkage.problem.gram import FullGram
from shrinkage.problem.memory import require_memory
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.penalties import L2, FitPenalties, GroupPenalties, is_free
from shrinkage.solvers.groups.continuation import Continuation
from shrinkage.solvers.groups.design import GroupDesign
from shrinkage.threads import check_stop, parallel_map, shares, stop_flag

# In multiplications: what Python adds to a round, and what the family's functions add for a row.
_ROUND_WORK, _ROW_WORK = 2e6, 60
# Reading a value from memory takes as long as this many multiplications.
_READ_WORK = 12
_LEAST_CURVATURE = 1e-8


def _hessian_near(loss: Loss, at: Floats, floor: float = 0.0) -> Floats:
    """While all slopes are zero the rows have about the same curvature, and G needs no pass."""
    gram, positions = loss.gram, np.concatenate(loss.by_class)
    if not (isinstance(gram, FullGram) and gram.scaling.center) or at[positions > 0].any():
        return loss.hessian(at, floor)
    hessian = np.zeros((len(loss.columns) + 1,) * 2)
    hessian[0, 0], hessian[1:, 1:] = 1.0, gram.block(loss.columns)
    if loss.n_classes == 1:
        return hessian
    shares, classes = loss.family.mean(at[positions == 0]), np.cumsum(positions == 0) - 1
    between = (np.diag(shares) - np.outer(shares, shares)) * gram.weight / loss.total
    return hessian[positions].take(positions, axis=1) * between[classes].take(classes, axis=1)


class _HeldHessian:
    is_fixed = True

    def __init__(self, loss: Loss, penalties: FitPenalties, at: Floats, floor: float) -> None:
        require_memory(
            (4.0 + len(penalties.alphas)) * len(at) ** 2,
            f"The Hessian of {len(at):,} coefficients",
            "Use a larger alpha, or fewer columns or classes.",
        )
        self._loss, self._n_used = loss, np.count_nonzero(at)
        self.hessian = _hessian_near(loss, at, floor)
        if loss.n_classes > 1:
            # Adding the same to a free coefficient of every class changes nothing. With some
            # curvature of its own, the last class's stays where it is.
            positions, free = np.concatenate(loss.by_class), is_free(penalties.table).any(axis=0)
            last = np.flatnonzero(np.bincount(positions, free)[positions] == loss.n_classes)
            last = last[last >= len(at) - len(loss.by_class[-1])]
            self.hessian[last, last] *= 2

    def price(self, n_fits: Ints) -> Floats:
        loss, width, used = self._loss, len(self.hessian), self._n_used
        if not loss.gram.source.is_local:  # Reading the rows outweighs all else.
            return np.full(len(n_fits), 1 + width**2 / (200 * len(loss.columns) + 200))
        reading = _ROUND_WORK + _READ_WORK * loss.n_stored
        by_fit = loss.n_classes * (2 * loss.n_stored + _ROW_WORK * loss.gram.n_rows)
        forming = loss.n_stored / max(len(loss.columns), 1) * width * (0.6 * width + 40)
        renewal = reading + forming + n_fits * used**3 / 2
        return renewal / (reading + n_fits * (by_fit + _READ_WORK * used**2))


class HessianModel(_HeldHessian):
    """For the elastic net, by the active-set solver."""

    def __init__(self, loss: Loss, penalties: FitPenalties, at: Floats, floor: float) -> None:
        count, width = len(penalties.alphas), len(at)
        super().__init__(loss, penalties, at, floor)
        # A lasso never needs more members than the rank, and one more for a swap.
        rank = loss.n_classes * (loss.gram.n_rows + 1)
        capacity = width if penalties.table[:, L2].any() else min(width, rank)
        self._has_factors = False
        self.arrays: Model = (
            self.hessian,
            penalties.alphas,
            penalties.table,
            penalties.radius,
            np.empty((count, capacity, capacity)),
            np.empty((count, capacity), dtype=np.int64),
            np.zeros(count, dtype=np.int64),
        )

    def step(
        self, fits: Ints, coefs: Floats, gradients: Floats, gaps: Floats, targets: Floats
    ) -> None:
        work, self._has_factors = (
            self._n_used**2 * (1 if self._has_factors else self._n_used / 100),
            True,
        )
        stop = stop_flag()
        parallel_map(
            lambda own: newton_steps(fits[own], self.arrays, coefs, gradients, targets, stop),
            shares(len(fits), work * len(fits)),
        )
        check_stop()


class GroupModel(_HeldHessian):
    """For the group lasso. Its solvers need the unpenalised variables eliminated first."""

    def __init__(self, loss: Loss, penalties: GroupPenalties, at: Floats, floor: float) -> None:
        super().__init__(loss, penalties, at, floor)
        (l1, l2, lower, upper), owners = penalties.table[0], penalties.owners
        self._alphas, self._radius = penalties.alphas, penalties.radius
        self._free = free = np.flatnonzero((owners < 0) & (lower < upper))
        if len(free) > loss.n_classes:
            # An unpenalised column that separates some rows leaves them without any curvature.
            self.hessian += _LEAST_CURVATURE * _hessian_near(loss, np.zeros_like(at))
        grouped = np.flatnonzero(owners >= 0)
        self._grouped = grouped = grouped[np.argsort(owners[grouped], kind="stable")]
        self._inverse = pinvh(self.hessian[np.ix_(free, free)], check_finite=False)
        between = self.hessian[np.ix_(free, grouped)]
        self._overlap, self._units = self._inverse @ between, l1[grouped]
        matrix = self.hessian[np.ix_(grouped, grouped)] - between.T @ self._overlap
        self._matrix = matrix / np.outer(self._units, self._units)
        _, starts, sizes = np.unique(owners[grouped], return_index=True, return_counts=True)
        ridges = (l2[grouped] / self._units**2)[starts]
        self._groups = np.arange(len(sizes)), sizes, np.ones(len(sizes)), ridges

    def step(
        self, fits: Ints, coefs: Floats, gradients: Floats, gaps: Floats, targets: Floats
    ) -> None:
        free, grouped, units = self._free, self._grouped, self._units
        for fit in fits:
            alphas, start = self._alphas[fit : fit + 1], coefs[fit, grouped] * units
            if len(grouped):
                pull = (gradients[fit, grouped] - gradients[fit, free] @ self._overlap) / units
                xy = pull + self._matrix @ start
                yy = np.array([self._radius**2 + abs(start @ (xy + pull))])
                design = GroupDesign(False, self._matrix, xy[None], yy, 1 / units, *self._groups)
                solver = Continuation(alphas, len(design.sizes), 1000, may_reread=False)
                tolerance = np.clip(1e-3 * gaps[fit : fit + 1], 1e-13, 1e-4)
                solved = solver.solve(design, alphas, tolerance, start[None, None])[0]
                targets[fit, grouped] = solved.ravel() / units
            moved = targets[fit, grouped] - coefs[fit, grouped]
            targets[fit, free] += self._inverse @ gradients[fit, free] - self._overlap @ moved
