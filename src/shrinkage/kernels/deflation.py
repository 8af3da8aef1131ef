"""The two halves of a step of partial least squares, before and after its product with G.

`found` stacks the weights, rotations and loadings of the components, each (components, columns).
`covariances` are those of the columns with the residuals, (targets, columns).
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel


@kernel()
def propose(found: Floats, k: int, covariances: Floats, mixture: Floats) -> None:
    """Set the weight and rotation of component k, from a mixture of the targets."""
    weight, rotation = found[0, k], found[1, k]
    for target in range(len(mixture)):
        _add(weight, mixture[target], covariances[target])
    # Exact arithmetic would leave nothing to remove. Where scales differ, rounding can leave so
    # much that it takes a second round.
    for _ in range(3):
        before = _dot(weight, weight)
        for earlier in range(k):
            _add(weight, -_dot(found[0, earlier], weight), found[0, earlier])
        if 4 * _dot(weight, weight) >= before:
            break
    largest = 0.0
    for value in weight:
        if abs(value) > abs(largest):
            largest = value
    if largest == 0:
        return
    _add(rotation, 1 / largest, weight)
    length = np.sqrt(_dot(rotation, rotation))
    for j in range(len(weight)):
        weight[j] = rotation[j] = rotation[j] / length
    for earlier in range(k - 1, -1, -1):
        _add(rotation, -_dot(found[2, earlier], rotation), found[1, earlier])


@kernel()
def deflate(
    found: Floats,
    k: int,
    variance: float,
    covariances: Floats,
    y_loadings: Floats,
    rounding: Floats,
) -> None:
    """Given component k's loading, regress the residuals on its scores."""
    for target in range(len(covariances)):
        left = covariances[target]
        shared = _dot(left, found[1, k])
        y_loadings[k, target] = shared / variance
        unexplained = False
        for j in range(len(left)):
            left[j] -= shared * found[2, k, j]
            unexplained |= abs(left[j]) > rounding[target, j]
        if not unexplained:  # Going on would fit rounding, which grows along aliased directions.
            for j in range(len(left)):
                left[j] = 0.0


@kernel(inner=True)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@kernel(inner=True)
def _add(total: Floats, amount: float, vector: Floats) -> None:
    for j in range(len(total)):
        total[j] += amount * vector[j]
