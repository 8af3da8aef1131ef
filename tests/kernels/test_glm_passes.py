"""The compiled passes over the rows, against the families' own NumPy."""

import numpy as np
import pytest
from scipy import sparse

from shrinkage.families import family_named
from shrinkage.kernels.glm import passes
from shrinkage.solvers.glm import compiled
from shrinkage.sources.base import Block

SHAPES = [(1, 0, 1, "C"), (70, 9, 3, "F"), (200, 17, 11, "C"), (90, 40, 1, "C"), (150, 7, 9, None)]
SHAPES += [(70, 3, 1, None)]


@pytest.mark.parametrize("name", ["binomial", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize(("n", "p", "count", "order"), SHAPES)
@pytest.mark.parametrize("size", [1e-3, 1.0, 8.0])
@pytest.mark.parametrize("form", ["native", "python"])
def test_sums(monkeypatch, name, n, p, count, order, size, form):
    for kernel in "dense_pass", "sparse_pass":
        monkeypatch.setattr(compiled, kernel, getattr(getattr(passes, kernel), form))
    rng, family = np.random.default_rng(n), family_named(name)
    x, rows = np.asarray(rng.normal(size=(2 * n, p)), order=order), np.arange(n) * 2
    y = rng.choice([1.0, 0.3] if name == "gamma" else [0.0, 1.0, 0.3], (n, 1))
    stored = x if order else sparse.csr_array(x[rows])
    block = Block(stored, y, rng.exponential(size=n), rows, rows, rng.normal(size=n))
    one_pass = compiled.CompiledPass(block, compiled.compiled_power(family), np.arange(p))
    query = size * rng.normal(size=(count, p + 1)), rng.normal(size=p), rng.random(p)

    z = np.column_stack([np.ones(n), (x[rows] - query[1]) * query[2]])
    loss, residual, decrement = family.expansion(y[:, 0], query[0] @ z.T + block.offset)
    found, residual = one_pass.sums(*query), residual * block.weights
    np.testing.assert_allclose(found[:, 0], loss @ block.weights, 1e-12, 1e-14)
    np.testing.assert_allclose(found[:, 2:], residual @ z, 1e-10, 1e-13)
    np.testing.assert_allclose(one_pass.residuals(*query), residual, 1e-10, 1e-13)
    # The decrement only has to be an upper bound.
    ratios = found[:, 1] / (decrement @ block.weights)
    assert ((ratios > 1 - 1e-10) & (ratios < 1.34)).all()


@pytest.mark.parametrize(
    ("n", "p", "count", "n_classes"), [(1, 0, 1, 2), (70, 9, 3, 3), (200, 17, 2, 11)]
)
@pytest.mark.parametrize("size", [1e-3, 1.0, 8.0])
@pytest.mark.parametrize("form", ["native", "python"])
def test_sums_of_classes(monkeypatch, n, p, count, n_classes, size, form):
    monkeypatch.setattr(compiled, "multinomial_pass", getattr(passes.multinomial_pass, form))
    rng, family = np.random.default_rng(n), family_named("multinomial", n_classes=n_classes)
    x, y, rows = rng.normal(size=(n, p)), rng.integers(0, n_classes, (n, 1)), np.arange(n)
    block = Block(x, 1.0 * y, rng.exponential(size=n), rows, rows)
    one_pass = compiled.CompiledPass(block, compiled.compiled_power(family))
    query = size * rng.normal(size=(count * n_classes, p + 1)), rng.normal(size=p), rng.random(p)

    z = np.column_stack([np.ones(n), (x - query[1]) * query[2]])
    eta = (query[0] @ z.T).reshape(count, n_classes, n).swapaxes(1, 2)
    loss, residual, decrement = family.expansion(y[:, 0], eta)
    found, residual = one_pass.sums(*query), residual.swapaxes(1, 2).reshape(-1, n) * block.weights
    np.testing.assert_allclose(found[::n_classes, :2].T, [loss, decrement] @ block.weights, 1e-10)
    np.testing.assert_allclose(found[:, 2:], residual @ z, 1e-10, 1e-13)
    np.testing.assert_allclose(one_pass.residuals(*query), residual, 1e-10, 1e-13)
