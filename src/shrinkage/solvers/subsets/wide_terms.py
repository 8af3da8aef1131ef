"""Price the moves among a few very wide terms, such as large categories, and some narrow ones.

Moving a wide term column by column is slow. Instead, each set of wide terms is factored once, and
the narrow columns and the target are regressed on it. A subset is then a small least-squares fit
of those residuals (Frisch, Waugh and Lovell), and a move is priced by making that fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.choose import strategy
from shrinkage.kernels.linalg.elimination import ALIASED
from shrinkage.problem.gram import FullGram, Gram
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.subsets.tableau import Tableau
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.threads import check_stop


def tableau_for(gram: Gram, terms: Terms) -> Tableau:
    """The model of the forced terms, in the form that suits the terms' widths."""
    rules = strategy()
    is_wide = terms.widths >= rules.wide_term
    suits = 0 < is_wide.sum() <= rules.most_wide_terms and not terms.saturate(gram)
    if suits and rules.wide_for_narrow * terms.widths[~is_wide].sum() <= terms.widths @ is_wide:
        return WideTableau(gram.full(), terms, is_wide)
    return Tableau(gram, terms)


class _Regression(NamedTuple):
    """Of the narrow columns and then the target, on some wide terms."""

    kept: Ints  # the positions of the wide columns that are not aliased
    coefs: Floats
    residual_products: Floats


class WideTableau(Tableau):
    solver = "wide terms"

    def __init__(self, gram: FullGram, terms: Terms, is_wide: Mask) -> None:
        self._matrix, self._is_wide = gram.matrix, is_wide
        self._narrow = np.flatnonzero(~is_wide[terms.owners])
        self._regressions: dict[bytes, _Regression] = gram.memo.setdefault(
            (terms, is_wide.tobytes()), {}
        )
        super().__init__(gram, terms)
        self.spend(len(terms.columns) ** 3 / 3)

    def move(self, term: int) -> None:
        self.inside[term] = not self.inside[term]
        on_wide, chosen, upper, projections, loss = self._fit(self.inside)
        narrow = lapack.dtrtrs(upper, projections)[0] if len(chosen) else projections
        coefs = np.append(on_wide.coefs[:, -1] - on_wide.coefs[:, chosen] @ narrow, narrow)
        # The coefficients are read as `inverse @ fitted`.
        active = np.append(on_wide.kept, self._narrow[chosen])
        self.state = self.state._replace(active=active, inverse=coefs[:, None], fitted=np.ones(1))
        size = np.count_nonzero(self.inside & ~self.terms.forced)
        self.state.tally[["df", "size", "loss"]] = len(active), size, loss
        self._read_tally()

    def best_addition(self) -> int:
        return self._price(~self.inside)

    def best_removal(self) -> int:
        return self._price(self.inside & ~self.terms.forced)

    def _price(self, movable: Mask) -> int:
        self.falls[:] = -np.inf
        for term in np.flatnonzero(movable).tolist():
            on_wide, chosen, _, _, loss = self._fit(self.inside ^ (np.arange(len(movable)) == term))
            self._dfs[term] = len(on_wide.kept) + len(chosen) - self.df
            if self.inside[term] or self._dfs[term] > 0:
                self.falls[term] = self.loss - loss
        return int(self.falls.argmax()) if self.falls.max() > -np.inf else -1

    def _fit(self, members: Mask) -> tuple[_Regression, Ints, Floats, Floats, float]:
        """The wide part; the narrow columns in use, with their R and Q'y; and the loss."""
        check_stop()
        on_wide = self._regression(members & self._is_wide)
        products = on_wide.residual_products
        chosen = np.flatnonzero(members[self.terms.owners[self._narrow]])
        chosen = chosen[products[chosen, chosen] > ALIASED]
        if not len(chosen):
            return on_wide, chosen, products, np.empty(0), products[-1, -1]
        upper, order, rank, _ = lapack.dpstrf(products[chosen][:, chosen], tol=ALIASED)
        chosen, upper = chosen[order[:rank] - 1], upper[:rank, :rank]
        projections = lapack.dtrtrs(upper, products[chosen, -1], trans=1)[0]
        return on_wide, chosen, upper, projections, products[-1, -1] - projections @ projections

    def _regression(self, wide: Mask) -> _Regression:
        if wide.tobytes() not in self._regressions:
            gram, columns, narrow = self.gram, self.terms.columns, self.terms.columns[self._narrow]
            factor = qr_factor(gram, columns[wide[self.terms.owners]], from_rows=False)
            between = factor.solve(self._matrix[np.ix_(factor.kept, narrow)], transposed=True)
            between = np.column_stack([between, factor.projections])
            xy = gram.xy[narrow, None]
            products = np.block([[gram.block(narrow), xy], [xy.T, gram.yy]]) - between.T @ between
            kept = np.flatnonzero(np.isin(columns, factor.kept))
            self._regressions[wide.tobytes()] = _Regression(kept, factor.solve(between), products)
        return self._regressions[wide.tobytes()]
