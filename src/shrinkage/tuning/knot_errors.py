"""A fold's held-out error all along a least-angle path, from one walk.

The coefficients are linear in alpha between knots. So the error is a parabola there, which its
values at the two knots and halfway between them determine.
"""

from dataclasses import replace

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Fold
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap


class KnotErrors:
    """It keeps no coefficients, so that many folds take little memory."""

    def __init__(self, fold: Fold, knots: Path) -> None:
        self.alphas, self.weight = knots.alphas, fold.weight
        self.missed_gap = missed_gap(knots, None)
        before = knots.take(np.maximum(np.arange(len(knots)) - 1, 0))
        halfway = replace(
            knots,
            values=(knots.values + before.values) / 2,
            intercepts=(knots.intercepts + before.intercepts) / 2,
        )
        self._at_knots, self._halfway = (
            fold.deviance(path) / (self.weight or np.nan) for path in (knots, halfway)
        )

    def at(self, alphas: Floats) -> Floats:
        """The mean squared errors. Beyond either end of the path its model stays as it is."""
        places = np.interp(-alphas, -self.alphas, np.arange(len(self.alphas)))
        after = np.ceil(places).astype(int)
        back, first, last = after - places, self._at_knots[after - 1], self._at_knots[after]
        bulge = self._halfway[after] - (first + last) / 2
        return last + back * (first - last) + 4 * back * (1 - back) * bulge
