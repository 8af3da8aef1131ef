"""The group lasso at one alpha, by block coordinate descent:

    minimise  ½|y − Au|² + alpha·Σ (l1_g·|u_g| + ½·l2_g·|u_g|²)

Each group is minimised exactly, in the basis of its own eigenvectors (Yang and Hastie, 2024), and
Anderson's method mixes the latest sweeps. The `state` is the residual when `matrix` is A', and the
gradient when it is A'A: either way, a step in u_j takes that much of `matrix[j]` from it.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels import cholesky, optimality
from shrinkage.kernels.cholesky import extend, solve_backward, solve_forward
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.optimality import GRADIENT_NOISE

_MEMORY = 10


class Blocks(NamedTuple):
    """Groups of consecutive columns of A."""

    starts: Ints  # where each begins, and then the number of columns
    l1: Floats
    l2: Floats
    lengths: Floats  # of the columns, which turn errors into shares of |y|
    eigenvalues: Floats  # of each group's A'A, end to end
    eigenvectors: Floats  # by rows, end to end


@kernel(cholesky, optimality)
def descend(
    matrix: Floats,
    by_rows: bool,
    target: Floats,
    blocks: Blocks,
    alpha: float,
    coefs: Floats,
    y_norm: float,
    tolerance: float,
    max_sweeps: int,
    stop: Mask,
) -> tuple[int, bool]:
    """Improve `coefs` (targets, columns); return the sweeps, and whether the gap is in tolerance.

    `target` is the state at zero. Sweeps visit the groups in play until those are optimal. A
    checking sweep then visits all, from a fresh state, and moves only those that are not.
    """
    starts, l1, l2, lengths, eigenvalues, eigenvectors = blocks
    n_targets, size, width = len(coefs), coefs.shape[1], target.shape[1]
    state, pulls = np.empty((n_targets, width)), np.empty((n_targets, size))
    turned = np.empty((2, n_targets, size))
    past_coefs, moves = np.empty((_MEMORY, n_targets, size)), np.empty((_MEMORY, n_targets, size))
    past_states, products = np.empty((_MEMORY, n_targets, width)), np.empty((_MEMORY, _MEMORY))
    in_play = np.empty(len(l1), np.bool_)
    checking, known, noise, relative = True, 0, 0.0, 0.0
    for sweep in range(max_sweeps):
        if checking:
            noise, known = y_norm, 0
            for k in range(n_targets):
                for i in range(width):
                    state[k, i] = target[k, i]
                for j in range(size):
                    noise += abs(coefs[k, j]) * lengths[j]
            _subtract(matrix, coefs, np.int64(0), size, state)
            noise *= GRADIENT_NOISE / 10
            # A relative error in the pulls leaves a gap of at most twice that share of the penalty.
            penalty = _penalty(blocks, alpha, coefs)
            relative = min(0.22 * tolerance * y_norm**2 / (penalty + 1e-300), 100 * tolerance)
        slot, corner, settled = known % _MEMORY, 0, True
        for k in range(n_targets):
            for j in range(size):
                moves[slot, k, j] = 0.0
        for g in range(len(l1)):
            first, end = starts[g], starts[g + 1]
            corner += (end - first) ** 2
            if not (checking or in_play[g]):
                continue
            slope, ridge, norm, pull = alpha * l1[g], alpha * l2[g], 0.0, 0.0
            if by_rows:
                _correlate(matrix, state, first, end, pulls)
            for k in range(n_targets):
                for j in range(first, end):
                    pulls[k, j] = (pulls[k, j] if by_rows else state[k, j]) - ridge * coefs[k, j]
                    norm, pull = norm + coefs[k, j] ** 2, pull + pulls[k, j] ** 2
            norm, pull = np.sqrt(norm), np.sqrt(pull)
            in_play[g] = norm > 0 or pull > slope or not checking
            if norm == 0 and pull <= slope:
                continue
            squares, optimal = 0.0, True
            for k in range(n_targets):
                for j in range(first, end):
                    direction = coefs[k, j] / norm if norm > 0 else pulls[k, j] / pull
                    error = max(abs(pulls[k, j] - slope * direction) - noise * lengths[j], 0.0)
                    squares += error**2
                    optimal &= error <= tolerance * y_norm * lengths[j]
            optimal &= squares <= (relative * slope) ** 2
            settled &= optimal
            if checking and optimal:
                continue
            if end - first == 1:  # One column needs no basis, only a soft threshold.
                curvature, squares = eigenvalues[first] + ridge, 0.0
                for k in range(n_targets):
                    squares += (pulls[k, first] + curvature * coefs[k, first]) ** 2
                cut = slope / np.sqrt(squares)
                for k in range(n_targets):
                    move = (1 - cut) * pulls[k, first] / curvature - cut * coefs[k, first]
                    pulls[k, first] = move if cut < 1 else -coefs[k, first]
            else:
                vectors = eigenvectors[corner - (end - first) ** 2 : corner]
                _step(eigenvalues, vectors, first, end, slope, ridge, norm, coefs, pulls, turned)
            _subtract(matrix, pulls, first, end, state)
            for k in range(n_targets):
                for j in range(first, end):
                    coefs[k, j] += pulls[k, j]
                    moves[slot, k, j] = pulls[k, j] * lengths[j]
        if (checking and settled) or stop[0]:
            return sweep + 1, settled
        checking = settled
        if checking or sweep == max_sweeps - 1:
            continue

        known += 1
        count = min(known, _MEMORY)
        _copy(coefs, past_coefs[slot])
        _copy(state, past_states[slot])
        for other in range(count):
            products[slot, other] = products[other, slot] = _dot(moves[slot], moves[other])
        if count > 1:
            before = _objective(by_rows, target, blocks, alpha, coefs, state)
            shares = _shares(products, count)
            _mix(past_coefs, shares, slot, coefs)
            _mix(past_states, shares, slot, state)
            after = _objective(by_rows, target, blocks, alpha, coefs, state)
            if not after <= before + noise * y_norm:
                _copy(past_coefs[slot], coefs)
                _copy(past_states[slot], state)
                known = 0
    return max_sweeps, False


@kernel(inner=True)
def _step(
    eigenvalues: Floats,
    vectors: Floats,
    first: int,
    end: int,
    slope: float,
    ridge: float,
    norm: float,
    coefs: Floats,
    pulls: Floats,
    turned: Floats,
) -> None:
    """Replace one group's pulls by the step to its minimum.

    There u = t·(its pull), where t solves |pull at zero / (1 + t·eigenvalues)| = slope. The
    reciprocal of the left side is concave and nearly linear in t, which suits Newton's method.
    """
    size, left, at_zero = np.uint64(end - first), np.uint64(first), 0.0
    for k in range(len(coefs)):
        for i in range(size):
            pull = coef = 0.0
            for j in range(size):
                pull += vectors[i * size + j] * pulls[k, left + j]
                coef += vectors[i * size + j] * coefs[k, left + j]
            turned[0, k, i], turned[1, k, i] = pull, coef
            at_zero += (pull + (eigenvalues[left + i] + ridge) * coef) ** 2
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
            pulls[k, left + j] = -coefs[k, left + j] if vanishes else 0.0
        for i in range(np.uint64(0) if vanishes else size):
            move = (t * turned[0, k, i] - turned[1, k, i]) / (
                1 + t * (eigenvalues[left + i] + ridge)
            )
            for j in range(size):
                pulls[k, left + j] += move * vectors[i * size + j]


@kernel(inner=True)
def _correlate(matrix: Floats, state: Floats, first: int, end: int, pulls: Floats) -> None:
    """`pulls[:, first:end] = state @ matrix[first:end].T`, three rows or targets at a time."""
    whole, last = end - (end - first) % 3, len(state) - 1
    for j in range(first, whole, 3):
        for k in range(len(state)):
            a = b = c = 0.0
            for i in range(state.shape[1]):
                x = state[k, i]
                a, b, c = a + x * matrix[j, i], b + x * matrix[j + 1, i], c + x * matrix[j + 2, i]
            pulls[k, j], pulls[k, j + 1], pulls[k, j + 2] = a, b, c
    for j in range(whole, end):
        for k in range(0, len(state), 3):
            k1, k2 = min(k + 1, last), min(k + 2, last)
            a = b = c = 0.0
            for i in range(state.shape[1]):
                x = matrix[j, i]
                a, b, c = a + x * state[k, i], b + x * state[k1, i], c + x * state[k2, i]
            pulls[k, j], pulls[k1, j], pulls[k2, j] = a, b, c


@kernel(inner=True)
def _subtract(matrix: Floats, steps: Floats, first: int, end: int, state: Floats) -> None:
    """`state -= steps[:, first:end] @ matrix[first:end]`, three rows to one visit of the state."""
    whole = end - (end - first) % 3
    for j in range(first, whole, 3):
        for k in range(len(state)):
            a, b, c = steps[k, j], steps[k, j + 1], steps[k, j + 2]
            if a != 0 or b != 0 or c != 0:
                for i in range(state.shape[1]):
                    state[k, i] -= a * matrix[j, i] + b * matrix[j + 1, i] + c * matrix[j + 2, i]
    for j in range(whole, end):
        for k in range(len(state)):
            a = steps[k, j]
            for i in range(state.shape[1]):
                state[k, i] -= a * matrix[j, i]


@kernel(inner=True)
def _penalty(blocks: Blocks, alpha: float, coefs: Floats) -> float:
    total = 0.0
    for g in range(len(blocks.l1)):
        squares = 0.0
        for k in range(len(coefs)):
            for j in range(np.uint64(blocks.starts[g]), np.uint64(blocks.starts[g + 1])):
                squares += coefs[k, j] ** 2
        total += blocks.l1[g] * np.sqrt(squares) + blocks.l2[g] * squares / 2
    return alpha * total


@kernel(inner=True)
def _objective(
    by_rows: bool, target: Floats, blocks: Blocks, alpha: float, coefs: Floats, state: Floats
) -> float:
    """Up to a constant."""
    loss = _dot(state, state) if by_rows else -_dot(coefs, target) - _dot(coefs, state)
    return loss / 2 + _penalty(blocks, alpha, coefs)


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


@kernel(inner=True)
def _mix(past: Floats, shares: Floats, latest: int, current: Floats) -> None:
    for other in range(len(shares)):
        share = shares[other]
        for k in range(len(current)):
            for j in range(current.shape[1]):
                current[k, j] += share * (past[other, k, j] - past[latest, k, j])


@kernel(inner=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        for j in range(first.shape[1]):
            total += first[k, j] * second[k, j]
    return total


@kernel(inner=True)
def _copy(source: Floats, destination: Floats) -> None:
    for k in range(len(source)):
        for j in range(source.shape[1]):
            destination[k, j] = source[k, j]
