import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shrinkage
from shrinkage import Lasso, Ridge, selection_stability
from shrinkage.analysis.stability import halves


def with_a_proxy(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=["cause", "proxy", "strong", "noise\x1b"])
    X["proxy"] = X["cause"] + 0.05 * rng.normal(size=n)
    return X, X["cause"] + 2 * X["strong"] + rng.normal(size=n)


@given(st.integers(2, 30), st.integers(2, 60), st.integers(0, 9))
def test_halves_use_every_unit_equally(n_units, count, seed):
    masks = np.array(halves(n_units, count, seed))
    assert (masks.mean(axis=0) == 0.5).all()
    assert set(masks.sum(axis=1)) <= {n_units // 2, (n_units + 1) // 2}
    assert n_units > 16 or len(np.unique(masks, axis=0)) == len(masks)


def test_selections_are_those_of_refits_to_whole_groups():
    (X, y), groups = with_a_proxy(), np.arange(200) % 25
    result = selection_stability(Lasso(0.05), X, y, groups=groups, subsamples=6)
    refits = [Lasso(0.05).fit(X[half[groups]], y[half[groups]]) for half in halves(25, 6, 0)]
    np.testing.assert_array_equal(result.selections, [fit.coef_ != 0 for fit in refits])


def test_a_proxy_is_named(route):
    X, y = with_a_proxy()
    result = selection_stability(Lasso(0.3), X, y)
    (pair,) = result.stand_ins
    assert {pair.name, pair.other} == {"cause", "proxy"}
    assert pair.correlation == pytest.approx(X["cause"].corr(X["proxy"]))
    assert pair.either == 1
    assert max(pair.frequency, pair.other_frequency) < 1
    assert result.frequencies[2] == 1
    assert result.frequencies[3] < 0.2
    assert pair.sentence in repr(result)


def test_the_user_is_told_when_the_cause_may_have_been_dropped():
    X, y = with_a_proxy()
    X["cause"] += 0.3 * X["noise\x1b"]  # Measured badly, it loses to its proxy.
    result = selection_stability(shrinkage.StepwiseRegression("forward", size=2), X, y)
    assert "keeps proxy and drops cause" in result.sentences[0]
    assert "proxy may be only a proxy" in result.sentences[0]


def test_ridge_keeps_everything_and_names_stay_text():
    result = selection_stability(Ridge(), *with_a_proxy(), subsamples=4)
    assert (result.frequencies == 1).all()
    assert not result.stand_ins
    assert "noise\\x1b" in repr(result)


@pytest.mark.parametrize(
    "name",
    [
        *("LinearRegression", "RidgeCV", "ElasticNet", "LassoCV", "StepwiseRegression", "Lars"),
        *("BestSubsetRegression", "LassoLars", "LassoLarsIC", "PLSRegression", "PCRegression"),
        *("RelaxedLassoCV", "AdaptiveLassoCV", "GroupLasso", "GroupLassoCV", "BridgeRegression"),
    ],
)
def test_every_analysis_takes_every_estimator(name):
    (X, y), estimator, groups = with_a_proxy(), getattr(shrinkage, name)(), np.arange(200) % 50
    stability = selection_stability(estimator, X, y, groups=groups, subsamples=2)
    assert stability.frequencies[2] == 1
    inference = shrinkage.split_inference(estimator, X, y, groups=groups)
    assert inference.p_values[inference.names.index("strong")] < 1e-4
    assert shrinkage.bias_variance(estimator, X, y, repeats=2).variance.min() > 0
    assert shrinkage.learning_curve(estimator, X, y, shares=[1], folds=2).held_out < y.var()
    assert not hasattr(estimator, "coef_")
