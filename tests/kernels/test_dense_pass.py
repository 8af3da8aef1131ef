"""The compiled pass over dense rows, against the families' own NumPy."""

import numpy as np
import pytest

from shrinkage.families import family_named
from shrinkage.kernels.glm.dense_pass import add_gradient_sums
from shrinkage.solvers.glm.dense import DenseRows, compiled_power
from shrinkage.sources.base import Block


@pytest.mark.parametrize("name", ["binomial", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize(
    ("n", "p", "count", "order"), [(1, 0, 1, "C"), (70, 9, 3, "F"), (200, 17, 11, "C")]
)
@pytest.mark.parametrize("size", [1e-3, 1.0, 12.0])
def test_sums(name, n, p, count, order, size):
    rng, family = np.random.default_rng(n), family_named(name)
    x, rows = np.asarray(rng.normal(size=(2 * n, p)), order=order), np.arange(n) * 2
    y = rng.choice([1.0, 0.3] if name == "gamma" else [0.0, 1.0, 0.3], (n, 1))
    block = Block(x, y, rng.exponential(size=n), rows, rows, rng.normal(size=n))
    dense, power = DenseRows.of(block, rows), compiled_power(family)
    arguments = size * rng.normal(size=(count, p + 1)), rng.normal(size=p), rng.random(p)
    expected = np.zeros((count, p + 3))
    add_gradient_sums.python(
        dense.values, dense.rows, dense.columns, dense.by_row, power, *arguments, expected
    )
    z = np.column_stack([np.ones(n), (x[rows] - arguments[1]) * arguments[2]])
    deviance = family.deviance(y[:, 0], arguments[0] @ z.T + block.offset) @ block.weights
    found = dense.gradient_sums(power, *arguments)
    np.testing.assert_allclose(2 * found[:, 0], deviance, 1e-12, 1e-14)
    np.testing.assert_allclose(found[:, 2:], expected[:, 2:], 1e-10, 1e-13)
    # The decrement only has to be an upper bound.
    assert (found[:, 1] >= (1 - 1e-10) * expected[:, 1]).all()
    assert (found[:, 1] <= 1.34 * expected[:, 1]).all()
