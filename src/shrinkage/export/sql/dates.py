"""Dates and durations as days, by arithmetic, since each database reads their text its own way.

The calendar is counted in years that start on 1 March, so that a leap day ends its year.
"""

from shrinkage.additive.terms import DatePart
from shrinkage.export.sql.query import Query, case
from shrinkage.tables.dates import MONTHS

_DIGITS = "0123456789"
_MONTHS_IN = {"m": 1, "q": 3, "h": 6, "s": 6, "w": 0}
_YEAR, _TWO = "[12][0-9][0-9][0-9]", "[0-9][0-9]"
# The start and length of each field in 202001, 20200105, 2020q1 and 05jan2020.
_UNSPACED = (
    (_YEAR + _TWO, ((1, 4), (5, 2))),
    (_YEAR + _TWO * 2, ((1, 4), (5, 2), (7, 2))),
    (_YEAR + "[a-z]*", ((1, 4), (5, 99))),
    (_TWO + "[a-z]" * 3 + "[0-9]*", ((1, 2), (3, 3), (6, 99))),
)
_EPOCH = 719_468  # Days from 1 March of the year 0 until 1970.


def date_value(query: Query, name: str, text: str, order: str | None) -> str:
    """Days since 1970, or NULL. Without an `order`, 01/02/2024 is not read."""
    day, clock = _day_and_clock(query, name, text)
    year, period, day = _fields(query, name, day, order)
    day = query.let(
        name, query.to_number(case([(f"{day} = ''", "'1'")], f"rtrim({day}, 'stndrh')"))
    )
    # A period such as q3 or w52 has a unit and a count, and stands for its first day.
    unit, count = (
        f"substr({period}, 1, 1)",
        query.let(name, query.to_number(f"substr({period}, 2)")),
    )
    counted = [(f"'{own}'", f"1 + {months} * ({count} - 1)") for own, months in _MONTHS_IN.items()]
    named = [(f"'{word[:3]}'", str(k)) for k, word in [(1, ""), *enumerate(MONTHS, 1)]]
    month = case(named, query.to_number(period), f"substr({period}, 1, 3)")
    month = query.let(name, f"COALESCE({case(counted, subject=unit)}, {month})")
    since_march = case([(f"{month} > 2", f"{month} - 3")], f"{month} + 9")
    years = query.let(name, f"{year} - CASE WHEN {month} > 2 THEN 0 ELSE 1 END")
    days = query.let(
        name,
        f"365 * {years} + floor({years} / 4) - floor({years} / 100) + floor({years} / 400) "
        f"+ floor((153 * ({since_march}) + 2) / 5) + {day} - {_EPOCH + 1}",
    )
    # The first week starts on the Monday on or before 4 January.
    monday = f"{days} + 3 - ({_remainder(f'({days} + 6)', 7)}) + 7 * ({count} - 1)"
    days = case([(f"{unit} = 'w'", monday)], days)
    is_valid = f"{month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31"
    return case([(is_valid, f"(86400 * {days} + {_seconds(query, name, clock)}) / 86400")])


def duration_value(query: Query, name: str, text: str, reading: str) -> str:
    """In days, or NULL. Under the reading "minutes", a clock of two parts is m:ss."""
    day, clock = _day_and_clock(query, name, text)
    seconds = _seconds(query, name, clock)
    if reading == "minutes":
        is_long = f"{clock} LIKE '%:%:%' OR {clock} LIKE '%m' OR {day} <> ''"
        seconds = f"({seconds}) / CASE WHEN {is_long} THEN 1 ELSE 60 END"
    count = query.to_number(f"rtrim({day}, 'days ')")
    days = case([(f"{day} = ''", "0"), (f"{day} LIKE '% day%'", count)])
    return f"{days} + ({seconds}) / 86400"


def date_part(query: Query, name: str, days: str, part: DatePart | None) -> str:
    """As `additive.terms.date_part`."""
    if part is None or part == "trend":
        return days
    whole = f"floor({days})"
    if part == "hour":
        return query.let("hour", f"floor(({days} - {whole}) * 1440 + 1e-3) / 60")
    if part == "weekday":
        return query.let("weekday", _remainder(f"({whole} + 3)", 7))
    day = query.let(name, _remainder(f"({whole} + {_EPOCH})", 146_097))  # The days of 400 years.
    leaps = f"floor({day} / 1460) - floor({day} / 36524) + floor({day} / 146096)"
    years = query.let(name, f"floor(({day} - ({leaps})) / 365)")
    day = query.let(name, f"{day} - 365 * {years} - floor({years} / 4) + floor({years} / 100)")
    return query.let("season", case([(f"{day} >= 306", f"{day} - 305")], f"{day} + 61"))


def _remainder(value: str, divisor: int) -> str:
    return f"{value} - {divisor} * floor({value} / {divisor})"


def _day_and_clock(query: Query, name: str, text: str) -> tuple[str, str]:
    """The clock starts with the digits before the first colon. Either part may be empty."""
    before = f"rtrim({query.split(name, text, ':')[0]}, '{_DIGITS}')"
    day = query.let(name, case([(f"{text} LIKE '%:%'", before)], text))
    clock = f"substr({text}, length({day}) + 1)"
    return query.let(name, f"rtrim({day}, ' t,')"), query.let(name, clock)


def _fields(query: Query, name: str, day: str, order: str | None) -> tuple[str, str, str]:
    """The year, the month or other period, and the day of the month, which may be empty."""
    matches = query.dialect.matches
    spaced = [
        (
            matches(day, pattern),
            " || '-' || ".join(f"substr({day}, {start}, {length})" for start, length in pieces),
        )
        for pattern, pieces in _UNSPACED
    ]
    pairs = [*((mark, "-") for mark in "/., '’_"), ("--", "-")]
    day = query.let(name, query.replaced(name, case(spaced, day), pairs))
    first, rest = query.split(name, day, "-")
    second, third = query.split(name, rest, "-")
    layouts = [
        (matches(first, _YEAR), (first, second, third)),
        (f"{third} = ''", (second, first, "''")),
        (matches(first, "[a-z]*"), (third, first, second)),
        (matches(second, "[a-z]*"), (third, second, first)),
    ]
    ordered = {"day-first": (third, second, first), "month-first": (third, first, second)}
    year, period, day = (
        query.let(name, case([(test, own[k]) for test, own in layouts], otherwise))
        for k, otherwise in enumerate(ordered.get(order or "", ["NULL"] * 3))
    )
    century = case([(f"{year} >= '69'", "'19'")], "'20'")
    year = case([("4", year), ("2", f"{century} || {year}")], subject=f"length({year})")
    return query.let(name, query.to_number(year)), period, day


def _seconds(query: Query, name: str, clock: str) -> str:
    """Since midnight, in UTC if the clock has an offset."""
    tail = f"ltrim({clock}, '{_DIGITS}:.')"
    digits = query.let(name, f"substr({clock}, 1, length({clock}) - length({tail}))")
    tail = query.let(name, query.replaced(name, tail, [(" ", ""), (":", "")]))
    first, rest = query.split(name, digits, ":")
    hours, minutes, seconds, zone_hours, zone_minutes = (
        query.let(name, query.to_number(f"'0' || {text}"))
        for text in (
            first,
            *query.split(name, rest, ":"),
            f"substr({tail}, 2, 2)",
            f"substr({tail}, 4)",
        )
    )
    zone, noon = f"(3600 * {zone_hours} + 60 * {zone_minutes})", f"43200 * floor({hours} / 12)"
    shifts = [
        (query.among(tail, ["", "z", "utc"]), "0"),
        (f"{tail} = 'am'", f"-{noon}"),
        (f"{tail} = 'pm'", f"43200 - {noon}"),
        (f"{tail} LIKE '+%'", f"-{zone}"),
        (f"{tail} LIKE '-%'", zone),
    ]
    return f"3600 * {hours} + 60 * {minutes} + {seconds} + {case(shifts)}"
