"""Awkward names, columns and mixes of options give the right answer or a clear refusal."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shrinkage import compare, fit, load
from shrinkage.errors import InputError
from tests.workflow.houses import fold_labels, houses


@pytest.mark.parametrize("method", ["ols", "lasso", "backward"])
def test_powers_and_products_of_a_year_are_told_apart(method, tmp_path):
    def truth(year, z):
        return ((year - 2005) / 10) ** 3 + ((year - 2005) / 10) ** 4 + z * (year - 2005) / 10

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": rng.integers(1990, 2021, 300), "z": rng.normal(size=300)})
    table["y"] = truth(table.year, table.z) + rng.normal(0, 0.01, 300)
    model = fit(table, "y", method, degree=4, interactions=[("year", "z")])
    assert model.record.score.rmse < 0.012
    assert_allclose(model.coefficients["(year-1990)^4"], 1e-4, rtol=0.01)
    assert_allclose(model.coefficients["(year-1990):z"], 0.1, rtol=0.01)
    model.save(tmp_path / "m.json")
    predicted = load(tmp_path / "m.json").predict({"year": 2012, "z": 1.0}, np.float32(0.9))
    assert_allclose(predicted[0, 0], truth(2012, 1.0), atol=0.01)


def test_columns_of_the_model_never_share_a_name():
    names = {"area": "town=Hull", "noise": "age is missing"}
    plain = fit(houses(), "price", "ridge")
    clashing = fit(houses().rename(columns=names), "price", "ridge")
    assert_allclose(list(clashing.coefficients.values()), list(plain.coefficients.values()))
    assert clashing.coefficients["town=Hull"] == pytest.approx(plain.coefficients["area"])


def test_lists_may_use_commas_and_names_may_hold_them():
    table = houses(gaps=False).rename(columns={"area": "area, m2"})
    model = fit(table, "price", drop="noise, town", interactions="area, m2:age")
    assert [name for name in model.coefficients if "garden" not in name] == [
        *("area, m2", "age", "area, m2:age")
    ]
    model = fit(
        houses(gaps=False), "price", columns="area,age,noise", interactions="area:age,age:noise"
    )
    assert list(model.coefficients)[3:] == ["area:age", "age:noise"]


def test_names_need_not_be_text(tmp_path):
    table = houses(gaps=False).assign(w=2).set_axis(np.arange(7), axis=1)
    model = fit(table, table.columns[5], "ols", drop=table.columns[2], weights=np.int64(6))
    model.save(tmp_path / "m.json")
    expected = fit(houses(gaps=False), "price", "ols", drop="noise").predict(houses(gaps=False))
    assert_allclose(load(tmp_path / "m.json").predict(table), expected)


def test_a_test_table_is_weighted_however_it_spells_the_column():
    train, test = (houses(seed=s, gaps=False).assign(w=lambda t: t.age + 1) for s in (0, 1))
    model = fit(train, "price", weights="w", test=test.rename(columns=str.upper))
    squares = (model.predict(test) - test.price) ** 2
    assert_allclose(model.record.score.test_rmse**2, np.average(squares, weights=test.w))
    model = fit(train, "price", weights="w", test=test.drop(columns="w"))
    assert_allclose(model.record.score.test_rmse**2, squares.mean())
    assert "rows count equally" in " ".join(model.notices)


@pytest.mark.parametrize("seed", range(6))
def test_a_large_group_does_not_swallow_the_test_share(seed):
    table = houses(100, gaps=False).assign(g=np.repeat(list("abcd"), [70, 10, 10, 10]))
    model = fit(table, "price", "ols", groups="g", test_size=0.1, seed=seed)
    assert model.record.rows == 90
    assert "10 rows (10%)" in " ".join(model.notices)
    assert len(set(zip(table.g, fold_labels(model), strict=True))) == 4


@pytest.mark.parametrize(
    ("columns", "options", "notice"),
    [
        ({"rooms": ["unknown", "unknown", "3"] * 50}, {}, "outnumbered by words: 'rooms'"),
        ({}, {"groups": "town"}, "'town' has only 4 groups"),
        ({"price": 3}, {}, "is 3 in every row"),
    ],
)
def test_what_might_surprise_is_announced(columns, options, notice):
    assert notice in " ".join(fit(houses().assign(**columns), "price", **options).notices)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"price": [1, 2, 4]}, {}, "No column is left"),
        ({"price": [1, 2, 4], "k": [7, 7, 7]}, {}, "No column is left.*constant: 'k'"),
        ({"price": [1, 2, 4], "k": 7}, {}, "equal length"),
        ({"price": [True, False, True], "x": [1, 5, 2]}, {}, "is False in only 1 training row"),
        (houses(), {"time": "town"}, "--time column must hold numbers or dates"),
        (houses(), {"weights": np.ones(150)}, "name of one column"),
        (houses(), {"time": "area", "groups": "town", "test_size": 0.2}, "--test FILE"),
        (houses(), {"log_target": "no"}, "True or False"),
        (houses(), {"drop": "age", "interactions": "age:area"}, "'age' is not among"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        fit(table, "price", **options)


def test_a_wide_table_with_gaps_and_groups():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 45))).mask(rng.random((30, 45)) < 0.1)
    table = table.assign(x=rng.normal(size=30), g=np.arange(30) % 3)
    table["y"] = 5 * table.x + rng.normal(0, 0.1, 30)
    model = compare(table, "y", ["best-subset"], groups="g").best
    assert_allclose(model.coefficients["x"], 5, atol=0.1)


def test_a_dask_frame_whose_rows_move_is_refused():
    dd = pytest.importorskip("dask.dataframe")
    table, seeds = houses(), itertools.count()
    moving = dd.from_map(
        lambda top: table[top : top + 75].sample(frac=1, random_state=next(seeds)),
        [0, 75],
        meta=table[:0],
    )
    with pytest.raises(InputError, match="persist"):
        fit(moving, "price")
    assert_allclose(
        fit(moving.persist(), "price", "ols").intercept, fit(table, "price", "ols").intercept
    )


def test_one_far_out_row_does_not_hide_a_clear_signal():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=50), 25)
    result = compare({"x": x, "y": x + rng.normal(0, 0.3, 51)}, "y", "ols")
    best, mean = result.scores
    assert mean.difference < 2 * mean.difference_se
    assert best.beats_mean
    assert result.verdict.startswith("ols is best")
    assert result.ties == []


def test_noise_seldom_beats_the_mean():
    tables = np.random.default_rng(0).standard_t(3, size=(100, 60, 3))
    assert sum(fit(pd.DataFrame(t), 0, "ols").record.score.beats_mean for t in tables) <= 3


def test_cells_that_go_missing_together_need_no_notice():
    table = houses().assign(area=lambda t: t.area.mask(t.age.isna()))
    assert "repeat" not in " ".join(fit(table, "price").notices)


@pytest.mark.parametrize("name", ["zip", "ZIP Code", "home_zipcode", "postal-code", "storeZip"])
def test_a_postcode_gets_levels_and_not_a_slope(name):
    codes = np.resize([2134, 10001, 60601, 98001], 80)
    table = pd.DataFrame({name: codes, "gzip": np.arange(80) % 7, "y": 5.0 * (codes == 60601)})
    model = fit(table, "y", "ols")
    assert "gzip" in model.coefficients
    written_out = table.assign(**{name: [f"{code:05}" for code in codes]})
    assert_allclose(model.predict(written_out), table.y, atol=1e-10)


def test_a_subfolder_that_only_some_files_lie_under_adds_no_column(tmp_path):
    table = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) % 7 + np.arange(40) % 2})
    (tmp_path / "run=2").mkdir()
    table[:20].to_csv(tmp_path / "a.csv", index=False)
    table[20:].to_csv(tmp_path / "run=2" / "a.csv", index=False)
    assert fit(tmp_path, "y", "ols").coefficients == fit(table, "y", "ols").coefficients
