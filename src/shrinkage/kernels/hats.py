"""Passes over rows that lie on a grid of two axes, between whose knots a function is linear.

A row's position on an axis is the number of the knot below it, plus its share of the way to the
next. So a row touches at most four hat functions. Tables are flat, with `width` values for each
knot of the first axis. For a single axis, the width is 1 and the second positions are all zero.
"""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel


def _corners(first: Floats, second: Floats, width: int) -> tuple[Ints, Floats]:
    """The four hats of each row and their heights, for the kernels' forms in NumPy."""
    (down, i), (right, j) = np.modf(first.astype(float)), np.modf(second.astype(float))
    rows, columns = np.array([i, np.ceil(first)])[:, None], np.array([j, np.ceil(second)])
    heights = np.array([1 - down, down])[:, None] * [1 - right, right]
    return (rows * width + columns).astype(np.intp).reshape(4, -1), heights.reshape(4, -1)


def _sum_in_numpy(*arguments: Any) -> None:
    (cells, hats), (residuals, weights, sums) = _corners(*arguments[:3]), arguments[3:]
    for k, values in enumerate([hats * residuals, hats**2 * weights, hats * weights]):
        sums[:, k] += np.bincount(cells.ravel(), values.ravel(), len(sums))


def _add_in_numpy(*arguments: Any) -> None:
    (cells, hats), (table, weights, residuals, fitted) = _corners(*arguments[:3]), arguments[3:]
    values = (table[cells] * hats).sum(axis=0)
    fitted += values
    residuals -= weights * values


def _tabulate_in_numpy(bins: Ints, residuals: Floats, weights: Floats, sums: Floats) -> None:
    for a, own in enumerate(bins):
        np.add.at(sums, (own, bins[a + 1 :]), np.column_stack([residuals, weights]))


@kernel(inner=True, allocates=False)
def _add(sums: Floats, cell: Any, hat: Any, residual: Any, weight: Any) -> None:
    sums[cell, 0] += hat * residual
    sums[cell, 1] += hat * hat * weight
    sums[cell, 2] += hat * weight


@kernel(inner=True, allocates=False)
def _any_between(positions: Floats) -> bool:
    for position in positions:  # noqa: SIM110
        if position != np.floor(position):
            return True
    return False


@kernel(allocates=False, python=_sum_in_numpy)
def sum_by_hat(
    first: Floats, second: Floats, width: int, residuals: Floats, weights: Floats, sums: Floats
) -> None:
    """For each hat function z, add Σ z·residual, Σ z²·weight and Σ z·weight to its row of sums."""
    # Adding zeros is quicker than a branch that depends on the row.
    stride, any_down, any_right = np.uint64(width), _any_between(first), _any_between(second)
    for row in range(len(first)):
        i, j = np.int32(first[row]), np.int32(second[row])
        down, right = np.float64(first[row]) - i, np.float64(second[row]) - j
        cell, residual, weight = np.uint64(i) * stride + np.uint64(j), residuals[row], weights[row]
        across, below = np.uint64(right > 0), cell + stride * np.uint64(down > 0)
        _add(sums, cell, (1 - down) * (1 - right), residual, weight)
        if any_right:
            _add(sums, cell + across, (1 - down) * right, residual, weight)
        if any_down:
            _add(sums, below, down * (1 - right), residual, weight)
            if any_right:
                _add(sums, below + across, down * right, residual, weight)


@kernel(allocates=False, python=_add_in_numpy)
def add_table(
    first: Floats,
    second: Floats,
    width: int,
    table: Floats,
    weights: Floats,
    residuals: Floats,
    fitted: Floats,
) -> None:
    """Add the table's value at each row to `fitted`, and take it, weighted, from `residuals`."""
    stride = np.uint64(width)
    for row in range(len(first)):
        i, j = np.int32(first[row]), np.int32(second[row])
        down, right = np.float64(first[row]) - i, np.float64(second[row]) - j
        cell, across = np.uint64(i) * stride + np.uint64(j), np.uint64(right > 0)
        below = cell + stride * np.uint64(down > 0)
        top = table[cell] + right * (table[cell + across] - table[cell])
        bottom = table[below] + right * (table[below + across] - table[below])
        value = top + down * (bottom - top)
        fitted[row] += value
        residuals[row] -= weights[row] * value


@kernel(allocates=False, python=_tabulate_in_numpy)
def cross_tabulate(bins: Ints, residuals: Floats, weights: Floats, sums: Floats) -> None:
    """Add each row's residual and weight to sums[its bin in a, its bin in b], for all a < b."""
    for a in range(len(bins)):
        for b in range(a + 1, len(bins)):
            for row in range(len(residuals)):
                i, j = bins[a, row], bins[b, row]
                sums[i, j, 0] += residuals[row]
                sums[i, j, 1] += weights[row]
