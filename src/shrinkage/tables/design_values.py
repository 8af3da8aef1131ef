"""From the values of a batch's predictors to its design columns: indicators, powers and products.

A number's values are floats, with NaN for a missing cell. A factor's are the positions of its
levels, which are negative for an unseen one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Mask
from shrinkage.errors import InputError
from shrinkage.tables.layout import DesignColumn, Piece
from shrinkage.tables.schema import Factor, Number


def surprising_rows(
    sources: Sequence[Factor | Number], values: Mapping[str, Any]
) -> tuple[dict[str, Mask], ...]:
    """The rows whose level is unseen, whose number is missing, and whose number is far out."""
    unseen, imputed, far = {}, {}, {}
    for source in sources:
        column = values[source.name]
        if isinstance(source, Factor):
            if column.min() < 0:
                unseen[source.name] = column < 0
            continue
        low, high = column.min(), column.max()
        if np.isnan(low):
            imputed[source.name] = np.isnan(column)
        # Far means outside the training range by more than its width.
        width = source.high - source.low
        if not source.low - width <= low <= high <= source.high + width:
            outside = (column < source.low - width) | (column > source.high + width)
            if outside.any():
                far[source.name] = outside
    return unseen, imputed, far


def design_values(
    design: Sequence[DesignColumn],
    fillers: Sequence[float] | Floats,
    n_rows: int,
    values: Mapping[str, Any],
    unknown: Mapping[str, Mask],
) -> list[Any]:
    """Each design column's values. Its filler stands in wherever one of its sources is unknown."""
    columns = []
    for column, filler in zip(design, fillers, strict=True):
        if column.kind == "raw":
            columns.append(values[column.name])
            continue
        gaps = [unknown[piece.source] for piece in column.pieces if piece.source in unknown]
        gap = np.logical_or.reduce(gaps) if gaps else None
        if column.kind == "missing":
            columns.append(np.zeros(n_rows, bool) if gap is None else gap)
            continue
        pieces = [
            _piece_values(values[piece.source], piece)
            for piece in column.pieces
            for _ in range(piece.power)
        ]
        product = pieces[0] if len(pieces) == 1 else _multiply(column.name, pieces)
        columns.append(product if gap is None else np.where(gap, filler, product))
    return columns


def _piece_values(values: Any, piece: Piece) -> Any:
    if piece.level is not None:
        return values == piece.level
    return values - piece.origin if piece.origin else values


def _multiply(name: str, pieces: list[Any]) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        product = np.prod(pieces, axis=0, dtype=float)
    if np.isinf(product).any():
        raise InputError(f"The term {name!r} overflows; rescale its columns or lower --degree.")
    return product
