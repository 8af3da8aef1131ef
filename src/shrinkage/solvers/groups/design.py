"""Whole groups of columns, side by side, in the units that the penalty sees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.groups.block_descent import Groups
from shrinkage.kernels.optimality import GRADIENT_NOISE
from shrinkage.threads import parallel_sum, product

# A'A leaves the objective unsure by the rounding of Σ (length·u)². Beyond this multiple of |y|²,
# that nears the tolerance.
_CANCELLING = 1e5
_COLUMNS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class GroupDesign:
    """minimise  ½|y − Au|² + alpha·Σ (l1_g·|u_g| + ½·l2_g·|u_g|²),  with u as (targets, columns).

    Attributes:
        matrix, target: A' and y if `by_rows`; otherwise A'A and y'A.
        yy: |y|² for each target.
        lengths: Of the columns of A.
        labels, sizes: Of the groups.
    """

    by_rows: bool
    matrix: Floats
    target: Floats
    yy: Floats
    lengths: Floats
    labels: Ints
    sizes: Ints
    l1: Floats
    l2: Floats

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def groups(self) -> Groups:
        starts, spans = np.append(self.starts, len(self.lengths)), self.norms(self.lengths[None])
        return Groups(starts, self.l1, self.l2, self.lengths, spans, float(np.sqrt(self.yy.sum())))

    def as_rows(self) -> "GroupDesign":
        """The same problem but for rounding and a constant, with a factor of A'A for its A."""
        if self.by_rows:
            return self
        unit = self.matrix / np.outer(self.lengths, self.lengths)
        upper, pivots, rank, _ = lapack.dpstrf(unit.T, overwrite_a=True)
        upper, leading = np.triu(upper[:rank]), pivots[:rank] - 1
        xy = (self.target / self.lengths)[:, leading]
        target = solve_triangular(upper[:, :rank], xy.T, trans=1, check_finite=False).T.copy()
        rows = np.ascontiguousarray(upper.T[np.argsort(pivots)] * self.lengths[:, None])
        return replace(self, by_rows=True, matrix=rows, target=target)

    @property
    def is_wide(self) -> bool:
        return len(self.matrix) > self.matrix.shape[1]

    def sums(self, values: Floats, axis: int = -1) -> Floats:
        """From one value for each column to one for each group."""
        if len(self.sizes) == len(self.lengths):
            return values
        return np.add.reduceat(values, self.starts, axis)

    def dots(self, first: Floats, second: Floats) -> Floats:
        """Each group's inner product, for arrays that end in (targets, columns)."""
        return self.sums(np.einsum("...kj,...kj->...j", first, second))

    def norms(self, values: Floats) -> Floats:
        return np.sqrt(self.dots(values, values))

    def in_use(self, coefs: Floats) -> tuple[int, int]:
        """How many columns and groups are not at zero."""
        used = np.asarray(coefs.any(axis=0))
        return int(np.count_nonzero(used)), int(np.count_nonzero(used[self.starts]))

    def cancels(self, coefs: Floats) -> bool:
        """Whether the fit is a small difference of large terms, as with powers of one variable."""
        return bool(np.square(coefs * self.lengths).sum() > _CANCELLING * self.groups.y_norm**2)

    def spread(self, values: Any) -> Any:
        """From one value for each group to one for each column."""
        return np.repeat(values, self.sizes, axis=-1)

    def take(self, groups: Mask) -> "GroupDesign":
        if groups.all():
            return self
        columns = np.flatnonzero(self.spread(groups))
        matrix, target = self.matrix[columns], self.target
        if not self.by_rows:
            matrix, target = matrix.take(columns, axis=1), target.take(columns, axis=1)
        by_group = self.labels[groups], self.sizes[groups], self.l1[groups], self.l2[groups]
        return GroupDesign(self.by_rows, matrix, target, self.yy, self.lengths[columns], *by_group)

    def blocks(self, columns: Ints) -> Floats:
        """Each group's own A'A, for (groups, size) columns."""
        if not self.by_rows:
            return self.matrix[columns[:, :, None], columns[:, None, :]]
        rows = self.matrix[columns]
        return rows @ rows.transpose(0, 2, 1)

    def row_products(self, variances: Floats) -> Floats:
        """A·diag(variances)·A', for a design by rows."""
        used, n = np.flatnonzero(variances), self.matrix.shape[1]

        def add(share: slice) -> Floats:
            total = np.zeros((n, n))
            for columns in np.array_split(used[share], len(used) // _COLUMNS_AT_ONCE + 1):
                weighted = self.matrix[columns]
                weighted *= np.sqrt(variances[columns, None])
                total += weighted.T @ weighted
            return total

        return parallel_sum(add, len(used), len(used) * n * n / 30)

    def judge(self, coefs: Floats, alphas: Floats) -> tuple[Floats, Floats, Floats]:
        """For (steps, targets, columns) coefficients: losses, duality gaps, and the residuals.

        The residuals mean something only by rows.
        """
        state = self.target - by_step(coefs, self.matrix)
        if self.by_rows:
            gradients, losses = by_step(state, self.matrix.T), np.square(state).sum(axis=2)
        else:
            gradients, losses = state, self.yy - (coefs * (self.target + state)).sum(axis=2)
        return losses, self.gaps(coefs, gradients, losses, alphas), state

    def gaps(self, coefs: Floats, gradients: Floats, losses: Floats, alphas: Floats) -> Floats:
        """The ridge term counts as extra rows. The dual point is the residual, scaled down until
        each group's gradient is within its slope.
        """
        slopes, ridges = np.outer(alphas, self.l1), np.outer(alphas, self.l2)
        gradients = gradients - self.spread(ridges)[:, None] * coefs
        noise = GRADIENT_NOISE * (self.groups.y_norm + np.abs(coefs).sum(axis=1) @ self.lengths)
        sure = np.maximum(np.abs(gradients) - noise[:, None, None] * self.lengths, 0.0)
        scale = 1 / (self.norms(sure) / slopes).max(axis=1, initial=1.0)
        squares = self.dots(coefs, coefs)
        slack = slopes * np.sqrt(squares) - scale[:, None] * self.dots(gradients, coefs)
        loss = np.maximum(losses, 0.0).sum(axis=1) + (ridges * squares).sum(axis=1)
        return (1 - scale) ** 2 * loss / 2 + np.maximum(slack.sum(axis=1), 0.0)


def by_step(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` in one call of BLAS, rather than one for each step."""
    steps, targets, inner = stack.shape
    flat = product(stack.reshape(steps * targets, inner), matrix)
    return flat.reshape(steps, targets, matrix.shape[1])
