"""The `kernel` decorator, and the choice between a kernel's machine code and its Python source.

A kernel that is in the cache is loaded. One that is not runs as Python for as long as that is the
quicker way, and is compiled after that. Numba is imported only when machine code is needed.
"""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from shrinkage.kernels import interpreter
from shrinkage.kernels.allowance import MustCompile, allowance
from shrinkage.kernels.cache import KernelFiles

Function = Callable[..., Any]
# Lets sums vectorise, but keeps infinities, which bounds rely on.
_REORDER = dict.fromkeys(("reassoc", "contract", "nsz", "arcp"), True)


def kernel(
    reorder: bool = True,
    inner: bool = False,
    allocates: bool = True,
    python: Function | None = None,
) -> Callable[[Function], Any]:
    """Make a function a kernel: compiled when that pays, cached on disk, and free of the GIL.

    Args:
        reorder: Whether floating-point operations may be regrouped.
        inner: It is only called by other kernels, which spares compiling its Python wrapper.
        allocates: Whether it makes or returns arrays. If not, it is spared an atomic count of
            references for each array that it touches, which can outweigh a short loop.
        python: What to interpret in place of the source, where that would be far too slow.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _REORDER if reorder else False,
        "no_cpython_wrapper": inner,
        "_nrt": allocates,
        "no_cfunc_wrapper": True,
    }
    return lambda function: Kernel(function, options, python)


class Kernel:
    """A function with two forms, `python` and `native`. Arguments go by position."""

    def __init__(self, source: Any, options: dict[str, Any], stand_in: Function | None) -> None:
        functools.update_wrapper(self, source)
        self._source, self._options, self._stand_in = source, options, stand_in
        self.files = KernelFiles(source, options)
        self._call: Function = self._choose

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    def __reduce__(self) -> str:
        """Travel by name, so that a worker uses its own copy."""
        return self._source.__qualname__

    def _choose(self, *arguments: Any) -> Any:
        if _is_set("NUMBA_DISABLE_JIT"):
            return interpreter.run(self.python, arguments)
        is_forced = _is_set("SHRINKAGE_ALWAYS_COMPILE")
        with allowance.lock:
            if self._call == self._choose and not (is_forced or self.files.exist):
                with suppress(MustCompile):
                    return allowance.attempt(self.python, arguments)
            allowance.shorten()
            self._call = self.native
        return self._call(*arguments)

    @functools.cached_property
    def python(self) -> Function:
        return _rebound(self._stand_in or self._source, "python", interpreter.BUILT_INS)

    @functools.cached_property
    def native(self) -> Function:
        from shrinkage.kernels.native import dispatcher

        return dispatcher(_rebound(self._source, "native", {}), self._options, self.files)


class Intrinsic:
    """Decorates the Python form of an operation that `intrinsics.py` writes under the same name."""

    def __init__(self, python: Function) -> None:
        self.python = python

    def __call__(self, *arguments: Any) -> Any:
        return self.python(*arguments)

    @property
    def native(self) -> Function:
        from shrinkage.kernels import intrinsics

        return getattr(intrinsics, self.python.__name__)


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


def _rebound(function: Any, form: str, replacements: dict[str, Any]) -> Function:
    """A copy of a function in which the kernels and intrinsics that it calls take one form."""
    names = function.__globals__ | replacements
    for name in _names_in(function.__code__):
        if isinstance(names.get(name), Kernel | Intrinsic):
            names[name] = getattr(names[name], form)
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return set(code.co_names).union(*nested)
