"""A least-squares fit that terms enter and leave, and that prices every move without a refit.

It needs only the rows of G that belong to its own columns. A move costs O(kp) for k of p columns.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.subsets.prices import price_additions, price_removals, price_swaps
from shrinkage.kernels.subsets.tableau import TALLY, TableauState, move
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path
from shrinkage.solvers.linalg.qr import QRFactor
from shrinkage.solvers.screening import largest
from shrinkage.solvers.subsets.terms import SubsetFit, Terms, path_of
from shrinkage.threads import check_stop

# A pass over X is bound by memory, so it brings the rows of this many likely entrants as well.
_AHEAD = 7
_CACHED_VALUES = 2**25

Candidates = tuple[Ints, Floats, Ints]
"""Terms, with the loss and the rank after each one's move."""


class Tableau:
    """Starts with the forced terms. Columns are numbered by their position in `terms.columns`.

    Attributes:
        df, loss: Of the model.
        size: The number of its terms that are not forced.
        falls: How far each term's move would lower the loss, as last priced.
        rows: Those of G that are at hand; all of them, in order, with `dense` or on the full route.
    """

    solver = "tableau"

    def __init__(self, gram: Gram, terms: Terms, dense: bool = False) -> None:
        self.gram, self.terms, p = gram, terms, len(terms.columns)
        self.dense = dense or isinstance(gram, FullGram)
        self.rows = gram.block(terms.columns) if self.dense else np.empty((0, p))
        self._row_of, self._n_rows = np.arange(p) if self.dense else np.full(p, -1), 0
        self.falls, self._dfs = np.zeros(len(terms)), np.zeros(len(terms), dtype=np.int64)
        self.inside = np.zeros(len(terms), dtype=bool)
        tally = np.array([(0, 0, 0, gram.max_rank, gram.yy, 0.0)], dtype=TALLY)
        self._tally = tally[0]
        self.state = TableauState(
            tally,
            inverse=np.empty((0, 0)),
            factor=np.empty((0, p)),
            fitted=np.empty(0),
            active=np.empty(0, dtype=np.int64),
            slots=np.full(p, -1),
            waiting=np.empty(p, dtype=np.int64),
            gradients=gram.xy[terms.columns],
            variances=gram.varies[terms.columns].astype(float),
            blocks=self._blocks_of_gram(),
            pairs=terms.pairs,
            starts=terms.starts,
            inside=self.inside,
            forced=terms.forced,
        )
        self._read_tally()
        self.move_to(terms.forced)

    @property
    def work(self) -> float:
        """Spent so far, roughly in multiply-adds."""
        return float(self._tally["work"])

    def spend(self, work: float) -> None:
        self._tally["work"] += work

    def fit(self) -> SubsetFit:
        k, state = self.df, self.state
        return SubsetFit(
            tuple(self.inside.nonzero()[0].tolist()),
            self.terms.columns[state.active[:k]],
            state.inverse[:k, :k] @ state.fitted[:k],
            max(self.loss, 0.0),
        )

    def path_of(self, fits: Sequence[SubsetFit]) -> Path:
        return path_of(self.gram, fits, self.solver)

    def move(self, term: int) -> None:
        """Add the term, or remove it if it is in."""
        check_stop()
        first, last = self.terms.starts[term : term + 2].tolist()
        if not self.inside[term]:
            self.reserve(self.df + last - first)
        if not self.dense:
            needed = self.state.waiting[: self._n_waiting].tolist()
            needed += [] if self.inside[term] else range(first, last)
            if any(self._row_of[j] < 0 for j in needed):
                promise = np.where(self._row_of < 0, self.falls[self.terms.owners], -np.inf)
                self.fetch(np.append(needed, largest(promise, _AHEAD, -np.inf)), len(needed))
        move(self.state, term, self.rows, self._row_of)
        self._read_tally()

    def move_to(self, members: Mask) -> None:
        changes = (self.inside != members).nonzero()[0].tolist()
        for term in sorted(changes, key=lambda term: members[term]):
            self.move(term)

    def add_all(self, full: QRFactor) -> None:
        """Become the full model at once, from the factor of `terms.columns`, all of them kept."""
        self.reserve(p := len(full.kept))
        state = self.state
        state.factor[:], state.inverse[:] = full.upper, lapack.dtrtri(full.upper)[0]
        state.fitted[:], state.inside[:] = full.projections, True
        state.active[:] = state.slots[:] = np.arange(p)
        state.gradients[:] = state.variances[:] = state.blocks[:] = 0.0
        state.tally[["df", "size", "n_waiting", "loss"]] = p, self.terms.n_free, 0, full.loss
        self._read_tally()

    def best_addition(self) -> int:
        """The term that lowers the loss most among those that would raise the rank, or −1."""
        return price_additions(self.state, self.falls, self._dfs)

    def best_removal(self) -> int:
        """The term that raises the loss least among those that may leave, or −1."""
        return price_removals(self.state, self.falls, self._dfs)

    def best_swap(self) -> int:
        """The term with the column that would best replace a lone one, or −1 if none could gain."""
        return price_swaps(self.state, self.terms.owners, self.falls)

    def additions(self) -> Candidates:
        self.best_addition()
        return self._priced()

    def removals(self) -> Candidates:
        self.best_removal()
        return self._priced()

    def _read_tally(self) -> None:
        self.df, self.size, self._n_waiting, self._max_rank, self.loss, _ = self._tally.item()

    def _priced(self) -> Candidates:
        terms = (self.falls > -np.inf).nonzero()[0]
        return terms, self.loss - self.falls[terms], self.df + self._dfs[terms]

    def fetch(self, columns: Ints, required: int = 0) -> None:
        """Get rows of G in one pass: those of the first `required` columns, and others that fit."""
        if self.dense:
            return
        p = len(self._row_of)
        room = _CACHED_VALUES // p
        columns = columns[: max(room // 2, required)]
        if self._n_rows + len(columns) > room:
            self._row_of[:], self._n_rows = -1, 0
        columns = np.unique(columns[self._row_of[columns] < 0])
        if not len(columns):
            return
        start, stop = self._n_rows, self._n_rows + len(columns)
        if stop > len(self.rows):
            self.rows = _enlarged(self.rows[:start], max(min(4 * stop + 128, room), stop), p)
        rows = self.gram.multiply(np.eye(len(columns)), self.terms.columns[columns])
        self.rows[start:stop] = rows[:, self.terms.index]
        self._row_of[columns], self._n_rows = np.arange(start, stop), stop
        self.spend((1 + len(columns) / 8) * self.gram.source.n_stored)

    def reserve(self, df: int) -> None:
        """Make room for a model of this many columns."""
        state, k, p = self.state, self.df, len(self._row_of)
        most = min(self._max_rank, p)
        if min(df, most) > len(state.fitted):
            slots = min(max(2 * df, 64), most)
            require_memory(
                slots * (p + slots),
                f"Selecting {df:,} of {p:,} columns",
                "Pass a smaller max_size.",
            )
            self.state = state._replace(
                inverse=_enlarged(state.inverse[:k, :k], slots, slots),
                factor=_enlarged(state.factor[:k], slots, p),
                fitted=_enlarged(state.fitted, slots),
                active=_enlarged(state.active, slots),
            )

    def _blocks_of_gram(self) -> Floats:
        if self.dense:
            return self.rows[tuple(self.terms.pairs)]
        groups = np.flatnonzero(self.terms.widths > 1).tolist()
        blocks = (self.gram.block(self.terms.columns_of([term])) for term in groups)
        return np.concatenate([[], *(block[np.tril_indices(len(block), -1)] for block in blocks)])


def _enlarged(array: Any, *shape: int) -> Any:
    larger = np.empty(shape, dtype=array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
