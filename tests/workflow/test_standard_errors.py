"""`ols` on a table has the standard errors that its groups or its time call for."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import shrinkage
from shrinkage import InputError, fit
from shrinkage.workflow.data import design


def panel():
    rng = np.random.default_rng(0)
    firm, year = np.divmod(rng.permutation(600), 20)
    table = pd.DataFrame({"firm": [f"f{k}" for k in firm], "year": 2000 + year})
    table["x"] = rng.normal(size=600) + rng.normal(size=30)[firm]
    table["town"] = rng.choice(["Hull", "Leeds", "York"], 600, p=[0.5, 0.3, 0.2])
    table["y"] = table.x + (table.town == "York") + rng.normal(size=30)[firm] + rng.normal(size=600)
    return table


@pytest.fixture(params=["in memory", "streamed"])
def _storage(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)


@pytest.mark.usefixtures("_storage")
@pytest.mark.parametrize("model", [smf.ols, smf.logit])
def test_groups_cluster_the_errors(model):
    table = panel()
    if model == smf.logit:
        table["y"] = 1 * (table.y > 0)
    found = fit(table, "y", "ols", columns=["x", "town"], groups="firm")
    clusters = {"groups": pd.factorize(table.firm)[0]}
    expected = model("y ~ x + town", table).fit(cov_type="cluster", cov_kwds=clusters, disp=0)
    errors = {effect.name: effect.std_error for effect in found.effects}
    assert errors["x"] == pytest.approx(expected.bse["x"])
    assert errors["town=York"] == pytest.approx(expected.bse["town[T.York]"])
    wald = expected.f_test(np.eye(4)[1:3]).fvalue
    assert "clustered standard errors (30 groups)" in found.summary()
    assert f"Joint test of town: F = {wald:.3g} on 2 df" in found.summary()


@pytest.mark.usefixtures("_storage")
def test_time_gives_hac_errors_whatever_the_order_of_the_rows():
    table = panel()
    found = fit(table, "y", "ols", columns=["x"], time="year", folds=4).estimates()
    on_arrays = shrinkage.LinearRegression().fit(table[["x"]], table.y)
    expected = on_arrays.summary("hac", groups=table.year, lags="auto")
    assert found.errors == "hac"
    assert_allclose(found.covariance, expected.covariance)


def test_a_groups_own_effect_gets_no_clustered_error():
    model = fit(panel(), "y", "ols", columns=["x", "firm"], force=["firm"], groups="firm")
    assert [effect.name for effect in model.effects if effect.std_error] == ["x"]


@pytest.mark.parametrize("reference", [{"town": "York"}, "Town=york"])
def test_the_user_chooses_the_reference_level(reference, tmp_path):
    table = panel()
    model = fit(table, "y", "ols", columns=["x", "town"], reference=reference)
    expected = smf.ols("y ~ x + C(town, Treatment('York'))", table).fit()
    assert_allclose(
        [model.coefficients[f"town={t}"] for t in ("Hull", "Leeds")], expected.params[1:3]
    )
    model.save(tmp_path / "m.json")
    assert_allclose(shrinkage.load(tmp_path / "m.json").predict(table), expected.fittedvalues)


def test_unscaled_components_are_those_of_the_estimator():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 12)) * np.geomspace(1, 30, 12)).add_prefix("nm")
    y = X.sum(axis=1) + 10 * rng.normal(size=80)
    for method, kind in (("pls", shrinkage.PLSRegression), ("pcr", shrinkage.PCRegression)):
        model = fit(X.assign(y=y), "y", method, unscaled=True, rule="1se")
        expected = kind(int(model.record.settings["components"]), scale=False).fit(X, y)
        assert expected.n_components_ < 12
        assert_allclose(list(model.coefficients.values()), expected.coef_, atol=1e-10)


@pytest.mark.parametrize(
    ("reference", "message"), [("town=Bath", "one of"), ("x=1", "not a category"), ("a=b", "no")]
)
def test_a_wrong_reference_is_named(reference, message):
    with pytest.raises(InputError, match=message):
        fit(panel(), "y", "ols", columns=["x", "town"], reference=reference)


def test_selected_models_have_no_errors_on_all_rows():
    with pytest.raises(InputError, match=r"use inference\(\)"):
        fit(panel(), "y", columns=["x", "town"]).estimates()
