"""Which quadratic model of the loss suits a problem."""

from typing import Protocol

import numpy as np

from shrinkage.arrays import Floats, Ints
from shrinkage.choose import strategy
from shrinkage.solvers.glm.descent import DescentModel
from shrinkage.solvers.glm.hessian import GroupModel, HessianModel
from shrinkage.solvers.glm.lbfgs import SecantModel
from shrinkage.solvers.glm.loss import Loss
from shrinkage.solvers.glm.penalties import FitPenalties, GroupPenalties

# A model is only renewed if the last one served badly, as it does when some row is far off. The
# new Hessian therefore has this floor; see `raised_curvature`.
_FLOOR = 0.002


class QuadraticModel(Protocol):
    """A quadratic model of the loss, which several fits share."""

    #: Whether its steps are a fixed function of the point, so that they can be extrapolated.
    is_fixed: bool

    def step(
        self, fits: Ints, coefs: Floats, gradients: Floats, gaps: Floats, targets: Floats
    ) -> None:
        """Move the `fits` rows of `targets` from `coefs` to the model's penalised minimum."""

    def price(self, n_fits: Ints) -> Floats:
        """What a new model would cost, in rounds of so many fits."""


def model_for(loss: Loss, penalties: FitPenalties, at: Floats, rounds: float) -> QuadraticModel:
    """The model about the coefficients `at`, for fits that have taken so many `rounds`."""
    floor = _FLOOR if rounds else 0.0
    if isinstance(penalties, GroupPenalties):
        return GroupModel(loss, penalties, at, floor)
    rules = strategy()
    l1, l2, lower, upper = penalties.table.swapaxes(0, 1)
    largest = rules.exact_columns if loss.is_sparse else rules.hessian_variables
    if rounds >= rules.patience:
        largest = rules.rescued_columns
    if len(at) > largest and (l1 + l2).any():
        has_bound = (lower < upper) & (np.isfinite(lower) | np.isfinite(upper))
        if not (l1.any() or has_bound.any()):
            return SecantModel(loss, penalties, at)
        if loss.held is not None:
            return DescentModel(loss, penalties, at)
    return HessianModel(loss, penalties, at, floor)
