"""Good subsets of every size, without a proof: greedy passes, then swaps and splices.

Forward and backward selection set the first records. From each record the search then makes the
best single swap while there is one, and splices: it adds the most useful few terms and removes the
least useful as many, and the reverse. Every model on the way may set a record of its own size,
from which the search starts again.
"""

from shrinkage.kernels.branch_and_bound import TIE
from shrinkage.methods.selection.records import Records
from shrinkage.methods.selection.stepwise import Stepwise
from shrinkage.methods.selection.tableau import Tableau

_SPLICE = 2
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
    largest = len(records.by_size) - 1
    while records.fresh and model.work < budget:
        size = min(records.fresh, key=lambda size: (abs(size - model.size), size))
        if 1 < size <= largest and records.by_size[size].loss > records.floor:
            model.move_to(records.by_size[size].terms)
            while model.work < budget and _swap(model, records):
                pass
            records.fresh.remove(size)
            for there, back in ((_add, _remove), (_remove, _add)):
                for _ in range(sum(there(model, records) for _ in range(_SPLICE))):
                    back(model, records)
        else:
            records.fresh.remove(size)


def descend(model: Tableau, records: Records) -> None:
    """Step from the criterion's record. Among groups its best need not be the best of its size."""
    model.move_to(records.best.terms)
    for term, _ in Stepwise(max_size=records.max_size).descent(model, records.criterion):
        (model.remove if model.inside[term] else model.add)(term)
        records.offer(model)


def _add(model: Tableau, records: Records) -> bool:
    terms, losses, _ = model.additions()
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


def _swap(model: Tableau, records: Records) -> bool:
    falls, before = model.swaps(), model.loss
    if before <= records.floor or falls.max() <= 100 * TIE * before + records.floor:
        return False
    model.add(int(falls.argmax()))
    records.offer(model)
    return _remove(model, records) and model.loss < before * (1 - TIE)
