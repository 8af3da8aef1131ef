"""Names for the array types used in annotations, and the names of a frame's columns."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)


def column_names(X: Any) -> list[str] | None:
    """None unless X is a frame. An Arrow table's `columns` hold values rather than names."""
    names = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", None)
    return None if names is None else [str(name) for name in names]
