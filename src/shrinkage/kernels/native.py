"""Turn a function into a Numba dispatcher that keeps its machine code in our cache."""

import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, compiler, config, serialize

from shrinkage.kernels.allowance import allowance
from shrinkage.kernels.cache import KernelFiles

_NOTICE = (
    "Notice: shrinkage is compiling solvers for this machine, and will keep them for later runs. "
    "`shrinkage compile` does that ahead."
)
# Kernels that are compiled within this many seconds of each other share one notice.
_SAME_WAIT = 10.0


def dispatcher(function: Callable[..., Any], options: dict[str, Any], files: KernelFiles) -> Any:
    # Machine code is linked by name, so two versions of a kernel must not share one.
    function.__qualname__ += f"_{files.stamp}"
    compiled: Any = numba.njit(function, **options)
    if not options["no_cpython_wrapper"]:
        compiled._cache = _Cache(files)
    return compiled


class _Cache(caching.NullCache):
    """Stands in for Numba's cache, which ignores callees, and fails on damage or racing writers."""

    _last_busy = -float("inf")

    def __init__(self, files: KernelFiles) -> None:
        self._files = files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        content = self._files.read(_key(sig, target_context))
        if content is None:
            if time.monotonic() - _Cache._last_busy > _SAME_WAIT:
                with suppress(OSError, ValueError):  # Standard error may be closed.
                    print(_NOTICE, file=sys.stderr, flush=True)
            _Cache._last_busy = time.monotonic()
            return None
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        _Cache._last_busy = allowance.last_wait = time.monotonic()
        if not cres.library.has_dynamic_globals:  # Those are addresses in this process.
            self._files.write(_key(sig, cres.target_context), serialize.dumps(cres._reduce()))


def _key(argument_types: Any, context: Any) -> str:
    settings = [vars(config)[name] for name in ("OPT", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")]
    described = [_describe(kind) for kind in argument_types]
    return repr((described, numba.__version__, context.codegen().magic_tuple(), settings))


def _describe(kind: Any) -> Any:
    """A type in full. The name of a named tuple's type leaves out its module and its fields."""
    if not hasattr(kind, "types"):
        return str(kind)
    names = repr(getattr(kind, "instance_class", tuple)), getattr(kind, "fields", ())
    return names, [_describe(part) for part in kind.types]
