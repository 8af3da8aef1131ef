"""Solve a sparse path without all of G: guess the columns, solve, then verify in one pass.

The gradient is piecewise linear in alpha, so extrapolating it shows which columns are about to
enter. Several alphas are solved over those, and one product with X checks them all. An alpha is
accepted only when no other column violates optimality, so the duality gap over the working set is
the gap of the whole problem. Group methods give coefficients and gradients an axis of targets
before that of the columns.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.choose import strategy
from shrinkage.kernels.optimality import GRADIENT_NOISE, ColumnPenalties
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path, Solver
from shrinkage.solvers.verifier import ByColumn, Thresholds, Verifier
from shrinkage.stacking import on_shared_columns

# A batch holds at most this many alphas, which span at most this ratio. For sparse data it holds as
# many as coordinate descent solves side by side.
_BATCH, _SPARSE_BATCH, _SPAN = 10, 8, 3.0
# No solve starts from an alpha more than this many times larger: waypoints are put between.
_LONGEST_STRIDE = 4.0


@dataclass(frozen=True, eq=False)
class Solutions:
    """Solutions at consecutive alphas, over some of the columns."""

    columns: Ints
    coefs: Floats
    losses: Floats
    gaps: Floats
    rounds: Ints
    solved_by: list[str]

    def head(self, count: int) -> "Solutions":
        """The first solutions, without the columns that none of them uses."""
        used = _used(self.coefs[:count])
        parts = self.losses[:count], self.gaps[:count], self.rounds[:count]
        coefs = self.coefs[:count].compress(used, axis=-1)
        return Solutions(self.columns[used], coefs, *parts, self.solved_by[:count])


def path_through(
    gram: Gram,
    batches: Sequence[Solutions],
    alphas: Floats,
    is_wanted: Mask,
    solver: Solver | None = None,
) -> Path:
    """The wanted steps of consecutive batches, whose coefficients have columns on axis 1."""
    whole = batches[0]
    if len(batches) > 1:
        columns, coefs = on_shared_columns([(batch.columns, batch.coefs) for batch in batches])
        parts = zip(*((batch.losses, batch.gaps, batch.rounds) for batch in batches), strict=True)
        losses, gaps, rounds = map(np.concatenate, parts)
        names = [name for batch in batches for name in batch.solved_by]
        whole = Solutions(columns, coefs, losses, gaps, rounds, names)
    keep = slice(None) if is_wanted.all() else is_wanted
    return gram.path(
        whole.columns,
        whole.coefs[keep],
        whole.losses[keep],
        alphas=alphas[keep],
        gaps=whole.gaps[keep],
        iterations=whole.rounds[keep],
        solver=solver,
        solved_by=np.array(whole.solved_by, dtype=object)[keep],
    )


# Solves a range of the alphas over the working set, from a start; also returns the residuals.
Inner = Callable[[WorkingSet, slice, Floats], tuple[Solutions, Floats]]


def screen(
    gram: LazyGram,
    penalties: ColumnPenalties | Thresholds,
    alphas: Floats,
    start: Floats,
    inner: Inner,
    give_up: Callable[[int], bool],
    is_wanted: Mask | None = None,
    batch_size: int = _BATCH,
) -> Iterator[Solutions]:
    """Yield verified batches in order, until done or `give_up(size of the working set)`.

    An alpha that only bridges the way, and so is not wanted, is accepted with its violations.
    """
    working, coefs, rules = WorkingSet(gram), start.copy(), strategy()
    thresholds = ByColumn(penalties) if isinstance(penalties, ColumnPenalties) else penalties
    working.add(np.flatnonzero(thresholds.whole(_used(coefs))))
    is_narrow = gram.n_columns <= rules.unscreened_columns
    if isinstance(penalties, ColumnPenalties) and is_narrow and len(alphas) > _BATCH:
        working.add(np.arange(gram.n_columns))  # Guessing would cost more than it saves.
        yield inner(working, slice(len(alphas)), coefs[working.columns])[0]
        return
    gradient = gram.xy.T.reshape(coefs.shape)
    if len(working):
        fitted = working.gathered.combine(np.atleast_2d(coefs[..., working.columns]))
        gradient = gram.correlate(gram.y - fitted).reshape(coefs.shape)
    verifier = Verifier(working, thresholds, coefs.shape, len(alphas) > rules.sketch_alphas)
    batch_size = min(batch_size, _SPARSE_BATCH) if gram.is_sparse else batch_size
    known_alpha, slope = alphas[0], np.zeros(coefs.shape)
    done, advanced = 0, True
    missed: Ints = np.empty(0, dtype=np.intp)
    while done < len(alphas):
        end = done + int(np.count_nonzero(alphas[done : done + batch_size] * _SPAN >= alphas[done]))
        active = _used(coefs[..., working.columns])
        room = rules.spare_entrants + int(active.sum())
        ahead = gradient + slope * (alphas[end - 1] - known_alpha)
        promise = thresholds.excess(ahead, alphas[end - 1])
        promise[working.columns[active]] = -np.inf
        count = min(2 * int(np.count_nonzero(promise > 0)) + rules.spare_entrants, 2 * room)
        likely = np.zeros(gram.n_columns, dtype=bool)
        likely[missed] = likely[largest(promise, count, -np.inf)] = True
        likely[working.columns[active]] = True
        likely = thresholds.whole(likely)
        needed = likely[working.columns]
        if advanced and np.count_nonzero(~needed) > len(working) // 4:
            working.keep(np.flatnonzero(needed))
        entrants = np.flatnonzero(likely & ~working.contains)
        if give_up(len(working) + len(entrants)):
            return
        working.add(entrants)

        batch, residuals = inner(working, slice(done, end), coefs[..., working.columns])
        gradients, suspects, violations = verifier.test(residuals, alphas[done:end])
        sizes = np.abs(batch.coefs).reshape(end - done, -1).sum(axis=1)
        noise = GRADIENT_NOISE * (np.sqrt(np.sum(gram.yy)) + sizes)
        failed = violations.max(axis=1, initial=0.0) > noise
        failed &= True if is_wanted is None else is_wanted[done:end]
        accepted = int(failed.argmax()) if failed.any() else end - done
        worst = [largest(row, room) for row in violations[accepted:]]
        missed = suspects[np.concatenate(worst[:1] + worst[-1:])] if worst else missed[:0]

        latest, advanced = max(accepted - 1, 0), accepted > 0
        coefs[..., working.columns] = batch.coefs[latest]
        if advanced:
            yield batch.head(accepted)
            if latest:
                gradient, known_alpha = gradients[latest - 1], alphas[done + latest - 1]
            if alphas[done + latest] != known_alpha:
                slope = (gradients[latest] - gradient) / (alphas[done + latest] - known_alpha)
            done += accepted
        gradient, known_alpha = gradients[latest], alphas[done - advanced]


def _used(coefs: Floats) -> Mask:
    return coefs != 0 if coefs.ndim == 1 else np.asarray(coefs.any(tuple(range(coefs.ndim - 1))))


def largest(scores: Floats, count: int, floor: float = 0.0) -> Ints:
    """Where the largest scores above `floor` are, at most `count` of them."""
    above = np.flatnonzero(scores > floor)
    if len(above) <= count:
        return above
    return above[np.argpartition(scores[above], -count)[-count:]]


def with_waypoints(
    first: float, falling: Floats, stride: float = _LONGEST_STRIDE
) -> tuple[Floats, Mask]:
    """The alphas with others added where the stride is long, and a mask of the original ones."""
    higher = np.concatenate([[first], falling[:-1]])
    far = higher > stride * falling
    if not far.any():
        return falling, ~far
    alphas, is_wanted = falling.tolist(), [True] * len(falling)
    for step in far.nonzero()[0][::-1].tolist():
        ratio = max(alphas[step] / higher[step], 1e-6)
        count = math.ceil(-math.log(ratio, stride))
        alphas[step:step] = (higher[step] * ratio ** (k / count) for k in range(1, count))
        is_wanted[step:step] = [False] * (count - 1)
    return np.array(alphas), np.array(is_wanted)
