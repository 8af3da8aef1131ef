"""A training set's loss with a penalty, and the translation between variables and a `Path`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import pinvh

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.optimality import GRADIENT_NOISE, exceeding
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path, Solver
from shrinkage.solvers.glm.newton import Iterates
from shrinkage.solvers.glm.null import NullModel
from shrinkage.solvers.glm.penalties import (
    L1,
    LOWER,
    UPPER,
    FitPenalties,
    GroupPenalties,
    is_free,
)
from shrinkage.solvers.penalty import Penalty
from shrinkage.stacking import on_shared_columns


@dataclass(frozen=True, eq=False)
class Objective:
    """The penalty covers all the variables.

    Attributes:
        table: (4, variables), as one fit's in `FitPenalties`.
        owners: As in `GroupPenalties`; None for the elastic net.
    """

    null: NullModel
    table: Floats
    owners: Ints | None = None

    @staticmethod
    def of(null: NullModel, penalty: Penalty, groups: Sequence[Ints] | None = None) -> "Objective":
        gram, table, owners = null.gram, null.table.copy(), None
        table[:, :, 1:] = np.array(penalty.per_column(gram))[:, None]
        if groups is not None and penalty.l1_ratio:
            owners = np.full(null.shape, -1)
            factors = np.broadcast_to(penalty.factors, gram.n_columns)
            for label, group in enumerate(groups):
                own = group[(factors[group] > 0) & (factors[group] < np.inf)]
                # The group's factor is the root mean square of its columns', as for squared loss.
                factor = np.sqrt(np.mean(factors[own] ** 2)) if len(own) else 0.0
                table[:LOWER, :, 1 + own] *= factor / factors[own]
                table[L1, :, 1 + own] *= np.sqrt(len(own))
                owners[:, 1 + own[gram.varies[own]]] = label
        return Objective(null, table.reshape(4, -1), None if owners is None else owners.ravel())

    @cached_property
    def _shared(self) -> Mask:
        """The entries of a row that every class fits freely, so that only differences matter."""
        first = self.table[:, : self.null.shape[1]]
        return is_free(first) & bool(self.null.gram.source.family.shape)

    def penalties(self, variables: Ints, alphas: Floats) -> FitPenalties:
        table = np.empty((len(alphas), 4, len(variables)))
        table[:] = self.table.take(variables, axis=1)
        own = alphas / self.null.unit, table, self.null.radius
        if self.owners is None:
            return FitPenalties(*own)
        return GroupPenalties(*own, self.owners[variables])

    @cached_property
    def _alphas_by_gradient(self) -> list[Floats]:
        """For a variable at rest to rise and, if that differs, to fall. Zero against a bound."""
        l1, _, lower, upper = self.table
        rises, falls = upper > np.maximum(lower, 0), lower < np.minimum(upper, 0)
        units = self.null.unit / np.where(l1 > 0, l1, np.inf)
        return [units * rises] + [units * falls] * (not np.array_equal(rises, falls))

    def suspects(self, gradients: Floats, alphas: Floats) -> Ints:
        """The variables whose `thresholds` may exceed the alpha of some fit."""
        if self.owners is not None:
            return np.arange(self.null.size)
        return np.flatnonzero(exceeding(gradients, alphas / self.null.unit, self.table[L1]))

    def thresholds(self, gradients: Floats, coefs: Floats, among: Any = slice(None)) -> Floats:
        """The alpha below which each variable would leave its resting point, beyond rounding.

        That rounding grows with the fits' `coefs`, which need not include their zeros. The
        gradients are those of the variables `among`, which are whole groups.
        """
        sizes, units = np.abs(gradients), [side[among] for side in self._alphas_by_gradient]
        sizes -= GRADIENT_NOISE / 2 * (self.null.radius + np.abs(coefs).sum(axis=1, keepdims=True))
        sizes *= units[0] if len(units) == 1 else np.where(gradients > 0, *units)
        if self.owners is None:
            return sizes
        groups = self.owners[among] + 1
        return np.sqrt([np.bincount(groups, row.clip(0.0) ** 2)[groups] for row in sizes])

    def whole(self, chosen: Mask) -> Mask:
        """The chosen variables, with the rest of their groups."""
        if self.owners is None:
            return chosen
        return chosen | np.isin(self.owners, self.owners[chosen & (self.owners >= 0)])

    def feasible(self, coefs: Floats) -> Floats:
        """(fits, variables) within the bounds, from (fits, classes, 1 + columns) coefficients."""
        return coefs.reshape(len(coefs), -1).clip(self.table[LOWER], self.table[UPPER])

    def coefs_of(self, path: Path) -> Floats:
        """A path's steps as (steps, variables) coefficients."""
        gram, coefs = self.null.gram, np.zeros((len(path), *self.null.shape))
        values = path.values.reshape(len(path), len(path.columns), coefs.shape[1]).swapaxes(1, 2)
        coefs[:, :, 0] = path.intercepts.reshape(len(path), -1) + values @ gram.means[path.columns]
        coefs[:, :, 1 + path.columns] = values * gram.scales[path.columns]
        return self.feasible(coefs)

    def path(
        self, parts: Sequence[tuple[Ints, Iterates]], alphas: Floats, solver: Solver | None
    ) -> Path:
        """Report fits, each part over its own variables, in the data's units."""
        null, gram = self.null, self.null.gram
        variables, flat = on_shared_columns([(own, fits.coefs) for own, fits in parts])
        used = np.flatnonzero(flat.any(axis=0))
        classes, positions = np.divmod(variables[used], null.shape[1])
        kept = np.flatnonzero(np.bincount(np.append(positions, 0)))
        coefs = np.zeros((len(flat), len(kept), null.shape[0]))
        coefs[:, np.searchsorted(kept, positions), classes] = flat[:, used]
        if self._shared.any():
            coefs -= coefs.mean(axis=2, keepdims=True) * self._shared[kept, None]
        columns, shape = kept[1:] - 1, gram.source.family.shape
        values = coefs[:, 1:] / gram.scales[columns, None]
        intercepts = coefs[:, 0] - gram.means[columns] @ values
        if shape:  # Only their differences matter. As in glmnet, they are made to sum to zero.
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        losses, gaps, rounds = (
            np.concatenate([getattr(fits, name) for _, fits in parts])
            for name in ("losses", "gaps", "rounds")
        )
        as_deviance = 2 * null.unit * gram.weight
        return Path(
            alphas=alphas,
            columns=columns,
            values=values.reshape(len(flat), len(columns), *shape),
            intercepts=intercepts.reshape(len(flat), *shape),
            rss=np.maximum(losses, 0.0) * as_deviance,
            gaps=gaps,
            iterations=rounds,
            n_columns=gram.n_columns,
            n_rows=gram.n_rows,
            null_rss=max(null.point.losses[0], 0.0) * as_deviance,
            scales=(gram.scales * gram.penalty_scales)[columns],
            weight=gram.weight,
            names=gram.source.names,
            family=gram.source.family,
            solver=solver,
            solved_by=np.full(len(flat), "proximal Newton", dtype=object),
        )

    def effective_df(self, step: Path) -> float:
        """The trace of the hat matrix of the loss's quadratic model, without the intercepts."""
        (coefs,) = self.coefs_of(step)
        variables = np.union1d(np.flatnonzero(coefs), self.null.intercepts)
        coefs = coefs[variables]
        l1, l2, lower, upper = self.table[:, variables]
        free = np.flatnonzero(~np.isclose(coefs, [lower, upper], 1e-12, 0).any(axis=0))
        n_intercepts = np.isin(variables[free], self.null.intercepts).sum()
        if self.owners is None and not l2.any():
            return float(len(free) - n_intercepts - self._shared[1:].sum())
        require_memory(5.0 * len(coefs) ** 2, f"The df of {len(coefs):,} columns", "Use n_nonzero.")
        bending = np.diag(l2)
        if self.owners is not None:  # A norm curves in every direction but its own.
            same = np.equal.outer(*[self.owners[variables]] * 2)
            norms = np.sqrt(same @ (l1 * coefs) ** 2) + (l1 == 0)
            slopes = l1**2 * coefs / norms
            bending += (np.diag(l1**2) - np.outer(slopes, slopes) * same) / norms
        block = np.ix_(free, free)
        hessian = self.null.loss(variables).hessian(coefs)[block]
        inverse = pinvh(hessian + bending[block] * step.alphas[0] / self.null.unit)
        return float(np.sum(inverse * hessian) - n_intercepts + self._shared[0])
