"""Find the header among a file's first rows, and a column among its names."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from shrinkage.errors import InputError
from shrinkage.frames import distinct_names

HEADER_ROWS = 100
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def clean(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", "" if name is None else str(name)).split())


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", name.casefold())


def missing_in(name: str, missing: Sequence[str]) -> list[str]:
    """The user's spellings of a missing value, where "age=99" is 99 in that column alone.

    >>> missing_in("Age", ["-9", "age=99", "rent=0"])
    ['-9', 'age=99', 'rent=0', '99']
    """
    scoped = (spelling.rpartition("=") for spelling in missing)
    own = [code for column, _, code in scoped if column and _loose(clean(column)) == _loose(name)]
    return [*missing, *own]


def _width(row: Sequence[str | None]) -> int:
    """The cells that are filled. pandas and R leave the index of a header without a name."""
    filled = sum(map(bool, map(str.strip, filter(None, row))))
    return filled + (0 < filled == len(row) - 1 and not row[0])


def find_header(rows: Sequence[Sequence[str | None]], wanted: Sequence[str]) -> tuple[int, int]:
    """The first row that holds the most wanted names, and how many it holds.

    A row that is mostly empty is a title, even if it mentions a wanted name.
    """
    names = {_loose(clean(name)) for name in wanted}
    widths = list(map(_width, rows))
    usual = sorted(width for width in widths if width)
    best = (0, -1)
    for position, row in enumerate(rows):
        if widths[position] and 2 * widths[position] > usual[len(usual) // 2]:
            found = len(names & {_loose(clean(cell)) for cell in row}) if names else 0
            if found > best[1]:
                best = (position, found)
            if found == len(names):
                break
    return best


class Header:
    """A table's columns: `written` as in the file, `names` tidied and made unique.

    `index` names those that hold the index of a saved pandas or Dask frame.
    """

    def __init__(self, written: Sequence[object], index: Sequence[str] = ()) -> None:
        self.written = tuple("" if name is None else str(name) for name in written)
        tidied = [clean(text) or f"Unnamed: {at}" for at, text in enumerate(self.written)]
        self.names = tuple(distinct_names(tidied))
        self.index = tuple(
            name
            for name, text in zip(self.names, self.written, strict=True)
            if text in index or _INDEX.fullmatch(text)
        )
        self.positions = {name: position for position, name in enumerate(self.names)}
        self._repeated = {old for old, new in zip(tidied, self.names, strict=True) if old != new}

    def __contains__(self, name: str) -> bool:
        return bool(self.matching(name))

    @property
    def tidied(self) -> dict[str, str]:
        """How each name was written, where tidying changed it."""
        pairs = zip(self.names, self.written, strict=True)
        return {name: text for name, text in pairs if name != text and name == clean(text)}

    def matching(self, name: str) -> list[str]:
        """The names that differ from this one only in case, spaces and underscores."""
        return self._by_loose_name.get(_loose(clean(name)), [])

    def unlisted(self, texts: Sequence[str]) -> list[str]:
        """Split "a,b" into names, unless the comma may be part of one."""

        def whole(text: str) -> bool:
            return text in self or any("," in side and side in self for side in text.split(":"))

        pieces = ([text] if whole(text) else map(str.strip, text.split(",")) for text in texts)
        return [name for names in pieces for name in names if name]

    def find(self, name: str, role: str = "column") -> str:
        """The table's own name for `name`; case, spaces and underscores may differ."""
        if name not in self.positions:
            similar = self.matching(name)
            if len(similar) != 1:
                raise InputError(f"The table has no {role} {name!r}. {self._suggest(name)}")
            name = similar[0]
        if name in self._repeated:
            raise InputError(f"The table has two columns named {name!r}; rename one of them.")
        return name

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            names[_loose(name)].append(name)
        return names

    def _suggest(self, name: str) -> str:
        known = self._by_loose_name
        nearest = difflib.get_close_matches(_loose(clean(name)), known)
        if nearest:
            return f"The nearest names are {listed([n for key in nearest for n in known[key]])}."
        return f"Its columns are {listed(self.names)}."


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60] + "..." * (len(name) > 60)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
