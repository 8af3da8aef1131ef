"""How every kernel is compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

from shrinkage.kernels.cache import KernelFiles
from shrinkage.kernels.native import dispatcher

# Lets sums vectorise, but keeps infinities, which bounds rely on.
_REORDER = dict.fromkeys(("reassoc", "contract", "nsz", "arcp"), True)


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
        options: dict[str, Any] = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": _REORDER if reorder else False,
            "no_cpython_wrapper": inner,
            "_nrt": allocates,
            "no_cfunc_wrapper": True,
        }
        return dispatcher(function, options, KernelFiles(function, options))

    return decorate
