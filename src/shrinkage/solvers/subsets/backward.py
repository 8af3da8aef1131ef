"""Backward elimination among many columns, on the inverse S of their cross-products.

Removing column j raises the loss by b_j²/S_jj, and takes uu' from S, where u = S_j/√S_jj. Only the
coefficients and the diagonal are kept up to date. The rows u are merely listed, and once a third
of the columns have left, S is computed afresh. That also keeps rounding from building up.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.linalg.qr import TRUSTED_CONDITION, QRFactor, qr_factor
from shrinkage.solvers.subsets.tableau import Candidates
from shrinkage.solvers.subsets.terms import SubsetFit, Terms, path_of
from shrinkage.threads import check_stop


class Elimination:
    """Starts with all the terms, and can only remove them. Otherwise it acts as a `Tableau`."""

    df: int
    loss: float
    _in: Mask  # which of the columns of S are still in the model

    def __init__(self, gram: Gram, terms: Terms, full: QRFactor) -> None:
        self.gram, self.terms = gram, terms
        self.inside, self.size = np.ones(len(terms), dtype=bool), terms.n_free
        self._term_of = np.zeros(gram.n_columns, dtype=np.intp)
        self._term_of[terms.columns] = terms.owners
        self._start_from(full)

    @staticmethod
    def of(gram: Gram, terms: Terms) -> "Elimination | None":
        """None if G lacks the digits, or if an aliased column might stand in for one that leaves.

        An aliased column that is a free term by itself cannot, since it is the first to leave.
        """
        is_forced, is_lone = terms.forced[terms.owners], (terms.widths == 1)[terms.owners]
        full = qr_factor(gram, terms.columns[np.argsort(~is_forced, kind="stable")], False)
        aliased = np.isin(terms.columns, full.aliased) & gram.varies[terms.columns]
        if full.condition > TRUSTED_CONDITION or np.any(aliased & (is_forced | ~is_lone)):
            return None
        return Elimination(gram, terms, full)

    def fit(self) -> SubsetFit:
        terms = tuple(self.inside.nonzero()[0].tolist())
        return SubsetFit(terms, self._columns[self._in], self._coefs[self._in], self.loss)

    def path_of(self, fits: Sequence[SubsetFit]) -> Path:
        return path_of(self.gram, fits, "elimination")

    def removals(self) -> Candidates:
        owners = self._owners[self._in]
        dfs = np.bincount(owners, minlength=len(self.terms))
        rises = np.zeros(len(dfs))
        rises[owners] = self._coefs[self._in] ** 2 / self._diagonal[self._in]
        for term in np.flatnonzero((dfs > 1) & ~self.terms.forced):
            slots = np.flatnonzero(self._owners == term)
            rises[term] = self._coefs[slots] @ np.linalg.solve(
                self._block(slots), self._coefs[slots]
            )
        terms = np.flatnonzero(self.inside & ~self.terms.forced)
        return terms, self.loss + rises[terms], self.df - dfs[terms]

    def move(self, term: int) -> None:
        check_stop()
        self.inside[term], self.size = False, self.size - 1
        for slot in np.flatnonzero(self._owners == term):
            past = self._updates[: len(self._in) - self.df]
            row = self._inverse[slot] - past[:, slot] @ past
            root = np.sqrt(row[slot])
            update, lost = row / root, float(self._coefs[slot] / root)
            self._updates[len(past)] = update
            self._coefs -= lost * update
            self._diagonal -= update**2
            self._in[slot], self.df, self.loss = False, self.df - 1, self.loss + lost**2
        if 0 < 3 * self.df < 2 * len(self._in):
            self._start_from(qr_factor(self.gram, self._columns[self._in], from_rows=False))

    def _start_from(self, factor: QRFactor) -> None:
        self._columns, self._owners = factor.kept, self._term_of[factor.kept]
        self.df, self.loss = len(factor.kept), float(factor.loss)
        self._in, self._coefs = np.ones(self.df, dtype=bool), factor.solve(factor.projections)
        upper = lapack.dpotri(factor.upper)[0] if self.df else factor.upper
        self._inverse, self._diagonal = upper.T + upper, upper.diagonal().copy()
        np.fill_diagonal(self._inverse, self._diagonal)
        self._updates = np.empty((self.df, self.df))

    def _block(self, slots: Ints) -> Floats:
        past = self._updates[: len(self._in) - self.df, slots]
        return self._inverse[np.ix_(slots, slots)] - past.T @ past
