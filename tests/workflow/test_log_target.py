"""The way back from a logarithm, which a few wild rows must not move."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shrinkage import ShrinkageWarning, compare, fit, load
from shrinkage.workflow.evaluation.retransformation import smearing_factor


def prices(n=3000, noise=0.2):
    rng = np.random.default_rng(0)
    size = rng.normal(6, 1, n)
    price = np.exp(size + noise * rng.normal(size=n))
    return pd.DataFrame({"size": size, "age": rng.normal(size=n), "price": price})


@pytest.mark.parametrize("absurd", [{"price": 1e9}, {"price": 1e-9}])
def test_a_handful_of_rows_cannot_move_the_factor(absurd):
    table = prices(10_000)
    model = fit(pd.concat([table, table[:20].assign(**absurd)]), "price", log_target=True)
    assert np.median(model.predict(table) / table.price) == pytest.approx(1, abs=0.05)
    assert f"smearing factor {model.contents.smearing:.4g}" in model.summary()


@pytest.mark.parametrize("deviation", [0.1, 1.0])
def test_the_factor_is_the_mean_of_lognormal_noise(deviation):
    residuals = np.random.default_rng(0).normal(0, deviation, 50_000)
    factor = smearing_factor(residuals, np.ones(50_000))
    assert factor == pytest.approx(np.exp(deviation**2 / 2), rel=0.02)


def test_a_common_jump_still_counts():
    rng = np.random.default_rng(0)
    residuals = rng.normal(0, 0.1, 5000) + 2 * (rng.random(5000) < 0.05)
    factor = smearing_factor(residuals, np.ones(5000))
    assert factor == pytest.approx(np.exp(residuals).mean(), rel=0.01)


def test_a_typing_slip_is_bounded_when_held_out_and_at_prediction(tmp_path):
    table = prices()
    table.loc[7, "size"] *= 3
    result = compare(table, "price", "ols", log_target=True)
    assert result.best.record.score.beats_mean
    assert "The prediction for 1 held-out row lay far outside" in " ".join(result.notices)
    result.best.save(tmp_path / "m.json")
    with pytest.warns(ShrinkageWarning, match="prediction for 1 row lay far outside"):
        predictions = load(tmp_path / "m.json").predict(table, interval=0.9)
    assert table.price.max() / 2 < predictions[7, 0] < 3 * table.price.max()
    assert np.isfinite(predictions).all()


def test_a_trend_in_time_may_go_on():
    day = np.arange(200) + 0.5
    model = fit({"day": day, "y": np.exp(day / 50)}, "y", "ols", time="day", log_target=True)
    assert_allclose(model.predict({"day": [300.0]}), np.exp(6))


def test_compare_names_a_row_that_ruins_the_losers():
    table = prices(300).assign(price=lambda t: np.log(t.price), w=np.arange(300) % 3 + 1)
    table.loc[7, "size"] = 6000
    result = compare(table, "price", "ols", weights="w")
    assert result.best.method == "mean"
    assert result.notices[-1].startswith("For ols: Data row 8 makes 100%")
