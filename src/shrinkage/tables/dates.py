"""The spellings of dates and durations, both measured in days. Every text is already tidied."""

import math
import re
from datetime import UTC, date, datetime

MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)
}
_MONTHS_IN = {"m": 1, "q": 3, "h": 6, "s": 6}  # a month, a quarter, a half or a semester
# All the letters that the patterns below can match.
WORDS = (
    *("t", "z", "am", "pm", "utc", "st", "nd", "rd", "th", "w", "day", "days"),
    *_MONTHS_IN,
    *_MONTH_NUMBERS,
)

_YEAR, _MONTH, _DAY = r"(?:1[89]|2[01])\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_CLOCK = re.compile(
    r"(?:t|,? |(?<=[a-z]\d{4}):)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(am|pm)? ?"
    r"(?:z|utc|([+-])(\d\d):?(\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/](\d\d?)|[-/.](\d\d?)[-/.](\d\d?))?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_MONTH_YEAR = re.compile(rf"(\d\d?[-/]|\d\d\.)({_YEAR})")
_DIGITS = re.compile(
    rf"({_YEAR})({_MONTH})(?:({_DAY})(?:[t ]?([01]\d|2[0-4])([0-5]\d)?([0-5]\d)?z?)?)?"
)
_NAMED_MONTH = re.compile(
    r"(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?)?(?P<month>[a-z]{3,9})\.?"
    r"(?:[-/ ](?P<later_day>\d\d?)(?:st|nd|rd|th)?(?=[-/, ]))?,?(?P<gap>[-/ ]?['’]?)"
    r"(?P<year>\d{4}|\d\d)"
)
_NAMED_AFTER_YEAR = re.compile(rf"({_YEAR})[-/ ]?([a-z]{{3,9}})\.?(?:[-/ ]?(\d\d?))?")
_PERIODS = [
    re.compile(rf"(?P<year>{_YEAR})[-/:._ ]?(?P<unit>[mqhsw]) ?(?P<count>\d\d?)"),
    re.compile(rf"(?P<unit>[qhw])(?P<count>\d\d?)[-/:._ ](?P<year>{_YEAR})"),
    re.compile(r"(?P<unit>q)(?P<count>\d)(?:-| ?['’])(?P<year>\d\d)"),
    re.compile(rf"(?P<count>\d)(?P<unit>q)[- ]?(?P<year>{_YEAR}|\d\d)"),
]
_DURATION = re.compile(
    r"(?:(-?\d{1,9}) days?,? \+?)?(-)?(\d{1,9}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?(am|pm)?"
)
# A workbook's durations arrive as moments, counted from the last midnight before 1900.
_DAY_ZERO = re.compile(r"(?:1899-12-31|1900-01-(\d\d)) ")
# The numbers that may be dates as well, for Python and Arrow alike: 2010, 20100201 and 02.2010.
NUMBER_OR_DATE = rf"^(?:\d{{4}}|{_YEAR}{_MONTH}(?:\d\d){{0,4}}|{_MONTH}\.{_YEAR})$"


def read_date(text: str) -> tuple[float, float]:
    """With the day first and with the month first: days since 1970, in UTC if there is an offset.

    A period, such as a quarter, is its first day.

    >>> read_date("1970-q2"), read_date("02/01/1970")
    ((90.0, 90.0), (1.0, 31.0))
    """
    seconds = 0.0
    if clock := _CLOCK.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups()
        zone = 3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
        seconds = 3600 * _hours(hour, half) + 60 * int(minute) + float(second or 0)
        seconds += zone if sign == "-" else -zone
        text = text[: clock.start()]
    if found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        return _days(year, second, first, seconds), _days(year, first, second, seconds)
    days = _unambiguous_date(text, seconds)
    return days, days


def _unambiguous_date(text: str, seconds: float) -> float:
    if found := _YEAR_FIRST.fullmatch(text):
        return _days(found[1], found[2] or found[3] or 1, found[4] or 1, seconds)
    if found := _MONTH_YEAR.fullmatch(text):
        return _days(found[2], found[1][:-1], 1, seconds)
    if found := _DIGITS.fullmatch(text):
        hours, minutes, rest = (int(part or 0) for part in found.groups()[3:])
        seconds += 3600 * hours + 60 * minutes + rest
        return _days(found[1], found[2], found[3] or 1, seconds)
    if (found := _NAMED_MONTH.fullmatch(text)) and found["month"] in _MONTH_NUMBERS:
        day = found["day"] or found["later_day"]
        # "Jan-10" is how spreadsheets write a month, but "Jan 10" is a day without a year.
        if day or len(found["year"]) == 4 or found["gap"] != " ":
            return _days(found["year"], _MONTH_NUMBERS[found["month"]], day or 1, seconds)
    if (found := _NAMED_AFTER_YEAR.fullmatch(text)) and found[2] in _MONTH_NUMBERS:
        return _days(found[1], _MONTH_NUMBERS[found[2]], found[3] or 1, seconds)
    for pattern in _PERIODS:
        if found := pattern.fullmatch(text):
            return _period(found["year"], found["unit"], int(found["count"]))
    return math.nan


def _period(year: str, unit: str, count: int) -> float:
    if unit != "w":
        return _days(year, 1 + _MONTHS_IN[unit] * (count - 1), 1, 0.0)
    if count > 53:
        return math.nan
    # Counting on from the first ISO week also reads the weeks 0 and 53 of other calendars.
    return (date.fromisocalendar(int(year), 1, 1) - date(1970, 1, 1)).days + 7.0 * (count - 1)


def _days(year: str, month: str | int, day: str | int, seconds: float) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        midnight = datetime(century + int(year), int(month), int(day), tzinfo=UTC)
    except ValueError:
        return math.nan
    return (midnight.timestamp() + seconds) / 86_400


def _hours(hour: str, half: str | None) -> int:
    return int(hour) % 12 + 12 * (half == "pm") if half else int(hour)


def read_duration(text: str) -> tuple[float, float]:
    """A duration or a time of day, in days. Two parts are read as h:mm, and then as m:ss.

    >>> read_duration("36:00"), read_duration("6:00:00 pm")
    ((1.5, 0.025), (0.75, 0.75))
    """
    if on_day_zero := _DAY_ZERO.match(text):
        text = f"{on_day_zero[1] or 0} days {text[on_day_zero.end() :]}"
    if not (found := _DURATION.fullmatch(text)):
        return math.nan, math.nan
    days, minus, first, second, third, decimals, half = found.groups()
    fraction = float((decimals or "0").replace(",", "."))
    long = 3600 * _hours(first, half) + 60 * int(second) + int(third or 0) + fraction
    short = 60 * int(first) + int(second) + fraction
    if third or half or days:
        short = long
    elif decimals:
        long = math.nan
    hours, minutes = (int(days or 0) + (-x if minus else x) / 86_400 for x in (long, short))
    return hours, minutes
