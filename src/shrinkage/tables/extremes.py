"""The outermost values of a column of numbers, where codes for a missing value would lie.

Each end is kept from the outside in, up to the first value that does not look like a code. For most
columns that is just the minimum and the maximum. The ends of two batches merge exactly.
"""

import re
from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.tables.cells import Cell, Cells

# Surveys have several codes at once, such as -9, -8 and -7.
_DEPTH = 7
# 99, 998, 999.9 or 6666666; and the limits of integers of 8, 16 and 32 bits.
_REPEATED_DIGIT = re.compile(r"9[6-9]|9{2,}\d|([1-9])\1{2,}|255|3276[78]|65535|214748364[78]")
_FILL_VALUE = 1e20


class Extreme(NamedTuple):
    """`rows` and `first` are known only for a value that looks like a code."""

    value: float
    rows: int = 0
    first: Cell | None = None


def repeats_a_digit(value: float) -> bool:
    digits = f"{abs(value):.0f}" if value.is_integer() else f"{abs(value):.7g}".replace(".", "")
    return _REPEATED_DIGIT.fullmatch(digits) is not None and (
        value.is_integer() or digits.startswith("999")
    )


def looks_like_code(value: float) -> bool:
    negative = value < 0 and value.is_integer()
    return negative or value == 9 or abs(value) >= _FILL_VALUE or repeats_a_digit(value)


def outermost(
    values: Floats, end: float, sign: int, cells: Cells, rows: Ints
) -> tuple[Extreme, ...]:
    """From `end` inwards, which is the maximum if `sign` is 1 and the minimum if it is -1."""
    found: list[Extreme] = []
    near = values[:0]
    while len(found) < _DEPTH and looks_like_code(end):
        same = values == end
        found.append(Extreme(end, int(np.count_nonzero(same)), cells.at(int(same.argmax()), rows)))
        # Whole numbers lie close together, so one selection serves several steps.
        if len(found) == 1:
            near = values[values > end - _DEPTH - 1 if sign > 0 else values < end + _DEPTH + 1]
        near = near[sign * near < sign * end]
        inner = near if len(near) else values[values < end if sign > 0 else values > end]
        if not len(inner):
            return tuple(found)
        end = float(inner.max() if sign > 0 else inner.min())
    return (*found, Extreme(end))[:_DEPTH]


def merge_ends(
    earlier: tuple[Extreme, ...], later: tuple[Extreme, ...], sign: int
) -> tuple[Extreme, ...]:
    merged: list[Extreme] = []
    for extreme in sorted([*earlier, *later], key=lambda extreme: -sign * extreme.value):
        if merged and merged[-1].value == extreme.value:
            merged[-1] = merged[-1]._replace(rows=merged[-1].rows + extreme.rows)
        elif not merged or merged[-1].rows:
            merged.append(extreme)
    return tuple(merged[:_DEPTH])
