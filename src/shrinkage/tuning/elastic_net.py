"""Tune the elastic net and ridge. Both fronts call these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Gram
from shrinkage.solvers.elastic_net import ElasticNetSolver, alpha_grid
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.ridge import ridge_grid
from shrinkage.tuning.cross_validation import Curve, cross_validate
from shrinkage.tuning.grid import lengthened, search_grid


@dataclass(frozen=True, eq=False)
class Search:
    """The falling alphas that were tried for one penalty, and their held-out errors."""

    penalty: Penalty
    alphas: Floats
    curve: Curve

    def alpha(self, rule: str = "min") -> float:
        return float(self.alphas[self.curve.choose(rule)])


def tune_elastic_net(
    folds: Splits,
    solver: ElasticNetSolver,
    l1_ratios: Sequence[float],
    alphas: Floats | int = 100,
    eps: float = 1e-3,
    extend: bool = True,
) -> list[Search]:
    """One search for each L1 share, all equally long. `solver` holds all the training rows.

    Args:
        alphas: Falling alphas, or how many to spread from the largest down to `eps` of it.
        extend: Whether the grid, if log-spaced, grows while its optimum may lie below it.
    """

    def score(penalty: Penalty, grid: Floats) -> Curve:
        return cross_validate(
            folds, lambda gram: replace(solver, gram=gram, penalty=penalty).path(grid), solver.tol
        )

    searches = []
    for l1_ratio in l1_ratios:
        penalty = replace(solver.penalty, l1_ratio=float(l1_ratio))
        grid = alpha_grid(solver.gram, penalty, alphas, eps) if isinstance(alphas, int) else alphas
        reach = partial(alpha_that_admits_all, solver.gram, penalty)
        searches.append(Search(penalty, *search_grid(partial(score, penalty), grid, reach, extend)))
    longest = max(len(search.alphas) for search in searches)
    return [
        Search(s.penalty, *lengthened(partial(score, s.penalty), s.alphas, s.curve, longest))
        for s in searches
    ]


def tune_ridge(
    gram: Gram, penalty: Penalty, score: Callable[[Floats], Curve], alphas: Floats | None = None
) -> Search:
    """Score the given falling alphas, or a grid that covers the data's scales."""
    if alphas is None:
        return Search(penalty, *search_grid(score, ridge_grid(gram, penalty)))
    return Search(penalty, alphas, score(alphas))


def best_search(searches: Sequence[Search]) -> Search:
    return min(searches, key=lambda search: search.curve.mean.min())


def alpha_that_admits_all(gram: Gram, penalty: Penalty, error: float) -> float:
    """An alpha at which the penalty hides no column that could matter beside this error.

    A grid scaled to the strongest column can end long before a small-scale column may enter, and
    the curve gives no sign of it.
    """
    penalties, detectable = penalty.per_column(gram), detectable_effect(gram, error)
    with np.errstate(divide="ignore"):
        return float(min(detectable / penalties.l1.max(), 1 / penalties.l2.max(), 1e300))


def detectable_effect(gram: Gram, error: float) -> float:
    """The least coefficient of Z that stands out from this error, and gains a thousandth of it."""
    return np.sqrt(error) * max(gram.weight**-0.5, 0.03)
