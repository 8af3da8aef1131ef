"""Arithmetic on vectors, for other kernels. Numba's own takes far longer to compile."""

from typing import Any

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel


@kernel(inner=True)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel(inner=True)
def add(total: Floats, amount: float, vector: Floats) -> None:
    for j in range(len(total)):
        total[j] += amount * vector[j]


@kernel(inner=True)
def add_rows(total: Floats, amounts: Floats, rows: Floats, start: Any, stop: int) -> None:
    """`total += amounts[start:stop] @ rows[start:stop]`, four rows for each visit to `total`."""
    rest = stop - (stop - start) % 4
    for i in range(start, rest, 4):
        a, b, c, d = amounts[i], amounts[i + 1], amounts[i + 2], amounts[i + 3]
        for j in range(len(total)):
            total[j] += (
                a * rows[i, j] + b * rows[i + 1, j] + c * rows[i + 2, j] + d * rows[i + 3, j]
            )
    for i in range(rest, stop):
        for j in range(len(total)):
            total[j] += amounts[i] * rows[i, j]
