import json
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse, stats
from statsmodels.stats.multitest import multipletests
from threadpoolctl import threadpool_limits

from shrinkage import (
    InputError,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    SeparationError,
    ShrinkageWarning,
    StepwiseRegression,
    split_inference,
)


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, BLAS's threads slow thousands of tiny fits tenfold."""
    with threadpool_limits(1):
        yield


def split_of(n_units, seed=0):
    return np.random.default_rng(seed).permutation(n_units) < n_units // 2


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_equals_hc3_on_the_testing_rows(route, storage):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(120, 8)), rng.uniform(0.5, 2, 120)
    y = X[:, 1] - X[:, 4] + rng.normal(size=120)
    result = split_inference(Lasso(0.1), storage(X), y, sample_weight=weights)
    test = split_of(120)
    chosen = np.flatnonzero(Lasso(0.1).fit(X[~test], y[~test], weights[~test]).coef_)
    other = sm.WLS(y[test], sm.add_constant(X[test][:, chosen]), weights[test]).fit(cov_type="HC3")
    np.testing.assert_array_equal(result.columns, chosen)
    np.testing.assert_allclose(result.estimates, other.params)
    np.testing.assert_allclose(result.std_errors, other.bse)
    holm = multipletests(result.p_values[1:], method="holm")[1]
    np.testing.assert_allclose(result.adjusted_p_values[1:], holm)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize("intercept", [True, False])
def test_clustered_errors_equal_deleting_each_group(route, intercept):
    rng = np.random.default_rng(1)
    groups = rng.integers(24, size=300)
    X, y = rng.normal(size=(300, 3)) + 5, rng.normal(size=300)
    result = split_inference(LinearRegression(fit_intercept=intercept), X, y, groups=groups)
    test, design = split_of(24)[groups], sm.add_constant(X) if intercept else X

    def fit(rows):
        return np.linalg.lstsq(design[rows], y[rows])[0]

    moves = [fit(test & (groups != group)) - fit(test) for group in set(groups[test])]
    np.testing.assert_allclose(result.estimates, fit(test))
    np.testing.assert_allclose(result.std_errors, np.linalg.norm(moves, axis=0))


def test_groups_of_one_are_rows():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    rows, groups = (split_inference(Ridge(), X, y, groups=g) for g in (None, np.arange(60)))
    np.testing.assert_allclose(rows.intervals, groups.intervals)


def test_pure_noise_gives_few_false_findings_where_the_usual_test_gives_many():
    rng, split, usual, any_found = np.random.default_rng(0), [], [], []
    for _ in range(250):
        X, y = rng.normal(size=(160, 30)), rng.normal(size=160)
        selector = StepwiseRegression("forward", size=4)
        result = split_inference(selector, X, y)
        split += list(result.p_values[1:])
        any_found.append(result.adjusted_p_values[1:].min() < 0.05)
        kept = selector.fit(X, y).support_
        usual += list(LinearRegression().fit(X[:, kept], y).summary().p_values[1:])
    assert 0.02 < np.mean(np.less(split, 0.05)) < 0.065
    assert np.mean(any_found) < 0.075
    assert np.mean(np.less(usual, 0.05)) > 0.25


def test_intervals_cover_the_best_linear_predictor_of_a_wrong_model():
    rng, covered = np.random.default_rng(0), []
    covariance = 0.6 ** np.abs(np.subtract.outer(range(12), range(12)))
    truth = np.array([1, 0, 0.3, 0, 0.15, 0, -0.2, 0, 0, 0.1, 0, 0])
    for _ in range(250):
        X = rng.multivariate_normal(np.zeros(12), covariance, 240)
        y = X @ truth + X[:, 1] ** 2 / 2 + rng.normal(size=240) * np.abs(X[:, 0])
        result = split_inference(Lasso(0.1), X, y, level=0.9)
        kept, (low, high) = result.columns, result.intervals[1:].T
        target = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept] @ truth)
        covered += list((low < target) & (target < high))
    assert 0.875 < np.mean(covered) < 0.935


def test_groups_keep_the_false_positive_rate_when_rows_are_near_copies():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 6)
    p_values = {True: [], False: []}
    for _ in range(120):
        X = rng.normal(size=(80, 10))[groups] + 0.3 * rng.normal(size=(480, 10))
        y = rng.normal(size=80)[groups] + 0.3 * rng.normal(size=480)
        for grouped, found in p_values.items():
            result = split_inference(Lasso(0.1), X, y, groups=groups if grouped else None)
            found += list(result.p_values[1:])
    assert 0.005 < np.mean(np.less(p_values[True], 0.05)) < 0.065
    assert np.mean(np.less(p_values[False], 0.05)) > 0.25


def test_an_effect_that_rests_on_three_rows_has_two_degrees_of_freedom():
    X, y = np.zeros((2000, 1)), np.random.default_rng(0).normal(size=2000)
    test = split_of(2000)
    X[np.flatnonzero(test)[:3]] = X[np.flatnonzero(~test)[:3]] = 1
    result = split_inference(LinearRegression(), X, y)
    margin = np.diff(result.intervals[1])[0] / 2
    assert margin / result.std_errors[1] == pytest.approx(stats.t.ppf(0.975, 2), rel=0.03)


def test_an_effect_that_rests_on_one_group_has_no_error():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 5)
    rare = np.isin(groups, [split_of(20).argmax(), split_of(20).argmin()])
    X = np.column_stack([rare, rng.normal(size=100)])
    result = split_inference(Ridge(), X, rng.normal(size=100), groups=groups)
    assert np.isnan(result.p_values).tolist() == [False, True, False]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["terms"][1]["lower"] is None


def test_no_chosen_column_is_a_result():
    rng = np.random.default_rng(0)
    result = split_inference(Lasso(100), rng.normal(size=(40, 3)), rng.normal(size=40))
    assert result.names == ("(Intercept)",)
    assert "No column was chosen" in repr(result)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (Ridge(), {}, "too few to test"),
        ("lasso", {}, "estimator is 'lasso'"),
        (Lasso(), {"test_size": 1}, "test_size is 1"),
        (Lasso(), {"level": 95}, "level is 95"),
        (Lasso(), {"groups": [1, 2]}, "groups has shape"),
        (LassoCV(cv=[([0], [1])]), {}, "cv lists rows"),
    ],
)
def test_bad_input_is_named(estimator, options, message):
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match=message):
        split_inference(estimator, rng.normal(size=(30, 20)), rng.normal(size=30), **options)


def test_a_rare_level_that_separates_is_not_tested_and_any_other_column_is_refused():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), np.arange(400) < 8])
    y = (X[:, 0] + rng.logistic(size=400) > 0) | (X[:, 1] == 1)
    with pytest.warns(ShrinkageWarning, match="Not tested.*column 1"):
        assert split_inference(LogisticRegression(), X, y).names == ("(Intercept)", "x0")
    assert split_inference(LogisticRegression(), X, y, splits=4).findings() == ["x0"]
    with pytest.raises(SeparationError, match="Inference refits without a penalty"):
        split_inference(LogisticRegression(), X, X[:, 0] > 0)
