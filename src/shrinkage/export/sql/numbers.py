"""From a raw cell to a number, by the rules of `tables.spelling` that plain SQL can follow."""

import math
from collections.abc import Sequence
from string import ascii_lowercase

from shrinkage.export.sql.dates import date_value, duration_value
from shrinkage.export.sql.query import Query, case
from shrinkage.tables import Number, Options
from shrinkage.tables.spelling import (
    CURRENCIES,
    DATES,
    MARKS,
    MISSING,
    NEWER_ERRORS,
    NUMBERS,
    SPACERS,
    read_cell,
    tidy,
)

BLANKS = "\t\n\r\xa0\u202f"


def number_of(
    query: Query, column: Number, missing: Sequence[str], options: Options
) -> tuple[str, str]:
    """The column's value, which is NULL if it is missing, and the test that it is unreadable."""
    dialect, name, cell = query.dialect, column.name, query.cell(column.name)
    is_text = dialect.is_text.format(cell)
    padding = " || ".join(map(dialect.text, ['" ', *BLANKS]))
    text = f"lower(trim(CAST({cell} AS TEXT), {padding}))"
    # A typed date is read from its ISO text. A typed number needs no reading.
    text = query.let(name, case([(is_text, text)]) if column.kind == NUMBERS else text)
    words = dict.fromkeys([*MISSING, *NEWER_ERRORS, *map(tidy, missing)])
    # Here and below a name is used an odd number of times. DuckDB's hash of an expression cancels
    # pairs, so all columns' would collide, and planning would take quadratic time.
    text = case([(f"{text} <> '' AND NOT {query.among(text, filter(None, words))}", text)])
    if column.kind != NUMBERS:
        text = query.let(name, text)
        if column.kind == DATES:
            order = options.dates or (column.reading if column.settled else None)
            value = query.let(name, date_value(query, name, text, order))
        else:
            value = query.let(name, duration_value(query, name, text, column.reading))
        return value, f"({text} IS NOT NULL AND {value} IS NULL)"
    text = _plain(query, column, text, options.decimal or column.reading)
    value = case([(is_text, query.to_number(text))], dialect.as_number.format(cell))
    for code in dict.fromkeys(read_cell(tidy(word))[0] for word in missing):
        if math.isfinite(code):
            value = f"NULLIF({value}, {dialect.number(code)})"
    return query.let(name, value), f"NOT ({dialect.is_number.format(text)})"


def _plain(query: Query, column: Number, text: str, reading: str) -> str:
    """The text as a plain number: without currency or grouping, and with its sign in front."""
    name, (decimal, thousands) = column.name, MARKS[NUMBERS.index(reading)]
    if column.flagged:
        text = f"rtrim(ltrim({text}, '<>≤≥~≈= '), '{ascii_lowercase}*†‡+ ')"
    pairs = [(mark, "") for mark in CURRENCIES + SPACERS + "\xa0\u202f"]
    text = query.let(name, query.replaced(name, text, [*pairs, ("−", "-"), ("–", "-")]))
    three, matches = "[0-9]" * 3, query.dialect.matches
    is_grouped = matches(text, f"*[1-9]*{thousands}{three}*") + "".join(
        f" AND NOT {matches(text, pattern)}"
        for pattern in (
            f"*{thousands}{three}[0-9]*",
            f"*[0-9]{three}{thousands}*",
            f"*{decimal}*{thousands}*",
        )
    )
    # A mark that groups no thousands leaves the cell unreadable, rather than a thousand times off.
    bare = f"replace({text}, '{thousands}', CASE WHEN {is_grouped} THEN '' ELSE '?' END)"
    bare = query.replaced(name, bare, [(",", ".")] * (decimal == ",") + [("%", "e-2")])
    bare = query.let(name, bare)
    negatives = [
        (f"{bare} LIKE '(%)%'", f"'-' || replace(replace({bare}, '(', ''), ')', '')"),
        (f"{bare} LIKE '%-'", f"'-' || rtrim({bare}, '-')"),
    ]
    return query.let(name, case(negatives, bare))
