"""The loss of a training set as a function of some variables, with the others at zero.

It is divided by the null model's mean curvature. The Hessian then starts with a diagonal of about
one, as a `Gram` has, so the squared-loss solvers' allowances for rounding apply.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.glm.rounds import DenseLoss
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.solvers.glm.blocks import Basis, gradient_sums, hessian_sums, linear
from shrinkage.solvers.glm.compiled import CompiledPass, compiled_power
from shrinkage.sources.base import Block
from shrinkage.threads import parallel_map, shares

_BLOCK_ROWS = 1024


class Evaluation(NamedTuple):
    """Of several fits. `decrements` is the weighted sum of the family's own."""

    losses: Floats
    gradients: Floats
    decrements: Floats


class Loss:
    """Each of its methods makes one pass over the rows.

    Args:
        variables: In increasing order, with every intercept among them.
        unit: The null model's mean curvature.
        holds: Whether to keep the columns in memory; by default, if that takes little.
    """

    def __init__(self, gram: Gram, variables: Ints, unit: float, holds: bool | None = None) -> None:
        self.gram, self.variables, self.family = gram, variables, gram.source.family
        self.n_classes = self.family.shape[0] if self.family.shape else 1
        used, self._places, self.by_class = variables, None, [np.arange(len(variables))]
        if self.n_classes > 1:
            classes, positions = np.divmod(variables, gram.n_columns + 1)
            used, places = np.unique(positions, return_inverse=True)
            self.by_class = np.split(places, np.searchsorted(classes, range(1, self.n_classes)))
            self._places = classes * len(used) + places
        self.columns, self.total = used[1:] - 1, gram.weight * unit
        self.basis = Basis.of(gram.means[self.columns], gram.factors[self.columns])
        self.n_stored = gram.source.n_stored * len(self.columns) / gram.n_columns
        if holds is None:
            is_small = self.n_stored <= max(strategy().held_values, 5 * gram.n_columns**2)
            holds = isinstance(gram, LazyGram) or (gram.source.is_local and is_small)
        self.held = (
            self.basis.shifted(gram.source.whole(gram.cells, self.columns)) if holds else None
        )
        self.is_sparse = False
        if self.held is not None and not isinstance(self.held.x, np.ndarray):
            self.n_stored = self.held.x.nnz
            self.is_sparse = 4 * self.n_stored < gram.n_rows * len(self.columns)
        self._pass = self._compiled_pass()

    def evaluate(self, coefs: Floats) -> Evaluation:
        """At (fits, variables) coefficients."""
        basis, by_class = self.basis, self._by_class(coefs)
        if self._pass is not None:
            sums = self._pass.sums(by_class, basis.means, basis.factors)
        else:
            function = partial(gradient_sums, self.family, basis, by_class)
            sums = self.reduce(function, _added, len(by_class))
        sums /= self.total
        losses, decrements = sums[:: self.n_classes, :2].T.copy()
        if self._places is None:
            return Evaluation(losses, sums[:, 2:].copy(), decrements)
        gradients = sums[:, 2:].reshape(len(coefs), -1).take(self._places, axis=1)
        return Evaluation(losses, gradients, decrements)

    def as_dense(self, n_fits: int) -> DenseLoss | None:
        """The loss as one kernel can evaluate it, unless its passes deserve several threads."""
        if self._pass is None or self.n_classes > 1 or not strategy().compiled_rounds:
            return None
        rows = self._pass.on_one_thread(n_fits)
        return (*rows, self.basis.means, self.basis.factors, self.total) if rows else None

    def hessian(self, coefs: Floats, floor: float = 0.0) -> Floats:
        """At one fit's coefficients. `floor` is as in `raised_curvature`."""
        own = self.family, self.basis, self.by_class, self._by_class(coefs[None]), floor
        if self.held is None:
            total = self.reduce(partial(hessian_sums, *own), _added, 0)
        else:
            total = hessian_sums(*own, self.held)
        total /= self.total
        return total

    def residuals(self, coefs: Floats) -> Floats:
        """Each row's share of the gradient, (fits, classes, rows)."""
        if self._pass is not None:
            own = self._by_class(coefs), self.basis.means, self.basis.factors
            return self._pass.residuals(*own).reshape(len(coefs), self.n_classes, -1) / self.total
        family, predict = self.family, self.predictor(coefs)

        def on_block(block: Block) -> list[Floats]:
            residual = family.expansion(block.y[:, 0], predict(block)).residual
            return [residual.swapaxes(1, -1) * block.weights]

        residuals = np.concatenate(self.reduce(on_block, operator.add, len(coefs)), axis=-1)
        return residuals.reshape(len(coefs), self.n_classes, -1) / self.total

    def predictor(self, coefs: Floats) -> Callable[[Block], Floats]:
        """What gives the fits' linear predictors on a block."""
        return partial(linear, self.family, self.basis, self._by_class(coefs))

    def reduce(
        self, function: Callable[[Block], Any], merge: Callable[[Any, Any], Any], products: float
    ) -> Any:
        """As a source's `reduce`, for a function that multiplies so many vectors by the block."""
        gram, basis, held = self.gram, self.basis, self.held
        if held is None:
            return gram.source.reduce(
                lambda block: function(basis.shifted(block)), merge, gram.cells, self.columns
            )
        if not isinstance(held.x, np.ndarray):
            return function(held)

        def on_share(share: slice) -> Any:
            tops = range(share.start, share.stop, _BLOCK_ROWS)
            blocks = (held.part(slice(top, min(top + _BLOCK_ROWS, share.stop))) for top in tops)
            return reduce(merge, map(function, blocks))

        work = products * (self.n_stored + 60 * gram.n_rows) / 10
        return reduce(merge, parallel_map(on_share, shares(gram.n_rows, work)))

    def _by_class(self, coefs: Floats) -> Floats:
        """As (fits × classes, 1 + columns)."""
        if self._places is None:
            return np.ascontiguousarray(coefs)
        spread = np.zeros((len(coefs), self.n_classes * (len(self.columns) + 1)))
        spread[:, self._places] = coefs
        return spread.reshape(len(coefs) * self.n_classes, -1)

    def _compiled_pass(self) -> CompiledPass | None:
        """Over the columns that are held, or else over X where it lies."""
        if (power := compiled_power(self.family)) is None:
            return None
        if self.held is not None:
            has_kernel = self.n_classes == 1 or isinstance(self.held.x, np.ndarray)
            return CompiledPass(self.held, power) if has_kernel else None
        if self.basis.origin is not None:
            return None
        block = self.gram.source.in_place(self.gram.cells)
        return None if block is None else CompiledPass(block, power, self.columns)


def _added(total: Floats, part: Floats) -> Floats:
    with np.errstate(all="ignore"):
        total += part
    return total
