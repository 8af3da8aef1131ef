"""What is held out never shapes the model that predicts it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage import InputError, compare, fit, load
from shrinkage.workflow.data import design
from tests.workflow.houses import fold_labels, houses


def panel(shops=12, days=30):
    rng = np.random.default_rng(0)
    shop, day = np.divmod(np.arange(shops * days), days)
    x = rng.normal(size=len(shop))
    return pd.DataFrame({"shop": shop, "day": day, "x": x, "y": x + rng.normal(size=len(x))})


def predictions(table, method="lasso", **options):
    """Out of fold, by the row's target."""
    training = compare(table, "y", method, **options).models[method].training
    return pd.Series(training.predicted, training.actual)


@pytest.mark.parametrize("method", ["lasso", "stepwise"])
def test_neither_later_rows_nor_its_own_group_reach_a_row(method):
    table, options = panel(), {"groups": "shop", "time": "day", "folds": 5}
    before = predictions(table, method, **options)
    assert set(before.index) == set(table.y[table.day >= 12])
    row = table[(table.shop == 3) & (table.day == 20)].iloc[0]
    hidden = ((table.shop == 3) | (table.day >= 20)) & (table.y != row.y)
    after = predictions(table.assign(y=table.y + 100 * hidden), method, **options)
    assert after[row.y] == pytest.approx(before[row.y])
    after = predictions(table.assign(y=table.y + 100 * (table.day < 20)), method, **options)
    assert after[row.y] > before[row.y] + 50


def test_groups_that_come_and_go_leave_cells_empty(monkeypatch):
    table = panel(40, 6).assign(day=lambda t: t.day + 6 * t.shop)
    held = fit(table, "y", "adaptive-lasso", groups="shop", time="day", folds=20)
    assert len(set(fold_labels(held))) < 80
    assert held.record.rows == len(table)
    assert held.record.score.rmse == pytest.approx(1, abs=0.2)
    assert held.stability(4).n_subsamples == 4
    monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)
    expected = held.record.score.rmse
    monkeypatch.setattr(design, "_room_for", lambda *_: (2.0**60, 1.0))
    streamed = fit(table, "y", "adaptive-lasso", groups="shop", time="day", folds=20)
    assert not streamed.training.design.problem.source.is_local
    assert streamed.record.score.rmse == pytest.approx(expected)


def test_too_few_groups_to_nest():
    with pytest.raises(InputError, match=r"nothing to score.*another 'shop'"):
        compare(panel(2), "y", groups="shop", time="day")


@pytest.mark.parametrize("options", [{"drop": "shop_id"}, {"columns": "x"}])
def test_an_identifier_groups_the_folds_even_if_dropped(options):
    table = panel().rename(columns={"shop": "shop_id"})
    model = fit(table, "y", **options)
    assert pd.Series(fold_labels(model)).groupby(table.shop_id).nunique().max() == 1
    assert fit(table, "y", groups=False, **options).schema.groups is None


def test_a_time_that_counts_the_rows_stays_a_predictor():
    assert "day" in fit(panel(1), "y", time="day").coefficients


def years():
    rng = np.random.default_rng(0)
    year = rng.integers(1990, 2021, 300)
    y = ((year - 2005) / 10) ** 2 + rng.normal(0, 0.1, 300)
    return pd.DataFrame({"year": year, "day": np.arange(300.0) / 7, "y": y})


@pytest.mark.parametrize(("options", "cell"), [({}, 0), ({"time": "day"}, 9)])
def test_mistyped_years_in_a_fold_do_not_move_the_origin_of_its_model(options, cell):
    table, options = years(), {"degree": 2, "columns": "year", **options}
    first, *others = np.flatnonzero(fold_labels(fit(table, "y", **options)) == cell)
    before = predictions(table, **options)[table.y[first]]
    table.loc[others, "year"] //= 10
    assert predictions(table, **options)[table.y[first]] == pytest.approx(before)


def test_test_rows_do_not_move_the_origin_of_the_saved_model(tmp_path):
    table, options = years(), {"degree": 2, "drop": "day", "test_size": 0.5}
    model = fit(table, "y", **options)
    table.loc[fold_labels(model) == 10, "year"] -= 1900
    fit(table, "y", **options).save(tmp_path / "m.json")
    saved = load(tmp_path / "m.json")
    assert saved.coefficients == pytest.approx(model.coefficients)
    assert "(year-1990)^2" in saved.coefficients
    assert_allclose(saved.predict(years()), model.predict(years()))


@pytest.mark.parametrize("method", ["ridge", "lasso", "ols"])
@pytest.mark.parametrize(
    "change",
    [{"town": "Selby"}, {"town": "Leeds"}, {"garden": "shared"}, {"area": np.nan}, {"flat": 1.5}],
)
def test_what_only_the_test_rows_have_changes_nothing(method, change):
    table, options = houses().assign(flat=0.0), {"test_size": 0.4, "degree": 2}
    before = fit(table, "price", method, **options)
    held = fold_labels(before) == 10
    table.loc[held, list(change)] = list(change.values())
    after = fit(table, "price", method, **options)
    assert after.record.settings == pytest.approx(before.record.settings, rel=1e-9)
    assert after.coefficients == pytest.approx(before.coefficients)
    with warnings.catch_warnings(action="ignore"):
        errors = after.predict(table[held]) - table.price[held]
    assert after.record.score.test_rmse == pytest.approx(np.sqrt(np.mean(errors**2)))


def states():
    """Within a state the tax lowers the rate, though states with a high tax have a high rate."""
    rng = np.random.default_rng(0)
    state, level = np.repeat(np.arange(24), 8), np.repeat(rng.normal(size=24), 8)
    tax = level + 0.3 * rng.normal(size=192)
    rate = 3 * level - tax + 0.1 * rng.normal(size=192)
    return pd.DataFrame({"state": [f"s{k}" for k in state], "tax": tax, "rate": rate})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options", [{"force": ["tax", "state"]}, {"method": "ols", "columns": ["tax", "state"]}]
)
def test_the_testing_groups_keep_their_own_levels(options, seed):
    result = fit(states(), "rate", groups="state", seed=seed, **options).inference()
    tax = result.names.index("tax")
    assert result.estimates[tax] == pytest.approx(-1, abs=0.12)
    assert result.std_errors[tax] < 0.1


@pytest.mark.parametrize(
    "make",
    [
        lambda X: shrinkage.Lasso(0.01, penalty_factor=(X.columns == "noise") * 100.0),
        lambda X: shrinkage.StepwiseRegression(force=list(X.columns.drop("noise"))),
        lambda X: shrinkage.LinearRegression(),
    ],
)
def test_split_inference_keeps_the_forced_dummies_of_testing_groups(make):
    table = states()
    X = pd.get_dummies(table.drop(columns="rate"), dtype=float).assign(noise=np.sin(table.index))
    result = shrinkage.split_inference(make(X), X, table.rate, groups=table.state)
    assert result.estimates[result.names.index("tax")] == pytest.approx(-1, abs=0.12)
