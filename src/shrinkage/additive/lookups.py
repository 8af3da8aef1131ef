"""Turn a finished fit into lookup tables: one for each term, in the target's own units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from shrinkage.additive.backfitting import Backfitting
from shrinkage.additive.bases import TermBasis
from shrinkage.additive.detail import HatRows
from shrinkage.additive.features import KnotGrid
from shrinkage.additive.search import Key
from shrinkage.additive.terms import AdditiveFunction, AdditiveTerm, interpolate
from shrinkage.arrays import Floats


@dataclass(frozen=True, eq=False)
class Component:
    """What one basis or detail adds to a term, in the equation numbered `output`.

    `span` is the place of its coefficients among the equation's. `basis` is None for a detail.
    """

    output: int
    basis: TermBasis | None
    grids: tuple[KnotGrid, ...]
    span: slice
    df: float


def components_of(fit: Backfitting) -> dict[Key, list[Component]]:
    """By term."""
    found: dict[Key, list[Component]] = defaultdict(list)
    for k, equation in enumerate(fit.equations):
        smooth, top = equation.smooth, len(equation.smooth.coefs)
        for basis, span, df in zip(smooth.bases, smooth.spans, smooth.df, strict=True):
            found[basis.key].append(Component(k, basis, basis.grids, span, df))
        for detail in equation.details:
            span = slice(top, top := top + len(detail.coefs))
            found[detail.key].append(Component(k, None, detail.grids, span, detail.df))
    return found


def finest_grids(components: Sequence[Component]) -> list[KnotGrid]:
    sides = zip(*(component.grids for component in components), strict=True)
    return [max(side, key=lambda grid: grid.size) for side in sides]


def lookups_of(fit: Backfitting, with_errors: bool = True) -> AdditiveFunction:
    """The terms are in the order of `components_of`, and stop at the ends of the data."""
    components = components_of(fit)
    grids = {key: finest_grids(own) for key, own in components.items()}
    variances = _variances(fit, grids) if with_errors else {}
    coefs = [equation.coefs for equation in fit.equations]
    intercepts, terms = np.array([own[0] for own in coefs]), []
    origin, unit = fit.loss.linear_scale
    for key, parts in components.items():
        table = np.zeros((*(grid.size for grid in grids[key]), len(intercepts)))
        for part in parts:
            own = coefs[part.output][part.span]
            own = part.basis.table(own) if part.basis else own
            own = own.reshape([grid.size for grid in part.grids])
            table[..., part.output] += _refined(own, part.grids, grids[key])
        if len(intercepts) > 1:  # Adding the same to every class changes no probability.
            table -= table.mean(axis=-1, keepdims=True)
        on_rows = _on_rows(table, grids[key])
        means = on_rows @ fit.weights / fit.weights.sum()
        spread = (on_rows - means[:, None]) ** 2 @ fit.weights / fit.weights.sum()
        intercepts += means
        table -= means
        for side, grid in enumerate(grids[key]):
            if not grid.shares[-1]:  # An unseen level or a missing number gets the average.
                np.moveaxis(table, side, 0)[-1] = 0
        kinds = {part.basis.kind if part.basis else None for part in parts} - {"missing"}
        axes = [replace(grid.axis, shares=tuple(rounded(grid.shares, 4))) for grid in grids[key]]
        terms.append(
            AdditiveTerm(
                tuple(axes),
                (unit * table).ravel().tolist(),
                (unit * np.sqrt(variances.get(key, []))).ravel().tolist(),
                float(unit * np.sqrt(spread.mean())),
                float(sum(part.df for part in parts)),
                kinds == {"line"} and not axes[0].is_levels,
            )
        )
    intercepts = origin + unit * intercepts
    return AdditiveFunction(intercepts.tolist(), terms, None, fit.loss.power is not None)


def rounded(values: Floats, digits: int) -> list[float]:
    """Flattened, and to this many digits of the largest, which halves the size of a model file."""
    largest = np.abs(values).max(initial=0.0)
    if not 1e-200 < largest < 1e200:
        return values.ravel().tolist()
    return (values.round(digits - 1 - int(np.floor(np.log10(largest)))) + 0.0).ravel().tolist()


def _refined(table: Floats, grids: Sequence[KnotGrid], finer: Sequence[KnotGrid]) -> Floats:
    """The same function on finer grids."""
    for side, (grid, fine) in enumerate(zip(grids, finer, strict=True)):
        if grid is not fine:
            turned = np.moveaxis(table, side, 0)
            values = interpolate(turned.reshape(grid.size, -1), [grid.at_slots_of(fine)])
            table = np.moveaxis(values.reshape(fine.size, *turned.shape[1:]), 0, side)
    return table


def _on_rows(table: Floats, grids: Sequence[KnotGrid]) -> Floats:
    rows = HatRows([grid.positions for grid in grids], [grid.size for grid in grids])
    values = np.zeros((table.shape[-1], len(grids[0].positions)))
    for k, fitted in enumerate(values):
        rows.add(table[..., k].flatten(), fitted)
    return values


def _variances(fit: Backfitting, grids: dict[Key, list[KnotGrid]]) -> dict[Key, Floats]:
    """The posterior variance at each slot of the single features. Details count as independent."""
    variances: dict[Key, Floats] = {
        key: np.zeros((own[0].size, len(fit.equations)))
        for key, own in grids.items()
        if len(key) == 1
    }
    for k, equation in enumerate(fit.equations):
        smooth, dispersion = equation.smooth, fit.working(k).dispersion
        root = smooth.inverse_root(smooth.penalties)[0]
        for key, total in variances.items():
            own = [
                pair for pair in zip(smooth.bases, smooth.spans, strict=True) if pair[0].key == key
            ]
            if own:
                draws = sum(root[:, span] @ basis.factors[0] for basis, span in own)
                at_knots = dispersion * np.square(draws).sum(axis=0)
                total[:, k] += _refined(at_knots, own[0][0].grids, grids[key])
        for detail in equation.details:
            if detail.key in variances:
                at_knots = dispersion / (detail.information + detail.penalties)
                variances[detail.key][:, k] += _refined(at_knots, detail.grids, grids[detail.key])
    return variances
