"""Choose a knot of a least-angle path by an information criterion."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.problem import factorable_side
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.lars import LarsSolver
from shrinkage.solvers.linalg.qr import qr_factor

_FIRST_SIZE = 500


@dataclass(frozen=True, eq=False)
class ScoredKnots:
    """`variance` is the noise variance in the scores; None where they use log RSS instead."""

    knots: Path
    scores: Floats
    criterion: Criterion
    variance: float | None


def score_knots(
    solver: LarsSolver, name: str, variance: float | None = None, max_steps: int | None = None
) -> ScoredKnots:
    """Score the knots by "aic", "bic" or "ebic". The non-zeros are the degrees of freedom.

    AIC and BIC use the Gaussian likelihood at `variance`, by default that of the full model (Zou,
    Hastie and Tibshirani, 2007). Where there is none, each knot's own RSS/n stands in for it.
    """
    gram = solver.gram
    criterion, n, p = Criterion.of(gram, name), gram.n_rows, gram.n_columns
    room = n - gram.scaling.center
    whole = factorable_side(gram) == "columns" and p < room
    if name == "ebic":
        variance = None

    def scored(knots: Path) -> ScoredKnots:
        if variance is None:
            return ScoredKnots(knots, criterion.score(knots.rss, knots.n_nonzero), criterion, None)
        fit = (
            n * np.log(2 * np.pi * variance) + np.maximum(knots.rss, criterion.least_rss) / variance
        )
        charge = (2.0 if name == "aic" else np.log(n)) * knots.n_nonzero
        return ScoredKnots(knots, fit + charge, criterion, variance)

    if whole:
        knots = solver.knots(max_size=room)
        if variance is None and name != "ebic":
            rank = len(qr_factor(gram, np.arange(p), from_rows=False).kept)
            variance = max(float(knots.rss[-1]), criterion.least_rss) / (room - rank)
        return scored(knots.take(slice(None if max_steps is None else max_steps + 1)))
    # A long path is costly, so it grows only while the best knot lies in its second half.
    size = _FIRST_SIZE
    while True:
        result = scored(solver.knots(max_size=min(size, room), max_steps=max_steps))
        if size >= room or 2 * result.knots.n_nonzero[result.scores.argmin()] <= size:
            return result
        size *= 2
