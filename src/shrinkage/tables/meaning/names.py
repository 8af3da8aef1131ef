"""What a column's name and place suggest, where its cells bear that out."""

import re

from shrinkage.tables.meaning.facts import FEW_LEVELS, ColumnFacts
from shrinkage.tables.summary import ColumnSummary

_IDENTIFIER = re.compile(
    r"(?i:(?:^|[^a-z0-9])(?:id|pid|uid|uuid|guid|identifier)$|^id[^a-z0-9]"
    r"|^(?:index|row[ ._]?names?)$)|[a-z](?:Id|ID)$"
)
_POSTCODE = re.compile(
    r"(?i:(?:^|[^a-z0-9])(?:zip|(?:zip|post|postal)[ ._-]?code)$)|[a-z]Zip(?:Code)?$"
)
# What pandas, Dask, Polars, R and Spark call an index that they saved or read back.
_INDEX = re.compile(
    r"(?i)unnamed[:._ ]+0(?:[._]\w+)*(?: \(\d+\))?|level_0"
    r"|idx|row[ ._]?(?:id|index|no|nr|num|number)|\.\.\.1"
)
_TIME = re.compile(
    r"(?i)t|(?:time|trend|period|hour|day|week|month|quarter|year)s?(?:[ ._]of[ ._]\w+)?"
)
_YEARS = 1800, 2100


def named_as_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name) is not None


def named_as_time(name: str) -> bool:
    return _TIME.fullmatch(name) is not None


def needs_labels(name: str) -> bool:
    """Whether the survey should count this column's levels even if it holds numbers."""
    return named_as_identifier(name) or _POSTCODE.search(name) is not None


def may_identify(summary: ColumnSummary) -> bool:
    """Whether the cells bear out a name such as `store_id`."""
    if summary.is_text or summary.declared_category:
        return len(summary.levels) > FEW_LEVELS
    extent = summary.ranges.get("point")
    return extent is not None and extent.whole and extent.high - extent.low > 1


def identifier(column: ColumnFacts) -> bool:
    return not column.asked and named_as_identifier(column.name) and may_identify(column.summary)


def postcode(column: ColumnFacts) -> bool:
    return _POSTCODE.search(column.name) is not None and column.name not in column.options.numeric


def saved_index(column: ColumnFacts) -> bool:
    """The file says so, or a frame wrote whole numbers other than years before its columns."""
    header, summary = column.table.header, column.summary
    if column.asked or column.name == column.options.time:
        return False
    if column.name in header.index:
        return True
    before = range(header.positions[column.name] + 1)
    unnamed = all(header.names[at] == f"Unnamed: {at}" for at in before)
    if (
        not (unnamed or _INDEX.fullmatch(column.name))
        or summary.is_text
        or not may_identify(summary)
    ):
        return False
    extent = summary.ranges.get("point")
    return extent is None or not _YEARS[0] <= extent.low <= extent.high <= _YEARS[1]
