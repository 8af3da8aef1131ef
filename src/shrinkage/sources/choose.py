"""Wrap the caller's matrix in the source that suits its storage."""

from collections.abc import Sequence
from typing import Any

from scipy import sparse

from shrinkage.arrays import Floats
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.dense import DenseSource
from shrinkage.sources.sparse import SparseSource


def as_source(
    X: Any, y: Floats, weights: Floats | None = None, names: Sequence[str] | None = None
) -> ColumnSource:
    source = SparseSource(X, y, weights) if sparse.issparse(X) else DenseSource(X, y, weights)
    source.names = names
    return source
