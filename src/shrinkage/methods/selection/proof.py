"""Prove the best subsets optimal, or find better ones, within a budget of work.

The open nodes are dealt to a fixed number of lanes. Each lane searches for a quota of work, and
then all pool what they found. Nothing depends on timing or on the number of threads.
"""

from math import comb

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.branch_and_bound import DEPTH, FIXED, FREE, tighten
from shrinkage.kernels.open_nodes import explore
from shrinkage.methods.criteria import PERFECT_FIT
from shrinkage.methods.selection.records import Records
from shrinkage.methods.selection.tableau import Tableau
from shrinkage.methods.triangle import triangulate
from shrinkage.threads import parallel_map

_LANES = 16
_NODES_PER_LANE = 32
_FIRST_QUOTA, _LAST_QUOTA = 1e6, 5e7
_MOST_COLUMNS = 1000


def prove(model: Tableau, records: Records, sizes: range | None, budget: float) -> bool:
    """Whether the records of the given sizes, or else the criterion's, are now known to be best."""
    gram, terms = model.gram, model.terms
    free, forced = np.flatnonzero(~terms.forced), np.flatnonzero(terms.forced)
    width, most = int(terms.widths[free].sum()), records.max_size if sizes is None else sizes[-1]
    if most == 0 or (sizes is not None and most == 1):
        return True  # The first step of forward selection has tried them all.
    forced_df, floor = records.by_size[0].df, PERFECT_FIT * float(gram.yy)
    ranks = np.arange(max(width, len(free)) + 3)
    limits = np.full(len(ranks), -np.inf)
    if sizes is None:
        slopes, offsets = records.slopes[ranks + forced_df], records.offsets[ranks + forced_df]
        limits[np.isfinite(offsets)], offsets = np.inf, np.nan_to_num(offsets)
    else:
        slopes, offsets, limits[sizes] = np.ones(len(ranks)), np.zeros(len(ranks)), np.inf
    goal = (slopes, offsets, floor, sizes is not None, most, model.max_rank - forced_df)
    reach = limits.copy()

    def blank() -> tuple[Floats, Floats, Floats, Ints]:
        subsets = np.empty((len(ranks), len(free)), dtype=np.int8)
        return limits.copy(), reach.copy(), np.full(len(ranks), np.inf), subsets

    def learn() -> None:
        known = [(records.best.df - forced_df, records.best)]
        for rank, fit in known if sizes is None else enumerate(records.by_size):
            tighten(goal, (limits, reach, np.empty(0), np.empty((0, 0), np.int8)), rank, fit.loss)

    learn()
    if reach[0] == -np.inf:
        return True  # Nothing beats a perfect fit.
    largest = min(most, np.flatnonzero(limits > -np.inf)[-1])
    if width > _MOST_COLUMNS or width**3 > budget or _listing_work(model, largest) > budget:
        return False
    matrix, starts = _given_forced(model), np.cumsum([0, *terms.widths[free]], dtype=np.int64)

    def search(nodes: Ints) -> tuple[Ints, float, Floats, Ints]:
        stack = np.empty((len(nodes) + len(free) + 3 * DEPTH, len(free)), dtype=np.int8)
        stack[: len(nodes)], found = nodes, blank()
        height, work = explore(matrix, starts, goal, found, stack, len(nodes), quota)
        return stack[:height], work, found[2], found[3]

    nodes, spent = np.full((1, len(free)), FREE, dtype=np.int8), 0.0
    while len(nodes) and spent < budget:
        quota = min(_FIRST_QUOTA + spent / _LANES, _LAST_QUOTA, (budget - spent) / _LANES + 1e4)
        nodes, dealt = np.split(nodes, [max(len(nodes) - _LANES * _NODES_PER_LANE, 0)])
        hands = [dealt[lane::_LANES] for lane in range(min(_LANES, len(dealt)))]
        left, works, losses, subsets = zip(
            *parallel_map(search, hands, quota * len(hands)), strict=True
        )
        nodes, spent = np.concatenate([nodes, *left]), spent + sum(works)
        for rank in np.flatnonzero(np.isfinite(losses).any(axis=0)):
            subset = subsets[np.argmin([lane[rank] for lane in losses])][rank]
            model.move_to([*forced.tolist(), *free[subset == FIXED].tolist()])
            records.offer(model)
        learn()
    model.work += spent
    return not len(nodes)


def _listing_work(model: Tableau, size: int) -> float:
    """Roughly the work of a proof before its first bound, to spare a hopeless attempt."""
    terms, gram = model.terms, model.gram
    width = int(gram.varies[terms.columns].sum())
    full = triangulate(gram, terms.columns, from_rows=False)
    if full.loss > 1e-9 * gram.yy:
        return 0.0
    # A node with columns to spare fits exactly, so it has no bound and must be split.
    splits = int(min(size - 1, width - len(full.kept), terms.n_free // 2, 30))
    return comb(terms.n_free, max(splits, 0)) * max(splits, 1) * (width + 30.0) ** 2 / 4


def _given_forced(model: Tableau) -> Floats:
    """The cross-products of the target and the free columns, after regression on the forced."""
    gram, terms = model.gram, model.terms
    is_forced = np.repeat(terms.forced, terms.widths)
    forced = triangulate(gram, terms.columns[is_forced], from_rows=False)
    columns, k = np.concatenate([forced.kept, terms.columns[~is_forced]]), len(forced.kept)
    block, xy = gram.block(columns), gram.xy[columns]
    explained = forced.solve(np.column_stack([xy[:k], block[:k, k:]]), transposed=True)
    matrix = np.block([[np.full((1, 1), gram.yy), xy[None, k:]], [xy[k:, None], block[k:, k:]]])
    return np.ascontiguousarray(matrix - explained.T @ explained)
