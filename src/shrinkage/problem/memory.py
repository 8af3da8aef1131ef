"""Refuse a job that cannot fit in memory before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from shrinkage.errors import LimitError


@cache
def memory_limit() -> float:
    """The bytes that one job may plan to use."""
    return 0.8 * min([psutil.virtual_memory().total, *container_limits(Path("/"))])


def container_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's Linux control groups, and of the groups above them."""
    try:
        groups = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controller, group in (line.split(":", 2) for line in groups):
        if controller in ("", "memory"):  # Version 2 names no controller.
            name = "memory.limit_in_bytes" if controller else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in own, *own.parents:
                with suppress(OSError, ValueError):  # A group with no limit says "max".
                    yield int((root / "sys/fs/cgroup" / controller / folder / name).read_text())


def values_of_moments(width: int, n_cells: int, is_local: bool) -> float:
    """How many numbers the cross-products take. Merging chunks holds three sets at once."""
    return ((1 if is_local else 3) * n_cells + 5.0) * width**2


def require_memory(values: float, purpose: str, remedy: str) -> None:
    """Check that `values` float64 numbers fit."""
    if 8 * values > memory_limit():
        raise LimitError(
            f"{purpose} would need {8 * values / 2**30:,.1f} GiB, and this machine has "
            f"{memory_limit() / 2**30:,.1f} GiB to spare. {remedy}"
        )
