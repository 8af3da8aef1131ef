"""Follow falling alphas, and give each to the solver that promises the least work.

Every alpha starts from an extrapolation of those before. `BlockDescent` is cheapest while it
converges quickly. Otherwise the `Tracker` takes over. What is left goes to `polish`, which factors
at every step, and which no correlation or scale defeats.
"""

import math

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.choose import strategy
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
    ) -> tuple[Floats, list[int], list[str]]:
        """Coefficients (alphas, targets, columns), and each alpha's rounds and solver.

        Only the last `len(tolerances)` alphas are solved. `past` holds the solutions at those
        before, and perhaps a start for the first of them. It ends early where the design
        lacks the digits, if the rows can give them.
        """
        known = len(alphas) - len(tolerances)
        path = np.empty((len(alphas), *past.shape[1:]))
        path[: len(past)] = past
        rounds: list[int] = []
        names: list[str] = []
        for step, tolerance in enumerate(tolerances.tolist(), known):
            if step >= len(past):
                path[step] = _extrapolated(alphas[: step + 1], path[:step])
            problem = design, float(alphas[step]), path[step], tolerance
            spent, name = self._iterate(*problem)
            if name is None:
                spent, name = self._polish(*problem, spent), "group Newton"
            if self._lacks_digits(design, path[step]):
                break
            rounds.append(spent)
            names.append(name)
        return path[known : known + len(rounds)], rounds, names

    def _iterate(
        self, design: GroupDesign, alpha: float, coefs: Floats, tolerance: float
    ) -> tuple[int, str | None]:
        """Descend while that is cheapest, and then track.

        Returns the rounds, and the solver that finished. None leaves the rest to Newton's method.
        """
        if (only := strategy().solver) == "block descent":
            return self._descent.run(design, alpha, coefs, tolerance, self._max_iter)[0], only
        near = int(np.sum((self._alphas < _NEAR * alpha) & (_NEAR * self._alphas > alpha)))
        rounds, done, name = 0, False, "block descent"
        self._distrust = max(0.7 * self._distrust, 1.0)
        while not done and rounds < self._max_iter and only != "group Newton":
            used = design, *design.in_use(coefs)
            polishing, tracking = polish_work(*used), self._distrust * tracking_work(*used, near)
            if only == "tracking":
                tracking = 0.0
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
                if done:
                    self._distrust, name = 1.0, "tracking"
                    if not design.by_rows:  # It solved a factor of G, so one sweep checks it on G.
                        done = self._descent.run(design, alpha, coefs, tolerance, 1)[1]
                    break
                self._distrust, self._sweeps_needed = 10 * self._distrust, 0
            else:
                break
        # Where the fit is a small difference of large terms, rounding hides these solvers' errors.
        return rounds, name if done and not design.cancels(coefs) else None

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
