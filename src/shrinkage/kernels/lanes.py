"""A register's worth of numbers, which kernels handle as one value.

Numba vectorises simple loops only. A kernel that keeps a tile of sums in registers, or that solves
several problems side by side, spells its vectors out with this type. `+`, `-`, `*`, `/` and `abs`
work lane by lane, and spread a plain number over the lanes.

Rows of a (rows, LANES) array load as lanes, and those of a vector as plain numbers, so that one
kernel can serve both. This file says in NumPy what each operation means, and `intrinsics.py` says
it to LLVM, which compiles it for any processor.
"""

from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import Intrinsic, kernel
from shrinkage.kernels.processor import LANES

Lanes = Any  # in annotations


class _Register(np.ndarray):
    """A value like a number: `a += b` makes a new one, and leaves other names for `a` alone."""

    __iadd__: Any = np.ndarray.__add__
    __isub__: Any = np.ndarray.__sub__


@kernel()
def aligned(count: int) -> Floats:
    """Zeros, (count, LANES), placed so that no row straddles two cache lines."""
    spare = np.zeros((count + 1) * LANES)
    skip = (LANES - np.int64(spare.ctypes.data) // 8 % LANES) % LANES
    return spare[skip : skip + count * LANES].reshape(count, LANES)


def side_by_side(vectors: Floats) -> Floats:
    """A copy of up to LANES vectors for a kernel: one in each lane, or the only one as it is."""
    if len(vectors) == 1:
        return vectors[0].copy()
    laid_out = aligned(vectors.shape[1])
    laid_out[:, : len(vectors)] = vectors.T
    return laid_out


def _rows(array: Any) -> Any:
    return array if array.ndim == 1 else array.reshape(-1, LANES * (1 + (array.itemsize < 8)))


def _value(numbers: Any) -> Lanes:
    """A copy as lanes, or as a plain number."""
    if not numbers.ndim:
        return numbers[()]
    return numbers.astype(np.float64 if numbers.itemsize == 8 else np.float32).view(_Register)


@Intrinsic
def load(array: Any, row: int) -> Lanes:
    """A row of a C-contiguous array, as wide as the lanes. Integers become float32."""
    return array[row] if array.ndim == 1 else _value(_rows(array)[row])


@Intrinsic
def store(array: Any, row: int, value: Lanes) -> None:
    _rows(array)[row] = value


@Intrinsic
def prefetch(address: int) -> None:
    """A hint that this place in memory will be read soon. Any address is harmless."""


@Intrinsic
def zero_like(array: Any) -> Lanes:
    """Zero, of the type that the array's rows load as."""
    return _value(np.zeros(_rows(array).shape[1:], array.dtype))


@Intrinsic
def any_positive(value: Lanes) -> bool:
    return bool(np.count_nonzero(value > 0))


@Intrinsic
def larger(x: Lanes, y: Lanes) -> Lanes:
    return _value(np.where(x > y, x, y))


@Intrinsic
def smaller(x: Lanes, y: Lanes) -> Lanes:
    return _value(np.where(x < y, x, y))


@Intrinsic
def where_positive(test: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """`x` where `test` is above zero, and otherwise `y`."""
    return _value(np.where(test > 0, x, y))
