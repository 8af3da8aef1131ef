"""What the text of one cell can mean.

A cell has up to six readings: a number with a decimal point or a decimal comma, a date with the day
or the month first, and a duration in hours or in minutes. `1,234`, `01/02/2024` and `25:13` each
have two; which one holds is decided for the whole column, never here.
"""

import math
import re
import unicodedata

from shrinkage.tables.dates import NUMBER_OR_DATE, WORDS, read_date, read_duration

NUMBERS, DATES, DURATIONS = ("point", "comma"), ("day-first", "month-first"), ("hours", "minutes")
KINDS: dict[tuple[str, ...], str] = {NUMBERS: "number", DATES: "date", DURATIONS: "duration"}
READINGS = (*NUMBERS, *DATES, *DURATIONS)

# "None" is not here: it is a real level in many tables.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "null", "nat", "<na>", "(null)", "\\n", "missing"),
    *("-", "--", "–", "—", "?", "."),
    *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
# These are missing only among numbers and dates, since saved models may have them as levels.
NEWER_ERRORS = (
    *("#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"),
    *("#python!", "#getting_data", "#error!"),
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
_DIGIT, _NUMBER_OR_DATE = re.compile(r"\d"), re.compile(NUMBER_OR_DATE)
_CURRENCY = re.compile(f" ?[{CURRENCIES}] ?")
# A cheap filter, in Arrow's dialect, that every text with a reading passes once it is tidied.
MAY_HAVE_READING = r"^(?:[^a-z]|(?:e|" + "|".join(WORDS) + r")(?:[^a-z]|$))+$"
# A number with a footnote or a bound: 7.3 p, 7.3*, 7.3 (e), 7.3[1], <7.3 or 250,000+.
FLAGGED = (
    rf"^(?:[<>≤≥~≈]=? ?)?([-+−]?[{CURRENCIES}]?\d(?:[\d.,{SPACERS}]*\d)?%?)"
    r"(?: ?(?:[a-z]{1,3}|[*†‡+]+|[(\[](?:[a-z]{1,4}\.?|\d)[)\]]))?$"
)
# A label with one of these words at either end may name a row of totals.
TOTAL_WORDS = (
    "(?:grand |sub[- ]?)?totals?|totale|totaal|sum|summe|gesamt|insgesamt|(?:gesamt)?ergebnis"
    "|all|overall|average"
)
MAY_BE_TOTAL = rf"^(?:{TOTAL_WORDS})(?:[-:, (]|$)|[-:, (](?:{TOTAL_WORDS})[:)]?$"


def as_written(text: str) -> str:
    """Without padding, and in one Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def tidy(text: str) -> str:
    """Fixed-width exports pad with NUL."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("\0", " ").split())


def read_cell(text: str) -> tuple[float, ...]:
    """The readings of a tidied cell, in the order of READINGS; NaN where it has none.

    >>> read_cell("(1,250)")[:2]
    (-1250.0, -1.25)
    """
    if not _DIGIT.search(text):
        return (math.nan,) * len(READINGS)
    point, comma = _numbers(text)
    if not (math.isnan(point) and math.isnan(comma)) and not _NUMBER_OR_DATE.match(text):
        return point, comma, *(math.nan,) * 4
    return point, comma, *read_date(text), *read_duration(text)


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
