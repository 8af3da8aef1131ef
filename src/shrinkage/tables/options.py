"""What a user can say about a table, and the stated limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Options:
    """How to read a table. Each field is the command's option of the same name.

    `columns` limits the predictors, `drop` leaves some out, `force` keeps some in every model and
    `categorical` reads numbers as levels. `numeric` reads columns as plain numbers, whatever their
    cells suggest. `case` ("keep" or "merge") says whether `AA` and `Aa` are two levels, and
    `keep_totals` that rows labelled as totals are data. `reference` gives the levels that others
    are measured against, as "town=York" or a dict. `unscaled` leaves columns in their own units.

    `groups` is a column, None to let a repeating identifier
    group the folds, or False for no groups. `interactions` is True for every pair of predictors,
    or pairs such as "age:sex". `decimal` ("point" or "comma"), `dates` ("day-first" or
    "month-first"), `missing` (more spellings of a missing value) and `sheet` settle what the file
    leaves open. `skip_rows` counts the rows under the header that are not data, such as units.
    `curves`, `lines` and `pairs` name the additive model's terms: only these numbers get a curve,
    these get a straight line, and these pairs are used in place of a search (False for none).
    Where a sequence is expected, one string stands for a sequence of one.

    `family` overrides what the target suggests, and `power` is Tweedie's. A prediction is in
    proportion to the column `exposure`, and the column `offset` is added to the linear predictor.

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
        for name in (*_COLUMN_LISTS, "missing", "interactions", "reference", "pairs"):
            given = getattr(self, name)
            if name == "reference" and isinstance(given, Mapping):
                given = [f"{column}={level}" for column, level in given.items()]
            if name == "pairs" and (given is None or given is True):
                object.__setattr__(self, name, None)
                continue
            if name == "interactions" and isinstance(given, bool):
                continue
            items = given if _is_collection(given) else [] if given is None else [given]
            if name == "pairs" and (given is False or not len(items := list(items))):
                items = [NO_PAIRS]
            if name in ("interactions", "pairs"):
                items = [":".join(map(str, x)) if _is_collection(x) else x for x in items]
            object.__setattr__(self, name, tuple(map(str, items)))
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
            object.__setattr__(self, "power", None if self.power is None else float(self.power))
        if self.case not in (None, "keep", "merge"):
            raise InputError(f"--case is {self.case!r}; use keep or merge.")
        if self.decimal is not None:
            if str(self.decimal) not in DECIMAL_MARKS:
                raise InputError(f"--decimal is {self.decimal!r}; use point or comma.")
            object.__setattr__(self, "decimal", DECIMAL_MARKS[self.decimal])
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"--dates is {self.dates!r}; use day-first or month-first.")
        if self.degree not in range(1, MAX_DEGREE + 1):
            raise InputError(
                f"--degree is {self.degree!r}; use a whole number from 1 to {MAX_DEGREE}."
            )
        object.__setattr__(self, "degree", int(self.degree))
        if self.skip_rows is not None:
            if self.skip_rows not in range(MAX_SKIPPED_ROWS + 1):
                raise InputError(
                    f"--skip-rows is {self.skip_rows!r}; use a whole number from 0 to "
                    f"{MAX_SKIPPED_ROWS}."
                )
            object.__setattr__(self, "skip_rows", int(self.skip_rows))
        if self.groups is True:
            raise InputError("--groups is True; name the column whose values group the rows.")
