"""A model's effects, gathered under the columns of the user's table."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from shrinkage.analysis.stability import Stability
from shrinkage.tables import DesignColumn
from shrinkage.workflow.model import TableModel
from shrinkage.workflow.record import Effect


@dataclass(frozen=True)
class Row:
    """One design column. `label` is its level, or else its name."""

    label: str
    effect: Effect
    rows: int | None

    @property
    def size(self) -> float:
        return self.effect.coefficient * self.effect.deviation


@dataclass(frozen=True)
class ColumnEffects:
    """A column of the table, or a pair of them, with its rows from the largest down.

    Attributes:
        size: The standard deviation of what its largest term adds to the prediction. A category's
            levels count together, each in proportion to its rows.
        at_zero: How many of its levels have no effect of their own.
        frequency: The share of subsamples that keep any of its terms, if that is known.
    """

    name: str
    size: float
    rows: list[Row]
    at_zero: int
    frequency: float | None

    @property
    def is_plain(self) -> bool:
        return [row.label for row in self.rows] == [self.name] and self.rows[0].rows is None


def sources_of(model: TableModel, stability: Stability | None = None) -> list[ColumnEffects]:
    """From the largest down."""
    layout = model.layout
    n_levels = {
        column.name: len(getattr(column, "levels", ())) for column in model.schema.predictors
    }
    used: dict[tuple[str, ...], list[tuple[DesignColumn, Effect]]] = {}
    for position, effect in zip(model.contents.positions, model.effects, strict=True):
        column = layout.columns[position]
        used.setdefault(layout.terms[column.term].sources, []).append((column, effect))

    terms: dict[tuple[str, ...], list[int]] = {}
    for index, term in enumerate(layout.terms):
        terms.setdefault(term.sources, []).append(index)

    sources = []
    for names, pairs in used.items():
        name = " × ".join(names)
        rows = [_row(name, column, effect, model.record.rows) for column, effect in pairs]
        size = max(_size(list(own)) for _, own in groupby(sorted(pairs, key=_part), _part))
        at_zero = max(n_levels.get(name, 0) - len({column.name for column, _ in pairs}), 0)
        kept = None if stability is None else stability.selections[:, terms[names]].any(axis=1)
        frequency = None if kept is None else float(np.mean(kept))
        rows.sort(key=lambda row: -abs(row.size))
        sources.append(ColumnEffects(name, size, rows, at_zero, frequency))
    return sorted(sources, key=lambda source: -source.size)


def _part(pair: tuple[DesignColumn, Effect]) -> tuple[int, int]:
    return pair[0].term, pair[1].of_class or 0


def _row(source: str, column: DesignColumn, effect: Effect, n_rows: int) -> Row:
    if column.kind == "level":
        return Row(effect.name.removeprefix(f"{source}="), effect, column.rows)
    return Row(
        effect.name, effect, round(effect.mean * n_rows) if column.kind == "missing" else None
    )


def _size(term: list[tuple[DesignColumn, Effect]]) -> float:
    if term[0][0].kind != "level":
        return max(abs(effect.coefficient * effect.deviation) for _, effect in term)
    coefs, shares = np.array([(effect.coefficient, effect.mean) for _, effect in term]).T
    return float(np.sqrt(max(shares @ coefs**2 - (shares @ coefs) ** 2, 0.0)))
