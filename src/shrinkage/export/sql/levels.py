"""From a raw cell to its level's key, by the rules of `Cells.labels` and `LevelIndex`."""

import re
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence

from shrinkage.export.sql.numbers import BLANKS
from shrinkage.export.sql.query import Query, case
from shrinkage.tables import Factor
from shrinkage.tables.levels import LevelIndex
from shrinkage.tables.spelling import MISSING, tidy

# Beyond this many levels, the ends of the keys sort them into shorter lists to search.
_LISTED = 200
# Every run of spaces becomes one, whatever its length.
_ONE_SPACE = [(" ", "\x01\x02"), ("\x02\x01", ""), ("\x01\x02", " ")]


class LevelKey:
    """A factor's cells as keys: `name` is one of `keys`, or else the level is unseen."""

    def __init__(self, query: Query, factor: Factor, missing: Sequence[str]) -> None:
        self._query, self._factor, dialect = query, factor, query.dialect
        index, name = LevelIndex(factor), factor.name
        # No tidied cell starts with a space, so only the exact spelling gives an exact key.
        self.keys = [f" {key}" if key in factor.exact else _folded(key) for key in factor.keys]
        text = f"COALESCE(CAST({query.cell(name)} AS TEXT), '')"
        text = query.replaced(name, text, [*((blank, " ") for blank in BLANKS), *_ONE_SPACE])
        written = query.let(name, f"trim({text})")
        key = self._normalised(written, missing)
        aliases = self._aliases({_folded(own): at for own, at in index.by_key.items()})
        self.name = query.let(name, self._case(key, aliases, key))
        if index.by_spelling:
            exact = {own: dialect.text(self.keys[at]) for own, at in index.by_spelling.items()}
            self.name = query.let(name, self._case(written, exact, self.name))

    def choose(self, values: Mapping[int, str], otherwise: str) -> str:
        """The value for the row's level, by its position. Any other level gets `otherwise`."""
        return self._case(self.name, {self.keys[at]: own for at, own in values.items()}, otherwise)

    def _case(self, subject: str, values: Mapping[str, str], otherwise: str) -> str:
        text = self._query.dialect.text
        if len(values) <= _LISTED:
            branches = [(text(key), own) for key, own in values.items() if own != otherwise]
            return case(branches, otherwise, subject)
        by_ending = defaultdict(list)
        for key, own in values.items():
            by_ending[f"  {key}"[-2:]].append((text(key), own))
        branches = [(text(end), case(own, otherwise, subject)) for end, own in by_ending.items()]
        return case(branches, otherwise, f"substr('  ' || {subject}, length({subject}) + 1)")

    def _normalised(self, written: str, missing: Sequence[str]) -> str:
        query, factor, name = self._query, self._factor, self._factor.name
        # SQLite lowers only ASCII, and no database has NFKC. So the levels' own letters are listed.
        own = set("".join([*factor.keys, *factor.levels, *missing]))
        letters = {x for c in own for x in (c, c.upper()) if len(x) == 1 and not x.isascii()}
        pairs = [(x, _folded(tidy(x)) or " ") for x in sorted(letters) if _folded(tidy(x)) != x]
        text = query.let(name, f"""trim(lower({query.replaced(name, written, pairs)}), '" ')""")
        words = [*MISSING, *(_folded(tidy(word)) for word in missing)]
        words += [f"{word}.0" for word in words if re.fullmatch(r"-?\d+", word)]
        # A full stop after a letter is dropped.
        stem = f"substr({text}, 1, length({text}) - 1)"
        others = string.digits + string.punctuation + " "
        others += "".join(sorted(c for c in own if not (c.isascii() or c.isalpha())))
        after_letter = f"rtrim({stem}, {query.dialect.text(others)}) = {stem}"
        branches = [
            (query.among(text, dict.fromkeys(words)), "''"),
            (f"{text} LIKE '%.' AND {after_letter}", stem),
        ]
        if any(key.isdigit() for key in LevelIndex(factor).by_key):  # 007 and 7.0 are both 7.
            rest = f"ltrim({text}, '{string.digits}')"
            digits = f"ltrim(substr({text}, 1, length({text}) - length({rest})), '0')"
            is_whole = f"{rest} <> {text} AND {query.among(rest, ['', '.0', '.00', ',0', ',00'])}"
            branches.append((is_whole, f"COALESCE(NULLIF({digits}, ''), '0')"))
        return query.let(name, case(branches, text))

    def _aliases(self, positions: dict[str, int]) -> dict[str, str]:
        """Other keys of the levels: yes for true, 1,5 for 1.5, and -1.0, a typed -1 as text."""
        decimals = {k.replace(".", ","): at for k, at in positions.items() if _is(r"-?\d+\.\d+", k)}
        typed = {f"{k}.0": at for k, at in positions.items() if _is(r"-\d+", k)}
        return {
            key: self._query.dialect.text(self.keys[at])
            for key, at in (decimals | typed | positions).items()
            if key != self.keys[at]
        }


def _is(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


def _folded(key: str) -> str:
    """Python lowers a sigma by its place in the word, which a list of letters cannot."""
    return key.replace("ς", "σ")
