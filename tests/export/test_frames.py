"""Results on arrays as frames, the penalised estimators' summary, and how a path prints."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import r2_score

import shrinkage

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 4)), columns=["a", "b", "alpha", "<d>"])
Y = 2 * X["a"] - X["b"] + RNG.normal(size=120)
PUBLIC = [getattr(shrinkage, name) for name in shrinkage.__all__]
ESTIMATORS = [
    item
    for item in PUBLIC
    if isinstance(item, type) and issubclass(item, BaseEstimator) and hasattr(item, "sparse_coef_")
]


def test_a_summary_has_statsmodels_figures():
    frame = shrinkage.LinearRegression().fit(X, Y).summary().to_frame()
    peer = sm.OLS(Y, sm.add_constant(X)).fit()
    assert frame["name"].tolist() == ["(Intercept)", *X]
    expected = np.column_stack([peer.params, peer.bse, peer.tvalues, peer.pvalues, peer.conf_int()])
    titles = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
    assert_allclose(frame[titles], expected, rtol=1e-8)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_has_a_summary_of_its_own_coefficients(estimator):
    model = estimator()
    model.fit(X, Y > 0 if is_classifier(model) else np.exp(Y / 4))
    summary = pickle.loads(pickle.dumps(model)).summary()
    estimates = summary.to_frame().set_index("name")["estimate"]
    assert_allclose(estimates.reindex(X.columns, fill_value=0), np.ravel(model.coef_), atol=1e-8)
    assert_allclose(estimates.iloc[0], model.intercept_, atol=1e-8)
    assert "estimate" in repr(summary)
    assert "<d>" not in summary._repr_html_()


def test_a_penalised_summary_names_the_classes_and_has_no_tests():
    classes = np.array(["low", "mid", "top"])[np.digitize(Y, [-1, 1])]
    model = shrinkage.LogisticRegression().fit(X, classes)
    frame = model.summary().to_frame().set_index("name")
    assert list(frame) == ["estimate"]
    assert frame.loc["b [top]", "estimate"] == model.coef_[2, 1]


@pytest.mark.parametrize(
    "name", ["LassoCV", "RidgeCV", "ElasticNetCV", "GroupLassoCV", "LassoLarsCV"]
)
def test_alpha_1se_is_what_that_rule_chooses(name):
    model = getattr(shrinkage, name)().fit(X, Y)
    assert model.alpha_1se_ == clone(model).set_params(rule="1se").fit(X, Y).alpha_ > model.alpha_


def test_a_path_as_a_frame_and_in_print():
    path = shrinkage.fit_path(X, Y, alphas=[3.0, 0.5, 0.01])
    frame = path.to_frame()
    assert frame["alpha"].tolist() == [3.0, 0.5, 0.01]
    assert_allclose(frame.iloc[:, -4:], path.coefs)
    r2 = [r2_score(Y, column) for column in path.predict(X).T]
    assert_allclose(frame["explained"], r2, atol=1e-12)
    lines = [line.split() for line in repr(path).splitlines()[1:]]
    assert lines[0] == ["Df", "%Dev", "alpha"]
    assert lines[2] == ["1", "2", f"{100 * r2[1]:.2f}", "0.5"]


def test_a_path_of_classes_has_a_coefficient_for_each():
    path = shrinkage.fit_path(X, np.digitize(Y, [-1, 1]), family="multinomial", alphas=[0.1, 0.01])
    assert_allclose(path.to_frame()["b [2]"], path.coefs[:, 1, 2])


def test_steps_and_subsets():
    model = shrinkage.StepwiseRegression("forward", criterion="bic").fit(X, Y)
    steps = model.steps_.to_frame()
    assert steps[["action", "name"]].to_numpy().tolist() == [["add", "a"], ["add", "b"]]
    assert_allclose(model.path_.to_frame()["bic"][1:], steps["statistic"])


def test_analyses():
    lasso = shrinkage.Lasso(0.3)
    split = shrinkage.split_inference(lasso, X, Y)
    assert_allclose(split.to_frame()[["lower", "upper"]], split.intervals)
    stability = shrinkage.selection_stability(lasso, X, Y).to_frame().set_index("name")
    assert stability.loc["a"].tolist() == [1.0, True]
    curve = shrinkage.learning_curve(lasso, X, Y)
    assert_allclose(curve.to_frame()["held_out"], curve.held_out)
    parts = shrinkage.bias_variance(lasso, X, Y)
    assert_allclose(parts.to_frame()["variance"], parts.variance)
    leverage = shrinkage.LinearRegression().fit(X, Y).diagnostics().to_frame()["leverage"]
    assert leverage.sum() == pytest.approx(5)
