"""The products and sums that the group lasso's solvers share, each too small for BLAS."""

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.lanes import LANES, aligned


def _correlate(matrix: Floats, vectors: Floats, first: int, end: int, products: Floats) -> None:
    products[: len(vectors), first:end] = vectors[:, : matrix.shape[1]] @ matrix[first:end].T


def _subtract(matrix: Floats, steps: Floats, first: int, end: int, vectors: Floats) -> None:
    vectors[:, : matrix.shape[1]] -= steps[: len(vectors), first:end] @ matrix[first:end]


def _copy(source: Floats, destination: Floats) -> None:
    destination[: len(source), : source.shape[1]] = source


@kernel(inner=True, allocates=False, python=_correlate)
def correlate(matrix: Floats, vectors: Floats, first: int, end: int, products: Floats) -> None:
    """`products[:, first:end] = vectors @ matrix[first:end].T`, three rows or vectors at a time."""
    whole, last, width = end - (end - first) % 3, len(vectors) - 1, matrix.shape[1]
    for j in range(first, whole, 3):
        for k in range(len(vectors)):
            a = b = c = 0.0
            for i in range(width):
                x = vectors[k, i]
                a, b, c = a + x * matrix[j, i], b + x * matrix[j + 1, i], c + x * matrix[j + 2, i]
            products[k, j], products[k, j + 1], products[k, j + 2] = a, b, c
    for j in range(whole, end):
        for k in range(0, len(vectors), 3):
            k1, k2 = min(k + 1, last), min(k + 2, last)
            a = b = c = 0.0
            for i in range(width):
                x = matrix[j, i]
                a, b, c = a + x * vectors[k, i], b + x * vectors[k1, i], c + x * vectors[k2, i]
            products[k, j], products[k1, j], products[k2, j] = a, b, c


@kernel(allocates=False, python=_subtract)
def subtract(matrix: Floats, steps: Floats, first: int, end: int, vectors: Floats) -> None:
    """`vectors -= steps[:, first:end] @ matrix[first:end]`, three rows to one visit of a vector."""
    whole, width = end - (end - first) % 3, matrix.shape[1]
    for j in range(first, whole, 3):
        for k in range(len(vectors)):
            a, b, c = steps[k, j], steps[k, j + 1], steps[k, j + 2]
            if a != 0 or b != 0 or c != 0:
                for i in range(width):
                    vectors[k, i] -= a * matrix[j, i] + b * matrix[j + 1, i] + c * matrix[j + 2, i]
    for j in range(whole, end):
        for k in range(len(vectors)):
            a = steps[k, j]
            for i in range(width):
                vectors[k, i] -= a * matrix[j, i]


@kernel(allocates=False)
def add_squares(values: Floats, scales: Floats, owners: Ints, totals: Floats) -> None:
    """Add each scaled square of (steps, targets, columns) values to its (step, owner)'s total."""
    for step in range(len(values)):
        for k in range(values.shape[1]):
            for j in range(len(owners)):
                totals[step, owners[j]] += (values[step, k, j] * scales[j]) ** 2


@kernel(inner=True)
def aligned_zeros(count: int, width: int) -> Floats:
    """Vectors of at least this width that start on cache lines, where they are updated faster."""
    lines = (width + LANES - 1) // LANES
    return aligned(count * lines).reshape(count, lines * LANES)


@kernel(inner=True, allocates=False)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        for j in range(first.shape[1]):
            total += first[k, j] * second[k, j]
    return total


@kernel(inner=True, allocates=False, python=_copy)
def copy(source: Floats, destination: Floats) -> None:
    for k in range(len(source)):
        for j in range(source.shape[1]):
            destination[k, j] = source[k, j]
