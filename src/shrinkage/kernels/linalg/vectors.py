"""Arithmetic on vectors, for other kernels. Numba's own takes far longer to compile."""

from typing import Any

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel


@kernel(inner=True, allocates=False)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel(inner=True, allocates=False)
def add(total: Floats, amount: float, vector: Floats) -> None:
    for j in range(len(total)):
        total[j] += amount * vector[j]


@kernel(inner=True, allocates=False)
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


@kernel(inner=True, allocates=False)
def dot_rows(products: Floats, factor: float, rows: Floats, vector: Floats) -> None:
    """`products[:] = factor * rows[: len(products)] @ vector`, four rows for each visit."""
    last = len(products) - 1
    for i in range(0, len(products), 4):
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a = b = c = d = 0.0
        for j in range(len(vector)):
            x = vector[j]
            a, b, c, d = (
                a + x * rows[i, j],
                b + x * rows[i1, j],
                c + x * rows[i2, j],
                d + x * rows[i3, j],
            )
        products[i], products[i1] = factor * a, factor * b
        products[i2], products[i3] = factor * c, factor * d
