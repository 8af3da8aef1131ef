"""Least-angle paths, against R's knots and the conditions that define them."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_diabetes

from shrinkage import ConvergenceWarning, Lars, LassoLars, LassoLarsIC, ShrinkageWarning
from shrinkage.choose import using
from shrinkage.estimators.splits import folds_from
from shrinkage.methods.lars import LarsMethod
from shrinkage.problem.gram import Scaling
from shrinkage.problem.training_set import TrainingSet
from shrinkage.sources.wrapping import as_source
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.tune import tune
from tests.oracles import exact_fit, off_by, optimality_error
from tests.shared import reference


@pytest.fixture(autouse=True)
def small_batches():
    """Make small problems pause, screen and roll back as large ones do."""
    with using(spare_candidates=3, knots_a_check=4, knots_a_call=7):
        yield


def correlated(seed, n, p, correlation=0.8):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    return X, X[:, :4] @ rng.normal(size=min(p, 4)) + rng.normal(size=n)


def assert_lasso_at_knots(X, y, path, **options):
    for coef, intercept, alpha in zip(path.coefs, path.intercepts, path.alphas, strict=True):
        assert optimality_error(X, y, coef, intercept, alpha, **options) < 1e-9
    assert (np.diff(path.alphas) < 0).all()


def assert_equal_angles(X, y, path):
    covariances = np.abs((y[:, None] - path.predict(X)).T @ X) / len(y)
    excess = (covariances - path.alphas[:, None]) / (y.std() or 1)
    assert excess.max() < 1e-9
    assert np.abs(excess[path.coefs != 0]).max(initial=0) < 1e-9


@pytest.mark.parametrize("case", ["lar", "lasso"])
def test_knots_match_r(case, route):
    answers, X, y = reference("lars_diabetes")
    expected = answers["cases"][case]
    model = (Lars(standardize=True) if case == "lar" else LassoLars(0, standardize=True)).fit(X, y)
    assert_allclose(model.alphas_ * np.sqrt(len(y)), expected["knots"], 1e-9)
    assert_allclose(model.coef_path_.T, expected["coef"], 1e-8)
    assert_allclose(model.path_.intercepts, expected["intercept"], 1e-9)
    assert_allclose(model.path_.rss, expected["rss"], 1e-11)
    if case == "lar":
        assert list(X.columns[model.active_]) == expected["first_entry_order"]


def test_ties_in_a_factorial(route):
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    y = X @ [1, 1, -1, 0.5]
    assert_allclose(LassoLars(0.1).fit(X, y).coef_, [0.9, 0.9, -0.9, 0.4])
    assert_allclose(Lars().fit(X, y).alphas_, [1, 0.5, 0])
    assert_allclose(Lars(n_nonzero_coefs=3).fit(X, y).coef_, [0.5, 0.5, -0.5, 0])


@pytest.mark.parametrize("shape", [(16, 6), (6, 30)])
def test_ties_in_binary_designs(shape, route):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 2, shape).astype(float), rng.integers(0, 4, shape[0]).astype(float)
        assert_lasso_at_knots(X, y, LassoLars(0).fit(X, y).path_)
        assert_equal_angles(X, y, Lars().fit(X, y).path_)


def test_lar_ends_at_least_squares(route):
    for seed in range(30):
        X, y = correlated(seed, 40, 15)
        expected = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
        assert off_by(X, Lars().fit(X, y).coef_, expected) < 1e-10


@given(st.integers(0, 10_000), st.integers(2, 30), st.integers(1, 40), st.data())
def test_every_knot_is_optimal(route, seed, n, p, data):
    X, y = correlated(seed, n, p)
    X = np.column_stack([X, X[:, 0], X[:, 0] - X[:, -1], np.ones(n)])
    assert_equal_angles(X, y, Lars().fit(X, y).path_)
    intercept, scaled, positive, is_sparse = (data.draw(st.booleans()) for _ in range(4))
    options = {"fit_intercept": intercept, "standardize": scaled}
    weights = np.random.default_rng(seed).uniform(0.2, 3, n)
    model = LassoLars(0, positive=positive, **options)
    path = model.fit(sparse.csr_array(X) if is_sparse else X, y, weights).path_
    bounds = (0 if positive else -np.inf, np.inf)
    assert_lasso_at_knots(X, y, path, sample_weight=weights, bounds=bounds, **options)
    assert path.alphas[-1] == 0


def test_fits_between_and_beyond_the_knots(route):
    X, y = correlated(0, 30, 50)
    alphas = np.array([0.01, 100, 0.2, 0.0, 0.05])
    for model in Lars(n_nonzero_coefs=2), LassoLars(0.1):
        path = model.fit(X, y).path_.at(alphas)
        assert_equal_angles(X, y, path)
        assert_allclose(path.rss, ((y[:, None] - path.predict(X)) ** 2).sum(axis=0), atol=1e-9)


@pytest.mark.parametrize("kind", ["huge mean", "scales", "small y", "large y", "correlated"])
def test_hard_inputs_get_the_exact_answer(kind, route):
    X, y = correlated(1, 100, 9, 0.99999 if kind == "correlated" else 0.5)
    unit = {"small y": 1e-6, "large y": 1e9}.get(kind, 1.0)
    alpha = {"scales": 1e-9, "correlated": 1e-6}.get(kind, 0.05) * unit
    X[:, 0] += 1.7e9 * (kind == "huge mean")
    X *= 100.0 ** np.arange(-4, 5) if kind == "scales" else 1.0
    coef = LassoLars(alpha).fit(X, y * unit).coef_
    assert off_by(X, coef, exact_fit(X, y * unit, alpha, signs=coef)[0]) < 1e-8


@pytest.mark.parametrize("name", ["aic", "bic"])
@pytest.mark.parametrize("positive", [False, True])
def test_criteria_match_scikit_learn(name, positive, route):
    X, y = load_diabetes(return_X_y=True)
    ours = LassoLarsIC(name, positive=positive).fit(X, y)
    theirs = linear_model.LassoLarsIC(name, positive=positive).fit(X, y)
    assert ours.noise_variance_ == pytest.approx(theirs.noise_variance_)
    # With `positive`, scikit-learn's last knot is not a solution.
    assert_allclose(ours.criterion_[:-1], theirs.criterion_[:-1])
    if not positive:
        assert_allclose(ours.coef_, theirs.coef_)
        assert ours.alpha_ == pytest.approx(theirs.alpha_)


def test_a_perfect_fit_uses_only_its_columns(route):
    for seed in range(20):
        X, _ = correlated(seed, 40, 8, 0.5)
        model = LassoLarsIC().fit(X, 1 + 2 * X[:, 0] - 3 * X[:, 1])
        assert_allclose(model.coef_, [2, -3, 0, 0, 0, 0, 0, 0])


@pytest.mark.parametrize("p", [48, 500])
def test_the_default_criterion_does_not_saturate_on_noise(p):
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=(50, p + 1))
        assert np.count_nonzero(LassoLarsIC().fit(noise[:, 1:], noise[:, 0]).coef_) <= 2


def test_limits_are_announced():
    X, y = correlated(0, 20, 60, 0.0)
    with pytest.warns(ShrinkageWarning, match="saturation"):
        LassoLarsIC("aic").fit(X, y)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert LassoLars(0.01, max_iter=2).fit(X, y).n_iter_ == 2


def test_cross_validation_reruns_the_path_in_each_fold(route):
    X, y = correlated(0, 50, 5)
    X[:, 4] = np.arange(50) < 2  # Absent from the first fold's training rows.
    folds = folds_from(as_source(X, y), Scaling(standardize=True), 5)
    method = LarsMethod(alphas=AlphaRange(20))
    search = tune(method, TrainingSet(folds.problem), cross_validation(folds)).search
    path = Lars(standardize=True).fit(X[10:], y[10:]).path_.at(search.values)
    assert not path.coefs[:, 4].any()
    errors = ((y[:10, None] - path.predict(X[:10])) ** 2).mean(axis=0)
    assert_allclose(search.curve.by_fold[:, 0], errors)
