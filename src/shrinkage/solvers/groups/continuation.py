"""Follow falling alphas, and give each to the solver that promises the least work.

Every alpha starts from an extrapolation of those before. `BlockDescent` is cheapest while it
converges quickly. Otherwise the `Tracker` takes over. What is left goes to `polish`, which factors
at every step, and which no correlation or scale defeats.
"""

import math

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.solvers.groups.descent import BlockDescent, sweep_work
from shrinkage.solvers.groups.design import GroupDesign
from shrinkage.solvers.groups.newton import polish, polish_work
from shrinkage.solvers.groups.tracking import Tracker, tracking_work

REMEMBERED = 4
_MAX_POLISHES = 50
# Alphas within this ratio of each other usually share the tracker's factors.
_NEAR = 1.25


class Continuation:
    """Keeps what the solvers have learnt from one design to the next."""

    def __init__(self, alphas: Floats, n_groups: int, max_iter: int, may_reread: bool) -> None:
        self._alphas, self._max_iter, self._may_reread = alphas, max_iter, may_reread
        self._descent, self._tracker = BlockDescent(n_groups), Tracker(n_groups)
        self._sweeps_needed = 0  # by descent, when it was last tried
        self._distrust = 1.0  # of the tracker, after it has failed

    def solve(
        self, design: GroupDesign, alphas: Floats, tolerances: Floats, past: Floats
    ) -> tuple[Floats, Ints]:
        """Coefficients (alphas, targets, columns), and the rounds that each took.

        Only the last `len(tolerances)` alphas are solved. `past` holds the solutions at those
        before, and perhaps a start for the first of them. It ends early where the design
        lacks the digits, if the rows can give them.
        """
        known = len(alphas) - len(tolerances)
        path = np.empty((len(alphas), *past.shape[1:]))
        path[: len(past)] = past
        rounds = np.zeros(len(path), dtype=np.int64)
        for step, tolerance in enumerate(tolerances.tolist(), known):
            if step >= len(past):
                path[step] = _extrapolated(alphas[: step + 1], path[:step])
            problem = design, float(alphas[step]), path[step], tolerance
            rounds[step], done = self._iterate(*problem)
            if not done:
                rounds[step] = self._polish(*problem, int(rounds[step]))
            if self._lacks_digits(design, path[step]):
                return path[known:step], rounds[known:step]
        return path[known:], rounds[known:]

    def _iterate(
        self, design: GroupDesign, alpha: float, coefs: Floats, tolerance: float
    ) -> tuple[int, bool]:
        """Descend while that is cheapest, then track. Return the rounds, and if that is all."""
        near = int(np.sum((self._alphas < _NEAR * alpha) & (_NEAR * self._alphas > alpha)))
        rounds, done = 0, False
        self._distrust = max(0.7 * self._distrust, 1.0)
        while not done and rounds < self._max_iter:
            used = design, *design.in_use(coefs)
            polishing, tracking = polish_work(*used), self._distrust * tracking_work(*used, near)
            spare = min(polishing, tracking) - self._descent.setup_work(design) / near
            patience = int(spare / sweep_work(*used)) + 4
            if max(self._sweeps_needed, rounds) < patience:
                allowed = min(2 * patience, self._max_iter - rounds)
                spent, done = self._descent.run(design, alpha, coefs, tolerance, allowed)
                rounds += spent
                self._sweeps_needed = rounds if done else 2 * rounds
            elif tracking < polishing:
                steps, done = self._tracker.run(design, alpha, coefs, tolerance)
                rounds += steps
                if done:  # On cross-products it solves a stand-in, which descent must confirm.
                    self._distrust, done = 1.0, design.by_rows
                    break
                self._distrust, self._sweeps_needed = 10 * self._distrust, 0
            else:
                break
        # Where the fit is a small difference of large terms, rounding hides these solvers' errors.
        return rounds, done and not design.cancels(coefs)

    def _polish(
        self, design: GroupDesign, alpha: float, coefs: Floats, tolerance: float, rounds: int
    ) -> int:
        """A sweep tests the solution and brings in the missing groups, and a polish fits them."""
        for polishes in range(_MAX_POLISHES):
            if rounds >= self._max_iter or self._lacks_digits(design, coefs):
                break
            _, done = self._descent.run(design, alpha, coefs, tolerance, 1)
            rounds, cancels = rounds + 1, design.cancels(coefs)
            if done and (polishes or not cancels):
                break
            coefs[:] = polish(design, alpha, coefs, tolerance, cancels or polishes >= 4)
        return rounds

    def _lacks_digits(self, design: GroupDesign, coefs: Floats) -> bool:
        return self._may_reread and not design.by_rows and design.cancels(coefs)


def _extrapolated(alphas: Floats, path: Floats) -> Floats:
    """The polynomial through the last solutions, at the last alpha.

    Only solutions that use as many columns as the latest lie on one smooth piece, but two always
    give a line.
    """
    if not len(path):
        return np.zeros(path.shape[1:])
    counts = [np.count_nonzero(coefs[0] != 0) for coefs in path[-REMEMBERED:]]
    order = min(max(counts.count(counts[-1]), 2), len(path))
    *nodes, alpha = alphas[-order - 1 :].tolist()
    if len(set(nodes)) < order or (order > 1 and nodes[-1] - alpha > 2 * (nodes[-2] - nodes[-1])):
        return path[-1]
    weights = [math.prod((alpha - b) / (a - b) for b in nodes if b != a) for a in nodes]
    return np.einsum("s,skj->kj", weights, path[-order:])
