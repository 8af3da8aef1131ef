"""Prove the best subsets optimal, or find better ones, within a budget of work.

The open nodes of a branch-and-bound tree are shared among a fixed number of searches. Each runs for
a quota of work, and then all pool what they found. Nothing depends on timing or on the number of
threads.
"""

import numpy as np

from shrinkage.arrays import EPSILON, Floats, Ints
from shrinkage.choose import strategy
from shrinkage.kernels.linalg.elimination import ALIASED
from shrinkage.kernels.subsets.branch_and_bound import DEPTH, DROPPED, FIXED, FREE, Found, tighten
from shrinkage.kernels.subsets.open_nodes import explore
from shrinkage.problem.gram import Gram
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.subsets.records import BEST, Records
from shrinkage.solvers.subsets.tableau import Tableau
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.solvers.subsets.tree_size import listing_work, tree_work
from shrinkage.threads import parallel_map

_SEARCHES = 16
_NODES_A_ROUND = 32 * _SEARCHES
_FIRST_QUOTA = 1e6
_MOST_COLUMNS = 1000
# A tree that is estimated to need this many budgets is given up.
_HOPELESS = 10


def prove(model: Tableau, records: Records, sizes: range | None, budget: float) -> bool:
    """Whether the records of the given sizes, or else the criterion's, are now known to be best."""
    gram, terms = model.gram, model.terms
    bounds = _Bounds(records, sizes)
    if bounds.most <= (1 if bounds.apart else 0) or bounds.reach[0] == -np.inf:
        return True  # Forward selection's first step tries every term, and a perfect fit is best.
    free = np.flatnonzero(~terms.forced)
    width = int(terms.widths[free].sum())
    if width > _MOST_COLUMNS or width**3 > budget:
        return False
    full = qr_factor(gram, terms.columns, from_rows=False)
    largest = min(bounds.most, np.flatnonzero(bounds.limits > -np.inf)[-1])
    if listing_work(gram, terms, full, largest) > budget:
        return False
    matrix, starts = _given_forced(gram, terms), np.append(0, terms.widths[free].cumsum())

    def search(nodes: Ints) -> tuple[Ints, float, Floats, Ints]:
        stack = np.empty((len(nodes) + len(free) + 3 * DEPTH, len(free)), dtype=np.int8)
        stack[: len(nodes)], found = nodes, bounds.nothing_found()
        height, work = explore(matrix, starts, bounds.goal, found, stack, len(nodes), quota)
        return stack[:height], work, found[2], found[3]

    nodes, spent, estimated = _root(matrix, starts), 0.0, False
    while len(nodes) and spent < budget:
        if not estimated and spent + width**3 > strategy().tree_estimated_from:
            estimated, enough = True, _HOPELESS * budget
            size = tree_work(gram, terms, full, bounds.reach, bounds.apart, bounds.most, enough)
            if size > enough:
                break
        allowance = (budget - spent) / _SEARCHES + 1e4
        quota = min(_FIRST_QUOTA + spent / _SEARCHES, strategy().longest_search, allowance)
        newest, nodes = nodes[-_NODES_A_ROUND:], nodes[:-_NODES_A_ROUND]
        shares = [newest[own::_SEARCHES] for own in range(min(_SEARCHES, len(newest)))]
        left, works, losses, subsets = zip(
            *parallel_map(search, shares, quota * len(shares)), strict=True
        )
        nodes, spent = np.concatenate([nodes, *left]), spent + sum(works)
        for rank in np.flatnonzero(np.isfinite(losses).any(axis=0)):
            members = terms.forced.copy()
            members[free] = subsets[np.argmin([own[rank] for own in losses])][rank] == FIXED
            model.move_to(members)
            records.offer(model)
        bounds.learn()
    model.spend(spent)
    return not len(nodes)


class _Bounds:
    """What a subset must beat, by its rank: its size if `sizes` are sought, or else its df.

    Attributes:
        limits: The loss to beat at each rank; minus infinity where nothing is sought.
        reach: The largest limit from each rank on.
    """

    def __init__(self, records: Records, sizes: range | None) -> None:
        book, gram, count = records.book, records.gram, len(records.terms.columns) + 3
        self._book, self._n_free, forced_df = book, records.terms.n_free, int(book.dfs[0])
        self.apart, self.most = sizes is not None, book.max_size if sizes is None else sizes[-1]
        slopes, offsets, self.limits = np.ones(count), np.zeros(count), np.full(count, -np.inf)
        if sizes is None:
            ranks = np.flatnonzero(book.offsets[forced_df:] < np.inf)
            slopes[ranks] = book.slopes[forced_df + ranks]
            offsets[ranks] = book.offsets[forced_df + ranks]
        self.limits[ranks if sizes is None else sizes] = np.inf
        self.goal = (slopes, offsets, book.floor, self.apart, self.most, gram.max_rank - forced_df)
        self.reach = self.limits.copy()
        self.learn()

    def learn(self) -> None:
        """Lower the limits to the records."""
        book, own = self._book, (self.limits, self.reach, np.empty(0), np.empty((0, 0), np.int8))
        best = [(book.dfs[BEST] - book.dfs[0], book.losses[BEST])]
        for rank, loss in enumerate(book.losses[:BEST]) if self.apart else best:
            tighten(self.goal, own, rank, loss)

    def nothing_found(self) -> Found:
        subsets = np.empty((len(self.limits), self._n_free), dtype=np.int8)
        return self.limits.copy(), self.reach.copy(), np.full(len(self.limits), np.inf), subsets


def _root(matrix: Floats, starts: Ints) -> Ints:
    """The first node. Among one-column terms that are copies of each other, it keeps the first."""
    lone = np.flatnonzero(np.diff(starts) == 1)
    block = matrix.take(1 + starts[lone], axis=0).take(1 + starts[lone], axis=1)
    variances = np.maximum(block.diagonal(), ALIASED)
    explains = block**2 > (1 - 16 * EPSILON) * np.outer(variances, variances)
    node = np.full((1, len(starts) - 1), FREE, dtype=np.int8)
    node[0, lone[np.triu(explains, 1).any(axis=0)]] = DROPPED
    return node


def _given_forced(gram: Gram, terms: Terms) -> Floats:
    """The cross-products of the target and the free columns, after regression on the forced."""
    is_forced = terms.forced[terms.owners]
    columns = terms.columns[~is_forced]
    matrix = np.empty((len(columns) + 1,) * 2)
    matrix[0, 0], matrix[1:, 1:] = gram.yy, gram.block(columns)
    matrix[0, 1:] = matrix[1:, 0] = gram.xy[columns]
    if is_forced.any():
        forced = qr_factor(gram, terms.columns[is_forced], from_rows=False)
        k = len(forced.kept)
        between = forced.solve(gram.block(np.append(forced.kept, columns))[:k, k:], transposed=True)
        explained = np.column_stack([forced.projections, between])
        matrix -= explained.T @ explained
    return matrix
