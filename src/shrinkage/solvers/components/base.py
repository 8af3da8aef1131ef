"""The result of both methods, and what they share on the way to it."""

from dataclasses import dataclass

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram
from shrinkage.problem.memory import require_memory
from shrinkage.results import Path


@dataclass(frozen=True, eq=False)
class Components:
    """One row for each component. Rows are zero once there is nothing left to find.

    Attributes:
        vectors: (3, components, columns). The weights are unit directions among the columns, with
            earlier components taken out of them. The rotations give the scores. The loadings are
            the regression of A on the scores.
        y_loadings: The regression of the targets on the scores, in the targets' own units.
        variances: Of the scores.
    """

    vectors: Floats
    y_loadings: Floats
    variances: Floats
    solver: str = "kernel PLS"

    @staticmethod
    def zeros(count: int, gram: Gram) -> "Components":
        p, targets = gram.n_columns, len(gram.targets)
        require_memory((3.0 + 3 * targets) * count * p, f"{count:,} components", "Ask for fewer.")
        return Components(np.zeros((3, count, p)), np.zeros((count, targets)), np.zeros(count))

    def path(self, gram: Gram) -> Path:
        """Row k is the fit with k components."""
        steps, targets = len(self.variances) + 1, len(gram.targets)
        coefs, explained = np.zeros((steps, targets, gram.n_columns)), np.zeros((steps, targets))
        np.multiply(self.vectors[1, :, None], self.y_loadings[:, :, None], out=coefs[1:])
        coefs /= gram.penalty_scales
        for k in range(2, steps):  # Several times faster than a cumsum down the rows.
            coefs[k] += coefs[k - 1]
        explained[1:] = self.variances[:, None] * self.y_loadings**2
        return gram.path(
            np.arange(gram.n_columns),
            coefs.transpose(0, 2, 1),
            gram.yy - explained.cumsum(axis=0),
            df=np.minimum(np.arange(float(steps)), np.count_nonzero(self.variances)),
            solved_by=self.solver,
        )


def target_scales(gram: Gram) -> Floats:
    """What each target is divided by: standardising gives them all the same say."""
    spreads = np.sqrt(np.atleast_1d(gram.yy))
    return np.where((spreads > 0) & gram.scaling.standardize, spreads, 1.0)


def signs_of(vectors: Floats) -> Floats:
    """The column of signs that makes each vector's largest entry positive."""
    return np.where(vectors.max(axis=1) >= -vectors.min(axis=1), 1.0, -1.0)[:, None]
