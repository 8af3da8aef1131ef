"""The estimators replace scikit-learn's by a change of import."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import shrinkage

NAMES = ["LinearRegression", "Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV"]
TIGHT = {"tol": 1e-13, "max_iter": 1_000_000}
X, Y = load_diabetes(return_X_y=True)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
TARGETS = {"flat": Y, "column": Y[:, None], "two": np.column_stack([Y, np.sqrt(Y) + 40 * X[:, 0]])}


@parametrize_with_checks([getattr(shrinkage, name)() for name in NAMES])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_every_argument_is_accepted(name):
    theirs, ours = (
        inspect.signature(getattr(m, name)).parameters for m in (linear_model, shrinkage)
    )
    assert set(theirs) <= set(ours)


def assert_same_fit(ours, theirs, attributes):
    for attribute in attributes:
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute)), attribute
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-6, atol=1e-7)
    assert ours.predict(X).shape == theirs.predict(X).shape


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "options", "attributes"),
    [
        ("LinearRegression", {}, ["rank_", "singular_"]),
        ("LinearRegression", {"positive": True}, []),
        ("Ridge", {"alpha": 0.3}, []),
        ("Lasso", {"alpha": 0.05, **TIGHT}, ["dual_gap_"]),
        ("ElasticNet", {"alpha": 0.01, "positive": True, **TIGHT}, []),
        (
            "RidgeCV",
            {"alphas": [1, 0.01, 0.1], "store_cv_results": True},
            ["alpha_", "best_score_", "cv_results_"],
        ),
        (
            "RidgeCV",
            {"alphas": [1, 0.01, 0.1], "alpha_per_target": True},
            ["alpha_", "best_score_"],
        ),
        ("RidgeCV", {"alphas": [1, 0.01, 0.1], "scoring": "neg_mean_absolute_error"}, ["alpha_"]),
        (
            "RidgeCV",
            {"alphas": [1, 0.01, 0.1], "scoring": "r2", "cv": 4},
            ["alpha_", "best_score_"],
        ),
    ],
)
def test_same_fit(name, options, attributes, weights, target):
    ours, theirs = (
        getattr(module, name)(**options).fit(X, TARGETS[target], sample_weight=weights)
        for module in (shrinkage, linear_model)
    )
    assert_same_fit(ours, theirs, ["coef_", "intercept_", *attributes])


@pytest.mark.parametrize(
    "cv",
    [
        None,
        7,
        KFold(4, shuffle=True, random_state=0),
        TimeSeriesSplit(4),
        RepeatedKFold(n_splits=4, n_repeats=3, random_state=0),
    ],
    ids=["default", "seven", "shuffled", "time", "repeated"],
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LassoCV", {"fit_intercept": False}),
        ("LassoCV", {}),
        ("ElasticNetCV", {"l1_ratio": [0.5, 0.99]}),
    ],
)
def test_same_cross_validation(name, options, cv, route):
    options = {"cv": cv, "eps": 0.01, "alphas": 12, **options, **TIGHT}
    ours, theirs = (getattr(m, name)(**options).fit(X + 0.01, Y) for m in (shrinkage, linear_model))
    assert_same_fit(ours, theirs, ["coef_", "intercept_", "alpha_", "alphas_", "mse_path_"])


def test_an_alpha_for_each_target():
    ours, theirs = (
        m.Ridge(np.array([0.1, 5.0])).fit(X, TARGETS["two"]) for m in (shrinkage, linear_model)
    )
    assert_same_fit(ours, theirs, ["coef_", "intercept_"])


def test_ridge_scores_folds_by_r2():
    ours, theirs = (m.RidgeCV([0.1, 10], cv=5).fit(X, Y) for m in (shrinkage, linear_model))
    assert_same_fit(ours, theirs, ["coef_", "alpha_", "best_score_"])


def test_in_a_pipeline_and_a_search():
    def search(module):
        pipeline = make_pipeline(StandardScaler(), module.Lasso(**TIGHT))
        return GridSearchCV(pipeline, {"lasso__alpha": [0.1, 1, 10]}).fit(X, Y)

    scores = [search(m).cv_results_["mean_test_score"] for m in (shrinkage, linear_model)]
    assert_allclose(*scores, rtol=1e-8)


def test_selects_features():
    masks = [
        SelectFromModel(m.Lasso(0.5)).fit(X, Y).get_support() for m in (shrinkage, linear_model)
    ]
    assert np.array_equal(*masks)


@pytest.mark.parametrize("name", NAMES)
def test_a_pickle_holds_no_training_rows(name, route):
    big = np.random.default_rng(0).normal(size=(20_000, 4))
    model = clone(getattr(shrinkage, name)()).fit(big, big[:, 0] + np.sin(big[:, 1]))
    saved = pickle.dumps(model)
    assert len(saved) < 8 * len(big)
    assert np.array_equal(pickle.loads(saved).predict(big), model.predict(big))


def test_warm_start_reaches_the_same_fit(route):
    model = shrinkage.ElasticNet(warm_start=True)
    for alpha in (0.001, 0.5, 0.01):
        cold = shrinkage.ElasticNet(alpha).fit(X, Y)
        assert_allclose(model.set_params(alpha=alpha).fit(X, Y).coef_, cold.coef_, atol=1e-8)
