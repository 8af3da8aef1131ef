"""A BLAS call that NumPy lacks and that SciPy only offers while holding the GIL."""

import ctypes

from numba.extending import get_cython_function_address

from shrinkage.arrays import Floats

_dsyrk = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 10)(
    get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
)


def add_cross_products(total: Floats, block: Floats) -> None:
    """Add `block.T @ block` to the lower triangle of `total`.

    Both hold float64. `total` is C-contiguous, and `block` has unit stride along one axis.
    """
    by_row = block.strides[1] == block.itemsize
    rows, columns = block.shape
    lead = max(block.strides[0] // 8, columns) if by_row else max(block.strides[1] // 8, rows)
    size, depth, stride = (ctypes.byref(ctypes.c_int(n)) for n in (columns, rows, lead))
    one = ctypes.byref(ctypes.c_double(1.0))
    # BLAS reads by columns, so its upper triangle is our lower one.
    layout = b"N" if by_row else b"T"
    _dsyrk(b"U", layout, size, depth, one, block.ctypes.data, stride, one, total.ctypes.data, size)
