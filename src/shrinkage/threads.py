"""The one owner of threads.

Work is spread over plain threads that run NumPy calls or kernels without the GIL, while BLAS is
held to one thread. Their number is whatever BLAS was allowed, so `OMP_NUM_THREADS`, joblib and
threadpoolctl all apply, and it never exceeds the cores that this process may use. Threads live for
one fit, which keeps forking safe. Only they ever hold BLAS, because some builds keep a limit for
each thread, and the caller's must stay as it is.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads the second BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from shrinkage.arrays import Floats, Mask

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below about this many operations, another thread costs more than it saves.
_WORTH_A_THREAD = 2e6
_WORTH_A_JOB = 3e7
_WORTH_THREADED_BLAS = 1e10

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_stop: ContextVar[Mask | None] = ContextVar("stop", default=None)


class _Blas:
    """BLAS's thread count is process-wide, so concurrent fits share one hold on it."""

    def __init__(self) -> None:
        import joblib  # Small jobs never get here, and are spared the import.

        # Some packages bring a BLAS that was built without threads. Its count is nobody's limit.
        self._libraries = [
            library
            for library in ThreadpoolController().select(user_api="blas").lib_controllers
            if getattr(library, "threading_layer", None) not in ("disabled", "sequential")
        ]
        self._cores = joblib.cpu_count()
        self._lock = threading.Lock()
        self._holders = 0
        self._allowed = 1
        self._original: list[int] = []

    def allowed(self) -> int:
        with self._lock:
            return self._allowed if self._holders else self._current()

    def _current(self) -> int:
        counts = [library.num_threads for library in self._libraries]
        return min([self._cores, *(counts or _limits_in_environment())])

    def change_holders(self, change: int) -> None:
        with self._lock:
            if not self._holders:
                self._allowed = self._current()
                self._original = [library.num_threads for library in self._libraries]
            self._holders += change
            for library, count in zip(self._libraries, self._original, strict=True):
                # From threadpoolctl 3.8, other threads are ignored until the first one lets go.
                # That may be the caller's, inside `threadpool_limits`.
                let_go = getattr(library, "clear_controlling_thread", lambda force: None)
                let_go(force=True)
                library.set_num_threads(1 if self._holders > 0 else count)
                let_go(force=True)


def _limits_in_environment() -> list[int]:
    """The limits that BLAS would have read, for when we cannot ask it, as with Apple's."""
    names = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
    values = [os.environ.get(name, "").split(",")[0].strip() for name in names]
    return [int(value) for value in values if value.isdecimal() and int(value) > 0]


def _forget_threads() -> None:
    """A forked process has only the thread that forked it."""
    _blas.cache_clear()
    if own := _own_worker():
        own.helpers.clear()


_blas = cache(_Blas)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


@contextmanager
def _holding(change: int) -> Iterator[None]:
    blas = _blas()
    blas.change_holders(change)
    try:
        yield
    finally:
        blas.change_holders(-change)


def threaded_blas(work: float) -> AbstractContextManager[None]:
    """Let BLAS use the threads for a large factorisation, which we cannot split ourselves.

    Its threads spin for a while afterwards, and slow down ours, so this is not the default.
    """
    lend = (
        _own_worker() and work >= _WORTH_THREADED_BLAS and thread_count() == _blas().allowed() > 1
    )
    return _holding(-1) if lend else nullcontext()


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right` with the columns of the matrix `right` shared among the threads."""
    parts = shares(right.shape[1], (left.size / max(len(right), 1) + 16) * right.size / 8)
    if len(parts) == 1:
        return left @ right
    out = np.empty((*left.shape[:-1], right.shape[1]))
    parallel_map(lambda part: np.matmul(left, right[:, part], out=out[..., part]), parts)
    return out


def thread_count(work: float = np.inf) -> int:
    """How many threads a task of about `work` operations should use from here."""
    return 1 if work < _WORTH_A_THREAD else _limit.get() or _blas().allowed()


def stop_flag() -> Mask:
    """A one-element array that turns true on Ctrl-C. Long kernels poll it and return early."""
    flag = _stop.get()
    return np.zeros(1, dtype=bool) if flag is None else flag


def check_stop() -> None:
    """Abandon this thread's share of an interrupted job."""
    if stop_flag()[0]:
        raise KeyboardInterrupt


def run_job(job: Callable[[], Result], work: float, n_jobs: int | None = None) -> Result:
    """Run a whole fit on at most `n_jobs` threads, so that Ctrl-C returns at once.

    Python handles signals only between compiled calls, so a long job runs beside the caller.
    """
    if work < _WORTH_A_JOB and n_jobs is None:
        return job()
    _keep_freed_blocks()
    limit = min(n_jobs, thread_count()) if n_jobs is not None and n_jobs > 0 else thread_count()
    return _run([job], limit)[0]


@cache
def _keep_freed_blocks() -> None:
    """glibc returns freed memory to the system, unless it has seen a larger block freed.

    Each block of rows would then fault its temporaries in afresh, which can double a fit's time.
    """
    np.empty(2**24, dtype=np.uint8)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], work: float = np.inf
) -> list[Result]:
    """`[function(item) for item in items]` on several threads. Nested calls run serially."""
    items = list(items)
    n_threads = min(len(items), thread_count(work)) if len(items) > 1 else 1
    if n_threads <= 1:
        return [_checked(function, item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = list(range(len(items)))[::-1]

    def drain() -> None:
        while True:
            try:
                index = pending.pop()
            except IndexError:
                return
            try:
                results[index] = _checked(function, items[index])
            except BaseException:
                pending.clear()
                raise

    _run([drain] * n_threads, 1)
    return results


def run_together(tasks: list[Callable[[], Result]]) -> list[Result]:
    """Run each task on a thread of its own, for tasks that spend their time waiting in turn."""
    return _run(tasks, thread_count())


def _checked(function: Callable[[Item], Result], item: Item) -> Result:
    check_stop()
    return function(item)


def shares(length: int, work: float) -> list[slice]:
    """Cut `range(length)` into one slice for each thread that the work deserves."""
    count = max(1, min(length, thread_count(work)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def parallel_sum(function: Callable[[slice], Floats], length: int, work: float) -> Floats:
    """The sum of `function` over the shares of `range(length)`. Each must return a new array."""
    total, *others = parallel_map(function, shares(length, work))
    for other in others:
        total += other
    return total


class _Worker(threading.Thread):
    """Runs the tasks that it is handed, until it is dismissed.

    Starting a thread takes several times as long as waking one, so a worker keeps the `helpers`
    that it has needed. They end when it does.
    """

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.finished: SimpleQueue[None] = SimpleQueue()
        self.helpers: list[_Worker] = []

    def hand(self, task: Callable[[], None]) -> None:
        self.tasks.put(task)
        if self.ident is None:
            self.start()

    def run(self) -> None:
        for task in iter(self.tasks.get, None):
            self.finished.put(task())
            del task  # It may hold large arrays.
        _dismiss(self.helpers)


def _own_worker() -> _Worker | None:
    thread = threading.current_thread()
    return thread if isinstance(thread, _Worker) else None


def _dismiss(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.tasks.put(None)


def _run(tasks: list[Callable[[], Result]], limit: int) -> list[Result]:
    """Run each task on a worker. If this thread is one, it takes the last task itself."""
    flag, own = stop_flag(), _own_worker()
    results: list[Any] = [None] * len(tasks)
    failures: list[BaseException] = []

    def attempt(index: int, is_handed: bool) -> None:
        _limit.set(limit)
        _stop.set(flag)
        try:
            with _holding(1) if is_handed else nullcontext():
                results[index] = tasks[index]()
        except BaseException as failure:
            failures.append(failure)
            flag[0] |= isinstance(failure, KeyboardInterrupt)

    idle, workers = own.helpers if own else [], []
    try:
        for index in range(len(tasks) - bool(own)):
            workers.append(idle.pop() if idle else _Worker())
            workers[-1].hand(partial(copy_context().run, attempt, index, True))
        if own:
            copy_context().run(attempt, len(workers), False)
            for worker in workers:
                worker.finished.get()
                idle.append(worker)
        else:
            _dismiss(workers)
            for worker in workers:
                while worker.is_alive():
                    worker.join(0.2)  # Windows does not interrupt an endless wait.
    except BaseException:
        flag[0] = True
        _dismiss(workers)
        raise
    if failures:
        raise failures[0]
    return results
