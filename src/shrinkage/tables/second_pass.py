"""A second pass over the few columns that the survey leaves in doubt.

It counts their levels in every row, and sums the target for each spelling of each level.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.tables.cells import Cells, Labels
from shrinkage.tables.options import MAX_LEVELS, MAX_POOLED_LEVELS, Options
from shrinkage.tables.sample import group_keys
from shrinkage.tables.spelling import NUMBERS, as_written
from shrinkage.tables.summary import ColumnSummary
from shrinkage.tables.table import Table, merged_by_key


@dataclass
class LevelTally:
    """`targets` has, for each spelling, its rows and the sums of y, z and z².

    z is the target y moved and scaled to run from 0 to 1, so that its squares keep their digits.
    """

    summary: ColumnSummary = field(default_factory=ColumnSummary)
    targets: dict[str, Floats] = field(default_factory=dict)

    def add(self, labels: Labels, terms: Floats, only_totals: bool) -> None:
        """With `only_totals`, all other labels are counted as one, under the empty spelling."""
        count = len(labels.keys)
        sums = np.column_stack([np.bincount(labels.codes % count, term, count) for term in terms])
        apart = sums[:, 0] > 0
        if only_totals:
            apart &= labels.may_be_totals()
            self._take("", sums[~apart].sum(axis=0))
        for at in np.flatnonzero(apart):
            self._take(as_written(labels.spellings[at].as_py()), sums[at])

    def merge(self, later: "LevelTally") -> "LevelTally":
        self.summary.merge(later.summary)
        for spelling, sums in later.targets.items():
            self._take(spelling, sums)
        return self

    def _take(self, spelling: str, sums: Floats) -> None:
        self.targets[spelling] = self.targets.get(spelling, 0.0) + sums


def tally_levels(
    table: Table,
    columns: Mapping[str, ColumnSummary],
    target: ColumnSummary,
    options: Options,
    large: Collection[str],
) -> dict[str, LevelTally]:
    """`columns` and `target` are what the survey found. The `large` may have many levels."""
    if not columns:
        return {}
    likelier = options.decimal or ("comma" if table.continental else "point")
    reading = min(target.alive(NUMBERS), key=lambda reading: reading != likelier, default=None)
    scale = None
    if reading is not None:
        extent = target.ranges[reading]
        scale = reading, extent.low, extent.high - extent.low or 1.0
    crowded = {name: len(column.levels) > MAX_LEVELS for name, column in columns.items()}
    return table.reduce(partial(_tally, crowded, large, scale, options), merged_by_key)


def _tally(
    crowded: dict[str, bool],
    large: Collection[str],
    scale: tuple[str, float, float] | None,
    options: Options,
    table: Table,
) -> dict[str, LevelTally]:
    target = str(options.target)
    tallies = {name: LevelTally() for name in crowded}
    for name in large:
        tallies[name].summary.most_levels = MAX_POOLED_LEVELS
    for batch in table.batches([target, *crowded]):
        if not len(batch := batch.having(target, options.missing)):
            continue
        cells: dict[str, Cells] = {}
        for name in (target, *crowded):
            written = batch.cells(name, options.missing)
            cells[name] = written.unflagged if name in options.numeric else written
        y: Floats
        if scale is None:  # Each class of a target of text gets an arbitrary score.
            y = z = group_keys(cells[target].labels, batch.rows) / 2.0**64
        else:
            y = cells[target].readings.values[scale[0]]
            z = (y - scale[1]) / scale[2]
        terms = np.array([np.ones(len(y)), y, z, z * z])
        for name, tally in tallies.items():
            tally.summary.add(cells[name], batch.rows, as_labels=True)
            tally.add(cells[name].labels, terms, crowded[name])
    return tallies
