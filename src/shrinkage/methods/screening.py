"""Solve a sparse path without all of G: guess the columns, solve, then verify in one pass.

The gradient is piecewise linear in alpha, so extrapolating it shows which columns are about to
enter. Several alphas are solved over those, and one product with X checks them all. An alpha is
accepted only when no other column violates optimality, so the duality gap over the working set is
the gap of the whole problem.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.optimality import GRADIENT_NOISE, Terms
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.working_set import WorkingSet

_BATCH = 10
_MIN_ENTRANTS = 100
# A column joins when its predicted gradient reaches this share of its threshold.
_MARGIN = 0.9


@dataclass(frozen=True, eq=False)
class Batch:
    """Solutions at consecutive alphas, over some of the columns."""

    columns: Ints
    coefs: Floats
    losses: Floats
    gaps: Floats
    rounds: Ints

    def head(self, count: int) -> "Batch":
        """The first solutions, without the columns that none of them uses."""
        used = self.coefs[:count].any(axis=0)
        parts = (self.losses[:count], self.gaps[:count], self.rounds[:count])
        return Batch(self.columns[used], self.coefs[:count, used], *parts)


# Solves a range of the alphas over the working set, from a start; also returns the residuals.
Inner = Callable[[WorkingSet, slice, Floats], tuple[Batch, Floats]]


def screen(
    gram: LazyGram,
    terms: Terms,
    alphas: Floats,
    start: Floats,
    inner: Inner,
    give_up: Callable[[int], bool],
) -> Iterator[Batch]:
    """Yield verified batches in order, until done or `give_up(size of the working set)`."""
    working, coefs = WorkingSet(gram), start.copy()
    working.add(np.flatnonzero(coefs))
    gradient = gram.xy
    if len(working):
        gradient = gram.correlate(gram.y - working.gathered.combine(coefs[None, working.columns]))[
            0
        ]
    excess = _Excess(terms)
    known_alpha, slope = alphas[0], np.zeros(gram.n_columns)
    done, missed, advanced = 0, np.empty(0, dtype=np.intp), True
    while done < len(alphas):
        active = coefs[working.columns] != 0
        room = max(_MIN_ENTRANTS, int(active.sum()))
        for length in (_BATCH, _BATCH * 2 // 3, _BATCH // 3, 1):
            end = min(done + length, len(alphas))
            ahead = gradient + slope * (alphas[end - 1] - known_alpha)
            promise = excess(ahead, _MARGIN * alphas[end - 1])
            promise[working.columns[active]] = 0.0
            if np.count_nonzero(promise > 0) <= 2 * room:
                break
        likely = np.union1d(_largest(promise, 2 * room), missed)
        needed = active | np.isin(working.columns, likely)
        if advanced and np.count_nonzero(~needed) > len(working) // 4:
            working.keep(np.flatnonzero(needed))
        if give_up(len(working) + np.count_nonzero(~working.contains[likely])):
            return
        working.add(likely)

        batch, residuals = inner(working, slice(done, end), coefs[working.columns])
        gradients = gram.correlate(residuals)
        violations = excess(gradients, alphas[done:end, None])
        violations[:, working.columns] = 0.0
        noise = GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(batch.coefs).sum(axis=1))
        failed = violations.max(axis=1) > noise
        accepted = int(failed.argmax()) if failed.any() else end - done
        missed = _largest(violations[accepted:].max(axis=0, initial=0.0), room)
        if accepted < end - done:
            missed = np.union1d(missed, _largest(violations[accepted], room))
        latest = max(accepted - 1, 0)
        coefs[working.columns] = batch.coefs[latest]
        advanced = accepted > 0
        if advanced:
            yield batch.head(accepted)
            before = (
                (gradients[latest - 1], alphas[done + latest - 1])
                if latest
                else (gradient, known_alpha)
            )
            gradient, known_alpha = gradients[latest], alphas[done + latest]
            if known_alpha != before[1]:
                slope = (gradient - before[0]) / (known_alpha - before[1])
            done += accepted


class _Excess:
    """How far the gradient of a coefficient at zero exceeds what the penalty can hold back."""

    def __init__(self, terms: Terms) -> None:
        self._l1 = terms.l1
        self._bounded = np.flatnonzero((terms.lower >= 0) | (terms.upper <= 0))
        self._can_fall = terms.lower[self._bounded] < 0
        self._can_rise = terms.upper[self._bounded] > 0

    def __call__(self, gradients: Floats, alphas: Floats | float) -> Floats:
        pull = np.abs(gradients)
        rising = gradients[..., self._bounded] > 0
        pull[..., self._bounded] *= np.where(rising, self._can_rise, self._can_fall)
        pull -= alphas * self._l1
        return pull


def _largest(scores: Floats, count: int) -> Ints:
    """Where the largest positive scores are, at most `count` of them."""
    positive = np.flatnonzero(scores > 0)
    if len(positive) <= count:
        return positive
    return positive[np.argpartition(scores[positive], -count)[-count:]]
