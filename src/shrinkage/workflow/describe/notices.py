"""The order of notices, and those that several parts give.

A model file holds its notices as sentences, so their openings say how much they matter.
"""

from collections.abc import Iterable

DOMINANT = "Data row"
_GRAVEST = ("The target ",)  # It is all but equal to a column, or constant.
_GRAVE = (DOMINANT, "For ", "The prediction for ", "In the test table")
_ROUTINE = (
    "Left out as ",
    "Missing numbers (",
    "Levels with fewer than ",
    "Large categories: ",
    "Read as dates: ",
    "Read as durations ",
    "The test scores come from ",
)


def ranked(notices: Iterable[str]) -> list[str]:
    """What may change the conclusion first, and what is routine last."""
    return sorted(
        notices,
        key=lambda text: (
            not text.startswith(_GRAVEST),
            not text.startswith(_GRAVE),
            text.startswith(_ROUTINE),
        ),
    )


def notice_lines(notices: Iterable[str]) -> list[str]:
    """A line for each notice, and one for all the routine ones."""
    ordered = ranked(notices)
    routine = " ".join(text for text in ordered if text.startswith(_ROUTINE))
    return [text for text in ordered if not text.startswith(_ROUTINE)] + [routine] * bool(routine)


def bounded_notice(count: int, row: str = "row") -> str:
    return (
        f"The prediction for {count:,} {row}{'s' * (count > 1)} lay far outside the range seen in "
        "training, and was held at a bound just beyond it."
    )
