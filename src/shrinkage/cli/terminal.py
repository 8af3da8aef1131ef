"""Everything that goes to standard error: notices, errors and progress."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from shrinkage.text import printable


def say(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say("Notice", str(message))
        yield


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws a bar on a terminal. Also says why a first run waits."""
    from numba.core import event

    class FirstCompile(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Notice", "Compiling the solvers for this machine. This happens only once.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", FirstCompile()):
        if not sys.stderr.isatty():
            yield None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Reading", total=None)
            yield lambda done, total: bar.update(
                task, description="Fitting", completed=done, total=total
            )
