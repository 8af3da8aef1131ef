"""scikit-learn's remaining names for these methods give its answers, in its shapes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs
from sklearn.utils.estimator_checks import parametrize_with_checks

import shrinkage
from shrinkage import InputError

TIGHT = {"tol": 1e-13, "max_iter": 100_000}


def data(targets=None, rows=60):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(rows, 8)) + 0.3 * rng.normal(size=(rows, 1))
    Y = X[:, :3] @ rng.normal(size=(3, targets or 1)) + rng.normal(size=(rows, targets or 1))
    return X, Y if targets else Y[:, 0]


@pytest.mark.parametrize("targets", [None, 1, 3])
@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_paths_match(name, targets):
    X, y = data(targets)
    alphas, coefs, gaps = getattr(shrinkage, name)(X, y, alphas=12)
    expected = getattr(theirs, name)(X, y, alphas=alphas, **TIGHT)
    assert_allclose(coefs, expected[1], atol=1e-5)
    assert gaps.shape == (12,)
    assert_allclose(getattr(shrinkage, name)(X, y)[0], getattr(theirs, name)(X, y)[0])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "lasso"},
        {"method": "lasso", "alpha_min": 0.2},
        {"max_iter": 3, "return_n_iter": True},
        {"return_path": False, "alpha_min": 0.1},
    ],
)
def test_lars_path_matches(options):
    X, y = data()
    found, expected = shrinkage.lars_path(X, y, **options), theirs.lars_path(X, y, **options)
    for ours, other in zip(found, expected, strict=True):
        assert np.shape(ours) == np.shape(other)
        assert_allclose(ours, other, atol=1e-9)


@pytest.mark.parametrize("name", ["LarsCV", "LassoLarsCV"])
def test_cross_validated_knots_match(name):
    X, y = data()
    found, expected = getattr(shrinkage, name)().fit(X, y), getattr(theirs, name)().fit(X, y)
    for attribute in ("alpha_", "alphas_", "cv_alphas_", "mse_path_", "coef_", "coef_path_"):
        assert_allclose(getattr(found, attribute), getattr(expected, attribute), atol=1e-9)
    assert found.active_ == list(expected.active_)


def test_errors_between_knots_are_those_of_the_lasso():
    (X, y), weights = data(), np.random.default_rng(0).uniform(size=len(data()[1]))
    tuned = shrinkage.LassoLarsCV(standardize=True).fit(X, y, weights)
    lasso = shrinkage.LassoCV(alphas=tuned.cv_alphas_, standardize=True).fit(X, y, weights)
    assert_allclose(tuned.mse_path_[::-1], lasso.mse_path_, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("MultiTaskElasticNet", {"alpha": 0.3, "l1_ratio": 0.7}),
        ("MultiTaskElasticNetCV", {"alphas": 15}),
        ("MultiTaskElasticNetCV", {"alphas": 15, "l1_ratio": [0.2, 0.9]}),
    ],
)
def test_multi_task_elastic_nets_match(name, options):
    X, Y = data(3)
    found = getattr(shrinkage, name)(**options).fit(X, Y)
    expected = getattr(theirs, name)(**options, **TIGHT).fit(X, Y)
    tuned = ["alpha_", "l1_ratio_", "alphas_", "mse_path_"] * name.endswith("CV")
    for attribute in ("coef_", "intercept_", *tuned):
        assert_allclose(getattr(found, attribute), getattr(expected, attribute), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The rows are in order")
@parametrize_with_checks([shrinkage.LassoLarsCV(), shrinkage.MultiTaskElasticNet(0.01)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_lars_path_refuses_signs_without_the_lasso():
    with pytest.raises(InputError, match='method="lasso"'):
        shrinkage.lars_path(*data(), positive=True)
