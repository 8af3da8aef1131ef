"""Let several fits share their passes over streamed rows.

Each fit runs on a thread of its own, and is written as if it were alone. One that asks for a pass
waits until all the others have asked too, or finished. A single scan then serves them all.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from shrinkage.threads import Item, Result, check_stop, run_together

_MOST_THREADS = 32
# A fit may be waiting for a lock that another holds, so the others wait only this many seconds.
_PATIENCE = 30.0


class _Request(NamedTuple):
    scan: Callable[..., Any]
    function: Callable[[Any], Any]
    merge: Callable[[Any, Any], Any]
    answer: Future[Any]


class _Team:
    def __init__(self) -> None:
        self.n_fits = 1
        self.waiting: list[_Request] = []
        self.changed = threading.Condition()
        self.last_change = time.monotonic()

    def wait_for(self, request: _Request) -> Any:
        with self.changed:
            self.waiting.append(request)
            self.last_change = time.monotonic()
            while not request.answer.done():
                is_late = time.monotonic() > self.last_change + _PATIENCE
                if len(self.waiting) >= self.n_fits or is_late:
                    self._serve(request.scan)
                else:
                    self.changed.wait(0.2)
                    check_stop()
        return request.answer.result()

    def _serve(self, scan: Callable[..., Any]) -> None:
        served = [request for request in self.waiting if request.scan == scan]
        self.waiting = [request for request in self.waiting if request.scan != scan]
        _, functions, merges, answers = zip(*served, strict=True)
        try:
            results = scan(
                lambda chunk: [function(chunk) for function in functions],
                lambda a, b: [merge(*pair) for merge, *pair in zip(merges, a, b, strict=True)],
            )
            for answer, result in zip(answers, results, strict=True):
                answer.set_result(result)
        except BaseException as failure:
            for answer in answers:
                answer.set_exception(failure)
        self.last_change = time.monotonic()
        self.changed.notify_all()


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


def shared_scan(
    scan: Callable[..., Any], function: Callable[[Any], Any], merge: Callable[[Any, Any], Any]
) -> Any:
    """`scan(function, merge)`, together with the other fits of `map_sharing_passes`."""
    team = _team.get()
    if team is None:
        return scan(function, merge)
    return team.wait_for(_Request(scan, function, merge, Future()))


def map_sharing_passes(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]`. Nested calls share their passes too."""
    if len(items) > _MOST_THREADS:
        first = map_sharing_passes(function, items[:_MOST_THREADS])
        return first + map_sharing_passes(function, items[_MOST_THREADS:])
    if not items:
        return []
    team, n_running = _team.get() or _Team(), len(items)
    with team.changed:
        team.n_fits += len(items) - 1

    def run(item: Item) -> Result:
        nonlocal n_running
        _team.set(team)
        try:
            return function(item)
        finally:
            with team.changed:
                n_running -= 1
                team.n_fits -= n_running > 0  # The caller takes the place of the last to finish.
                team.changed.notify_all()

    return run_together([partial(run, item) for item in items])
