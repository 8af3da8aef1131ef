"""Follow falling alphas, and give each to the solver that promises the least work.

Every alpha starts from an extrapolation of those before. `Descent` is cheapest while it converges
quickly. When it does not, the `Tracker` takes over on wide data. What is left goes to `polish`,
which is costly but exact.
"""

import math

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.methods.groups.descent import Descent, Spectra
from shrinkage.methods.groups.design import Design
from shrinkage.methods.groups.newton import polish, polish_work
from shrinkage.methods.groups.tracking import Tracker

REMEMBERED = 4
_MAX_POLISHES = 50


class Walk:
    """Keeps what the solvers have learnt from one design to the next."""

    def __init__(self, n_groups: int, max_iter: int, may_reread: bool) -> None:
        self._max_iter, self._may_reread = max_iter, may_reread
        self._spectra: Spectra = {}
        self._tracker = Tracker(n_groups)
        self._sweeps_needed = 0  # by descent, when it was last tried
        self._stalls = 0  # how many alphas in a row needed a polish

    def solve(
        self, design: Design, alphas: Floats, tolerances: Floats, past: Floats
    ) -> tuple[Floats, Ints]:
        """Coefficients (alphas, targets, columns), and the rounds that each took.

        Only the last `len(tolerances)` alphas are solved. `past` holds the solutions at those
        before, and perhaps a start for the first of them. The walk ends early where the design
        lacks the digits, if the rows can give them.
        """
        known, descent = len(alphas) - len(tolerances), Descent(design, self._spectra)
        path = np.empty((len(alphas), *past.shape[1:]))
        path[: len(past)] = past
        rounds = np.zeros(len(path), dtype=np.int64)
        self._may_track = design.is_wide and self._max_iter > 100
        for step, tolerance in enumerate(tolerances.tolist(), known):
            alpha, coefs = float(alphas[step]), path[step]
            guess, done = coefs, False
            if step >= len(past):
                guess, coefs[:] = _foreseen(design, alphas[: step + 1], path[:step])
            if self._may_track:
                near = int(np.count_nonzero((alphas < 1.25 * alpha) & (1.25 * alphas > alpha)))
                rounds[step], done = self._track(descent, alpha, tolerance, guess, coefs, near)
            if not done:
                rounds[step] = self._finish(descent, alpha, tolerance, coefs, int(rounds[step]))
            if self._may_reread and not design.by_rows and design.cancels(coefs):
                return path[known:step], rounds[known:step]
        return path[known:], rounds[known:]

    def _track(
        self,
        descent: Descent,
        alpha: float,
        tolerance: float,
        guess: Floats,
        coefs: Floats,
        near: int,
    ) -> tuple[int, bool]:
        """Descend if that was cheaper than tracking last time, and track if it is not now."""
        design, sweeps = descent.design, 0
        while True:
            used = design.in_use(coefs)
            patience = int(Tracker.work(design, *used, near) / descent.sweep_work(*used))
            if self._sweeps_needed > patience or sweeps > patience:
                break
            spent, done = descent.run(alpha, coefs, tolerance, 2 * patience)
            sweeps, guess = sweeps + spent, coefs
            self._sweeps_needed = sweeps if done else 2 * sweeps
            if done or sweeps >= self._max_iter:
                return sweeps, True
        steps, self._may_track = self._tracker.run(design, alpha, guess, coefs, tolerance)
        return sweeps + steps, self._may_track

    def _finish(
        self, descent: Descent, alpha: float, tolerance: float, coefs: Floats, sweeps: int
    ) -> int:
        """Descend until that has cost as much as a polish; less long, if it stalled last time."""
        design = descent.design

        def patience() -> int:
            used = design.in_use(coefs)
            return 4 + int(polish_work(design, *used) / descent.sweep_work(*used) / 3**self._stalls)

        polishes = 0
        while polishes < _MAX_POLISHES:
            allowed = min(4 if polishes else patience(), self._max_iter - sweeps)
            spent, done = descent.run(alpha, coefs, tolerance, allowed)
            sweeps += spent
            # Where the fit is a small difference of large terms, rounding hides descent's errors.
            is_delicate = design.by_rows and design.cancels(coefs)
            if (done and (polishes or not is_delicate)) or sweeps >= self._max_iter:
                break
            if done or polishes or 1.5 * sweeps >= patience():
                coefs[:] = polish(design, alpha, coefs, tolerance, is_delicate or polishes >= 4)
                polishes += 1
                if self._may_reread and not design.by_rows and design.cancels(coefs):
                    break
        self._stalls = min(self._stalls + 1, 2) if polishes else 0
        return sweeps


def _foreseen(design: Design, alphas: Floats, path: Floats) -> tuple[Floats, Floats]:
    """The polynomial through the last solutions, at the last alpha; and the same with the groups
    stopped that would pass through zero.

    Only solutions that use as many columns as the latest lie on one smooth piece, but two always
    give a line.
    """
    if not len(path):
        return np.zeros(path.shape[1:]), np.zeros(path.shape[1:])
    counts = [np.count_nonzero(coefs[0] != 0) for coefs in path[-REMEMBERED:]]
    order = min(max(counts.count(counts[-1]), 2), len(path))
    *nodes, alpha = alphas[-order - 1 :].tolist()
    if len(set(nodes)) < order or (order > 1 and nodes[-1] - alpha > 2 * (nodes[-2] - nodes[-1])):
        return path[-1], path[-1]
    weights = [math.prod((alpha - b) / (a - b) for b in nodes if b != a) for a in nodes]
    guess = np.einsum("s,skj->kj", weights, path[-order:])
    return guess, guess * design.spread(design.dots(guess, path[-1]) > 0)
