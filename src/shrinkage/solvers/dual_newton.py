"""Newton's method on the dual, for an elastic net with far more active columns than rows.

With a ridge term on every column the coefficients are a function of the residual r,
b(r) = clip(soft(Z'r, alpha·l1) / (alpha·l2)), and r minimises the smooth, piecewise quadratic

    ½|r|² − ỹ'r + Σ h*(z_j'r),   with gradient r − ỹ + Z·b(r).

Its Hessian, I + Σ z_j z_j' / (alpha·l2_j) over the free columns, is only n × n. A full step that
changes no coefficient's segment has reached the exact solution.
"""

import numpy as np
from scipy.linalg import cho_solve

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.solvers.task import Task
from shrinkage.threads import check_stop

_CHUNK = 1024


def solve_in_dual(task: Task, columns: Floats, y: Floats) -> tuple[Floats, Ints]:
    """`columns` is Z', (columns, rows)."""
    penalties = task.penalties
    path = np.empty((len(task.alphas), len(columns)))
    rounds = np.zeros(len(task.alphas), dtype=np.int64)
    products, counted = np.zeros((len(y), len(y))), np.zeros(len(columns), dtype=bool)
    residual = y - task.start @ columns
    solutions: list[Floats] = []
    for step, alpha in enumerate(task.alphas):
        if step >= 2 and task.alphas[step - 1] != task.alphas[step - 2]:
            older, old = task.alphas[step - 2 : step]
            residual = residual + (residual - solutions[-2]) * min((alpha - old) / (old - older), 1)
        correlations = columns @ residual
        coefs, segments, conjugate = _respond(correlations, alpha, penalties)
        while rounds[step] < task.max_iter:
            check_stop()
            rounds[step] += 1
            free = np.abs(segments) == 1
            products += _weighted_products(columns, np.flatnonzero(free & ~counted), penalties.l2)
            products -= _weighted_products(columns, np.flatnonzero(counted & ~free), penalties.l2)
            counted = free
            gradient = residual - y + coefs @ columns
            hessian = products / alpha
            hessian.flat[:: len(y) + 1] += 1.0
            direction = -cho_solve(
                (np.linalg.cholesky(hessian).T, False), gradient, check_finite=False
            )
            change, length, before = columns @ direction, 1.0, segments
            while True:
                coefs, segments, trial = _respond(correlations + length * change, alpha, penalties)
                moved = length * direction
                rise = moved @ (residual - y + moved / 2) + trial - conjugate
                settled = np.array_equal(segments, before)
                if settled or rise <= 1e-4 * (gradient @ moved):
                    break
                length /= 2
            residual, correlations, conjugate = (
                residual + moved,
                correlations + length * change,
                trial,
            )
            if settled and (length == 1 or length < 1e-9):
                break
        path[step] = coefs
        solutions.append(residual)
    return path, rounds


def _respond(
    correlations: Floats, alpha: float, penalties: ColumnPenalties
) -> tuple[Floats, Floats, float]:
    """b(r); each coefficient's segment (±1 free, ±2 at a bound, 0); and Σ h*."""
    slope, curvature = alpha * penalties.l1, alpha * penalties.l2
    unbounded = np.sign(correlations) * np.maximum(np.abs(correlations) - slope, 0.0) / curvature
    coefs = np.clip(unbounded, penalties.lower, penalties.upper)
    segments = np.where(coefs == unbounded, np.sign(coefs), 2 * np.sign(unbounded - coefs))
    return (
        coefs,
        segments,
        float(coefs @ (correlations - curvature * coefs / 2) - slope @ np.abs(coefs)),
    )


def _weighted_products(columns: Floats, index: Ints, l2: Floats) -> Floats | float:
    chunks = (index[start : start + _CHUNK] for start in range(0, len(index), _CHUNK))
    scaled = (columns[chunk] / np.sqrt(l2[chunk, None]) for chunk in chunks)
    return sum((block.T @ block for block in scaled), 0.0)
