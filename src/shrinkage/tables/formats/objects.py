"""Columns of Python objects, in which typed numbers may stand beside text.

Such a column is stored as text. But the text `1.138` is a thousand and more where the decimal mark
is a comma, and the number 1.138 never is. So the column also carries an exact text, in which each
typed number is spelt without a mark: `1138e-3`. Numbers are read from that, and levels and output
from the other.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from shrinkage.tables import buffers

MIXED = pa.struct([("written", pa.string()), ("exact", pa.string())])
_FRACTIONS = (float, np.floating, Decimal)


def from_objects(cells: Sequence[Any], spell: Callable[[Any], str] = str) -> pa.Array:
    """A column of text, or of the type MIXED if some cells are typed numbers with a mark."""
    written = ["" if cell is None else spell(cell) for cell in cells]
    exact = [
        _without_mark(text) if "." in text and isinstance(cell, _FRACTIONS) else text
        for cell, text in zip(cells, written, strict=True)
    ]
    if exact == written:
        return buffers.from_texts(written)
    fields = [buffers.from_texts(written), buffers.from_texts(exact)]
    return pa.StructArray.from_arrays(fields, fields=list(MIXED))


def _without_mark(number: str) -> str:
    """
    >>> _without_mark("-1.138"), _without_mark("2.5e-07")
    ('-1138e-3', '25e-8')
    """
    digits, _, exponent = number.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
