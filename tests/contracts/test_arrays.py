"""Relatives of the hard inputs, and what scripts and notebooks do with an estimator."""

import copy
import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate

import shrinkage as s
from tests.oracles import exact_fit


def sample(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 6))
    return X, X.sum(axis=1) + rng.normal(size=80)


def powers(degree=10):
    rng = np.random.default_rng(0)
    t = 10 * rng.random(100)
    return t[:, None] ** np.arange(1, degree + 1), np.sin(t) + 0.01 * rng.normal(size=100)


@pytest.mark.parametrize("size", [1e8, 1e10, 1e16])
def test_unscaled_pls_finds_small_columns_beside_huge_collinear_ones(size, route):
    for seed in range(10):
        Z, y = sample(seed)
        X = np.column_stack([size * Z[:, [0, 1, 2, 0]], size * (Z[:, 0] + Z[:, 1]), Z[:, 3:]])
        slopes, intercept = exact_fit(Z, y)
        fitted = s.PLSRegression(8, scale=False).fit(X, y).predict(X, copy=True)
        assert_allclose(fitted, Z @ slopes + intercept, atol=1e-6)


@pytest.mark.filterwarnings("ignore::shrinkage.ConvergenceWarning")
def test_lasso_lars_keeps_a_column_that_the_others_nearly_explain(route):
    X, y = powers()
    model = s.LassoLars(1e-6).fit(X, y)

    def objective(slopes, intercept):
        return np.mean((y - X @ slopes - intercept) ** 2) / 2 + 1e-6 * np.abs(slopes).sum()

    # Least squares is a candidate, and beats every fit that passes over the column.
    for fit in (model.solution_, model.path_.at(1e-6)):
        assert objective(fit.coefs[0], fit.intercepts[0]) < objective(*exact_fit(X, y)) + 1e-8
    assert model.path_.gaps.max() > 0


@pytest.mark.filterwarnings("ignore::shrinkage.ConvergenceWarning")
def test_lars_ends_at_least_squares_on_raw_powers(route):
    X, y = powers()
    slopes, intercept = exact_fit(X, y)
    assert_allclose(s.Lars().fit(X, y).predict(X), X @ slopes + intercept, atol=1e-6)


@pytest.mark.parametrize("q", [1.5, 3])
def test_bridge_on_raw_powers_is_a_fixed_point_of_newtons_method(q):
    X, y = powers()
    model = s.BridgeRegression(q, 0.05).fit(X, y)
    with mpmath.workdps(60):
        table = np.vectorize(mpmath.mpf, otypes=[object])(np.column_stack([X, y]))
        table -= table.sum(axis=0) / len(y)
        x, b = table[:, :-1], np.array([mpmath.mpf(value) for value in model.coef_])
        curvature = 0.05 * np.abs(b) ** (q - 2)
        gradient = x.T @ (table[:, -1] - x @ b) / len(y) - curvature * b
        hessian = x.T @ x / len(y) + np.diag((q - 1) * curvature)
        step = mpmath.lu_solve(hessian.tolist(), gradient.tolist())
        assert np.abs(x @ np.array(list(step))).max() < 1e-6


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("rule", ["min", "1se"])
@pytest.mark.parametrize("kind", [s.LassoCV, s.RidgeCV, s.PCRegression])
def test_tuning_does_not_depend_on_the_units_of_y(kind, rule, unit):
    X, y = sample()
    assert_allclose(kind(rule=rule).fit(X, y * unit).coef_ / unit, kind(rule=rule).fit(X, y).coef_)


@pytest.mark.parametrize("kind", [s.LassoCV, s.RidgeCV, s.LinearRegression, s.PLSRegression])
def test_a_notebook_shows_a_model_that_has_lost_its_rows(kind):
    X, y = sample()
    model = kind().fit(X, y)
    assert kind.__name__ in pickle.loads(pickle.dumps(model))._repr_html_()
    X *= 2
    assert kind.__name__ in model._repr_html_()


def test_a_deep_copy_can_still_solve():
    model = s.LassoCV().fit(*sample())
    assert_allclose(copy.deepcopy(model).path_.coefs, model.path_.coefs)


@pytest.mark.parametrize(
    "fit",
    [s.fit_path, s.best_subsets, s.GroupLasso().fit_path, lambda *data: s.fit_path(*data).at(0.1)],
)
def test_a_path_refuses_reordered_columns_and_missing_values(fit):
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    path = fit(frame, y)
    assert_allclose(path.predict(frame), X @ path.coefs.T + path.intercepts)
    with pytest.raises(s.InputError, match="'f' where the fit had 'a'"):
        path.predict(frame.iloc[:, ::-1])
    X[3] = np.nan
    with pytest.raises(s.InputError, match="NaN or infinity in row 3"):
        path.predict(X)


@pytest.mark.parametrize(
    "model",
    [s.LassoCV(), s.RidgeCV(), s.PCRegression(), s.StepwiseRegression(criterion="cv")],
    ids=lambda model: type(model).__name__,
)
def test_routed_groups_reach_the_inner_folds(model):
    (X, y), groups = sample(), np.arange(80) % 16
    model = clone(model).set_params(cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        outer = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    train, _ = next(GroupKFold(2).split(X, y, groups))
    expected = model.fit(X[train], y[train], groups=groups[train])
    assert_allclose(outer["estimator"][0].curve_.mean, expected.curve_.mean)


def test_a_budget_on_the_lassos_knots():
    X, y = sample()
    fit = s.within_budget(s.LassoLars().fit(X, y).path_, 3.0)
    assert_allclose(np.abs(fit.coefs).sum(), 3.0)
    assert_allclose(fit.coefs[0], exact_fit(X, y, fit.alphas[0], signs=fit.coefs[0])[0])
    with pytest.raises(s.InputError, match="not a lasso or ridge path"):
        s.within_budget(s.Lars().fit(X, y).path_, 3.0)


@pytest.mark.parametrize("kind", [s.LinearRegression, s.LassoCV, s.RidgeCV, s.StepwiseRegression])
def test_values_too_small_to_square_are_refused(kind, route):
    X, y = sample()
    X[:, 2] = np.arange(80) % 2 - 0.5  # Its mean is exactly zero.
    for unit in 1e-155, 1e-170, 1e-300:
        with pytest.raises(s.InputError, match="column 2 has values too small"):
            kind().fit(X * [1, 1, unit, 1, 1, 1], y)
        with pytest.raises(s.InputError, match="y has values too small"):
            kind().fit(X, y * unit)


def test_values_that_can_just_be_squared_are_fitted(route):
    X, y = sample()
    assert_allclose(s.LinearRegression().fit(X * 1e-149, y).coef_ * 1e-149, exact_fit(X, y)[0])
