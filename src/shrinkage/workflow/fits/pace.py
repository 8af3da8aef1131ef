"""Say early that a run will be long, and what would shorten it."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from shrinkage.kernels.allowance import allowance

# In seconds: what counts as a long run, and when to speak up if the length cannot be estimated.
LONG_RUN, SILENCE = 30.0, 15.0


class Pace:
    """Watches one run: reading the table, the final fits, and then the scoring folds."""

    def __init__(self) -> None:
        self._remedy = "name fewer --columns, or convert a text file to Parquet"
        self._start, self._lock = time.monotonic(), threading.Lock()
        self._before = 0.0  # the seconds that the earlier stages took
        self._repeats, self._share, self._has_spoken = 0.0, 0.0, False

    def __enter__(self) -> Self:
        self._ended, self._watch = threading.Event(), threading.Thread(target=self._break_silence)
        self._watch.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watch.join()

    def _break_silence(self) -> None:
        while not self._ended.wait(SILENCE):
            if time.monotonic() - allowance.last_wait > SILENCE:  # Compiling has its own notice.
                self._say(f"This run has taken over {SILENCE:.0f} s, and may take much longer")
                return

    def start_final_fits(self, repeats: float, remedy: str) -> None:
        """The scoring folds will do their work `repeats` times over."""
        self._repeats, self._remedy = repeats, remedy
        self.start_stage()

    def start_stage(self) -> None:
        self._before, self._start = self._before + self._elapsed(), time.monotonic()

    def in_final_fits(self, seconds_ahead: float = 0.0) -> None:
        """Methods that have not started count for nothing, so this estimate errs low."""
        self._expect((self._elapsed() + seconds_ahead) * (1 + self._repeats))

    def in_scoring_folds(self, share: float) -> None:
        """Another share of them is done."""
        with self._lock:
            self._share += share
        if self._share > 0.05:
            self._expect(self._elapsed() / self._share)

    def of_folds(self, count: int) -> Callable[[], None]:
        """A function to call as each of `count` folds is done, while a final fit is tuned."""
        start, done = self._elapsed(), []

        def tick() -> None:
            done.append(True)
            if len(done) > 1:  # The first two may have run side by side.
                self.in_final_fits(max(self._elapsed() - start, 0) * (count / len(done) - 1))

        return tick

    def _elapsed(self) -> float:
        """Waiting for kernels is left out, since later work does not repeat it."""
        return time.monotonic() - max(self._start, allowance.last_wait)

    def _expect(self, seconds_of_stage: float) -> None:
        if (seconds := self._before + seconds_of_stage) > LONG_RUN:
            length = "half a minute" if seconds < 60 else f"{seconds // 60:.0f} min"
            self._say(f"At this pace the run will take over {length}")

    def _say(self, news: str) -> None:
        """It is not a warning, since a slow machine must not fail a program that forbids those."""
        with self._lock, suppress(OSError, ValueError):  # Standard error may be closed.
            if not self._has_spoken:
                self._has_spoken = True
                print(
                    f"Notice: {news}. To shorten it, {self._remedy}.", file=sys.stderr, flush=True
                )
