"""What a model remembers about its table: each column's meaning, and no rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.families import FAMILIES, Family, family_named
from shrinkage.tables.options import MAX_DEGREE, MAX_LEVELS, MAX_POOLED_LEVELS
from shrinkage.tables.spelling import KINDS, NUMBERS, READINGS

# A column stores these only where they differ from their defaults, which older files rely on.
_OPTIONAL = {
    "own_origin": None,
    "guarded": False,
    "flagged": False,
    "currency": "",
    "exact": (),
    "baseline": None,
    "pooled": False,
    "ordered": False,
}
_MAY_BE_ABSENT = {*_OPTIONAL, "family_name", "power", "classes", "exposure", "offset"}


@dataclass(frozen=True)
class Number:
    """A column of numbers, of dates as days since 1970 or of durations in days, by its `reading`.

    Attributes:
        settled: False if the table fitted either reading, as whole numbers and ISO dates do.
        own_origin: Set only where it is not that of the whole range.
        guarded: Whether a new table is checked for codes, currencies and the like.
        flagged: Whether footnotes and bounds beside its numbers are ignored.
        currency: The sign that its cells had, if any.
    """

    name: str
    reading: str
    low: float
    high: float
    missing: int = 0
    binary: bool = False
    settled: bool = False
    own_origin: float | None = None
    guarded: bool = False
    flagged: bool = False
    currency: str = ""

    @property
    def kind(self) -> tuple[str, ...]:
        return next(kind for kind in KINDS if self.reading in kind)

    @property
    def is_from_format_1(self) -> bool:
        """Since then, every column of numbers is either guarded or flagged."""
        return self.kind == NUMBERS and not (self.guarded or self.flagged)

    @property
    def filler(self) -> float:
        """What stands in a missing cell: the point of the range nearest to zero."""
        return min(max(0.0, self.low), self.high)

    @property
    def origin(self) -> float:
        """Where powers and products start: from zero, those of a year would be all but equal."""
        return origin_of(self.low, self.high) if self.own_origin is None else self.own_origin

    def is_consistent(self) -> bool:
        is_finite = all(map(math.isfinite, (self.low, self.high, self.own_origin or 0.0)))
        return (
            is_finite and self.low <= self.high and self.reading in READINGS and self.missing >= 0
        )


def origin_of(low: float, high: float) -> float:
    """Zero, or a round number at the near end of a range that lies far from zero."""
    nearest, width = min(max(0.0, low), high), high - low
    if not 0 < 2 * width < abs(nearest):
        return 0.0
    return float(round(nearest, -math.floor(math.log10(width))))


@dataclass(frozen=True)
class Factor:
    """Levels sorted by their normalised `keys`, unless `ordered`; the key "" is the missing level.

    The keys in `exact` are not normalised, and match only a cell that is spelt just so. If it
    is `pooled`, only its commonest levels have design columns.
    """

    name: str
    keys: tuple[str, ...]
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    exact: tuple[str, ...] = ()
    baseline: str | None = None  # the key of the level that the user chose to measure against
    pooled: bool = False
    ordered: bool = False  # The levels are in the order that the table's own type gave them.

    @property
    def reference(self) -> int:
        """The position of the level that others are measured against: by default the commonest."""
        if self.baseline in self.keys:
            return self.keys.index(self.baseline)
        return self.counts.index(max(self.counts))

    def is_consistent(self) -> bool:
        keys, most = set(self.keys), MAX_POOLED_LEVELS + 1 if self.pooled else MAX_LEVELS
        return (
            2 <= len(keys) == len(self.keys) == len(self.levels) == len(self.counts) <= most
            and min(self.counts) > 0
            and len(keys & set(self.exact)) == len(self.exact)
        )


@dataclass(frozen=True)
class Schema:
    """The meaning of every column that a fit reads.

    Attributes:
        missing: The user's own spellings of a missing value.
        classes: The target's, unless it is a number, such as 0 or 1. `target` then describes their
            positions.
    """

    target: Number
    predictors: tuple[Number | Factor, ...]
    weights: Number | None = None
    time: Number | None = None
    groups: str | None = None
    log_target: bool = False
    degree: int = 1
    interactions: tuple[tuple[str, str], ...] = ()
    forced: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    family_name: str = "gaussian"
    power: float | None = None
    classes: Factor | None = None
    exposure: Number | None = None
    offset: Number | None = None

    @property
    def family(self) -> Family:
        n_classes = 0 if self.classes is None else len(self.classes.keys)
        return family_named(self.family_name, self.power, n_classes)

    @property
    def class_values(self) -> list[Any] | None:
        """The classes as booleans, numbers or text; None if the target is not classes."""
        if self.classes is None:
            return [0, 1] if self.family_name == "binomial" else None
        if self.classes.keys == ("false", "true"):
            return [False, True]
        return as_numbers(self.classes.keys) or list(self.classes.levels)

    @property
    def has_strata(self) -> bool:
        """Whether a fit needs rows of each of some kinds: classes, or zeros and other counts."""
        return self.family_name != "gaussian"

    def strata(self, y: Floats) -> Ints:
        return (y if self.classes else y > 0).astype(int)

    def to_json(self) -> dict[str, Any]:
        """Values that `json.dumps` accepts."""
        stored = msgspec.to_builtins(self)
        for column in (*map(stored.get, _ROLES), *stored["predictors"]):
            for name, default in _OPTIONAL.items():
                if column and column.get(name) == default:
                    column.pop(name, None)
        return stored

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        """The inverse of `to_json`. Anything else raises InputError."""
        given = _with_all_fields(stored, cls)
        columns = _converted(given["predictors"], list[dict[str, Any]], "predictors")
        values: dict[str, Any] = {
            "predictors": tuple(_column(c, Factor if "keys" in c else Number) for c in columns)
        }
        for field in fields(cls):
            if field.name in _ROLES and given.get(field.name) is not None:
                values[field.name] = _column(given[field.name], _ROLES[field.name])
            elif field.name in given and field.name != "predictors":
                values[field.name] = _converted(given[field.name], field.type, field.name)
        schema = cls(**values)
        schema._check()
        return schema

    def _check(self) -> None:
        names, family = {column.name for column in self.predictors}, self.family_name
        n_classes = 0 if self.classes is None else len(self.classes.keys)
        _require(len(names) == len(self.predictors), "predictors")
        _require(all(len(names & set(pair)) == 2 for pair in self.interactions), "interactions")
        _require(names >= set(self.forced), "forced")
        _require(1 <= self.degree <= MAX_DEGREE, "degree")
        _require(family in FAMILIES, "family_name")
        _require((n_classes > 2) == (family == "multinomial"), "classes")
        _require(n_classes != 2 or family == "binomial", "classes")
        _require(self.power is None or family == "tweedie", "power")


_ROLES = dict.fromkeys(["target", "weights", "time", "exposure", "offset"], Number) | {
    "classes": Factor
}


def as_numbers(keys: Sequence[str]) -> list[float] | None:
    """The keys as numbers, if they all are; whole ones as integers."""
    try:
        numbers = [float(key) for key in keys]
    except ValueError:
        return None
    if not all(map(math.isfinite, numbers)):
        return None
    return [int(x) for x in numbers] if all(x.is_integer() for x in numbers) else numbers


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise _damaged(what)


def _damaged(what: str) -> InputError:
    return InputError(f"The model's schema is damaged at {what!r}; fit and save it again.")


def _with_all_fields(stored: Any, kind: Any) -> dict[str, Any]:
    """A default must not stand in for a field that has been lost."""
    expected = kind.__dataclass_fields__.keys()
    is_whole = isinstance(stored, dict) and expected - _MAY_BE_ABSENT <= stored.keys() <= expected
    _require(is_whole, kind.__name__.lower())
    return stored


def _converted(stored: Any, kind: Any, what: str) -> Any:
    try:
        return msgspec.convert(stored, kind)
    except (msgspec.ValidationError, UnicodeError):
        raise _damaged(what) from None


def _column(stored: Any, kind: Any) -> Any:
    column = _converted(_with_all_fields(stored, kind), kind, str(stored["name"]))
    _require(column.is_consistent(), column.name)
    return column
