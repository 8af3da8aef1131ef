"""Follow falling alphas in batches, each of which starts from an extrapolation of the last.

With many variables a batch is solved over those that are likely to be used, and one pass then
checks the rest. An alpha is accepted only if no other variable violates optimality, so its gap over
the working variables is the gap of the whole problem.
"""

from collections.abc import Iterator

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.choose import strategy
from shrinkage.kernels.lanes import LANES
from shrinkage.problem.lazy import LazyGram
from shrinkage.solvers.convergence import EXACT_TOLERANCE, default_tolerance
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.newton import Iterates, minimise
from shrinkage.solvers.glm.objective import Objective
from shrinkage.solvers.glm.penalties import L1, LOWER, UPPER
from shrinkage.solvers.screening import largest, with_waypoints
from shrinkage.sources.sketch import Sketch

# The span of the first batch in the logarithm of alpha, and the most alphas of any. Longer batches
# take more arithmetic and fewer passes.
_IN_MEMORY, _STREAMED = (0.6, 24), (2.0, 40)
_FACTOR_VALUES = 2**23  # the most that a batch's Cholesky factors hold
# Below both of these, most of the time is Python's, so screened batches are twice as long.
_SMALL_MODEL, _SMALL_DATA = 128, 2**22
_WAYPOINT_TOLERANCE = 1e-2


class AlphaWalk:
    """`start` is one fit over all the variables, which is optimal at `first` and above."""

    def __init__(
        self, objective: Objective, start: Iterates, first: float, tol: float | None, max_iter: int
    ) -> None:
        self._objective, self._tol, self._max_iter = objective, tol, max_iter
        self._last = self._earlier = start
        self._alpha = self._earlier_alpha = first
        null, table = objective.null, objective.table
        movable = table[LOWER] < table[UPPER]
        self._always = movable & (table[L1] == 0)
        self._always[null.intercepts] = True
        self._optional = movable & ~self._always
        gram, rules = null.gram, strategy()
        self._spare = rules.spare_variables
        few = rules.unscreened_variables if gram.source.is_local else rules.unscreened_streamed
        if gram.source.is_local and gram.source.n_stored > _SMALL_DATA:
            few //= 4  # Large data soon repays the passes that check the guesses.
        self._screens = self._optional.any() and (null.size > few or isinstance(gram, LazyGram))
        self._is_sparse = isinstance(gram, LazyGram) and gram.is_sparse
        self._missed = np.zeros(null.size, dtype=bool)
        self._span, self._most = _IN_MEMORY if gram.source.is_local else _STREAMED
        self._least_span = self._span / 2
        self._loss: Loss | None = None
        self._sketch: Sketch | None = None

    def batches(
        self, wanted: Floats, guesses: Floats | None = None
    ) -> Iterator[tuple[Ints, Iterates]]:
        """The variables and the solutions of consecutive alphas, which fall and are positive."""
        alphas, is_wanted = wanted, np.ones(len(wanted), dtype=bool)
        if self._screens:
            alphas, is_wanted = with_waypoints(self._alpha, wanted)
        gram, done = self._objective.null.gram, 0
        if self._screens and isinstance(gram, LazyGram) and len(alphas) > strategy().sketch_alphas:
            self._sketch = gram.sketch()
        while done < len(alphas):
            end = done + self._batch_size(alphas[done:], is_wanted[done:])
            own = None if guesses is None else guesses[done:end]
            variables, fits = self._solve(alphas[done:end], own, bool(is_wanted[done]))
            if is_wanted[done] and len(fits.coefs):
                yield variables, fits
            done += len(fits.coefs)

    def _batch_size(self, alphas: Floats, is_wanted: Mask) -> int:
        null, used = self._objective.null, int(np.count_nonzero(self._last.coefs)) + self._spare
        is_small = used < _SMALL_MODEL and null.gram.source.n_stored < _SMALL_DATA
        is_tall = null.gram.n_rows > 100 * used
        most = self._most
        if self._screens and not is_tall:
            most = min(most, LANES * (2 if is_small else 1))
        most = min(most, max(_FACTOR_VALUES // used**2, 4) if not self._is_sparse else most)
        most = min(most, max(2**21 // null.size, 1))
        near = alphas[:most] * np.exp(self._span) >= min(alphas[0], self._alpha)
        count = max(int(np.logical_and.accumulate(near & is_wanted[:most]).sum()), 1)
        if count > LANES // 2 and is_wanted[:most].all():  # A pass costs as much for a full set.
            count = min(round(count / LANES) * LANES, len(near))
        return count

    def _solve(
        self, alphas: Floats, guesses: Floats | None, is_wanted: bool
    ) -> tuple[Ints, Iterates]:
        """The first solutions, up to one that lacks a variable."""
        objective, variables = self._objective, self._variables(alphas[-1])
        if self._loss is None or not np.array_equal(variables, self._loss.variables):
            self._loss = None  # This frees its columns first.
            self._loss = objective.null.loss(variables)
        loss, penalties = self._loss, objective.penalties(variables, alphas)
        fits = self._last.take(np.zeros(len(alphas), dtype=int), variables)
        guesses = (
            self._extrapolated(alphas, variables) if guesses is None else guesses[:, variables]
        )
        tol = self._tol or self._default_tolerance(loss, fits.coefs[0])
        tol = tol if is_wanted else max(tol, _WAYPOINT_TOLERANCE)
        minimise(loss, penalties, fits, guesses, tol, self._max_iter)

        null, count = objective.null, len(alphas)
        if count > 1 and (missed := fits.gaps > tol).any():
            # Near separation the fits can be too unlike to share a model, so each now gets its own.
            count, self._most = int(missed.argmax()), 1
        gradients = null.gradients(loss, fits, self._sketch) if self._screens else None
        if gradients is not None and is_wanted:
            count = min(count, self._count_optimal(gradients, fits.coefs, variables, alphas))

        def whole(step: int) -> tuple[Iterates, float]:
            fit = null.padded(variables, fits.take([step]))
            if gradients is not None:
                fit.gradients[:] = gradients[step]
            return fit, alphas[step]

        previous = self._last, self._alpha
        self._earlier, self._earlier_alpha = whole(count - 2) if count > 1 else previous
        self._last, self._alpha = whole(max(count - 1, 0))
        rounds = fits.rounds.max()
        self._span *= 1.6 if rounds <= 5 else 1.25 if rounds <= 8 else 0.8 if rounds > 12 else 1
        self._span = min(max(self._span, self._least_span), 5.0)
        return variables, fits if count == len(alphas) else fits.take(np.arange(count))

    def _default_tolerance(self, loss: Loss, coefs: Floats) -> float:
        if not loss.is_sparse:
            return EXACT_TOLERANCE
        used = np.concatenate(loss.by_class)[(coefs != 0) | self._always[loss.variables]]
        return default_tolerance(int(np.count_nonzero(np.bincount(used))))

    def _variables(self, alpha: float) -> Ints:
        """Those that a batch which ends at `alpha` works on."""
        objective, last = self._objective, self._last
        chosen = self._always | (last.coefs[0] != 0)
        if not self._screens:
            return _all_or_chosen(chosen | self._optional, 0.5)
        gradients, change = last.gradients, self._alpha - self._earlier_alpha
        if change:
            slopes = (gradients - self._earlier.gradients) / change
            gradients = gradients + slopes * (alpha - self._alpha)
        promise = objective.thresholds(gradients, last.coefs)[0] * ~chosen
        n_likely, n_used = np.count_nonzero(promise > alpha), np.count_nonzero(chosen)
        count = min(2 * n_likely + self._spare, 2 * n_used + 4 * self._spare)
        chosen[largest(promise, int(count))] = True
        return _all_or_chosen(objective.whole(chosen | self._missed), 0.85)

    def _extrapolated(self, alphas: Floats, variables: Ints) -> Floats | None:
        """Along a line in √alpha. Coefficients follow alpha at first, and later its logarithm."""
        change = np.sqrt(self._alpha) - np.sqrt(self._earlier_alpha)
        if not change:
            return None
        last, earlier = self._last.coefs[0, variables], self._earlier.coefs[0, variables]
        l1, _, lower, upper = self._objective.table[:, variables]
        guesses = last + np.outer((np.sqrt(alphas) - np.sqrt(self._alpha)) / change, last - earlier)
        guesses[(guesses * last <= 0) & (l1 > 0)] = 0.0
        return guesses.clip(lower, upper)

    def _count_optimal(
        self, gradients: Floats, coefs: Floats, variables: Ints, alphas: Floats
    ) -> int:
        """How many fits come before the first that another variable would improve."""
        others = np.setdiff1d(self._objective.suspects(gradients, alphas), variables, True)
        thresholds = self._objective.thresholds(gradients[:, others], coefs, others)
        failed = np.flatnonzero(thresholds.max(axis=1, initial=0.0) > alphas)
        if not len(failed) or failed[0]:
            self._missed[:] = False
        else:  # Without any progress no variable may leave, or two sets could take turns.
            self._missed[variables] = True
        for fit in {*failed[:1], *failed[-1:]}:
            self._missed[others[largest(thresholds[fit], len(variables), alphas[fit])]] = True
        return int(failed[0]) if len(failed) else len(alphas)


def _all_or_chosen(chosen: Mask, share: float) -> Ints:
    """Above this share of the variables, picking them out costs more than working on them all."""
    (places,) = chosen.nonzero()
    return np.arange(len(chosen)) if len(places) > share * len(chosen) else places
