"""What differs between the databases. sqlglot quotes every name and text that comes from users."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlglot import exp

from shrinkage.errors import InputError

_NUMBER = r"'[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?'"
# Characters, each with its sign and exponent, that a number takes in SQLite's stand-in for arrays.
_WIDTH = 24


@dataclass(frozen=True)
class Dialect:
    """Each text with {0} in it is an expression, to be filled in by `str.format`.

    Attributes:
        name: As sqlglot knows it.
        is_text, as_number: Of a raw cell: whether it is text, and its value if it is not.
        is_number: Whether a text is a plain number.
        among: Whether {0} is in the list {1}.
        item: The entry of the array {0} at position {1}, from zero.
        fence: What keeps a step's expressions from being copied into each of their later uses.
        exponent: What makes a literal a floating-point number, where it would be a decimal.
    """

    name: str
    is_text: str
    as_number: str
    is_number: str
    max_columns: int
    among: str = "{0} IN ({1})"
    item: str = "{0}[CAST({1} AS INTEGER) + 1]"
    position: str = "instr"
    character: str = "chr"
    greatest: str = "greatest"
    fence: str = ""
    exponent: str = ""

    def identifier(self, name: str) -> str:
        return exp.to_identifier(_without_nul(name), quoted=True).sql(self.name)

    def text(self, value: str) -> str:
        if len(value) == 1 and not value.isprintable():
            return f"{self.character}({ord(value)})"
        return exp.Literal.string(_without_nul(value)).sql(self.name)

    def number(self, value: float) -> str:
        digits = repr(float(value))
        return digits if "e" in digits else digits + self.exponent

    def array(self, values: Iterable[float]) -> str:
        if self.name == "sqlite":  # A position in a blob is found at once, unlike one in a text.
            return f"CAST('{''.join(repr(float(v)).rjust(_WIDTH) for v in values)}' AS BLOB)"
        return f"CAST(ARRAY[{', '.join(map(self.number, values))}] AS DOUBLE PRECISION[])"

    def matches(self, text: str, pattern: str) -> str:
        """In the pattern, * is any text and [a-z] is any one of those characters."""
        if self.name == "postgres":
            return f"{text} SIMILAR TO '{pattern.replace('*', '%')}'"
        return f"{text} GLOB '{pattern}'"


DIALECTS = {
    "sqlite": Dialect(
        "sqlite",
        is_text="typeof({0}) = 'text'",
        as_number="CAST({0} AS REAL)",
        # The comparison turns the text into a number only if all of it is one.
        is_number="CAST({0} AS REAL) = {0}",
        max_columns=2000,
        item=f"CAST(substr({{0}}, {_WIDTH} * ({{1}}) + 1, {_WIDTH}) AS REAL)",
        character="char",
        greatest="max",
        fence=" LIMIT -1 OFFSET 0",
    ),
    "duckdb": Dialect(
        "duckdb",
        is_text="typeof({0}) = 'VARCHAR'",
        as_number="NULLIF(TRY_CAST({0} AS DOUBLE), 'NaN')",
        is_number=f"regexp_full_match({{0}}, {_NUMBER})",
        max_columns=10**9,
        # IN and list_contains are both planned as joins, which lose the order of the rows.
        among="(list_position([{1}], {0}) IS NOT NULL)",
        exponent="e0",
    ),
    "postgres": Dialect(
        "postgres",
        is_text="pg_typeof({0}) IN ('text', 'varchar', 'bpchar')",
        as_number="NULLIF(CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION), 'NaN')",
        is_number=f"{{0}} SIMILAR TO {_NUMBER}",
        max_columns=1664,
        position="strpos",
        fence=" OFFSET 0",
    ),
}


def dialect_named(name: str) -> Dialect:
    key = str(name).strip().lower().replace("postgresql", "postgres")
    if key not in DIALECTS:
        raise InputError(f"There is no SQL dialect {name!r}. Use sqlite, duckdb or postgres.")
    return DIALECTS[key]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text[:60]!r}. Rename it.")
    return text
