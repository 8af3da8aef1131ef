"""The opening of a summary, the choice among tied methods, and the order of what follows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import shrinkage
from shrinkage.additive.terms import AdditiveFunction, AdditiveTerm, Axis
from shrinkage.api.results import Model
from shrinkage.cli import main
from shrinkage.tables import Factor
from shrinkage.tables.level_order import natural_order
from shrinkage.workflow.describe.drivers import disagreements, drivers_of
from shrinkage.workflow.describe.terms import describe_term
from tests.shared import shared_file

SIZES = ["bronze", "silver", "gold", "diamond"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    area, age, tier = rng.normal(900, 200, 300), rng.uniform(0, 60, 300), rng.integers(4, size=300)
    price = 2 * area - 9 * age + 100 * tier + rng.normal(0, 30, 300)
    tiers = pd.Categorical.from_codes(tier, SIZES, ordered=True)
    return pd.DataFrame({"area": area, "age": age, "tier": tiers, "price": price})


def opening(model):
    return " ".join(model.summary().split("\n\n")[0].split())


def test_a_summary_opens_with_the_typical_error_and_the_drivers(table):
    model = shrinkage.fit(table, "price", "ols")
    own, baseline = map(float, re.findall(r"\d[\d.]*(?= )", opening(model)))
    assert own == pytest.approx(30 * np.sqrt(2 / np.pi), rel=0.1)
    assert baseline == pytest.approx((table.price - table.price.mean()).abs().mean(), rel=0.02)
    assert [driver.name for driver in drivers_of(model)] == ["area", "age", "tier"]


@pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
@pytest.mark.parametrize("kind", ["number", "log", "count", "two", "three"])
def test_each_driver_states_the_change_in_the_prediction(table, kind):
    noisy = table.price + np.random.default_rng(1).normal(0, 500, 300)
    target, options = {
        "number": (table.price, {}),
        "log": (table.price, {"log_target": True}),
        "count": (table.price // 100, {"family": "poisson"}),
        "two": (pd.qcut(noisy, 2, ["no", "yes"]).astype(str), {}),
        "three": (pd.qcut(noisy, 3, ["lo", "mid", "hi"]).astype(str), {}),
    }[kind]
    model = shrinkage.fit(table.assign(price=target), "price", "ridge", folds=3, **options)
    assert len(drivers_of(model)) == 3
    for driver in drivers_of(model):
        subject, verb, what, amount = re.fullmatch(
            r"(.*) (raises|lowers|multiplies|divides) (.*) by (\S+)", driver.words
        ).groups()
        rows = pd.DataFrame({"area": [900.0] * 2, "age": 30.0, "tier": "gold"})
        if driver.name == "tier":
            rows["tier"] = re.findall("'(.*?)'", subject)[::-1]
        else:
            rows.loc[1, driver.name] += float(subject.split()[1])
        if model.classes is None:
            before, after = model.predict(rows)
        else:
            chances = pd.DataFrame(model.predict_proba(rows), columns=model.classes)
            first, second, *_ = [*re.findall("'(.*?)'", what), "no"]
            before, after = chances[first] / chances[second]
        found = abs(after - before) if kind == "number" else max(after / before, before / after)
        if amount.endswith("%"):
            found = 100 * abs(after / before - 1)
        assert float(amount.strip("%").replace(",", "")) == pytest.approx(found, rel=0.05)
        assert (after > before) == (verb in ("raises", "multiplies"))


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (lambda x: x, "rises from"),
        (lambda x: -x + 60 * (x == 50), "falls unevenly: lowest"),
        (lambda x: abs(x - 50), "lowest"),
    ],
)
def test_a_curve_has_a_direction_unless_it_turns(table, shape, words):
    x = np.arange(100.0)
    axis = Axis("age", None, False, tuple(x), (0.01,) * 100 + (0.0,))
    term = AdditiveTerm((axis,), [*shape(x), 0.0], [], 1.0, 1.0)
    schema = shrinkage.fit(table, "price", "ols", folds=2).schema
    assert describe_term(term, AdditiveFunction([0.0], [term]), schema).startswith(words)


def test_a_model_that_is_worse_than_the_mean_says_so_and_names_no_driver():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 25))).add_prefix("x")
    model = shrinkage.fit(noise, "x0", "ols")
    assert opening(model).startswith("This model is worse than the baseline")
    assert "drive" not in model.summary() + model._repr_html_().split("</style>")[1]


def test_a_file_of_format_1_gets_the_answer_too():
    model = shrinkage.load(Path(__file__).with_name("formats") / "version-1.json")
    assert f"typically off by {model.record.score.mae:.3g}" in opening(model)
    assert "'yes' rather than 'no' raises it by 5.1%" in model.summary()
    assert "town against 'York'" in model.summary()


def test_among_tied_methods_the_stable_one_is_best_whatever_the_seed(table):
    methods = ["forward", "ols", "lasso", "ridge"]
    results = [shrinkage.compare(table, "price", methods, seed=s, folds=5) for s in range(3)]
    assert {result.best.method for result in results} == {"ridge"}
    assert any(result.lowest is not result.best for result in results)
    for result in results:
        errors = [score.rmse for score in result.scores]
        assert result.lowest.record.score.rmse == pytest.approx(min(errors), rel=1e-9)
        np.testing.assert_allclose(
            [score.difference for score in result.scores], np.subtract(errors, errors[0]), atol=1e-6
        )
        assert ("ridge is preferred" in result.verdict) == (result.lowest is not result.best)


def test_a_search_that_is_clearly_better_still_wins():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(60, 40))).add_prefix("x")
    result = shrinkage.compare(
        wide.assign(y=5 * wide.x1 + rng.normal(size=60)), "y", "ridge,forward"
    )
    assert result.best.method == "forward"


def test_opposite_signs_are_named_but_other_baselines_are_not(table):
    ols, ridge = (shrinkage.fit(table, "price", method) for method in ("ols", "ridge"))
    assert disagreements([ols, ridge]) == []
    flipped = [
        structs.replace(effect, coefficient=-effect.coefficient) if effect.name == "age" else effect
        for effect in ols.effects
    ]
    (sentence,) = disagreements([ridge, Model(structs.replace(ols.contents, effects=flipped))])
    assert "disagree on 'age'" in sentence
    assert sentence.endswith("raises the prediction in ols, and lowers it in ridge.")


def test_on_telco_churn_higher_bills_do_not_lower_churn():
    telco = pd.read_csv(shared_file("data/tables/telco_churn.csv.gz")).drop(columns="split")
    telco["churn"] = (telco.churn == "Yes") * 1
    result = shrinkage.compare(telco, "churn", "forward,ridge,ols", family="gaussian", folds=5)
    assert result.best.coefficients["monthly_charges"] > 0
    assert "disagree on 'monthly_charges'" in result.summary()


@pytest.mark.parametrize("through", ["frame", "parquet", "polars"])
def test_ordered_levels_keep_their_order(table, tmp_path, through):
    data = table
    if through == "parquet":
        table.to_parquet(data := tmp_path / "t.parquet")
    elif through == "polars":
        polars = pytest.importorskip("polars")
        data = polars.from_pandas(table.astype({"tier": str})).cast({"tier": polars.Enum(SIZES)})
    shrinkage.fit(data, "price", "ridge").save(tmp_path / "m.json")
    model = shrinkage.load(tmp_path / "m.json")
    assert re.findall(r"^tier=(\w+)", model.summary(), re.M) == SIZES
    assert re.findall(r'"level"><th scope="row"><bdi>(\w+)', model._repr_html_()) == SIZES
    assert np.abs(model.predict(table) - table.price).mean() < 30


@pytest.mark.parametrize(
    "levels",
    [
        ["<5", "5-9", "10-14", "15+", ""],
        ["under $20k", "$20k-50k", "$100,000+"],
        ["(-10, -2]", "(-2, 3]", "(3, 10]"],
        ["grade 2", "grade 10"],
        ["jan", "feb", "may", "dec"],
        ["monday", "friday", "sunday"],
        ["low", "medium", "very_high"],
    ],
)
def test_common_scales_have_a_natural_order(levels):
    keys = tuple(sorted(levels))
    assert [keys[k] for k in natural_order(Factor("f", keys, keys, (1,) * len(keys)))] == levels


@pytest.mark.parametrize("keys", [("hull", "york"), ("i1", "si2", "vs1"), ("1", "other")])
def test_names_have_no_order(keys):
    assert natural_order(Factor("f", keys, keys, (1,) * len(keys))) is None


def test_a_forced_column_comes_first_and_is_never_cut():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(400, 80))).add_prefix("x")
    wide = wide.assign(y=wide.sum(axis=1) + rng.normal(size=400), dose=rng.normal(size=400))
    model = shrinkage.fit(wide, "y", "ols", force="dose", folds=3)
    assert re.search(r"^\(intercept\).*\n(\w+)", model.summary(), re.M)[1] == "dose"
    assert drivers_of(model)[0].name == "dose"
    assert re.search('"source"><th scope="row"><bdi>(.*?)<', model._repr_html_())[1] == "dose"


def test_an_exploding_model_keeps_its_table_narrow(table):
    slip = table.assign(area=table.area.where(table.index != 5, 1e15))
    result = shrinkage.compare(slip, "price", "ols,ridge", degree=3, folds=3)
    assert result.models["ols"].record.score.r2 < -1e20
    for text in (result.summary(), result.models["ols"].summary()):
        assert max(map(len, text.splitlines())) <= 100
        assert not re.search(r"\d{13}", text)


def test_a_leak_is_the_first_notice_and_routine_ones_share_a_line(table, tmp_path, capsys):
    gappy = table.age.where(table.index > 3)
    table.assign(same=1, age=gappy, tax=table.price / 5).to_csv(tmp_path / "t.csv", index=False)
    assert main(["fit", str(tmp_path / "t.csv"), "--target", "price", "--method", "ridge"]) == 0
    first, *_, last = capsys.readouterr().err.splitlines()
    assert "it is a leak" in first
    assert "Left out as constant" in last
    assert "Missing numbers" in last


def test_no_column_is_a_proxy_for_one_that_is_never_kept(table):
    echo = table.area + np.random.default_rng(2).normal(0, 120, 300)
    model = shrinkage.fit(table.assign(echo=echo), "price", "best-subset", folds=3)
    found = model.stability(10)
    assert np.corrcoef(echo, table.area)[0, 1] > 0.8
    assert found.frequencies[found.names.index("echo")] == 0
    assert found.sentences == []


def words_of(result):
    return " ".join(str(result.summary()).split())


def test_a_driver_says_how_few_rows_its_level_has():
    rng = np.random.default_rng(0)
    town = np.array(["York", "Hull"] * 30 + ["Ely"] * 3)
    y = 50.0 * (town == "Ely") + rng.normal(size=63)
    assert "'Ely' (3 rows) rather than" in words_of(
        shrinkage.fit({"town": town, "y": y}, "y", "ols")
    )


def test_many_zero_levels_are_counted():
    rng = np.random.default_rng(0)
    x, town = rng.normal(size=200), np.array(list("ABCDEFGH") * 25)
    model = shrinkage.fit(
        {"x": x, "town": town, "y": x + 0.1 * rng.normal(size=200)}, "y", rule="1se"
    )
    assert "Set to zero (8): 8 levels of town" in words_of(model)


@pytest.mark.parametrize("method", ["ridge", "additive"])
def test_the_odds_name_their_class(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    table = {"x": x, "y": (x + rng.normal(size=200) > 0).astype(int)}
    assert "odds that it is 1" in words_of(shrinkage.compare(table, "y", [method], folds=3))


def test_methods_that_meet_separation_share_a_sentence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 80))
    table = {"a": x[0], "b": x[1], "y": x[0] > 0}
    words = words_of(shrinkage.compare(table, "y", ["ols", "forward", "ridge"], folds=3))
    assert "Skipped ols and forward: Separation" in words
    assert words.count("Separation") == 1


def test_a_comparison_never_advises_the_additive_method_that_it_tried():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    table = {"x": x, "y": x + x**2 + rng.normal(size=500)}
    assert "Try --method additive" in words_of(shrinkage.fit(table, "y", "ols"))
    words = words_of(shrinkage.compare(table, "y", ["ols", "additive"], folds=3).models["ols"])
    assert "which a straight line misses" in words
    assert "Try" not in words


def test_a_few_wild_predictions_are_named(table):
    """They can leave the typical error small, and only show in the RMSE."""
    model = shrinkage.fit(table, "price", "ols")
    record = model.contents.record
    wild = structs.replace(record, score=structs.replace(record.score, rmse=1e9))
    changed = Model(structs.replace(model.contents, record=wild))
    assert "Some are far off" in " ".join(str(changed.summary()).split())
    assert "Some are far off" not in " ".join(str(model.summary()).split())
