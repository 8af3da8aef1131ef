"""`fit` and `compare` against the same work done by hand with pandas and scikit-learn."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import shrinkage
from shrinkage import InputError, compare, fit
from shrinkage.methods.registry import DEFAULT_METHODS, METHODS
from tests.shared import shared_file
from tests.workflow.houses import encode, fold_labels, houses

pytestmark = pytest.mark.filterwarnings(
    "ignore::shrinkage.ShrinkageWarning", "error::shrinkage.ConvergenceWarning"
)


def by_hand(train, rows, alpha=None, y=None, weights=None):
    x, new = encode(train, train), encode(train, rows)
    y = train.price if y is None else y
    if alpha is None:
        return linear_model.LinearRegression(tol=1e-12).fit(x, y, weights).predict(new)
    is_level = x.isin([0, 1]).all()
    scale = np.maximum(x.std(ddof=0), is_level * np.sqrt(10 / 150 * (1 - 10 / 150)))
    return (
        linear_model.Lasso(alpha, tol=1e-13, max_iter=10**6).fit(x / scale, y).predict(new / scale)
    )


def out_of_fold(table, labels, predict):
    predictions = np.empty(len(table))
    for k in np.unique(labels):
        predictions[labels == k] = predict(table[labels != k], table[labels == k])
    return predictions


@pytest.mark.parametrize("method", ["ols", "lasso"])
def test_each_fold_fills_and_scales_from_its_own_rows(method, route):
    table = houses()
    model = fit(table, "price", method)
    alpha = model.record.settings.get("alpha")
    errors = table.price - out_of_fold(
        table, fold_labels(model), lambda *split: by_hand(*split, alpha)
    )
    score = model.record.score
    assert score.rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-7)
    assert score.mae == pytest.approx(np.abs(errors).mean(), rel=1e-7)
    assert score.r2 == pytest.approx(1 - np.mean(errors**2) / table.price.var(ddof=0), rel=1e-7)
    assert score.train_rmse == pytest.approx((table.price - model.predict(table)).std(ddof=0))
    if alpha:
        assert model.record.tuning.minimum.rmse == pytest.approx(score.rmse)
    new = houses(40, seed=1).assign(town=["Selby", "York"] * 20)
    assert_allclose(model.predict(new), by_hand(table, new, alpha), rtol=1e-7)


@pytest.mark.parametrize(
    ("method", "name"), [("ridge", "Ridge"), ("lasso", "Lasso"), ("elastic-net", "ElasticNet")]
)
def test_the_printed_settings_are_the_estimators_arguments(method, name):
    table = houses(gaps=False).select_dtypes("number")
    table["price"] *= 1000  # The L1 share is then all but 1.
    model = fit(table, "price", method)
    [line] = [line for line in model.summary().splitlines() if line.startswith("Chosen: ")]
    printed = {key: float(value) for key, value in re.findall(r"(\w+) = ([^,]+)", line)}
    assert model.record.tuning.minimum.value == model.record.settings["alpha"]
    for settings, tolerance in ((model.record.settings, 1e-8), (printed, 1e-5)):
        same = getattr(shrinkage, name)(**settings, standardize=True)
        same.fit(table.drop(columns="price"), table.price)
        assert_allclose(same.coef_, list(model.coefficients.values()), rtol=tolerance)


def test_the_printed_alpha_reproduces_the_fit_on_arrays():
    table = houses(gaps=False).select_dtypes("number")
    for method in ("ridge", "lasso", "elastic-net"):
        model = fit(table, "price", method)
        alpha, l1_ratio = model.record.equivalents["sklearn"]
        same = shrinkage.ElasticNet(alpha, l1_ratio=l1_ratio, standardize=True)
        same.fit(table.drop(columns="price"), table.price)
        assert_allclose(same.coef_, list(model.coefficients.values()), atol=1e-9)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "mean"])
def test_a_held_out_row_never_reaches_its_own_model(method):
    table = houses()
    before = compare(table, "price", [method], folds=4).models[method]
    labels = fold_labels(before)
    others = (labels == 0) & (np.arange(len(table)) > np.argmax(labels == 0))
    table.loc[others, "price"] += 500
    table.loc[others, ["area", "age"]] *= 30
    after = compare(table, "price", [method], folds=4).models[method]
    row = np.argmax(labels == 0)
    assert after.training.predicted[row] == pytest.approx(before.training.predicted[row], rel=1e-8)
    assert before.record.score.r2 > 0.85


def test_units_change_nothing_else():
    table = houses()
    plain = compare(table, "price", list(METHODS), folds=4)
    scaled = compare(
        table.assign(price=table.price * 1e9, age=table.age / 1e5), "price", list(METHODS), folds=4
    )
    assert list(scaled.models) == list(plain.models)
    for ours, theirs in zip(plain.scores, scaled.scores, strict=True):
        assert theirs.rmse == pytest.approx(1e9 * ours.rmse, rel=1e-7), ours.method
        assert theirs.columns == ours.columns


def test_the_seed_decides_the_result(tmp_path):
    table = houses()
    table.to_parquet(tmp_path / "t.parquet")
    results = [
        compare(data, "price", seed=3).to_dict()
        for data in (table, pl.from_pandas(table), tmp_path / "t.parquet")
    ]
    assert results[0] == results[1] == results[2]
    assert compare(table, "price", seed=4).to_dict()["scores"] != results[0]["scores"]
    assert {score["method"] for score in results[0]["scores"]} == {"mean", *DEFAULT_METHODS}


def test_a_log_target_is_scored_in_its_own_units():
    table = houses()
    model = fit(table, "price", "ols", log_target=True)

    def smeared(train, rows):
        logs = np.log(train.price)
        smearing = np.exp(logs - by_hand(train, train, y=logs)).mean()
        return np.exp(by_hand(train, rows, y=logs)) * smearing

    errors = table.price - out_of_fold(table, fold_labels(model), smeared)
    assert model.record.score.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert_allclose(model.predict(table), smeared(table, table))


def test_weights():
    table = houses(gaps=False).assign(w=np.arange(150) % 4)
    model = fit(table, "price", "ols", weights="w")
    predictions = out_of_fold(table, fold_labels(model), lambda a, b: by_hand(a, b, weights=a.w))
    expected = np.average((table.price - predictions) ** 2, weights=table.w)
    assert model.record.score.rmse == pytest.approx(np.sqrt(expected))


def test_paired_errors_are_clustered_by_group():
    table = houses(gaps=False).assign(street=np.arange(150) // 5)
    result = compare(table, "price", "ols", groups="street")
    labels = fold_labels(result.best)
    assert pd.Series(labels).groupby(table.street).nunique().max() == 1
    best, mean = result.scores
    losses = [(table.price - result.models[m].training.predicted) ** 2 for m in ("mean", "ols")]
    by_street = (losses[0] - losses[1]).groupby(table.street).mean()
    assert mean.difference == pytest.approx(mean.rmse - best.rmse)
    assert mean.difference_se == pytest.approx(by_street.sem() / (mean.rmse + best.rmse))


def test_time_order_reaches_both_loops():
    table = houses(gaps=False).assign(day=np.random.default_rng(1).permutation(150) + 1000.5)
    before = compare(table, "price", "lasso", time="day").models["lasso"].training
    table.loc[table.day > 1075, "price"] *= 3
    after = compare(table, "price", "lasso", time="day").models["lasso"].training
    early = before.actual == after.actual
    assert early.sum() == 45  # The first two of the five early blocks only ever train.
    assert_allclose(before.predicted[early], after.predicted[early])


def test_test_rows_take_no_part_in_training():
    table = houses()
    model = fit(table, "price", "ols", test_size=0.2)
    held = fold_labels(model) == 10
    assert held.sum() == 30
    errors = table.price[held] - by_hand(table[~held], table[held])
    assert model.record.score.test_rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert_allclose(model.predict(table), by_hand(table[~held], table))
    apart = fit(table[~held], "price", "ols", test=table[held])
    assert apart.record.score.test_rmse == pytest.approx(model.record.score.test_rmse)


@pytest.mark.parametrize(
    "method", ["lasso", "group-lasso", "relaxed-lasso", "mcp", "scad", "stepwise", "best-subset"]
)
def test_forced_columns_stay(method):
    model = fit(
        houses().assign(wall=["brick", "stone", "wood"] * 50),
        "price",
        method,
        force=["noise", "wall"],
        rule="1se",
    )
    assert (
        sum(
            name == "noise" or name.startswith("wall=")
            for name, value in model.coefficients.items()
            if value
        )
        == 3
    )


def test_selection_moves_a_factor_whole_against_its_commonest_level():
    coefficients = fit(houses(gaps=False), "price", "stepwise").coefficients
    assert coefficients["town=York"] == 0
    assert [coefficients["town=Hull"], coefficients["town=Leeds"]] == pytest.approx(
        [3, -2], abs=0.5
    )


def test_noise_does_not_beat_the_mean():
    rng = np.random.default_rng(0)
    result = compare({f"x{j}": rng.normal(size=40) for j in range(60)}, "x0", folds=5)
    assert result.verdict.startswith("None of the methods beats")
    assert set(result.skipped) == {"ols", "backward"}
    assert "59 columns" in result.skipped["ols"]
    assert "Skipped ols and backward: each fits all 59 columns" in str(result.summary())


def test_a_constant_target_is_predicted():
    result = compare(houses().assign(price=0.1), "price", list(METHODS), folds=3)
    assert result.best.method == "mean"
    assert_allclose(result.best.predict(houses(10)), 0.1)


def test_notices_name_copies_combinations_and_leaks():
    table = houses(gaps=False)
    table = table.assign(feet=table.area * 10.76, both=table.area + table.age, tax=table.price / 5)
    for log_target in (False, True):
        notices = " ".join(fit(table, "price", log_target=log_target).notices)
        assert "'feet' (as 'area')" in notices
        assert "joint effect is known: 'both'" in notices
        assert "all but equal to 'tax'" in notices


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "laso"}, "Did you mean 'lasso'"),
        ({"log": True}, "no option 'log'"),
        ({"rule": "best"}, "--rule"),
        ({"folds": 2.5}, "--folds"),
        ({"folds": 10**6}, "at most 100"),
        ({"test": houses(), "test_size": 0.2}, "one of them"),
        ({"method": "lars", "force": "age"}, "cannot force"),
        ({"method": "ols", "interactions": True, "degree": 10, "test_size": 0.7}, "does not apply"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        fit(houses(), "price", **options)


def test_the_repeated_tracks_of_spotify_share_folds():
    model = fit(shared_file("data/spotify.csv.gz"), "track_popularity")
    tracks = pd.read_csv(shared_file("data/spotify.csv.gz")).track_id
    assert pd.Series(fold_labels(model)).groupby(tracks).nunique().max() == 1
    assert model.record.score.rmse < 0.93 * model.record.baseline.rmse


def test_a_row_that_dominates_the_error_is_named():
    table = houses()
    table.loc[3, "price"] = np.nan
    assert not any("Data row" in notice for notice in fit(table, "price").notices)
    table.loc[41, "price"] *= 10
    assert fit(table, "price").notices[0].startswith("Data row 42 makes")
