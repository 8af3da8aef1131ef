"""The options that commands share. Their docstrings are the help text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from shrinkage.errors import InputError

READING, COLUMNS, VALIDATION, OUTPUT = (
    Group.create_ordered(name) for name in ("Ambiguous files", "Columns", "Validation", "Output")
)


def _whole(kind: type, tokens: Sequence[Token]) -> int:
    """Cyclopts itself would round 2.7."""
    if not re.fullmatch(r"[+-]?\d[\d_]*(?:\.0*)?", tokens[0].value):
        raise ValueError("Use a whole number.")
    return int(tokens[0].value.partition(".")[0])


Whole = Annotated[int, Parameter(converter=_whole)]
Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    decimal: Literal["point", "comma", ".", ","] | None = None
    """The decimal mark, where 1,234 could be read either way."""
    dates: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2024."""
    missing: Annotated[Names, Parameter(allow_leading_hyphen=True, consume_multiple=False)] = ()
    """Another spelling of a missing value, such as -999, or age=99 for one column. Repeatable."""
    numeric: Names = ()
    """Read these columns as plain numbers, whatever codes, flags or signs they hold."""
    sheet: str | None = None
    """The sheet of a workbook: its name, or its number from 1."""
    skip_rows: Whole | None = None
    """Skip this many rows under the header, such as a row of units."""

    def keywords(self) -> dict[str, Any]:
        return vars(self)


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    columns: Names = ()
    """Use only these predictors."""
    drop: Names = ()
    """Leave these out."""
    force: Names = ()
    """Keep these in every model, unpenalised."""
    categorical: Names = ()
    """Read these as categories, even if they hold numbers."""
    case: Literal["keep", "merge"] | None = None
    """Whether AA and Aa are two levels or one. By default, two if their targets differ."""
    keep_totals: bool = False
    """Treat rows that are labelled as totals as data."""
    reference: Names = ()
    """The level that a category's others are measured against, such as town=York."""
    unscaled: bool = False
    """Do not standardise the columns. This is usual for PLS and PCR on spectra."""
    weights: str | None = None
    """The column of row weights."""
    log_target: bool = False
    """Fit the target's logarithm. Predictions and scores stay in its own units."""
    family: Literal["gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie"] | None = (
        None
    )
    """The kind of target. By default text, booleans, and 0 and 1 are classes."""
    power: float | None = None
    """Tweedie's power; 1.5 by default."""
    exposure: str | None = None
    """The column that a count or amount is in proportion to, such as years insured."""
    offset: str | None = None
    """A column to add to the linear predictor, with a coefficient of 1."""
    degree: Whole = 1
    """Add powers of each number up to this degree."""
    interactions: Annotated[tuple[str, ...] | None, Parameter(consume_multiple=True)] = None
    """Add products: pairs such as age:sex, or the word all."""
    curves: Names = ()
    """For the additive method: give only these numbers a curve. By default all may have one."""
    lines: Names = ()
    """For the additive method: give these numbers or dates a straight line."""
    pairs: Annotated[tuple[str, ...] | None, Parameter(consume_multiple=True)] = None
    """For the additive method: these pairs, such as age:sex, or none. By default it searches."""

    def keywords(self) -> dict[str, Any]:
        pairs = self.interactions
        return vars(self) | {"interactions": pairs in ((), ("all",)) or pairs or False}


@Parameter(name="*", group=VALIDATION)
@dataclass(frozen=True, kw_only=True)
class ValidationOptions:
    groups: str | None = None
    """Rows that share a value of this column stay in one fold."""
    no_groups: bool = False
    """Do not let a repeating identifier group the folds."""
    time: str | None = None
    """Order the rows by this column, and always predict later ones from earlier ones."""
    folds: Whole = 10
    """The number of folds; 10 by default."""
    seed: Whole = 0
    """Decides which rows go to which fold; 0 by default."""
    rule: Literal["min", "1se"] = "min"
    """Tune to the least error (the default), or the simplest model within one SE of it."""
    test: Path | None = None
    """Also score on this file."""
    test_size: float = 0.0
    """Hold this share of the rows out of everything, and score on them."""

    def keywords(self) -> dict[str, Any]:
        keywords = vars(self).copy()
        if keywords.pop("no_groups"):
            if self.groups is not None:
                raise InputError("--groups and --no-groups are both given; use one of them.")
            keywords["groups"] = False
        return keywords


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    save: Path | None = None
    """Write the model (the best one, when comparing) to this JSON file."""
    report: Path | None = None
    """Write a report with plots to this HTML file, which needs no network."""
    json: bool = False
    """Print JSON for scripts in place of the tables."""
