"""Good subsets of every size, without a proof: greedy passes, then swaps and splices.

Forward and backward selection set the first records, and a local search starts from each.

Among many terms that search runs on a pool of the likely ones. Each record that it changes is
then priced against all the terms, which gives the next pool, until no swap helps at any size.
"""

from collections.abc import Callable

import numpy as np

from shrinkage.arrays import Ints
from shrinkage.choose import strategy
from shrinkage.kernels.subsets.splices import OVERSHOOT, Book, nearest, splice
from shrinkage.solvers.screening import largest
from shrinkage.solvers.subsets.records import BEST, Records
from shrinkage.solvers.subsets.stepwise import Stepwise
from shrinkage.solvers.subsets.tableau import Tableau
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.threads import check_stop, stop_flag

# A pool takes fewer terms for each record where it would grow past this many columns.
_POOL = 1500
# With this many terms or fewer, greedy passes over all sizes cost next to nothing.
FEW_TERMS = 100
# A search by criterion covers at least this many sizes past its choice.
MARGIN = 10


def greedy_passes(model: Tableau, records: Records, by_criterion: bool) -> None:
    """Among many terms, a search by criterion ends well past the criterion's last improvement."""
    few, most = len(model.terms) <= FEW_TERMS, records.book.max_size
    to_full = few and not model.terms.saturate(model.gram)
    model.move_to(records.book.members[len(records) - 1])
    while (to_full or model.size < most) and (term := model.best_addition()) >= 0:
        if model.size + 2 == len(records.book.losses):
            records.resize(min(2 * model.size + 64, most + 1))
        _move_and_record(model, records, term)
        if by_criterion and not few and model.size > 2 * records.best_size + 2 * MARGIN:
            break
    records.resize(len(records))
    while few and _move_and_record(model, records, model.best_removal()):
        pass


def improve(model: Tableau, records: Records, budget: float) -> None:
    """Search from every record until none changes, or the model's work reaches `budget`."""
    book, terms = records.book, model.terms
    if model.work >= budget:
        return
    if len(terms if model.dense else terms.columns) <= strategy().pool_from:
        _splice(model, terms, book, budget)
        return
    # Most of the greedy records are about to fall, so pricing their swaps would be wasted.
    pricings, swaps_priced = [model.best_addition], False
    while book.fresh.any() and model.work < budget:
        pool, before = _pool(model, book, pricings, budget), book.losses.copy()
        with records.among(pool) as part:
            _splice(model, terms.take(pool), part, budget)
        book.fresh[:BEST] = (book.losses < before)[:BEST] if swaps_priced else True
        pricings, swaps_priced = [model.best_swap] + [model.best_addition] * terms.has_groups, True


def _pool(model: Tableau, book: Book, pricings: list[Callable[[], int]], budget: float) -> Ints:
    """The records' terms, and those that come nearest to improving the newly changed records."""
    pooled, left = np.asarray(book.members.any(axis=0)), book.fresh.copy()
    model.fetch(np.flatnonzero(book.members[left].any(axis=0).take(model.terms.owners)))
    room = _POOL / (model.terms.widths.mean() * len(pricings) * left.sum())
    count = int(np.clip(room, 1, strategy().pooled_per_size))
    while (size := nearest(left, model.size)) >= 0 and model.work < budget:
        left[size] = False
        model.move_to(book.members[size])
        for price in pricings:
            price()
            pooled[largest(model.falls, count, -np.inf)] = True
    return np.flatnonzero(pooled)


def _splice(model: Tableau, terms: Terms, book: Book, budget: float) -> None:
    """Search among the given terms, and charge the work to `model`."""
    small = Tableau(model.gram, terms, dense=True)
    small.spend(len(small.rows) ** 2 * (1 if model.dense else model.gram.n_rows / 8))
    small.reserve(book.dfs[0] + (len(book.losses) + OVERSHOOT) * terms.widths.max())
    splice(small.state, book, small.rows, terms.owners, budget - model.work, stop_flag())
    check_stop()
    model.spend(small.work)


def descend(model: Tableau, records: Records) -> None:
    """Run stepwise from the criterion's best subset, which with groups may be no size's best."""
    model.move_to(records.book.members[BEST])
    for term, _ in Stepwise(max_size=records.book.max_size).descent(model, records.criterion):
        _move_and_record(model, records, term)


def _move_and_record(model: Tableau, records: Records, term: int) -> bool:
    if term >= 0:
        model.move(term)
        records.offer(model)
    return term >= 0
