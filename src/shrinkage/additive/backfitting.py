"""Fit an additive model to rows in memory: the single features first, then rounds of pairs.

Each sweep replaces the loss by a weighted sum of squares, and steps in each block of each equation
in turn. Every penalty is updated along the way, so no rows are held out for tuning.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.additive.bases import TermBasis, main_bases
from shrinkage.additive.detail import DetailBlock
from shrinkage.additive.equation import Equation
from shrinkage.additive.features import Feature, Variable
from shrinkage.additive.observations import Observations
from shrinkage.additive.search import Key, add_details, add_pairs
from shrinkage.additive.smooth import SmoothBlock
from shrinkage.additive.working import ScaledLoss, Working
from shrinkage.arrays import Floats
from shrinkage.threads import check_stop

# A step in the smooth block costs the cube of its columns. Past these limits, factors are fitted
# as details, and curves get fewer cosines.
_MAIN_COLUMNS = 600
_PAIR_COLUMNS = 400
_SMOOTH_LEVELS = 64
_ROUNDS = 3
# The normal approximation understates the evidence for classes, and more so as they separate. So
# their dispersion falls from 1 by up to this much. On real tables that cuts the log loss by 1.5%.
_SEPARATION_DISCOUNT = 0.3
# Sweeps stop once one moves the fit by less than this share of the residuals' sum of squares,
# and the degrees of freedom by a like share of the rows.
_SETTLED = 3e-3
_GROUPS = (-1,)  # The key of the groups' effects.


class Scratch(threading.local):
    """Memory that each thread uses again for its next fit. Fresh pages cost a fifth of a fit."""

    def __init__(self) -> None:
        self._buffers: dict[object, Floats] = {}

    def array(self, purpose: object, shape: tuple[int, ...]) -> Floats:
        size = math.prod(shape)
        if len(self._buffers.get(purpose, ())) < size:
            self._buffers[purpose] = np.empty(size + size // 4, np.float32)
        return self._buffers[purpose][:size].reshape(shape)


class Backfitting:
    """Starts with a rough fit of the single features, which is enough to compare two losses.

    `eta` is (equations, rows), offsets included. There is an equation for each of 3+ classes.
    """

    def __init__(
        self, features: Sequence[Feature], rows: Observations, loss: ScaledLoss, scratch: Scratch
    ) -> None:
        self.features, self.loss, self.y = features, loss, loss.scaled(rows.y)
        # The weights then add up to the effective number of rows, whatever their unit.
        self.weight_unit = float(np.average(rows.weights, weights=rows.weights))
        self._has_dispersion = not loss.family.is_classifier or bool((rows.y % 1).any())
        self.weights = rows.weights / self.weight_unit
        intercepts = _intercepts(loss, self.y, self.weights, rows.offsets)
        self.eta = intercepts[:, None] + rows.offsets
        self._null_information = [
            loss.derivatives(self.y, self.eta, k)[1] @ self.weights for k in range(len(self.eta))
        ]
        bases, large = _main_blocks(features)
        grids = {(j,): features[j].grid(len(features[j])) for j in large}
        if rows.groups is not None:
            groups = Feature(Variable("", is_levels=True), None, rows.groups)
            grids[_GROUPS] = groups.grid(len(groups))
        capacity = 1 + sum(map(len, bases)) + _PAIR_COLUMNS
        storage = scratch.array(loss.power is None, (len(intercepts), capacity, len(self.y)))
        self.equations = list(map(Equation, map(SmoothBlock, storage, intercepts)))
        variances = np.full(len(bases), 0.3 / np.sqrt(len(bases) + 1))
        is_line = [basis.kind == "line" for basis in bases]
        if 2 * sum(is_line) < len(self.y):  # A few lines may only help together, so all start free.
            variances[is_line] = 100
        for k, equation in enumerate(self.equations):
            equation.smooth.add(bases, variances)
            # Many levels go first, or columns that only stand in for them would take the credit.
            for key, grid in grids.items():
                detail, working = DetailBlock(key, (grid,)), self.working(k)
                detail.evidence(working)
                detail.step(working)
                equation.details.append(detail)
        self._sweep(6)

    def complete(self, named: Sequence[Key], finds_pairs: bool) -> None:
        """Add the `named` pairs, and then details and pairs while the residuals call for them."""
        singles: list[Key] = [(j,) for j in range(len(self.features))]
        promising = self._add_details([singles] * len(self.equations))
        self._sweep(1)
        for _ in range(_ROUNDS):
            size = self._size
            for k, equation in enumerate(self.equations):
                for pairs in [named] * bool(named) + [None] * finds_pairs:
                    promising[k] += add_pairs(equation, self.features, pairs, self.working(k))
            self._sweep(2 * (self._size > size))
            promising = self._add_details(promising)
            if self._size <= size:
                break
            self._sweep(2)
        self._sweep(15)
        for k, equation in enumerate(self.equations):
            equation.prune(self.working(k), is_final=True)
            # New rows have no group. Its effect only kept other terms from fitting single groups.
            for detail in equation.details:
                if detail.key == _GROUPS:
                    equation.remove(detail, self.working(k))
        self._sweep(10, learns=False)

    def working(self, output: int) -> Working:
        residuals, weights = self.loss.derivatives(self.y, self.eta, output)
        residuals, weights = residuals * self.weights, weights * self.weights
        equation = self.equations[output]
        if self._has_dispersion:
            # This holds whether a weight says how precise its row is, or only how much it matters.
            squares = residuals**2 / weights * self.weights / self.weights.mean()
            dispersion = self.loss.dispersion(squares, self.eta[0], equation.df, equation.penalty)
        else:
            separation = max(1 - weights.sum() / self._null_information[output], 0.0)
            dispersion = 1 - _SEPARATION_DISCOUNT * separation
        is_quadratic = self.loss.family.link_name == "identity"
        longest = np.inf if is_quadratic else 1.0
        return Working(self.eta[output], residuals, weights, dispersion, longest)

    def _residuals(self, output: int) -> Floats:
        return self.loss.derivatives(self.y, self.eta, output)[0] * self.weights

    @property
    def _size(self) -> int:
        return sum(len(equation.keys) for equation in self.equations)

    def _add_details(self, keys: Sequence[Sequence[Key]]) -> list[list[Key]]:
        return [
            add_details(equation, self.features, sorted(set(keys[k])), self.working(k))
            for k, equation in enumerate(self.equations)
        ]

    def _sweep(self, count: int, learns: bool = True) -> None:
        """Up to `count` times. If it `learns`, the penalties are updated too."""
        for sweep in range(count):
            is_settled = sweep >= 2 or not learns
            for k, equation in enumerate(self.equations):
                check_stop()
                working = self.working(k)
                if sweep >= 2 and learns:
                    equation.prune(working, is_final=False)
                df = equation.smooth.df.sum()
                change = equation.sweep(working, learns, partial(self._residuals, k))
                is_settled &= change <= _SETTLED * working.noise
                is_settled &= abs(equation.smooth.df.sum() - df) <= 2 + 3 * _SETTLED * len(self.y)
            if self.loss.power is not None and learns:
                power = self.loss.likeliest_power(self.y, self.eta[0], self.weights)
                self.loss = replace(self.loss, power=power)
            if is_settled:
                return


def _intercepts(loss: ScaledLoss, y: Floats, weights: Floats, offsets: Floats) -> Floats:
    """Of the model without terms. A class or a count that no row has gets a small chance."""
    family = loss.family
    totals = np.atleast_1d(weights @ family.response(y))
    if family.link_name == "identity":
        return totals / weights.sum()
    return family.link((totals + 0.01) / (weights @ np.exp(offsets) + 0.02))


def _main_blocks(features: Sequence[Feature]) -> tuple[list[TermBasis], list[int]]:
    """The bases of the single features, and the numbers of the factors that are too large."""
    room, large = _MAIN_COLUMNS // 2, []
    for j in sorted(range(len(features)), key=lambda j: len(features[j])):
        if features[j].is_levels and (size := len(features[j])) > 2:
            room -= size
            if size > _SMOOTH_LEVELS or room < 0:
                large.append(j)
    curved = sum(not feature.is_levels and len(feature) > 2 for feature in features)
    n_cosines = min(8, max(_MAIN_COLUMNS // max(curved, 1) - 1, 0))
    small = [(j, feature) for j, feature in enumerate(features) if j not in large]
    return [basis for j, feature in small for basis in main_bases(j, feature, n_cosines)], large
