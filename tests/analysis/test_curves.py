import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from shrinkage import (
    ElasticNet,
    InputError,
    Lasso,
    LinearRegression,
    Ridge,
    StepwiseRegression,
    bias_variance,
    learning_curve,
)
from shrinkage.analysis.bias_variance import of_refits


def design(n=40, p=8, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(1, size=(n, p)) * rng.uniform(0.3, 3, p), rng.normal(size=p) / 3


@given(st.sampled_from([3, 15]), st.booleans(), st.booleans(), st.sampled_from([0.0, 0.1, 30.0]))
def test_closed_form_is_that_of_the_estimators_own_hat_matrix(p, intercept, standardize, alpha):
    (X, _), (new, _) = design(10, p), design(7, p, seed=1)
    ridge = Ridge(alpha, fit_intercept=intercept, standardize=standardize)

    def truth(x):
        return np.sin(x[:, 0]) + x[:, 1]

    result = bias_variance(ridge, X, truth=truth, noise_sd=2, values=[alpha], X_test=new)
    hat = clone(ridge).fit(X, np.eye(10)).predict(new)
    assert result.method == "closed form"
    assert result.variance[0] == pytest.approx(4 * np.sum(hat**2) / 7)
    assert result.bias_squared[0] == pytest.approx(np.mean((hat @ truth(X) - truth(new)) ** 2))


@pytest.mark.parametrize(
    ("estimator", "values"), [(Ridge(), [1, 30, 1000]), (LinearRegression(), [2, 8])]
)
def test_closed_form_and_simulation_agree(estimator, values):
    X, truth = design()
    exact, simulated = (
        bias_variance(estimator, X, truth=truth, noise_sd=1.5, values=values, **options)
        for options in ({}, {"simulate": True, "repeats": 600})
    )
    assert (exact.method, simulated.method) == ("closed form", "simulation")
    np.testing.assert_allclose(simulated.variance, exact.variance, rtol=0.15)
    np.testing.assert_allclose(simulated.bias_squared, exact.bias_squared, rtol=0.03, atol=0.005)


def test_least_squares_pays_the_noise_once_for_each_coefficient():
    X, truth = design()
    result = bias_variance(LinearRegression(), X, truth=truth, noise_sd=2)
    np.testing.assert_allclose(result.variance, 4 * (result.values + 1) / 40)
    assert result.bias_squared[-1] < 1e-20 < result.bias_squared[-2]


@pytest.mark.parametrize("estimator", [Lasso(), ElasticNet(), Ridge(), StepwiseRegression()])
def test_the_default_range_holds_the_trade_off(estimator):
    X = np.random.default_rng(0).normal(size=(40, 16))
    truth = np.append([1, -1, 0.8], np.zeros(13))
    result = bias_variance(estimator, X, truth=truth, noise_sd=1, repeats=15)
    assert 0 < result.total.argmin() < len(result.values) - 1
    assert result.variance[0] < result.variance[-1] or result.parameter == "size"
    assert result.bias_squared[0] > result.bias_squared[-1]
    assert "It is least at" in repr(result)


@pytest.mark.parametrize("estimator", [Lasso(), Ridge()])
def test_one_path_equals_separate_fits_on_any_storage(estimator):
    X, truth = design()
    options = {"truth": truth, "noise_sd": 1, "repeats": 3, "simulate": True}
    together = bias_variance(estimator, sparse.csr_array(X), values=[0.1, 0.5], **options)
    apart = bias_variance(estimator, X, values=[0.5], **options)
    assert together.total[1] == pytest.approx(apart.total[0], rel=1e-5)


def test_running_variance_equals_the_direct_one():
    draws = np.random.default_rng(0).normal(1e6, size=(9, 5, 2))
    np.testing.assert_allclose(of_refits(draws, None)[1], draws.var(axis=0, ddof=1).mean(axis=0))


def test_real_data_gives_only_the_variance_and_copies_of_rows_do_not_shrink_it():
    X, truth = design(300, 3)
    y = X @ truth + np.random.default_rng(5).normal(size=300)
    groups = np.repeat(np.arange(300), 3)
    result = bias_variance(Ridge(), X[groups], y[groups], values=[1], groups=groups, repeats=200)
    assert result.bias_squared is result.noise is result.total is None
    assert result.variance[0] == pytest.approx(4 / 300, rel=0.3)
    assert "cannot be told from noise" in repr(result)


def test_learning_curve_follows_the_theory_of_least_squares():
    rng, p = np.random.default_rng(0), 10
    X, y = rng.normal(size=(2000, p)), rng.normal(size=2000)
    curve = learning_curve(LinearRegression(), X, y, shares=[0.02, 0.05, 1], folds=40)
    n, noise = curve.sizes, y.var()
    np.testing.assert_allclose(curve.training, noise * (n - p - 1) / n, rtol=0.1)
    np.testing.assert_allclose(curve.held_out, noise * (1 + (p + 1) / (n - p - 2)), rtol=0.1)
    assert "1,950" in repr(curve)


def test_learning_curve_keeps_groups_apart():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    X, y = rng.normal(size=(30, 40))[groups], rng.normal(size=30)[groups]
    leaky, apart = (learning_curve(Ridge(), X, y, groups=g, shares=1) for g in (None, groups))
    assert leaky.held_out[0] < 0.01
    assert apart.held_out[0] > y.var()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either y"),
        ({"truth": np.ones(8)}, "noise_sd"),
        ({"truth": np.ones(3), "noise_sd": 1}, "truth has shape"),
        ({"y": np.ones(40), "parameter": "depth"}, "parameter is 'depth'"),
        ({"y": np.ones(40), "values": [-1]}, "values is"),
        ({"y": np.ones(40), "X_test": np.ones((3, 2))}, "X_test must"),
        ({"y": np.ones(40), "repeats": 1}, "repeats is 1"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        bias_variance(Ridge(), design()[0], **options)
