"""What an inner solver is asked for."""

from dataclasses import dataclass

from shrinkage.arrays import Floats
from shrinkage.kernels.optimality import ColumnPenalties


@dataclass(frozen=True, eq=False)
class Task:
    """The solver returns coefficients (alphas, columns) and the rounds that each took."""

    penalties: ColumnPenalties
    alphas: Floats
    start: Floats  # a feasible point
    yy: float
    max_iter: int
