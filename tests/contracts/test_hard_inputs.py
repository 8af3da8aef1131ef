"""Inputs on which other tools go wrong, at the default settings, on both routes."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shrinkage import (
    ElasticNet,
    ElasticNetCV,
    GroupLasso,
    InputError,
    Lasso,
    LassoCV,
    LinearRegression,
    Ridge,
    RidgeCV,
    fit_path,
)
from tests.oracles import dense, exact_fit, off_by
from tests.solvers.problems import precise_fit

pytestmark = pytest.mark.usefixtures("route")

SINGLE = [LinearRegression, Ridge, lambda **o: Lasso(0.05, **o), lambda **o: ElasticNet(0.05, **o)]
TUNED = [RidgeCV, LassoCV, ElasticNetCV]


def problem(n, p, correlation=0.0, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    return X, X[:, :4] @ np.array([2, -1.5, 1, 0.5])[:p] + noise * rng.normal(size=n)


def assert_exact(model, X, y, tolerance=1e-6):
    model.fit(X, y)
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0.0))
    share = getattr(model, "l1_ratio", None)
    l1, l2 = (0.0, alpha / len(y)) if share is None else (alpha * share, alpha * (1 - share))
    slopes, intercept = exact_fit(X, y, l1, l2, model.coef_ if l1 else None)
    assert off_by(X, model.coef_, slopes) <= tolerance, model
    assert_allclose(
        model.predict(X), dense(X) @ slopes + intercept, atol=tolerance * np.std(y), rtol=0
    )
    return model


def assert_all_exact(X, y):
    for make in SINGLE + TUNED:
        assert_exact(make(), X, y)


def refitted_leave_one_out(X, y, alpha):
    errors = []
    for row in range(len(y)):
        slopes, intercept = exact_fit(
            np.delete(X, row, 0), np.delete(y, row), l2=alpha / (len(y) - 1)
        )
        errors.append(y[row] - X[row] @ slopes - intercept)
    return np.mean(np.square(errors))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_huge_mean_and_tiny_spread(storage):
    X, y = problem(200, 4)
    X[:, 0] = 1.7e9 + 10 * X[:, 0]
    assert_all_exact(storage(X), y)
    shifted = X - [1.7e9, 0, 0, 0]
    for make in TUNED:
        fits = [make(alphas=np.logspace(0, -3, 10)).fit(data, y) for data in (storage(X), shifted)]
        assert_allclose(fits[0].curve_.mean, fits[1].curve_.mean, rtol=1e-6)
        assert_allclose(fits[0].coef_, fits[1].coef_, rtol=1e-6)


def test_money_beside_a_flag():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(13.6, 1, 200), rng.integers(0, 2, 200)])
    y = 2e-6 * X[:, 0] + 5 * X[:, 1] + rng.normal(size=200)
    assert_all_exact(X, y)
    for make in [LinearRegression, *TUNED]:
        assert make().fit(X, y).coef_[1] == pytest.approx(5, abs=0.4)


def test_scales_over_sixteen_decades():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(100, 9))
    X, y = Z * 100.0 ** np.arange(-4, 5), Z.sum(axis=1) + 0.1 * rng.normal(size=100)
    assert_all_exact(X, y)
    model = RidgeCV([1e-12, 1.0]).fit(X[:30], y[:30])
    expected = [refitted_leave_one_out(X[:30], y[:30], alpha) for alpha in model.alphas_]
    assert_allclose(model.curve_.mean, expected, rtol=1e-6)


def test_scales_over_many_decades_on_wide_data():
    X, y = problem(12, 30)
    X *= 10.0 ** np.random.default_rng(1).integers(-2, 3, 30)
    X[:, 0] *= 1e8
    for model in Ridge(), RidgeCV([0.1, 1, 10]), Lasso(0.05), ElasticNet(0.05):
        assert_exact(model, X, y)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_of_y(unit):
    X, y = problem(100, 8, 0.5)
    expected = assert_exact(Lasso(0.05), X, y).coef_
    assert_allclose(Lasso(0.05 * unit).fit(X, y * unit).coef_, expected * unit, rtol=1e-10)


@pytest.mark.parametrize("make", SINGLE + TUNED)
def test_near_constant_column(make):
    X, y = problem(60, 5)
    X[:, 4] = np.where(np.random.default_rng(1).random(60) < 0.5, 0.3, 0.1 + 0.2)
    assert make(standardize=True).fit(X, y).coef_[4] == 0


def collinear_designs():
    X, y = problem(80, 5)
    yield np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2]]), y
    rng = np.random.default_rng(0)
    dummies = np.hstack([np.eye(k)[rng.integers(0, k, 300)] for k in (4, 3)])
    yield dummies, dummies @ np.arange(7.0) + rng.normal(size=300)


@pytest.mark.parametrize(("X", "y"), list(collinear_designs()), ids=["copies", "dummies"])
def test_collinear_columns(X, y):
    least_norm = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ y
    for model in LinearRegression(), Ridge(0), Lasso(0), Ridge(1e-13):
        assert_allclose(model.fit(X, y).coef_, least_norm, atol=1e-9)
    assert LinearRegression().fit(X, y).rank_ == 5
    for model in Ridge(), ElasticNet(0.005), Lasso(0.005):
        assert_exact(model, X, y)


@pytest.mark.parametrize(("correlation", "alpha"), [(0.999, 1e-4), (0.99999, 1e-6)])
def test_extreme_correlation(correlation, alpha):
    X, y = problem(100, 10, correlation, noise=0.01)
    for model in Lasso(alpha), ElasticNet(alpha), Ridge(alpha), LinearRegression():
        assert assert_exact(model, X, y).solution_.gaps[0] <= 1e-9


def test_near_interpolation():
    X, y = problem(30, 100)
    assert np.count_nonzero(assert_exact(Lasso(1e-3), X, y).coef_) == 29
    assert_exact(Ridge(1e-10), X, y)
    alphas = 10.0 ** np.arange(4, -15, -2)
    errors = np.zeros((30, len(alphas)))
    for row in range(30):
        x, target = np.delete(X, row, 0), np.delete(y, row)
        u, s, vt = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
        coefs = (s[:28] / (s[:28] ** 2 + alphas[:, None]) * (target @ u[:, :28])) @ vt[:28]
        errors[row] = y[row] - target.mean() - coefs @ (X[row] - x.mean(axis=0))
    assert_allclose(RidgeCV(alphas).fit(X, y).curve_.mean, np.mean(errors**2, axis=0), rtol=1e-6)


@pytest.mark.parametrize("make", SINGLE + TUNED)
def test_constant_y(make):
    model = make().fit(problem(30, 4)[0], np.full(30, 0.1))
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(0.1, rel=1e-15)


@pytest.mark.parametrize("make", SINGLE + TUNED)
def test_constant_x(make):
    y = problem(30, 4)[1]
    model = make().fit(np.full((30, 40), 0.7), y)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(y.mean())


def test_one_or_two_rows():
    X, y = problem(2, 3)
    for make in SINGLE:
        assert_allclose(make().fit(X[:1], y[:1]).predict(X), y[0])
    for make in TUNED:
        with pytest.raises(InputError, match="n_samples=1"):
            make().fit(X[:1], y[:1])
    assert_allclose(LinearRegression().fit(X, y).predict(X), y)
    for make in SINGLE[1:]:
        assert_exact(make(), X, y)


def test_one_column():
    assert_all_exact(*problem(30, 1))


def test_float32():
    Z, y = problem(5000, 4)
    X = (Z * [10, 3e4, 1, 1] + [2000, 5e4, 1e6, 0]).astype(np.float32)
    for make in [*SINGLE, RidgeCV]:
        assert assert_exact(make(), X, y).coef_[2] > 0.9


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_integer_and_zero_weights(storage):
    X, y = problem(60, 6)
    weights = np.random.default_rng(1).integers(0, 5, 60)
    X[np.flatnonzero(weights == 0)[:6]] = 1e12
    rows, fold = np.repeat(np.arange(60), weights), np.arange(60) % 4
    for make, standardize in itertools.product(SINGLE + TUNED, [False, True]):
        fits = []
        for index, sample_weight in (np.arange(60), weights), (rows, None):
            splits = [(fold[index] != k, fold[index] == k) for k in range(4)]
            model = make(standardize=standardize, **({"cv": splits} if make in TUNED else {}))
            fits.append(model.fit(storage(X[index]), y[index], sample_weight).coef_)
        assert_allclose(*fits, atol=1e-10)


def quarter_filled():
    X, y = problem(150, 12)
    return X * (np.random.default_rng(1).random(X.shape) < 0.25), y


@pytest.mark.parametrize("variant", ["plain", "weighted", "large column"])
def test_sparse_equals_dense(variant):
    X, y = quarter_filled()
    rng = np.random.default_rng(2)
    weights = rng.uniform(0.1, 3, 150) if variant == "weighted" else None
    if variant == "large column":
        X = np.column_stack([X, rng.uniform(2e4, 9e4, 150)])
    for make in SINGLE + TUNED:
        fits = [make().fit(storage(X), y, weights) for storage in (np.asarray, sparse.csr_array)]
        assert off_by(X, fits[1].coef_, fits[0].coef_) < 1e-9
        assert fits[1].intercept_ == pytest.approx(fits[0].intercept_, abs=1e-9)


@pytest.mark.parametrize("oddity", ["duplicates", "unsorted", "int64"])
def test_sparse_storage_is_neither_misread_nor_changed(oddity):
    X, y = quarter_filled()
    odd = sparse.csc_array(X)
    if oddity == "duplicates":
        parts = np.repeat(odd.data / 3, 3), np.repeat(odd.indices, 3), odd.indptr * 3
        odd = sparse.csc_array(parts, shape=X.shape)
    elif oddity == "unsorted":
        order = np.concatenate([np.arange(a, b)[::-1] for a, b in itertools.pairwise(odd.indptr)])
        odd = sparse.csc_array((odd.data[order], odd.indices[order], odd.indptr), shape=X.shape)
    else:
        odd.indices, odd.indptr = odd.indices.astype(np.int64), odd.indptr.astype(np.int64)
    before = [array.copy() for array in (odd.data, odd.indices, odd.indptr)]
    for make in SINGLE + TUNED:
        assert_allclose(make().fit(odd, y).coef_, make().fit(X, y).coef_, atol=1e-9)
    assert all(map(np.array_equal, before, (odd.data, odd.indices, odd.indptr)))


@pytest.mark.parametrize(
    "layout",
    [
        np.array,
        np.asfortranarray,
        lambda X: np.repeat(X[::-1], 2, axis=0)[::-2],
        lambda X: X.astype(np.int16),
    ],
    ids=["C", "Fortran", "strided", "int16"],
)
def test_read_only_arrays_of_any_layout(layout):
    X, y = problem(100, 8)
    X, weights = np.round(3 * X), np.linspace(0.5, 2, 100)
    stored = layout(X)
    for array in stored, y, weights:
        array.setflags(write=False)
    shuffled = KFold(4, shuffle=True, random_state=0)
    for make in [*SINGLE, *TUNED, lambda: LassoCV(cv=shuffled)]:
        fits = [make().fit(matrix, y, weights).coef_ for matrix in (stored, X)]
        assert_allclose(*fits, atol=1e-10)


def test_no_penalty_is_least_squares():
    X, y = problem(60, 8, 0.99)
    for model in Lasso(0), ElasticNet(0), Ridge(0), Lasso(0, bounds=(-1e3, 1e3)):
        assert_exact(model, X, y)
    assert_allclose(fit_path(X, y, alphas=[0, 0.1]).coefs[0], exact_fit(X, y)[0])


@pytest.mark.parametrize("make", [LassoCV, ElasticNetCV])
def test_the_grid_reaches_weak_effects(make):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6))
    model = make().fit(X, X[:, :4] @ [1000, 0.5, -0.5, 0.5] + 0.1 * rng.normal(size=100))
    assert model.mse_path_.mean(axis=1).min() < 0.013
    assert_allclose(model.coef_[1:4], [0.5, -0.5, 0.5], atol=0.05)


@pytest.mark.parametrize("cv", [None, 5])
@pytest.mark.parametrize("unit", [1e-5, 1, 1e5])
def test_the_ridge_grid_reaches_heavy_shrinkage(cv, unit):
    X, y = problem(60, 40, noise=12)
    widest = RidgeCV(np.logspace(-20, 20, 161), cv=cv).fit(X * unit, y)
    assert RidgeCV(cv=cv).fit(X * unit, y).curve_.mean.min() <= 1.01 * widest.curve_.mean.min()


def test_ties():
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    assert_allclose(Lasso(0.1).fit(X, X @ [1, 1, -1, 0.5]).coef_, [0.9, 0.9, -0.9, 0.4])
    rng = np.random.default_rng(0)
    for _ in range(100):
        X, y = rng.integers(0, 2, (16, 6)), rng.integers(0, 5, 16)
        expected = linear_model.Lasso(0.1, tol=1e-14, max_iter=10**6).fit(X, y).predict(X)
        assert_allclose(Lasso(0.1).fit(X, y).predict(X), expected, atol=1e-8)


@pytest.mark.parametrize("make", TUNED)
def test_a_rare_level_absent_from_a_fold(make):
    X, y = problem(50, 5)
    X[:, 4] = np.arange(50) < 2
    assert np.isfinite(make(cv=5, standardize=True).fit(X, y).curve_.mean).all()
    assert Ridge(standardize=True).fit(X[10:], y[10:]).coef_[4] == 0


def test_scaling_does_not_leak_into_folds():
    X, y = problem(50, 5)
    X[3, 0] = 60
    alphas = np.logspace(1, -2, 13)
    pipeline = make_pipeline(StandardScaler(), linear_model.Lasso(tol=1e-13, max_iter=10**6))
    honest = GridSearchCV(pipeline, {"lasso__alpha": alphas}, scoring="neg_mean_squared_error").fit(
        X, y
    )
    model = LassoCV(alphas=alphas, standardize=True).fit(X, y)
    assert_allclose(model.curve_.mean, -honest.cv_results_["mean_test_score"], rtol=1e-8)


@pytest.mark.parametrize("make", [Ridge, *TUNED])
def test_no_matrix_of_rows_by_rows(make):
    X = sparse.random_array((4000, 10), density=0.1, rng=0, format="csr")
    y = X @ np.arange(10.0) + np.sin(np.arange(4000))
    make().fit(X, y)  # Compiling would be traced too.
    tracemalloc.start()
    make().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000


def test_reordered_columns_are_refused():
    X, y = problem(50, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="feature names"):
        Lasso(0.05).fit(frame, y).predict(frame[list("dcba")])
    with pytest.raises(InputError, match="same order"):
        LassoCV().fit(frame, y).path_.predict(frame[list("dcba")])


@pytest.mark.parametrize("make", SINGLE + TUNED)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("weight", [0, 1])
def test_a_missing_value_is_named(make, bad, weight):
    X, y = problem(100, 8)
    X[17, 3] = bad
    weights = np.where(np.arange(100) == 17, weight, 1)
    for matrix, name in (
        (X, "3"),
        (sparse.csr_array(X), "3"),
        (pd.DataFrame(X, columns=list("abcdefgh")), "'d'"),
    ):
        with pytest.raises(InputError, match=f"column {name} contains NaN"):
            make().fit(matrix, y, weights)


def test_ridge_on_raw_powers():
    rng = np.random.default_rng(0)
    t = 10 * rng.random(100)
    assert_exact(Ridge(), t[:, None] ** np.arange(1, 11), np.sin(t) + 0.01 * rng.normal(size=100))


@pytest.mark.parametrize("unit", [1e3, 1e4, 1e5, 1e6])
def test_ridge_on_large_columns_and_their_total(unit):
    X, y = problem(200, 4)
    X = np.round(unit * X)
    X = np.column_stack([X, X[:, :3].sum(axis=1)])
    assert_exact(Ridge(), X, y, tolerance=1e-8)


# Coefficients in the thousands leave a gap of about 1e-9 that rounding cannot certify away.
@pytest.mark.filterwarnings("ignore:The fit stopped at a gap of ....-09")
@pytest.mark.parametrize("l1_ratio", [1, 0.9999, 0.01])
@pytest.mark.parametrize("seed", range(8))
def test_more_unpenalised_columns_than_rows_interpolate(route, seed, l1_ratio):
    rng = np.random.default_rng(seed)
    X = np.cumsum(0.1 * rng.normal(size=(25, 200)) + rng.normal(size=(25, 1)), axis=1)
    y, factors = rng.normal(size=25), (np.arange(200) % 5 != 0).astype(float)
    path = fit_path(X, y, l1_ratio, 20, penalty_factor=factors)
    assert not path.coefs[:, factors > 0].any()
    np.testing.assert_allclose(path.predict(X) - y[:, None], 0, atol=1e-4)


@pytest.mark.parametrize("estimator", [LassoCV(), Lasso(1e-3), Lasso(1.0)], ids=repr)
def test_raw_tenth_powers_reach_the_precise_fit(route, estimator):
    rng = np.random.default_rng(0)
    t = 10 * rng.random(100)
    X, y = t[:, None] ** np.arange(1, 11), np.sin(t) + 0.01 * rng.normal(size=100)
    model = clone(estimator).fit(X, y)
    precise = precise_fit(X, y, model.coef_, model.solution_.alphas[0], np.arange(10)[:, None])
    # A gap of 1e-9 allows this much.
    assert np.mean((model.predict(X) - precise) ** 2) <= 1e-9 * y.var()


@pytest.mark.filterwarnings("ignore::shrinkage.ConvergenceWarning")
@pytest.mark.parametrize("make", [Lasso, lambda *a, **k: GroupLasso(*a, groups=2, **k)])
@pytest.mark.parametrize("distance", [1e-5, 1e-6, 1e-7])
def test_all_but_collinear_unpenalised_columns_both_stay(route, make, distance):
    rng = np.random.default_rng(0)
    X, hidden = rng.normal(size=(300, 20)), rng.normal(size=300)
    X[:, 1] = X[:, 0] + distance * hidden
    y = hidden + X[:, 5] + 0.1 * rng.normal(size=300)
    assert make(0.01, penalty_factor=np.arange(20) > 1).fit(X, y).score(X, y) > 0.99
