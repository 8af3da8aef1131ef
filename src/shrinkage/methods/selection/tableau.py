"""A least-squares fit that terms enter and leave, and that prices every move without a refit.

It needs only the rows of G that belong to its own columns. A move costs O(kp) for k of p columns.
"""

from collections.abc import Iterable

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels import tableau as kernels
from shrinkage.methods.selection.terms import Fit, Terms
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.problem.memory import require_memory
from shrinkage.threads import check_stop

# Work is counted in multiply-adds. One call from Python costs about as much as this many.
CALL = 3e4
# A pass over X is bound by memory, so it brings the rows of this many likely entrants as well.
_AHEAD = 7
_CACHED_VALUES = 2**25


class Tableau:
    """Starts with the forced terms. Columns are numbered by their position in `terms.columns`."""

    def __init__(self, gram: Gram, terms: Terms, dense: bool = False) -> None:
        """`dense` asks for all the terms' cross-products at once, even on the lazy route."""
        self.gram, self.terms, self.work = gram, terms, 0.0
        self.max_rank = gram.max_rank
        self._owners = np.repeat(np.arange(len(terms)), terms.widths)
        self._matrix = gram.block(terms.columns) if dense or isinstance(gram, FullGram) else None
        self._in_order = np.array_equal(terms.columns, np.arange(gram.n_columns))
        self._rows: dict[int, Floats] = {}
        # Each column is paired with those of its term up to itself.
        positions = np.arange(len(terms.columns))
        counts = positions - terms.starts[self._owners] + 1
        self._diagonal = np.cumsum(counts) - 1
        left = np.repeat(positions, counts)
        right = left - self._diagonal[left] + np.arange(len(left))
        self._pairs = np.array([left, right], dtype=np.uint32)
        self._null_blocks = self._blocks_of_gram()
        self._space = np.empty((terms.widths.max(initial=0) + 2) ** 2)
        self.df, self.loss = 0, float(self.gram.yy)
        self.inside = np.zeros(len(self.terms), dtype=bool)
        self.members: set[int] = set()
        self._aliased: list[int] = []
        self._pulls, self._blocks = self.gram.xy[self.terms.columns], self._null_blocks.copy()
        self._slots = np.full(len(self._owners), -1, dtype=np.int64)
        self._inverse, self._factor = np.empty((0, 0)), np.empty((0, len(self._owners)))
        self._fitted, self._active = np.empty(0), np.empty(0, dtype=np.int64)
        self._promise = np.zeros(len(self.terms))
        self._grow()
        for term in np.flatnonzero(terms.forced).tolist():
            self.add(term)

    @property
    def size(self) -> int:
        """The number of terms in the model that are not forced."""
        return len(self.members) - len(self.terms) + self.terms.n_free

    def fit(self) -> Fit:
        columns = self.terms.columns[self._active[: self.df]]
        coefs = self._inverse[: self.df, : self.df] @ self._fitted[: self.df]
        return Fit(tuple(sorted(self.members)), columns, coefs, max(self.loss, 0.0))

    def add(self, term: int) -> None:
        self.inside[term] = True
        self.members.add(term)
        self._enter(self.terms.positions([term]))

    def remove(self, term: int) -> None:
        self.inside[term] = False
        self.members.remove(term)
        own = self.terms.positions([term])
        for column in own:
            if self._slots[column] >= 0:
                self.loss += kernels.leave(self._state, self.df, column)
                self.df -= 1
                self._spend(self.df)
        waiting, self._aliased = [j for j in self._aliased if j not in own], []
        self._enter(waiting)

    def move_to(self, terms: Iterable[int]) -> None:
        wanted = set(terms)
        for term in sorted(self.members - wanted):
            self.remove(term)
        for term in sorted(wanted - self.members):
            self.add(term)

    def additions(self) -> tuple[Ints, Floats, Ints]:
        """The terms that would raise the rank, with the loss and the rank after each."""
        falls, dfs = np.empty(len(self.terms)), np.empty(len(self.terms), dtype=np.int64)
        kernels.score_additions(
            self._state, self.terms.starts, self.inside, self._space, falls, dfs
        )
        self._spend(10)
        self._promise = falls
        terms = np.flatnonzero((dfs > 0) & (dfs <= self.max_rank - self.df))
        return terms, self.loss - falls[terms], self.df + dfs[terms]

    def removals(self) -> tuple[Ints, Floats, Ints]:
        """The terms that may leave, with the loss and the rank after each."""
        terms = np.flatnonzero(self.inside & ~self.terms.forced)
        k, aliased = self.df, np.array(self._aliased, dtype=np.int64)
        recipes = self._inverse[:k, :k] @ self._factor[:k, aliased]
        rises, dfs = np.empty(len(terms)), np.empty(len(terms), dtype=np.int64)
        kernels.score_removals(
            self._state, k, self.terms.starts, terms, aliased, recipes, rises, dfs
        )
        self._spend(k * k * (len(aliased) + 1) / len(self._owners))
        return terms, self.loss + rises, self.df - dfs

    def swaps(self) -> Floats:
        """For each term, the loss's largest fall if one of its columns replaced a lone column.

        It is minus infinity for terms that are known not to gain.
        """
        owners = self._owners[self._active[: self.df]]
        leaving = np.flatnonzero((self.terms.widths[owners] == 1) & ~self.terms.forced[owners])
        k, variances = self.df, self._blocks[self._diagonal]
        directions = self._inverse[leaving, :k]
        directions /= np.linalg.norm(directions, axis=1)[:, None]
        fitted = directions @ self._fitted[:k]
        # Even if a column lay along the lost direction, it would need this much pull to pay.
        least = np.abs(fitted).min(initial=1e300) * (1 - np.sqrt(np.abs(1 - variances)))
        rivals = np.flatnonzero(np.abs(self._pulls) >= 0.9 * least)
        lost, by_column = (
            directions @ self._factor[:k].take(rivals, 1),
            np.full(len(rivals), -np.inf),
        )
        kernels.score_swaps(lost, fitted, self._pulls[rivals], variances[rivals], by_column)
        self._spend(10 + len(leaving) * (2 + k / 4) * len(rivals) / len(variances))
        falls = np.full(len(self.terms), -np.inf)
        np.maximum.at(falls, self._owners[rivals], by_column)
        falls[self.inside] = -np.inf
        self._promise = falls
        return falls

    def fetch(self, columns: list[int]) -> None:
        """Get the rows of G for as many of these columns as there is room for, in one pass."""
        room = _CACHED_VALUES // len(self._owners)
        wanted = [j for j in dict.fromkeys(columns) if j not in self._rows][: room // 2 + 1]
        if self._matrix is not None or not wanted:
            return
        if len(self._rows) + len(wanted) > room:
            self._rows.clear()
        rows = self.gram.multiply(np.eye(len(wanted)), self.terms.columns[wanted])
        rows = np.ascontiguousarray(rows) if self._in_order else rows.take(self.terms.columns, 1)
        self._rows.update(zip(wanted, rows, strict=True))
        self.work += (1 + len(wanted) / 8) * self.gram.source.n_stored

    def _grow(self) -> None:
        k, p = self.df, len(self._owners)
        slots = min(max(4 * k, 64), self.max_rank, p) + 1
        require_memory(
            slots * (p + slots), f"Selecting {k:,} of {p:,} columns", "Pass a smaller max_size."
        )
        inverse, factor = np.empty((slots, slots)), np.empty((slots, p))
        inverse[:k, :k], factor[:k] = self._inverse[:k, :k], self._factor[:k]
        self._inverse, self._factor = inverse, factor
        self._fitted, self._active = np.resize(self._fitted, slots), np.resize(self._active, slots)
        self._state = (
            *(inverse, factor, self._fitted, self._pulls, self._blocks),
            *(self._pairs, self._active, self._slots),
        )

    def _enter(self, columns: list[int]) -> None:
        check_stop()
        for column in columns:
            if self.df == len(self._fitted):
                self._grow()
            fall = -1.0
            if self.df < self.max_rank:
                fall = kernels.enter(self._state, self.df, column, self._row(column))
            if fall < 0:
                self._aliased.append(column)
            else:
                self.loss, self.df = self.loss - fall, self.df + 1
                self._spend(self.df)

    def _spend(self, rows: float) -> None:
        self.work += CALL + rows * len(self._owners) / 2

    def _row(self, column: int) -> Floats:
        if self._matrix is not None:
            return self._matrix[column]
        if column not in self._rows:
            promise = self._promise[self._owners]
            promise[list(self._rows)] = -np.inf
            own = self.terms.positions([int(self._owners[column])])
            self.fetch([column, *own, *largest(promise, _AHEAD).tolist()])
        return self._rows[column]

    def _blocks_of_gram(self) -> Floats:
        if self._matrix is not None:
            return self._matrix[self._pairs[0], self._pairs[1]]
        blocks = self.gram.varies[self.terms.columns[self._pairs[0]]].astype(float)
        for term in np.flatnonzero(self.terms.widths > 1).tolist():
            block = self.gram.block(self.terms.columns_of([term]))
            lower = block[np.tril_indices(len(block))]
            first = self._diagonal[self.terms.starts[term]]
            blocks[first : first + len(lower)] = lower
        return blocks


def largest(values: Floats, count: int) -> Ints:
    """The indices of up to `count` of the largest values, leaving out minus infinity."""
    finite = np.flatnonzero(values > -np.inf)
    return (
        finite if len(finite) <= count else finite[np.argpartition(-values[finite], count)[:count]]
    )
