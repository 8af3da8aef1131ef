"""A BLAS call that NumPy lacks and that SciPy only offers while holding the GIL."""

import ctypes

from numba.extending import get_cython_function_address

from shrinkage.arrays import Floats

_dsyrk = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 10)(
    get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
)


def add_cross_products(total: Floats, block: Floats) -> None:
    """Add `block.T @ block` to the lower triangle of `total`.

    Both are C-contiguous, and hold float64.
    """
    depth, size = (ctypes.byref(ctypes.c_int(n)) for n in block.shape)
    one = ctypes.byref(ctypes.c_double(1.0))
    # BLAS reads by columns, so its upper triangle is our lower one.
    _dsyrk(b"U", b"N", size, depth, one, block.ctypes.data, size, one, total.ctypes.data, size)
