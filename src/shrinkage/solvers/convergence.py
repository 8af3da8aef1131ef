"""What accuracy a fit is promised, and how a miss is reported."""

import warnings

import numpy as np

from shrinkage.arrays import Mask
from shrinkage.errors import ConvergenceWarning
from shrinkage.results import Path

EXACT_TOLERANCE = 1e-9
# For sparse data with at least this many active columns, which go to coordinate descent.
DESCENT_TOLERANCE, DESCENT_COLUMNS = 1e-7, 1000
MAX_ITER = 10_000


def default_tolerance(n_active: int) -> float:
    """For coordinate descent. The margin allows for columns that leave on the way."""
    return DESCENT_TOLERANCE if n_active > 1.2 * DESCENT_COLUMNS else EXACT_TOLERANCE


def misses(path: Path, tol: float | None) -> Mask:
    """Which steps have a gap above their tolerance."""
    missed = ~(path.gaps <= (tol or EXACT_TOLERANCE))
    if missed.any() and not tol:
        missed &= ~((path.gaps <= DESCENT_TOLERANCE) & (path.n_nonzero >= DESCENT_COLUMNS))
    return missed


def missed_gap(path: Path, tol: float | None) -> float:
    """The largest gap among the steps that miss their tolerance; zero if none does."""
    return float(path.gaps.max(where=misses(path, tol), initial=0.0))


def warn_if_missed(gap: float) -> None:
    if gap != 0:
        warnings.warn(
            f"The fit stopped at a gap of {gap:.1e}, above its tolerance. That is the relative "
            "duality gap or, for MCP and SCAD, the distance from a stationary point. If columns "
            "are all but collinear, as high powers of one variable are, drop some or centre that "
            "variable. On arrays, also try a larger max_iter, alpha or tol.",
            ConvergenceWarning,
            stacklevel=4,
        )


def objective_gap(solution: Path) -> float:
    """The gap of a one-step path in the objective's own units: scikit-learn's `dual_gap_`."""
    return solution.gaps[0] * np.sum(solution.null_rss) / 2 / solution.weight
