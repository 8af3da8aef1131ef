"""The source for a matrix that this process holds, on the host or on its GPU."""

from typing import Any

from scipy import sparse

from shrinkage.placement import is_on_gpu
from shrinkage.sources.base import ColumnSource
from shrinkage.sources.dense import DenseSource
from shrinkage.sources.gpu import GpuSource
from shrinkage.sources.sparse import SparseSource


def local_source(X: Any, y: Any, weights: Any = None, use_gpu: bool = False) -> ColumnSource:
    if use_gpu or is_on_gpu(X):
        return GpuSource(X, y, weights)
    return SparseSource(X, y, weights) if sparse.issparse(X) else DenseSource(X, y, weights)
