"""One column of one batch, read as numbers, dates, durations or labels.

The rules are those of `spelling`, applied to each distinct text. Typed columns skip them, and so
does text whose first cells leave one plain reading that Arrow can convert by itself.
"""

import math
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.tables import buffers
from shrinkage.tables.dates import NUMBER_OR_DATE
from shrinkage.tables.spelling import (
    CURRENCIES,
    DATES,
    DURATIONS,
    FLAGGED,
    MARKS,
    MAY_BE_TOTAL,
    MAY_HAVE_READING,
    MISSING,
    NEWER_ERRORS,
    NUMBERS,
    READINGS,
    SPACERS,
    digits,
    read_cell,
    tidy,
)
from shrinkage.tables.timestamps import read_timestamps

_PEEK = 32
_LONGEST_TOTAL = 80


class Cell(NamedTuple):
    row: int
    text: str

    def __str__(self) -> str:
        return f"{self.text[:60]!r} in data row {self.row + 1:,}"

    def at(self, column: str) -> str:
        return f"Column {column!r} has {self}"


class Readings(NamedTuple):
    """`values` has NaN for a cell that is missing or unreadable. `failures` gives the position of
    each reading's first unreadable cell; such a reading may be left out of `values`."""

    values: dict[str, Floats]
    failures: dict[str, int]


class Labels(NamedTuple):
    """`keys[codes]` is each row's normalised text, "" if it is missing. Keys may repeat."""

    codes: Ints
    keys: pa.Array
    spellings: pa.Array

    def may_be_totals(self) -> Mask:
        """Marks the keys with a word such as "total". Long ones are sentences, and do not count."""
        short = buffers.to_floats(pc.binary_length(self.keys)) <= _LONGEST_TOTAL
        return short & buffers.to_mask(pc.match_substring_regex(self.keys, MAY_BE_TOTAL))


@lru_cache(maxsize=8)
def _missing_spellings(extra: tuple[str, ...]) -> tuple[frozenset[str], pa.Array]:
    words = frozenset((*MISSING, *map(tidy, extra)))
    return words, buffers.from_texts(sorted(words))


def as_text(array: pa.Array) -> pa.Array:
    """Any column as strings, with whole numbers written in full."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_floating(array.type):
        values = buffers.to_floats(array)
        whole = buffers.from_mask((values == np.floor(values)) & (np.abs(values) < 2**63))
        if not whole.true_count:
            return array.cast(pa.string())
        integers = array.cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(whole, integers, array.cast(pa.string()))
    try:
        return array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return buffers.from_texts(["" if cell is None else str(cell) for cell in array.to_pylist()])


def _days(array: pa.Array) -> Floats:
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("s"))
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[array.type.unit]
    return buffers.to_floats(array.cast(pa.int64())) / per_second / 86_400


def _converted(text: pa.Array, readings: tuple[str, ...]) -> Floats | None:
    """Arrow's own conversion, or None if it leaves a cell that is neither null nor finite."""
    kind = pa.timestamp("us") if readings == DATES else pa.float64()
    try:
        text[:_PEEK].cast(kind)  # A cast goes through every cell before it fails.
        typed = text.cast(kind)
    except pa.ArrowInvalid:
        return None
    values = _days(typed) if readings == DATES else buffers.to_floats(typed)
    return values if np.count_nonzero(np.isfinite(values)) + text.null_count == len(text) else None


def _read_all(texts: pa.Array) -> Floats:
    """`read_cell` of each text, as (readings, texts). Arrow takes amounts and timestamps."""
    table = np.full((len(READINGS), len(texts)), np.nan)
    bare = pc.utf8_trim(pc.replace_substring_regex(texts, "%$", ""), CURRENCIES + " ")
    for values, (decimal, thousands) in zip(table, MARKS, strict=False):
        fits = buffers.to_mask(
            pc.match_substring_regex(bare, f"^-?(?:{digits(decimal, thousands)})$")
        )
        plain = bare.filter(buffers.from_mask(fits))
        for mark in thousands + SPACERS:
            plain = pc.replace_substring(plain, mark, "")
        values[fits] = buffers.to_floats(pc.replace_substring(plain, ",", "."))
    table[:, buffers.to_mask(pc.ends_with(texts, "%"))] /= 100
    table[[READINGS.index(reading) for reading in DATES]] = read_timestamps(texts)
    rest = ~np.isfinite(table).any(axis=0) | np.isinf(table).any(axis=0)
    rest |= buffers.to_mask(pc.match_substring_regex(texts, NUMBER_OR_DATE))
    if rest.any():
        others = texts.filter(buffers.from_mask(rest)).to_pylist()
        table[:, rest] = np.array([read_cell(text) for text in others]).T
    return table


class Cells:
    """A column's cells. `missing` lists the user's own spellings of a missing value."""

    def __init__(self, array: pa.Array, missing: Sequence[str] = ()) -> None:
        self.array = array
        self._extra = tuple(missing)
        self._missing, self._missing_array = _missing_spellings(self._extra)
        self.only_digits = (
            False  # Set with the readings, if no cell has a sign of currency or the like.
        )

    def at(self, position: int, rows: Ints) -> Cell:
        """One cell, for a message. `rows` numbers the cells."""
        value = self.array[position].as_py()
        if isinstance(value, float) and (value.is_integer() or self.array.type != pa.float64()):
            value = as_text(self.array[position : position + 1])[0].as_py()
        return Cell(int(rows[position]), str(value).strip())

    @cached_property
    def readings(self) -> Readings:
        readings = self._typed() or self._plain()
        if readings is None:
            return self._by_rule()
        # A code such as -999 is missing however it is spelt or stored.
        codes = [read_cell(tidy(word))[0] for word in self._extra]
        if self.array.type == pa.float32():
            with np.errstate(over="ignore"):
                codes = np.array(codes, np.float32).tolist()
        if codes and any(np.isin(values, codes).any() for values in readings.values.values()):
            return self._by_rule()
        self.only_digits = True
        return readings

    @cached_property
    def present(self) -> Mask:
        for reading, values in self.readings.values.items():
            if reading not in self.readings.failures:
                return ~np.isnan(values)
        codes, _, _, missing = self._distinct
        return ~missing[codes]

    @cached_property
    def unflagged(self) -> "Cells":
        """The same cells without the footnotes and bounds beside their numbers."""
        if self._typed() or self._plain():
            return self
        codes, _, texts, missing = self._distinct
        bare = pc.replace_substring_regex(texts, FLAGGED, r"\1")
        if bare.equals(texts):
            return self
        bare = pc.if_else(buffers.from_mask(missing), buffers.from_texts([""])[0], bare)
        places = buffers.from_floats((codes % len(texts)).astype(float)).cast(pa.int32())
        return Cells(bare.take(places), self._extra)

    def matching(self, pattern: str, rows: Ints, most: int) -> list[Cell]:
        """The first cell of each distinct text that matches, up to `most` of them."""
        codes, _, texts, missing = self._distinct
        fits = buffers.to_mask(pc.match_substring_regex(texts, pattern)) & ~missing
        return [self.at(int((codes == k).argmax()), rows) for k in np.flatnonzero(fits)[:most]]

    @cached_property
    def labels(self) -> Labels:
        codes, spellings, keys, missing = self._distinct
        for pattern, replacement in (
            (r"^0*(\d+)(?:[.,]00?)?$", r"\1"),
            (r"^(-?\d+),(\d+)$", r"\1.\2"),
        ):
            keys = pc.replace_substring_regex(keys, pattern, replacement)
        if pc.ends_with(keys, ".").true_count:  # This pattern takes milliseconds to compile.
            keys = pc.replace_substring_regex(keys, r"(\pL)\.$", r"\1")
        blank = buffers.from_texts([""])[0]
        return Labels(codes, pc.if_else(buffers.from_mask(missing), blank, keys), spellings)

    @cached_property
    def _distinct(self) -> tuple[Ints, pa.Array, pa.Array, Mask]:
        """Row codes; then the distinct texts as written, tidied, and whether they are missing."""
        encoded = as_text(self.array).dictionary_encode()
        # A null has code -1, which picks this last, empty text.
        spellings = pa.concat_arrays([encoded.dictionary, buffers.from_texts([""])])
        data, _ = buffers.to_bytes(spellings)
        is_plain = not data.size or (data.min() >= ord(" ") and data.max() <= 126)
        if not is_plain or pc.match_substring(spellings, "  ").true_count:
            texts = buffers.from_texts([tidy(text) for text in spellings.to_pylist()])
        else:
            texts = pc.ascii_lower(spellings)
        texts = pc.utf8_trim(texts, '" ')
        bare = pc.replace_substring_regex(texts, r"[.,]0+$", "") if self._extra else texts
        missing = buffers.to_mask(pc.is_in(texts, self._missing_array))
        missing |= buffers.to_mask(pc.is_in(bare, self._missing_array))
        return buffers.to_codes(encoded.indices), spellings, texts, missing

    def _typed(self) -> Readings | None:
        kind, types = self.array.type, pa.types
        readings: tuple[str, ...]
        if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
            values, readings = buffers.to_floats(self.array), NUMBERS
        elif types.is_duration(kind):
            values, readings = _days(self.array), (*NUMBERS, *DURATIONS)
        elif types.is_timestamp(kind) or types.is_date(kind):
            values, readings = _days(self.array), DATES
        else:
            return None
        first = int(np.isnan(values).argmin()) if math.isnan(values[0]) else 0
        if math.isnan(values[first]) or np.isinf(values).any():
            return None
        failures = {reading: first for reading in READINGS if reading not in readings}
        typed = Readings(dict.fromkeys(readings, values), failures)
        digits = f"{values[first]:.0f}" if values[first].is_integer() else ""
        if readings == NUMBERS and len(digits) > 4 and re.match(NUMBER_OR_DATE, digits):
            spelt = self._by_rule()
            failures = {r: at for r, at in spelt.failures.items() if r not in NUMBERS}
            return Readings(spelt.values | typed.values, failures)
        return typed

    def _plain(self) -> Readings | None:
        if self.array.type != pa.string():
            return None
        text, data = self.array, buffers.to_bytes(self.array)[0]
        has_point = bool((data == ord(".")).any())
        has_mark = has_point or bool((data == ord(",")).any())
        # Without a mark, the two readings of a number are the same.
        failures = self._peek(len(READINGS) - (1 if has_mark else 2))
        alive = tuple(reading for reading in READINGS if reading not in failures)
        if alive == ("comma",) and not has_point:
            text = pc.replace_substring(text, ",", ".")
        elif alive not in (("point",), DATES) and (alive != NUMBERS or has_mark):
            return None
        values = _converted(text, alive)
        if values is None:
            text = pc.utf8_trim_whitespace(text)
            missing = pc.is_in(pc.ascii_lower(text), self._missing_array)
            values = _converted(pc.if_else(missing, pa.nulls(1, pa.string())[0], text), alive)
        return None if values is None else Readings(dict.fromkeys(alive, values), failures)

    def _peek(self, enough: int) -> dict[str, int]:
        """The readings that the first cells rule out."""
        failures: dict[str, int] = {}
        for position in range(min(_PEEK, len(self.array))):
            text = tidy(self.array[position].as_py() or "").strip('" ')
            if text not in self._missing and text not in NEWER_ERRORS:
                for reading, value in zip(READINGS, read_cell(text), strict=True):
                    if math.isnan(value):
                        failures.setdefault(reading, position)
                if len(failures) >= enough:
                    break
        return failures

    def _by_rule(self) -> Readings:
        codes, _, texts, missing = self._distinct
        missing = missing | buffers.to_mask(pc.is_in(texts, buffers.from_texts(NEWER_ERRORS)))
        table = np.full((len(READINGS), len(texts)), np.nan)
        hopeful = buffers.to_mask(pc.match_substring_regex(texts, MAY_HAVE_READING)) & ~missing
        if hopeful.any():
            table[:, hopeful] = _read_all(texts.filter(buffers.from_mask(hopeful)))
        readings = Readings({}, {})
        for reading, values in zip(READINGS, table, strict=True):
            unreadable = np.isnan(values) & ~missing
            if unreadable.any():
                readings.failures[reading] = int(unreadable[codes].argmax())
            if hopeful.any() or not unreadable.any():
                readings.values[reading] = values[codes]
        return readings
