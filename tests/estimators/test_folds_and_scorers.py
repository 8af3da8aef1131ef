"""Splitters and scorers are given what scikit-learn gives them, and repeats add no certainty."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)

import shrinkage
from shrinkage import LassoCV, RidgeCV, ShrinkageWarning

X, Y = load_diabetes(return_X_y=True)
TWO = np.column_stack([Y, 0.01 * X[:, 0] + 0.001 * np.sin(Y)])
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
GROUPS = np.arange(len(Y)) // 7
ALPHAS = [0.001, 0.03, 1.0]
GRID = {"alphas": 8, "eps": 0.01, "tol": 1e-13, "max_iter": 1_000_000}
TUNED = {
    "lasso": lambda cv: LassoCV(alphas=ALPHAS, cv=cv),
    "ridge": lambda cv: RidgeCV(ALPHAS, cv=cv),
    "scored ridge": lambda cv: RidgeCV(ALPHAS, cv=cv, scoring="r2"),
    "relaxed": lambda cv: shrinkage.RelaxedLassoCV(alphas=ALPHAS, cv=cv),
    "stepwise": lambda cv: shrinkage.StepwiseRegression("forward", "cv", cv=cv),
    "components": lambda cv: shrinkage.PCRegression(cv=cv),
}


@pytest.mark.parametrize("name", TUNED)
def test_repeating_the_splits_leaves_the_standard_error(name):
    splits = list(KFold(5, shuffle=True, random_state=0).split(X))
    once, often = (TUNED[name](cv).fit(X, Y).curve_ for cv in (splits, splits * 4))
    assert_allclose(often.standard_error, once.standard_error, rtol=1e-7)


@pytest.mark.parametrize(
    "cv",
    [RepeatedKFold(n_repeats=20, random_state=0), ShuffleSplit(100, test_size=0.2, random_state=0)],
)
def test_many_splits_give_the_standard_error_of_a_mean_over_rows(cv):
    model = LassoCV(alphas=[0.01], cv=cv).fit(X, Y)
    over_rows = np.std((Y - model.predict(X)) ** 2) / np.sqrt(len(Y))
    assert model.curve_.standard_error[0] == pytest.approx(over_rows, rel=0.25)


class ByColumn:
    def split(self, X, y=None, groups=None):
        column = X["bmi"] if hasattr(X, "columns") else np.ravel(X @ np.eye(10)[2])
        order = np.argsort(np.asarray(column), kind="stable")
        return [(np.setdiff1d(order, part), part) for part in np.array_split(order, 3)]

    def get_n_splits(self, *_, **__):
        return 3


def bootstrap():
    rng, rows = np.random.default_rng(0), np.arange(len(Y))
    draws = [rng.choice(rows, len(rows)) for _ in range(3)]
    return [
        (rows[:300], rows[300:]),
        (draws[0], np.setdiff1d(rows, draws[0])),
        (rows[100:], rows[:100]),
        (draws[1], draws[2]),
    ]


@pytest.mark.parametrize("storage", [np.array, sparse.csc_array])
@pytest.mark.parametrize("cv", [ByColumn(), bootstrap(), bootstrap()[1:]])
def test_splitters_that_read_x_or_repeat_rows(cv, storage, route):
    ours = LassoCV(cv=cv, **GRID).fit(storage(X), Y, sample_weight=WEIGHTS)
    theirs = linear_model.LassoCV(cv=cv, **GRID).fit(X, Y, sample_weight=WEIGHTS)
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-6)


@pytest.mark.parametrize("name", TUNED)
def test_routed_groups_pass_over_a_splitter_that_ignores_them(name):
    options = {"cv": GroupKFold(2), "error_score": "raise"}
    plain = cross_validate(TUNED[name](KFold(3)), X, Y, groups=GROUPS, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(TUNED[name](KFold(3)), X, Y, params={"groups": GROUPS}, **options)
        assert TUNED[name](GroupKFold(3)).get_metadata_routing().consumes("fit", ["groups"])
    assert_allclose(routed["test_score"], plain["test_score"])


def reads_the_estimator(estimator, X, y):
    return estimator.score(X, y) - 1e-5 * np.abs(estimator.coef_).sum() + X["bmi"].max()


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("y", [Y, TWO], ids=["one", "two"])
@pytest.mark.parametrize("cv", [4, ByColumn(), bootstrap()], ids=["four", "column", "bootstrap"])
@pytest.mark.parametrize(
    "scoring", [reads_the_estimator, make_scorer(lambda y, fitted: -np.abs(y - fitted).max())]
)
def test_ridge_scorers_on_folds(scoring, cv, y, weights):
    frame = load_diabetes(as_frame=True).data
    ours, theirs = (
        m.RidgeCV(ALPHAS, cv=cv, scoring=scoring).fit(frame, y, sample_weight=weights)
        for m in (shrinkage, linear_model)
    )
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-8)


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("alphas", [[0.1, 1, 10], [10, 1, 0.1], [1, 10, 0.1]])
def test_of_tied_alphas_the_first_is_taken(alphas, cv):
    assert RidgeCV(alphas, cv=cv, scoring=lambda *_: 0.0).fit(X, Y).alpha_ == alphas[0]


@pytest.mark.parametrize("y", [Y, TWO], ids=["one", "two"])
def test_best_score_is_the_mean_r2_over_folds(y):
    splits = list(GroupKFold(10).split(X, y, GROUPS))
    expected = linear_model.RidgeCV([0.1], cv=splits).fit(X, y).best_score_
    assert RidgeCV([0.1]).fit(X, y, groups=GROUPS).best_score_ == pytest.approx(expected)
    apart = RidgeCV([0.1], cv=splits, alpha_per_target=True).fit(X, y).best_score_
    assert np.mean(apart) == pytest.approx(expected)


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_a_fold_without_weight_has_no_say(scoring):
    weights = np.repeat([0.0, 1.0], [100, 300])
    ours = RidgeCV([0.1], cv=4, scoring=scoring).fit(X[:400], Y[:400], sample_weight=weights)
    theirs = linear_model.RidgeCV([0.1], cv=3).fit(X[100:400], Y[100:400])
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize("name", TUNED)
@pytest.mark.parametrize("key", [Y, -Y, Y + 10 * np.sin(np.arange(len(Y)))])
def test_unshuffled_folds_on_sorted_rows_warn(name, key):
    order = np.argsort(key)
    with pytest.warns(ShrinkageWarning, match="in order of y"):
        TUNED[name](5).fit(X[order], pd.Series(Y[order]))


def test_other_folds_and_other_orders_do_not_warn():
    order = np.argsort(Y)
    with warnings.catch_warnings(action="error"):
        LassoCV().fit(X, Y)
        RidgeCV().fit(X[order], Y[order])
        for cv in (KFold(shuffle=True, random_state=0), TimeSeriesSplit()):
            LassoCV(cv=cv).fit(X[order], Y[order])
