"""Coordinate descent for the elastic net over sparse columns."""

from shrinkage.arrays import Floats, Ints
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.optimality import Terms


@kernel()
def sweep(
    starts: Ints,
    rows: Ints,
    values: Floats,
    offsets: Floats,
    order: Ints,
    alpha: float,
    terms: Terms,
    coefs: Floats,
    residual: Floats,
    root_weights: Floats,
) -> None:
    """Minimise over each coefficient in `order`, updating `coefs` and the centred `residual`.

    Column j is its stored values minus `offsets[j] * root_weights`, and has unit length. The dense
    part is only accumulated, and applied once at the end. Indices are unsigned, which spares the
    test for negative ones.
    """
    l1, l2, lower, upper = terms
    shift = 0.0
    for j in order:
        pull = coefs[j] + offsets[j] * shift
        for k in range(starts[j], starts[j + 1]):
            pull += values[k] * residual[rows[k]]
        slope = alpha * l1[j]
        coef = (max(pull - slope, 0.0) + min(pull + slope, 0.0)) / (1 + alpha * l2[j])
        coef = min(max(coef, lower[j]), upper[j])
        change = coef - coefs[j]
        if change != 0:
            coefs[j] = coef
            shift += change * offsets[j]
            for k in range(starts[j], starts[j + 1]):
                residual[rows[k]] -= change * values[k]
    for i in range(len(residual)):
        residual[i] += shift * root_weights[i]
