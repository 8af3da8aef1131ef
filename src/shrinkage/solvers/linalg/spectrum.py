"""One decomposition that solves ridge for every alpha, and gives the principal components.

Let A be the penalised columns of Z, each divided by the root of its penalty weight, after the
unpenalised columns are projected out. With AA' = U·diag(e)·U', ridge at penalty λ keeps the share
e/(e + λ) of each projection U'ỹ. The unpenalised columns come first, as components with e = ∞.

The eigenvalues come from A'A or AA', whichever is smaller. If that loses too many digits, they come
from a root of G by Jacobi's method, which stays accurate however the columns' scales differ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.linalg import lapack, lstsq

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram, by_rows
from shrinkage.problem.memory import require_memory
from shrinkage.solvers.linalg.lanczos import krylov_pairs
from shrinkage.solvers.linalg.qr import TRUSTED_CONDITION, qr_factor
from shrinkage.sources.base import Block
from shrinkage.threads import threaded_blas

Result = TypeVar("Result")
Lift = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Scores:
    """Some rows of U and ỹ, with their share of the weight and their place in the source."""

    u: Floats
    y: Floats
    shares: Floats
    rows: Ints


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Components in order of falling eigenvalue.

    Attributes:
        projections: U'ỹ, (components, targets).
        lift: Turns (k, components) amounts into coefficients b of Z with Zb = U·amounts.
        scores: All of U, where it was the rows that were decomposed.
    """

    gram: Gram
    eigenvalues: Floats
    projections: Floats
    lift: Lift
    scores: Scores | None = None

    def damping(self, ridges: Floats) -> Floats:
        """The share of each projection that each penalty removes, (penalties, components)."""
        # A tiny penalty in place of none gives leave-one-out its limit at interpolation.
        ridges = np.maximum(ridges, 1e-100 * self.eigenvalues.min(initial=1.0))[:, None]
        return ridges / (self.eigenvalues + ridges)

    def coefs(self, kept: Floats) -> Floats:
        """(steps, columns, targets), keeping (steps, components) shares of each projection."""
        amounts = kept[:, None, :] * self.projections.T
        coefs = self.lift(amounts.reshape(amounts.shape[0] * amounts.shape[1], amounts.shape[2]))
        return coefs.reshape(*amounts.shape[:2], -1).transpose(0, 2, 1)

    def losses(self, removed: Floats) -> Floats:
        """(steps, targets), for the given (steps, components) shares taken off each projection."""
        unexplained = self.gram.yy - (self.projections**2).sum(axis=0)
        unexplained *= unexplained > 1e-14 * self.gram.yy
        return unexplained + removed**2 @ self.projections**2

    @cached_property
    def basis(self) -> Floats:
        """The coefficients of Z that form each column of U, (components, columns)."""
        return self.lift(np.eye(len(self.eigenvalues)))

    def reduce(
        self, function: Callable[[Scores], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `function` to blocks of rows of U, and merge in row order."""
        gram = self.gram
        if self.scores is not None:
            return function(self.scores)
        basis = self.basis.T

        def on_block(block: Block) -> Result:
            z, y = gram.scaled(block)
            return function(Scores(z @ basis, y, block.weights / gram.weight, block.rows))

        total = gram.source.reduce(on_block, merge, gram.cells)
        assert total is not None
        return total


def decompose(gram: Gram, weights: Floats, smallest_ridge: float) -> Spectrum:
    """Decompose for the penalty λ·Σ weights·b², accurately for every λ ≥ `smallest_ridge`.

    A weight of infinity leaves its column out.
    """
    wide = by_rows(gram)
    side = gram.n_rows if wide else gram.n_columns
    require_memory(5.0 * side**2, f"Decomposing a {side:,} × {side:,} matrix", "Use k-fold ridge.")
    gram = wide or gram.full()
    part = _Deflated(gram, weights)
    spectrum = part.from_row_products(wide) if wide else part.from_gram()
    values = spectrum.eigenvalues[len(part.free.kept) :]
    if not len(values) or values[0] <= TRUSTED_CONDITION * (values[-1] + smallest_ridge):
        return spectrum
    return part.from_all_rows(wide) if wide else part.from_qr()


def krylov_spectrum(
    gram: Gram, weights: Floats, smallest_ridge: float, most: int
) -> Spectrum | None:
    """At most `most` components that give the same fits of one target, though not their df."""
    return _Deflated(gram, weights).from_krylov_space(smallest_ridge, most)


class _Deflated:
    """The penalised columns, with the unpenalised ones projected out."""

    def __init__(self, gram: Gram, weights: Floats) -> None:
        usable = gram.varies & (weights < np.inf)
        free = qr_factor(gram, np.flatnonzero(usable & (weights == 0)))
        columns = np.flatnonzero(usable & (weights > 0))
        self.gram, self.free, self.columns = gram, free, columns
        self.stretch = 1 / np.sqrt(weights[columns])
        self.free_basis = free.solve(np.eye(len(free.kept))).T
        self.free_projections = free.projections.reshape(len(free.kept), len(gram.targets))
        self.coupling: Floats = np.empty((0, len(columns)))
        if len(free.kept):
            self.coupling = gram.multiply(self.free_basis, free.kept)[:, columns]

    def from_gram(self) -> Spectrum:
        matrix = self.gram.block(self.columns)
        if len(self.coupling):
            matrix -= self.coupling.T @ self.coupling
        matrix *= self.stretch
        matrix *= self.stretch[:, None]
        values, vectors = _falling_eigenpairs(matrix, self.gram.max_rank - len(self.coupling))
        return self._spectrum_of_columns(values, vectors.T)

    def from_krylov_space(self, smallest_ridge: float, most: int) -> Spectrum | None:
        multiply, whole = self.gram.multiplier(), np.zeros((1, self.gram.n_columns))

        def deflated(row: Floats) -> Floats:
            whole[:, self.columns] = coefs = row * self.stretch
            explained = (coefs @ self.coupling.T) @ self.coupling
            return (multiply(whole)[:, self.columns] - explained) * self.stretch

        right = self._xy()[:, 0] * self.stretch
        pairs = krylov_pairs(deflated, right, smallest_ridge, most) if right.any() else None
        return pairs and self._spectrum_of_columns(*pairs)

    def from_row_products(self, gram: LazyGram) -> Spectrum:
        stretch = np.zeros(gram.n_columns)
        stretch[self.columns] = self.stretch
        matrix, fitted = gram.row_products(stretch), self._fitted_directions(gram)
        if len(self.coupling):
            matrix -= fitted.T @ (fitted @ matrix)
            matrix -= (matrix @ fitted.T) @ fitted
        # A negative eigenvalue sorts the directions that are already fitted to the end.
        matrix -= fitted.T @ fitted * (matrix.diagonal().max() or 1.0)
        values, vectors = _falling_eigenpairs(
            matrix, min(gram.n_rows - len(fitted), len(self.columns))
        )

        def lift(amounts: Floats) -> Floats:
            return gram.correlate(amounts / values @ vectors.T)[:, self.columns] * self.stretch**2

        return self._spectrum_of_rows(gram, values, vectors, lift)

    def from_qr(self) -> Spectrum:
        start = len(self.free.kept)
        whole = qr_factor(self.gram, np.concatenate([self.free.kept, self.columns]))
        root = whole.root(self.gram.n_columns)
        values, rotation, basis = self._jacobi(root[start:, self.columns])
        projections = whole.projections.reshape(len(root), -1)[start:]
        return self._spectrum(values, rotation.T @ projections, lambda amounts: amounts @ basis)

    def from_all_rows(self, gram: LazyGram) -> Spectrum:
        require_memory(6.0 * gram.n_rows * gram.n_columns, "This near-singular fit", "Raise alpha.")
        columns, fitted = gram.gather(self.columns).dense(), self._fitted_directions(gram)
        columns -= (columns @ fitted.T) @ fitted
        right, sizes, left = np.linalg.svd(columns, full_matrices=False)
        rank = np.count_nonzero(sizes > 1e-13 * max(sizes[0], 1.0))
        values, rotation, basis = self._jacobi((right[:, :rank] * sizes[:rank]).T)
        vectors = left[:rank].T @ rotation
        return self._spectrum_of_rows(gram, values, vectors, lambda amounts: amounts @ basis)

    def _jacobi(self, root: Floats) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues, left singular vectors and their coefficients, from a root of full rank."""
        if not len(root):
            return np.empty(0), np.empty((0, 0)), root
        graded = (root * self.stretch).T
        if self.stretch.max() < 1e3 * self.stretch.min():
            right, sizes, left = np.linalg.svd(graded, full_matrices=False)
            return sizes**2, left.T, right.T * self.stretch / sizes[:, None]
        sizes, right, left, work, _, _ = lapack.dgejsv(graded, joba=2, jobr=0, jobp=0)
        sizes = sizes * work[1] / work[0]
        basis = right * self.stretch[:, None] / sizes
        # The tiny entries of `right` matter once stretched, and this restores them.
        basis += lstsq(root, left - root @ basis, lapack_driver="gelsy")[0]
        return sizes**2, left, basis.T

    def _fitted_directions(self, gram: LazyGram) -> Floats:
        """Orthonormal rows that span the unpenalised columns, then the intercept."""
        free = gram.gather(self.free.kept).combine(self.free_basis)
        return np.vstack([free, gram.root_weights]) if gram.scaling.center else free

    def _xy(self) -> Floats:
        xy = self.gram.xy[self.columns].reshape(len(self.columns), len(self.gram.targets))
        return xy - self.coupling.T @ self.free_projections

    def _spectrum_of_columns(self, values: Floats, rows: Floats) -> Spectrum:
        basis = rows * self.stretch / np.sqrt(values)[:, None]
        return self._spectrum(values, basis @ self._xy(), lambda amounts: amounts @ basis)

    def _spectrum_of_rows(
        self, gram: LazyGram, values: Floats, vectors: Floats, lift: Lift
    ) -> Spectrum:
        y, free = np.atleast_2d(gram.y).T, self._fitted_directions(gram)[: len(self.free.kept)]
        scores = Scores(np.hstack([free.T, vectors]), y, gram.root_weights**2, gram.rows)
        return replace(self._spectrum(values, vectors.T @ y, lift), scores=scores)

    def _spectrum(self, values: Floats, projections: Floats, lift_penalised: Lift) -> Spectrum:
        start = len(self.free.kept)

        def lift(amounts: Floats) -> Floats:
            coefs = np.zeros((len(amounts), self.gram.n_columns))
            coefs[:, self.columns] = penalised = lift_penalised(amounts[:, start:])
            left_over = amounts[:, :start] - penalised @ self.coupling.T
            coefs[:, self.free.kept] = left_over @ self.free_basis
            return coefs

        values = np.concatenate([np.full(start, np.inf), values])
        return Spectrum(self.gram, values, np.vstack([self.free_projections, projections]), lift)


def _falling_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    with threaded_blas(4.0 * len(matrix) ** 3):
        values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])
    # A null direction gets a harmless eigenvalue, rather than a cut-off that could drop a real one.
    return np.maximum(values, EPSILON * values.max(initial=0.0) or 1e-100), vectors
