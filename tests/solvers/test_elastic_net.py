"""Optimality and invariance on random problems, for every storage, route and inner solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from shrinkage import ElasticNetCV, Ridge, RidgeCV, fit_path
from shrinkage.choose import using
from tests.oracles import optimality_error

STORAGES = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]
seeds = st.integers(0, 2**32)


def random_problem(rng):
    n, p = rng.integers(3, 60), rng.integers(1, 90)
    correlation = rng.choice([0, 0.5, 0.99])
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    if rng.random() < 0.3:
        X = (X > 0.5).astype(float)
    if rng.random() < 0.3:
        X = X[:, rng.integers(0, p, p)]
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.3)) + rng.normal(size=n)
    return X * rng.choice([0.1, 1, 30], p), y


def random_options(rng, n, p):
    options = {"standardize": rng.random() < 0.5, "fit_intercept": rng.random() < 0.8}
    if rng.random() < 0.4:
        options["sample_weight"] = np.r_[1, 1, rng.choice([0, 0.5, 1, 4], n - 2)]
    if rng.random() < 0.4:
        options["penalty_factor"] = rng.choice(
            [0, 0.5, 1, 3, np.inf], p, p=[0.05, 0.3, 0.3, 0.3, 0.05]
        )
    if rng.random() < 0.4:
        lower = rng.choice([-np.inf, -0.2, 0, 0.01], p)
        lower[options.get("penalty_factor", np.ones(p)) == np.inf] = 0
        options["bounds"] = lower, rng.choice([np.inf, 0.3, 0.01], p)
    return options


@settings(max_examples=250)
@given(seed=seeds)
def test_every_point_of_a_path_is_optimal(route, seed):
    rng = np.random.default_rng(seed)
    X, y = random_problem(rng)
    options, l1_ratio = random_options(rng, *X.shape), rng.choice([1, 1, 0.9, 0.5, 0.01, 0])
    stored = STORAGES[rng.integers(4)](X)
    path = fit_path(stored, y, l1_ratio, int(rng.choice([2, 12])), eps=1e-4, **options)
    assert path.gaps.max() <= 1e-9
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert optimality_error(X, y, coef, intercept, alpha, l1_ratio, **options) < 1e-8
    weights = options.get("sample_weight", np.ones(len(y)))
    rss = weights @ (path.predict(stored) - y[:, None]) ** 2
    assert_allclose(path.rss, rss, atol=1e-9 * max(path.null_rss, rss.max()))


@given(seed=seeds)
def test_order_storage_and_units_leave_the_fit_unchanged(route, seed):
    rng = np.random.default_rng(seed)
    X, y = random_problem(rng)
    n, p = X.shape
    rows, columns, units = rng.permutation(n), rng.permutation(p), 10.0 ** rng.integers(-6, 7, p)
    changed = STORAGES[rng.integers(4)]((X * units)[rows][:, columns])
    for make in ElasticNetCV, RidgeCV:
        fitted = []
        for matrix, index in (X, np.arange(n)), (changed, rows):
            splits = [(index % 3 != k, index % 3 == k) for k in range(3)]
            model = make(alphas=[3, 0.3, 0.03], cv=splits, standardize=True).fit(matrix, y[index])
            fitted.append(model.predict(matrix))
        assert_allclose(fitted[0][rows], fitted[1], atol=1e-7 * y.std())


@given(seed=seeds)
def test_leave_one_out_equals_refitting(route, seed):
    rng = np.random.default_rng(seed)
    X, y = random_problem(rng)
    X, y = X[:12], y[:12]
    weights, factors = rng.uniform(0.5, 2, len(y)), rng.choice([0.5, 2, np.inf], X.shape[1])
    factors[0] = 0 if len(y) > 4 and len(np.unique(X[:, 0])) > 3 else 1
    options = {"penalty_factor": factors, "fit_intercept": rng.random() < 0.7}
    errors = [
        Ridge(0.7, **options).fit(X, y, weights * (np.arange(len(y)) != row)).predict(X)[row]
        - y[row]
        for row in range(len(y))
    ]
    curve = RidgeCV([0.7], **options).fit(X, y, weights).curve_
    assert curve.mean[0] == pytest.approx(np.average(np.square(errors), weights=weights), rel=1e-6)


def sparse_problem(rng, n, p):
    X = sparse.random_array((n, p), density=0.03, rng=rng, format="csc")
    return X, X @ rng.normal(size=p) + 0.3 * rng.normal(size=n)


@settings(max_examples=15)
@given(seed=seeds)
def test_coordinate_descent_reports_an_honest_gap(seed):
    rng = np.random.default_rng(seed)
    X, y = sparse_problem(rng, 200, 400)
    options, l1_ratio = random_options(rng, *X.shape), rng.choice([1, 0.5])
    exact = fit_path(X, y, l1_ratio, 8, eps=0.02, **options)
    with using(solver="coordinate descent"):
        loose = fit_path(X, y, l1_ratio, exact.alphas, tol=1e-4, **options)

    def objective(path):
        factors = options.get("penalty_factor", np.ones(400))[path.columns]
        scaled = np.abs(path.values * path.scales)
        penalty = (l1_ratio * scaled + (1 - l1_ratio) / 2 * scaled**2) @ factors
        return path.rss / 2 + total * path.alphas * penalty

    total = options.get("sample_weight", np.ones(200)).sum()
    excess = (objective(loose) - objective(exact)) / (exact.null_rss / 2)
    assert loose.gaps.max() > 1e-12
    assert np.all(excess <= loose.gaps + 1e-12)


def test_thousands_of_active_sparse_columns():
    X, y = sparse_problem(np.random.default_rng(0), 2500, 5000)
    path = fit_path(X, y, alphas=6, eps=0.05, standardize=True)
    assert path.n_nonzero[-1] > 1500
    assert path.solved_by[-1] == "coordinate descent"
    assert path.gaps.max() <= 1e-7
    last = path.coefs[-1], path.intercepts[-1], path.alphas[-1]
    assert optimality_error(X, y, *last, standardize=True) < 1e-6


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, 0.02)])
@pytest.mark.parametrize("first_factors", [[1], [0], [0, 1e-10, 0, np.inf, 0, 0]])
def test_far_more_active_columns_than_rows(bounds, first_factors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3000)) + 2 * rng.normal(size=(40, 1))
    y = X[:, 10:40].sum(axis=1) + rng.normal(size=40)
    options = {"bounds": bounds, "penalty_factor": np.append(first_factors, np.ones(3000))[:3000]}
    path = fit_path(X, y, 0.01, np.geomspace(100, 0.1, 20), **options)
    assert path.n_nonzero[-1] > 400
    assert path.solved_by[-1] == "dual Newton"
    for point in zip(path.coefs, path.intercepts, path.alphas, strict=True):
        assert optimality_error(X, y, *point, 0.01, **options) < 1e-9


@pytest.mark.parametrize("shape", [(1500, 1200), (1200, 1500)])
@pytest.mark.parametrize("alpha", [0.0, 0.5])
def test_iterative_ridge_on_large_sparse_data(shape, alpha):
    X, y = sparse_problem(np.random.default_rng(0), *shape)
    assert_allclose(Ridge(alpha).fit(X, y).coef_, Ridge(alpha).fit(X.toarray(), y).coef_, atol=1e-7)
