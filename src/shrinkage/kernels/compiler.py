"""How every kernel is compiled: cached on disk, and free of the GIL."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Lets sums vectorise, but keeps infinities, which bounds rely on.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
# Numba's cache only watches a kernel's own file, and not those of the kernels that it calls.
_STAMP = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


def kernel(
    reorder: bool = True, inner: bool = False, allocates: bool = True
) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function on first use.

    Args:
        reorder: Whether floating-point operations may be regrouped.
        inner: It is only called by other kernels, which spares compiling its Python wrapper.
        allocates: Whether it makes or returns arrays. If not, it is spared an atomic count of
            references for each array that it touches, which can outweigh a short loop.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_STAMP:x}"
        options: dict[str, Any] = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": _REORDER if reorder else False,
            "no_cpython_wrapper": inner,
            "_nrt": allocates,
            "no_cfunc_wrapper": True,
        }
        try:
            return numba.njit(function, cache=not inner, **options)
        except RuntimeError:  # Neither the package nor the home folder is writable.
            return numba.njit(function, **options)

    return decorate
