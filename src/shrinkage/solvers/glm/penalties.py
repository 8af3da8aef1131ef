"""The penalties of several fits over the same variables, as Newton's method sees them.

A new kind of penalty gives `assess`, and a model that minimises it plus a quadratic. One that only
reweights the elastic net, such as a linear approximation to MCP, just fills `table` for each fit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.glm.progress import assess
from shrinkage.kernels.optimality import GRADIENT_NOISE
from shrinkage.solvers.glm.loss import Evaluation

L1, L2, LOWER, UPPER = range(4)


def is_free(table: Floats) -> Mask:
    """Which variables have neither a penalty nor a bound."""
    l1, l2, lower, upper = np.moveaxis(table, -2, 0)
    return (l1 + l2 == 0) & np.isinf(lower) & np.isinf(upper)


@dataclass(frozen=True, eq=False)
class FitPenalties:
    """alpha·Σ (l1_j·|b_j| + l2_j·b_j²/2), with lower ≤ b ≤ upper.

    The dual point of the gap is s·residual, as for squared loss. The loss's term of the gap is at
    most (1 − s)² times the decrement, and (1 − s) times the loss. A variable whose penalty is nil,
    or only rounding, has no finite dual. It is taken to be confined within `radius` of where it is,
    which adds `radius` times its gradient.

    Attributes:
        table: (fits, 4, variables): l1, l2, lower and upper.
        radius: √(2·null loss), a change in the linear predictor as large as the target's spread.
    """

    alphas: Floats
    table: Floats
    radius: float

    def assess(self, fits: Ints, coefs: Floats, at: Evaluation) -> Floats:
        """The penalty, the duality gap and the largest subgradient of the listed fits, as rows."""
        out = np.empty((3, len(fits)))
        assess(fits, coefs, tuple(at), self.alphas, self.table, self.radius, out)
        return out


@dataclass(frozen=True, eq=False)
class GroupPenalties(FitPenalties):
    """The L1 term becomes the sum of each group's norm of l1_j·b_j. Bounds only pin variables.

    Attributes:
        owners: Each variable's group, from 0; or −1 for one whose l1 is zero.
    """

    owners: Ints

    @cached_property
    def _membership(self) -> Floats:
        return np.equal.outer(self.owners, np.unique(self.owners[self.owners >= 0])).astype(float)

    @np.errstate(all="ignore")  # A trial point may have overflowed.
    def assess(self, fits: Ints, coefs: Floats, at: Evaluation) -> Floats:
        alphas, (l1, l2, lower, upper) = self.alphas[fits, None], self.table[fits].swapaxes(0, 1)
        pull = np.where(lower < upper, at.gradients - alphas * l2 * coefs, 0.0)
        noise = GRADIENT_NOISE * (self.radius + np.abs(coefs).sum(axis=1, keepdims=True))
        sure, slopes = np.maximum(np.abs(pull) - noise, 0.0), np.where(l1 > 0, alphas * l1, np.inf)
        scale = 1 / np.sqrt((np.square(sure / slopes) @ self._membership).max(axis=1, initial=1.0))
        norms = np.sqrt(np.square(alphas * l1 * coefs) @ self._membership).sum(axis=1)
        ridge = (alphas * l2 * coefs**2).sum(axis=1) / 2
        # The ridge term counts as part of the loss, and adds to its decrement.
        gaps = (1 - scale) * np.fmin((1 - scale) * (at.decrements + ridge), abs(at.losses) + ridge)
        gaps += np.maximum(norms - scale * (pull * coefs * (l1 > 0)).sum(axis=1), 0.0)
        gaps += self.radius * (sure * (l1 == 0)).sum(axis=1)
        return np.array([norms + ridge, gaps, _subgradients(self, coefs, pull, slopes, noise)])


def _subgradients(
    penalties: GroupPenalties, coefs: Floats, pull: Floats, slopes: Floats, noise: Floats
) -> Floats:
    """The largest among the groups in use. The gap alone would leave their directions rough."""
    weights, membership = np.where(slopes < np.inf, slopes, 0.0), penalties._membership
    norms = np.sqrt(np.square(weights * coefs) @ membership) @ membership.T
    slack = np.abs(pull - weights**2 * coefs / np.where(norms > 0, norms, 1.0)) - noise
    return slack.max(axis=1, where=norms > 0, initial=0.0)
