"""Follow a path by Newton's method, factoring only now and then.

`kernels/groups/group_tracking.py` has the steps. This file decides when to renew their factors.
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.groups.group_tracking import Factors, converge
from shrinkage.kernels.linalg.rows import subtract
from shrinkage.solvers.groups.design import GroupDesign
from shrinkage.threads import check_stop, stop_flag

_USUAL_STEPS, _MAX_STEPS, _MAX_RENEWALS = 9, 20, 3
# Beyond this trace, K's longest columns drown its identity in rounding.
_LARGEST_TRACE = 1e13


class Tracker:
    """Keeps its factors from one alpha to the next, and from one design to the next if it can."""

    _factors: Factors

    def __init__(self, n_groups: int) -> None:
        self._variances = np.zeros(n_groups)
        self._design: GroupDesign | None = None
        self._rows: GroupDesign | None = None  # the same, by rows
        self._is_stale = True
        self._count, self._spent, self._served = 0, 0.0, 0

    def run(
        self, design: GroupDesign, alpha: float, coefs: Floats, tolerance: float
    ) -> tuple[int, bool]:
        """Return the steps, and whether `coefs` is now the solution; if not, it is unchanged."""
        if design is not self._design:
            self._adopt(design)
        rows, trial, steps = self._rows, coefs.copy(), 0
        assert rows is not None
        residual = rows.target.copy()
        subtract(rows.matrix, trial, 0, len(rows.matrix), residual)
        for _ in range(_MAX_RENEWALS + 1):
            if self._is_stale and not self._renew(rows, alpha, trial):
                break
            problem = rows.matrix, rows.target, design.groups, self._factors, self._count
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
            if self._served == 1 and spent <= 3:  # Even fresh factors fail from this far.
                break
        return steps, False

    def _renew(self, rows: GroupDesign, alpha: float, coefs: Floats) -> bool:
        norms = rows.norms(coefs)
        variances = norms / (alpha * (rows.l1 + rows.l2 * norms))
        if not variances @ rows.groups.spans**2 < _LARGEST_TRACE:
            return False
        products = rows.row_products(rows.spread(variances))
        products.flat[:: len(products) + 1] += 1
        self._variances[:] = 0.0
        self._variances[rows.labels] = variances
        columns, groups = rows.in_use(coefs)
        room = min(2 * groups + 50, len(self._variances))
        self._factors = Factors(
            alpha,
            variances,
            np.linalg.cholesky(products),
            np.empty((room, room)),
            np.empty(room, dtype=np.int64),
            np.empty((room, len(products))),
            np.empty((len(coefs), room)),
        )
        step, renewal = _work(rows, columns, groups)
        self._count, self._spent, self._served = 0, renewal / step, 0
        return True

    def _adopt(self, design: GroupDesign) -> None:
        """Keep the factors if the new design has the same rows, and renumber their groups."""
        old, self._design, self._rows = self._rows, design, design.as_rows()
        if self._is_stale or old is None or not np.array_equal(old.target, self._rows.target):
            self._is_stale = True
            return
        members = self._factors.members[: self._count]
        self._is_stale = not np.isin(old.labels[members], design.labels).all()
        members[:] = np.searchsorted(design.labels, old.labels[members])
        self._factors = self._factors._replace(variances=self._variances[design.labels])


def tracking_work(design: GroupDesign, columns: int, groups: int, served: int) -> float:
    """For one alpha, in multiplications, if one renewal serves so many."""
    step, renewal = _work(design, columns, groups)
    return (_USUAL_STEPS + 6 / served) * step + 1.5 * renewal / served


def _work(design: GroupDesign, columns: int, groups: int) -> tuple[float, float]:
    """Of a step and of a renewal. BLAS's multiplications count for a third."""
    n_targets, n = design.target.shape
    step = 5e4 + n_targets * n * (2 * columns + 2 * groups + n) + groups * (groups + 1000)
    members = groups * (n * n + n * groups + groups**2 / 3) / 2
    return step, 2e6 + n * n * (columns + n) / 6 + members
