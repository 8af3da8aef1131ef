"""The group lasso at one alpha, by Newton's method on its residual r and its groups' norms s.

With the gradients c_g = A_g'r, the solution is u_g = s_g·c_g/|c_g| where

    e = y − r − Au = 0,      d_g = |c_g| − slope_g − ridge_g·s_g = 0  or  d_g < 0 = s_g.

A step solves with K = I + Σ v_g·A_g·A_g', where v_g = s_g/|c_g|, and with H = V'K⁻¹V, where
V_g = A_g·c_g/|c_g| for the groups in use. Both change slowly along a path, so their factors serve
many alphas: K is taken to grow as 1/alpha, and H gains and loses rows. A step then costs about as
much as a sweep of descent, and gains most of a digit however many columns there are for each row.

A group has several columns or several targets, never both, so V_g is a column times a row.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.groups.block_descent import Groups, allowances
from shrinkage.kernels.linalg.cholesky import delete, extend, solve_backward, solve_forward
from shrinkage.kernels.linalg.rows import aligned_zeros, copy, correlate, dot, subtract

# Keeps H invertible when groups are copies, or outnumber the rows.
_DAMPING = 1e-7


class Factors(NamedTuple):
    """K and H as they were at an earlier point. Only the first `count` members are in H."""

    alpha: float
    variances: Floats  # each group's v in K
    of_rows: Floats  # L, where K = LL'
    of_members: Floats  # the same for H
    members: Ints  # the group of each row of H
    columns: Floats  # L⁻¹ times the column of each member's V
    directions: Floats  # the row of each member's V, as (targets, members)


@kernel()
def converge(
    matrix: Floats,
    target: Floats,
    groups: Groups,
    factors: Factors,
    count: int,
    alpha: float,
    coefs: Floats,
    residual: Floats,
    tolerance: float,
    max_steps: int,
    stop: Mask,
) -> tuple[int, int, bool]:
    """Improve `coefs` and `residual`, until the gap is in tolerance or two steps gain nothing.

    Returns the steps, the new count of members, and whether the gap is in tolerance.
    """
    starts, l1, l2, lengths, spans, y_norm = groups
    n_targets, width = target.shape
    r, error = aligned_zeros(n_targets, width), aligned_zeros(n_targets, width)
    copy(residual, r)
    step, is_member = aligned_zeros(n_targets, width), np.zeros(len(l1), np.bool_)
    gradients, units = np.empty(coefs.shape), np.empty(coefs.shape)
    norms, excess, due = np.zeros(len(l1)), np.zeros(len(l1)), np.zeros(len(l1))
    for m in range(count):
        is_member[factors.members[m]] = True
    travelled, last, before = 0.0, np.inf, np.inf
    for steps in range(1, max_steps + 1):
        for k in range(n_targets):
            for i in range(width):
                error[k, i] = target[k, i] - r[k, i]
        known, by_slope, by_length, widest = count, 0.0, 0.0, 0.0
        for g in range(len(l1)):
            first, end, slope = starts[g], starts[g + 1], alpha * l1[g]
            widest = max(widest, spans[g] / slope)
            if travelled < due[g]:  # r has not moved far enough to bring this group in.
                continue
            # A long column's gradient is mostly cancellation. Adding up its changes rounds it once.
            is_known = steps > 1 and is_member[g]
            if is_known:
                correlate(matrix, step, first, end, units)
            else:
                correlate(matrix, r, first, end, units)
            grad_norm = along = share = 0.0
            for k in range(n_targets):
                for j in range(np.uint64(first), np.uint64(end)):
                    gradients[k, j] = gradients[k, j] + units[k, j] if is_known else units[k, j]
                    grad_norm += gradients[k, j] ** 2
                    along += gradients[k, j] * coefs[k, j]
            grad_norm = np.sqrt(grad_norm) + 1e-300
            if steps == 1:
                norms[g] = max(along / grad_norm, 0.0)
            excess[g] = grad_norm - slope - alpha * l2[g] * norms[g]
            for k in range(n_targets):
                for j in range(np.uint64(first), np.uint64(end)):
                    units[k, j] = gradients[k, j] / grad_norm
                    coefs[k, j] = norms[g] * units[k, j]
                    share = max(share, abs(units[k, j]) / lengths[j])
            if norms[g] > 0 or excess[g] > 0:
                subtract(matrix, coefs, first, end, error)
                by_slope = max(by_slope, abs(excess[g]) / slope)
                by_length = max(by_length, abs(excess[g]) * share)
                if not is_member[g] and count < len(factors.members):
                    _enlist(matrix, first, end, units, factors, count)
                    factors.members[count], is_member[g] = g, True
                    count += 1
            elif not is_member[g]:
                due[g] = travelled - excess[g] / spans[g]
        _factor(factors, l2, known, count)
        noise = relative = 0.0
        if by_length <= tolerance * y_norm:
            noise, relative = allowances(groups, alpha, coefs, tolerance)
        # The true residual is r + e, which moves no gradient by more than |e| times its span.
        unexplained = max(np.sqrt(dot(error, error)) - noise, 0.0)
        by_slope, by_length = by_slope + widest * unexplained, by_length + unexplained
        done = by_slope <= relative and by_length <= tolerance * y_norm
        if done or not by_slope < before or steps == max_steps or stop[0]:
            break
        last, before = by_slope, last
        count = _step(factors, count, l2, factors.alpha / alpha, excess, error, norms, is_member)
        copy(error, step)
        for k in range(n_targets):
            for i in range(width):
                r[k, i] += step[k, i]
                residual[k, i] = r[k, i]
        travelled += np.sqrt(dot(step, step))
    return steps, count, done


@kernel(inner=True, allocates=False)
def _enlist(
    matrix: Floats, first: int, end: int, units: Floats, factors: Factors, row: int
) -> None:
    """Store one group's V, given the direction of its gradient."""
    column, is_single = factors.columns[row], end - first == 1
    for i in range(len(column)):
        column[i] = 0.0
    for j in range(first, end):
        share = 1.0 if is_single else units[0, j]
        for i in range(len(column)):
            column[i] += share * matrix[j, i]
    solve_forward(factors.of_rows, column, row - row, len(column))
    for k in range(len(units)):
        factors.directions[k, row] = units[k, first] if is_single else 1.0


@kernel(inner=True)
def _factor(factors: Factors, l2: Floats, known: int, count: int) -> None:
    """Give H a row for each new member."""
    alpha, variances, _, hessian, members, columns, directions = factors
    for top in range(known, count, 8):
        end = min(top + 8, count)
        correlate(columns, columns[top:end], top - top, end, hessian[top:end])
    agreement = np.empty(count)
    for m in range(known, count):
        for other in range(m + 1):
            agreement[other] = 0.0
        for k in range(len(directions)):
            own = directions[k, m]
            for other in range(m + 1):
                agreement[other] += own * directions[k, other]
        for other in range(m + 1):
            hessian[m, other] *= agreement[other]
        ridge = alpha * l2[members[m]]
        hessian[m, m] += _DAMPING * hessian[m, m] + ridge / (1 - ridge * variances[members[m]])
    extend(hessian, known, count, 0.0)


@kernel(inner=True)
def _step(
    factors: Factors,
    count: int,
    l2: Floats,
    growth: float,
    excess: Floats,
    error: Floats,
    norms: Floats,
    is_member: Mask,
) -> int:
    """Update the norms, replace e by the step in r, and return the new count of members.

    With x = Δs − v·V'Δr, the linearised equations are K·Δr + V·x = e and V'Δr = ridge·Δs − d.
    Members whose norm would pass through zero leave, and the step is solved again.
    """
    alpha, variances, of_rows, of_members, members, columns, directions = factors
    n_targets, width, zero = len(error), len(of_rows), count - count
    products, x, moved = np.empty((n_targets, count)), np.empty(count), np.empty(count)
    for k in range(n_targets):
        solve_forward(of_rows, error[k], zero, width)
    known = -1
    while count != known:
        known = count
        correlate(columns, error, zero, count, products)
        for m in range(count):
            g = members[m]
            x[m] = growth * excess[g] / (1 - alpha * l2[g] * variances[g])
            for k in range(n_targets):
                x[m] += directions[k, m] * products[k, m]
        solve_forward(of_members, x, zero, count)
        solve_backward(of_members, x, count)
        for m in range(count - 1, -1, -1):
            g = members[m]
            change = (x[m] - growth * variances[g] * excess[g]) / (1 - alpha * l2[g] * variances[g])
            moved[m] = norms[g] + change
            for k in range(n_targets):
                products[k, m] = directions[k, m] * (-norms[g] if moved[m] < 0 else x[m])
            if moved[m] < 0:
                subtract(columns, products, m, m + 1, error)
                norms[g], is_member[g] = 0.0, False
                _dismiss(factors, m, count)
                count -= 1
    for m in range(count):
        norms[members[m]] = moved[m]
    subtract(columns, products, zero, count, error)
    for k in range(n_targets):
        solve_backward(of_rows, error[k], width)
        for i in range(width):
            error[k, i] /= growth
    return count


@kernel(inner=True, allocates=False)
def _dismiss(factors: Factors, row: int, count: int) -> None:
    delete(factors.of_members, row, count)
    for m in range(row, count - 1):
        factors.members[m] = factors.members[m + 1]
        copy(factors.columns[m + 1 : m + 2], factors.columns[m : m + 1])
        for k in range(len(factors.directions)):
            factors.directions[k, m] = factors.directions[k, m + 1]
