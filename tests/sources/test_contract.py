"""Every source answers every request as plain NumPy does."""

import operator
from functools import reduce
from itertools import pairwise

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from shrinkage.sources.base import ColumnSource
from shrinkage.sources.chunked import Chunk, ChunkedSource
from shrinkage.sources.wrapping import as_source

N, P, CELLS = 90, 24, 4
rng = np.random.default_rng(0)
# Whole numbers, so that every type holds them; one column is large, and one constant.
X = np.round(10 * rng.normal(size=(N, P))) * (rng.random((N, P)) < 0.6)
X[:, 1] += 2**23
X[:, 2] = 7
Y = rng.normal(size=(N, 2))
WEIGHTS = rng.integers(0, 4, N) / 2
LABELS = rng.choice([0, 1, 3], N)  # Cell 2 is empty.
for array in X, Y, WEIGHTS, LABELS:
    array.flags.writeable = False


def mapped(folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


def chunked(edges, weights):
    def scan(function, merge):
        parts = []
        for top, bottom in pairwise(edges):
            rows = np.arange(top, bottom)
            source = as_source(X[rows], Y[rows], None if weights is None else weights[rows])
            parts.append(function(Chunk(source.with_cells(LABELS[rows], CELLS), rows)))
        return reduce(merge, parts)

    return ChunkedSource(scan, (N, P), 2, CELLS)


STORAGE = {
    "rows": lambda use: X,
    "columns": lambda use: np.asfortranarray(X),
    "strided": lambda use: np.repeat(X, 2, axis=1)[:, ::2],
    "float32": lambda use: X.astype(np.float32),
    "integers": lambda use: X.astype(np.int32),
    "memory-map": lambda use: mapped(use("tmp_path")),
    "csr": lambda use: sparse.csr_array(X),
    "csc": lambda use: sparse.csc_matrix(X),
    "dask-rows": lambda use: da.from_array(X, ((40, 0, 1, 49), P)),
    "dask-tiles": lambda use: da.from_array(X.astype(np.float32), (50, (10, 0, 14))),
    "dask-sparse": lambda use: da.from_array(X, (50, P)).map_blocks(sparse.csr_array),
    "stand-in-gpu": lambda use: use("fake_cupy").asarray(X.astype(np.float32)),
    "stand-in-gpu-from-host": lambda use: use("fake_cupy") and X,
    "real-gpu": lambda use: use("real_cupy").asarray(X.astype(np.float32)),
    "real-gpu-from-host": lambda use: use("real_cupy") and X,
}


@pytest.fixture(params=[None, WEIGHTS], ids=["plain", "weighted"])
def given_weights(request):
    return request.param


@pytest.fixture
def weights(given_weights):
    return np.ones(N) if given_weights is None else given_weights


@pytest.fixture(params=[*STORAGE, "chunked"])
def source(request, given_weights):
    if request.param == "chunked":
        return chunked([0, 1, 35, N], given_weights)
    device = "cuda" if request.param.endswith("from-host") else None
    stored = STORAGE[request.param](request.getfixturevalue)
    return as_source(stored, Y, given_weights, device=device).with_cells(LABELS, CELLS)


by_column = pytest.mark.parametrize("source", STORAGE, indirect=True)


def check_moments(source, weights):
    found = source.moments()
    assert len(found) == CELLS
    for cell, moments in enumerate(found):
        rows = (cell == LABELS) & (weights > 0)
        assert (moments.count, moments.weight) == (rows.sum(), pytest.approx(weights[rows].sum()))
        if rows.any():
            values = np.hstack([X, Y])[rows]
            scatter = np.cov((values - values[0]).T, aweights=weights[rows], ddof=0)
            assert_allclose(moments.mean, np.average(values, 0, weights[rows]), 1e-13, 1e-13)
            assert_allclose(moments.scatter / moments.weight, scatter, atol=1e-11, rtol=0)


def test_moments(source, weights):
    assert (source.n_rows, source.n_columns, source.n_targets) == (N, P, 2)
    check_moments(source, weights)


@settings(max_examples=20)
@given(st.sets(st.integers(1, N - 1), max_size=8))
def test_moments_do_not_depend_on_the_chunks(cuts):
    check_moments(chunked([0, *sorted(cuts), N], WEIGHTS), WEIGHTS)


def test_reduce_visits_the_chosen_rows_in_order(source, weights):
    def contents(block):
        return [np.column_stack([block.rows, block.cells, block.weights, block.y, block.dense()])]

    for cells, columns in (None, None), ([3, 0], np.array([5, 1, 20])):
        whole = np.column_stack(
            [np.arange(N), LABELS, weights, Y, X if columns is None else X[:, columns]]
        )
        found = np.vstack(source.reduce(contents, operator.add, cells, columns))
        assert_array_equal(found, whole[np.isin(LABELS, cells or range(CELLS)) & (weights > 0)])
    assert source.reduce(contents, operator.add, [2]) is None


@by_column
def test_column_moments(source, weights):
    assert isinstance(source, ColumnSource)
    shares = weights / weights.sum()
    targets, shifted = Y - shares @ Y, X - X[0]
    centred = shifted - shares @ shifted
    expected = shares @ X, shares @ centred**2, (centred.T * shares) @ targets
    for found, wanted in zip(source.column_moments(shares, targets), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-12, atol=1e-11)


@by_column
def test_products_and_columns(source, weights):
    residuals, coefs = np.sin(np.arange(3 * N)).reshape(3, N), np.cos(np.arange(P))[None]
    assert_allclose(source.correlate(residuals), residuals @ X, rtol=1e-11, atol=1e-11)
    assert_allclose(source.combine(coefs), coefs @ X.T, rtol=1e-12)
    rows, columns = source.rows_in([0, 3]), np.array([20, 1, 4])
    assert_array_equal(rows, np.flatnonzero((LABELS != 1) & (weights > 0)))
    shares = weights[rows] / weights[rows].sum()
    x, factors = X[rows][:, columns], np.array([1.0, 2.0, 0.5])
    gathered = source.gather(columns, rows, shares @ x, factors, np.sqrt(shares))
    assert_allclose(gathered.dense(), ((x - shares @ x) * factors).T * np.sqrt(shares), atol=1e-12)
    assert_array_equal(source.in_runs(4).cells, np.repeat(range(4), [23, 23, 22, 22]))
