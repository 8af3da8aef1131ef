"""Folds that follow from a seed and a row's number, group or time, however rows are chunked.

A `KeySample` is cut into equal shares, and the cuts are applied to every row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.tables.sample import Keys, KeySample, scramble

HELD_OUT = -1
_FEW_EDGES = 32
FEW_GROUPS = 2_000
# With more parts each fit would see more of the groups, but there would be more fits.
GROUP_PARTS = 4


@dataclass(frozen=True)
class Folds:
    """Labels 0 to `count` - 1, and HELD_OUT for a test share. Time blocks run oldest first."""

    count: int
    seed: int | None
    edges: NDArray[Any]
    labels: Ints
    cells_per_fold = 1

    def may_train(self, cell: int, held: int) -> bool:
        """Whether the rows of `cell` may inform the predictions for those of `held`."""
        return cell < held if self.seed is None else cell != held

    def assign(self, keys: Keys, times: Floats | None = None) -> Ints:
        """The fold of each row, from its key, or from its time if these are time blocks."""
        places = times if self.seed is None else shuffled(keys, self.seed)
        if places is None:
            raise ValueError("Time blocks need the rows' times.")
        return self.labels_at(places)

    def labels_at(self, places: NDArray[Any]) -> Ints:
        if len(self.edges) > _FEW_EDGES:
            return self.labels[np.searchsorted(self.edges, places, side="right")]
        passed = np.zeros(len(places), np.int8)
        for edge in self.edges:  # Searching mispredicts a branch for every shuffled row.
            passed += places >= edge
        return self.labels[passed]


@dataclass(frozen=True)
class CrossedFolds:
    """Time blocks, each cut into the same parts of the groups.

    A group may span all times, so neither cut alone keeps both the future and a row's own group out
    of its training set.
    """

    blocks: Folds
    parts: Folds

    @property
    def cells_per_fold(self) -> int:
        return self.parts.count

    @property
    def count(self) -> int:
        return self.blocks.count * self.parts.count

    def may_train(self, cell: int, held: int) -> bool:
        width = self.parts.count
        return cell // width < held // width and cell % width != held % width

    def assign(self, keys: Keys, times: Floats | None = None) -> Ints:
        return self.blocks.assign(keys, times) * self.parts.count + self.parts.assign(keys)


def shuffled(keys: Keys, seed: int) -> Keys:
    return scramble(keys ^ scramble(np.array([seed % 2**64], np.uint64)))


def random_folds(sample: KeySample, count: int, seed: int, test_size: float, unit: str) -> Folds:
    places = shuffled(sample.keys, seed)
    order = np.argsort(places)
    places, sizes = places[order], sample.counts[order]
    labels = _cut(sizes, count, test_size, unit)
    if len(sizes) <= FEW_GROUPS and sizes.max() > 1:
        # Cuts balance a few uneven groups badly. Give each, largest first, to the smallest fold.
        labels[:] = 0
        labels[_test_groups(sizes, test_size)] = HELD_OUT
        training = np.flatnonzero(labels != HELD_OUT)
        totals = np.zeros(min(count, len(training)), int)
        for group in training[np.argsort(-sizes[training], kind="stable")]:
            labels[group] = totals.argmin()
            totals[labels[group]] += sizes[group]
    return _folds(places, labels, seed)


def _test_groups(sizes: Ints, test_size: float) -> list[int]:
    """Take each group that brings the test share closer. One is taken at least, and two stay."""
    chosen: list[int] = []
    wanted = test_size * sizes.sum()
    for group in reversed(range(len(sizes))):
        if sizes[group] <= 2 * wanted and len(chosen) < len(sizes) - 2:
            chosen.append(group)
            wanted -= sizes[group]
    return chosen or [int(sizes.argmin())] * (test_size > 0)


def time_blocks(times: Floats, count: int, test_size: float) -> Folds:
    """Rows with the same time share a block, and the test share is the latest."""
    places, sizes = np.unique(times, return_counts=True)
    return _folds(places, _cut(sizes, count, test_size, "distinct times"), None)


def _folds(places: NDArray[Any], labels: Ints, seed: int | None) -> Folds:
    changes = np.flatnonzero(np.diff(labels)) + 1
    return Folds(int(labels.max()) + 1, seed, places[changes], labels[np.append(0, changes)])


def _cut(sizes: Ints, count: int, test_size: float, unit: str) -> Ints:
    """Label consecutive units so that the folds hold about equally many rows and none is empty."""
    if count < 2:
        raise InputError(f"--folds is {count}; use at least 2.")
    if not 0 <= test_size < 1:
        raise InputError(f"--test-size is {test_size}; use a share between 0 and 1, such as 0.2.")
    if len(sizes) < (needed := 2 + (test_size > 0)):
        raise InputError(
            f"Cross-validation needs at least {needed} {unit}, and the table has {len(sizes)}."
        )
    middles = np.cumsum(sizes) - sizes / 2
    training = len(sizes)
    if test_size:
        cut = np.searchsorted(middles, (1 - test_size) * sizes.sum())
        training = int(np.clip(cut, 2, len(sizes) - 1))
    count = min(count, training)
    labels, start = np.full(len(sizes), HELD_OUT), 0
    for fold in range(count):
        left = count - fold
        boundary = sizes[:start].sum() + sizes[start:training].sum() / left
        end = int(np.clip(np.searchsorted(middles, boundary), start + 1, training - left + 1))
        labels[start:end], start = fold, end
    return labels
