"""What the least-angle and component estimators all owe: scikit-learn's rules, and hard inputs."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import cross_decomposition, linear_model
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from shrinkage import Lars, LassoLars, LassoLarsIC, PCRegression, PLSRegression
from tests.oracles import off_by

FIXED = [
    Lars(standardize=True),
    LassoLars(0.05, standardize=True),
    PLSRegression(3),
    PCRegression(3, scale=True),
]
TUNED = [LassoLarsIC(standardize=True), PLSRegression("cv"), PCRegression(scale=True)]
EVERY = pytest.mark.parametrize("model", FIXED + TUNED, ids=str)


def sample(n=60, p=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X @ np.linspace(2, -1, p) + rng.normal(size=n)


@parametrize_with_checks([Lars(), LassoLars(), LassoLarsIC(), PLSRegression(), PCRegression()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ours", [Lars, LassoLars, LassoLarsIC, PLSRegression])
def test_every_argument_is_accepted(ours):
    theirs = getattr(cross_decomposition if ours is PLSRegression else linear_model, ours.__name__)
    assert set(inspect.signature(theirs).parameters) <= set(inspect.signature(ours).parameters)


@pytest.mark.parametrize("targets", [(), (1,), (2,)])
@pytest.mark.parametrize("ours", [Lars(n_nonzero_coefs=3), LassoLars(0.05)], ids=str)
def test_knots_have_scikit_learns_attributes(ours, targets):
    X, y = sample()
    y = np.column_stack([y, y + X[:, 2]])[:, : max(targets, default=1)].reshape(60, *targets)
    options = {
        name: value for name, value in vars(ours).items() if name in ("alpha", "n_nonzero_coefs")
    }
    ours, theirs = (
        clone(ours).fit(X, y),
        getattr(linear_model, type(ours).__name__)(**options).fit(X, y),
    )
    for name in "coef_", "intercept_", "n_iter_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), strict=True)
    for name in "alphas_", "coef_path_", "active_":
        for mine, expected in zip(getattr(ours, name), getattr(theirs, name), strict=True):
            assert_allclose(mine, expected, atol=1e-12)


@EVERY
def test_a_near_constant_column_is_constant(model, route):
    X, y = sample()
    X[:, 4] = np.where(X[:, 4] > 0, 0.3, 0.1 + 0.2)
    assert clone(model).fit(X, y).coef_[4] == 0


@EVERY
def test_means_scales_and_storage_do_not_matter(model, route):
    X, y = sample()
    X[:, 0] = X[:, 0] * 10 + 1.7e9 - 1.7e9
    X[X[:, 3] < 0.5, 3] = 0
    units = np.array([1, 1e-8, 1e8, 1, 1])
    moved, expected = X * units + [1.7e9, 0, 0, 0, 0], clone(model).fit(X, y).coef_
    for stored in moved, sparse.csr_array(moved):
        assert off_by(X, clone(model).fit(stored, y).coef_ * units, expected) < 1e-10


@pytest.mark.parametrize("model", TUNED, ids=str)
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_choice_ignores_the_units_of_y(model, unit, route):
    X, y = sample()
    assert_allclose(clone(model).fit(X, y * unit).coef_ / unit, clone(model).fit(X, y).coef_)


@EVERY
def test_constant_target_or_columns(model, route):
    X, y = sample()
    for columns, target in (X, np.full(60, 0.1)), (np.ones_like(X), y):
        fitted = clone(model).fit(columns, target)
        assert not fitted.coef_.any()
        assert fitted.intercept_ == pytest.approx(target.mean())


@pytest.mark.parametrize("model", [Lars(), LassoLarsIC(), PLSRegression(), PCRegression()], ids=str)
def test_one_column(model, route):
    X, y = sample(30, 1)
    fitted = clone(model).fit(X, y)
    assert_allclose([*fitted.coef_, fitted.intercept_], np.polyfit(X[:, 0], y, 1))


@pytest.mark.parametrize("model", FIXED, ids=str)
def test_integer_weights_repeat_rows(model, route):
    X, y = sample()
    weights = np.arange(60) % 5
    X[weights == 0] = 1e12
    expected = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights)).coef_
    assert_allclose(clone(model).fit(X, y, weights).coef_, expected)


@EVERY
def test_a_pickle_holds_no_rows(model):
    assert len(pickle.dumps(clone(model).fit(*sample(5000)))) < 10_000
