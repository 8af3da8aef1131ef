"""Folds that follow from a seed and a row's number, group or time, however rows are chunked.

A `Sample` keeps the distinct keys with the smallest hashes, and how many rows have each. It is a
uniform sample of bounded size, two of them merge exactly, and for a small table it is everything.
Folds cut the sample into equal shares and apply the cuts to every row.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.tables import buffers
from shrinkage.tables.cells import Labels

Keys: TypeAlias = NDArray[np.uint64]

SAMPLE_SIZE = 1 << 16
HELD_OUT = -1
_FEW_EDGES = 32
_FEW_GROUPS = 2_000


def scramble(values: NDArray[Any]) -> Keys:
    """A one-to-one hash of 64-bit integers (the SplitMix64 finaliser)."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _hash_texts(texts: pa.Array) -> Keys:
    """The sum over each text of a hash of every byte and its position; 0 for the empty text."""
    data, bounds = buffers.to_bytes(texts)
    positions = np.arange(len(data)) - np.repeat(bounds[:-1], np.diff(bounds))
    totals = np.zeros(len(data) + 1, np.uint64)
    np.cumsum(scramble(positions << 8 | data), out=totals[1:])
    return totals[bounds[1:]] - totals[bounds[:-1]]


def group_keys(labels: Labels, rows: Ints) -> Keys:
    """A stable hash of each row's label. A row without one is a group of its own."""
    keys = _hash_texts(labels.keys)[labels.codes]
    return keys if keys.all() else np.where(keys == 0, scramble(~rows), keys)


@dataclass(frozen=True)
class Sample:
    """Sorted hashes, the number of rows with each, and the values carried by the first such row."""

    keys: Keys
    counts: Ints
    values: Floats

    @classmethod
    def of(cls, keys: Keys, counts: Ints, values: Floats, after: "Sample | None") -> "Sample":
        """The sample of these keys, merged with that of the rows before them."""
        if after is not None and not after.complete:
            keep = np.flatnonzero(keys <= after.keys[-1])
            keys, counts, values = keys[keep], counts[keep], values[keep]
        return (after or cls(keys[:0], counts[:0], values[:0])).merge(cls(keys, counts, values))

    def merge(self, later: "Sample") -> "Sample":
        keys = np.concatenate([self.keys, later.keys])
        if not len(keys):
            return self
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        counts = np.add.reduceat(np.concatenate([self.counts, later.counts])[order], starts)
        starts = starts[:SAMPLE_SIZE]
        values = np.concatenate([self.values, later.values])[order[starts]]
        return Sample(keys[starts], counts[:SAMPLE_SIZE], values)

    @property
    def complete(self) -> bool:
        return len(self.keys) < SAMPLE_SIZE

    @property
    def distinct(self) -> int:
        """Exact while the sample is complete; then within about 1%."""
        return (
            len(self.keys) if self.complete else round(SAMPLE_SIZE * 2.0**64 / int(self.keys[-1]))
        )


def group_sample(labels: Labels, counts: Ints, rows: Ints, after: Sample | None) -> Sample:
    """The sample of `group_keys`, from the number of rows that have each distinct label."""
    keys = _hash_texts(labels.keys)
    alone = scramble(~rows[(keys == 0)[labels.codes]])
    named = (keys != 0) & (counts > 0)
    keys = np.concatenate([keys[named], alone])
    counts = np.concatenate([counts[named], np.ones(len(alone), int)])
    return Sample.of(keys, counts, np.empty((len(keys), 0)), after)


@dataclass(frozen=True)
class Folds:
    """Labels 0 to `count` - 1, and HELD_OUT for a test share. Time blocks run oldest first."""

    count: int
    seed: int | None
    edges: NDArray[Any]
    labels: Ints

    def assign(self, keys: Keys, times: Floats | None = None) -> Ints:
        """The fold of each row, from its key, or from its time if these are time blocks."""
        places = times if self.seed is None else _shuffled(keys, self.seed)
        if places is None:
            raise ValueError("Time blocks need the rows' times.")
        if len(self.edges) > _FEW_EDGES:
            return self.labels[np.searchsorted(self.edges, places, side="right")]
        passed = np.zeros(len(places), np.int8)
        for edge in self.edges:  # Searching mispredicts a branch for every shuffled row.
            passed += places >= edge
        return self.labels[passed]


def _shuffled(keys: Keys, seed: int) -> Keys:
    return scramble(keys ^ scramble(np.array([seed % 2**64], np.uint64)))


def random_folds(sample: Sample, count: int, seed: int, test_size: float, unit: str) -> Folds:
    places = _shuffled(sample.keys, seed)
    order = np.argsort(places)
    places, sizes = places[order], sample.counts[order]
    labels = _cut(sizes, count, test_size, unit)
    if len(sizes) <= _FEW_GROUPS and sizes.max() > 1:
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
    """From the last, each group that brings the share closer; at least one, and leaving two."""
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
