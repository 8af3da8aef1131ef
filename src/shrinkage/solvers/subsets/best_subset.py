"""Best subset: minimise the RSS over all subsets of a size, or a criterion over all subsets.

A local search finds good subsets, and branch and bound then proves them best or replaces them.
Both draw on one budget, which counts arithmetic rather than time, so that results repeat.
"""

from dataclasses import dataclass

from shrinkage.errors import LimitError
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.criteria import Criterion
from shrinkage.solvers.subsets.proof import prove
from shrinkage.solvers.subsets.records import Records
from shrinkage.solvers.subsets.splicing import MARGIN, descend, greedy_passes, improve
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.solvers.subsets.wide_terms import tableau_for

#: Roughly multiply-adds: a few seconds of one core.
BUDGET = 1e10
# The most work that is spent on proving the sizes that were not asked for.
_SPARE_WORK = 3e7
_MOST_GREEDY_WORK = 1e11


@dataclass(frozen=True, eq=False)
class Subsets:
    """Row k of `path` is the best model found with k terms beyond the forced ones.

    It ends early where no further term would raise the rank.

    Attributes:
        subsets: The terms of each row, forced ones included.
        best: The terms of the best model found by the criterion.
        proved: Whether what was asked for is proved optimal.
        all_proved: Whether every row is.
    """

    path: Path
    subsets: tuple[tuple[int, ...], ...]
    best: tuple[int, ...]
    proved: bool
    all_proved: bool


def search_subsets(
    gram: Gram,
    terms: Terms,
    max_size: int | None = None,
    goal: Criterion | int | None = None,
    budget: float = BUDGET,
) -> Subsets:
    """Search for the best subsets of at most `max_size` terms beyond the forced ones.

    Args:
        goal: What to prove: the best by a criterion, the best of one size, or of every size.
        budget: The work allowed. The greedy passes are made in any case.
    """
    by_criterion = isinstance(goal, Criterion)
    most = terms.n_free if max_size is None else min(max_size, terms.n_free)
    largest = min(most, gram.max_rank)
    if not by_criterion and largest**2 * len(terms.columns) > max(budget, _MOST_GREEDY_WORK):
        raise LimitError(
            f"Subsets of every size up to {largest:,} among {len(terms.columns):,} columns would "
            "take too long. Pass a smaller max_size or size, or a larger budget."
        )
    model = tableau_for(gram, terms)
    criterion = goal if isinstance(goal, Criterion) else terms.criterion(gram, "bic")
    records = Records(model, criterion, most)
    while True:
        known = len(records)
        greedy_passes(model, records, by_criterion)
        if by_criterion and terms.has_groups:
            descend(model, records)
        improve(model, records, budget)
        crowded = known < len(records) <= min(records.best_size + MARGIN, largest)
        if not (by_criterion and crowded):
            break
    every = range(len(records))
    sizes = every[: goal + 1][-1:] if isinstance(goal, int) else None if by_criterion else every
    proved = all_proved = prove(model, records, sizes, budget - model.work)
    if proved and goal is not None:
        all_proved = prove(model, records, every, min(budget - model.work, _SPARE_WORK))
    *subsets, best = records.subsets()
    return Subsets(records.path(), tuple(subsets), best, proved, all_proved)
