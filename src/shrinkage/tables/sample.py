"""Hashes of rows and groups, and a bounded sample of them that ignores how rows are chunked.

A `KeySample` keeps the distinct keys with the smallest hashes, and how many rows have each. It is a
uniform sample, two of them merge exactly, and for a small table it is everything.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shrinkage.arrays import Floats, Ints
from shrinkage.tables import buffers
from shrinkage.tables.cells import Labels

Keys: TypeAlias = NDArray[np.uint64]

SAMPLE_SIZE = 1 << 16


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
class KeySample:
    """Sorted hashes, the number of rows with each, and the values carried by the first such row."""

    keys: Keys
    counts: Ints
    values: Floats

    @classmethod
    def of(cls, keys: Keys, counts: Ints, values: Floats, after: "KeySample | None") -> "KeySample":
        """The sample of these keys, merged with that of the rows before them."""
        if after is not None and not after.complete:
            keep = np.flatnonzero(keys <= after.keys[-1])
            keys, counts, values = keys[keep], counts[keep], values[keep]
        return (after or cls(keys[:0], counts[:0], values[:0])).merge(cls(keys, counts, values))

    def merge(self, later: "KeySample") -> "KeySample":
        keys = np.concatenate([self.keys, later.keys])
        if not len(keys):
            return self
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        counts = np.add.reduceat(np.concatenate([self.counts, later.counts])[order], starts)
        starts = starts[:SAMPLE_SIZE]
        values = np.concatenate([self.values, later.values])[order[starts]]
        return KeySample(keys[starts], counts[:SAMPLE_SIZE], values)

    @property
    def complete(self) -> bool:
        return len(self.keys) < SAMPLE_SIZE

    @property
    def distinct(self) -> int:
        """Exact while the sample is complete; then within about 1%."""
        return (
            len(self.keys) if self.complete else round(SAMPLE_SIZE * 2.0**64 / int(self.keys[-1]))
        )


def group_sample(labels: Labels, counts: Ints, rows: Ints, after: KeySample | None) -> KeySample:
    """The sample of `group_keys`, from the number of rows that have each distinct label."""
    keys = _hash_texts(labels.keys)
    alone = scramble(~rows[(keys == 0)[labels.codes]])
    named = (keys != 0) & (counts > 0)
    keys = np.concatenate([keys[named], alone])
    counts = np.concatenate([counts[named], np.ones(len(alone), int)])
    return KeySample.of(keys, counts, np.empty((len(keys), 0)), after)
