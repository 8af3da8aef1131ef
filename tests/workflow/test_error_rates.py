"""Verdicts and intervals keep their promises. `benchmarks/error_rates.py` runs these at length."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import error_rates
from shrinkage import ShrinkageWarning, compare, fit
from shrinkage.workflow.describe.verdicts import verdict
from shrinkage.workflow.saved.record import Score
from tests.shared import shared_file

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")


@pytest.mark.parametrize("name", ["unrelated AR(1) series, 0.98", "noise, log target"])
def test_noise_seldom_beats_the_mean(name):
    assert error_rates.beats_mean(error_rates.NOISE[name], 40, ["ols"]) <= 0.05


@pytest.mark.parametrize("name", ["R² 0.2", "R² 0.33 in logs, log target", "R² 0.25, a trend"])
def test_a_modest_signal_mostly_does(name):
    assert error_rates.beats_mean(error_rates.SIGNAL[name], 10, ["ols"]) >= 0.6


def test_a_model_that_explains_nothing_does_not_beat_the_mean():
    """It follows a step in the level, which the mean lags behind, and nothing after the step."""
    rng, day = np.random.default_rng(0), np.arange(500) + 0.5
    table = {"day": day, "late": day > 50, "y": 5 * (day > 50) + rng.normal(size=500)}
    result = compare(table, "y", "ols", time="day", columns="late")
    assert result.best.record.score.r2 < 0
    assert result.best.record.score.rmse < 0.8 * result.best.record.baseline.rmse
    assert not result.best.record.score.beats_mean
    assert "is best" not in result.verdict


def test_a_heavy_tail_does_not_hide_an_exact_fit():
    x = np.random.default_rng(0).pareto(0.8, 200)
    assert compare({"x": x, "y": 3 * x}, "y", "ols").best.record.score.beats_mean


def test_seeds_agree_on_a_small_table():
    for seed in range(4):
        result = compare(shared_file("data/hitters.csv"), "Salary", "ols,best-subset", seed=seed)
        assert "take best-subset" not in result.verdict
        assert "best-subset" in [result.best.method, *result.ties]


@pytest.mark.parametrize(
    ("columns", "difference", "error", "advised"),
    [(10, 0.5, 0.5, True), (29, 0.0, 0.1, False), (10, 0.5, 5.0, False)],
)
def test_a_simpler_model_must_be_much_simpler_and_surely_close(columns, difference, error, advised):
    scores = [
        Score("ols", 90, 100, 5, 80, 0.7, 0, 0, 30, beats_mean=True),
        Score(
            "lasso", 90, 100 + difference, 5, 80, 0.7, difference, error, columns, beats_mean=True
        ),
        Score("mean", 200, 200, 5, 160, 0, 100, 10, 0, beats_mean=False),
    ]
    assert ("take lasso" in verdict(scores)) == advised


@pytest.mark.parametrize("make", [error_rates.funnel, error_rates.weighted, error_rates.drifting])
def test_intervals_cover_each_part_of_the_rows(make):
    assert error_rates.coverage(make, 20) == pytest.approx(0.9, abs=0.05)


def test_intervals_of_an_amount_hold_the_prediction_and_stay_above_zero():
    table, _ = error_rates.funnel(np.random.default_rng(0), 3000)
    prediction, lower, upper = fit(table, "y", "ols").predict(table, interval=0.9).T
    assert prediction.min() < 0 <= lower.min()
    assert (lower <= np.maximum(prediction, 0)).all()
    assert (upper > lower).all()
    assert (upper >= prediction).all()


def test_rows_without_a_weight_get_intervals_that_hold_on_average():
    table, options = error_rates.weighted(np.random.default_rng(0), 3000)
    table = pd.DataFrame(table)
    model = fit(table, "y", "ols", **options)
    for new in table.drop(columns="w"), table.assign(w=np.nan):
        with pytest.warns(ShrinkageWarning, match=r"without a weight \(3,000\)"):
            _, lower, upper = model.predict(new, interval=0.9).T
        assert np.mean((lower <= table.y) & (table.y <= upper)) == pytest.approx(0.9, abs=0.02)
