import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shrinkage
from shrinkage import InputError, fit_path

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 30)), columns=[f"c{j}" for j in range(30)])
y = X.to_numpy()[:, :12] @ np.linspace(2, 0.5, 12) + rng.normal(size=80)
TUNED = ["LassoCV", "ElasticNetCV", "RelaxedLassoCV", "AdaptiveLassoCV", "GroupLassoCV"]


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "Ridge", "RidgeCV", "GroupLasso", *TUNED])
def test_a_forced_column_has_a_penalty_factor_of_zero(name):
    factors = np.where(np.isin(np.arange(30), [20, 29]), 0.0, 1.0)
    forced = getattr(shrinkage, name)(force=["c29", 20]).fit(X, y)
    assert forced.coef_[[20, 29]].all()
    assert_allclose(forced.coef_, getattr(shrinkage, name)(penalty_factor=factors).fit(X, y).coef_)


@pytest.mark.parametrize("dfmax", [0, 1, 7, 30])
def test_a_capped_path_is_the_start_of_the_whole(dfmax):
    whole, capped = fit_path(X, y), fit_path(X, y, dfmax=dfmax)
    length = np.append(whole.n_nonzero > dfmax, True).argmax()
    assert_array_equal(capped.alphas, whole.alphas[:length])
    assert_allclose(capped.coefs, whole.coefs[:length], atol=1e-10)


@pytest.mark.parametrize("name", TUNED)
def test_tuning_stays_within_the_cap(name):
    model = getattr(shrinkage, name)(dfmax=5).fit(X, y)
    assert 0 < np.count_nonzero(model.coef_) <= 5
    assert model.mse_path_.shape == (len(model.alphas_), 5)


def test_each_l1_share_ends_at_its_own_cap():
    model = shrinkage.ElasticNetCV(l1_ratio=[0.1, 1.0], dfmax=8).fit(X, y)
    assert np.count_nonzero(model.coef_) <= 8
    assert_array_equal(np.isnan(model.alphas_), np.isnan(model.mse_path_[:, :, 0]))


def test_mistakes_are_named():
    with pytest.raises(InputError, match="force has the unknown column 'c99'"):
        shrinkage.Lasso(force="c99").fit(X, y)
    with pytest.raises(InputError, match="even the largest alpha keeps 2 columns"):
        fit_path(X, y, force=[0, 1], dfmax=1)
