"""Folds that share out each class evenly. For counts the classes are zero and not zero.

A row's fold still follows from its key alone: the shuffled folds get an exception for each key. In
a large table only the rare classes need that, since chance shares out the common ones evenly.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.tables.encoder import Encoder
from shrinkage.tables.folds import FEW_GROUPS, HELD_OUT, Folds, shuffled
from shrinkage.tables.sample import Keys, KeySample
from shrinkage.tables.schema import Schema
from shrinkage.tables.table import Table, merged_by_key


def stratified(folds: Folds, schema: Schema, table: Table, test_size: float) -> Folds:
    """One pass over the target and the groups. No group is cut."""
    assert folds.seed is not None
    found = table.reduce(partial(_samples, Encoder(schema, [])), merged_by_key)
    samples = sorted(
        (found[k] for k in sorted(found) if found[k].complete), key=lambda s: s.counts.sum()
    )
    if not samples:
        return folds
    places, index = np.unique(
        shuffled(np.concatenate([sample.keys for sample in samples]), folds.seed),
        return_inverse=True,
    )
    classes = np.repeat(np.arange(len(samples)), [len(sample.keys) for sample in samples])
    counts = np.concatenate([sample.counts for sample in samples])
    labels = folds.labels_at(places)
    if len(places) <= FEW_GROUPS and schema.groups:
        by_class = np.zeros((len(places), len(samples)))
        by_class[index, classes] = counts
        training = labels != HELD_OUT
        labels[training] = _balanced(by_class[training], folds.count)
    else:
        rarest = np.full(len(places), len(samples))
        np.minimum.at(rarest, index, classes)
        labels = _dealt(rarest, folds.count, test_size)
    return _pinned(folds, places, labels)


def _samples(encoder: Encoder, table: Table) -> dict[int, KeySample]:
    found: dict[int, KeySample] = {}
    for part in encoder.batches(table):
        assert part.y is not None
        strata = encoder.schema.strata(part.y)
        if part.weights is not None:
            strata[part.weights == 0] = -1
        for stratum in np.unique(strata).tolist():
            keys, counts = np.unique(part.keys[strata == stratum], return_counts=True)
            nothing = np.empty((len(keys), 0))
            found[stratum] = KeySample.of(keys, counts, nothing, found.get(stratum))
    return found


def _dealt(strata: Ints, count: int, test_size: float) -> Ints:
    """Go through the units stratum by stratum, and deal them out like cards."""
    order = np.argsort(strata, kind="stable")
    is_test = np.diff(np.floor(np.arange(len(order) + 1) * test_size + 0.5)) > 0
    labels = np.full(len(order), HELD_OUT)
    labels[order[~is_test]] = np.arange(np.count_nonzero(~is_test)) % count
    return labels


def _balanced(by_class: Ints, count: int) -> Ints:
    """Give each group, the largest first, to the fold that has the fewest rows of its classes."""
    shares = by_class / np.maximum(by_class.sum(axis=0), 1)
    totals, labels = np.zeros((count, shares.shape[1])), np.empty(len(shares), int)
    for group in np.argsort(-shares.max(axis=1), kind="stable"):
        labels[group] = np.lexsort((totals.sum(axis=1), totals @ shares[group]))[0]
        totals[labels[group]] += shares[group]
    return labels


def _pinned(folds: Folds, places: Keys, labels: Ints) -> Folds:
    """The same folds, but with the given labels at exactly these places."""
    edges = np.unique(np.concatenate([folds.edges, places, places + np.uint64(1)]))
    from_edge = folds.labels_at(edges)
    from_edge[np.searchsorted(edges, places)] = labels
    return replace(folds, edges=edges, labels=np.append(folds.labels[0], from_edge))
