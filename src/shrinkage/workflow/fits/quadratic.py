"""Tune and select on a quadratic model of the deviance, which makes nested comparison affordable.

With many rows for each coefficient, every competitive model lies near a lightly penalised fit, and
there the deviance is a weighted least-squares problem. One pass gives its moments for each inner
fold, so tuning costs no more than for squared loss. The model that it chooses is fitted exactly.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkage.analysis.stability import used_columns
from shrinkage.arrays import Floats
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.methods.selection import SelectionMethod
from shrinkage.problem.folds import Split
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.glm.solver import GlmSolver, maximum_likelihood
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.base import Block, CellNumbers
from shrinkage.sources.chunked import ChunkedSource
from shrinkage.sources.dense import DenseSource
from shrinkage.sources.moments import Moments
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.method import Fit, Method, Validation
from shrinkage.tuning.tune import tune

_ByCell = dict[int, tuple[Moments, Floats]]

# For each column, the model needs this many rows, and information worth this many events.
_ROWS_A_COLUMN, _EVENTS_A_COLUMN = 10, 5
_RIDGE = 0.02  # Keeps the fit that the model expands about finite. It is in rows' weight.
_CURVE_TOLERANCE = 1e-7


def quadratic_model(data: TrainingSet, splits: Sequence[Split]) -> "QuadraticProblem | None":
    """None for squared loss, for several classes, and where the rows are too few to rely on it."""
    problem = data.problem
    n_columns = problem.source.n_columns
    if data.is_squared_loss or problem.family.shape or problem.route != "full":
        return None
    if data.gram.n_rows < _ROWS_A_COLUMN * n_columns:
        return None
    model = QuadraticProblem(data, splits)
    return model if model.n_events >= _EVENTS_A_COLUMN * n_columns else None


class QuadraticProblem(Problem):
    """A problem whose squared error, plus a constant, is the deviance of `data` to second order."""

    def __init__(self, data: TrainingSet, splits: Sequence[Split]) -> None:
        self._data, self._splits = data, splits
        gram, family = data.gram, data.problem.family
        n_cells = gram.source.n_cells
        anchor = GlmSolver(data, Penalty(l1_ratio=0.0)).path(np.array([_RIDGE / gram.n_rows]))
        anchor = replace(anchor, columns=np.arange(gram.n_columns), values=anchor.coefs)

        def on_block(block: Block) -> _ByCell:
            y, eta = block.y[:, 0], block.linear(anchor)[:, 0]
            z, information = family.working(y, eta)
            weights = block.weights * information
            errors = weights * (z - eta) ** 2, block.weights * family.deviance(y, eta)
            sums: Any = np.array([np.bincount(block.cells, own, n_cells) for own in errors])
            rows = DenseSource(block.x, z if block.offset is None else z - block.offset, weights)
            found = enumerate(rows.with_cells(block.cells, n_cells).moments())
            return {cell: (own, sums[:, cell]) for cell, own in found if own.count}

        by_cell = gram.source.reduce(on_block, _merged, gram.cells) or {}
        source = ChunkedSource(_no_rows, (gram.source.n_rows, gram.n_columns), 1, n_cells)
        super().__init__(source, gram.scaling)
        self._by_cell = [Moments.empty(gram.n_columns + 1)] * n_cells
        pearsons, deviances = sums = np.zeros((2, n_cells))
        for cell, (moments, own) in by_cell.items():
            self._by_cell[cell], sums[:, cell] = moments, own
        self._constants, pearson = deviances - pearsons, pearsons.sum()
        # A criterion of squared loss estimates the variance, so that must be the dispersion.
        self._shift = (deviances.sum() if family.has_dispersion else gram.n_rows) - pearson
        self._inner = [TrainingSet(self, train, is_final=False) for train, _ in splits]
        self._whole = TrainingSet(self, data.cells, is_final=False)
        dispersion = max(pearson, 0.0 if family.has_dispersion else gram.weight) / gram.n_rows
        #: The information in the rows, as a number of rare events that would hold as much.
        self.n_events = self._whole.gram.weight / (dispersion or np.inf)

    def moments(self, cells: CellNumbers = None) -> Moments:
        """Only those of all the rows are shifted. A fold's own errors could then be negative."""
        moments = super().moments(cells)
        if cells is None or set(cells) != set(self._data.cells or ()):
            return moments
        scatter = moments.scatter.copy()
        scatter[-1, -1] += self._shift
        return replace(moments, scatter=scatter)

    def gram(self, cells: CellNumbers = None) -> Gram:
        """The penalty keeps the scales of the rows' own weights."""
        gram, own = super().gram(cells), self._data.gram
        gram.penalty_scales = own.penalty_scales * own.scales / gram.scales
        gram.may_reread = False
        return gram

    def tuned(self, method: Method, rule: str) -> Fit | None:
        """The method's fit, with its choices made on this model; None if they cannot be."""
        data = self._data
        if isinstance(method, PenalisedMethod):
            return tune(method, data, Validation(self._curve, len(self._splits)), rule)
        # A final selection shows its steps, so they are taken exactly.
        if isinstance(method, SelectionMethod) and not (method.is_tuned or data.is_final):
            chosen = method.fit(self._whole).solution
            return Fit(method, maximum_likelihood(data, used_columns(chosen)))
        return None

    def _curve(self, method: Method, alphas: Floats) -> Curve:
        totals, by_fold, weights = self._data.problem.totals, [], []
        for inner, (train, test) in zip(self._inner, self._splits, strict=True):
            path = method.path(inner, alphas * totals(train)[1] / inner.gram.weight)
            weights.append(totals(test)[1])
            deviance = self.deviance(path, test) + self._constants[list(test)].sum()
            by_fold.append(deviance / weights[-1])
        errors = np.column_stack(by_fold)
        if self._data.is_final:  # Its curve is shown, also where it is far from the anchor.
            errors += self._training_error(method, alphas)[:, None]
        return Curve.from_folds(errors, np.array(weights))

    def _training_error(self, method: Method, alphas: Floats) -> Floats:
        """How much the quadratic model understates the mean deviance on the training rows."""
        weight = self._data.gram.weight
        rough = method.path(self._whole, alphas * weight / self._whole.gram.weight).rss
        exact = replace(method, tol=_CURVE_TOLERANCE).path(self._data, alphas).deviance
        return (exact - rough + self._shift - self._constants.sum()) / weight


def _merged(first: _ByCell, second: _ByCell) -> _ByCell:
    both = {
        cell: (Moments.merge([moments, second[cell][0]]), sums + second[cell][1])
        for cell, (moments, sums) in first.items()
        if cell in second
    }
    return first | second | both


def _no_rows(function: object, merge: object) -> None:
    raise AssertionError("A quadratic model has only moments.")
