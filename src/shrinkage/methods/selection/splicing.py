"""Good subsets of every size, without a proof: greedy passes, then swaps and splices.

Forward and backward selection set the first records. From each record the search then makes the
best single swap while there is one, and splices: it adds the most useful few terms and removes the
least useful as many, and the reverse. Every model on the way may set a record of its own size,
from which the search starts again.

Among many terms that search runs on a pool of the likely ones. Its records are then tried against
all the terms, and those that come close join the pool, until no swap helps at any size.
"""

import numpy as np

from shrinkage.arrays import Ints, Mask
from shrinkage.kernels.branch_and_bound import TIE
from shrinkage.methods.selection.records import Records
from shrinkage.methods.selection.stepwise import Stepwise
from shrinkage.methods.selection.tableau import Tableau, largest

_SPLICE = 2
_REPLACED, _STRIDE = 8, 2
_POOLED_PER_SIZE = 60
_POOL_FROM, _LARGEST_POOL = 400, 1500
# With this many terms or fewer, greedy passes over all sizes cost next to nothing.
FEW_TERMS = 100


def greedy_passes(model: Tableau, records: Records, by_criterion: bool) -> None:
    """Among many terms, a search by criterion ends well past the criterion's last improvement."""
    few = len(model.terms) <= FEW_TERMS
    to_full = few and not model.terms.saturate(model.gram)
    forced = len(model.members)
    while (to_full or model.size < records.max_size) and _add(model, records):
        if by_criterion and not few and model.size > 2 * (len(records.best.terms) - forced) + 20:
            break
    while few and _remove(model, records):
        pass


def improve(model: Tableau, records: Records, budget: float) -> None:
    """Search from every record until none changes, or the model's work reaches `budget`."""
    if len(model.terms) <= _POOL_FROM:
        _search(model, records, budget)
        return
    pooled, unsearched = model.terms.forced.copy(), set()
    while model.work < budget:
        while records.fresh and model.work < budget:
            size = _nearest(model, records)
            model.move_to(records.by_size[size].terms)
            _swap_out(model, records, budget)
            records.fresh.discard(size)
            unsearched.add(size)
            terms, losses, _ = model.additions()
            if pooled.sum() < _LARGEST_POOL:
                pooled[terms[largest(-losses, _POOLED_PER_SIZE)]] = True
        if not unsearched:
            return
        pooled[[term for fit in records.by_size for term in fit.terms]] = True
        _search_pool(model, records, np.flatnonzero(pooled), unsearched, budget)
        unsearched = set()


def _search_pool(
    model: Tableau, records: Records, pool: Ints, sizes: set[int], budget: float
) -> None:
    small = Tableau(model.gram, model.terms.take(pool), dense=True)
    small.work = model.work + len(pool) ** 2 * min(model.gram.n_rows, len(pool)) / 8
    found = Records(small, records.criterion, len(records.by_size) - 1)
    for fit in records.by_size:
        small.move_to(np.searchsorted(pool, fit.terms).tolist())
        found.offer(small)
    found.fresh = set(sizes)
    _search(small, found, budget)
    # Swaps cannot leave a set of terms that are only good together. Barring them can.
    for size in sorted(sizes):
        if size % _STRIDE == 0 and size > _SPLICE and small.work < budget:
            _replace_weakest(small, found, size, budget)
    _search(small, found, budget)
    model.work = small.work
    pairs = zip([*found.by_size, found.best], [*records.by_size, records.best], strict=True)
    subsets = [(pool[list(new.terms)].tolist(), list(old.terms)) for new, old in pairs]
    changed = [new for new, old in subsets if new != old]
    model.fetch(model.terms.positions(term for subset in changed for term in subset))
    for subset in changed:
        model.move_to(subset)
        records.offer(model)


def _search(model: Tableau, records: Records, budget: float) -> None:
    most = len(records.by_size) - 1
    while records.fresh and model.work < budget:
        size = _nearest(model, records)
        records.fresh.remove(size)
        if 1 < size <= most and records.by_size[size].loss > records.floor:
            model.move_to(records.by_size[size].terms)
            _swap_out(model, records, budget)
            records.fresh.discard(size)
            for _ in range(sum(_add(model, records) for _ in range(_SPLICE))):
                _remove(model, records)
            for _ in range(sum(_remove(model, records) for _ in range(_SPLICE))):
                _add(model, records)


def _replace_weakest(model: Tableau, records: Records, size: int, budget: float) -> None:
    model.move_to(records.by_size[size].terms)
    barred = model.inside.copy()
    for _ in range(sum(_remove(model, records) for _ in range(min(_REPLACED, size // 2)))):
        _add(model, records, barred)
    _swap_out(model, records, budget)


def _nearest(model: Tableau, records: Records) -> int:
    return min(records.fresh, key=lambda size: (abs(size - model.size), size))


def descend(model: Tableau, records: Records) -> None:
    """Step from the criterion's record. Among groups its best need not be the best of its size."""
    model.move_to(records.best.terms)
    for term, _ in Stepwise(max_size=records.max_size).descent(model, records.criterion):
        (model.remove if model.inside[term] else model.add)(term)
        records.offer(model)


def _add(model: Tableau, records: Records, barred: Mask | None = None) -> bool:
    terms, losses, _ = model.additions()
    if barred is not None:
        terms, losses = terms[~barred[terms]], losses[~barred[terms]]
    if len(terms):
        model.add(int(terms[losses.argmin()]))
        records.offer(model)
    return len(terms) > 0


def _remove(model: Tableau, records: Records) -> bool:
    terms, losses, _ = model.removals()
    if len(terms):
        model.remove(int(terms[losses.argmin()]))
        records.offer(model)
    return len(terms) > 0


def _swap_out(model: Tableau, records: Records, budget: float) -> None:
    """Make the best single swap for as long as there is one."""
    before = np.inf
    while records.floor < model.loss < before * (1 - TIE) and model.work < budget:
        falls, before = model.swaps(), model.loss
        if falls.max() > 100 * TIE * before + records.floor:
            model.add(int(falls.argmax()))
            records.offer(model)
            _remove(model, records)
