"""Newton's method on the dual, for an elastic net with far more active columns than rows.

With a ridge term on every column the coefficients are a function of the residual r,
b(r) = clip(soft(Z'r, alpha·l1) / (alpha·l2)), and r minimises the smooth, piecewise quadratic

    ½|r|² − ỹ'r + Σ h*(z_j'r),   with gradient r − ỹ + Z·b(r).

Its Hessian, H = I + Σ z_j z_j' / (alpha·l2_j) over the free columns, is only n × n. A full step
that changes no coefficient's segment has reached the exact solution.

A few columns may be flat: they have next to no ridge term. Their coefficients stay unknowns of
their own. Each step first fits them to the gradient, by least squares in the metric H⁻¹.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.solvers.active_set import solve_exactly
from shrinkage.solvers.task import Task
from shrinkage.threads import check_stop

_CHUNK = 1024


def flat_columns(task: Task) -> Mask:
    """The columns whose ridge term is so small that they would drown the identity in H."""
    return task.alphas[-1] * task.penalties.l2 <= 1e-9 * len(task.start)


def solve_in_dual(task: Task, columns: Floats, y: Floats) -> tuple[Floats, Ints]:
    """`columns` is Z', (columns, rows)."""
    flat = np.flatnonzero(flat_columns(task))
    flat_task = replace(task, penalties=task.penalties.take(flat), start=task.start[flat])
    penalties = ColumnPenalties(*map(np.copy, task.penalties))
    penalties.l2[flat], penalties.lower[flat], penalties.upper[flat] = 1.0, 0.0, 0.0  # b(r) = 0
    path = np.empty((len(task.alphas), len(columns)))
    rounds = np.zeros(len(task.alphas), dtype=np.int64)
    products, counted = np.zeros((len(y), len(y))), np.zeros(len(columns), dtype=bool)
    residual, target = y - task.start @ columns, y
    solutions: list[Floats] = []
    for step, alpha in enumerate(task.alphas):
        if step >= 2 and task.alphas[step - 1] != task.alphas[step - 2]:
            older, old = task.alphas[step - 2 : step]
            residual = residual + (residual - solutions[-2]) * min((alpha - old) / (old - older), 1)
        xr = columns @ residual
        coefs, segments, conjugate = _respond(xr, alpha, penalties)
        while rounds[step] < task.max_iter:
            check_stop()
            rounds[step] += 1
            free = np.abs(segments) == 1
            products += _weighted_products(columns, np.flatnonzero(free & ~counted), penalties.l2)
            products -= _weighted_products(columns, np.flatnonzero(counted & ~free), penalties.l2)
            counted = free
            hessian = products / alpha
            hessian.flat[:: len(y) + 1] += 1.0
            upper, fitted = np.linalg.cholesky(hessian).T, coefs @ columns
            if len(flat):
                left = y - fitted + products @ residual / alpha
                flat_task = _refitted(flat_task, alpha, columns[flat], upper, left)
                target = y - flat_task.start @ columns[flat]
            gradient = residual - target + fitted
            direction = -cho_solve((upper, False), gradient, check_finite=False)
            change, length, before = columns @ direction, 1.0, segments
            while True:
                coefs, segments, trial = _respond(xr + length * change, alpha, penalties)
                moved = length * direction
                rise = moved @ (residual - target + moved / 2) + trial - conjugate
                settled = np.array_equal(segments, before)
                if settled or rise <= 1e-4 * (gradient @ moved):
                    break
                length /= 2
            residual, xr, conjugate = residual + moved, xr + length * change, trial
            if settled and (length == 1 or length < 1e-9):
                break
        path[step], path[step, flat] = coefs, flat_task.start
        solutions.append(residual)
    return path, rounds


def _respond(xr: Floats, alpha: float, penalties: ColumnPenalties) -> tuple[Floats, Floats, float]:
    """For `xr` = Z'r: b(r); each coefficient's segment (±1 free, ±2 at a bound, 0); and Σ h*."""
    slope, curvature = alpha * penalties.l1, alpha * penalties.l2
    unbounded = np.sign(xr) * np.maximum(np.abs(xr) - slope, 0.0) / curvature
    coefs = np.clip(unbounded, penalties.lower, penalties.upper)
    segments = np.where(coefs == unbounded, np.sign(coefs), 2 * np.sign(unbounded - coefs))
    segments *= penalties.lower < penalties.upper
    return coefs, segments, float(coefs @ (xr - curvature * coefs / 2) - slope @ np.abs(coefs))


def _refitted(task: Task, alpha: float, columns: Floats, upper: Floats, y: Floats) -> Task:
    """The task, starting from the penalised fit of `y` in the metric H⁻¹, where H = U'U."""
    whitened = solve_triangular(upper, np.vstack([y, columns]).T, trans=1, check_finite=False).T
    lengths = np.linalg.norm(whitened[1:], axis=1)
    lengths[lengths == 0] = 1.0
    y, unit, (l1, l2, low, high) = whitened[0], whitened[1:] / lengths[:, None], task.penalties
    penalties = ColumnPenalties(l1 / lengths, l2 / lengths**2, low * lengths, high * lengths)
    scaled = Task(penalties, np.array([alpha]), task.start * lengths, float(y @ y), task.max_iter)
    coefs = solve_exactly(scaled, unit @ unit.T, unit @ y, len(y))[0][0]
    at_bounds = [coefs <= penalties.lower, coefs >= penalties.upper]
    coefs = np.select(at_bounds, [low, high], coefs / lengths)  # Rounding must not free them.
    return replace(task, start=np.clip(coefs, low, high))


def _weighted_products(columns: Floats, index: Ints, l2: Floats) -> Floats | float:
    chunks = (index[start : start + _CHUNK] for start in range(0, len(index), _CHUNK))
    scaled = (columns[chunk] / np.sqrt(l2[chunk, None]) for chunk in chunks)
    return sum((block.T @ block for block in scaled), 0.0)
