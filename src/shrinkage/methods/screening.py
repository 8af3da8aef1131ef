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

# A batch holds at most this many alphas, spanning at most this ratio.
_BATCH, _SPAN = 10, 3.0
_SPARE_ENTRANTS = 100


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
    known_alpha, slope = alphas[0], np.zeros(gram.n_columns)
    done, advanced = 0, True
    missed: Ints = np.empty(0, dtype=np.intp)
    excess = _Excess(terms)
    while done < len(alphas):
        end = done + int(np.count_nonzero(alphas[done : done + _BATCH] * _SPAN >= alphas[done]))
        active = coefs[working.columns] != 0
        room = _SPARE_ENTRANTS + int(active.sum())
        promise = excess(gradient + slope * (alphas[end - 1] - known_alpha), alphas[end - 1])
        promise[working.columns[active]] = -np.inf
        count = min(2 * int(np.count_nonzero(promise > 0)) + _SPARE_ENTRANTS, 2 * room)
        likely = np.zeros(gram.n_columns, dtype=bool)
        likely[missed] = likely[_largest(promise, count, -np.inf)] = True
        needed = active | likely[working.columns]
        if advanced and np.count_nonzero(~needed) > len(working) // 4:
            working.keep(np.flatnonzero(needed))
        entrants = np.flatnonzero(likely & ~working.contains)
        if give_up(len(working) + len(entrants)):
            return
        working.add(entrants)

        batch, residuals = inner(working, slice(done, end), coefs[working.columns])
        gradients = gram.correlate(residuals)
        peak = np.maximum(gradients.max(axis=0), -gradients.min(axis=0))
        suspects = np.flatnonzero((peak > alphas[end - 1] * terms.l1) & ~working.contains)
        violations = _Excess(terms.take(suspects))(gradients[:, suspects], alphas[done:end, None])
        noise = GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(batch.coefs).sum(axis=1))
        failed = violations.max(axis=1, initial=0.0) > noise
        accepted = int(failed.argmax()) if failed.any() else end - done
        worst = [_largest(row, room) for row in violations[accepted:]]
        missed = suspects[np.concatenate(worst[:1] + worst[-1:])] if worst else missed[:0]

        latest, advanced = max(accepted - 1, 0), accepted > 0
        coefs[working.columns] = batch.coefs[latest]
        if advanced:
            yield batch.head(accepted)
            if latest:
                gradient, known_alpha = gradients[latest - 1], alphas[done + latest - 1]
            if alphas[done + latest] != known_alpha:
                slope = (gradients[latest] - gradient) / (alphas[done + latest] - known_alpha)
            done += accepted
        gradient, known_alpha = gradients[latest], alphas[done - advanced]


class _Excess:
    """How far the gradient of a coefficient at zero exceeds what the penalty can hold back."""

    def __init__(self, terms: Terms) -> None:
        self._l1 = terms.l1
        self._bounded = np.flatnonzero((terms.lower >= 0) | (terms.upper <= 0))
        self._can_fall = terms.lower[self._bounded] < 0
        self._can_rise = terms.upper[self._bounded] > 0

    def __call__(self, gradients: Floats, alphas: Floats | float) -> Floats:
        excess = np.abs(gradients) - alphas * self._l1
        movable = np.where(gradients[..., self._bounded] > 0, self._can_rise, self._can_fall)
        excess[..., self._bounded] = np.where(movable, excess[..., self._bounded], -np.inf)
        return excess


def _largest(scores: Floats, count: int, floor: float = 0.0) -> Ints:
    """Where the largest scores above `floor` are, at most `count` of them."""
    above = np.flatnonzero(scores > floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(scores[above], -count)[-count:]]
