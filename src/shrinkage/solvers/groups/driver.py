"""Take a group lasso down its alphas, over screened columns or over all of them."""

from dataclasses import replace
from functools import partial

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.gram import FullGram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.problem import outgrew_lazy_route
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE
from shrinkage.solvers.groups.continuation import REMEMBERED, Continuation
from shrinkage.solvers.groups.grouping import Grouping
from shrinkage.solvers.screening import Solutions, path_through, screen, with_waypoints

_ROUGH_TOLERANCE = 1e-2


def grouped_path(grouping: Grouping, wanted: Floats, tol: float | None, max_iter: int) -> Path:
    """The solutions at falling, positive alphas."""
    alphas, is_wanted = with_waypoints(grouping.largest_alpha, wanted)
    lead = int(is_wanted.argmax())
    if lead:  # After a long stride the columns are a guess, so find them roughly first.
        alphas = np.insert(alphas, lead, wanted[0])
        is_wanted, lead = np.insert(is_wanted, lead, False), lead + 1
    tolerances = np.where(is_wanted, tol or EXACT_TOLERANCE, _ROUGH_TOLERANCE)
    driver = _Driver(grouping, alphas, tolerances, max_iter)
    driver.advance_to(lead)
    driver.advance_to(len(alphas))

    batches = []
    for batch in driver.batches:
        columns, coefs = grouping.completed(batch.columns, batch.coefs)
        batches.append(replace(batch, columns=columns, coefs=coefs.transpose(0, 2, 1)))
    return path_through(grouping.gram, batches, alphas, is_wanted)


class _Driver:
    """Collects verified `batches`, whose coefficients are (alphas, targets, columns)."""

    def __init__(
        self, grouping: Grouping, alphas: Floats, tolerances: Floats, max_iter: int
    ) -> None:
        self.batches: list[Solutions] = []
        self._grouping, self._alphas, self._tolerances = grouping, alphas, tolerances
        self._continuation = Continuation(
            alphas, len(grouping.sizes), max_iter, grouping.gram.may_reread
        )
        self._done = 0
        self._columns: Ints | None = None  # of the latest design
        self._tried: dict[int, tuple[Ints, Floats]] = {}  # the latest solution at each step

    def advance_to(self, end: int) -> None:
        grouping, gram, first = self._grouping, self._grouping.gram, self._done

        def inner(working: WorkingSet, steps: slice, _: Floats) -> tuple[Solutions, Floats]:
            batch, residuals = self._solve(working, working.columns, first + steps.stop)
            return batch, grouping.residuals(
                working, batch.coefs
            ) if residuals is None else residuals

        if first < end and isinstance(gram, LazyGram):
            give_up = partial(outgrew_lazy_route, gram.source)
            start = self._recall(range(first - 1, first))[0]
            for batch in screen(gram, grouping, self._alphas[first:end], start, inner, give_up):
                self.batches.append(batch)
                self._done += len(batch.coefs)
        if self._done < end:
            self.batches.append(self._solve(gram.full(), grouping.members, end)[0])
            self._done = end

    def _solve(
        self, held: FullGram | WorkingSet, columns: Ints, end: int
    ) -> tuple[Solutions, Floats | None]:
        """The solutions up to `end`, and their residuals if the design holds the rows."""
        order, done = self._grouping.in_order(columns), self._done
        if columns is not self._columns:
            self._columns, self._design = columns, self._grouping.design(columns[order], held)
        design = self._design
        # A solution that only lacked some columns is the best start for the same alpha.
        known = range(max(done - REMEMBERED, 0), done + (done in self._tried))
        past = self._recall(known)[..., columns[order]] / design.lengths
        alphas, tolerances = self._alphas[known.start : end], self._tolerances[done:end]
        coefs, sweeps, names = self._continuation.solve(design, alphas, tolerances, past)
        has_rows = design.by_rows
        if len(coefs) < len(tolerances):
            design = self._grouping.design(columns[order], held, from_rows=True)
            past = np.concatenate([past[: done - known.start], coefs])
            rest, more, others = self._continuation.solve(
                design, alphas, tolerances[len(coefs) :], past
            )
            coefs, sweeps, names = np.concatenate([coefs, rest]), sweeps + more, names + others
        losses, gaps, residuals = design.judge(coefs, self._alphas[done:end])
        coefs = (coefs * design.lengths).take(np.argsort(order), axis=2)
        self._tried = {step: self._tried[step] for step in known}
        self._tried.update((step, (columns, own)) for step, own in enumerate(coefs, done))
        solutions = Solutions(columns, coefs, losses, gaps, np.array(sweeps), names)
        return solutions, residuals if has_rows else None

    def _recall(self, steps: range) -> Floats:
        """The solutions over all the columns; zero before the first step."""
        recalled = np.zeros((len(steps), *self._grouping.xy.shape))
        for whole, step in zip(recalled, steps, strict=True):
            if step in self._tried:
                columns, coefs = self._tried[step]
                whole[:, columns] = coefs
        return recalled
