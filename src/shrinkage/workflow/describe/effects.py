"""A model's effects, gathered under the columns of the user's table."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from shrinkage.tables import DesignColumn, Factor
from shrinkage.tables.level_order import natural_order
from shrinkage.text import series
from shrinkage.workflow.describe.words import Described
from shrinkage.workflow.saved.record import Effect

_NAMED_BASELINES = 3


@dataclass(frozen=True)
class Row:
    """One design column.

    Attributes:
        label: Its level, or else its name.
        rows: How many training rows have the level, or lack the number.
        position: In the design.
        rank: The order in which to list it: that of the design, but for levels with a natural one.
    """

    label: str
    effect: Effect
    rows: int | None
    position: int
    rank: int

    @property
    def size(self) -> float:
        return self.effect.coefficient * self.effect.deviation


@dataclass(frozen=True)
class ColumnEffects:
    """A column of the table, or a pair of them, with its rows from the largest down.

    Attributes:
        columns: The name of the column, or both of a pair.
        size: The standard deviation of what its largest term adds to the prediction. A category's
            levels count together, each in proportion to its rows.
        baseline: In words, what its levels are measured against; empty if it has none.
        is_ordered: Whether its levels have a natural order.
    """

    columns: tuple[str, ...]
    size: float
    rows: list[Row]
    baseline: str
    is_ordered: bool
    is_forced: bool

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def is_plain(self) -> bool:
        return [row.label for row in self.rows] == [self.name] and self.rows[0].rows is None

    def listed(self, most: int) -> list[Row]:
        """The largest rows, or all that are forced; in their natural order if they have one."""
        rows = self.rows if self.is_forced else self.rows[:most]
        return sorted(rows, key=lambda row: row.rank) if self.is_ordered else rows


def sources_of(model: Described) -> list[ColumnEffects]:
    """The forced columns first, and otherwise from the largest down."""
    layout, contents = model.layout, model.contents
    factors = {c.name: c for c in model.schema.predictors if isinstance(c, Factor)}
    forced = {(name,) for name in model.schema.forced}
    used: dict[tuple[str, ...], list[tuple[int, Effect]]] = {}
    for j, effect in zip(contents.positions, contents.effects, strict=True):
        used.setdefault(layout.terms[layout.columns[j].term].sources, []).append((j, effect))

    sources = []
    for names, own in used.items():
        pairs = [(layout.columns[j], effect) for j, effect in own]
        size = max(_size(list(part)) for _, part in groupby(sorted(pairs, key=_part), _part))
        factor = factors.get(names[0]) if len(names) == 1 else None
        order = None if factor is None else natural_order(factor)
        ranks = {level: rank for rank, level in enumerate(order or ())}
        rows = [_row(model, j, effect, ranks) for j, effect in own]
        rows.sort(key=lambda row: -abs(row.size))
        baseline = ""
        if factor is not None:
            free = set(range(len(factor.levels))) - {column.pieces[0].level for column, _ in pairs}
            at_zero = [factor.levels[k] for k in sorted(free, key=lambda k: -factor.counts[k])]
            n_entries = (len(factor.levels) - len(free)) * np.size(contents.intercept)
            is_sparse = contents.record.tuning is not None and len(rows) < n_entries
            baseline = _baseline(at_zero, is_sparse and len(factor.levels) > 2)
        sources.append(ColumnEffects(names, size, rows, baseline, bool(order), names in forced))
    return sorted(sources, key=lambda source: (not source.is_forced, -source.size))


def _baseline(at_zero: list[str], differs_by_class: bool) -> str:
    if differs_by_class:
        return "the levels that are not listed for the class"
    names = [repr(level) for level in at_zero]
    if len(names) > _NAMED_BASELINES + 1:
        names[_NAMED_BASELINES:] = [f"{len(names) - _NAMED_BASELINES:,} more"]
    # A penalty that keeps every level centres them on a weighted average.
    return series(names) or "an average of its levels"


def _part(pair: tuple[DesignColumn, Effect]) -> tuple[int, int]:
    return pair[0].term, pair[1].of_class or 0


def _row(model: Described, position: int, effect: Effect, ranks: dict[int, int]) -> Row:
    column = model.layout.columns[position]
    source, _, level, _ = column.pieces[0]
    if column.kind == "level" and level is not None:
        label = effect.name.removeprefix(f"{source}=")
        return Row(label, effect, column.rows, position, ranks.get(level, position))
    n_missing = round(effect.mean * model.contents.record.rows)
    rows = n_missing if column.kind == "missing" else None
    return Row(effect.name, effect, rows, position, position)


def _size(term: list[tuple[DesignColumn, Effect]]) -> float:
    if term[0][0].kind != "level":
        return max(abs(effect.coefficient * effect.deviation) for _, effect in term)
    coefs, shares = np.array([(effect.coefficient, effect.mean) for _, effect in term]).T
    return float(np.sqrt(max(shares @ coefs**2 - (shares @ coefs) ** 2, 0.0)))
