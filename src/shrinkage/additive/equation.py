"""One linear predictor while it is being fitted: a smooth block, and details beside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shrinkage.additive.bases import TermBasis
from shrinkage.additive.detail import DetailBlock
from shrinkage.additive.features import KnotGrid
from shrinkage.additive.smooth import SmoothBlock
from shrinkage.additive.terms import interpolate
from shrinkage.additive.working import Working
from shrinkage.arrays import Floats

_LEAST_DETAIL_DF = 0.3
_HALVINGS = 6


class _Point(NamedTuple):
    coefs: list[Floats]  # of each block
    fitted: Floats
    blocks: list[object]  # the bases and the details


class Equation:
    def __init__(self, smooth: SmoothBlock) -> None:
        self.smooth = smooth
        self.details: list[DetailBlock] = []
        self._earlier: list[_Point] = []

    @property
    def df(self) -> float:
        return float(1 + self.smooth.df.sum() + sum(detail.df for detail in self.details))

    @property
    def coefs(self) -> Floats:
        """The smooth block's, then each detail's."""
        return np.concatenate([block.coefs for block in self._blocks])

    @property
    def penalty(self) -> float:
        return float(
            self.smooth.penalty + sum(own.penalties @ own.coefs**2 for own in self.details)
        )

    @property
    def keys(self) -> list[tuple[int, ...]]:
        """Of each basis and each detail."""
        return [*(basis.key for basis in self.smooth.bases), *(own.key for own in self.details)]

    def sweep(self, working: Working, learns: bool, residuals: Callable[[], Floats]) -> float:
        """A step in each block, and in its prior variances if it `learns`.

        `residuals` gives the loss's own at the present fit. Returns the weighted squared change.
        """
        start = _Point(
            [block.coefs for block in self._blocks],
            working.fitted.copy(),
            [*self.smooth.bases, *self.details],
        )
        self.smooth.step(working, learns)
        for detail in self.details:
            detail.step(working, learns)
        if self.details:
            same = [own for own in self._earlier[-1:] if own.blocks == start.blocks]
            self._earlier = [*same, start]
            self._extrapolate(self._earlier[0], working)
        # The weights hold only nearby. Halve a sweep along which the loss curved twice as much.
        for _ in range(_HALVINGS * (working.longest_step < np.inf)):
            change = working.fitted - start.fitted
            if change @ (working.residuals - residuals()) <= change @ (working.weights * change):
                break
            self._move_along(start, -0.5, working)
        return float((working.fitted - start.fitted) ** 2 @ working.weights)

    def prune(self, working: Working, is_final: bool) -> None:
        self.smooth.prune(working, is_final)
        for detail in self.details:
            if detail.df < _LEAST_DETAIL_DF:
                self.remove(detail, working)

    def remove(self, detail: DetailBlock, working: Working) -> None:
        detail.rows.move(-detail.coefs, working)
        self.details = [other for other in self.details if other is not detail]

    def main_effects(self, grids: dict[int, KnotGrid]) -> dict[int, Floats]:
        """Of the features with these numbers, on these grids. A number's details are left out."""
        smooth = self.smooth
        parts: list[tuple[TermBasis | DetailBlock, Floats]] = [
            (basis, smooth.coefs[span] @ basis.factors[0])
            for basis, span in zip(smooth.bases, smooth.spans, strict=True)
        ]
        parts += [(own, own.coefs) for own in self.details if own.grids[0].axis.is_levels]
        effects = {number: np.zeros(grid.size) for number, grid in grids.items()}
        for part, values in parts:
            if len(part.key) == 1 and (number := part.key[0]) in grids:
                places = part.grids[0].at_slots_of(grids[number])
                effects[number] += interpolate(values[:, None], [places])[:, 0]
        return {number: grids[number].centred(effect) for number, effect in effects.items()}

    @property
    def _blocks(self) -> list[SmoothBlock | DetailBlock]:
        return [self.smooth, *self.details]

    def _extrapolate(self, earlier: _Point, working: Working) -> None:
        """Search along the line from two sweeps ago. Blocks that overlap would zigzag otherwise."""
        change = working.fitted - earlier.fitted
        slope, curvature = change @ working.residuals, change @ (working.weights * change)
        for block, coefs in zip(self._blocks, earlier.coefs, strict=True):
            moved = block.coefs - coefs
            slope -= (block.penalties * moved) @ block.coefs
            curvature += block.penalties @ moved**2
        if curvature > 0 and (longest := np.abs(change).max()) > 0:
            length = float(np.clip(slope / curvature, -1, min(5, working.longest_step / longest)))
            self._move_along(earlier, length, working)

    def _move_along(self, earlier: _Point, length: float, working: Working) -> None:
        """Go on by `length` times the way from an earlier point to the present one."""
        for block, coefs in zip(self._blocks, earlier.coefs, strict=True):
            block.coefs = block.coefs + length * (block.coefs - coefs)
        working.move(length * (working.fitted - earlier.fitted))
