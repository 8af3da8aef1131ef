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
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.solvers.glm.blocks import Basis, gradient_sums, hessian_sums, linear
from shrinkage.sources.base import Block
from shrinkage.sources.sparse import SparseSource
from shrinkage.threads import parallel_map, shares

# Blocks of up to this many values in all are kept between passes, whatever the shape of X.
_HELD_VALUES = 2**21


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
        classes, positions = np.divmod(variables, gram.n_columns + 1)
        used, places = np.unique(positions, return_inverse=True)
        self.columns, self.total = used[1:] - 1, gram.weight * unit
        self.by_class = np.split(places, np.searchsorted(classes, range(1, self.n_classes)))
        self._places = classes * len(used) + places
        self.basis = Basis.of(gram.means[self.columns], gram.factors[self.columns])
        self.n_stored = gram.source.n_stored * len(self.columns) / gram.n_columns
        if holds is None:
            is_small = self.n_stored <= max(_HELD_VALUES, 5 * gram.n_columns**2)
            holds = isinstance(gram, LazyGram) or (gram.source.is_local and is_small)
        self.held = self._gathered() if holds else None
        if self.held and not isinstance(self.held[0].x, np.ndarray):
            self.n_stored = sum(block.x.nnz for block in self.held)

    @property
    def is_sparse(self) -> bool:
        """Whether its columns are held, and mostly zero."""
        return bool(self.held) and 4 * self.n_stored < self.gram.n_rows * len(self.columns)

    def evaluate(self, coefs: Floats) -> Evaluation:
        """At (fits, variables) coefficients."""
        function = partial(gradient_sums, self.family, *self._for_stored(coefs))
        with np.errstate(all="ignore"):
            sums = self.reduce(function, _added, len(coefs) * self.n_classes) / self.total
            self.basis.from_stored(sums[:, 2:])
        gradients = sums[:, 2:].reshape(len(coefs), -1).take(self._places, axis=1)
        losses, decrements = sums[:: self.n_classes, :2].T.copy()
        return Evaluation(losses, gradients, decrements)

    def hessian(self, coefs: Floats) -> Floats:
        """At one fit's coefficients."""
        sums = partial(hessian_sums, self.family, self.basis, self.by_class)
        predict = self.predictor(coefs[None])
        total = self.reduce(lambda block: sums(predict(block)[0], block), _added, len(coefs) / 2)
        total /= self.total
        return total

    def residuals(self, coefs: Floats) -> Floats:
        """Each row's share of the gradient, (fits, classes, rows)."""
        family, predict = self.family, self.predictor(coefs)

        def on_block(block: Block) -> list[Floats]:
            residual = family.expansion(block.y[:, 0], predict(block)).residual
            return [residual.swapaxes(1, -1) * block.weights]

        residuals = np.concatenate(self.reduce(on_block, operator.add, len(coefs)), axis=-1)
        return residuals.reshape(len(coefs), self.n_classes, -1) / self.total

    def predictor(self, coefs: Floats) -> Callable[[Block], Floats]:
        """What gives the fits' linear predictors on a block."""
        return partial(linear, self.family, *self._for_stored(coefs))

    def reduce(
        self, function: Callable[[Block], Any], merge: Callable[[Any, Any], Any], products: float
    ) -> Any:
        """As a source's `reduce`, for a function that multiplies so many vectors by the block."""
        gram, basis, held = self.gram, self.basis, self.held
        if held is None:
            return gram.source.reduce(
                lambda block: function(basis.shifted(block)), merge, gram.cells, self.columns
            )
        parts = shares(len(held), products * (self.n_stored + 60 * gram.n_rows) / 10)
        return reduce(merge, parallel_map(lambda s: reduce(merge, map(function, held[s])), parts))

    def _for_stored(self, coefs: Floats) -> tuple[Floats, Floats]:
        width = len(self.columns) + 1
        if len(self.variables) < self.n_classes * width:
            spread = np.zeros((len(coefs), self.n_classes * width))
            spread[:, self._places] = coefs
            coefs = spread
        return self.basis.for_stored(coefs.reshape(-1, width))

    def _gathered(self) -> list[Block]:
        source, cells, columns = self.gram.source, self.gram.cells, self.columns
        if isinstance(source, SparseSource):
            blocks = [source.whole(cells, columns)]
        else:
            blocks = source.reduce(lambda block: [block], operator.add, cells, columns) or []
        return [self.basis.shifted(block) for block in blocks]


def _added(total: Floats, part: Floats) -> Floats:
    with np.errstate(all="ignore"):
        total += part
    return total
