"""Run tasks on other threads, a few ahead of the one whose result is in use."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Result = TypeVar("Result")


def ahead(tasks: Iterator[Callable[[], Result]], most: int) -> Iterator[Result]:
    """The results in order, from at most `most` threads. Tasks start in order too."""
    first = list(islice(tasks, min(most, 2)))
    count = min(most, _thread_count()) if len(first) > 1 else 1
    tasks = chain(iter(first), tasks)
    del first  # A task holds a block of the file.
    if count == 1:
        yield from (task() for task in tasks)
        return
    pool = ThreadPoolExecutor(count)
    try:
        pending: deque[Future[Result]] = deque(map(pool.submit, islice(tasks, count + 1)))
        while pending:
            result = pending.popleft().result()
            pending.extend(map(pool.submit, islice(tasks, 1)))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _thread_count() -> int:
    from shrinkage.threads import thread_count  # It imports SciPy, which a short file can spare.

    return thread_count()
