"""The relaxed and adaptive lasso, against glmnet and against their stages run one by one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from shrinkage import (
    AdaptiveLassoCV,
    ElasticNet,
    InputError,
    Lasso,
    LassoCV,
    LinearRegression,
    RelaxedLassoCV,
    convert_penalty,
)
from tests.oracles import dense, optimality_error
from tests.shared import reference
from tests.solvers.problems import HARD, hard, simulated


@pytest.mark.parametrize("data", ["hitters", "prostate"])
@pytest.mark.parametrize("gamma", [0.0, 0.5, 1.0])
def test_glmnet(data, gamma, route):
    answers, X, y = reference(f"glmnet_relaxed_{data}")
    for case in answers["cases"].values():
        l1_ratio = convert_penalty(1.0, case["mixing"], source="glmnet", y_scale=y.std())[1]
        model = RelaxedLassoCV(
            gammas=gamma, l1_ratio=l1_ratio, alphas=case["equivalent_alpha"], standardize=True
        )
        path, expected = model.fit(X, y).path_, case[f"gamma_{gamma:g}" if gamma else "refit"]
        assert_allclose(path.coefs, expected["coef"], atol=3e-7 * np.abs(expected["coef"]).max())
        assert_allclose(path.intercepts, expected["intercept"], atol=1e-6 * y.std())
        assert_allclose(path.rss, ((y[:, None] - path.predict(X)) ** 2).sum(axis=0))


@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
def test_relaxed_errors_are_those_of_refits(l1_ratio, route):
    X, y = simulated(24, 30)
    X[:, 5], weights = X[:, 0], np.random.default_rng(0).uniform(0.5, 2, 24)
    gammas = [0.0, 0.3, 1.0]
    model = RelaxedLassoCV(gammas=gammas, l1_ratio=l1_ratio, alphas=[1, 0.2, 0.02], cv=3)
    model.fit(X, y, weights)
    for fold, (train, test) in enumerate(KFold(3).split(X)):
        for step, alpha in enumerate(model.alphas_):
            first = ElasticNet(alpha, l1_ratio=l1_ratio).fit(X[train], y[train], weights[train])
            kept = X[:, first.coef_ != 0]
            refit = LinearRegression().fit(kept[train], y[train], weights[train])
            for gamma, curve in zip(gammas, model.curves_, strict=True):
                blend = gamma * first.predict(X[test]) + (1 - gamma) * refit.predict(kept[test])
                error = np.average((y[test] - blend) ** 2, weights=weights[test])
                assert_allclose(curve.by_fold[step, fold], error, rtol=1e-7)
    assert model.curve_.mean.min() == min(curve.mean.min() for curve in model.curves_)


def test_relaxed_complexity_and_rule():
    X, y = simulated(80, 20)
    best, simple = (RelaxedLassoCV(rule=rule).fit(X, y) for rule in ("min", "1se"))
    assert simple.alpha_ >= best.alpha_
    assert_allclose(best.path_.df, best.path_.n_nonzero)
    assert_allclose(RelaxedLassoCV(gammas=1).fit(X, y).coef_, LassoCV().fit(X, y).coef_)


@pytest.mark.parametrize("power", [1.0, 2.0])
def test_adaptive_factors_come_from_each_training_set(power, route):
    X, y = simulated(60, 10)
    options = {"standardize": True}
    model = AdaptiveLassoCV(first_fit="ols", power=power, alphas=[0.1, 0.01], cv=3, **options)
    model.fit(X, y)
    for fold, (train, test) in enumerate(KFold(3).split(X)):
        first = LinearRegression().fit(X[train], y[train]).coef_ * X[train].std(axis=0)
        for step, alpha in enumerate(model.alphas_):
            fit = Lasso(alpha, penalty_factor=np.abs(first) ** -power, **options)
            error = np.mean((y[test] - fit.fit(X[train], y[train]).predict(X[test])) ** 2)
            assert_allclose(model.mse_path_[step, fold], error)


@pytest.mark.parametrize("first_fit", ["lasso", "ridge", "ols"])
def test_adaptive_is_optimal_and_finds_no_signal_in_noise(first_fit, route):
    X, y = simulated(60, 200, 0.0)
    noise, forced = np.random.default_rng(5).normal(size=60), np.arange(200.0) != 9
    model = AdaptiveLassoCV(first_fit=first_fit, penalty_factor=forced, alphas=30)
    assert model.fit(X, noise).curve_.mean.min() > 0.8 * noise.var()
    factors = model.fit(X, y).penalty_factor_
    assert factors[9] == 0
    fit = model.coef_, model.intercept_, model.alpha_
    assert optimality_error(X, y, *fit, penalty_factor=factors) <= 1e-9


@pytest.mark.parametrize("name", [name for name in HARD if name != "two rows"])
def test_hard_inputs(name, route):
    X, y = hard(name)
    relaxed = RelaxedLassoCV(gammas=0, alphas=20).fit(X, y)
    kept = dense(X)[:, relaxed.coef_ != 0]
    assert_allclose(relaxed.predict(X), LinearRegression().fit(kept, y).predict(kept), atol=1e-6)
    adaptive = AdaptiveLassoCV(alphas=20).fit(X, y)
    assert adaptive.solution_.gaps[0] <= 1e-9
    assert adaptive.curve_.mean.min() <= 1.2 * LassoCV(alphas=20).fit(X, y).curve_.mean.min()


@pytest.mark.parametrize(
    "model",
    [
        RelaxedLassoCV(gammas=[0.5, 2]),
        RelaxedLassoCV(gammas=[]),
        AdaptiveLassoCV(power=-1),
        AdaptiveLassoCV(first_fit="lars"),
    ],
)
def test_bad_arguments_are_named(model):
    with pytest.raises(InputError, match=r"^(gammas|power|first_fit) is"):
        model.fit(*simulated(20, 4))
