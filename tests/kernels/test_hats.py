"""The passes over hat functions, compiled and in NumPy, against the dense design."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkage.kernels import hats


@pytest.mark.parametrize("form", ["native", "python"])
@pytest.mark.parametrize("whole", [(False, False), (True, False), (False, True), (True, True)])
def test_sums_and_values(form, whole):
    rng, sizes, n = np.random.default_rng(0), (5, 4), 200
    positions = [rng.uniform(0, size - 1, n).astype(np.float32) for size in sizes]
    for own, size, is_whole in zip(positions, sizes, whole, strict=True):
        own[: n if is_whole else 20] = rng.integers(size, size=n if is_whole else 20)
    first, second = (
        np.maximum(1 - abs(own[:, None] - np.arange(size)), 0)
        for own, size in zip(positions, sizes, strict=True)
    )
    Z = (first[:, :, None] * second[:, None]).reshape(n, -1)
    residuals, weights, table = rng.normal(size=n), rng.random(n), rng.normal(size=20)

    sums = np.zeros((20, 3))
    getattr(hats.sum_by_hat, form)(*positions, 4, residuals, weights, sums)
    assert_allclose(sums.T, [residuals @ Z, weights @ Z**2, weights @ Z], atol=1e-12)

    fitted, left = np.ones(n), residuals.copy()
    getattr(hats.add_table, form)(*positions, 4, table, weights, left, fitted)
    assert_allclose([fitted, left], [1 + Z @ table, residuals - weights * (Z @ table)], atol=1e-12)


@pytest.mark.parametrize("form", ["native", "python"])
def test_cross_tabulation(form):
    rng = np.random.default_rng(0)
    bins = (rng.integers(3, size=(3, 50)) + np.array([[0], [3], [6]])).astype(np.uint16)
    values, sums = rng.normal(size=(2, 50)), np.zeros((9, 9, 2))
    getattr(hats.cross_tabulate, form)(bins, *values, sums)
    Z = (bins[:, :, None] == np.arange(9)).sum(axis=0)
    later = np.less.outer(np.arange(9) // 3, np.arange(9) // 3)
    assert_allclose(sums, np.einsum("ni,nj,kn,ij->ijk", Z, Z, values, later), atol=1e-12)
