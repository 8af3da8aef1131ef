"""A model for an L1 penalty on more variables than a Hessian can hold.

It is least squares on the rows, weighted by their curvatures, which coordinate descent solves
roughly. Centring the columns with those weights eliminates the intercept. Classes take turns.
"""

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.lanes import LANES
from shrinkage.kernels.optimality import ColumnPenalties
from shrinkage.solvers.descent import descend_from
from shrinkage.solvers.glm.blocks import raised_curvature
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.penalties import FitPenalties
from shrinkage.solvers.task import Task
from shrinkage.sources.columns import SparseColumns

_LEAST_CURVATURE = 1e-6  # as a share of the mean, since residuals are divided by its root
_FLOOR = 0.02  # for `raised_curvature`
# Each step runs this many cycles. The model's own gap can be small while the loss's is not.
_CYCLES = 2


class DescentModel:
    """The fits must differ only in alpha."""

    is_fixed = True

    def __init__(self, loss: Loss, penalties: FitPenalties, at: Floats) -> None:
        assert loss.held is not None
        self._loss, self._penalties = loss, penalties
        family, held = loss.family, loss.held
        eta, y = loss.predictor(at[None])(held)[0], held.y[:, 0]
        self._weights = held.weights / loss.total
        self._shares = family.mean(eta).T if family.shape else None
        curvatures = raised_curvature(family, y, eta, _FLOOR).reshape(len(y), -1).T
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE * curvatures.mean()) * self._weights
        x = sparse.csc_array(held.x)
        starts = np.cumsum([0, *map(len, loss.by_class)])
        self._classes = [
            _Class(loss, x, own[1:] - 1, curvature, first)
            for own, curvature, first in zip(loss.by_class, curvatures, starts, strict=False)
        ]

    def price(self, n_fits: Ints) -> Floats:
        return np.where(n_fits > 1, 6.0, 2.0)

    def step(
        self, fits: Ints, coefs: Floats, gradients: Floats, gaps: Floats, targets: Floats
    ) -> None:
        for top in range(0, len(fits), LANES):
            own = fits[top : top + LANES]
            residuals, moved = self._loss.residuals(coefs[own]), coefs[own]
            for k, one in enumerate(self._classes):
                one.descend(self._penalties, own, moved, residuals[:, k])
                if self._shares is not None:
                    change = one.linear(moved - coefs[own]) * self._shares[k] * self._weights
                    residuals += change[:, None] * self._shares
            targets[own] = moved


class _Class:
    """One class's columns, of unit length under its curvatures."""

    def __init__(
        self, loss: Loss, x: sparse.csc_array, columns: Ints, curvature: Floats, first: int
    ) -> None:
        self._intercept, self._slopes = first, slice(first + 1, first + 1 + len(columns))
        self._centres, self._total = loss.gram.scaling.center, curvature.sum()
        self._roots, factors = np.sqrt(curvature), loss.basis.factors[columns]
        values = x.T if len(columns) == x.shape[1] else x[:, columns].T
        entries = values.data * self._roots[values.indices]
        values = sparse.csr_array((entries, values.indices, values.indptr), values.shape)
        means = values @ self._roots / self._total * self._centres
        squares = values.power(2) @ np.ones(len(curvature))
        norms = np.sqrt(np.maximum(squares - self._total * means**2, 1e-12 * squares))
        norms[norms * factors == 0] = 1.0
        values.data /= np.repeat(norms, np.diff(values.indptr))
        root = np.sqrt(self._total)
        self._columns = SparseColumns(values, means * root / norms, self._roots / root)
        self._lengths = norms * np.where(factors > 0, factors, 1.0)
        self._drifts = (means - loss.basis.means[columns]) * factors

    def descend(
        self, penalties: FitPenalties, fits: Ints, coefs: Floats, residuals: Floats
    ) -> None:
        """Improve this class's variables in `coefs`."""
        lengths, radius = self._lengths, penalties.radius
        l1, l2, lower, upper = table = penalties.table[0, :, self._slopes]
        own = ColumnPenalties(l1 / lengths, l2 / lengths**2, lower * lengths, upper * lengths)
        shifts = residuals.sum(axis=1) / self._total * self._centres
        scaled = residuals / self._roots - np.outer(shifts, self._roots)
        old = coefs[:, self._slopes]
        task = Task(own, penalties.alphas[fits], old * lengths, radius**2, _CYCLES)
        new = descend_from(task, self._columns, scaled, task.start, np.empty(0))[0]
        new = np.where(new == own.lower, lower, np.where(new == own.upper, upper, new / lengths))
        coefs[:, self._intercept] += shifts - (new - old) @ self._drifts
        coefs[:, self._slopes] = new.clip(*table[2:])

    def linear(self, coefs: Floats) -> Floats:
        """This class's linear predictor on the rows."""
        slopes = coefs[:, self._slopes]
        centred = self._columns.combine(slopes * self._lengths) / self._roots
        return centred + (coefs[:, self._intercept] + slopes @ self._drifts)[:, None]
