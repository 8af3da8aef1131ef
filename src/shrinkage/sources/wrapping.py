"""Wrap the caller's matrix in the source that suits its storage."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from shrinkage.arrays import Ints
from shrinkage.errors import InputError
from shrinkage.placement import is_dask, on_host
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.local import local_source


def as_source(
    X: Any,
    y: Any,
    weights: Any = None,
    names: Sequence[str] | None = None,
    device: str | None = None,
) -> ColumnSource:
    """`device` is "cpu", "cuda", or None to work where X is."""
    X = on_host(X) if device == "cpu" else X
    source: ColumnSource
    if device == "cuda" and (is_dask(X) or sparse.issparse(X)):
        kind = "a Dask array" if is_dask(X) else "sparse"
        raise InputError(f'device is "cuda", but X is {kind}. Pass a dense array, or no device.')
    if is_dask(X):
        from shrinkage.sources.dask_array import DaskSource

        source = DaskSource(X, y, weights)
    else:
        source = local_source(X, y, weights, use_gpu=device == "cuda")
    source.names = names
    return source


def copy_of_rows(source: ColumnSource, rows: Ints) -> ColumnSource:
    """A source in memory with the given rows, which may repeat and come in any order."""
    distinct, places = np.unique(rows, return_inverse=True)
    y = source.y[rows] if source.y_has_axis else source.y[rows, 0]
    copied = as_source(source.read(distinct, None)[places], y, source.weights[rows], source.names)
    return copied.with_family(source.family, None if source.offset is None else source.offset[rows])
