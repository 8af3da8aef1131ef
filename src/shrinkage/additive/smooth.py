"""The smooth parts of all the terms, fitted together: a ridge regression with many penalties.

The coefficients of each basis have a prior variance of τ times the dispersion, or a penalty of 1/τ.
The diagonal of the inverse Hessian gives the marginal likelihood of each τ with the others held,
and `hyperprior` turns those into new values. No rows are held out to tune them.

The columns are held in single precision. The residuals are exact, so the next step corrects that.
"""

from itertools import compress

import numpy as np

from shrinkage.additive.bases import TermBasis
from shrinkage.additive.hyperprior import RATIOS, USELESS, Hyperprior, log_bayes_factors
from shrinkage.additive.working import Working
from shrinkage.arrays import Floats
from shrinkage.kernels.linalg.blas import inverse_cholesky

# A step only needs a rough Gram, so it is kept until the weights have changed by this share.
_STALE = 0.15
# Bases that overlap would all shrink at once, each leaving the effect to the others. So a variance
# moves by at most this factor, and only by this share of the way in its logarithm.
_STRIDE, _DAMPING = 10.0, 0.75
# A basis that must stay keeps at least this prior variance, in the unit of `RATIOS`.
_KEPT_RATIOS = {"line": 1000.0, "levels": 1000.0, "curve": 3.0, "pair": 3.0}
# Up to this many products, the Gram is summed in double precision.
_EXACT_PRODUCTS = 3e7
_SINGLE_ROUNDING = 2e-6
# A basis is dropped below these degrees of freedom: along the way, and at the end.
_LEAST_DF, _LEAST_FINAL_DF = 0.02, 0.15
_GRAM_ROWS = 4096


class SmoothBlock:
    """`coefs` has the intercept first. `variances` and `df` have an entry for each basis.

    `penalty` is the coefficients' total, at the variances that they were fitted with.
    """

    def __init__(self, storage: Floats, intercept: float) -> None:
        """`storage` is single precision, with room for (columns, rows)."""
        self._set_bases([])
        self.coefs = np.array([intercept])
        self.variances, self.df, self.penalty = np.zeros(0), np.zeros(0), 0.0
        self.priors = {kind: Hyperprior(kind) for kind in USELESS}
        self._evidence = np.zeros((0, len(RATIOS)))
        self._storage = storage
        self._storage[0] = 1
        self._gram, self._rounding = np.zeros((0, 0)), 1e-11
        self._gram_weights: Floats = np.zeros(storage.shape[1])

    @property
    def room(self) -> int:
        """For more columns."""
        return len(self._storage) - len(self.coefs)

    @property
    def spans(self) -> list[slice]:
        """Of each basis among `coefs`."""
        ends = np.cumsum([1, *map(len, self.bases)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def add(self, bases: list[TermBasis], variances: Floats) -> None:
        top = len(self.coefs)
        for basis in bases:
            basis.write_rows(self._storage[top : top + len(basis)])
            top += len(basis)
        self._set_bases([*self.bases, *bases])
        self.coefs = np.append(self.coefs, np.zeros(top - len(self.coefs)))
        self.variances = np.append(self.variances, variances)
        self.df = np.append(self.df, np.ones(len(bases)))

    def prune(self, working: Working, is_final: bool) -> None:
        """Drop the bases that do nothing. A line costs little, so it stays until the end."""
        is_line = np.array([basis.kind == "line" for basis in self.bases], bool)
        keep = self.df > _LEAST_FINAL_DF if is_final else is_line | (self.df > _LEAST_DF)
        keep |= np.array([basis.is_kept for basis in self.bases], bool)
        if keep.all():
            return
        for kind, members in self._kinds:
            self.priors[kind].remember(self._evidence[members & ~keep])
        columns = np.append(True, keep[self._owners])
        working.move(-self._combine(np.where(columns, 0.0, self.coefs)))
        for new, old in enumerate(np.flatnonzero(columns).tolist()):
            if new != old:
                self._storage[new] = self._storage[old]
        known = columns[: len(self._gram)]
        self._gram = self._gram[known][:, known]
        self._set_bases(list(compress(self.bases, keep)))
        self.coefs, self.variances = self.coefs[columns], self.variances[keep]
        self.df, self._evidence = self.df[keep], self._evidence[keep]

    @property
    def penalties(self) -> Floats:
        return np.append(0.0, 1 / self.variances[self._owners])

    def step(self, working: Working, learns: bool) -> None:
        """Newton's step. If it `learns`, the prior variances are then updated for the next."""
        self._refresh_gram(working.weights)
        penalties = self.penalties
        descent = self._columns @ working.residuals.astype(np.float32) - penalties * self.coefs
        root, ridge = self.inverse_root(penalties)
        direction = ((root @ descent.astype(root.dtype)) @ root).astype(float)
        if learns and self.bases:
            spreads = np.einsum("ij,ij->j", root, root)[1:].astype(float)
            coefs = (self.coefs + direction)[1:]
            self._update_variances(coefs, spreads, ridge[1:], working)
        change = self._combine(direction)
        curvature = change @ (working.weights * change) + direction @ (penalties * direction)
        if curvature > 0 and (longest := np.abs(change).max()) > 0:
            length = min(direction @ descent / curvature, 3 * working.longest_step / longest)
            self.coefs = self.coefs + length * direction
            working.move(length * change)
        self.penalty = float(penalties @ self.coefs**2)

    def _update_variances(
        self, coefs: Floats, spreads: Floats, ridge: Floats, working: Working
    ) -> None:
        """`spreads` is the inverse Hessian's diagonal: each coefficient's posterior variance."""
        starts, ratios = self._starts, RATIOS / self._gram[0, 0]
        information = np.maximum(1 / spreads - ridge, 1e-6 * ridge)[:, None]
        squares = (coefs / spreads)[:, None] ** 2 / working.dispersion
        self._evidence = np.add.reduceat(log_bayes_factors(squares, information, ratios), starts)
        df_by_ratio = np.add.reduceat(1 - 1 / (1 + ratios * information), starts)
        chances = np.empty_like(df_by_ratio)
        for kind, members in self._kinds:
            chances[members] = self.priors[kind].posterior(self._evidence[members])
        # One variance must stand for the posterior. It is the one that shrinks as much.
        expected = (chances * df_by_ratio).sum(axis=1)
        steps = (expected[:, None] - df_by_ratio[:, :-1]) / (np.diff(df_by_ratio) + 1e-300)
        factors = np.clip(steps.clip(0, 1) @ np.diff(ratios) / self.variances, 1 / _STRIDE, _STRIDE)
        least = self._least_ratios / self._gram[0, 0]
        self.variances = np.clip(self.variances * factors**_DAMPING, least, working.widest_prior)
        self.df = np.add.reduceat(np.maximum(1 - ridge * spreads, 0), starts)

    def _set_bases(self, bases: list[TermBasis]) -> None:
        self.bases, sizes = bases, np.array([len(basis) for basis in bases], np.intp)
        self._starts, self._owners = np.cumsum(sizes) - sizes, np.arange(len(bases)).repeat(sizes)
        kinds = np.array([basis.kind.replace("missing", "levels") for basis in bases])
        self._kinds = [(kind, kinds == kind) for kind in dict.fromkeys(kinds.tolist())]
        self._least_ratios = np.array([_KEPT_RATIOS[b.kind] if b.is_kept else 1e-6 for b in bases])

    def inverse_root(self, penalties: Floats) -> tuple[Floats, Floats]:
        """R with R'R the inverse Hessian, and the ridge in it, which covers the Gram's rounding."""
        while True:
            ridge = penalties + self._rounding * self._gram.diagonal()
            hessian = self._gram.astype(
                np.float32 if self._rounding >= _SINGLE_ROUNDING else float, order="C"
            )
            hessian.flat[:: len(hessian) + 1] += ridge
            try:
                return inverse_cholesky(hessian), ridge
            except np.linalg.LinAlgError:
                if self._rounding > 1e-3:
                    raise
                self._rounding *= 10

    @property
    def _columns(self) -> Floats:
        return self._storage[: len(self.coefs)]

    def _combine(self, coefs: Floats) -> Floats:
        return (coefs.astype(np.float32) @ self._columns).astype(float)

    def _refresh_gram(self, weights: Floats) -> None:
        if np.abs(weights - self._gram_weights).sum() > _STALE * weights.sum():
            self._gram, self._gram_weights = np.zeros((0, 0)), weights
        known, size = len(self._gram), len(self.coefs)
        if known == size:
            return
        gram = np.zeros((size, size))
        gram[:known, :known] = self._gram
        roots = np.sqrt(self._gram_weights)
        if len(roots) * size**2 > _EXACT_PRODUCTS:
            roots, self._rounding = roots.astype(np.float32), max(self._rounding, _SINGLE_ROUNDING)
        for top in range(0, len(roots), _GRAM_ROWS):
            block = self._columns[:, top : top + _GRAM_ROWS] * roots[top : top + _GRAM_ROWS]
            gram[known:, known:] += block[known:] @ block[known:].T
            if known:
                gram[known:, :known] += block[known:] @ block[:known].T
        self._gram = np.tril(gram)
