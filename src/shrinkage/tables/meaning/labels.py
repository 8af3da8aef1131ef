"""Signs in a column's labels: identifiers, spoilt numbers, lists, and spellings that matter."""

import math
import re
from collections import Counter

import numpy as np

from shrinkage.tables.header import missing_in
from shrinkage.tables.meaning.facts import FEW_LEVELS, ColumnFacts
from shrinkage.tables.options import MAX_LEVELS, MAX_POOLED_LEVELS
from shrinkage.tables.schema import Factor
from shrinkage.tables.spelling import FLAGGED, NUMBERS, read_cell, tidy
from shrinkage.tables.summary import ColumnSummary, check_levels

# Spellings are kept apart if chance would make their targets differ so much this seldom.
_CHANCE = 1e-4
_COMMON_ROWS = 10
_FLAGGED = re.compile(FLAGGED)
_WITH_UNIT = re.compile(
    r"[-+]?\d[\d.,]* ?([^\W\d][^\d]{0,7}\d?|°.?)|([a-z]{3} |[a-z]{1,2}\$ ?)[-+]?\d[\d.,]*"
)
_TWO_UNITS = re.compile(r"\d+ ?(?:h|hrs?|hours?|m|mins?|ft|'|st|lbs?) ?[\d.]+ ?(?:[a-z]{1,7}|\")?")
_OPEN_CLASS = re.compile(r"\d+ ?\+|[<>≤≥]=? ?\d+")
_CHOICES = re.compile(r"[1-9]\d?(?: ?[,;|] ?[1-9]\d?)*")
_SPAN_OF_YEARS = re.compile(r"(\d{4})[-/](\d\d)")


def needs_second_pass(summary: ColumnSummary, continental: bool) -> bool:
    """Whether a test needs levels that were not all counted, or the target's sums for each."""
    if summary.labelled < summary.rows:
        first = summary.failures.get("point")
        listed = first is not None and _CHOICES.fullmatch(first.text) is not None
        return summary.is_text or (listed and not continental and NUMBERS not in summary.disputed)
    return summary.total is not None or bool(_respelt(summary))


def _respelt(summary: ColumnSummary) -> list[Counter[str]]:
    """The spellings of each level that has several."""
    if len(summary.levels) > MAX_LEVELS:
        return []
    return [spellings for key, spellings in summary.levels.items() if key and len(spellings) > 1]


def _mostly_distinct(summary: ColumnSummary) -> bool:
    distinct, present = summary.n_levels, summary.present
    return (distinct > 2 * FEW_LEVELS and 2 * distinct > present) or distinct == present >= 5


def _is_category(summary: ColumnSummary) -> bool:
    """Whether most labels repeat, or at least a few common ones do, as job titles would."""
    if not _mostly_distinct(summary):
        return True
    counts = np.ones(1) if summary.sample is None else summary.sample.counts
    common = counts[counts >= _COMMON_ROWS]
    return len(common) >= 3 and common.sum() >= 0.1 * counts.sum()


def has_uncounted_levels(summary: ColumnSummary, asked: bool) -> bool:
    """Whether it is a large category, whose levels a second pass has to count."""
    is_large = len(summary.levels) > MAX_LEVELS and summary.n_levels < MAX_POOLED_LEVELS
    return is_large and (asked or _is_category(summary))


def varied(column: ColumnFacts) -> bool:
    return not column.asked and not _is_category(column.summary)


def too_many(column: ColumnFacts) -> bool:
    """A column that the user asked for is refused instead."""
    if column.asked:
        check_levels(column.name, column.summary)
    return len(column.summary.levels) > column.summary.most_levels


def large_category(column: ColumnFacts) -> bool:
    assert isinstance(column.meaning, Factor)
    return column.meaning.pooled


def free_text(column: ColumnFacts) -> bool:
    wordy = sum(key.count(" ") for key in column.keys) >= 2 * len(column.summary.levels)
    return wordy and (varied(column) or too_many(column))


def one_level(column: ColumnFacts) -> bool:
    return isinstance(column.meaning, Factor) and len(column.meaning.keys) < 2


def _words(column: ColumnFacts) -> list[str]:
    return [key for key in column.keys if all(map(math.isnan, read_cell(key)))]


def outnumbered(column: ColumnFacts) -> bool:
    return column.summary.readable > 0 and not column.summary.mostly_readable


def open_classes(column: ColumnFacts) -> bool:
    """A few counts and a class for the rest, such as 0, 1, 2 and 3+."""
    if not column.summary.is_text or len(column.keys) > FEW_LEVELS:
        return False
    words = _words(column)
    return bool(words) and all(map(_OPEN_CLASS.fullmatch, words))


def spans_of_years(column: ColumnFacts) -> bool:
    """Seasons and financial years, such as 2011-12, of which only some could be months."""
    spans = map(_SPAN_OF_YEARS.fullmatch, column.keys)
    return column.summary.is_text and all(s and (int(s[1]) + 1) % 100 == int(s[2]) for s in spans)


def flagged_numbers(column: ColumnFacts) -> str | None:
    """Numbers of which some have a footnote. A suffix on most is a unit, and 12A is a label."""
    summary = column.summary
    if not summary.is_text or column.name in column.options.numeric:
        return None
    if len(column.keys) <= FEW_LEVELS and not summary.mostly_readable:
        return None
    found = [match for match in map(_FLAGGED.fullmatch, column.keys) if match]
    flagged = [match[0] for match in found if match[0] != match[1]]
    if 2 * len(found) <= len(column.keys) or len({match[1] for match in found}) < 2:
        return None
    clear = [key for key in flagged if not key.isalnum()]
    if 2 * len(clear) <= len(flagged) or _unit(column, share=0.9):
        return None
    first = max(summary.failures.values())
    example = next(iter(summary.levels[clear[0]]))
    return str(first) if tidy(first.text) in flagged else f"{first}, and cells such as {example!r}"


def _unit(column: ColumnFacts, share: float) -> bool:
    """Whether one unit is on over this share of the distinct cells."""
    units = Counter(m[1] or m[2] for m in map(_WITH_UNIT.fullmatch, column.keys) if m)
    return max(units.values(), default=0) > share * len(column.keys)


def numbers_with_units(column: ColumnFacts) -> str | None:
    """Such as 12 kg, USD 5 beside EUR 4, or 1h 30m."""
    if not column.summary.is_text or len(column.keys) <= FEW_LEVELS:
        return None
    amounts = sum(
        bool(_TWO_UNITS.fullmatch(key) or ("." in key and _WITH_UNIT.fullmatch(key)))
        for key in column.keys
        if not key.isalnum()
    )
    found = _unit(column, share=0.5) or 2 * amounts > len(column.keys)
    return str(column.summary.failures["point"]) if found else None


def few_words_many_numbers(column: ColumnFacts) -> bool:
    """Many distinct numbers beside a few distinct words, however many rows have those words."""
    many = len(column.keys) > FEW_LEVELS and column.summary.readable > 0
    return many and len(_words(column)) <= 3


def _lists(column: ColumnFacts) -> list[list[int]]:
    """Each distinct cell's choices, if the column could answer "select all that apply"."""
    summary = column.summary
    if summary.labelled < summary.rows or "point" not in summary.failures:
        return []
    lists = []
    for key in column.keys:
        for spelling in summary.levels[key]:
            if not _CHOICES.fullmatch(spelling):
                return []
            lists.append(list(map(int, re.findall(r"\d+", spelling))))
    return lists if all(len(set(choices)) == len(choices) for choices in lists) else []


def _ascending(lists: list[list[int]]) -> bool:
    return all(choices == sorted(choices) for choices in lists)


def lists_of_choices(column: ColumnFacts) -> bool:
    """Lists such as 1,2,4 that are no numbers, or such as 1,2 in a table with decimal points."""
    lists, summary = _lists(column), column.summary
    if not lists or column.name in column.options.numeric:
        return False
    if summary.is_text:
        return True
    points = column.options.decimal == "point" or (
        column.options.decimal is None and "point" in column.table.proven
    )
    return points and _ascending(lists) and sum(len(choices) > 1 for choices in lists) > 1


def lists_or_decimals(column: ColumnFacts) -> str | None:
    """Cells such as 1,2 and 2,3, in a table that does not show whether they are numbers."""
    lists, options = _lists(column), column.options
    if not lists or options.decimal is not None or column.name in options.numeric:
        return None
    firsts, seconds = {choices[0] for choices in lists}, {c[1] for c in lists if len(c) > 1}
    alike = len(seconds) > 1 and seconds <= firsts
    doubt = alike and (_ascending(lists) or "point" in column.table.proven)
    return str(column.summary.failures["point"]) if doubt else None


def as_levels(column: ColumnFacts) -> Factor:
    """A level for each key, or for each spelling that has to be kept apart from its key."""
    summary = column.summary
    exact = set(_missing_words(column))
    if spellings_differ(column):
        exact.update(*(summary.levels[key] for key in column.keys))
    levels: dict[str, tuple[str, int]] = {}
    for key, spellings in summary.levels.items():
        for spelling, rows in spellings.items():
            own = spelling if spelling in exact else key
            label, seen = levels.get(own, (spelling if own else "(missing)", 0))
            levels[own] = label, seen + rows
    declared = summary.declared_order if column.role == "predictor" else ()
    places = {tidy(label): place for place, label in enumerate(declared)}
    ordered = bool(places) and all(tidy(key) in places for key in levels if key)
    keys = tuple(sorted(levels))
    if ordered:
        keys = tuple(sorted(keys, key=lambda key: places.get(tidy(key), len(declared))))
    labels, counts = zip(*map(levels.__getitem__, keys), strict=True)
    pooled = len(keys) > MAX_LEVELS or (_mostly_distinct(summary) and not column.asked)
    return Factor(column.name, keys, labels, counts, tuple(sorted(exact)), None, pooled, ordered)


def _missing_words(column: ColumnFacts) -> list[str]:
    """Spellings of a gap that are levels: a frame's own categories, or NA among country codes."""
    own = set(map(tidy, missing_in(column.name, column.options.missing)))
    gaps = column.summary.levels.get("", Counter())
    words = [spelling for spelling in gaps if spelling and tidy(spelling) not in own]
    if column.summary.declared_category:
        return words
    codes = bool(column.keys) and all(len(key) == 2 and key.isalpha() for key in column.keys)
    codes &= all(s.isupper() for key in column.keys for s in column.summary.levels[key])
    return ["NA"] if codes and "NA" in words and len(gaps) > 1 else []


def missing_word_as_level(column: ColumnFacts) -> str | None:
    return next(map(repr, _missing_words(column)), None)


def spellings_differ(column: ColumnFacts) -> bool:
    """By the option, by the frame's own type, or by an F test of the target's means."""
    respelt, case = _respelt(column.summary), column.options.case
    if not respelt or case is not None or column.summary.declared_category:
        return bool(respelt) and case != "merge"
    if column.role == "target":
        # There is no other target to test by. An odd mix of cases, such as AaBB, is deliberate.
        styles = (str.lower, str.upper, str.title, str.capitalize)
        odd = any(all(s != style(s) for style in styles) for forms in respelt for s in forms)
        return odd or len(column.keys) == 1
    if (targets := column.table.targets.get(column.name)) is None:
        return False
    between = within = 0.0
    for spellings in respelt:
        rows, _, sums, squares = np.array([targets[spelling] for spelling in spellings]).T
        between += rows @ (sums / rows - sums.sum() / rows.sum()) ** 2
        within += np.sum(squares - sums**2 / rows)
    total = sum(spellings.total() for spellings in respelt)
    forms = sum(map(len, respelt))
    if total == forms:
        return False
    from scipy.special import fdtrc

    extra, free = forms - len(respelt), total - forms
    # The floor is above the rounding error of the sums, which grows with the rows.
    return fdtrc(extra, free, between / extra / max(within / free, 1e-14)) < _CHANCE


def kept_spellings(column: ColumnFacts) -> str | None:
    return _example(column) if spellings_differ(column) else None


def merged_spellings(column: ColumnFacts) -> str | None:
    return None if spellings_differ(column) else _example(column)


def _example(column: ColumnFacts) -> str | None:
    """Two spellings of one key, unless the user has said what to do with them."""
    if column.options.case is not None or not (respelt := _respelt(column.summary)):
        return None
    first, second, *_ = respelt[0]
    return f"{first[:60]!r} and {second[:60]!r}"
