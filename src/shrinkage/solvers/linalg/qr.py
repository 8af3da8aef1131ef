"""The triangular factor of some columns, with their rank: the base of every unpenalised fit.

Z[:, kept] = QR. Cholesky's factor of G is R at no cost, but G squares the condition number. When
that is large, R comes from a blockwise QR decomposition of the rows instead. Columns are taken in
order, and one that the earlier ones explain to within rounding is aliased. G cannot see that
finely, so the rows must confirm the columns that it calls aliased.
"""

import operator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.linalg import cholesky
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.sources.base import Block
from shrinkage.threads import check_stop

# G keeps about eight digits up to this condition number.
TRUSTED_CONDITION = 1e8
# Judged from G alone, a column with less than this share of new variance is aliased.
ALIASED_SHARE = 1e-11


@dataclass(frozen=True, eq=False)
class QRFactor:
    kept: Ints
    aliased: Ints
    upper: Floats  # R, (kept, kept)
    dependence: Floats  # (kept, aliased): Z[:, aliased] = Z[:, kept] @ dependence
    projections: Floats  # Q'ỹ, (kept[, targets])
    loss: Floats  # |ỹ − QQ'ỹ|², for each target
    condition: float  # an estimate for G[kept][:, kept]
    solver: str = "Cholesky"

    def root(self, n_columns: int) -> Floats:
        """Q'Z: (kept, n_columns), with zeros for the columns that were not factored."""
        root = np.zeros((len(self.kept), n_columns))
        root[:, self.kept], root[:, self.aliased] = self.upper, self.upper @ self.dependence
        return root

    def solve(self, right: Floats, transposed: bool = False) -> Floats:
        """R⁻¹ `right`, or R⁻ᵀ `right`."""
        return _solve(self.upper, right, transposed)


def qr_factor(gram: Gram, columns: Ints, from_rows: bool | None = None) -> QRFactor:
    """Factor the given columns.

    Args:
        from_rows: Whether to make a pass over the rows. By default, only if G is ill-conditioned.
    """
    require_memory(
        3.0 * len(columns) ** 2, f"Least squares on {len(columns):,} columns", "Use ridge."
    )
    if not from_rows and strategy().solver != "QR":
        qr = _from_gram(gram, columns)
        if from_rows is not None or not gram.may_reread:
            return qr
        if qr.condition <= TRUSTED_CONDITION and (confirmed := _confirmed(gram, qr)):
            return confirmed
    return _from_rows(gram, columns)


def condition_of(upper: Floats) -> float:
    """An estimate of the condition number of R'R, for columns of about unit length."""
    if not len(upper):
        return 1.0
    # LAPACK's estimate of the inverse's norm; the norm of R'R is at most its size.
    reciprocal, _ = lapack.dpocon(upper, 1.0)
    return float(np.sqrt(len(upper)) / reciprocal) if reciprocal > 0 else np.inf


def _from_gram(gram: Gram, columns: Ints) -> QRFactor:
    lower = gram.block(columns)
    for start in range(0, len(columns), 480):
        check_stop()
        cholesky.extend(lower, start, min(start + 480, len(columns)), ALIASED_SHARE)
    lower = np.tril(lower)
    is_kept = lower.diagonal() < np.inf
    is_kept &= np.cumsum(is_kept) <= gram.max_rank
    upper = lower.T if is_kept.all() else lower[is_kept][:, is_kept].T
    kept = columns[is_kept]
    projections = _solve(upper, gram.xy[kept], transposed=True)
    dependence = _solve(upper, lower[~is_kept][:, is_kept].T)
    loss = np.maximum(gram.yy - (projections**2).sum(axis=0), 0.0)
    return QRFactor(
        kept, columns[~is_kept], upper, dependence, projections, loss, condition_of(upper)
    )


def _confirmed(gram: Gram, qr: QRFactor) -> QRFactor | None:
    """The factor of G, if the rows agree that its aliased columns are nothing but rounding.

    That takes two products with each block of rows, which is far less than their QR decomposition.
    """
    if not gram.varies[qr.aliased].any():
        return qr
    if not gram.source.is_local:  # The pass is what costs, and a refusal would take another.
        return None
    k, columns = len(qr.kept), np.append(qr.kept, qr.aliased)

    def misfit(block: Block) -> Floats:
        z = gram.scaled(block, columns)[0]
        residuals = z[:, k:] - z[:, :k] @ qr.dependence
        return np.vstack([z[:, :k].T @ residuals, np.einsum("ij,ij->j", residuals, residuals)])

    sums = gram.source.reduce(misfit, operator.add, gram.cells, columns)
    assert sums is not None
    # What the kept columns explain of the misfit is only G's error in the dependence.
    explained = qr.solve(sums[:k], transposed=True)
    dependence, noise = qr.dependence + qr.solve(explained), _noise(gram, columns)
    rounding = noise[k:] + noise[:k] @ np.abs(dependence)
    if np.any(sums[k] - (explained**2).sum(axis=0) > rounding**2):
        return None
    return replace(qr, dependence=np.where(np.abs(dependence) > rounding, dependence, 0.0))


def _noise(gram: Gram, columns: Ints) -> Floats:
    """How much of each column is rounding: of the arithmetic here, and of its stored values."""
    stored = gram.source.precision * np.hypot(1.0, gram.means * gram.factors)[columns]
    return 1e-14 + np.minimum(2 * stored, 1e-4)


def _from_rows(gram: Gram, columns: Ints) -> QRFactor:
    lead = int(gram.scaling.center)

    def factor(block: Block) -> Floats:
        # A column of ones takes up whatever rounding left of the means.
        ones = np.sqrt(block.weights / gram.weight)[:, None][:, :lead]
        return _upper_of(np.hstack([ones, *gram.scaled(block, columns)]))

    def merge(first: Floats, second: Floats) -> Floats:
        return _upper_of(np.vstack([first, second]))

    stacked = gram.source.reduce(factor, merge, gram.cells, columns)
    assert stacked is not None
    size = len(columns) + len(gram.targets)
    lower = np.zeros((size, size))
    lower[:, : len(stacked) - lead] = stacked[lead:, lead:].T

    noise = _noise(gram, columns)
    is_kept, rank = np.zeros(len(columns), dtype=bool), 0
    recipes = []
    for position in range(len(columns)):
        check_stop()
        recipe = lower[rank, :rank].copy()
        cholesky.solve_backward(lower, recipe, rank)
        rounding = noise[position] + np.abs(recipe) @ noise[is_kept]
        if abs(lower[rank, rank]) > rounding and rank < gram.max_rank:
            is_kept[position], rank = True, rank + 1
        else:
            recipes.append(np.where(np.abs(recipe) > rounding, recipe, 0.0))
            cholesky.delete(lower, rank, size)
            size -= 1
    lower = np.tril(lower[:size, :size])
    dependence = np.zeros((rank, len(recipes)))
    for index, recipe in enumerate(recipes):
        dependence[: len(recipe), index] = recipe
    upper = np.asfortranarray(lower[:rank, :rank].T)
    projections = lower[rank:, :rank].T.reshape(rank, *np.shape(gram.yy))
    loss = (lower[rank:, rank:] ** 2).sum(axis=1).reshape(np.shape(gram.yy))
    kept, aliased = columns[is_kept], columns[~is_kept]
    return QRFactor(kept, aliased, upper, dependence, projections, loss, condition_of(upper), "QR")


def _upper_of(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _solve(upper: Floats, right: Floats, transposed: bool = False) -> Floats:
    if not right.size:
        return np.zeros(right.shape)
    return lapack.dtrtrs(upper, right, trans=int(transposed))[0]
