"""Some columns of the centred, scaled and weighted design Z, gathered into memory."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.lanes import LANES, side_by_side
from shrinkage.kernels.sources.sparse import CentredSparse, Compressed, correlate, multiply
from shrinkage.threads import parallel_map, product, shares


class Columns(ABC):
    """Each column is a row here, so results have the shape (k, columns) or (k, rows)."""

    @abstractmethod
    def cross(self, other: Self) -> Floats:
        """Z'Z between these columns and the others."""

    @abstractmethod
    def row_products(self) -> Floats:
        """ZZ'."""

    @abstractmethod
    def combine(self, coefs: Floats) -> Floats:
        """`coefs @ Z.T`."""

    @abstractmethod
    def correlate(self, residuals: Floats) -> Floats:
        """`residuals @ Z`."""

    @abstractmethod
    def take(self, index: Ints | slice) -> Self:
        """Some of the columns."""

    @abstractmethod
    def joined(self, other: Self) -> Self:
        """These columns, then the others. It may use up spare room, so call it only once."""

    @abstractmethod
    def dense(self) -> Floats:
        """Z', as an array."""

    @abstractmethod
    def compressed(self) -> "SparseColumns":
        """The same columns, in the form that coordinate descent reads."""


@dataclass(frozen=True, eq=False)
class DenseColumns(Columns):
    values: Floats
    room: Floats | None = None  # a longer array that starts with `values`

    def cross(self, other: Self) -> Floats:
        return product(self.values, other.values.T)

    def row_products(self) -> Floats:
        return self.values.T @ self.values

    def combine(self, coefs: Floats) -> Floats:
        return product(coefs, self.values)

    def correlate(self, residuals: Floats) -> Floats:
        return product(residuals, self.values.T)

    def take(self, index: Ints | slice) -> Self:
        return type(self)(self.values[index])

    def joined(self, other: Self) -> Self:
        old, size, room = len(self.values), len(self.values) + len(other.values), self.room
        if not old:
            return other
        if room is None or len(room) < size:
            room = np.empty((size + size // 2, self.values.shape[1]))
            room[:old] = self.values
        room[old:size] = other.values
        return type(self)(room[:size], room)

    def dense(self) -> Floats:
        return self.values

    def compressed(self) -> "SparseColumns":
        n_columns, n_rows = self.values.shape
        return SparseColumns(sparse.csr_array(self.values), np.zeros(n_columns), np.zeros(n_rows))


@dataclass(frozen=True, eq=False)
class SparseColumns(Columns):
    """Column j is `values[j] - offsets[j] * root_weights`: centred, yet still sparse.

    `root_weights` has unit length, and `values @ root_weights` equals `offsets` if any is non-zero.
    """

    values: Any  # csr_array
    offsets: Floats
    root_weights: Floats

    @cached_property
    def centred(self) -> CentredSparse:
        return CentredSparse(compressed(self.values), self.offsets, self.root_weights)

    def multiply(self, coefs: Floats) -> Floats:
        """Z'Z times one vector."""
        products = np.empty(len(coefs))
        multiply(self.centred, coefs, np.zeros(len(self.root_weights)), products)
        return products

    def cross(self, other: Self) -> Floats:
        return (self.values @ other.values.T).toarray() - np.outer(self.offsets, other.offsets)

    def row_products(self) -> Floats:
        shift = self.offsets @ self.values - self.offsets @ self.offsets / 2 * self.root_weights
        products = (self.values.T @ self.values).toarray()
        products -= np.outer(shift, self.root_weights)
        products -= np.outer(self.root_weights, shift)
        return products

    def combine(self, coefs: Floats) -> Floats:
        return coefs @ self.values - np.multiply.outer(coefs @ self.offsets, self.root_weights)

    def correlate(self, residuals: Floats) -> Floats:
        means = np.multiply.outer(residuals @ self.root_weights, self.offsets)
        products = sparse_products(self.values, np.atleast_2d(residuals))
        return products.reshape(means.shape) - means

    def take(self, index: Ints | slice) -> Self:
        return type(self)(self.values[index], self.offsets[index], self.root_weights)

    def joined(self, other: Self) -> Self:
        values = sparse.vstack([self.values, other.values], format="csr")
        return type(self)(values, np.concatenate([self.offsets, other.offsets]), self.root_weights)

    def dense(self) -> Floats:
        return self.values.toarray() - np.outer(self.offsets, self.root_weights)

    def compressed(self) -> "SparseColumns":
        return self


def compressed(columns: Any) -> Compressed:
    """In the one type that kernels are compiled for."""
    parts = (columns.indptr, np.int64), (columns.indices, np.int32), (columns.data, np.float64)
    return Compressed(*(np.require(part, kind, ["C", "W"]) for part, kind in parts))


def sparse_products(columns: Any, residuals: Floats) -> Floats:
    """`residuals @ X`, for (k, rows) residuals and a CSC matrix X, or its transpose as CSR."""
    x = compressed(columns)
    products = np.empty((len(residuals), len(x.starts) - 1))

    def fill(share: slice) -> None:
        for top in range(0, len(residuals), LANES):
            vectors = side_by_side(residuals[top : top + LANES])
            out = products[top : top + LANES]
            correlate(x, vectors, vectors[:1].copy(), out, share.start, share.stop)

    parts = shares(len(x.values), len(x.values) * (2 + len(residuals) / 4))
    edges = [0, *np.searchsorted(x.starts, [part.start for part in parts[1:]]), len(x.starts) - 1]
    parallel_map(fill, map(slice, edges, edges[1:]))
    return products
