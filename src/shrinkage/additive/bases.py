"""The smooth part of each term: a few functions whose coefficients share one prior variance.

A number has a straight line, and cosines whose prior deviations fall as k^−1.5, so that a curve is
smooth unless the data insist. Levels have an indicator each, so rare ones shrink the most. A pair
has products of its two features' functions. Each function is scaled by its prior deviation.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shrinkage.additive.features import Feature, KnotGrid, unit_range
from shrinkage.arrays import Floats, Ints

_DECAY = 1.5
_CURVE_KNOTS, _TREND_KNOTS = 33, 129
_PAIR_FUNCTIONS = 3
_PAIR_LEVELS = 8


@dataclass(frozen=True, eq=False)
class TermBasis:
    """Functions of the features numbered in `key`. For a pair, the kth is a product of two kths.

    `factors` holds (functions, slots) on each of the grids.
    """

    kind: Literal["line", "missing", "curve", "levels", "pair"]
    key: tuple[int, ...]
    grids: tuple[KnotGrid, ...]
    factors: tuple[Floats, ...]
    is_kept: bool = False

    def __len__(self) -> int:
        return len(self.factors[0])

    def table(self, coefs: Floats) -> Floats:
        """The sum of the functions times their coefficients, at each slot of the grids."""
        first, *second = self.factors
        return (first.T * coefs) @ second[0] if second else coefs @ first

    def write_rows(self, out: Floats) -> None:
        out[:] = self.grids[0].on_rows(self.factors[0])
        if len(self.grids) > 1:
            out *= self.grids[1].on_rows(self.factors[1])


def main_bases(number: int, feature: Feature, n_cosines: int) -> list[TermBasis]:
    """Those of one feature alone."""
    n_knots = len(feature) if feature.is_levels else _CURVE_KNOTS
    if feature.part == "trend":
        # Left to a detail, a trend's quick turns could not be told from the season.
        n_knots, n_cosines = _TREND_KNOTS, 6 * n_cosines
    grid = feature.grid(n_knots)
    found: dict[Literal["line", "missing", "curve", "levels"], Floats] = {}
    if len(feature) == 2:
        found["line"] = _centred_numbers(grid, np.array([[-1.0, 1.0]]))
    elif feature.is_levels:
        found["levels"] = _indicators(grid, np.arange(len(feature)))
    elif len(feature) > 2:
        if not feature.period:
            found["line"] = _line(grid)
        if n_cosines and not feature.variable.is_straight:
            found["curve"] = _cosines(feature, grid, n_cosines)
    if feature.counts[-1] and feature.part in (None, "trend"):
        found["missing"] = 2 * _indicators(grid, np.array([len(grid.kept)]))
    variable = feature.variable
    kept = {"line": variable.is_kept, "levels": variable.is_kept, "curve": variable.is_curved}
    return [
        TermBasis(kind, (number,), (grid,), (own,), kept.get(kind, False))
        for kind, own in found.items()
    ]


def pair_functions(feature: Feature, grid: KnotGrid, effect: Floats) -> Floats:
    """One side of a pair's products.

    The first is the feature's own fitted `effect`. Often one column only stretches the effect of
    another, and then a single product does, however many levels or bends that has.
    """
    if len(feature) == 2:
        return _centred_numbers(grid, np.array([[-1.0, 1.0]]))
    if feature.is_levels:
        functions = _indicators(grid, np.argsort(-grid.shares[:-1], kind="stable")[:_PAIR_LEVELS])
    elif feature.variable.is_straight:
        return _line(grid)
    else:
        functions = _cosines(feature, grid, _PAIR_FUNCTIONS)
    deviation = np.sqrt(effect**2 @ grid.shares)
    return np.vstack([effect / deviation, functions]) if deviation > 1e-6 else functions


def _line(grid: KnotGrid) -> Floats:
    line = _centred_numbers(grid, unit_range(grid.knots)[None])
    return line / np.sqrt(line**2 @ grid.shares)


def _indicators(grid: KnotGrid, slots: Ints) -> Floats:
    return grid.centred(np.equal.outer(slots, np.arange(grid.size)).astype(float))


def _cosines(feature: Feature, grid: KnotGrid, count: int) -> Floats:
    """Over a year or a day they come in pairs, a quarter of a wave apart, and the ends meet."""
    order = np.arange(1.0, min(count + 1, len(grid.kept)))[:, None]
    if feature.period:
        phase, order = np.pi / 2 * (order % 2), (order + 1) // 2
        angles = 2 * np.pi * order * grid.knots / feature.period + phase
    else:
        angles = np.pi * order * feature.scale[grid.kept]
    return _centred_numbers(grid, np.sqrt(2) * np.cos(angles) / order**_DECAY)


def _centred_numbers(grid: KnotGrid, at_knots: Floats) -> Floats:
    """Centred over the rows that have a value. The others get zero."""
    shares, functions = grid.shares[:-1], np.zeros((len(at_knots), grid.size))
    functions[:, :-1] = at_knots - (at_knots @ shares / shares.sum())[:, None]
    return functions
