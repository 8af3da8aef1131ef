"""Training and held-out sets, expressed as unions of cells.

Rows that every split treats alike form one cell, so one pass gives the moments of all the splits.
Splits that would need too many cells between them (repeats, leave-one-out) take several rounds.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.problem import Problem, work_of
from shrinkage.results import Path
from shrinkage.sources.base import ColumnSource
from shrinkage.threads import parallel_map

Result = TypeVar("Result")
Split = tuple[Sequence[int], Sequence[int]]  # training cells, held-out cells

_MAX_CELLS = 24


@dataclass(frozen=True, eq=False)
class Fold:
    problem: Problem
    train: Sequence[int]
    test: Sequence[int]

    def gram(self) -> Gram:
        return self.problem.gram(self.train)

    def squared_errors(self, path: Path) -> Floats:
        return self.problem.squared_errors(
            self.problem.for_stored_rows(path, self.train), self.test
        )

    @property
    def weight(self) -> float:
        """Of the held-out rows."""
        return self.problem.totals(self.test)[1]


@dataclass(frozen=True, eq=False)
class Splits:
    """The splits of one problem. `later` holds further rounds: each row's cell, and splits."""

    problem: Problem
    splits: Sequence[Split]
    later: Sequence[tuple[Ints, Sequence[Split]]] = ()

    @staticmethod
    def by_cell(problem: Problem, cells: Sequence[int] | None = None) -> "Splits":
        """Hold out each of the cells in turn, and train on the others."""
        cells = range(problem.source.n_cells) if cells is None else cells
        return Splits(problem, [([c for c in cells if c != held], [held]) for held in cells])

    @staticmethod
    def from_rows(
        source: ColumnSource, scaling: Scaling, splits: Iterable[tuple[Ints, Ints]]
    ) -> "Splits":
        """From (training rows, held-out rows) pairs."""
        rounds = list(_rounds(source.n_rows, splits))
        if not rounds:
            raise InputError("cv gave no split. Pass a list, since a generator runs out.")
        cells, first = rounds[0]
        return Splits(
            Problem(source.with_cells(cells, int(cells.max()) + 1), scaling), first, rounds[1:]
        )

    def map(self, function: Callable[[Fold], Result]) -> list[Result]:
        """Apply `function` to every fold, in parallel and in order."""
        results: list[Result] = []
        for problem, splits in self._problems():
            problem.prepare()
            folds = [Fold(problem, train, test) for train, test in splits]
            # A small fit is mostly Python, which threads only slow down.
            results += parallel_map(function, folds, work_of(problem.source) * len(folds) / 100)
        return results

    def __iter__(self) -> Iterator[Fold]:
        return (Fold(problem, *split) for problem, splits in self._problems() for split in splits)

    def _problems(self) -> Iterator[tuple[Problem, Sequence[Split]]]:
        yield self.problem, self.splits
        for cells, splits in self.later:
            assert isinstance(self.problem.source, ColumnSource)
            source = self.problem.source.with_cells(cells, int(cells.max()) + 1)
            yield Problem(source, self.problem.scaling), splits


def _rounds(n_rows: int, splits: Iterable[tuple[Ints, Ints]]) -> Iterator[tuple[Ints, list[Split]]]:
    cells = np.zeros(n_rows, dtype=np.int16)
    roles = np.empty((0, 1), dtype=np.int16)  # (splits, cells): 1 trains, 2 is held out, 3 both
    for train, test in splits:
        role = _roles(n_rows, train, test)
        present = np.flatnonzero(np.bincount(4 * cells + role))
        if len(present) > _MAX_CELLS:
            yield cells, _as_splits(roles)
            cells, roles = np.zeros_like(cells), roles[:0, :1]
            present = np.flatnonzero(np.bincount(role))
        renumber = np.zeros(present[-1] + 1, dtype=np.int16)
        renumber[present] = np.arange(len(present))
        cells = renumber[4 * cells + role]
        roles = np.vstack([roles[:, present // 4], present % 4])
    if len(roles):
        yield cells, _as_splits(roles)


def _roles(n_rows: int, train: Ints, test: Ints) -> Ints:
    role = np.zeros(n_rows, dtype=np.int16)
    for bit, rows in ((1, np.asarray(train)), (2, np.asarray(test))):
        try:
            role[rows] |= bit
        except IndexError as error:
            raise InputError(
                f"cv gave a split that does not index {n_rows} rows: {error}"
            ) from None
        if rows.dtype != bool and np.count_nonzero(role & bit) < len(rows):
            raise InputError("cv gave a split that repeats a row. Use sample_weight for repeats.")
    return role


def _as_splits(roles: Ints) -> list[Split]:
    return [(np.flatnonzero(row & 1).tolist(), np.flatnonzero(row & 2).tolist()) for row in roles]
