"""The columns of the design matrix, and where each comes from.

A term is a predictor, a power of one, a product of two, or the indicator of their missing cells;
selection moves a term's columns together. A missing number is stored as a fixed filler f beside
an indicator m. Filling with a mean μ instead gives x + (μ - f)·m, a linear map of the stored
columns, so each fold can be imputed from its own moments without another pass.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from shrinkage.errors import LimitError
from shrinkage.frames import distinct_names
from shrinkage.tables.options import MAX_DESIGN_COLUMNS, MAX_EXPANDED
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.spelling import DATES

Kind = Literal["number", "level", "missing", "power", "product", "raw"]

# Of a pooled factor, this many levels have columns. The rest share the intercept.
_UNPOOLED_LEVELS = 30


class Piece(NamedTuple):
    """(source - origin) to a `power`, or the indicator of its level at position `level`."""

    source: str
    power: int = 1
    level: int | None = None
    origin: float = 0.0


class DesignColumn(NamedTuple):
    """The product of `pieces`; for the kind "missing", whether any of them is missing.

    `term` indexes `Layout.terms`. Least squares leaves out the `reference` columns: the commonest
    level of a factor with three or more, and its products. `rows` counts a level's rows.
    """

    name: str
    kind: Kind
    term: int
    pieces: tuple[Piece, ...]
    reference: bool = False
    rows: int | None = None
    filler: float = 0.0


class Term(NamedTuple):
    name: str
    sources: tuple[str, ...]
    columns: range
    forced: bool


class Imputation(NamedTuple):
    value: int
    indicator: int
    filler: float


@dataclass(frozen=True)
class Layout:
    """`raw` has a column for each predictor as it was read, numbered on from `columns`.

    Those hold numbers with NaN where missing, or positions among the levels with -1 where unseen.
    """

    columns: tuple[DesignColumn, ...]
    terms: tuple[Term, ...]
    imputations: tuple[Imputation, ...]
    raw: tuple[DesignColumn, ...]

    @cached_property
    def raw_positions(self) -> dict[str, int]:
        """By each predictor's name."""
        return {column.name: j for j, column in enumerate(self.raw, len(self.columns))}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)


def _power(source: Number, power: int, origin: float) -> DesignColumn:
    base = f"({source.name}{-origin:+.15g})" if origin else source.name
    return DesignColumn(
        base + f"^{power}" * (power > 1),
        "power" if power > 1 else "number",
        0,
        (Piece(source.name, power, origin=origin),),
        filler=math.prod([source.filler - origin] * power),
    )


def _own_columns(source: Number | Factor, in_product: bool = False) -> list[DesignColumn]:
    """The columns of one predictor, not yet given a term."""
    if isinstance(source, Number):
        return [_power(source, 1, source.origin if in_product else 0.0)]
    reference, positions = source.reference, list(range(len(source.levels)))
    if source.pooled:
        commonest = sorted(positions, key=lambda position: -source.counts[position])
        reference, positions = -1, sorted(commonest[: min(_UNPOOLED_LEVELS, len(positions) - 1)])
    return [
        DesignColumn(
            f"{source.name}={source.levels[position]}",
            "level",
            0,
            (Piece(source.name, level=position),),
            position == reference,
            source.counts[position],
        )
        for position in positions
        if len(source.levels) > 2 or position != reference
    ]


def _product(left: DesignColumn, right: DesignColumn) -> DesignColumn:
    return DesignColumn(
        f"{left.name}:{right.name}",
        "product",
        0,
        left.pieces + right.pieces,
        left.reference or right.reference,
        filler=left.filler * right.filler,
    )


def check_expansion(count: int) -> None:
    if count > MAX_EXPANDED:
        raise LimitError(
            f"Powers and interactions would add at least {count:,} columns, and the limit is "
            f"{MAX_EXPANDED:,}. Lower --degree, name the pairs in --interactions, or choose "
            "fewer --columns."
        )


@lru_cache(maxsize=2)  # Every encoder of a schema asks again.
def design_layout(schema: Schema) -> Layout:
    """Predictors in the table's order, then powers, then products.

    An indicator follows the first term that needs it.
    """
    sources = {source.name: source for source in schema.predictors}
    own = {name: _own_columns(source) for name, source in sources.items()}
    if (width := sum(map(len, own.values()))) > MAX_DESIGN_COLUMNS:
        raise LimitError(
            f"The predictors and their levels make {width:,} columns, and the limit is "
            f"{MAX_DESIGN_COLUMNS:,}. Leave some out with --drop or --columns."
        )
    numbers = [source for source in schema.predictors if isinstance(source, Number)]
    curved = [source for source in numbers if source.kind != DATES and not source.binary]
    products = sum(len(own[left]) * len(own[right]) for left, right in schema.interactions)
    check_expansion(len(curved) * (schema.degree - 1) + products)

    gappy = {source.name for source in numbers if source.missing}
    columns: list[DesignColumn] = []
    terms: list[Term] = []
    imputations: list[Imputation] = []
    indicators: dict[tuple[str, ...], int] = {}

    def add(name: str, names: tuple[str, ...], new: list[DesignColumn], forced: bool) -> range:
        span = range(len(columns), len(columns) + len(new))
        columns.extend(column._replace(term=len(terms)) for column in new)
        terms.append(Term(name, names, span, forced))
        return span

    def add_imputed(
        name: str, names: tuple[str, ...], new: list[DesignColumn], forced: bool = False
    ) -> None:
        span = add(name, names, new, forced)
        if gaps := tuple(source for source in names if source in gappy):
            if gaps not in indicators:
                label = f"{' or '.join(gaps)} is missing"
                indicator = DesignColumn(label, "missing", 0, tuple(map(Piece, gaps)))
                indicators[gaps] = add(label, gaps, [indicator], False)[0]
            imputations.extend(Imputation(j, indicators[gaps], columns[j].filler) for j in span)

    for name in sources:
        add_imputed(name, (name,), own[name], name in schema.forced)
    for source, power in itertools.product(curved, range(2, schema.degree + 1)):
        add_imputed(
            f"{source.name}^{power}", (source.name,), [_power(source, power, source.origin)]
        )
    for left, right in schema.interactions:
        pairs = itertools.product(*(_own_columns(sources[name], True) for name in (left, right)))
        add_imputed(f"{left}:{right}", (left, right), list(itertools.starmap(_product, pairs)))
    # The table may have a column of its own called "a:b" or "town=York".
    names = distinct_names([column.name for column in columns])
    named = (column._replace(name=name) for column, name in zip(columns, names, strict=True))
    terms = [
        term._replace(name=name)
        for term, name in zip(terms, distinct_names([term.name for term in terms]), strict=True)
    ]
    raw = tuple(DesignColumn(name, "raw", -1, (Piece(name),)) for name in sources)
    return Layout(tuple(named), tuple(terms), tuple(imputations), raw)
