"""Estimates of a proof's work, so that a hopeless one is given up at once."""

from math import comb

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.solvers.linalg.qr import QRFactor
from shrinkage.solvers.subsets.tableau import Tableau
from shrinkage.solvers.subsets.terms import Terms

_PROBES = 8


def listing_work(gram: Gram, terms: Terms, full: QRFactor, size: int) -> float:
    """Roughly the work before the first bound. `full` is the factor of all the terms."""
    if full.loss > 1e-9 * gram.yy:
        return 0.0
    # A node with columns to spare fits exactly, so it has no bound and must be split.
    width = int(gram.varies[terms.columns].sum())
    splits = int(min(size - 1, width - len(full.kept), terms.n_free // 2, 30))
    return comb(terms.n_free, max(splits, 0)) * max(splits, 1) * (width + 30.0) ** 2 / 4


def tree_work(
    gram: Gram, terms: Terms, full: QRFactor, reach: Floats, apart: bool, most: int, enough: float
) -> float:
    """The work of the whole search by Knuth's method, or some estimate past `enough`.

    A probe goes down the tree at random, and counts each node's work over its chance of getting
    there. That is right on average, but usually too low. Leaving out aliased columns lowers it too.

    Args:
        reach: By rank, the loss that a subset of that rank or more must beat.
        apart: Whether ranks count terms, rather than columns.
        most: The most terms in a subset.
    """
    if not len(full.kept):
        return 0.0
    counts = np.add.reduceat(np.isin(terms.columns, full.kept), terms.starts[:-1], dtype=int)
    terms = Terms(full.kept, np.append(0, counts[counts > 0].cumsum()), terms.forced[counts > 0])
    model, rng, work = Tableau(gram, terms, dense=True), np.random.default_rng(0), 0.0
    model.add_all(full)
    for _ in range(_PROBES):
        model.move_to(np.ones(len(terms), dtype=bool))
        free, rank, n_fixed, chance = ~terms.forced, 0, 0, 1.0
        leavers, losses, dfs = model.removals()
        while free.any():
            strongest = np.where(free[leavers], losses, -np.inf).argmax()
            free[leavers[strongest]] = False
            work += float(terms.widths @ free) ** 2 / chance / _PROBES
            if work > enough:
                return work
            after = rank + (1 if apart else model.df - dfs[strongest])
            to_drop = _subtree_size(reach[rank + 2 :], losses[strongest])
            to_fix = _subtree_size(reach[after + 2 :], model.loss) if n_fixed + 3 <= most else 0.0
            if not to_drop + to_fix:
                break
            if rng.random() * (to_drop + to_fix) < to_drop:
                model.move(int(leavers[strongest]))
                leavers, losses, dfs = model.removals()
                chance *= to_drop / (to_drop + to_fix)
            else:
                rank, n_fixed, chance = after, n_fixed + 1, chance * to_fix / (to_drop + to_fix)
    return work


def _subtree_size(reach: Floats, bound: float) -> float:
    """A guess at the size of the tree below a node, from how far its bound is from the limits."""
    depth = int(np.count_nonzero(reach > bound))
    return 1.5**depth * (1 - bound / reach[0]) ** 2 if depth else 0.0
