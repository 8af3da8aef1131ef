"""Refit a model's coefficients to more rows than fit in memory.

The terms and their penalties come from a sample. Each pass then sums the gradient over all the
rows, by the cells of the terms' tables. The steps are those of conjugate gradients, preconditioned
by the sample's Hessian. They take the curvature from differences of gradients, so that one pass is
enough for each, whatever the loss.
"""

from functools import cache, reduce

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import sparse

from shrinkage.additive.backfitting import Backfitting
from shrinkage.additive.detail import HatRows
from shrinkage.additive.features import KnotGrid
from shrinkage.additive.lookups import Component, components_of, finest_grids
from shrinkage.additive.observations import Observations
from shrinkage.additive.terms import AdditiveFunction, Axis, date_part
from shrinkage.additive.working import ScaledLoss
from shrinkage.arrays import Floats, Mask

# Blocks overlap, so their steps together would overshoot. Each pass tries this share of them.
_TRIAL_SHARE = 0.3


class Trial(Struct, frozen=True, eq=False):
    """What a pass needs of a model. `cells` is (equations, the intercept and all tables' cells)."""

    axes: list[tuple[Axis, ...]]
    cells: Floats
    loss: ScaledLoss
    weight_unit: float

    def residual_sums(self, rows: Observations, is_used: Mask | bool = True) -> Floats:
        """Minus the loss's gradient in `cells`, over the rows that are used."""

        @cache
        def positions_on(axis: Axis) -> Floats:
            values, codes = rows.distinct(axis.column)
            return axis.locate(date_part(values, axis.part)).astype(np.float32).take(codes)

        top, terms = 1, []
        for axes in self.axes:
            hats = HatRows(list(map(positions_on, axes)), [axis.size for axis in axes])
            terms.append((hats, slice(top, top := top + hats.size)))
        eta = self.cells[:, :1] + rows.offsets
        for cells, fitted in zip(self.cells, eta, strict=True):
            for hats, span in terms:
                hats.add(cells[span], fitted)
        weights = rows.weights * is_used / self.weight_unit
        y, sums = self.loss.scaled(rows.y), np.zeros_like(self.cells)
        for k, own in enumerate(sums):
            residuals = self.loss.derivatives(y, eta, k)[0] * weights
            own[0] = residuals.sum()
            for hats, span in terms:
                own[span] = hats.sums(residuals, residuals)[0]
        return sums


class Polishing:
    """The steps' state. `function` is the sample's fit, and there are `ratio` times its rows."""

    def __init__(self, fit: Backfitting, function: AdditiveFunction, ratio: float) -> None:
        self._function, self._ratio = function, ratio
        origin, self._unit = fit.loss.linear_scale
        outputs = len(function.intercepts)
        tables = [np.reshape(term.values, (-1, outputs)) for term in function.terms]
        cells = np.vstack([np.subtract(function.intercepts, origin), *tables]).T / self._unit
        axes = [term.axes for term in function.terms]
        self._start = Trial(axes, cells, fit.loss, fit.weight_unit)
        self._to_cells = sparse.block_diag([_to_cells(fit, k) for k in range(outputs)], "csr")
        penalties, inverses = [], []
        for k, equation in enumerate(fit.equations):
            one_row = fit.working(k).weights.mean()
            penalties.append(equation.smooth.penalties)
            root = equation.smooth.inverse_root(penalties[-1] / ratio)[0]
            inverses.append(root.T @ root / ratio)
            for detail in equation.details:
                penalties.append(detail.penalties)
                # A hat that the sample all but missed may have more than its share of the rest.
                rows = ratio * (detail.information + one_row / 2)
                inverses.append(sparse.diags(1 / (rows + penalties[-1])))
        self._penalties = np.concatenate(penalties)
        self._preconditioner = sparse.block_diag(inverses, "csr")
        self._coefs = np.concatenate([equation.coefs for equation in fit.equations])
        self._best = self._tried = np.zeros(len(self._coefs))  # Both are changes to `_coefs`.
        self._descent: Floats | None = None
        self._directions: list[tuple[Floats, Floats]] = []

    def trial(self) -> Trial:
        """Where the next pass should sum the residuals."""
        return replace(self._start, cells=self._start.cells + self._cells(self._tried))

    def advance(self, sums: Floats) -> None:
        """Take in the trial's `residual_sums` over all the rows."""
        descent = self._to_cells.T @ sums.ravel() - self._penalties * (self._coefs + self._tried)
        if self._descent is not None:
            direction, product = self._tried - self._best, self._descent - descent
            for earlier, its_product in self._directions:
                share = (direction @ its_product) / (earlier @ its_product)
                direction, product = direction - share * earlier, product - share * its_product
            descent = self._descent
            if (curvature := direction @ product) > 0:
                self._directions.append((direction, product))
                length = direction @ descent / curvature
                self._best, descent = self._best + length * direction, descent - length * product
        self._descent = descent
        self._tried = self._best + _TRIAL_SHARE * (self._preconditioner @ descent)

    def result(self) -> AdditiveFunction:
        change, top, terms = self._unit * self._cells(self._best).T, 1, []
        for term in self._function.terms:
            own = change[top : (top := top + len(term.values) // change.shape[1])]
            errors = np.divide(term.std_errors, np.sqrt(self._ratio))
            values = own.ravel() + term.values
            terms.append(replace(term, values=values.tolist(), std_errors=errors.tolist()))
        intercepts = change[0] + self._function.intercepts
        return replace(self._function, intercepts=intercepts.tolist(), terms=terms)

    def _cells(self, coefs: Floats) -> Floats:
        return (self._to_cells @ coefs).reshape(self._start.cells.shape)


def _to_cells(fit: Backfitting, output: int) -> sparse.coo_array:
    """The linear map from one equation's coefficients to the intercept and the tables' cells."""
    entries, top = [(np.ones(1), np.zeros(1, int), np.zeros(1, int))], 1
    for components in components_of(fit).values():
        grids = finest_grids(components)
        for component in components:
            if component.output == output:
                own = _block(component, grids)
                entries.append((own.data, own.row + top, own.col + component.span.start))
        top += int(np.prod([grid.size for grid in grids]))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.coo_array((values, (rows, columns)), (top, len(fit.equations[output].coefs)))


def _block(component: Component, finer: list[KnotGrid]) -> sparse.coo_array:
    sides = []
    for grid, fine in zip(component.grids, finer, strict=True):
        above, slots = np.modf(grid.at_slots_of(fine))
        columns = np.concatenate([slots, slots + (above > 0)]).astype(int)
        places = np.tile(np.arange(fine.size), 2), columns
        sides.append(
            sparse.csr_array((np.append(1 - above, above), places), (fine.size, grid.size))
        )
    block = reduce(sparse.kron, sides)
    if (basis := component.basis) is not None:
        block = block @ np.array([basis.table(own).ravel() for own in np.eye(len(basis))]).T
    return sparse.coo_array(block)
