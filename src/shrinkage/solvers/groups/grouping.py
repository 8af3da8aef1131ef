"""From a Gram, groups and a penalty to designs that hold only what is penalised."""

from collections.abc import Sequence

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.linalg.rows import add_squares
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.working_set import WorkingSet
from shrinkage.solvers.groups.design import GroupDesign, by_step
from shrinkage.solvers.linalg.qr import ALIASED_SHARE, qr_factor
from shrinkage.solvers.penalty import Penalty


class Grouping:
    """The groups of one training set, with the unpenalised columns projected out.

    A column whose factor is 0 or infinite leaves its group. The group's factor is the root mean
    square of those that stay, and its size counts them, even where they are constant.

    Attributes:
        members: The penalised columns that can move, group by group.
        owners: Each column's group, or −1.
        xy, yy: (targets, columns) and (targets,), after the projection.
        largest_alpha: The smallest that drops every group.
    """

    def __init__(self, gram: Gram, groups: Sequence[Ints], penalty: Penalty) -> None:
        self.gram = gram
        factors = np.broadcast_to(penalty.factors, gram.n_columns)
        self.forced = qr_factor(gram, np.flatnonzero((factors == 0) & gram.varies))
        kept, n_targets = self.forced.kept, len(gram.targets)
        cross = gram.multiply(np.eye(len(kept)), kept) if len(kept) else np.empty((0, len(factors)))
        self._overlap = self.forced.solve(cross, transposed=True)  # Q'Z
        self._projections = self.forced.projections.reshape(len(kept), n_targets).T
        self.xy = np.atleast_2d(gram.xy.T) - self._projections @ self._overlap
        self.yy = np.atleast_1d(self.forced.loss)
        # A column that is constant, or that the unpenalised ones explain, stays at zero.
        is_new = gram.varies & (np.square(self._overlap).sum(axis=0) < 1 - ALIASED_SHARE)
        is_new &= len(kept) < gram.max_rank

        columns = np.concatenate(groups)
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        penalised = ((factors > 0) & (factors < np.inf))[columns]
        columns, owners = columns[penalised], owners[penalised]
        weights = np.sqrt(np.bincount(owners, factors[columns] ** 2, len(groups)))
        counts = np.bincount(owners, minlength=len(groups))
        self.factors = np.array(factors, dtype=float)
        self.factors[columns] = weights[owners] / np.sqrt(counts[owners])
        columns, owners = columns[is_new[columns]], owners[is_new[columns]]
        present, owners, self.sizes = np.unique(owners, return_inverse=True, return_counts=True)
        self.owners = np.full(gram.n_columns, -1)
        self.owners[columns] = owners
        self.members = columns[self.in_order(columns)]
        self.weights = weights[present]
        self.l1 = penalty.l1_ratio * self.weights
        self.l2 = (1 - penalty.l1_ratio) / penalty.y_scale * self.weights / np.sqrt(counts[present])
        self.lengths = 1 / gram.penalty_scales
        starts = np.cumsum(self.sizes) - self.sizes
        self._shortest = np.minimum.reduceat(self.lengths[self.members], starts)
        largest = np.max(self.gradient_norms(self.xy) / self.weights, initial=0.0)
        self.largest_alpha = float(largest / (penalty.l1_ratio or 1e-3)) or 1.0

    def gradient_norms(self, gradients: Floats) -> Floats:
        """(steps, groups) norms, for gradients that end in (targets, columns)."""
        stacked = np.ascontiguousarray(gradients).reshape(-1, *self.xy.shape)
        squares = np.zeros((len(stacked), len(self.sizes) + 1))  # The last is for no group.
        add_squares(stacked, self.lengths, self.owners, squares)
        return np.sqrt(squares[:, :-1])

    def excess(self, gradients: Floats, alphas: Floats | float) -> Floats:
        """For each column, how far its group's gradient exceeds what the penalty holds at zero."""
        return np.append(self._excess(gradients, alphas), -np.inf)[self.owners]

    def suspects(self, gradients: Floats, alphas: Floats, among: Mask) -> tuple[Ints, Floats]:
        excess = self._excess(gradients, alphas[:, None])
        suspects = np.flatnonzero(np.append(excess.max(axis=0) > 0, False)[self.owners] & among)
        return suspects, excess[:, self.owners[suspects]]

    def whole(self, chosen: Mask) -> Mask:
        """The chosen columns with the rest of their groups."""
        groups = np.zeros(len(self.sizes) + 1, dtype=bool)
        groups[self.owners[chosen]] = True
        return groups[self.owners]

    def design(
        self, columns: Ints, held: FullGram | WorkingSet, from_rows: bool = False
    ) -> GroupDesign:
        """For some whole groups, in the order of `members`.

        Args:
            from_rows: Make a pass over the rows for the digits that cross-products lack.
        """
        gram, lengths, overlap = self.gram, self.lengths[columns], self._overlap[:, columns]
        is_wide = isinstance(held, WorkingSet) and len(columns) > gram.n_rows
        require_memory(
            4.0 * len(columns) * min(len(columns), gram.n_rows if is_wide else np.inf),
            f"A group lasso with {len(columns):,} columns in play",
            "Use a larger alpha.",
        )
        if isinstance(held, WorkingSet) and is_wide:
            matrix, target = held.gathered.take(held.positions(columns)).dense(), held.gram.y
            if len(overlap):
                basis = self._basis(held)
                matrix, target = matrix - overlap.T @ basis, target - self._projections @ basis
        elif from_rows:
            matrix, target = self._reduced_rows(columns)
        else:
            matrix = held.block(columns)
            if len(overlap):
                matrix -= overlap.T @ overlap
            matrix *= lengths
            target = self.xy[:, columns] * lengths
        matrix *= lengths[:, None]
        target = np.ascontiguousarray(np.atleast_2d(target))
        return self._design(columns, is_wide or from_rows, matrix, target)

    def gaps(
        self, columns: Ints, coefs: Floats, gradients: Floats, losses: Floats, alphas: Floats
    ) -> Floats:
        """The duality gaps of (steps, targets, columns) coefficients of Z, over whole groups."""
        order = self.in_order(columns)[np.count_nonzero(self.owners[columns] < 0) :]
        design = self._design(columns[order], False, np.empty((0, 0)), np.empty((0, 0)))
        own = coefs[..., order] / design.lengths, gradients[..., order] * design.lengths
        return design.gaps(*own, losses, alphas)

    def _design(self, columns: Ints, by_rows: bool, matrix: Floats, target: Floats) -> GroupDesign:
        labels, sizes = np.unique(self.owners[columns], return_counts=True)
        by_group = labels, sizes, self.l1[labels], self.l2[labels]
        return GroupDesign(by_rows, matrix, target, self.yy, self.lengths[columns], *by_group)

    def in_order(self, columns: Ints) -> Ints:
        """The positions that put the columns in the order of `members`."""
        return np.lexsort((columns, self.owners[columns]))

    def residuals(self, working: WorkingSet, coefs: Floats) -> Floats:
        """Of (steps, targets, working columns) coefficients of Z."""
        steps, n_targets, size = coefs.shape
        fitted = working.gathered.combine(coefs.reshape(steps * n_targets, size))
        residuals = working.gram.y - fitted.reshape(steps, n_targets, -1)
        if len(self.forced.kept):
            residuals -= by_step(self._left_over(working.columns, coefs), self._basis(working))
        return residuals

    def completed(self, columns: Ints, coefs: Floats) -> tuple[Ints, Floats]:
        """Add the unpenalised columns, which fit whatever the others leave."""
        steps, n_targets, _ = coefs.shape
        left_over = self._left_over(columns, coefs).reshape(steps * n_targets, -1)
        forced = self.forced.solve(left_over.T).T.reshape(steps, n_targets, -1)
        return np.concatenate([columns, self.forced.kept]), np.concatenate([coefs, forced], axis=2)

    def _excess(self, gradients: Floats, alphas: Floats | float) -> Floats:
        return (self.gradient_norms(gradients) - alphas * self.l1) / self._shortest

    def _reduced_rows(self, columns: Ints) -> tuple[Floats, Floats]:
        """A' and y with the same loss as the data, on one row more than the columns' rank."""
        forced = self.forced.kept
        qr = qr_factor(self.gram, np.concatenate([forced, columns]), from_rows=True)
        rank, lead = len(qr.kept), np.count_nonzero(np.isin(qr.kept, forced))
        root = np.pad(qr.root(self.gram.n_columns)[lead:], ((0, 1), (0, 0)))
        projections = qr.projections.reshape(rank, len(self.yy))[lead:]
        return root.T[columns], np.vstack([projections, np.sqrt(qr.loss)]).T

    def _left_over(self, columns: Ints, coefs: Floats) -> Floats:
        return self._projections - by_step(coefs, self._overlap[:, columns].T)

    def _basis(self, working: WorkingSet) -> Floats:
        return self.forced.solve(working.gram.gather(self.forced.kept).dense(), transposed=True)
