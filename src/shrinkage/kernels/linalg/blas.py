"""A BLAS call that NumPy lacks and that SciPy only offers while holding the GIL."""

import ctypes

from scipy import LowLevelCallable
from scipy.linalg import cython_blas

from shrinkage.arrays import Floats

_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_exported = LowLevelCallable.from_cython(cython_blas, "dsyrk")
_dsyrk = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 10)(
    _address(_exported.function, _exported.signature.encode())
)


def add_cross_products(total: Floats, block: Floats) -> None:
    """Add `block.T @ block` to the lower triangle of `total`.

    Both are C-contiguous, and hold float64.
    """
    depth, size = (ctypes.byref(ctypes.c_int(n)) for n in block.shape)
    one = ctypes.byref(ctypes.c_double(1.0))
    # BLAS reads by columns, so its upper triangle is our lower one.
    _dsyrk(b"U", b"N", size, depth, one, block.ctypes.data, size, one, total.ctypes.data, size)
