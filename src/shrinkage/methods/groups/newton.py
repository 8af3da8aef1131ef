"""Newton's method for the group lasso, which correlation and scales do not slow.

Since slope·|u| is the least of |u|²/(2t) + slope²·t/2 over t ≥ 0, the group lasso is a ridge fit
with one prior variance v_g = t_g/(1 + ridge_g·t_g) for each group, at the minimum of

    φ(t) = ½·y'My + ½·Σ slope_g²·t_g,      M = (I + Σ v_g·A_g·A_g')⁻¹.

φ is smooth and convex, and has only one variable for each group. Its derivatives come from the
pulls c = A'My, and its curvature also gives the degrees of freedom.
"""

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats
from shrinkage.kernels.optimality import Terms
from shrinkage.methods.convergence import MAX_ITER
from shrinkage.methods.groups.design import Design
from shrinkage.methods.solvers.exact import solve_exactly
from shrinkage.methods.solvers.task import Task
from shrinkage.threads import check_stop

_MAX_STEPS = 30
_CAREFUL_COLUMNS = 1000
# Keeps the curvature invertible when groups are copies, or outnumber the rows.
_DAMPING = 1e-9


def polish(design: Design, alpha: float, coefs: Floats, careful: bool) -> Floats:
    """The minimum over the groups that `coefs` uses.

    Args:
        careful: Avoid the n × n form, in which columns of large scale drown the others.
    """
    t = np.sqrt(design.dots(coefs, coefs)) / (alpha * design.l1)
    if not t.any():
        return coefs
    used = t > 0
    fit = _Fit(_factorable(design.take(used), careful), alpha, t[used])
    for _ in range(_MAX_STEPS):
        check_stop()
        better = fit.improved()
        if better is None:
            break
        change, fit = np.abs(better.t - fit.t), better
        # Convergence is quadratic, so the next step would be rounding.
        if np.all(change <= 1e-6 * fit.t) or not fit.t.any():
            break
    polished = np.zeros_like(coefs)
    polished[:, design.spread(used)] = fit.variances * fit.pulls
    return polished


def divergence(design: Design, alpha: float, coefs: Floats) -> float:
    """Σ ∂fit/∂y at the solution `coefs`: the ridge fit's trace, plus what t's response adds."""
    t = np.sqrt(design.dots(coefs, coefs)) / (alpha * design.l1)
    if not t.any():
        return 0.0
    fit = _Fit(_factorable(design.take(t > 0), True), alpha, t[t > 0])
    hessian, units = fit.hessian()
    inverse = fit.inverse()
    if fit.design.by_rows:
        trace = len(inverse) - inverse.trace()
    else:
        trace = np.sum(inverse * fit.design.matrix)
    return float(
        len(coefs) * trace + np.linalg.solve(hessian, fit.form(2) * units * units[:, None]).trace()
    )


def _factorable(design: Design, careful: bool) -> Design:
    rows = design.matrix
    if not design.by_rows or len(rows) > max(1.5 * rows.shape[1], careful * _CAREFUL_COLUMNS):
        return design
    by_group = design.sizes, design.l1, design.l2
    return Design(
        False, rows @ rows.T, design.target @ rows.T, design.yy, design.lengths, *by_group
    )


class _Fit:
    """The ridge fit at one t, from a factor of M⁻¹ or of P = A'A + 1/v."""

    def __init__(self, design: Design, alpha: float, t: Floats) -> None:
        self.design, self.alpha, self.t = design, alpha, t
        self.kept = 1 / (1 + alpha * design.l2 * t)
        self.variances = design.spread(t * self.kept)
        matrix, target = design.matrix, design.target
        if design.by_rows:
            weighted = matrix * np.sqrt(self.variances)[:, None]
            self.factor = _factor(weighted.T @ weighted, 1.0)
            self.pulls = lapack.dpotrs(self.factor, target.T)[0].T @ matrix.T
        else:
            # A group at zero gets a variance too small to move the fit, which keeps its pull.
            self.precisions = 1 / np.maximum(self.variances, 1e-30 / design.lengths**2)
            self.factor = _factor(matrix, self.precisions)
            self.pulls = lapack.dpotrs(self.factor, target.T)[0].T * self.precisions

    def inverse(self) -> Floats:
        upper = lapack.dpotri(self.factor)[0]
        inverse = upper + upper.T
        np.fill_diagonal(inverse, upper.diagonal())
        return inverse

    def form(self, power: int) -> Floats:
        """V'·M^power·V summed over the targets, for the columns V_g = A_g·c_g·dv_g/dt_g."""
        design = self.design
        pulls = self.pulls * design.spread(self.kept**2)
        if design.by_rows:
            solve = lapack.dpotrs if power == 2 else _solve_transposed
            if len(pulls) == 1:
                half = solve(self.factor, design.sums(design.matrix * pulls.T, axis=0).T)[0]
                return half.T @ half
            half = solve(self.factor, design.matrix.T)[0]
            middle = half.T @ half
        else:
            # MA = AP⁻¹/v. Written so, A'MA does not cancel for small alphas.
            inverse, pulls = self.inverse(), pulls * self.precisions
            middle = inverse @ design.matrix @ inverse if power == 2 else -inverse
            if power == 1:
                middle.flat[:: len(middle) + 1] += 1 / self.precisions
        middle *= pulls.T @ pulls
        return design.sums(design.sums(middle, axis=0))

    def hessian(self) -> tuple[Floats, Floats]:
        """φ's curvature over the t that are positive, at a unit diagonal; and each t's unit."""
        hessian, squares = self.form(1), self.design.dots(self.pulls, self.pulls)
        diagonal = hessian.diagonal() + self.alpha * self.design.l2 * self.kept**3 * squares
        units = np.where((diagonal > 0) & (self.t > 0), diagonal, np.inf) ** -0.5
        hessian *= units
        hessian *= units[:, None]
        np.fill_diagonal(hessian, 1 + _DAMPING)
        return hessian, units

    def improved(self) -> "_Fit | None":
        """After one damped Newton step that keeps t ≥ 0; None if no step lowers φ."""
        design, limits = self.design, (self.alpha * self.design.l1) ** 2
        hessian, units = self.hessian()
        descent = units * (design.dots(self.pulls, self.pulls) * self.kept**2 - limits) / 2
        lower = np.divide(-self.t, units, out=np.zeros(len(units)), where=units > 0)
        step = lapack.dpotrs(_factor(hessian, 0.0), descent)[0]
        if np.any(step < lower):
            zeros = np.zeros(len(step))
            terms = Terms(zeros, zeros, lower, zeros + np.inf)
            task = Task(terms, np.zeros(1), zeros, descent @ descent, MAX_ITER)
            step = solve_exactly(task, np.ascontiguousarray(hessian), descent, len(step))[0][0]
        change = np.where(step <= lower, -self.t, step * units)
        for length in 0.5 ** np.arange(12):
            trial = _Fit(design, self.alpha, np.maximum(self.t + length * change, 0.0))
            # Twice the change in φ, written so that it does not cancel.
            agreement = design.dots(self.pulls, trial.pulls) * self.kept * trial.kept
            if change @ (limits - agreement) <= 1e-13 * np.abs(change) @ limits:
                return trial
        return None


def _solve_transposed(upper: Floats, right: Floats) -> tuple[Floats, int]:
    return lapack.dtrtrs(upper, right, trans=1)


def _factor(matrix: Floats, shift: Floats | float) -> Floats:
    """The upper Cholesky factor of `matrix + diag(shift)`, nudged if rounding makes it singular."""
    for nudge in (0.0, *np.logspace(-15, 3, 10)):
        shifted = matrix.copy()
        np.fill_diagonal(shifted, (matrix.diagonal() + shift) * (1 + nudge))
        upper, failed = lapack.dpotrf(shifted.T, overwrite_a=True)
        if not failed:
            break
    return upper
