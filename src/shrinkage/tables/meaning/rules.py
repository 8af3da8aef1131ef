"""Every rule for a column's meaning: what it looks for, what it concludes, and what it says.

`TABLE_RULES` see every column that was read. Of `KIND_RULES`, the first that applies decides what a
column holds. `NUMBER_RULES` or `LEVEL_RULES` then follow in order, until one leaves it out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from shrinkage.tables.meaning import labels, names, numbers, totals
from shrinkage.tables.meaning.facts import ColumnFacts, LeftOut, Meaning, as_number
from shrinkage.tables.meaning.labels import as_levels
from shrinkage.tables.options import MAX_POOLED_LEVELS
from shrinkage.tables.spelling import DATES, DURATIONS

STOP = None
PREDICTORS = ("predictor",)
ANY_ROLE = (*PREDICTORS, "target", "weights", "time", "exposure", "offset")


@dataclass(frozen=True)
class Rule:
    """One way in which a column can be read.

    Attributes:
        looks_for: A test that returns something true, such as words for what it found.
        concludes: Gives the column's meaning; or STOP, where the table has two readings.
        says: For a stop, the error, with the column's `{name}` and what was `{found}`. Otherwise a
            notice, if any, that lists the `{names}` of all the columns to which the rule applied.
        roles: The columns that it is tried on.
    """

    looks_for: Callable[[ColumnFacts], object]
    concludes: Callable[[ColumnFacts], Meaning] | LeftOut | None
    says: str = ""
    roles: tuple[str, ...] = PREDICTORS


def _declared(column: ColumnFacts) -> bool:
    own_type = column.summary.declared_category and column.name not in column.options.numeric
    return own_type or column.name in column.options.categorical


_IDENTIFIERS = "Left out as identifiers: {names}."
_CONSTANT = "Left out as constant: {names}."
_OTHERWISE = "--categorical {name} or --drop {name}."

TABLE_RULES = (
    Rule(
        totals.rows_of_totals,
        STOP,
        "Column {name} has {found}, which labels a row of totals. Delete such rows, or pass "
        "--keep-totals if they are data.",
    ),
)

KIND_RULES = (
    Rule(lambda c: not c.summary.present, LeftOut.UNINFORMATIVE, "Left out as empty: {names}."),
    Rule(names.saved_index, LeftOut.UNINFORMATIVE, "Left out as a saved index: {names}."),
    Rule(names.identifier, LeftOut.IDENTIFIER, _IDENTIFIERS),
    Rule(_declared, as_levels),
    Rule(names.postcode, as_levels),
    Rule(labels.open_classes, as_levels),
    Rule(labels.spans_of_years, as_levels),
    Rule(labels.lists_of_choices, as_levels, "Read as levels, for listing choices: {names}."),
    Rule(
        labels.lists_or_decimals,
        STOP,
        "Column {name} has {found}, which may be a list of choices or a number with a decimal "
        "comma. Pass --categorical {name} or --numeric {name}.",
        ANY_ROLE,
    ),
    Rule(
        labels.flagged_numbers,
        STOP,
        "Column {name} has {found}: numbers with a flag, a bound or a unit. Pass --numeric {name} "
        "to ignore those. A predictor can also take " + _OTHERWISE,
        ANY_ROLE,
    ),
    Rule(
        numbers.digits_of_dates,
        partial(as_number, kind=DATES),
        "Read as dates: {names}. Name any that are plain numbers with --numeric.",
        ANY_ROLE,
    ),
    Rule(
        numbers.durations,
        partial(as_number, kind=DURATIONS),
        "Read as durations or times of day, in days: {names}.",
        ANY_ROLE,
    ),
    Rule(numbers.readable, as_number),
    Rule(lambda c: c.role != "predictor", as_number, roles=ANY_ROLE),
    Rule(labels.few_words_many_numbers, as_number),
    Rule(
        labels.numbers_with_units,
        STOP,
        "Column {name} has {found}: numbers with a unit. Write them in one unit and move that to "
        "the header, or pass " + _OTHERWISE,
    ),
    Rule(
        labels.outnumbered,
        as_levels,
        "Read as levels, since numbers are outnumbered by words: {names}. If a word marks a "
        "missing number, name it with --missing.",
    ),
    Rule(lambda c: True, as_levels),
)

# These are tried on a new table too, for the columns that the model stores as `guarded`.
GUARDS = (
    Rule(
        numbers.mixed_currencies,
        STOP,
        "Column {name} has {found}: amounts in different currencies. Convert them to one, or pass "
        "--numeric {name} to ignore the signs.",
        ANY_ROLE,
    ),
    Rule(
        numbers.dash_for_cents,
        STOP,
        "Column {name} has {found}, which may be a whole amount or a negative one. Remove the "
        "dashes, or pass --numeric {name} if they are minus signs.",
        ANY_ROLE,
    ),
    Rule(
        numbers.bottom_code,
        STOP,
        'Column {name} has {found}, which may be negative or mean "this or less". Remove the '
        "dash, name the cell with --missing, or pass --numeric {name} if it is negative.",
        ANY_ROLE,
    ),
    Rule(
        numbers.missing_code,
        STOP,
        "Column {name} has {found}; if it is a true value, pass --numeric {name}.",
        ANY_ROLE,
    ),
)

NUMBER_RULES = (
    Rule(numbers.counts_rows, LeftOut.IDENTIFIER, _IDENTIFIERS),
    Rule(numbers.constant, LeftOut.UNINFORMATIVE, _CONSTANT),
    Rule(
        numbers.days_without_year,
        STOP,
        "Column {name} has {found}, which may be a month and a year or a month and a day. Pass "
        "--dates month-first if it is a year, or else " + _OTHERWISE,
        ANY_ROLE,
    ),
    Rule(
        numbers.lost_century,
        STOP,
        "Column {name} has {found}, and its two-digit years lie on both sides of 69, so some may "
        "be in either century. Write the years in full, or pass --drop {name}.",
        ANY_ROLE,
    ),
)

LEVEL_RULES = (
    Rule(labels.free_text, LeftOut.UNINFORMATIVE, "Left out as free text: {names}."),
    Rule(labels.varied, LeftOut.IDENTIFIER, _IDENTIFIERS),
    Rule(
        labels.too_many,
        LeftOut.IDENTIFIER,
        f"Left out as identifiers, for having over {MAX_POOLED_LEVELS:,} levels: {{names}}.",
    ),
    Rule(
        labels.large_category,
        as_levels,
        "Large categories: {names}. The additive method shrinks each level's effect, and the "
        "others use only the commonest levels.",
    ),
    Rule(
        labels.merged_spellings,
        as_levels,
        "Spellings such as {found} were read as one level: {names}. Pass --case keep if "
        "they differ.",
        (*PREDICTORS, "target"),
    ),
    Rule(
        labels.kept_spellings,
        as_levels,
        "Spellings such as {found} were kept as separate levels: {names}. Pass --case merge if "
        "they mean the same.",
        (*PREDICTORS, "target"),
    ),
    Rule(labels.missing_word_as_level, as_levels, "{found} is a level, and not a gap, in {names}."),
    Rule(labels.one_level, LeftOut.UNINFORMATIVE, _CONSTANT),
)
