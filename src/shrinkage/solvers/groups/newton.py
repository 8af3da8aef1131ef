"""Newton's method for the group lasso, which correlation and scales do not slow.

Since slope·|u| is the least of |u|²/(2t) + slope²·t/2 over t ≥ 0, the group lasso is a ridge fit
with one prior variance v_g = t_g/(1 + ridge_g·t_g) for each group, at the minimum of

    φ(t) = ½·y'My + ½·Σ slope_g²·t_g,      M = (I + Σ v_g·A_g·A_g')⁻¹.

φ is smooth and convex, and has only one variable for each group. Its derivatives come from the
gradients c = A'My, and its curvature also gives the degrees of freedom.
"""

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.solvers.active_set import solve_exactly
from shrinkage.solvers.convergence import MAX_ITER
from shrinkage.solvers.groups.design import GroupDesign
from shrinkage.solvers.task import Task
from shrinkage.threads import check_stop

_MAX_STEPS = 30
_CAREFUL_COLUMNS = 1000
# Keeps the curvature invertible when groups are copies, or outnumber the rows.
_DAMPING = 1e-9
_NUDGES = (0.0, *np.logspace(-15, 3, 10))


def polish(
    design: GroupDesign, alpha: float, coefs: Floats, tolerance: float, careful: bool
) -> Floats:
    """The minimum over the groups that `coefs` uses.

    Args:
        careful: Avoid the n × n form, in which columns of large scale drown the others.
    """
    t = design.norms(coefs) / (alpha * design.l1)
    if not t.any():
        return coefs
    used = t > 0
    fit = _RidgeFit(design.take(used), alpha, t[used], careful)
    for _ in range(_MAX_STEPS):
        check_stop()
        better = fit.improved() if fit.miss > tolerance / 10 else None
        if better is None:
            break
        # Convergence is quadratic, so what remains of a small miss after a step is rounding.
        fit, is_last = better, fit.miss < (1e-7 if better.miss < fit.miss else 1e-4)
        if is_last:
            break
    polished = np.zeros_like(coefs)
    polished[:, design.spread(used)] = fit.variances * fit.gradients
    return polished


def polish_work(design: GroupDesign, columns: int, groups: int) -> float:
    """In multiplications, with so many columns and groups in use."""
    side = min(columns, design.matrix.shape[1])
    return 8e6 + 2 * side * side * columns + groups**3 / 2 + 500 * groups**2


def divergence(design: GroupDesign, alpha: float, coefs: Floats) -> float:
    """Σ ∂fit/∂y at the solution `coefs`: the ridge fit's trace, plus what t's response adds."""
    t = design.norms(coefs) / (alpha * design.l1)
    if not t.any():
        return 0.0
    fit = _RidgeFit(design.take(t > 0), alpha, t[t > 0], careful=True)
    hessian, units = fit.hessian()
    inverse = fit.inverse()
    trace = len(inverse) - np.sum(inverse.diagonal() * (1.0 if fit.by_rows else fit.precisions))
    response = np.linalg.solve(hessian, fit.form(2) * units * units[:, None])
    return float(len(coefs) * trace + response.trace())


class _RidgeFit:
    """The ridge fit at one t, from a factor of M⁻¹ if `by_rows`, and otherwise of P = A'A + 1/v.

    Attributes:
        ratios: Each group's gradient over its slope, which is 1 at the solution unless t is 0.
    """

    def __init__(self, design: GroupDesign, alpha: float, t: Floats, careful: bool) -> None:
        self.design, self.alpha, self.t, self.careful = design, alpha, t, careful
        self.kept = 1 / (1 + alpha * design.l2 * t)
        self.variances = design.spread(t * self.kept)
        matrix, target = design.matrix, design.target
        most = max(1.5 * matrix.shape[1], careful * _CAREFUL_COLUMNS)
        self.by_rows = len(matrix) > most
        if self.by_rows:
            self.factor = _factor(design.row_products(self.variances), 1.0)
            self.gradients = lapack.dpotrs(self.factor, target.T)[0].T @ matrix.T
        else:
            # A group at zero gets a variance too small to move the fit, which keeps its gradient.
            self.precisions = 1 / np.maximum(self.variances, 1e-30 / design.lengths**2)
            solve = _ridge_by_qr if design.by_rows else _ridge_by_cholesky
            self.factor, coefs = solve(matrix, target, self.precisions)
            self.gradients = coefs.T * self.precisions
        self.ratios = design.norms(self.gradients) * self.kept / (alpha * design.l1)
        self.miss = np.abs(self.ratios - 1).max(where=(t > 0) | (self.ratios > 1), initial=0.0)

    def inverse(self) -> Floats:
        upper = lapack.dpotri(self.factor)[0]
        inverse = upper + upper.T
        np.fill_diagonal(inverse, upper.diagonal())
        return inverse

    def form(self, power: int) -> Floats:
        """V'·M^power·V summed over the targets, for the columns V_g = A_g·c_g·dv_g/dt_g."""
        design = self.design
        gradients = self.gradients * design.spread(self.kept**2)
        if self.by_rows:
            solve = lapack.dpotrs if power == 2 else _solve_transposed
            if len(gradients) == 1:
                half = solve(self.factor, design.sums(design.matrix * gradients.T, axis=0).T)[0]
                return half.T @ half
            half = solve(self.factor, design.matrix.T)[0]
            middle = half.T @ half
        else:
            # MA = AP⁻¹/v. Written so, A'MA does not cancel for small alphas.
            inverse, gradients = self.inverse(), gradients * self.precisions
            middle = -inverse
            middle.flat[:: len(middle) + 1] += 1 / self.precisions
            if power == 2:
                middle = (inverse * self.precisions) @ middle
        middle *= gradients.T @ gradients
        return design.sums(design.sums(middle, axis=0))

    def hessian(self) -> tuple[Floats, Floats]:
        """φ's curvature over the t that may move, at a unit diagonal; and each t's unit."""
        hessian, squares = self.form(1), self.design.dots(self.gradients, self.gradients)
        diagonal = hessian.diagonal() + self.alpha * self.design.l2 * self.kept**3 * squares
        units = np.where((diagonal > 0) & (self.t > 0), diagonal, np.inf) ** -0.5
        hessian *= units
        hessian *= units[:, None]
        np.fill_diagonal(hessian, 1 + _DAMPING)
        return hessian, units

    def improved(self) -> "_RidgeFit | None":
        """After one damped Newton step that keeps t ≥ 0; None if no step lowers φ."""
        design, limits = self.design, (self.alpha * self.design.l1) ** 2
        hessian, units = self.hessian()
        # A gradient falls like 1/(1 + t·curvature). In these units a lone group's step is exact.
        units *= np.maximum(self.ratios * np.sqrt(2 / (1 + self.ratios)), 0.3)
        descent = units * limits * (self.ratios**2 - 1) / 2
        lower = np.divide(-self.t, units, out=np.zeros(len(units)), where=units > 0)
        step = lapack.dpotrs(_factor(hessian, 0.0), descent)[0]
        if np.any(step < lower):
            zeros = np.zeros(len(step))
            penalties = ColumnPenalties(zeros, zeros, lower, zeros + np.inf)
            task = Task(penalties, np.zeros(1), zeros, descent @ descent, MAX_ITER)
            step = solve_exactly(task, np.ascontiguousarray(hessian), descent, len(step))[0][0]
        change = np.where(step <= lower, -self.t, step * units)
        for length in 0.5 ** np.arange(12):
            t = np.maximum(self.t + length * change, 0.0)
            trial = _RidgeFit(design, self.alpha, t, self.careful)
            # Twice the change in φ, written so that it does not cancel.
            agreement = design.dots(self.gradients, trial.gradients) * self.kept * trial.kept
            if change @ (limits - agreement) <= 1e-13 * np.abs(change) @ limits:
                return trial
        return None


def _ridge_by_cholesky(matrix: Floats, xy: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    factor = _factor(matrix, precisions)
    return factor, lapack.dpotrs(factor, xy.T)[0]


def _ridge_by_qr(rows: Floats, target: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """The same factor and coefficients without forming A'A, which would square the condition."""
    size = len(rows)
    penalty = np.eye(size + len(target), size) * np.sqrt(precisions)
    stacked = np.hstack([penalty, np.vstack([rows, target])]).T
    upper = np.asarray(np.linalg.qr(stacked, mode="r"))
    return upper[:size, :size], lapack.dtrtrs(upper[:size, :size], upper[:size, size:])[0]


def _solve_transposed(upper: Floats, right: Floats) -> tuple[Floats, int]:
    return lapack.dtrtrs(upper, right, trans=1)


def _factor(matrix: Floats, shift: Floats | float) -> Floats:
    """The upper Cholesky factor of `matrix + diag(shift)`, nudged if rounding makes it singular."""
    for nudge in _NUDGES:
        shifted = matrix.copy()
        np.fill_diagonal(shifted, (matrix.diagonal() + shift) * (1 + nudge))
        upper, failed = lapack.dpotrf(shifted.T, overwrite_a=True)
        if not failed:
            break
    return upper
