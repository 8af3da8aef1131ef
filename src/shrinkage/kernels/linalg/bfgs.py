"""Correct a Hessian by how the gradient changed along a step."""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel


@kernel()
def update_hessian(hessian: Floats, step: Floats, change: Floats, floor: float) -> None:
    """The BFGS update, unless the curvature along the step is below `floor`, and so is rounding."""
    expected, observed, modelled = np.zeros(len(step)), 0.0, 0.0
    for j in range(len(step)):
        for k in range(len(step)):
            expected[j] += hessian[j, k] * step[k]
        observed, modelled = observed + step[j] * change[j], modelled + step[j] * expected[j]
    if min(observed, modelled) > floor:
        for j in range(len(step)):
            gained, lost = change[j] / observed, expected[j] / modelled
            for k in range(len(step)):
                hessian[j, k] += gained * change[k] - lost * expected[k]
