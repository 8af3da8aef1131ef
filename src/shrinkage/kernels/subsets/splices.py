"""A local search for the best subset of each size, over a tableau with all its rows of G at hand.

From each record it makes the best single swap while there is one, and then splices: it adds the
most useful few terms and removes the least useful as many, and the reverse. Every model on the way
may set a record of its own size, from which the search starts again.
"""

from typing import NamedTuple

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.vectors import dot
from shrinkage.kernels.subsets.branch_and_bound import TIE
from shrinkage.kernels.subsets.prices import (
    first_largest,
    price_additions,
    price_removals,
    price_swaps,
)
from shrinkage.kernels.subsets.tableau import TableauState, move

_SPLICE, _REPLACED = 2, 8
#: A search goes at most this many terms past its largest size.
OVERSHOOT = _SPLICE
_SWAP, _ADD, _REMOVE, _ADD_OTHER = range(4)


class Book(NamedTuple):
    """Row k is the best model seen with k free terms, and the last row the best by a criterion.

    That criterion ranks models as `slopes[df] * max(loss, floor) + offsets[df]` does.
    """

    losses: Floats
    dfs: Ints
    members: Mask  # (rows, terms)
    coefs: Floats  # (rows, columns)
    fresh: Mask  # The record has changed since a search last started from it.
    slopes: Floats
    offsets: Floats
    floor: float
    max_size: int


@kernel(allocates=False)
def offer(state: TableauState, book: Book) -> None:
    """Write the model in the book, if it sets a record."""
    tally, losses, dfs, best = state.tally[0], book.losses, book.dfs, len(book.losses) - 1
    loss, df, size, inside = max(tally.loss, book.floor), tally.df, tally.size, state.inside
    score = book.slopes[df] * loss + book.offsets[df]
    record = book.slopes[dfs[best]] * max(losses[best], book.floor) + book.offsets[dfs[best]]
    wins = score < record * (1 - TIE)
    if not wins and score <= record * (1 + TIE):  # The leaner of equals wins.
        excess = 0
        for term in range(len(inside)):
            excess += int(book.members[best, term]) - int(inside[term])
        wins = excess > 0
    for row, beats in (size, size < best and loss < losses[size] * (1 - TIE)), (best, wins):
        if beats and size <= book.max_size:
            losses[row], dfs[row], book.fresh[row] = max(tally.loss, 0.0), df, row < best
            members, coefs = book.members[row], book.coefs[row]
            for term in range(len(inside)):
                members[term] = inside[term]
            for column in range(len(coefs)):
                coefs[column] = 0.0
            for i in range(df):
                coefs[state.active[i]] = dot(state.inverse[i][:df], state.fitted)


@kernel()
def splice(
    state: TableauState,
    book: Book,
    matrix: Floats,
    owners: Ints,
    budget: float,
    stop: Mask,
) -> None:
    """Search from the fresh records, until there is none or the work reaches `budget`.

    Swaps cannot leave a set of terms that are only good together. So then each size that was fresh
    at the start gets one attempt to replace its weakest terms by others.
    """
    tally, inside, every = state.tally[0], state.inside, np.empty(len(matrix), np.int64)
    falls, dfs = np.empty(len(inside)), np.empty(len(inside), np.int64)
    own, stuck = np.empty(len(inside), np.bool_), np.empty(len(book.fresh), np.bool_)
    for size in range(len(stuck)):
        stuck[size] = book.fresh[size]
    for column in range(len(every)):
        every[column] = column
    while tally.work < budget and not stop[0]:
        size = nearest(book.fresh, tally.size)
        replacing = size < 0
        if replacing:
            size = nearest(stuck, tally.size)
            if size < 0:
                return
            stuck[size] = False
        book.fresh[size] = False
        if size < 2 or book.losses[size] <= book.floor:
            continue
        for leaving in True, False:
            for term in range(len(inside)):
                own[term] = book.members[size, term]
                if inside[term] == leaving and own[term] != leaving:
                    move(state, term, matrix, every)
        # Each stage makes one kind of move until it reaches its size.
        if replacing:
            out = min(_REPLACED, size // 2)
            stages = [(_REMOVE, size - out), (_ADD_OTHER, size), (_SWAP, size)]
        else:
            stages = [
                (_SWAP, size),
                (_ADD, size + _SPLICE),
                (_REMOVE, size - _SPLICE),
                (_ADD, size),
            ]
        for kind, goal in stages:
            before = np.inf  # the loss ahead of the last swap, which is an addition and a removal
            while tally.size != goal or (kind == _SWAP and tally.work < budget):
                if kind == _REMOVE or (kind == _SWAP and tally.size > goal):
                    term = price_removals(state, falls, dfs)
                elif kind == _SWAP:
                    if tally.size < goal or not book.floor < tally.loss < before * (1 - TIE):
                        break
                    term, before = price_swaps(state, owners, falls), tally.loss
                    term = term if falls[term] > 100 * TIE * before + book.floor else -1
                else:
                    term = price_additions(state, falls, dfs)
                    if kind == _ADD_OTHER:
                        for other in range(len(falls)):
                            falls[other] = -np.inf if own[other] else falls[other]
                        term = first_largest(falls)
                if term < 0:
                    break
                move(state, term, matrix, every)
                offer(state, book)
            if kind == _SWAP and not replacing:
                book.fresh[size] = False


@kernel(allocates=False)
def nearest(marked: Mask, size: int) -> int:
    """The marked size that takes the fewest moves to reach from this one, or −1."""
    found = -1
    for other in range(len(marked)):
        if marked[other] and (found < 0 or abs(other - size) < abs(found - size)):
            found = other
    return found
