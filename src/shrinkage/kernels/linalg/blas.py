"""BLAS and LAPACK calls that NumPy lacks and that SciPy only offers while holding the GIL."""

import ctypes
from types import ModuleType
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.linalg import cython_blas, cython_lapack

from shrinkage.arrays import Floats

_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _routine(module: ModuleType, name: str, n_arguments: int) -> Any:
    exported = LowLevelCallable.from_cython(module, name)
    address = _address(exported.function, exported.signature.encode())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


_dsyrk = _routine(cython_blas, "dsyrk", 10)
_TRIANGULAR = {
    kind: (
        _routine(cython_lapack, f"{letter}potrf", 5),
        _routine(cython_lapack, f"{letter}trtri", 6),
        _routine(cython_blas, f"{letter}trmm", 11),
    )
    for kind, letter in ((np.float32, "s"), (np.float64, "d"))
}
_SMALL_TRIANGLE = 64


def add_cross_products(total: Floats, block: Floats) -> None:
    """Add `block.T @ block` to the lower triangle of `total`.

    Both are C-contiguous, and hold float64.
    """
    depth, size = map(_by_reference, block.shape)
    one = ctypes.byref(ctypes.c_double(1.0))
    # BLAS reads by columns, so its upper triangle is our lower one.
    _dsyrk(b"U", b"N", size, depth, one, block.ctypes.data, size, one, total.ctypes.data, size)


def inverse_cholesky(lower: Floats) -> Floats:
    """Overwrite a matrix's lower triangle with R, where R'R is the matrix's inverse, and return it.

    It is C-contiguous, in single or double precision.
    """
    factor, invert, multiply = _TRIANGULAR[lower.dtype.type]
    stride, status = _by_reference(len(lower)), ctypes.c_int(0)
    start, signs = lower.ctypes.data, np.array([1, -1], lower.dtype)
    plus = signs.ctypes.data
    minus = plus + signs.itemsize

    def at(row: int, column: int) -> int:
        return start + (row * len(lower) + column) * lower.itemsize

    def invert_block(top: int, end: int) -> None:
        """[[A, 0], [B, C]] has the inverse [[A⁻¹, 0], [−C⁻¹BA⁻¹, C⁻¹]]."""
        if end - top <= _SMALL_TRIANGLE:
            invert(b"U", b"N", _by_reference(end - top), at(top, top), stride, ctypes.byref(status))
            return
        middle = top + (end - top) // 32 * 16
        invert_block(top, middle)
        invert_block(middle, end)
        shape, block = (_by_reference(middle - top), _by_reference(end - middle)), at(middle, top)
        multiply(b"L", b"U", b"N", b"N", *shape, plus, at(top, top), stride, block, stride)
        multiply(b"R", b"U", b"N", b"N", *shape, minus, at(middle, middle), stride, block, stride)

    factor(b"U", stride, start, stride, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    invert_block(0, len(lower))  # OpenBLAS's own inverse takes over twice as long.
    return lower


def _by_reference(number: int) -> Any:
    return ctypes.byref(ctypes.c_int(number))
