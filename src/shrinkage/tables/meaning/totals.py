"""Signs that some rows are totals of the others. "Total loss" alone is only a level."""

import re

import numpy as np

from shrinkage.tables.meaning.facts import ColumnFacts
from shrinkage.tables.spelling import MAY_BE_TOTAL, TOTAL_WORDS, tidy

_MAY_BE_TOTAL = re.compile(MAY_BE_TOTAL)
_WORD = re.compile(
    rf"^(?:{TOTAL_WORDS})(?: for| of)?(?:[-:, (]+|$)|[-:, (]+(?:{TOTAL_WORDS})[:)]?$"
)
_PLAIN = re.compile(r"(?:totals?|sum) ?:?")
_CERTAIN = re.compile(r"\b(?:grand |sub[- ]?)totals?\b")
# Published totals are rounded, and may be nested: for regions, countries and the world.
_ROUNDING, _NESTING = 0.002, (1, 2, 3)


def rows_of_totals(column: ColumnFacts) -> str | None:
    cell, targets = column.summary.total, column.table.targets.get(column.name)
    if cell is None or targets is None or column.options.keep_totals:
        return None
    labels = [label for label in targets if _MAY_BE_TOTAL.search(tidy(label))]
    if not labels:
        return None
    if cell.row == column.table.last_row and _PLAIN.fullmatch(tidy(cell.text)):
        alike = [label for label in labels if tidy(label) == tidy(cell.text)]
        if sum(targets[label][0] for label in alike) == 1:
            return f"{cell}, the last"
    certain = [label for label in labels if _CERTAIN.search(tidy(label))]
    # "Subtotal" is also a kind of operation, which has as many rows as any other level.
    certain = [label for label in certain if 5 * targets[label][0] <= column.summary.rows]
    found = certain or _named_after_levels(column, labels) or _adding_up(column, labels)
    if not found:
        return None
    return str(cell) if tidy(cell.text) in map(tidy, found) else repr(found[0])


def _named_after_levels(column: ColumnFacts, labels: list[str]) -> list[str]:
    """Labels such as "AT Total", where "AT" is a level with more rows."""
    levels, targets = column.summary.levels, column.table.targets[column.name]
    found = []
    for label in labels:
        parent = _WORD.sub("", tidy(label)).strip("()")
        if parent and parent in levels and 2 * targets[label][0] <= levels[parent].total():
            found.append(label)
    return found if len(found) > 1 or all(targets[label][0] == 1 for label in found) else []


def _adding_up(column: ColumnFacts, labels: list[str]) -> list[str]:
    """Labels whose targets sum to those of all the other rows."""
    targets = column.table.targets[column.name]
    all_rows, all_sum = np.sum(list(targets.values()), axis=0)[:2]
    rows, total = np.sum([targets[label] for label in labels], axis=0)[:2]
    others = all_sum - total
    for times in _NESTING:
        fewer = 2 * rows <= times * (all_rows - rows)
        if fewer and abs(total - times * others) < _ROUNDING * abs(others):
            return labels
    return []
