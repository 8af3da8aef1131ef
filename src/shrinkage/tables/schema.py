"""What a model remembers about its table: each column's meaning, and no rows."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from shrinkage.arrays import Floats, Ints
from shrinkage.errors import InputError
from shrinkage.families import FAMILIES, Family, family_named
from shrinkage.tables.options import MAX_DEGREE, MAX_LEVELS, MAX_POOLED_LEVELS
from shrinkage.tables.spelling import KINDS, READINGS

_LARGEST = sys.float_info.max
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

_SINCE_FORMAT_2 = {"family_name", "power", "classes", "exposure", "offset"}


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
    def filler(self) -> float:
        """What stands in a missing cell: the point of the range nearest to zero."""
        return min(max(0.0, self.low), self.high)

    @property
    def origin(self) -> float:
        """Where powers and products start: from zero, those of a year would be all but equal."""
        return origin_of(self.low, self.high) if self.own_origin is None else self.own_origin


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
        roles = ("target", "weights", "time", "classes", "exposure", "offset")
        for column in (*map(stored.get, roles), *stored["predictors"]):
            for name, default in _OPTIONAL.items():
                if column and column.get(name) == default:
                    column.pop(name, None)
        return stored

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        """The inverse of `to_json`. Anything else raises InputError."""
        stored = _record(stored, cls)
        predictors = tuple(
            _factor(column) if "keys" in column else _number(column)
            for column in _sequence(stored["predictors"], dict, "predictors")
        )
        names = {column.name for column in predictors}
        _require(len(names) == len(predictors), "predictors")
        pairs = _sequence(stored["interactions"], (list, tuple), "interactions")
        pairs = tuple(_sequence(pair, str, "interactions") for pair in pairs)
        _require(all(len(set(p)) == len(p) == 2 and names >= set(p) for p in pairs), "interactions")
        forced = _sequence(stored["forced"], str, "forced")
        _require(names >= set(forced), "forced")
        _require(isinstance(stored["groups"], str | None), "groups")
        _require(isinstance(stored["log_target"], bool), "log_target")
        _require(type(stored["degree"]) is int and 1 <= stored["degree"] <= MAX_DEGREE, "degree")
        family, classes = stored.get("family_name", "gaussian"), stored.get("classes")
        classes = None if classes is None else _factor(classes)
        n_classes = 0 if classes is None else len(classes.keys)
        _require(isinstance(family, str) and family in FAMILIES, "family_name")
        _require((n_classes > 2) == (family == "multinomial"), "classes")
        _require(n_classes != 2 or family == "binomial", "classes")
        power = stored.get("power")
        _require(power is None or (family == "tweedie" and isinstance(power, int | float)), "power")
        weights, time, exposure, offset = (
            None if stored.get(role) is None else _number(stored[role])
            for role in ("weights", "time", "exposure", "offset")
        )
        return cls(
            target=_number(stored["target"]),
            predictors=predictors,
            weights=weights,
            time=time,
            groups=stored["groups"],
            log_target=stored["log_target"],
            degree=stored["degree"],
            interactions=pairs,
            forced=forced,
            missing=_sequence(stored["missing"], str, "missing"),
            family_name=family,
            power=power,
            classes=classes,
            exposure=exposure,
            offset=offset,
        )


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
        raise InputError(f"The model's schema is damaged at {what!r}; fit and save it again.")


def _record(stored: Any, kind: Any) -> dict[str, Any]:
    expected = {field.name for field in fields(kind)}
    whole = (
        isinstance(stored, dict)
        and expected - {*_OPTIONAL, *_SINCE_FORMAT_2} <= set(stored) <= expected
    )
    _require(whole, kind.__name__.lower())
    return stored


def _sequence(stored: Any, kind: type | tuple[type, ...], what: str) -> tuple[Any, ...]:
    _require(isinstance(stored, list | tuple) and all(isinstance(x, kind) for x in stored), what)
    return tuple(stored)


def _number(stored: Any) -> Number:
    column = Number(**_record(stored, Number))
    _require(isinstance(column.name, str), "name")
    origin = 0.0 if column.own_origin is None else column.own_origin
    figures = _sequence([column.low, column.high, origin], (int, float), column.name)
    _require(all(abs(figure) <= _LARGEST for figure in figures), column.name)
    _require(column.low <= column.high and column.reading in READINGS, column.name)
    _require(type(column.missing) is int and column.missing >= 0, column.name)
    _sequence([column.binary, column.settled, column.guarded, column.flagged], bool, column.name)
    _require(isinstance(column.currency, str), column.name)
    return column


def _factor(stored: Any) -> Factor:
    name = _record(stored, Factor)["name"]
    _require(isinstance(name, str), "name")
    keys, levels = _sequence(stored["keys"], str, name), _sequence(stored["levels"], str, name)
    counts = _sequence(stored["counts"], int, name)
    pooled = stored.get("pooled", False)
    ordered = stored.get("ordered", False)
    _sequence([pooled, ordered], bool, name)
    most = MAX_POOLED_LEVELS + 1 if pooled else MAX_LEVELS
    _require(2 <= len(set(keys)) == len(keys) == len(levels) == len(counts) <= most, name)
    _require(min(counts) > 0, name)
    exact = _sequence(stored.get("exact", ()), str, name)
    _require(len(set(exact) & set(keys)) == len(exact), name)
    _require(isinstance(stored.get("baseline"), str | None), name)
    return Factor(name, keys, levels, counts, exact, stored.get("baseline"), pooled, ordered)
