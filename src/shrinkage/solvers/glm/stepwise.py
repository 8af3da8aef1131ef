"""A maximum-likelihood fit that terms enter and leave, for the walks of stepwise selection.

Score and Wald tests estimate the deviance after each move, from one Hessian. Then only the moves
that could be the best under some criterion are refitted, and offered with their exact deviances.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.choose import strategy
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE
from shrinkage.solvers.glm.newton import Iterates
from shrinkage.solvers.glm.null import null_model
from shrinkage.solvers.glm.objective import Objective
from shrinkage.solvers.glm.refits import REFITS_AT_ONCE, refit
from shrinkage.solvers.glm.solver import SATURATED
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.subsets.tableau import Candidates, Tableau
from shrinkage.solvers.subsets.terms import Terms

# A test's estimate of a change in deviance is trusted to within this factor.
_DOUBT = 2.0
_RIDGE = 1e-10  # lets aliased columns through a solve


@dataclass(frozen=True, eq=False)
class _Fit:
    terms: tuple[int, ...]
    variables: Ints
    point: Iterates
    df: int


class GlmTableau:
    """Offers what a walk uses of `Tableau`. Its `loss` is the mean deviance."""

    def __init__(self, data: TrainingSet, terms: Terms) -> None:
        self.gram, self.terms, self._null = data.gram, terms, null_model(data)
        self._ranks = Tableau(data.gram, terms)  # The columns' ranks do not depend on the loss.
        self._per_column = max(self._null.shape[0] - 1, 1)
        self._use(np.empty(0, dtype=np.intp))
        self._point = self._null.point.take([0], self._loss.variables)
        self.move_to(terms.forced)

    @property
    def inside(self) -> Mask:
        return self._ranks.inside

    @property
    def size(self) -> int:
        return self._ranks.size

    @property
    def df(self) -> int:
        return self._ranks.df * self._per_column

    @property
    def loss(self) -> float:
        return float(2 * self._null.unit * self._point.losses[0])

    def fit(self) -> _Fit:
        terms = tuple(self.inside.nonzero()[0].tolist())
        return _Fit(terms, self._loss.variables, self._point, self.df)

    def path_of(self, fits: Sequence[_Fit]) -> Path:
        objective = Objective.of(self._null, Penalty(factors=0.0))
        path = objective.path([(f.variables, f.point) for f in fits], np.zeros(len(fits)), None)
        return replace(path, known_df=np.array([fit.df for fit in fits], dtype=float))

    def move(self, term: int) -> None:
        refitted = self._refitted.get(term)
        self._ranks.move(term)
        self._settle(refitted)

    def move_to(self, members: Mask) -> None:
        self._ranks.move_to(members)
        self._settle(None)

    def additions(self) -> Candidates:
        terms, _, ranks = self._ranks.additions()
        is_separated = self._point.losses[0] < SATURATED * self._null.point.losses[0]
        is_separated &= self.gram.source.family.is_classifier
        offered = np.isin(terms, self._tested) & ~is_separated
        return self._best(terms[offered], ranks[offered], adding=True)

    def removals(self) -> Candidates:
        terms, _, ranks = self._ranks.removals()
        return self._best(terms, ranks, adding=False)

    def _settle(self, refitted: Iterates | None) -> None:
        """Fit the terms that are inside, over the variables of all those that will be tested."""
        null, old = self._null, self._loss
        if refitted is None:
            whole = null.padded(old.variables, self._point)
            self._use(np.flatnonzero(self.inside))
            coefs = whole.coefs[:, self._loss.variables] * self._free(self.inside)
            refitted = self._refits(self.inside[None], coefs)
        tested, widths = np.arange(len(self.terms)), self.terms.widths * null.shape[0]
        if np.array_equal(tested, self._tested) and widths.sum() <= strategy().tested_variables:
            self._point = refitted
        else:
            whole = null.completed(self._loss, refitted)
            squares = np.square(whole.gradients.reshape(null.shape)[:, 1:]).sum(axis=0)
            promise = np.bincount(self.terms.owners, squares[self.terms.columns], len(tested))
            order = np.argsort(-promise / np.sqrt(widths.clip(1)), kind="stable")
            order = order[np.isin(order, self._ranks.additions()[0])]
            order = order[widths[order].cumsum() - widths[order] < strategy().tested_variables]
            few = widths.sum() <= strategy().tested_variables
            self._use(tested if few else np.union1d(np.flatnonzero(self.inside), order))
            self._point = whole.take([0], self._loss.variables)
        self._hessian: Floats | None = None
        self._refitted: dict[int, Iterates] = {}

    def _use(self, tested: Ints) -> None:
        null, self._tested = self._null, tested
        self._loss = null.loss(null.variables_of(self.terms.columns_of(tested)))
        owners = np.full(null.shape[1], -1)
        owners[1 + self.terms.columns] = self.terms.owners
        self._owners = owners[self._loss.variables % null.shape[1]]

    def _free(self, members: Mask) -> Mask:
        """From terms to the variables of `_loss`."""
        return np.where(self._owners < 0, self.gram.scaling.center, members[..., self._owners])

    def _refits(self, members: Mask, starts: Floats | None) -> Iterates:
        """Of each row of `members`, from `starts` or else from the present fit."""
        if starts is None:
            fits = self._point.take(np.zeros(len(members), dtype=int))
        else:
            found, null = self._loss.evaluate(starts), self._null.point
            # Without one of two terms that cancel, a start can be so far out that it overflows.
            if not (is_near := found.losses <= null.losses).all():
                starts = np.where(is_near[:, None], starts, null.coefs[:, self._loss.variables])
                found = self._loss.evaluate(starts)
            fits = Iterates.at(np.ascontiguousarray(starts), found)
        refit(self._null, self._loss, self._free(members), fits, EXACT_TOLERANCE)
        return fits

    def _best(self, terms: Ints, ranks: Ints, adding: bool) -> Candidates:
        """Refit until each other move is beaten by one that leaves a model no larger."""
        now, losses = self._point.losses[0], np.full(len(terms), np.inf)
        changes = self._test_statistics(terms, adding) / 2
        hopes = now - _DOUBT * changes if adding else now + changes / _DOUBT
        hopes[ranks == self._ranks.df] = -np.inf  # A term that adds no rank must always be seen.
        no_larger = ranks[:, None] >= ranks
        while len(terms):
            to_beat = np.where(no_larger, losses, np.inf).min(axis=1)
            open_ = np.flatnonzero((losses == np.inf) & (hopes <= to_beat))
            if not len(open_):
                break
            # Of those, some are beaten by another's estimate, unless it turns out wrong.
            estimates = (now - changes if adding else now + changes)[open_]
            likely = np.where(no_larger[np.ix_(open_, open_)], estimates, np.inf).min(axis=1)
            open_ = open_[hopes[open_] <= likely]
            open_ = open_[np.argsort(hopes[open_])[:REFITS_AT_ONCE]]
            members = self.inside ^ (terms[open_, None] == np.arange(len(self.terms)))
            fits = self._refits(
                members, None if adding else self._point.coefs * self._free(members)
            )
            losses[open_] = fits.losses
            self._refitted |= {int(t): fits.take([k]) for k, t in enumerate(terms[open_])}
        known = losses < np.inf
        return terms[known], 2 * self._null.unit * losses[known], ranks[known] * self._per_column

    def _test_statistics(self, terms: Ints, adding: bool) -> Floats:
        """The score statistic of each term's addition, or the Wald statistic of its removal."""
        statistics, coefs = np.zeros(len(terms)), self._point.coefs[0]
        if not len(terms):
            return statistics
        if self._hessian is None:
            self._hessian = self._loss.hessian(coefs) + _RIDGE * np.eye(len(coefs))
        hessian, free = self._hessian, np.flatnonzero(self._free(self.inside))
        inverse = np.linalg.inv(hessian[np.ix_(free, free)])
        if adding:
            vector = self._point.gradients[0]
            variance = hessian - hessian[:, free] @ inverse @ hessian[free]
            variance[np.diag_indices(len(coefs))] = np.maximum(variance.diagonal(), _RIDGE)
        else:
            vector, variance = coefs, np.zeros(hessian.shape)
            variance[np.ix_(free, free)] = inverse
        widths = self.terms.widths[terms]
        for width in np.unique(widths[widths > 0]):
            alike = np.flatnonzero(widths == width)
            own = np.nonzero(terms[alike, None] == self._owners)[1].reshape(len(alike), -1)
            solved = np.linalg.pinv(variance[own[..., None], own[:, None]], hermitian=True)
            statistics[alike] = np.einsum("ti,tij,tj->t", vector[own], solved, vector[own])
        return np.maximum(statistics, 0.0)
