"""Signs that a column of numbers is something else, or holds something else as well.

A test that leads to a stop returns what it found, in words that fit its rule's message.
"""

import re
from itertools import product
from shlex import quote

from shrinkage.arrays import EPSILON
from shrinkage.tables.extremes import Extreme, repeats_a_digit
from shrinkage.tables.meaning.facts import ColumnFacts
from shrinkage.tables.meaning.names import named_as_time
from shrinkage.tables.spelling import DATES, DURATIONS, NUMBERS

# How many widths of the other values must separate them from a code.
_GAP_OF_LIKELY_CODE, _GAP_OF_OTHER_CODE = 1, 3
# The days on which these years begin.
_START_OF_2001, _START_OF_2028 = 11_323, 21_184


def readable(column: ColumnFacts) -> bool:
    """Whether most cells are numbers or dates. A stray word among them is refused later."""
    summary = column.summary
    return not summary.is_text or summary.mostly_readable or column.name in column.options.numeric


def digits_of_dates(column: ColumnFacts) -> bool:
    """Every number is a date too, such as 20100201, 201002 or 02.2010, and not a bare year."""
    summary = column.summary
    if column.role not in ("predictor", "time") or column.name in column.options.numeric:
        return False
    if not (summary.alive(DATES) and "point" in summary.alive(NUMBERS)):
        return False
    extent = summary.ranges["point"]
    return extent.low >= 10_000 or (extent.low < 10 and not extent.whole)


def durations(column: ColumnFacts) -> bool:
    return bool(column.summary.alive(DURATIONS))


def days_without_year(column: ColumnFacts) -> str | None:
    """Jan-01 to Jan-31 read as the years 2001 to 2031, but are more likely days."""
    first, number = column.summary.failures.get("point"), column.number
    if number.kind != DATES or first is None or column.options.dates is not None:
        return None
    short = first.text[:3].isalpha() and sum(map(str.isdigit, first.text)) == 2
    return (
        str(first)
        if short and number.low >= _START_OF_2001 and 0 <= number.high - _START_OF_2028 < 4 * 365
        else None
    )


def lost_century(column: ColumnFacts) -> str | None:
    """Two-digit years turn at 69, so birthdays from 55 to 99 would be out of order."""
    first, number = column.summary.failures.get("point"), column.number
    if number.kind != DATES or first is None or re.search(r"\d{4}", first.text):
        return None
    at_both_ends = number.high - number.low > 90 * 365 and column.summary.present >= 10
    return str(first) if at_both_ends else None


def counts_rows(column: ColumnFacts) -> bool:
    only = len(column.table.candidates) == 1
    if column.asked or only or column.name == column.options.time or column.number.missing:
        return False
    counts = column.extent.offset in (0, 1) and column.summary.rows >= 5
    return counts and not named_as_time(column.name)


def constant(column: ColumnFacts) -> bool:
    """Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one value."""
    number = column.number
    return number.high - number.low <= 4 * EPSILON * abs(number.high) and not number.missing


def mixed_currencies(column: ColumnFacts) -> str | None:
    known = column.trained.currency if column.trained else ""
    cells = sorted(cell for sign, cell in column.summary.currencies.items() if sign != known)
    if known and cells:
        return f"{cells[0]}, where the training table had {known}"
    return f"{cells[0]} and {cells[1]}" if len(cells) > 1 else None


def dash_for_cents(column: ColumnFacts) -> str | None:
    """Prices such as 12,- are whole amounts, and not negative ones."""
    cells = column.summary.trailing_minus.values()
    return next((str(cell) for cell in cells if re.search("[.,][-–]", cell.text)), None)


def bottom_code(column: ColumnFacts) -> str | None:
    """Ledgers write any debit as 2,500-. A census writes it for one value, meaning "or less"."""
    cells, lowest = list(column.summary.trailing_minus.values()), column.extent.lowest
    if len(cells) != 1 or (column.trained and column.trained.low < 0):
        return None
    if len(lowest) > 1 and lowest[1].value < 0:
        return None
    below_the_rest = len(lowest) == 1 or -lowest[0].value <= lowest[1].value
    enough = column.trained is not None or column.summary.present >= 10
    return str(cells[0]) if lowest[0].rows > 1 or (below_the_rest and enough) else None


def missing_code(column: ColumnFacts) -> str | None:
    """Repeated values that look like codes, far from all the others on one side or on both."""
    lowest, highest, trained = column.extent.lowest, column.extent.highest, column.trained
    if not (lowest[0].rows or highest[0].rows):
        return None
    # A new table may hold nothing but codes, so the training range stands in for the rest.
    if trained is not None:
        lowest = _beyond(lowest, trained.low, -1)
        highest = _beyond(highest, trained.high, 1)
    for below, above in product(range(len(lowest))[::-1], range(len(highest))[::-1]):
        low, high = lowest[below].value, highest[above].value
        sides = [side for side in (lowest[:below], highest[:above]) if side]
        if sides and low < high and all(_are_codes(s, low, high, trained is None) for s in sides):
            code = max(sides[0], key=lambda extreme: extreme.rows)
            assert code.first is not None
            more = f" and in {code.rows - 1:,} more" * (code.rows > 1)
            return (
                f"{code.first}{more}, far from its other values, which run from {low:g} to "
                f"{high:g}. If it marks a missing value, pass --missing {quote(code.first.text)}, "
                f"or {quote(f'{column.name}={code.first.text}')} for this column alone"
            )
    return None


def _beyond(end: tuple[Extreme, ...], limit: float, sign: int) -> tuple[Extreme, ...]:
    outside = tuple(extreme for extreme in end if sign * extreme.value > sign * limit)
    return outside if outside and not outside[-1].rows else (*outside, Extreme(limit))


def _are_codes(side: tuple[Extreme, ...], low: float, high: float, training: bool) -> bool:
    """A new table may well lie far out, so there only a repeated digit makes a code."""
    nearest = side[-1].value
    classic = any(repeats_a_digit(extreme.value) for extreme in side)
    lone_negative = nearest < 0 <= low
    if lone_negative and nearest <= -99 and repeats_a_digit(nearest) and "99" in str(nearest):
        return True
    if max(extreme.rows for extreme in side) < 2 or not (classic or training):
        return False
    widths = _GAP_OF_LIKELY_CODE if classic or lone_negative else _GAP_OF_OTHER_CODE
    # The year 99 is near the years 92 to 95, however narrow their range.
    return max(low - nearest, nearest - high) > max(widths * (high - low), abs(nearest) / 3)
