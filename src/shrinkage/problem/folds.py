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
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.wrapping import copy_of_rows

Result = TypeVar("Result")
Split = tuple[Sequence[int], Sequence[int]]  # training cells, held-out cells

_MAX_CELLS = 24


@dataclass(frozen=True, eq=False)
class Fold:
    problem: Problem
    train: Sequence[int]
    test: Sequence[int]

    def training_set(self) -> TrainingSet:
        return TrainingSet(self.problem, self.train, is_final=False)

    def deviance(self, path: Path) -> Floats:
        """Each step's total on the held-out rows. For squared loss it is their RSS."""
        return self.problem.deviance(self.problem.for_stored_rows(path, self.train), self.test)

    @property
    def weight(self) -> float:
        """The total weight of the held-out rows."""
        return self.problem.totals(self.test)[1]


@dataclass(frozen=True, eq=False)
class Splits:
    """The splits of one problem.

    Attributes:
        later: Further rounds: each row's cell, and the splits of those cells.
        resamples: Splits that repeat rows, as a bootstrap does. Each is fitted to a copy.
        repeats: How many splits hold a row out, on average over the rows that any split does.
        ticker: Given the number of folds in a `map`, returns what to call as each is done.
    """

    problem: Problem
    splits: Sequence[Split]
    later: Sequence[tuple[Ints, Sequence[Split]]] = ()
    resamples: Sequence[tuple[Ints, Ints]] = ()
    repeats: float = 1.0
    ticker: Callable[[int], Callable[[], None]] | None = None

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
        n_rows = source.n_rows
        times_held = np.zeros(n_rows)
        resamples: list[tuple[Ints, Ints]] = []

        def without_repeats() -> Iterator[tuple[Ints, Ints]]:
            for split in splits:
                train, test = (_positions(rows, n_rows) for rows in split)
                held = np.bincount(test, minlength=n_rows)
                times_held[:] += held
                # Results keep the order of the splits, so every split after a resample is one too.
                if resamples or max(held.max(), np.bincount(train, minlength=1).max()) > 1:
                    resamples.append((train, test))
                else:
                    yield train, test

        rounds = list(_rounds(n_rows, without_repeats()))
        if not rounds and not resamples:
            raise InputError("cv gave no split. Pass a list, since a generator runs out.")
        cells, first = rounds[0] if rounds else (np.zeros(n_rows, dtype=np.int16), [])
        problem = Problem(source.with_cells(cells, int(cells.max()) + 1), scaling)
        repeats = 1.0
        if times_held.max() > 1 and (ever_held := source.weights @ (times_held > 0)):
            repeats = float(source.weights @ times_held / ever_held)
        return Splits(problem, first, rounds[1:], resamples, repeats)

    def map(self, function: Callable[[Fold], Result]) -> list[Result]:
        """Apply `function` to every fold, in parallel and in order."""
        results: list[Result] = []
        tick = self.ticker(len(self)) if self.ticker else lambda: None

        def apply(fold: Fold) -> Result:
            result = function(fold)
            tick()
            return result

        for problem, splits in self._problems():
            problem.prepare()
            folds = [Fold(problem, train, test) for train, test in splits]
            # A small fit is mostly Python, which threads only slow down.
            results += problem.map_fits(apply, folds, work_of(problem.source) * len(folds) / 100)
        return results

    def __len__(self) -> int:
        return len(self.splits) + sum(len(s) for _, s in self.later) + len(self.resamples)

    def __iter__(self) -> Iterator[Fold]:
        return (Fold(problem, *split) for problem, splits in self._problems() for split in splits)

    def _problems(self) -> Iterator[tuple[Problem, Sequence[Split]]]:
        yield self.problem, self.splits
        for cells, splits in self.later:
            assert isinstance(self.problem.source, ColumnSource)
            source = self.problem.source.with_cells(cells, int(cells.max()) + 1)
            yield Problem(source, self.problem.scaling), splits
        for train, test in self.resamples:
            assert isinstance(self.problem.source, ColumnSource)
            source = copy_of_rows(self.problem.source, np.concatenate([train, test]))
            cells = np.repeat([0, 1], [len(train), len(test)])
            yield Problem(source.with_cells(cells, 2), self.problem.scaling), [([0], [1])]


def _rounds(n_rows: int, splits: Iterable[tuple[Ints, Ints]]) -> Iterator[tuple[Ints, list[Split]]]:
    cells = np.zeros(n_rows, dtype=np.int16)
    roles = np.empty((0, 1), dtype=np.int16)  # (splits, cells): 1 trains, 2 is held out, 3 both
    for train, test in splits:
        role = np.zeros(n_rows, dtype=np.int16)
        role[train] = 1
        role[test] |= 2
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


def _positions(rows: Ints, n_rows: int) -> Ints:
    """One side of a split, which may be a mask or count from the end, as positions from 0."""
    try:
        return np.arange(n_rows)[np.asarray(rows) if len(rows) else slice(0)]
    except IndexError as error:
        raise InputError(f"cv gave a split that does not index {n_rows} rows: {error}") from None


def _as_splits(roles: Ints) -> list[Split]:
    return [(np.flatnonzero(row & 1).tolist(), np.flatnonzero(row & 2).tolist()) for row in roles]
