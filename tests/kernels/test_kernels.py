"""The vectorised kernels against NumPy, at sizes on both sides of every tile's edge."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from shrinkage import fit_path
from shrinkage.choose import using
from shrinkage.kernels.lanes import LANES
from shrinkage.kernels.linalg.cholesky import extend
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.problem.working_set import WorkingSet
from shrinkage.sources import cross_products
from shrinkage.sources.columns import sparse_products
from shrinkage.sources.dense import DenseSource

seeds = st.integers(0, 10**6)
layouts = st.sampled_from(
    [
        np.asarray,
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: np.asfortranarray(X, np.float32),
    ]
)


def lazy(source, scaling):
    with using(route="lazy"):
        return Problem(source, scaling)


@given(seeds, st.lists(st.integers(0, 75), min_size=1, max_size=4))
def test_a_factor_grown_in_pieces_is_the_cholesky_factor(seed, pieces):
    size = sum(pieces)
    root = np.random.default_rng(seed).standard_normal((2 * size + 3, size))
    factor = np.full((size + 2, size + 2), np.nan)
    factor[np.tril_indices(size)] = (root.T @ root)[np.tril_indices(size)]
    for piece, stop in zip(pieces, np.cumsum(pieces).tolist(), strict=True):
        extend(factor, stop - piece, stop, 1e-10)
    expected = np.linalg.cholesky(root.T @ root)
    np.testing.assert_allclose(np.tril(factor[:size, :size]), expected, atol=1e-12)


@given(seeds, st.integers(1, 44), st.integers(0, 45))
def test_a_dependent_column_takes_no_part_in_the_factor(seed, dependent, first):
    root = np.random.default_rng(seed).standard_normal((90, 45))
    root[:, dependent] = root[:, :dependent].sum(axis=1)
    factor, others = root.T @ root, np.arange(45) != dependent
    expected = np.linalg.cholesky(factor[others][:, others])
    extend(factor, 0, first, 1e-10)
    extend(factor, first, 45, 1e-10)
    assert factor[dependent, dependent] == np.inf
    np.testing.assert_allclose(np.tril(factor[others][:, others]), expected, atol=1e-11)


@pytest.mark.parametrize("own", {False, LANES == 8})
@given(seeds, st.integers(2, 3000), st.integers(1, 60), layouts, st.booleans())
def test_cross_products_match_numpy(own, seed, n, p, layout, strided):
    rng = np.random.default_rng(seed)
    X = layout(rng.standard_normal((n, 2 * p if strided else p)) + 100)[:, :: 1 + strided]
    y, weights = rng.standard_normal((n, 2)), rng.uniform(size=n) * (np.arange(n) % 5 != 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_products, "_IN_STRIPS", own)
        moments = DenseSource(X, y, weights).moments()[0]
    expected = np.cov(np.hstack([X, y]).T, aweights=weights, bias=True) * weights.sum()
    np.testing.assert_allclose(moments.scatter, expected, atol=1e-12 * n)


@given(seeds, st.integers(3, 70), st.integers(1, 900), layouts)
def test_products_of_rows_match_numpy(seed, n, p, layout):
    rng = np.random.default_rng(seed)
    X, weights = (
        layout(rng.standard_normal((n, p)) + 1e4),
        rng.uniform(size=n) * (np.arange(n) != 1),
    )
    gram = lazy(DenseSource(X, rng.standard_normal(n), weights), Scaling()).gram()
    multipliers = rng.integers(0, 3, p) / 2
    z = gram.gather(np.arange(p), multipliers).dense()
    np.testing.assert_allclose(gram.row_products(multipliers), z.T @ z, atol=1e-14 * p)


@given(seeds, st.integers(3, 300), st.integers(1, 2200), st.integers(1, 23), layouts)
def test_a_sketch_never_underestimates_a_gradient(seed, n, p, count, layout):
    rng = np.random.default_rng(seed)
    X = layout(rng.standard_cauchy((n, p)) * 10.0 ** rng.integers(-6, 6, p) + 5)
    X[:, 0] = np.arange(n) == 0
    source = DenseSource(X, rng.standard_normal(n), rng.uniform(size=n) * (np.arange(n) % 4 != 3))
    problem = lazy(source.with_cells(np.arange(n) % 3, 3), Scaling(center=seed % 2 == 0))
    gram = problem.gram([0, 1])
    residuals = rng.standard_normal((count, gram.n_rows)) * 10.0 ** rng.integers(
        -60, 60, (count, 1)
    )
    with using(sketch_values=0):
        sketch = problem.gram([1, 2]).sketch()
        assert gram.sketch() is sketch
    exact = gram.gather(np.arange(p)).correlate(residuals)
    estimate, errors = sketch.overestimate(gram.weighted(residuals), gram.factors)
    rounding = 1e-14 * np.linalg.norm(residuals, axis=1, keepdims=True)
    assert (np.abs(estimate) >= np.abs(exact) - rounding).all()
    assert (np.abs(estimate - exact) <= errors + rounding).all()


def test_copies_of_an_active_column_do_not_crowd_the_working_set(monkeypatch):
    rng, sizes = np.random.default_rng(0), []
    X = rng.standard_normal((60, 6000))
    X[:, 1000:] = X[:, :1]
    add = WorkingSet.add
    monkeypatch.setattr(WorkingSet, "add", lambda own, new: (add(own, new), sizes.append(len(own))))
    with using(sketch_values=0):
        path = fit_path(X, X[:, :4].sum(axis=1) + rng.standard_normal(60))
    assert path.gaps.max() < 1e-12
    assert max(sizes) < 1500


@given(seeds, st.integers(1, 19))
def test_sparse_products_match_scipy(seed, count):
    rng = np.random.default_rng(seed)
    X = sparse.csc_array(rng.standard_normal((30, 17)) * (rng.uniform(size=(30, 17)) < 0.1))
    residuals = rng.standard_normal((count, 30))
    np.testing.assert_allclose(sparse_products(X, residuals), residuals @ X, atol=1e-14)


@pytest.mark.parametrize("count", [1, 2, 3, 8, 13, 40])
@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 0.4}, {"bounds": (-0.2, 0.5)}, {"penalty_factor": np.arange(400) % 50}],
    ids=["lasso", "net", "bounds", "unpenalised"],
)
def test_alphas_solved_side_by_side_match_the_exact_solver(count, options):
    rng = np.random.default_rng(count)
    X = rng.exponential(size=(300, 400)) * (rng.uniform(size=(300, 400)) < 0.04)
    y = X[:, :30] @ rng.standard_normal(30) + rng.standard_normal(300)
    alphas = 0.01 * 1.06 ** np.arange(count)
    exact = fit_path(X, y, alphas=alphas, **options)
    with using(solver="coordinate descent"):
        descended = fit_path(sparse.csc_array(X), y, alphas=alphas, tol=1e-12, **options)
    assert descended.gaps.max() <= 1e-12
    np.testing.assert_allclose(descended.coefs, exact.coefs, atol=1e-4)


@pytest.mark.skipif(LANES == 4, reason="the whole suite runs with four lanes here")
def test_processors_with_four_lanes_get_the_same_answers(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
