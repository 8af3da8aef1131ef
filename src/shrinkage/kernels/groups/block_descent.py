"""The group lasso at one alpha, by block coordinate descent:

    minimise  ½|y − Au|² + alpha·Σ (l1_g·|u_g| + ½·l2_g·|u_g|²)

Each group is minimised exactly, in the basis of its own eigenvectors (Yang and Hastie, 2024), and
Anderson's method mixes the latest sweeps. The `state` is the residual when `matrix` is A', and the
gradient when it is A'A: either way, a step in u_j takes that much of `matrix[j]` from it.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import extend, solve_backward, solve_forward
from shrinkage.kernels.linalg.rows import aligned_zeros, copy, correlate, dot, subtract
from shrinkage.kernels.optimality import GRADIENT_NOISE

_MEMORY = 10


class Groups(NamedTuple):
    """Groups of consecutive columns of A."""

    starts: Ints  # where each begins, and then the number of columns
    l1: Floats
    l2: Floats
    lengths: Floats  # of the columns, which turn errors into shares of |y|
    spans: Floats  # the Frobenius norm of each group
    y_norm: float


@kernel()
def descend(
    matrix: Floats,
    by_rows: bool,
    target: Floats,
    groups: Groups,
    eigenvalues: Floats,
    eigenvectors: Floats,
    alpha: float,
    coefs: Floats,
    tolerance: float,
    max_sweeps: int,
    stop: Mask,
) -> tuple[int, bool]:
    """Improve `coefs` (targets, columns); return the sweeps, and whether the gap is in tolerance.

    `target` is the state at zero. The eigenvalues of each group's A'A lie end to end, as do its
    eigenvectors, by rows. Sweeps visit the groups in play until those are optimal. A checking
    sweep then visits all, from a fresh state, and moves only those that are not.
    """
    starts, l1, l2, lengths, _, y_norm = groups
    n_targets, size = coefs.shape
    state, gradients = aligned_zeros(n_targets, target.shape[1]), np.empty((n_targets, size))
    turned = np.empty((2, n_targets, size))
    past_coefs, moves = np.empty((_MEMORY, n_targets, size)), np.empty((_MEMORY, n_targets, size))
    past_states, products = np.empty((_MEMORY, *state.shape)), np.empty((_MEMORY, _MEMORY))
    in_play = np.empty(len(l1), np.bool_)
    checking, known, noise, relative = True, 0, 0.0, 0.0
    for sweep in range(max_sweeps):
        if checking:
            copy(target, state)
            subtract(matrix, coefs, np.int64(0), size, state)
            known, (noise, relative) = 0, allowances(groups, alpha, coefs, tolerance)
        slot, corner, settled = known % _MEMORY, 0, True
        for k in range(n_targets):
            for j in range(size):
                moves[slot, k, j] = 0.0
        for g in range(len(l1)):
            first, end = starts[g], starts[g + 1]
            corner += (end - first) ** 2
            if not (checking or in_play[g]):
                continue
            slope, ridge, norm, grad_norm = alpha * l1[g], alpha * l2[g], 0.0, 0.0
            if by_rows:
                correlate(matrix, state, first, end, gradients)
            for k in range(n_targets):
                for j in range(first, end):
                    of_loss = gradients[k, j] if by_rows else state[k, j]
                    gradients[k, j] = of_loss - ridge * coefs[k, j]
                    norm, grad_norm = norm + coefs[k, j] ** 2, grad_norm + gradients[k, j] ** 2
            norm, grad_norm = np.sqrt(norm), np.sqrt(grad_norm)
            in_play[g] = norm > 0 or grad_norm > slope or not checking
            if norm == 0 and grad_norm <= slope:
                continue
            squares, optimal = 0.0, True
            for k in range(n_targets):
                for j in range(first, end):
                    direction = coefs[k, j] / norm if norm > 0 else gradients[k, j] / grad_norm
                    error = max(abs(gradients[k, j] - slope * direction) - noise * lengths[j], 0.0)
                    squares += error**2
                    optimal &= error <= tolerance * y_norm * lengths[j]
            optimal &= squares <= (relative * slope) ** 2
            settled &= optimal
            if checking and optimal:
                continue
            if end - first == 1:  # One column needs no basis, only a soft threshold.
                curvature, squares = eigenvalues[first] + ridge, 0.0
                for k in range(n_targets):
                    squares += (gradients[k, first] + curvature * coefs[k, first]) ** 2
                cut = slope / np.sqrt(squares)
                for k in range(n_targets):
                    move = (1 - cut) * gradients[k, first] / curvature - cut * coefs[k, first]
                    gradients[k, first] = move if cut < 1 else -coefs[k, first]
            else:
                vectors = eigenvectors[corner - (end - first) ** 2 : corner]
                _step(
                    eigenvalues, vectors, first, end, slope, ridge, norm, coefs, gradients, turned
                )
            subtract(matrix, gradients, first, end, state)
            for k in range(n_targets):
                for j in range(first, end):
                    coefs[k, j] += gradients[k, j]
                    moves[slot, k, j] = gradients[k, j] * lengths[j]
        if (checking and settled) or stop[0]:
            return sweep + 1, settled
        checking = settled
        if checking or sweep == max_sweeps - 1:
            continue

        known += 1
        count = min(known, _MEMORY)
        copy(coefs, past_coefs[slot])
        copy(state, past_states[slot])
        for other in range(count):
            products[slot, other] = products[other, slot] = dot(moves[slot], moves[other])
        if count > 1:
            before = _objective(by_rows, target, groups, alpha, coefs, state)
            shares = _shares(products, count)
            _mix(past_coefs, shares, slot, coefs)
            _mix(past_states, shares, slot, state)
            after = _objective(by_rows, target, groups, alpha, coefs, state)
            if not after <= before + noise * y_norm:
                copy(past_coefs[slot], coefs)
                copy(past_states[slot], state)
                known = 0
    return max_sweeps, False


@kernel(inner=True, allocates=False)
def allowances(
    groups: Groups, alpha: float, coefs: Floats, tolerance: float
) -> tuple[float, float]:
    """A gradient's rounding for a unit column, and the share of its slope that it may miss by."""
    size = groups.y_norm
    for k in range(len(coefs)):
        for j in range(coefs.shape[1]):
            size += abs(coefs[k, j]) * groups.lengths[j]
    # A relative error in the gradients leaves a gap of at most twice that share of the penalty.
    relative = 0.22 * tolerance * groups.y_norm**2 / (_penalty(groups, alpha, coefs) + 1e-300)
    return size * GRADIENT_NOISE / 10, min(relative, 100 * tolerance)


@kernel(inner=True, allocates=False)
def _step(
    eigenvalues: Floats,
    vectors: Floats,
    first: int,
    end: int,
    slope: float,
    ridge: float,
    norm: float,
    coefs: Floats,
    gradients: Floats,
    turned: Floats,
) -> None:
    """Replace one group's gradients by the step to its minimum.

    There u = t·(its gradient), where t solves |gradient at zero / (1 + t·eigenvalues)| = slope. The
    reciprocal of the left side is concave and nearly linear in t, which suits Newton's method.
    """
    size, left, at_zero = np.uint64(end - first), np.uint64(first), 0.0
    for k in range(len(coefs)):
        for i in range(size):
            gradient = coef = 0.0
            for j in range(size):
                gradient += vectors[i * size + j] * gradients[k, left + j]
                coef += vectors[i * size + j] * coefs[k, left + j]
            turned[0, k, i], turned[1, k, i] = gradient, coef
            at_zero += (gradient + (eigenvalues[left + i] + ridge) * coef) ** 2
    vanishes, t = at_zero <= slope**2, norm / slope
    for _ in range(0 if vanishes else 50):
        squares = fall = 0.0
        for k in range(len(coefs)):
            for i in range(size):
                curvature = eigenvalues[left + i] + ridge
                damping = 1 / (1 + t * curvature)
                square = ((turned[0, k, i] + curvature * turned[1, k, i]) * damping) ** 2
                squares, fall = squares + square, fall + square * curvature * damping
        change = (np.sqrt(squares) / slope - 1) * squares / fall
        t = max(t + change, 0.0)
        if abs(change) <= 1e-8 * t:
            break
    for k in range(len(coefs)):
        for j in range(size):
            gradients[k, left + j] = -coefs[k, left + j] if vanishes else 0.0
        for i in range(np.uint64(0) if vanishes else size):
            move = (t * turned[0, k, i] - turned[1, k, i]) / (
                1 + t * (eigenvalues[left + i] + ridge)
            )
            for j in range(size):
                gradients[k, left + j] += move * vectors[i * size + j]


@kernel(inner=True, allocates=False)
def _penalty(groups: Groups, alpha: float, coefs: Floats) -> float:
    total = 0.0
    for g in range(len(groups.l1)):
        squares = 0.0
        for k in range(len(coefs)):
            for j in range(np.uint64(groups.starts[g]), np.uint64(groups.starts[g + 1])):
                squares += coefs[k, j] ** 2
        total += groups.l1[g] * np.sqrt(squares) + groups.l2[g] * squares / 2
    return alpha * total


@kernel(inner=True, allocates=False)
def _objective(
    by_rows: bool, target: Floats, groups: Groups, alpha: float, coefs: Floats, state: Floats
) -> float:
    """Up to a constant."""
    loss = dot(state, state) if by_rows else -dot(coefs, target) - dot(coefs, state)
    return loss / 2 + _penalty(groups, alpha, coefs)


@kernel(inner=True)
def _shares(products: Floats, count: int) -> Floats:
    """The shares, summing to one, in which the remembered moves come closest to cancelling."""
    factor, shares = np.empty((count, count)), np.empty(count)
    for i in range(count):
        for j in range(i + 1):
            factor[i, j] = products[i, j]
        factor[i, i] *= 1 + 1e-12
        shares[i] = 1.0
    extend(factor, count - count, count, 1e-14)
    solve_forward(factor, shares, count - count, count)
    solve_backward(factor, shares, count)
    total = 0.0
    for i in range(count):
        total += shares[i]
    for i in range(count):
        shares[i] /= total
    return shares


@kernel(inner=True, allocates=False)
def _mix(past: Floats, shares: Floats, latest: int, current: Floats) -> None:
    for other in range(len(shares)):
        share = shares[other]
        for k in range(len(current)):
            for j in range(current.shape[1]):
                current[k, j] += share * (past[other, k, j] - past[latest, k, j])
