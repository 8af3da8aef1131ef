"""Bridge regression, for q from 1 to infinity:

    minimise  RSS/(2n) + alpha·Σ|b_j|^q / q,      or  RSS/(2n) + alpha·max|b_j|  for q = ∞

The penalty's curvature vanishes or explodes at zero, so Newton's method is applied to proximal
steps instead (Li, Sun and Toh, 2018). A step of length σ from b ends at prox(b + σ·A'r), where the
residual r solves r = y − A·prox(b + σ·A'r). That equation is well behaved for every q, and has as
many unknowns as the smaller side of the data. The steps lengthen until they stop moving b.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.optimality import GRADIENT_NOISE
from shrinkage.problem.gram import Gram
from shrinkage.problem.lazy import by_rows
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.power_penalty import MaxPenalty, PowerPenalty
from shrinkage.stacking import stack_paths
from shrinkage.threads import check_stop

_MAX_STEPS, _MAX_NEWTON = 100, 50
# Each pair limits a step's length σ, and how far σ·A'r may reach in multiples of b. A longer step
# loses b in rounding, so the bold limits serve only where the careful ones fail to converge.
_CAREFUL, _BOLD = (1e11, 1e3), (1e20, 1e6)
_GENTLE = (1e3, 1e3)


@dataclass(frozen=True, eq=False)
class BridgeSolver:
    """One single-target problem, ready to be solved at any alphas."""

    gram: Gram
    q: float

    def path(self, alphas: Floats) -> Path:
        """The solutions, in the order of `alphas`."""
        if self.q in (1, 2):
            return ElasticNetSolver(self.gram, Penalty(2.0 - self.q)).path(alphas)
        fits = stack_paths([self._fit(alpha) for alpha in alphas])
        return replace(fits, known_df=None, solver=self)

    def solve(self, alphas: Floats) -> Path:
        self.gram.require_unchanged()
        return self.path(alphas)

    def degrees_of_freedom(self, path: Path) -> Floats:
        self.gram.require_unchanged()
        df = []
        for alpha, slopes in zip(path.alphas, path.coefs, strict=True):
            if self._is_plain(alpha):
                df.append(0.0 if alpha else self._fit(alpha).df[0])
                continue
            columns, rows, *_ = self._design
            coefs = (slopes * self.gram.scales)[columns]
            response = self._penalty(alpha).response(rows, coefs, 1e13)
            squares = np.linalg.svd(response, compute_uv=False) ** 2
            df.append(np.sum(squares / (1 + squares)))
        return np.array(df)

    @cached_property
    def _design(self) -> tuple[Ints, Floats, Floats, float]:
        """The columns, with A', y and a constant such that the loss is |y − Ab|² plus that."""
        gram, columns = self.gram, np.flatnonzero(self.gram.varies)
        require_memory(
            4.0 * len(columns) * min(len(columns), gram.n_rows),
            f"Bridge regression on {len(columns):,} columns",
            "Use q=1 or q=2, or fewer columns.",
        )
        if (wide := by_rows(gram)) and gram.n_rows < len(columns):
            return columns, wide.gather(columns).dense(), wide.y, 0.0
        qr = qr_factor(gram.full(), columns)
        rows = qr.root(gram.n_columns).T[columns]
        return columns, rows, qr.projections, float(qr.loss)

    def _is_plain(self, alpha: float) -> bool:
        return alpha == 0 or not self.gram.xy.any()

    def _penalty(self, alpha: float) -> PowerPenalty | MaxPenalty:
        scales = self.gram.penalty_scales[self._design[0]]
        return (
            MaxPenalty(alpha, scales) if self.q == np.inf else PowerPenalty(alpha, scales, self.q)
        )

    def _fit(self, alpha: float) -> Path:
        gram, alphas = self.gram, np.array([alpha])
        if self._is_plain(alpha):
            return replace(ElasticNetSolver(gram, Penalty(0.0)).path(0 * alphas), alphas=alphas)
        (columns, rows, y, unexplained), penalty = self._design, self._penalty(alpha)
        coefs, steps = _minimise(rows, y, penalty, np.zeros(len(rows)), _CAREFUL)
        if steps == _MAX_STEPS:
            coefs, bold = _minimise(rows, y, penalty, coefs, _BOLD)
            coefs, last = _minimise(rows, y, penalty, coefs, _CAREFUL)
            steps += bold + last

        def gap_of(coefs: Floats) -> float:
            residual = y - coefs @ rows
            noise = GRADIENT_NOISE * (np.sqrt(gram.yy) + np.abs(coefs).sum())
            return penalty.gap(coefs, rows @ residual, float(residual @ residual), noise)

        if gap_of(coefs) > 1e-11 * gram.yy:  # Short steps clear the rounding that long ones leave.
            coefs = min(coefs, _minimise(rows, y, penalty, coefs, _GENTLE)[0], key=gap_of)
        gap, residual = gap_of(coefs), y - coefs @ rows
        loss = np.array([unexplained + residual @ residual])
        gaps, rounds = np.array([gap]), np.array([steps])
        return gram.path(
            columns,
            coefs[None],
            loss,
            alphas=alphas,
            gaps=gaps,
            iterations=rounds,
            solved_by="proximal Newton",
        )


def _minimise(
    rows: Floats,
    y: Floats,
    penalty: PowerPenalty | MaxPenalty,
    coefs: Floats,
    limits: tuple[float, float],
) -> tuple[Floats, int]:
    residual: Floats = y - coefs @ rows
    length = 1 / len(rows)
    for steps in range(1, _MAX_STEPS + 1):  # noqa: B007
        previous = coefs
        coefs, residual = _proximal_step(rows, y, penalty, coefs, residual, length)
        size = np.linalg.norm(y) + np.abs(coefs).max()
        longest = min(limits[0], limits[1] * size / (np.abs(rows @ residual).max() + 1e-300))
        if length >= longest / 2 and np.abs(coefs - previous).max() <= 1e-11 * size:
            break
        length = min(5 * length, longest)
    return coefs, steps


def _proximal_step(
    rows: Floats,
    y: Floats,
    penalty: PowerPenalty | MaxPenalty,
    start: Floats,
    residual: Floats,
    length: float,
) -> tuple[Floats, Floats]:
    """`error` is the gradient of a convex function, whose slope guides the line search."""
    point = start + length * (rows @ residual)
    coefs = penalty.prox(point, length)
    error = y - residual - coefs @ rows
    for _ in range(_MAX_NEWTON):
        check_stop()
        step = _newton_step(penalty.response(rows, coefs, length), error)
        shift, share, slope = length * (rows @ step), 1.0, float(error @ step)
        floor = 1e-14 * (np.linalg.norm(y) + np.linalg.norm(point[coefs != 0]))
        is_last = np.linalg.norm(error) <= max(floor, 1e-3 * np.linalg.norm(coefs - start) / length)
        for _ in range(40):
            coefs = penalty.prox(point + share * shift, length)
            error = y - residual - share * step - coefs @ rows
            if is_last or error @ step >= -0.1 * slope:
                break
            share *= max(slope / (slope - float(error @ step)), 0.3)
        point, residual = point + share * shift, residual + share * step
        if is_last:
            break
    return coefs, residual


def _newton_step(response: Floats, error: Floats) -> Floats:
    """Solve with I + R'R. Where forming it would round the identity away, factor [R; I] instead."""
    identity = np.eye(len(error))
    if np.square(response).sum() < 1e13:
        return np.linalg.solve(response.T @ response + identity, error)
    upper = np.linalg.qr(np.vstack([response, identity]), mode="r")
    return cho_solve((upper, False), error, check_finite=False)
