"""What the text of one cell can mean.

A cell has up to four readings: a number with a decimal point, a number with a decimal comma, and
a date with the day or the month first. `1,234` has two numeric readings and `01/02/2024` two
dates; which one holds is decided for the whole column, never here.
"""

import math
import re
import unicodedata
from datetime import UTC, datetime

READINGS = ("point", "comma", "day-first", "month-first")
NUMBERS, DATES = READINGS[:2], READINGS[2:]

# "None" is not here: it is a real level in many tables.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "null", "nat", "<na>", "(null)", "\\n", "missing"),
    *("-", "--", "–", "—", "?", "."),
    *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)


MARKS = (".", ","), (",", ".")  # the decimal and the thousands mark of each of NUMBERS
CURRENCIES, SPACERS = "$€£¥₹", " '’"


def digits(decimal: str, thousands: str) -> str:
    """The pattern of a number without sign or exponent, for Python and Arrow alike."""
    between = f"[{thousands}{SPACERS}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{between}\d{{2,3}})*{between}\d{{3}}"
    return rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"


_POINT, _COMMA = (re.compile(rf"(?:{digits(*marks)})(?:e[+-]?\d+)?") for marks in MARKS)
_UNGROUP_POINT = str.maketrans("", "", "," + SPACERS)
_UNGROUP_COMMA = str.maketrans(",", ".", "." + SPACERS)
_CURRENCY = re.compile(f" ?[{CURRENCIES}] ?")
_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)
}
_CLOCK = re.compile(
    r"(?:t|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(am|pm)? ?(?:z|utc|([+-])(\d\d):?(\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:-(\d\d)|[-/.](\d\d?)[-/.](\d\d?))?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_NAMED_MONTH = re.compile(
    r"(?:(\d\d?)(?:st|nd|rd|th|\.)?[-/ ])?([a-z]{3,9})\.?(?:[-/ ](\d\d?)(?:st|nd|rd|th)?)?"
    r",?[-/ ](\d{4}|\d\d)"
)
# A cheap filter, in Arrow's dialect, that every text with a reading passes once it is tidied.
MAY_HAVE_READING = (
    r"^(?:[^a-z]|(?:e|t|z|am|pm|utc|st|nd|rd|th|" + "|".join(_MONTH_NUMBERS) + r")(?:[^a-z]|$))+$"
)


def tidy(text: str) -> str:
    """Fixed-width exports pad with NUL."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("\0", " ").split())


def read_cell(text: str) -> tuple[float, float, float, float]:
    """The readings of a tidied cell, in the order of READINGS; NaN where it has none.

    >>> read_cell("(1,250)")[:2]
    (-1250.0, -1.25)
    """
    return (*_numbers(text), *_dates(text))


def _numbers(text: str) -> tuple[float, float]:
    text = _CURRENCY.sub("", text.replace("−", "-").replace("–", "-"))
    divisor = 1.0
    if text.endswith("%"):
        text, divisor = text[:-1].rstrip(), 100.0
    if text.startswith("(") and text.endswith(")"):
        text, divisor = text[1:-1], -divisor
    elif text.startswith("-") or text.endswith("-"):
        text, divisor = text[1:] if text[0] == "-" else text[:-1], -divisor
    else:
        text = text.removeprefix("+")
    point = float(text.translate(_UNGROUP_POINT)) if _POINT.fullmatch(text) else math.nan
    comma = float(text.translate(_UNGROUP_COMMA)) if _COMMA.fullmatch(text) else math.nan
    if math.isinf(point) or math.isinf(comma):
        return math.nan, math.nan
    return point / divisor, comma / divisor


def _dates(text: str) -> tuple[float, float]:
    """Days since 1970, in UTC where the cell gives an offset."""
    seconds = 0.0
    if clock := _CLOCK.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups()
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        zone = 3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
        seconds = 3600 * hours + 60 * int(minute) + float(second or 0)
        seconds += zone if sign == "-" else -zone
        text = text[: clock.start()]
    if found := _YEAR_FIRST.fullmatch(text):
        days = _days(found[1], found[2] or found[3] or 1, found[4] or 1, seconds)
        return days, days
    if found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        return _days(year, second, first, seconds), _days(year, first, second, seconds)
    if (found := _NAMED_MONTH.fullmatch(text)) and found[2] in _MONTH_NUMBERS:
        day = found[1] or found[3]
        if day or len(found[4]) == 4:
            days = _days(found[4], _MONTH_NUMBERS[found[2]], day or 1, seconds)
            return days, days
    return math.nan, math.nan


def _days(year: str, month: str | int, day: str | int, seconds: float) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        midnight = datetime(century + int(year), int(month), int(day), tzinfo=UTC)
    except ValueError:
        return math.nan
    return (midnight.timestamp() + seconds) / 86_400
