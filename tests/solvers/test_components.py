"""PLS and principal components regression, against R, scikit-learn and their definitions."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import cross_decomposition
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut

from shrinkage import InputError, PCRegression, PLSRegression
from shrinkage.choose import using
from shrinkage.solvers.linalg import lanczos
from tests.oracles import exact_fit, off_by
from tests.shared import reference

BOTH = pytest.mark.parametrize("kind", [PLSRegression, PCRegression])


def sample(seed=0, n=60, p=8, targets=None):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * rng.uniform(0.5, 5, p) + 10
    shape = () if targets is None else (targets,)
    return X, X @ rng.normal(size=(p, *shape)) + rng.normal(size=(n, *shape))


@BOTH
@pytest.mark.parametrize("case", ["raw", "std"])
def test_gasoline_matches_r(kind, case, route):
    answers, X, y = reference("plsr_gasoline" if kind is PLSRegression else "pcr_gasoline")
    expected = answers["cases"][case]
    model = kind(10, scale=case == "std").fit(X, y)
    path = model.path_.take(expected["coef_ncomp"])
    assert_allclose(path.coefs, expected["coef"], 1e-8, 1e-9)
    assert_allclose(path.intercepts, expected["intercept"], 1e-9)
    assert_allclose(np.sqrt(model.path_.rss / 60), expected["rmse_train"], 1e-9)
    assert_allclose(100 * model.explained_variance_ratio_, expected["x_variance_percent"], 1e-8)
    if route == "lazy":
        model.set_params(n_components="cv", cv=LeaveOneOut(), max_components=10).fit(X, y)
        assert_allclose(np.sqrt(model.curve_.mean), expected["rmsep_loo"], 1e-8)
        assert model.n_components_ == np.argmin(expected["rmsep_loo"])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("targets", [None, 1, 3])
def test_pls_has_scikit_learns_attributes(targets, scale, route):
    X, y = sample(targets=targets)
    ours = PLSRegression(4, scale=scale).fit(X, y)
    theirs = cross_decomposition.PLSRegression(4, scale=scale, tol=1e-28, max_iter=10_000).fit(X, y)
    for side in "xy":
        for name in (f"{side}_{part}_" for part in ("weights", "loadings", "rotations", "scores")):
            assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-7, 1e-9, err_msg=name)
    assert_allclose(ours.predict(X), theirs.predict(X), 1e-8)
    assert_allclose(X @ ours.coef_.T + ours.intercept_, theirs.predict(X), 1e-8)
    scores = theirs.transform(X, y)
    assert_allclose(ours.transform(X, y), scores, 1e-7, 1e-9)
    restored = (np.hstack(model.inverse_transform(*scores)) for model in (ours, theirs))
    assert_allclose(*restored, 1e-8)
    explained = (theirs.x_scores_**2).sum(axis=0) * (theirs.y_loadings_**2).sum(axis=0)
    assert_allclose(ours.vip_**2, 8 * theirs.x_weights_**2 @ explained / explained.sum(), 1e-7)
    assert not hasattr(pickle.loads(pickle.dumps(ours)), "x_scores_")


@given(st.integers(0, 10_000), st.integers(6, 30), st.integers(3, 40), st.integers(1, 3))
def test_pls_is_least_squares_on_a_krylov_space(route, seed, n, p, k):
    X, y = sample(seed, n, p)
    centred, basis = X - X.mean(axis=0), np.empty((p, 0))
    vector = centred.T @ y
    for _ in range(k):
        basis = np.linalg.qr(np.column_stack([basis, vector]))[0]
        vector = centred.T @ (centred @ basis[:, -1])
    expected = basis @ np.linalg.lstsq(centred @ basis, y)[0]
    assert off_by(X, PLSRegression(k, scale=False).fit(X, y).coef_, expected) < 1e-8


@pytest.mark.parametrize("solver", ["spectrum", "Lanczos", "sparse Lanczos"])
@pytest.mark.parametrize("shape", [(60, 8), (12, 30)])
def test_pcr_is_least_squares_on_principal_scores(shape, solver, route):
    X, y = sample(0, *shape, targets=2)
    with using(solver=solver):
        model, pca = PCRegression(3).fit(X, y), PCA(3, svd_solver="full").fit(X)
    assert set(model.path_.solved_by) == {solver}
    scores = pca.transform(X)
    assert_allclose(model.transform(X), scores, atol=1e-9)
    assert_allclose(model.inverse_transform(scores), pca.inverse_transform(scores))
    assert_allclose(model.predict(X), y.mean(axis=0) + scores @ np.linalg.lstsq(scores, y)[0])


@pytest.mark.parametrize("shape", [(400, 300), (300, 500)])
@pytest.mark.parametrize("tied", [False, True])
def test_few_principal_components_of_many(shape, tied):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    left, sizes, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    if tied:  # Lanczos's method sees a repeated eigenvalue as one.
        sizes[:4], sizes[4:-1] = 100.0, np.geomspace(50, 1e-3, len(sizes) - 5)
    X, scores = (left * sizes) @ right + 3, left[:, :4]
    assert_allclose(
        PCRegression(4).fit(X, y).predict(X), y.mean() + scores @ (y @ scores), 0, 1e-10
    )


def test_a_missed_eigenvalue_is_noticed(monkeypatch):
    values = np.array([5.0, 4.0, 3.0, 1.0])
    for found, proved in ([0, 1], True), ([0, 2], False):
        monkeypatch.setattr(lanczos, "leading", lambda *_, k=found: (values[k], np.eye(4)[k]))
        assert (lanczos.proved_leading(np.diag(values), 2) is not None) == proved


@BOTH
@pytest.mark.parametrize("scale", [True, False])
def test_components_beyond_the_rank_give_least_squares(kind, scale, route):
    for seed in range(20):
        X, y = sample(seed, 80, 5)
        X = np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2]])
        units = X.std(axis=0) if scale else 1.0
        expected = np.linalg.pinv((X - X.mean(axis=0)) / units, 1e-10) @ y / units
        model = kind(7, scale=scale).fit(X, y)
        assert off_by(X, model.coef_, expected) < 1e-9
        assert len(model.path_) == 8


@BOTH
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_all_components_are_exact_whatever_the_units(kind, scale, unit, route):
    X, y = sample(0, 100, 9)
    X *= 100.0 ** np.arange(-4, 5)
    X[:, 4] += 1.7e9
    model = kind(9, scale=scale).fit(X, y * unit)
    assert off_by(X, model.coef_, exact_fit(X, y * unit)[0]) < 1e-8


@BOTH
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("shape", [(70, 1000), (400, 300)])
def test_components_past_convergence_do_not_drift(kind, scale, shape):
    X, y = sample(0, *shape)
    X = X[:, np.arange(shape[1]) % (shape[1] // 2)]
    centred = X - X.mean(axis=0)
    expected = y.mean() + centred @ np.linalg.lstsq(centred, y, 1e-10)[0]
    assert_allclose(kind(300, scale=scale).fit(X, y).predict(X), expected, 0, 1e-10 * y.std())


@BOTH
def test_a_category_absent_from_a_fold(kind, route):
    X, y = sample(0, 50, 5)
    X[:, 4] = np.arange(50) < 2
    model = kind("cv", scale=True).fit(X, y)
    path = kind(5, scale=True).fit(X[10:], y[10:]).path_
    assert not path.coefs[:, 4].any()
    errors = ((y[:10, None] - path.predict(X[:10])) ** 2).mean(axis=0)
    assert_allclose(model.curve_.by_fold[:, 0], errors)


def test_the_search_grows_to_reach_the_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40)) * np.geomspace(1, 1e-3, 40)
    y = (X / X.std(axis=0)).sum(axis=1) + 0.1 * rng.normal(size=300)
    assert PLSRegression("cv", scale=False).fit(X, y).n_components_ > 30


@pytest.mark.parametrize("store", [np.array, np.asfortranarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("n", [21, 22, 23, 24])
def test_pls_weights_repeat_rows_in_any_storage(store, n, route):
    X, y = sample(0, n, 30)
    X, weights = X.astype(np.float32).astype(float), np.arange(n) % 3
    expected = cross_decomposition.PLSRegression(5).fit(X.repeat(weights, 0), y.repeat(weights))
    assert_allclose(PLSRegression(5).fit(store(X), y, weights).coef_, expected.coef_[0], 1e-9)


@BOTH
def test_sparse_scores_equal_dense_ones(kind, route):
    X, y = sample()
    X[X < 11] = 0
    model = kind(3).fit(sparse.csr_array(X), y)
    assert_allclose(model.transform(sparse.csr_array(X)), kind(3).fit(X, y).transform(X))


@BOTH
@pytest.mark.parametrize("value", [0, 1.5, "all"])
def test_bad_counts_are_refused(kind, value):
    with pytest.raises(InputError, match="n_components"):
        kind(value).fit(*sample())
