"""The command's streams: notices, errors and progress on standard error, and a closed pipe."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from shrinkage.text import printable


def say(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr, flush=True)


def say_notices(notices: Iterable[str]) -> None:
    """A model's notices, of which the routine ones share a line."""
    from shrinkage.workflow.describe.notices import notice_lines

    for line in notice_lines(notices):
        say("Notice", line)


@contextmanager
def warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say("Notice", str(message))
        yield


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """Once a reader such as `head` has had enough, further output goes nowhere."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def progress_bar(
    first: str = "Reading", then: str = "Fitting"
) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws a bar on a terminal. The label is `first` until it is called."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(first, total=None)
        yield lambda done, total: bar.update(task, description=then, completed=done, total=total)
