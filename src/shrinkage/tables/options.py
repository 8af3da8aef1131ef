"""What a user can say about a table, and the stated limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from shrinkage.errors import InputError
from shrinkage.families import family_named

MAX_COLUMNS = 50_000
# Up to the first limit each level has a design column. Up to the second, only the commonest do.
MAX_LEVELS, MAX_POOLED_LEVELS = 1_000, 50_000
MAX_CLASSES = 100
MAX_DEGREE = 10
MAX_SKIPPED_ROWS = 10
MAX_EXPANDED = 10_000
MAX_DESIGN_COLUMNS = 100_000

DECIMAL_MARKS = {".": "point", ",": "comma", "point": "point", "comma": "comma"}
CLASS_FAMILIES = ("binomial", "multinomial")
NO_PAIRS = "none"
DATE_ORDERS = ("day-first", "month-first")
_COLUMN_LISTS = ("columns", "drop", "force", "categorical", "numeric", "curves", "lines")


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _items(given: Any) -> Iterable[Any]:
    return given if _is_collection(given) else [] if given is None else [given]


def _pair_names(given: Any) -> tuple[str, ...]:
    return tuple(":".join(map(str, x)) if _is_collection(x) else str(x) for x in _items(given))


def _whole(option: str, given: int, least: int, most: int) -> int:
    if given not in range(least, most + 1):
        raise InputError(f"--{option} is {given!r}; use a whole number from {least} to {most}.")
    return int(given)


@dataclass(frozen=True)
class Options:
    """How to read a table. Each field is the command's option of the same name.

    Where a sequence is expected, one string stands for a sequence of one.

    Attributes:
        columns, drop: The only predictors to use, and those to leave out.
        force: Predictors that every model keeps.
        categorical, numeric: Columns to read as levels, or as plain numbers, whatever they hold.
        groups: A column; None to let a repeating identifier group the folds; or False for none.
        interactions: True for every pair of predictors, or pairs such as "age:sex".
        decimal, dates: "point" or "comma", and "day-first" or "month-first", for an ambiguous file.
        missing: More spellings of a missing value.
        sheet, skip_rows: A workbook's sheet, and the rows under the header that are not data.
        case: Whether `AA` and `Aa` are two levels ("keep") or one ("merge").
        keep_totals: Rows that are labelled as totals are data.
        reference: The levels that others are measured against, as "town=York" or a dict.
        unscaled: Leave the columns in their own units.
        family, power: The family, in place of what the target suggests, and Tweedie's power.
        exposure, offset: A prediction is in proportion to the first column. The second is added
            to the linear predictor.
        curves, lines, pairs: For the additive model: the only numbers that get a curve, those that
            get a straight line, and the pairs to use in place of a search (False for none).

    >>> Options(target="price", drop="notes", decimal=",").drop
    ('notes',)
    """

    target: str | None = None
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    force: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    groups: str | bool | None = None
    time: str | None = None
    log_target: bool = False
    degree: int = 1
    interactions: bool | Sequence[str] = False
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    sheet: str | int | None = None
    skip_rows: int | None = None
    numeric: Sequence[str] = ()
    case: str | None = None
    keep_totals: bool = False
    reference: Sequence[str] = ()
    unscaled: bool = False
    family: str | None = None
    power: float | None = None
    exposure: str | None = None
    offset: str | None = None
    curves: Sequence[str] = ()
    lines: Sequence[str] = ()
    pairs: bool | Sequence[str] | None = None

    def __post_init__(self) -> None:
        store = partial(object.__setattr__, self)
        if isinstance(self.reference, Mapping):
            store("reference", [f"{column}={level}" for column, level in self.reference.items()])
        for name in (*_COLUMN_LISTS, "missing", "reference"):
            store(name, tuple(map(str, _items(getattr(self, name)))))
        if not isinstance(self.interactions, bool):
            store("interactions", _pair_names(self.interactions))
        if self.pairs is None or self.pairs is True:
            store("pairs", None)
        else:
            store("pairs", (self.pairs is not False and _pair_names(self.pairs)) or (NO_PAIRS,))
        for name in ("target", "weights", "groups", "time", "exposure", "offset"):
            # A tuple is a name in a frame with several header rows.
            if _is_collection(given := getattr(self, name)) and not isinstance(given, tuple):
                raise InputError(
                    f"{name} is a {type(given).__name__}; give the name of one column of the table."
                )
        for name in ("log_target", "keep_totals", "unscaled"):
            if (given := getattr(self, name)) not in (True, False, None):
                raise InputError(f"{name} is {given!r}; use True or False.")
        if self.family is not None or self.power is not None:
            family_named("tweedie" if self.family is None else self.family, self.power)
            store("power", None if self.power is None else float(self.power))
        if self.case not in (None, "keep", "merge"):
            raise InputError(f"--case is {self.case!r}; use keep or merge.")
        if self.decimal is not None:
            if str(self.decimal) not in DECIMAL_MARKS:
                raise InputError(f"--decimal is {self.decimal!r}; use point or comma.")
            store("decimal", DECIMAL_MARKS[self.decimal])
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"--dates is {self.dates!r}; use day-first or month-first.")
        store("degree", _whole("degree", self.degree, 1, MAX_DEGREE))
        if self.skip_rows is not None:
            store("skip_rows", _whole("skip-rows", self.skip_rows, 0, MAX_SKIPPED_ROWS))
        if self.groups is True:
            raise InputError("--groups is True; name the column whose values group the rows.")
