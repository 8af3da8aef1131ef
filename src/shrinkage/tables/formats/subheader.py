"""Rows under a header that are not data, such as units or a survey's questions.

They show as words at the top of columns that otherwise hold numbers or dates.
"""

import re
from collections.abc import Sequence

from shrinkage.errors import InputError
from shrinkage.tables.header import Header, listed
from shrinkage.tables.options import MAX_SKIPPED_ROWS, Options
from shrinkage.tables.spelling import MISSING, tidy

BODY_ROWS = 3 * MAX_SKIPPED_ROWS
_MOST_COLUMNS = 200
_NUMERIC = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")

Rows = Sequence[Sequence[str | None]]


def is_numeric(cell: str | None) -> bool:
    """Whether a cell looks like a number or a date, under any convention."""
    return _NUMERIC.fullmatch(cell or "") is not None


def numeric_positions(rows: Rows) -> list[int]:
    """The columns in which most of the first rows hold numbers or dates."""
    rows = rows[:BODY_ROWS]
    return [
        at
        for at in range(min(max(map(len, rows), default=0), _MOST_COLUMNS))
        if 2 * sum(is_numeric(row[at]) for row in rows if at < len(row)) > len(rows)
    ]


def further_rows(
    header: Header, rows: Rows, wanted: Sequence[str], options: Options, source: str
) -> int:
    """How many of the first `rows` to skip. Stops if they and `--skip-rows` disagree."""
    width = len(header.names)
    rows = [row if len(row) == width else [*row, *[""] * width][:width] for row in rows[:BODY_ROWS]]
    if options.skip_rows == 0:
        return 0
    skipped = min(options.skip_rows or 0, len(rows))
    numeric = numeric_positions(rows[min(MAX_SKIPPED_ROWS, len(rows) // 2) :])
    missing = {*MISSING, *map(tidy, options.missing)}

    def words(row: Sequence[str | None]) -> list[str]:
        """The words in the columns of numbers, unless they are few enough to be stray ones."""
        cells = [row[at] or "" for at in numeric]
        numbers = sum(map(is_numeric, cells))
        found = [cell for cell in cells if not is_numeric(cell) and tidy(cell) not in missing]
        return found if not numbers or len(set(found)) > numbers else []

    if skipped and numeric and all(is_numeric(rows[skipped - 1][at]) for at in numeric):
        raise InputError(
            f"--skip-rows is {skipped}, but row {skipped} under the header of {source} holds data. "
            "Lower it. It applies to every file of the run, so their headers must be alike."
        )
    count = skipped
    while count < min(MAX_SKIPPED_ROWS, len(rows)) and words(rows[count]):
        count += 1
    # A word that recurs further down is a level or a missing value, rather than a unit.
    below = {row[at] for row in rows[count:] for at in numeric}
    if count == skipped or below.intersection(words(rows[skipped])):
        return skipped
    # A row that is blank in the wanted columns has no target, and does no harm.
    needed = [header.positions[name] for text in wanted for name in header.matching(text)]
    if not any((row[at] or "").strip() for row in rows[skipped:count] for at in needed):
        return skipped
    raise InputError(
        f"The header of {source} has {count} further row{'s' * (count > 1)}, with "
        f"{listed(words(rows[skipped]), 3)} above columns of numbers. Pass --skip-rows {count} to "
        "skip such rows, or --skip-rows 0 if they are data."
    )
