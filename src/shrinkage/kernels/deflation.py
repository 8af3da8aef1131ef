"""The two halves of a step of partial least squares, before and after its product with G.

`found` stacks the weights, rotations and loadings of the components, each (components, columns).
`covariances` are those of the columns with the residuals, (targets, columns). The components are
those of A, which is Z with each column times its `stretch`.
"""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.vectors import add, add_rows, dot, dot_rows


@kernel()
def propose(found: Floats, k: int, covariances: Floats, mixture: Floats, stretch: Floats) -> Floats:
    """Set the weight and rotation of component k, from a mixture of the targets.

    Returns the coefficients of Z that give its scores, as one row.
    """
    weight, rotation, amounts, first = found[0, k], found[1, k], np.empty(k), np.int64(0)
    add_rows(weight, mixture, covariances, first, len(mixture))
    # Exact arithmetic would leave nothing to remove. Where scales differ, rounding can leave so
    # much that it takes a second round.
    after = dot(weight, weight)
    for _ in range(3):
        dot_rows(amounts, -1.0, found[0], weight)
        add_rows(weight, amounts, found[0], first, k)
        before, after = after, dot(weight, weight)
        if 4 * after >= before:
            break
    largest = 0.0
    for value in weight:
        if abs(value) > abs(largest):
            largest = value
    if largest != 0:
        add(rotation, 1 / largest, weight)
        length = np.sqrt(dot(rotation, rotation))
        for j in range(len(weight)):
            weight[j] = rotation[j] = rotation[j] / length
        dot_rows(amounts, -1.0, found[2], weight)
        add_rows(rotation, amounts, found[1], first, k)
    direction = np.empty((1, len(stretch)))
    for j in range(len(stretch)):
        direction[0, j] = rotation[j] * stretch[j]
    return direction


@kernel(allocates=False)
def deflate(
    found: Floats,
    k: int,
    product: Floats,
    stretch: Floats,
    aliased_share: float,
    covariances: Floats,
    y_loadings: Floats,
    rounding: Floats,
) -> float:
    """Given the direction's product with G, regress the columns and residuals on its scores.

    Returns their variance, or zero if the direction is aliased, and then changes nothing.
    """
    rotation, loading, variance, length = found[1, k], found[2, k], 0.0, 0.0
    for j in range(len(stretch)):
        variance += rotation[j] * stretch[j] * product[j]
        length += (rotation[j] * stretch[j]) ** 2
    if not variance > aliased_share * length:
        return 0.0
    for j in range(len(stretch)):
        loading[j] = product[j] * stretch[j] / variance
    for target in range(len(covariances)):
        left = covariances[target]
        shared = dot(left, rotation)
        y_loadings[k, target] = shared / variance
        unexplained = False
        for j in range(len(left)):
            left[j] -= shared * loading[j]
            unexplained |= abs(left[j]) > rounding[target, j]
        if not unexplained:  # Going on would fit rounding, which grows along aliased directions.
            for j in range(len(left)):
                left[j] = 0.0
    return variance
