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
_FACTOR_AND_INVERT = {
    kind: (
        _routine(cython_lapack, f"{letter}potrf", 5),
        _routine(cython_lapack, f"{letter}trtri", 6),
    )
    for kind, letter in ((np.float32, "s"), (np.float64, "d"))
}


def add_cross_products(total: Floats, block: Floats) -> None:
    """Add `block.T @ block` to the lower triangle of `total`.

    Both are C-contiguous, and hold float64.
    """
    depth, size = (ctypes.byref(ctypes.c_int(n)) for n in block.shape)
    one = ctypes.byref(ctypes.c_double(1.0))
    # BLAS reads by columns, so its upper triangle is our lower one.
    _dsyrk(b"U", b"N", size, depth, one, block.ctypes.data, size, one, total.ctypes.data, size)


def inverse_cholesky(lower: Floats) -> Floats:
    """Overwrite a matrix's lower triangle with R, where R'R is the matrix's inverse, and return it.

    It is C-contiguous, in single or double precision.
    """
    factor, invert = _FACTOR_AND_INVERT[lower.dtype.type]
    size, status = ctypes.byref(ctypes.c_int(len(lower))), ctypes.c_int(0)
    factor(b"U", size, lower.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    invert(b"U", b"N", size, lower.ctypes.data, size, ctypes.byref(status))
    return lower
