"""The order in which a reader expects a category's levels."""

import calendar
import math
import re
from collections.abc import Sequence

from shrinkage.tables.dates import MONTHS
from shrinkage.tables.schema import Factor

_DAYS = [name.lower() for name in calendar.day_name]
_SCALES = [
    *([name[:length] for name in names] for names in (MONTHS, _DAYS) for length in (3, 9)),
    *(
        scale.split(", ")
        for scale in (
            "spring, summer, autumn, fall, winter",
            "none, very low, low, mid, med, medium, moderate, high, very high",
            "tiny, small, medium, large, very large",
            "xs, s, m, l, xl, xxl",
            "very poor, bad, poor, fair, average, good, very good, excellent",
            "never, rarely, seldom, sometimes, often, usually, always",
            "strongly disagree, disagree, neutral, agree, strongly agree",
        )
    ),
]
# A number, and what stands before it: 7, 18-24, <5, (0, 10], $50k+ or "grade 10".
_NUMBERED = re.compile(r"(\D*?)((?:(?<!\w)-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?) ?(k\b)?")
_BELOW = ("<", "≤", "under", "below", "less", "up to")
_BOUNDS = {"", *_BELOW, "<=", "less than", ">", ">=", "≥", "over", "above", "more than"}


def natural_order(factor: Factor) -> list[int] | None:
    """The levels' positions, with the missing level last; None if they have no order.

    It is the order of the table's own type, or that of numbers, ranges, months, weekdays or a
    common scale.
    """
    if factor.ordered:
        return list(range(len(factor.keys)))
    present = [position for position, key in enumerate(factor.keys) if key]
    words = [factor.keys[position].lower().replace("_", " ") for position in present]
    scale = next((scale for scale in _SCALES if set(words) <= set(scale)), None)
    places = _numbers(words) if scale is None else [(scale.index(word), 0) for word in words]
    if places is None:
        return None
    by_position = dict(zip(present, places, strict=True))
    return sorted(range(len(factor.keys)), key=lambda k: by_position.get(k, (math.inf, 0)))


def _numbers(words: Sequence[str]) -> list[tuple[float, int]] | None:
    """Each one's first number, if the same word or else a bound stands before each."""
    places, openings = [], set()
    for word in words:
        if (match := _NUMBERED.match(word)) is None:
            return None
        opening = match[1].strip(" ([$£€")
        openings.add("" if opening in _BOUNDS else opening)
        number = float(match[2].replace(",", "")) * (1000 if match[3] else 1)
        places.append((number, int(not opening.startswith(_BELOW))))
    return places if len(openings) == 1 else None
