"""Every estimator, on each route and kind of storage, ignores what should not matter."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit
from sklearn.utils.validation import has_fit_parameter

import shrinkage as s

GRID = {"alphas": 12, "eps": 0.02}
MODELS = [
    s.LinearRegression(),
    s.Ridge(3.0),
    s.Lasso(0.05),
    s.ElasticNet(0.05),
    s.RidgeCV(alphas=[0.1, 3.0, 100.0]),
    s.LassoCV(**GRID),
    s.ElasticNetCV(l1_ratio=[0.3, 0.9], **GRID),
    s.StepwiseRegression(criterion="cv"),
    s.BestSubsetRegression(criterion="cv"),
    s.Lars(n_nonzero_coefs=4),
    s.LassoLars(0.05),
    s.LassoLarsIC(),
    s.PLSRegression("cv"),
    s.PCRegression(),
    s.RelaxedLassoCV(**GRID),
    s.AdaptiveLassoCV(**GRID),
    s.MCPRegression(0.05),
    s.MCPRegressionCV(**GRID),
    s.SCADRegression(0.05),
    s.SCADRegressionCV(**GRID),
    s.GroupLasso(0.05),
    s.GroupLassoCV(**GRID),
    s.MultiTaskLasso(0.05),
    s.MultiTaskLassoCV(**GRID),
    s.BridgeRegression(1.5, 0.05),
    s.LarsCV(),
    s.LassoLarsCV(),
    s.MultiTaskElasticNet(0.05),
    s.MultiTaskElasticNetCV(**GRID),
    s.GeneralizedLinearModel("poisson", 0.05),
    s.GeneralizedLinearModelCV("gamma", **GRID),
    s.PoissonRegressor(alpha=0.1),
    s.GammaRegressor(alpha=0.1),
    s.TweedieRegressor(power=1.5, alpha=0.1),
    s.LogisticRegression(),
    s.LogisticRegressionCV(Cs=[0.1, 1.0], scoring="neg_log_loss"),
]
STORAGE = [sparse.csr_array, sparse.csc_matrix, np.asfortranarray, pd.DataFrame]
ROWS, COLUMNS = 45, 8


def test_every_estimator_is_covered():
    exported = {name for name in dir(s) if hasattr(getattr(s, name), "get_params")}
    # The table estimators take raw frames, and have their own tests.
    assert exported - {"TableRegressor", "TableClassifier"} == {
        type(model).__name__ for model in MODELS
    }


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), standardize=st.booleans(), fit_intercept=st.booleans())
def test_the_fit_depends_only_on_the_problem(model, route, seed, standardize, fit_intercept):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(ROWS, COLUMNS)) + rng.normal(size=(ROWS, 1)) + 1) * (
        rng.random((ROWS, COLUMNS)) < 0.7
    )
    y = X[:, :3] @ [2.0, -1.0, 0.5] + rng.normal(size=ROWS)
    if "MultiTask" in type(model).__name__:
        y = np.column_stack([y, X[:, 2] + rng.normal(size=ROWS)])
    has_link = any(
        word in type(model).__name__ for word in ("Generalized", "Regressor", "Logistic")
    )
    if is_classifier(model):
        y = y + 2 * rng.normal(size=ROWS) > np.median(y)
    elif has_link:
        y = np.exp(y / 4)
    weighted = has_fit_parameter(model, "sample_weight")
    weights = rng.integers(0, 4, ROWS) if weighted else np.ones(ROWS, dtype=int)
    all_rows, all_columns = np.arange(ROWS), np.arange(COLUMNS)

    def linear(fitted, data):
        if is_classifier(fitted):
            return fitted.decision_function(data)
        return np.log(fitted.predict(data)) if has_link else fitted.predict(data)

    def fit(rows=all_rows, columns=all_columns, store=np.asarray, units=1.0, weights=weights):
        options = {
            "standardize": standardize,
            "fit_intercept": fit_intercept,
            "cv": PredefinedSplit(rows % 3),
            "column_groups": columns // 2 if "Group" in type(model).__name__ else None,
        }
        known = {name: options[name] for name in options.keys() & model.get_params().keys()}
        extra = {"sample_weight": weights[rows]} if weighted else {}
        data = (X * units)[:, columns]
        fitted = clone(model).set_params(**known).fit(store(data[rows]), y[rows], **extra)
        return fitted, linear(fitted, store(data))

    fitted, expected = fit()
    variants = {
        "row order": {"rows": rng.permutation(ROWS)},
        "column order": {"columns": rng.permutation(COLUMNS)},
        "rows without weight": {"rows": np.flatnonzero(weights)},
        "repeated rows": {"rows": np.repeat(all_rows, weights), "weights": np.ones(ROWS)},
        **{store.__name__: {"store": store} for store in STORAGE},
    }
    if standardize or "standardize" not in model.get_params():
        variants["units"] = {"units": 10 ** rng.uniform(-6, 6, COLUMNS)}
    # Group solvers and Newton's method stop at a gap of 1e-9, which pins fitted values to about
    # its square root.
    tolerance = 2e-4 if has_link or isinstance(model, s.GroupLasso | s.GroupLassoCV) else 1e-8
    for name, change in variants.items():
        assert_allclose(fit(**change)[1], expected, atol=tolerance, rtol=0, err_msg=name)
    assert_allclose(np.squeeze(X @ fitted.coef_.T + fitted.intercept_), expected, atol=1e-12)
    for restored in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted)):
        assert_array_equal(restored.predict(X), fitted.predict(X))
