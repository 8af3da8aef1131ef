"""Say early that a run will be long, and what would shorten it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from shrinkage.kernels.allowance import allowance

LONG_RUN, LONG_READ = 30.0, 12.0  # seconds


class Pace:
    """Times the final fits, and then the scoring folds, which repeat that work `repeats` times."""

    def __init__(self, repeats: float, remedy: str) -> None:
        self._repeats, self._remedy = repeats, remedy
        self._start, self._lock = time.monotonic(), threading.Lock()
        self._before: float | None = None  # the seconds that the final fits took
        self._share, self._has_spoken = 0.0, False

    def in_final_fits(self, seconds_ahead: float = 0.0) -> None:
        """Methods that have not started count for nothing, so this estimate errs low."""
        self._expect((self._elapsed() + seconds_ahead) * (1 + self._repeats))

    def in_scoring_folds(self, share: float) -> None:
        """Another share of them is done. A share of zero starts their clock."""
        with self._lock:
            if self._before is None:
                self._before, self._start = self._elapsed(), time.monotonic()
            self._share += share
        if self._share > 0.05:
            self._expect(self._before + self._elapsed() / self._share)

    def of_folds(self, count: int) -> Callable[[], None]:
        """What to call as each of so many folds is done, in tuning a final fit."""
        start, done = self._elapsed(), []

        def tick() -> None:
            done.append(True)
            if len(done) > 1:  # The first two may have run side by side.
                self.in_final_fits(max(self._elapsed() - start, 0) * (count / len(done) - 1))

        return tick

    def _elapsed(self) -> float:
        """Waiting for kernels is left out, since later work does not repeat it."""
        return time.monotonic() - max(self._start, allowance.last_wait)

    def _expect(self, seconds: float) -> None:
        with self._lock:
            if seconds > LONG_RUN and not self._has_spoken:
                self._has_spoken = True
                length = "half a minute" if seconds < 60 else f"{seconds // 60:.0f} min"
                _say(
                    f"At this pace, fitting will take over {length}. To shorten it, {self._remedy}."
                )


@contextmanager
def timed_reading() -> Iterator[None]:
    message = (
        f"Reading the table has taken {LONG_READ:.0f} s, and the run may take over half a minute. "
        "To shorten it, name fewer --columns, or convert a text file to Parquet."
    )
    timer = threading.Timer(LONG_READ, _say, [message])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _say(message: str) -> None:
    """This is no warning, since a slow machine must not fail a program that makes those errors."""
    with suppress(OSError, ValueError):  # Standard error may be closed.
        print(f"Notice: {message}", file=sys.stderr, flush=True)
