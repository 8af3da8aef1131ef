"""The additive method, as users meet it."""

import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage import InputError, compare
from shrinkage.tables.formats import part
from shrinkage.workflow.data import design
from shrinkage.workflow.fits import additive_fits
from tests.workflow.houses import fold_labels

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")


def fit(table, **options):
    return shrinkage.fit(table, "y", "additive", **{"folds": 3} | options)


def names(model):
    return {term.name for term in model.terms}


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


def curved(n=1500, seed=0):
    """The noise has a deviation of 0.3."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (n, 4)), columns=["a", "b", "c", "noise"])
    table["town"] = rng.choice(["York", "Hull", "Bath"], n)
    truth = np.sin(2 * table.a) + table.b + table.b * table.c + (table.town == "Hull")
    return table.assign(y=truth + rng.normal(0, 0.3, n))


def test_a_missing_number_is_not_said_to_get_the_mean():
    table = curved(300)
    model = fit(table)
    with pytest.warns(shrinkage.ShrinkageWarning, match="or else the average one: 2 in 'a'"):
        assert_allclose(model.explain(table[:2].assign(a=np.nan)).a, 0, atol=1e-3)


def straight(n, seed, slope=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8)) + rng.normal(size=(n, 1))
    y = slope * X @ np.linspace(-1, 1.5, 8) + rng.normal(size=n)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def daily(n=1500, trend=0.0):
    date = pd.date_range("2015-01-01", periods=n)
    y = np.sin(2 * np.pi * date.day_of_year / 365) + (date.day_of_week == 5) + trend
    y -= 3 * ((date.month == 12) & (date.day == 25))
    return pd.DataFrame({"date": date, "y": y + np.random.default_rng(0).normal(0, 0.2, n)})


def test_it_finds_the_terms_and_says_what_they_gain():
    result = compare(curved(), "y", ["ridge", "additive"], folds=3)
    model = result.best
    assert [term.name for term in model.terms][:4] == ["b × c", "b", "a", "town"]
    assert sum(term.importance for term in model.terms[4:]) < 0.03
    assert rmse(model, curved(seed=1)) < 0.32
    assert "over the best straight line, ridge" in result.verdict
    assert "rises in a line" in model.summary()
    assert "for 'Hull'" in model.summary()


def test_a_saved_model_predicts_the_same_and_its_intervals_cover(tmp_path):
    model, new = fit(curved()), curved(4000, seed=1)
    model.save(tmp_path / "m.json")
    loaded = shrinkage.load(tmp_path / "m.json")
    assert loaded.summary() == model.summary()
    found = loaded.predict(new, interval=0.9)
    assert (found == model.predict(new, interval=0.9)).all()
    assert new.y.between(found[:, 1], found[:, 2]).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    "damage",
    [
        lambda term: term["values"].pop(),
        lambda term: term["axes"][0]["knots"].reverse(),
        lambda term: term["axes"][0].update(column="gone"),
        lambda term: term["axes"][0].update(part="season"),
        lambda term: term.update(axes=[]),
    ],
)
def test_a_damaged_term_is_refused(tmp_path, damage):
    fit(curved(200)).save(path := tmp_path / "m.json")
    contents = json.loads(path.read_text())
    damage(contents["additive"]["terms"][0])
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match="damaged"):
        shrinkage.load(path)


def test_a_fold_is_predicted_by_a_fit_to_the_other_rows_alone():
    table = curved(600)
    model = fit(table)
    held = fold_labels(model) == 1
    assert_allclose(model.training.predicted[held], fit(table[~held]).predict(table[held]))


def test_a_straight_truth_costs_little_and_the_line_is_advised():
    ratios, advised, new = [], 0, straight(3000, 99)
    for seed in range(6):
        result = compare(straight(250, seed), "y", ["ridge", "additive"], folds=5)
        ratios.append(rmse(result.models["additive"], new) / rmse(result.models["ridge"], new))
        advised += result.best.method == "ridge" and "a straight line will do" in result.verdict
    assert np.mean(ratios) < 1.02
    assert advised >= 4


def test_an_exact_sum_of_more_curves_than_rows_is_recovered():
    X = np.random.default_rng(0).normal(size=(90, 30))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] - 2 * X[:, 1])
    assert_allclose(fit(table[:70]).predict(table[70:]), table.y[70:], atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_beat_the_mean(seed):
    record = fit(straight(300, seed, slope=0.0)).record
    assert not record.score.beats_mean
    assert record.score.rmse < 1.02 * record.baseline.rmse


@pytest.mark.parametrize("multiplies", [False, True])
def test_the_scale_is_chosen_and_a_slip_stays_in_bounds(multiplies):
    table = curved()
    y = table.a + table.b + table.noise / 5
    table = table.drop(columns="noise").assign(y=np.exp(y) if multiplies else y - y.min())
    model = fit(table)
    assert model.contents.additive.is_log == multiplies
    slips = pd.concat([table[:50].assign(a=x, b=x) for x in (-1e300, -50, 50, 1e300)])
    assert 0 <= model.predict(slips).min() < model.predict(slips).max() < 2 * table.y.max()


def test_a_date_has_a_season_a_weekday_and_a_holiday():
    model = fit(daily())
    assert names(model) >= {"date (season)", "date (weekday)"}
    days = pd.to_datetime(["2030-12-18", "2030-12-25", "2030-12-21"])
    wednesday, christmas, saturday = model.predict({"date": days})
    assert christmas - wednesday == pytest.approx(-2.9, abs=0.4)
    assert saturday - wednesday == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("lasts", [False, True])
def test_the_folds_decide_whether_a_trend_goes_on(lasts):
    days = np.arange(1800)
    table = daily(1800, trend=(days if lasts else np.minimum(days, 200) * 3) / 100)
    assert rmse(fit(table[:1500], time="date", folds=6), table[1500:]) < 0.45


def test_thousands_of_levels_are_a_predictor():
    rng = np.random.default_rng(0)
    product, effects = rng.integers(2500, size=15_000), rng.normal(size=2500)
    table = pd.DataFrame({"product": np.char.add("p", product.astype(str))})
    table["y"] = effects[product] + rng.normal(size=len(table))
    result = compare(table, "y", ["ridge", "additive"], folds=3, test_size=0.2)
    # With about five rows of each level, the best that can be done is about 1.09.
    assert result.best.record.score.test_rmse < 1.13 < result.models["ridge"].record.score.test_rmse
    assert result.best.predict({"product": ["new"]}) == pytest.approx(table.y.mean(), abs=0.05)


def test_groups_are_not_learnt_by_heart():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 30)
    height, effect = rng.normal(size=(2, 60))
    table = {
        "who": person,
        "height": height[person],
        "y": effect[person] + rng.normal(size=1800) / 5,
    }
    assert fit(table, groups="who").contents.additive.df < 10


def test_repeated_rows_of_a_group_count_once():
    table = curved(1200).assign(song=np.arange(1200))
    table["y"] += np.random.default_rng(1).normal(size=1200)
    repeated = fit(pd.concat([table, *[table[:200]] * 3]), groups="song")
    assert repeated.contents.additive.df < 30


def test_terms_can_be_named():
    table = curved()
    assert not any("×" in name for name in names(fit(table, pairs=False)))
    named = fit(table, pairs=["a:noise"], lines="a")
    assert [name for name in names(named) if "×" in name] == ["a × noise"]
    for model in (named, fit(table, curves="b", pairs="none")):
        assert next(term for term in model.terms if term.name == "a").is_straight
    assert "a × noise" in names(fit(table, interactions="a:noise"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": "town"}, "--lines has 'town'"),
        ({"pairs": "a"}, "--pairs has 'a'"),
        ({"curves": "a", "lines": "a"}, "both --curves and --lines"),
    ],
)
def test_badly_named_terms(options, message):
    with pytest.raises(InputError, match=message):
        fit(curved(50), **options)


def test_a_wide_table_is_skipped_with_the_reason():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 502))).rename(columns={0: "y"})
    assert "at most 500" in compare(table, "y", "ridge,additive", folds=3).skipped["additive"]


def test_a_rate_is_per_unit_of_exposure():
    rng, table = np.random.default_rng(1), curved(3000)[["a"]]
    table["years"] = rng.uniform(0.2, 5, 3000)
    table["y"] = rng.poisson(table.years * np.exp(np.sin(2 * table.a)))
    model, a = fit(table, family="poisson", exposure="years"), np.linspace(-1.8, 1.8, 9)
    assert_allclose(model.predict({"a": a, "years": a * 0 + 10}), 10 * np.exp(np.sin(2 * a)), 0.15)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_classes(cuts):
    table = curved()
    table["y"] = np.array(["low", "mid", "top"])[np.searchsorted(cuts, table.y)]
    models = compare(table, "y", "ridge,additive", folds=3).models
    assert models["additive"].record.score.log_loss < 0.6 * models["ridge"].record.score.log_loss
    assert_allclose(models["additive"].predict_proba(table).sum(axis=1), 1)


def test_a_long_table_is_the_same_in_memory_streamed_and_on_dask(monkeypatch):
    table, new = curved(8000), curved(4000, seed=1)
    whole = fit(table)
    monkeypatch.setattr(additive_fits, "SAMPLE_ROWS", 1500)
    sampled = fit(table)
    assert rmse(sampled, new) < 1.01 * rmse(whole, new)
    monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(part, "BATCH_CELLS", 15_000)
    with dask.config.set(scheduler="synchronous"):
        for source in (table, dd.from_pandas(table, npartitions=3)):
            assert_allclose(fit(source).predict(new), sampled.predict(new), atol=1e-6)


@pytest.mark.parametrize(
    ("table", "said"),
    [(curved(), "a curve in 'a'"), (daily(), "a season in 'date'"), (straight(2000, 0), None)],
)
def test_a_straight_line_says_when_it_misses_a_curve(table, said):
    summary = " ".join(shrinkage.fit(table, "y", "lasso", folds=3).summary().split())
    assert ("additive" in summary) == bool(said)
    assert said is None or said in summary


def test_analyses_of_straight_lines_are_refused():
    model = fit(curved(100))
    for analysis in (model.stability, model.inference):
        with pytest.raises(InputError, match="straight-line methods"):
            analysis()
