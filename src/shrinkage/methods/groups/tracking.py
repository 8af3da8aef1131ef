"""Follow a path through wide data by Newton's method, factoring only now and then.

`kernels/group_tracking.py` has the steps. This file decides when its factors are renewed.
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.group_tracking import Factors, converge
from shrinkage.methods.groups.design import Design
from shrinkage.threads import check_stop, stop_flag

_USUAL_STEPS, _MAX_STEPS, _MAX_RENEWALS = 9, 30, 3


class Tracker:
    """Keeps K's factor from one design to the next, since their rows are the same."""

    def __init__(self, n_groups: int) -> None:
        self._alpha, self._variances, self._of_rows = 0.0, np.zeros(n_groups), np.empty((0, 0))
        self._is_stale, self._spent, self._served = True, 0.0, 0
        self._design: Design | None = None

    def run(
        self, design: Design, alpha: float, guess: Floats, coefs: Floats, tolerance: float
    ) -> tuple[int, bool]:
        """Return the steps, and whether `coefs` is now the solution; if not, it is unchanged.

        The first residual is that of `guess`, and the first norms are those of `coefs`.
        """
        trial, residual, steps = coefs.copy(), design.target - guess @ design.matrix, 0
        for _ in range(_MAX_RENEWALS + 1):
            if self._is_stale and not self._renew_rows(design, alpha, trial):
                break
            if self._is_stale or design is not self._design:
                self._renew_members(design, trial)
            problem = design.matrix, design.target, design.groups, self._factors, self._count
            spent, self._count, done = converge(
                *problem, alpha, trial, residual, tolerance, _MAX_STEPS, stop_flag()
            )
            check_stop()
            steps, self._spent, self._served = steps + spent, self._spent + spent, self._served + 1
            # Renew once an alpha costs more than the average, counting the last renewal.
            self._is_stale = not done or spent * self._served > self._spent
            if done:
                coefs[:] = trial
                return steps, True
        return steps, False

    @staticmethod
    def work(design: Design, columns: int, groups: int, served: int) -> float:
        """For one alpha, in multiplications, if one renewal serves so many."""
        step, renewal = _work(design, columns, groups)
        return (_USUAL_STEPS + 6 / served) * step + 1.5 * renewal / served

    def _renew_rows(self, design: Design, alpha: float, coefs: Floats) -> bool:
        """False if columns of large scale drown the others."""
        norms = design.norms(coefs)
        variances = norms / (alpha * (design.l1 + design.l2 * norms))
        if not variances @ design.groups.spans**2 < 1e13:
            return False
        products = design.row_products(design.spread(variances))
        products.flat[:: len(products) + 1] += 1
        self._alpha, self._of_rows = alpha, np.linalg.cholesky(products)
        self._variances[:] = 0.0
        self._variances[design.labels] = variances
        step, renewal = _work(design, np.count_nonzero(coefs[0]), np.count_nonzero(norms))
        self._spent, self._served = renewal / step, 0
        return True

    def _renew_members(self, design: Design, coefs: Floats) -> None:
        room = min(len(design.sizes), 2 * np.count_nonzero(design.norms(coefs)) + 50)
        self._design, self._count = design, 0
        self._factors = Factors(
            self._alpha,
            self._variances[design.labels],
            self._of_rows,
            np.empty((room, room)),
            np.empty(room, dtype=np.int64),
            np.empty((room, len(self._of_rows))),
            np.empty((len(coefs), room)),
        )


def _work(design: Design, columns: int, groups: int) -> tuple[float, float]:
    """Of a step and of a renewal. BLAS's multiplications count for a third."""
    n_targets, n = design.target.shape
    step = 5e4 + n_targets * n * (2 * columns + 2 * groups + n) + groups * (groups + 1000)
    return step, 2e6 + n * n * (columns + n) / 6 + groups * (n * n + n * groups + groups**2 / 3) / 2
