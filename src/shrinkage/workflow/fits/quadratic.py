"""Tune and select on a quadratic model of the deviance, which makes nested comparison affordable.

With many rows for each coefficient, every competitive model lies near a lightly penalised fit, and
there the deviance is a weighted least-squares problem. One pass gives its moments for each inner
fold, so tuning costs no more than for squared loss. The model that it chooses is fitted exactly.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from shrinkage.analysis.stability import used_columns
from shrinkage.arrays import EPSILON, Floats
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.methods.penalised import PenalisedMethod
from shrinkage.methods.selection import SelectionMethod
from shrinkage.problem.folds import Split
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.glm.expansion import ExpandedLoss
from shrinkage.solvers.glm.null import null_model
from shrinkage.solvers.glm.objective import Objective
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
# The final fit needs this many times more, so that its scoring folds, which are smaller, qualify.
_FINAL_MARGIN = 1.3
_RIDGE = 0.02  # Keeps the fit that the model expands about finite. It is in rows' weight.
_CURVE_TOLERANCE = 1e-7
_MOST_VARIABLES = 1000  # over all the classes, as each fold keeps their Hessian


class QuadraticTuner(Protocol):
    #: The information in the rows, as a number of rare events that would hold as much.
    n_events: float

    def tuned(self, method: Method, rule: str) -> Fit | None:
        """The method's fit, with its choices made on this model; None if they cannot be."""


def quadratic_model(data: TrainingSet, splits: Sequence[Split]) -> QuadraticTuner | None:
    """None for squared loss, and where the rows are too few to rely on it."""
    problem, has_classes = data.problem, bool(data.problem.family.shape)
    n_columns = problem.source.n_columns
    size = n_columns * math.prod(problem.family.shape)
    if data.is_squared_loss or problem.route != "full" or (has_classes and size > _MOST_VARIABLES):
        return None
    margin = (_FINAL_MARGIN if data.is_final else 1.0) / _usable_share(data, splits)
    if data.gram.n_rows < margin * _ROWS_A_COLUMN * size:
        return None
    model = (ClassesTuner if has_classes else QuadraticProblem)(data, splits)
    return model if model.n_events >= margin * _EVENTS_A_COLUMN * n_columns else None


def _usable_share(data: TrainingSet, splits: Sequence[Split]) -> float:
    """The share of the rows that the smallest inner fit has, less what unequal weights cost.

    In time order that fit has few rows, and can lie far from where the model is expanded.
    """
    gram, no_columns = data.gram, np.empty(0, dtype=np.intp)
    squares = gram.source.reduce(_squared_weights, operator.add, gram.cells, no_columns)
    assert squares is not None
    least = min((data.problem.totals(train)[1] for train, _ in splits), default=gram.weight)
    return least * gram.weight / (gram.n_rows * squares) or EPSILON


def _squared_weights(block: Block) -> Any:
    return block.weights @ block.weights


def _anchor(data: TrainingSet) -> Path:
    return GlmSolver(data, Penalty(l1_ratio=0.0)).path(np.array([_RIDGE / data.gram.n_rows]))


def _exact_deviance(method: Method, data: TrainingSet, alphas: Floats) -> Floats:
    """On the training rows. A final fit's curve is shown far from the anchor too, and needs it."""
    return replace(method, tol=_CURVE_TOLERANCE).path(data, alphas).deviance


class ClassesTuner:
    """For several classes. It only tunes the elastic net, with ridge and the lasso."""

    def __init__(self, data: TrainingSet, splits: Sequence[Split]) -> None:
        assert data.cells is not None
        self._data, self._splits, self._cells, null = data, splits, data.cells, null_model(data)
        (anchor,) = Objective.of(null, Penalty()).coefs_of(_anchor(data))
        self._loss = ExpandedLoss(null, anchor, data.cells)
        self.n_events = float(self._loss.information().min()) * data.gram.n_rows / data.gram.weight

    def tuned(self, method: Method, rule: str) -> Fit | None:
        if not isinstance(method, ElasticNetMethod):
            return None
        return tune(method, self._data, Validation(self._curve, len(self._splits)), rule)

    def _curve(self, method: Method, alphas: Floats) -> Curve:
        assert isinstance(method, ElasticNetMethod)
        data, loss = self._data, self._loss

        def error(train: Sequence[int], test: Sequence[int]) -> Floats:
            coefs = loss.solve(train, data.problem.totals(train)[1], method.penalty, alphas)
            return loss.deviance(test, coefs) / data.problem.totals(test)[1]

        errors = np.column_stack([error(*split) for split in self._splits])
        if data.is_final:
            exact = _exact_deviance(method, data, alphas) / data.gram.weight
            errors += (exact - error(self._cells, self._cells))[:, None]
        weights = [data.problem.totals(test)[1] for _, test in self._splits]
        return Curve.from_folds(errors, np.array(weights))


class QuadraticProblem(Problem):
    """A problem whose squared error, plus a constant, is the deviance of `data` to second order."""

    def __init__(self, data: TrainingSet, splits: Sequence[Split]) -> None:
        self._data, self._splits = data, splits
        gram, family = data.gram, data.problem.family
        n_cells = gram.source.n_cells
        anchor = _anchor(data)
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
        if self._data.is_final:
            errors += self._training_error(method, alphas)[:, None]
        return Curve.from_folds(errors, np.array(weights))

    def _training_error(self, method: Method, alphas: Floats) -> Floats:
        """How much the quadratic model understates the mean deviance on the training rows."""
        weight = self._data.gram.weight
        rough = method.path(self._whole, alphas * weight / self._whole.gram.weight).rss
        exact = _exact_deviance(method, self._data, alphas)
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
