"""Least angle regression, and the lasso by the same walk (Efron, Hastie, Johnstone, Tibshirani).

Every active column has the same correlation with the residual, alpha, on the lasso's scale:

    RSS/(2n) + alpha·|b|₁

The coefficients are linear in alpha between knots. With too many columns for all of G, the walk
covers a working set for a batch of knots, and one matrix product then checks every other column at
all of them. Gradients are linear between knots too, so that check is exact.

The walk passes over a column that the active ones all but explain. Where the duality gap shows that
this mattered, the lasso's own solver takes over.
"""

from dataclasses import dataclass, replace

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.errors import LimitError
from shrinkage.kernels.homotopy import ENDED, NOISE, STUCK, Rules, follow
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import require_memory
from shrinkage.problem.working_set import WorkingSet
from shrinkage.results import Path
from shrinkage.solvers.convergence import EXACT_TOLERANCE, misses
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.linalg.qr import ALIASED_SHARE
from shrinkage.solvers.penalty import Penalty, gaps_of
from shrinkage.solvers.screening import largest
from shrinkage.solvers.verifier import ByColumn, Verifier
from shrinkage.stacking import on_shared_columns, with_steps
from shrinkage.threads import check_stop

_CHECKS_BEFORE_A_SKETCH = 2


@dataclass(frozen=True, eq=False)
class LarsSolver:
    """For one target. `lasso` drops a column whose coefficient reaches zero."""

    gram: Gram
    lasso: bool = False
    positive: bool = False

    def knots(
        self, floor: float = 0.0, max_size: int | None = None, max_steps: int | None = None
    ) -> Path:
        """The knots from the empty model down to alpha = `floor`, which is the last step.

        It ends sooner after `max_steps` steps, or where more than `max_size` columns would be in.
        """
        return self._mended(self._walk(floor, max_size, max_steps))

    def _walk(self, floor: float, max_size: int | None, max_steps: int | None) -> Path:
        gram, penalties = self.gram, self.penalty.per_column(self.gram)
        size = gram.max_rank if max_size is None else min(max_size, gram.max_rank)
        rules = Rules(self.lasso, self.positive, float(floor), size, gram.max_rank, ALIASED_SHARE)
        search = _Screened(self, gram) if isinstance(gram, LazyGram) else _Whole(self)
        top = max(float(self.pressures(gram.xy).max()), rules.floor)
        alphas, losses, gaps = [top], [gram.yy], [0.0]
        parts: list[tuple[Ints, Floats]] = [(np.empty(0, dtype=int), np.empty((1, 0)))]
        left = np.iinfo(int).max if max_steps is None else max_steps
        ended = top == rules.floor
        while left and not ended:
            check_stop()
            columns, matrix = search.block()
            require_memory(4.0 * len(alphas) * len(columns), "This path", "Stop it sooner.")
            rows = min(left, search.batch) + 1
            found, errors = np.full(rows, alphas[-1]), np.empty(rows)
            coefs = np.zeros((rows, len(columns)))
            coefs[0] = search.position(*parts[-1])
            xy, weights = gram.xy[columns], gram.penalty_scales[columns]
            last, reason = follow(matrix, xy, weights, float(gram.yy), rules, found, coefs, errors)
            if reason == STUCK:
                raise LimitError(
                    f"Rounding leaves the ties at alpha = {found[last]:g} unsettled. Use Lasso."
                )
            used = np.flatnonzero(coefs.any(axis=0))
            gradients = xy - coefs[: last + 1, used] @ matrix[used, : len(columns)]
            valid = search.verify(found[: last + 1], coefs[: last + 1], reason == ENDED)
            if valid:
                found, errors, coefs, gradients = (
                    part[1 : valid + 1] for part in (found, errors, coefs, gradients)
                )
                parts.append((columns[used], coefs[:, used]))
                alphas += found.tolist()
                losses += errors.tolist()
                slack = gaps_of(coefs, gradients, errors, found, penalties.take(columns), gram.yy)
                # Plain least angle regression minimises nothing until it reaches least squares.
                gaps += np.where(self.lasso | (found == 0), slack, 0.0).tolist()
            left, ended = left - valid, reason == ENDED and valid == last
        return gram.path(
            *on_shared_columns(parts),
            np.array(losses),
            alphas=np.array(alphas),
            gaps=np.array(gaps),
            solver=self,
            solved_by="homotopy",
        )

    def path(self, alphas: Floats) -> Path:
        """The fits at the given alphas, in any order."""
        knots = self._walk(float(alphas.min()), None, None)
        within = np.minimum(alphas, knots.alphas[0])
        below = np.searchsorted(-knots.alphas, -within)
        above = np.maximum(below - 1, 0)
        low, high = knots.alphas[below], knots.alphas[above]
        share = (within - low) / np.where(high > low, high - low, 1.0)

        def between(values: Floats, share: Floats) -> Floats:
            return values[below] + share * (values[above] - values[below])

        # Along a segment the RSS is linear in alpha².
        squared_share = share * (within + low) / np.where(high > 0, high + low, 1.0)
        path = replace(
            knots.take(below),
            alphas=alphas,
            values=between(knots.values, share[:, None]),
            intercepts=between(knots.intercepts, share),
            rss=between(knots.rss, squared_share),
            gaps=np.maximum(knots.gaps[below], knots.gaps[above]) * (self.lasso | (alphas == 0)),
        )
        return self._mended(path)

    @property
    def penalty(self) -> Penalty:
        return Penalty(lower=0.0 if self.positive else -np.inf)

    def _mended(self, path: Path) -> Path:
        missed = np.flatnonzero(misses(path, EXACT_TOLERANCE))
        if not len(missed) or strategy().solver == "homotopy":
            return path
        solved = ElasticNetSolver(self.gram, self.penalty).path(path.alphas[missed])
        return with_steps(path, missed, solved, np.arange(len(solved)))

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        return path.n_nonzero.astype(float)

    def pressures(self, gradients: Floats) -> Floats:
        """The alpha that would just hold each column out."""
        return (gradients if self.positive else np.abs(gradients)) / self.gram.penalty_scales


class _Whole:
    """Every column takes part, so there is nothing to check."""

    def __init__(self, solver: LarsSolver) -> None:
        self.solver, self.batch = solver, strategy().knots_a_call

    def block(self) -> tuple[Ints, Floats]:
        gram = self.solver.gram.full()
        return np.arange(gram.n_columns), gram.matrix

    def position(self, columns: Ints, coefs: Floats) -> Floats:
        """The last of the given knots, over the block's columns."""
        spread = np.zeros(self.solver.gram.n_columns)
        spread[columns] = coefs[-1]
        return spread

    def verify(self, alphas: Floats, coefs: Floats, ended: bool) -> int:
        """How many knots after the first are right."""
        return len(alphas) - 1


class _Screened(_Whole):
    """The active columns take part, with those nearest to entering."""

    def __init__(self, solver: LarsSolver, gram: LazyGram) -> None:
        self.solver, self.working = solver, WorkingSet(gram)
        self.batch, self.spare = strategy().knots_a_check, strategy().spare_candidates
        self.working.add(largest(solver.pressures(gram.xy), self.spare, -np.inf))
        self.thresholds, self.n_checks = ByColumn(solver.penalty.per_column(solver.gram)), 0

    def block(self) -> tuple[Ints, Floats]:
        return self.working.columns, self.working.matrix()

    def position(self, columns: Ints, coefs: Floats) -> Floats:
        return super().position(columns, coefs)[self.working.columns]

    def verify(self, alphas: Floats, coefs: Floats, ended: bool) -> int:
        working, gram, last = self.working, self.working.gram, len(alphas) - 1
        if len(working) == gram.n_columns or not last:
            return last
        alphas, coefs = alphas[1:], coefs[1:]
        if self.n_checks in (0, _CHECKS_BEFORE_A_SKETCH):
            self.verifier = Verifier(working, self.thresholds, gram.xy.shape, self.n_checks > 0)
        self.n_checks += 1
        residuals = gram.y - working.gathered.combine(coefs)
        gradients, suspects, excess = self.verifier.test(residuals, alphas)
        noise = NOISE * (np.sqrt(gram.yy) + np.abs(coefs).sum(axis=1))
        valid = int(np.append(excess.max(axis=1, initial=0.0) > noise, True).argmax())
        if ended and valid == last:
            return valid
        # The first wrong knot is still a good guess at what comes next.
        pressures = self.solver.pressures(gradients[min(valid, last - 1)])
        active = working.columns[coefs[max(valid - 1, 0)] != 0]
        wanted = np.zeros(gram.n_columns, dtype=bool)
        wanted[active] = wanted[largest(pressures, len(active) + self.spare, -np.inf)] = True
        if valid < last:  # The worst violator joins, so the same failure cannot recur.
            wanted[suspects[excess[valid].argmax()]] = True
        columns = np.flatnonzero(wanted)
        if valid and len(working) > len(columns) + self.spare:
            working.keep(np.flatnonzero(wanted[working.columns]))
        working.add(columns)
        return valid
