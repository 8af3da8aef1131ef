"""What all the penalised estimators have in common."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import shrinkage
from tests.solvers.problems import simulated

TUNED = [
    shrinkage.RelaxedLassoCV(alphas=10),
    shrinkage.AdaptiveLassoCV(alphas=10),
    shrinkage.GroupLassoCV(alphas=10),
    shrinkage.MultiTaskLassoCV(alphas=10),
]
MODELS = [*TUNED, shrinkage.GroupLasso(), shrinkage.MultiTaskLasso(), shrinkage.BridgeRegression()]


def fitted(model, X, y):
    """With real groups, and two targets, where the model takes them."""
    model = clone(model)
    if "groups" in model.get_params():
        model.set_params(groups=2)
    return model.fit(X, np.column_stack([y, y]) if "Multi" in type(model).__name__ else y)


@parametrize_with_checks(MODELS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_constant_target_or_columns(model, route):
    X, y = simulated(30, 4)
    for data in ((X, np.full(30, 0.1)), (np.ones_like(X), y)):
        fit = fitted(model, *data)
        assert not fit.coef_.any()
        assert_allclose(fit.intercept_, data[1].mean())
        assert fit.solution_.df[0] == 0


@pytest.mark.parametrize("model", MODELS)
def test_a_pickle_holds_no_rows(model, route):
    X, y = simulated(4000, 4)
    fit = fitted(model, X, y)
    saved = pickle.dumps(fit)
    assert len(saved) < y.nbytes / 2
    assert_allclose(pickle.loads(saved).predict(X), fit.predict(X))


@pytest.mark.parametrize("model", TUNED)
def test_weak_effects_beside_a_huge_one(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6))
    y = X[:, :4] @ [1000, 0.5, -0.5, 0.5] + 0.1 * rng.normal(size=100)
    assert fitted(model, X, y).curve_.mean.min() < 0.015
