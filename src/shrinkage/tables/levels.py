"""Match the labels of any table to the levels of a model's factor."""

import re

import numpy as np
import pyarrow.compute as pc

from shrinkage.arrays import Ints
from shrinkage.tables import buffers
from shrinkage.tables.cells import Labels
from shrinkage.tables.schema import Factor
from shrinkage.tables.spelling import as_written, tidy

_SYNONYMS = ({"true", "yes", "t", "y", "1"}, {"false", "no", "f", "n", "0"})
_WEEK = re.compile(r"\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d")


class LevelIndex:
    """The keys and spellings that each level of a factor answers to."""

    def __init__(self, factor: Factor) -> None:
        own = {key: position for position, key in enumerate(factor.keys)}
        self.by_spelling = {as_written(key): own.pop(key) for key in factor.exact}
        # An editor may have stored a model file's accents in another Unicode form.
        positions = {tidy(key): position for key, position in own.items()} | own
        # A week is read as its first day, but format 1 stored it with both ends.
        positions = {key[:10]: at for key, at in own.items() if _WEEK.fullmatch(key)} | positions
        if set(positions) <= {""}.union(*_SYNONYMS):
            for words in _SYNONYMS:
                if len(known := words.intersection(own)) == 1:
                    positions |= dict.fromkeys(words, own[known.pop()])
        self.by_key = positions
        self._keys = buffers.from_texts(list(positions))
        self._positions = np.array([*positions.values(), -1])

    def positions(self, labels: Labels) -> Ints:
        """Each row's position among the levels, or -1."""
        found = self._positions[buffers.to_codes(pc.index_in(labels.keys, self._keys))]
        if self.by_spelling:
            for at, spelling in enumerate(labels.spellings.to_pylist()):
                found[at] = self.by_spelling.get(as_written(spelling), found[at])
        return found[labels.codes]
