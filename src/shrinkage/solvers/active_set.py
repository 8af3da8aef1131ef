"""The active-set solver: exact, for as many columns as a Gram block can hold."""

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.active_set import solve_path
from shrinkage.kernels.members import Members
from shrinkage.solvers.task import Task
from shrinkage.threads import check_stop, stop_flag


def solve_exactly(task: Task, matrix: Floats, xy: Floats, max_rank: int) -> tuple[Floats, Ints]:
    """`matrix` holds the columns' block of G in its leading corner."""
    return ActiveSet(max_rank).solve(task, matrix, xy, np.arange(len(xy)))


class ActiveSet:
    """Keeps the members' factor from one task to the next, while the columns on offer change."""

    def __init__(self, max_rank: int) -> None:
        self._max_rank = max_rank
        self._factor: Floats = np.empty((0, 0))
        self._wasted = 0.0
        self._last: tuple[Members, int, Ints] | None = None

    def solve(self, task: Task, matrix: Floats, xy: Floats, columns: Ints) -> tuple[Floats, Ints]:
        """`columns` says which columns of the whole problem `xy` and `matrix` cover."""
        width = len(xy)
        # A lasso never needs more members than the rank, and one more for a swap.
        capacity = width if task.penalties.l2.any() else min(width, self._max_rank + 1)
        previous = self._factor
        if capacity > len(previous):
            self._factor = np.empty((max(capacity, len(previous) * 5 // 4),) * 2)
        members = Members(
            self._factor,
            np.zeros(capacity, dtype=np.int64),
            np.full(capacity, np.nan),
            np.zeros((2, capacity)),
            np.zeros(width, dtype=bool),
            np.empty(width),
            np.empty(width),
            np.empty((6, capacity)),
            np.empty(width, dtype=np.int64),
        )
        size = self._inherit(members, task.start, columns)
        if size and previous is not self._factor:
            self._factor[:size, :size] = previous[:size, :size]
        path = np.empty((len(task.alphas), width))
        rounds = np.empty(len(task.alphas), dtype=np.int64)
        size, self._wasted = solve_path(
            matrix,
            xy,
            float(np.sqrt(task.yy)),
            task.penalties,
            np.ascontiguousarray(task.alphas),
            task.start.copy(),
            members,
            size,
            self._wasted,
            path,
            rounds,
            task.max_iter,
            stop_flag(),
        )
        check_stop()
        self._last = members, size, columns
        return path, rounds

    def _inherit(self, members: Members, start: Floats, columns: Ints) -> int:
        """Take over the last members, up to the first that does not suit `start`; count them."""
        if self._last is None or not len(columns):
            return 0
        last, size, last_columns = self._last
        old, sorter = last.order[:size], np.argsort(columns)
        new = sorter.take(np.searchsorted(columns, last_columns[old], sorter=sorter), mode="clip")
        suits = (columns[new] == last_columns[old]) & (start[new] != 0)
        suits &= start[new] * last.signs[old] >= 0
        size = size if suits.all() else int(suits.argmin())
        old, new = old[:size], new[:size]
        members.order[:size], members.contains[new] = new, True
        members.signs[new], members.ridges[new] = last.signs[old], last.ridges[old]
        return size
