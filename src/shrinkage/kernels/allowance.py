"""How long kernels may run as Python before it is quicker to compile them.

Compiling takes seconds, and Python is a few hundred times slower than machine code. So a process
may spend about as long in interpreted kernels as it would wait for the compiler. Once that is used
up, or once a kernel is given large arrays, every kernel is compiled. A call that is under way is
undone, and starts again.

Loading compiled kernels takes time too. A program that interprets for longer than that loses the
difference on each run. Such losses are added up on disk, until they would have paid for compiling.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from shrinkage.kernels import interpreter
from shrinkage.kernels.cache import KernelFiles

# These are seconds of processor time, so that a busy machine decides as an idle one does.
_COMPILING = 6.0
_LOADING = 1.0
# A call is not cut short before it has run this long, which only solvers do. Undoing a pass over
# the data could also undo what another thread has written to the same array.
_SHORTEST_LIMIT = 1.0
# A call with an array of more numbers than this belongs to a large job.
_LARGE = 500_000


class MustCompile(Exception):
    """The kernel did not run as Python. Its arguments are as they were."""


class Allowance:
    """The time that this process has left for interpreted kernels. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._ledger = KernelFiles(Allowance.attempt, None)
        self._spent, self._left = 0.0, _COMPILING
        #: When a kernel was last compiled or interpreted, by `time.monotonic`.
        self.last_wait = -float("inf")

    def attempt(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Run a kernel's Python form, or raise `MustCompile`."""
        arrays = list(interpreter.arrays_in(arguments))
        if not self._spent and self._left > 0 and self._losses() >= 2 * _COMPILING:
            self._ledger.write("losses", b"0")
            self._left = 0.0
        if self._left <= 0 or any(array.size > _LARGE for array in arrays):
            self._left = 0.0
            raise MustCompile
        saved = [(array, array.copy()) for array in arrays if array.flags.writeable]
        start = time.thread_time()
        try:
            return interpreter.run(function, arguments, max(self._left, _SHORTEST_LIMIT))
        except Exception as failure:  # Python also raises where machine code gives inf or NaN.
            for array, before in saved:
                if array.tobytes() != before.tobytes():
                    array[...] = before
            raise MustCompile from failure
        finally:
            seconds = time.thread_time() - start
            self._spent, self._left = self._spent + seconds, self._left - seconds
            self.last_wait = time.monotonic()

    def shorten(self) -> None:
        """Some machine code is in use. Adding the rest is quicker, and repeated fits need it."""
        self._left = min(self._left, _LOADING)

    def record_loss(self) -> None:
        if self._spent > _LOADING and self._left > 0:
            self._ledger.write("losses", b"%f" % (self._losses() + self._spent - _LOADING))

    def _losses(self) -> float:
        return float(self._ledger.read("losses") or 0)


allowance = Allowance()
atexit.register(allowance.record_loss)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(allowance, "lock", threading.RLock()))
