"""Classes, counts and amounts as a table's target, against statsmodels and scikit-learn."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn import metrics

from shrinkage import InputError, ShrinkageWarning, compare, fit, load
from shrinkage.choose import using
from shrinkage.errors import SeparationError
from shrinkage.workflow.data import design
from shrinkage.workflow.fits import fitting
from shrinkage.workflow.fits.quadratic import quadratic_model
from tests.workflow.houses import fold_labels

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")

PREDICTORS = ["age", "noise", "town"]


def customers(n=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "noise": rng.normal(size=n),
            "town": rng.choice(["York", "Hull"], n, p=[0.6, 0.4]),
            "years": rng.uniform(0.5, 8, n),
        }
    )
    eta = (table.age - 40) / 10 + 0.7 * (table.town == "Hull") - 1
    table["left"] = np.where(rng.random(n) < expit(eta), "yes", "no")
    chances = softmax(np.column_stack([0 * eta, eta, -eta - 1]), axis=1).cumsum(axis=1)
    table["tier"] = np.array(["bronze", "gold", "silver"])[(rng.random((n, 1)) > chances).sum(1)]
    table["claims"] = rng.poisson(np.exp(eta / 2) * table.years)
    table["cost"] = np.exp(eta / 2) * rng.gamma(4, 25, n)
    table["paid"] = table.cost * table.claims
    return table


def fitted(target, method="ols", table=None, **options):
    table = customers() if table is None else table
    return fit(table, target, method, **{"columns": PREDICTORS, "folds": 4} | options)


def matrix(table):
    return np.column_stack([np.ones(len(table)), table.age, table.noise, table.town == "Hull"])


LOG = sm.families.links.Log()
CASES = {
    "left": ({}, sm.families.Binomial()),
    "claims": ({"exposure": "years"}, sm.families.Poisson()),
    "cost": ({"family": "gamma"}, sm.families.Gamma(LOG)),
    "paid": (
        {"family": "tweedie", "power": 1.3, "exposure": "years"},
        sm.families.Tweedie(LOG, 1.3),
    ),
}


def by_statsmodels(target, table):
    options, family = CASES[target]
    y = (table.left == "yes") * 1.0 if target == "left" else table[target]
    offset = np.log(table.years) * ("exposure" in options)
    return sm.GLM(y, matrix(table), family, offset=offset).fit(tol=1e-13)


@pytest.mark.parametrize("target", CASES)
def test_the_unpenalised_fit_and_its_held_out_deviance(target, tmp_path):
    table, (options, family) = customers(), CASES[target]
    model, expected = fitted(target, **options), by_statsmodels(target, table)
    assert_allclose([model.intercept, *model.coefficients.values()], expected.params, rtol=1e-6)
    assert_allclose([e.std_error for e in model.effects], expected.bse[1:], rtol=1e-5)

    model.save(tmp_path / "m.json")
    saved = load(tmp_path / "m.json")
    means = saved.predict_proba(table)[:, 1] if target == "left" else saved.predict(table)
    assert_allclose(means, expected.fittedvalues, rtol=1e-6)
    assert saved.summary() == model.summary()
    assert model.schema.family.ratio_name in model.summary()

    labels, held_out = fold_labels(model), np.empty(len(table))
    offsets = np.log(table.years) * ("exposure" in options)
    for k in range(4):
        own = by_statsmodels(target, table[labels != k])
        held_out[labels == k] = own.predict(matrix(table), offset=offsets)[labels == k]
    y, score = expected.model.endog, model.record.score
    if target == "left":
        assert score.log_loss == pytest.approx(metrics.log_loss(y, held_out), rel=1e-5)
        assert score.auc == pytest.approx(metrics.roc_auc_score(y, held_out), rel=1e-4)
        assert score.brier == pytest.approx(metrics.brier_score_loss(y, held_out), rel=1e-5)
        assert score.accuracy == pytest.approx(metrics.accuracy_score(y, held_out > 0.5))
    else:
        assert score.deviance == pytest.approx(family.deviance(y, held_out) / len(y), rel=1e-5)
    assert score.beats_mean


def test_three_classes(tmp_path):
    table = customers()
    fitted("tier").save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    expected = sm.MNLogit(table.tier, matrix(table)).fit(disp=False).predict()
    assert model.classes == ["bronze", "gold", "silver"]
    assert_allclose(model.predict_proba(table), expected, atol=1e-6)
    assert list(model.predict(table)) == [model.classes[k] for k in expected.argmax(axis=1)]
    assert model.record.score.train_loss == pytest.approx(metrics.log_loss(table.tier, expected))
    assert model.coefficients["age [gold]"] > model.coefficients["age [silver]"]


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        (("no", "yes"), {}, ["no", "yes"]),
        ((False, True), {}, [False, True]),
        ((0, 1), {}, [0, 1]),
        ((2, 10), {"family": "binomial"}, [2, 10]),
    ],
)
def test_predictions_are_in_the_targets_own_terms(values, options, classes):
    table = customers()
    expected = fitted("left").predict_proba(table)
    table["left"] = table.left.map(dict(zip(("no", "yes"), values, strict=True)))
    model = fitted("left", table=table, **options)
    assert repr(model.classes) == repr(classes)
    assert f"odds that 'left' is {classes[1]!r}" in model.summary()
    assert_allclose(model.predict_proba(table), expected)
    model.write_predictions(table, stream := io.BytesIO())
    written = pd.read_csv(io.BytesIO(stream.getvalue()))
    assert_allclose(written[[f"probability_{label}" for label in classes]], expected)
    for predictions in model.predict(table), written.prediction:
        if type(classes[0]) is int:
            assert_allclose(predictions, expected @ classes)
        else:
            assert list(predictions) == [classes[k] for k in expected.argmax(axis=1)]


def test_a_family_overrides_zero_and_one():
    table = customers().assign(left=lambda t: (t.left == "yes") * 1)
    model = fitted("left", table=table, family="gaussian")
    assert model.classes is None
    assert_allclose(model.predict(table), sm.OLS(table.left, matrix(table)).fit().fittedvalues)


def test_an_offset_with_squared_loss():
    table = customers()
    expected = sm.OLS(table.cost - table.years, matrix(table)).fit().fittedvalues + table.years
    assert_allclose(fitted("cost", offset="years").predict(table), expected)


@pytest.mark.parametrize("groups", [None, "street"])
def test_folds_share_out_a_rare_class(groups):
    table = customers().assign(street=np.arange(400) // 4, left="no")
    table.loc[np.arange(0, 400, 20), "left"] = "yes"
    labels = fold_labels(fitted("left", "ridge", table, folds=10, groups=groups))
    assert set(pd.crosstab(labels, table.left).yes) == {2}
    assert set(np.bincount(labels)) == {40}
    if groups:
        assert pd.Series(labels).groupby(table.street).nunique().max() == 1


def test_a_test_share_is_stratified_and_scored():
    table = customers()
    model = fitted("left", test_size=0.25)
    held = table[fold_labels(model) == 4]
    assert abs((held.left == "yes").sum() - (table.left == "yes").sum() / 4) <= 1
    expected = metrics.log_loss(held.left, model.predict_proba(held))
    assert model.record.score.test_loss == pytest.approx(expected)


def test_blocks_of_time_before_a_class_appears_only_train():
    table = customers().assign(day=np.arange(400) + 0.5)
    table.loc[:119, "left"] = "no"
    model = fitted("left", "ridge", table, time="day", folds=10)
    assert len(model.training.actual) == 240


@pytest.mark.parametrize("target", ["claims", "cost", "paid"])
def test_intervals_stay_in_range_and_cover(target):
    new = customers(3000, seed=1)
    model = fitted(target, table=customers(2000), **CASES[target][0])
    prediction, lower, upper = model.predict(new, interval=0.9).T
    assert ((lower >= 0) & (lower <= prediction) & (prediction <= upper)).all()
    covered = (lower <= new[target]) & (new[target] <= upper)
    by_fifth = covered.groupby(pd.qcut(prediction, 5, labels=False)).mean()
    # Whole numbers, and an amount's zeros, can only be covered all together.
    assert by_fifth.between(0.85, 0.95 if target == "cost" else 0.99).all()
    if target == "claims":
        assert not (lower % 1 + upper % 1).any()
        assert not model.predict(new.assign(years=0), interval=0.9).any()


@pytest.mark.parametrize("target", ["left", "tier", "claims"])
def test_a_streamed_table_gives_the_same_model(target, monkeypatch):
    table = customers().assign(age=lambda t: t.age.where(t.index % 9 > 0))
    options = CASES.get(target, [{}])[0]
    held = fitted(target, table=table, **options)
    monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(design, "_room_for", lambda *_: (2.0**60, 1.0))
    streamed = fitted(target, table=table, **options)
    assert not streamed.training.design.problem.source.is_local
    assert streamed.coefficients == pytest.approx(held.coefficients, rel=1e-6)
    assert streamed.record.score.loss[1:4] == pytest.approx(held.record.score.loss[1:4], rel=1e-5)


@pytest.mark.parametrize("target", [*CASES, "tier"])
@pytest.mark.parametrize("force", [(), "noise"])
def test_tuning_on_the_quadratic_model_chooses_as_exact_tuning_does(target, force, monkeypatch):
    options = {"columns": PREDICTORS, "folds": 3, "force": force, **CASES.get(target, [{}])[0]}
    table = customers(1000).assign(age=lambda t: t.age.where(t.index % 9 > 0))
    quick = compare(table, target, "lasso,forward", **options)
    training = quick.best.training
    assert quadratic_model(training.data, list(training.design.splits([0, 1, 2]))) is not None
    monkeypatch.setattr(fitting, "quadratic_model", lambda *_: None)
    exact = compare(table, target, "lasso,forward", **options)
    for name, model in quick.models.items():
        expected = exact.models[name].record.score.loss.held_out
        assert model.record.score.loss.held_out == pytest.approx(expected, rel=1e-3)
    ours, theirs = (each.models["lasso"].training.fit.search.curve.mean for each in (quick, exact))
    assert_allclose(ours[:100], theirs[:100], rtol=0.02)
    assert theirs[ours.argmin()] == pytest.approx(theirs.min(), rel=1e-3)


@pytest.mark.parametrize("cuts", [[40], [35, 45]])
def test_classes_that_are_all_but_separated_are_tuned_exactly(cuts):
    table = customers().assign(left=lambda t: np.digitize(t.age, cuts).astype(str))
    training = fitted("left", "ridge", table.assign(left="class " + table.left)).training
    assert quadratic_model(training.data, list(training.design.splits(range(4)))) is None


@pytest.mark.parametrize("method", ["lasso", "relaxed-lasso"])
def test_a_coarse_grid_inside_the_folds_scores_as_the_full_one_does(method, monkeypatch):
    monkeypatch.setattr(fitting, "quadratic_model", lambda *_: None)

    def score():
        return compare(customers(), "tier", method, columns=PREDICTORS, folds=3).scores[0]

    with using(shared_tuning_from=0):
        shared = score()
    with using(shared_tuning_from=np.inf):
        coarse = score()
        monkeypatch.setattr(fitting, "coarsely", lambda validation: validation)
        full = score()
    assert [coarse.log_loss, shared.log_loss] == pytest.approx([full.log_loss] * 2, rel=2e-3)


def test_coarse_tuning_takes_paths_that_end_early():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    result = compare(table.assign(y=table.a > 0), "y", "mcp", folds=3)
    assert result.models["mcp"].record.score.accuracy > 0.85


def test_missing_cells_of_one_class_do_not_stop_the_unpenalised_fit():
    table = customers()
    table.loc[table.index[table.left == "no"][:5], "age"] = np.nan
    model = fitted("left", table=table)
    expected = by_statsmodels("left", table.fillna({"age": table.age.mean()}))
    assert_allclose(model.predict_proba(table)[:, 1], expected.fittedvalues, rtol=1e-6)
    assert "leave out 'age is missing'" in " ".join(model.notices)


@pytest.mark.parametrize("method", ["forward", "backward", "stepwise"])
@pytest.mark.parametrize("levels", ["ab", "abc"])
def test_selection_passes_over_an_indicator_that_is_left_out(method, levels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["age", "fee"])
    table["plan"] = rng.choice(list(levels), 200)
    table["left"] = table.fee + 2 * (table.plan == "b") + rng.logistic(size=200) > 1
    table.loc[table.index[table.left][:3], "age"] = np.nan
    filled = table.fillna({"age": table.age.mean()})
    found, expected = (fit(own, "left", method, folds=3) for own in (table, filled))
    assert {"fee", "plan"} <= set(found.to_frame().term)
    assert_allclose(found.predict_proba(filled), expected.predict_proba(filled), rtol=1e-6)
    assert found.record.remarks == expected.record.remarks


def test_inference_says_why_a_penalty_does_not_prevent_separation():
    table = customers().assign(leak=lambda t: (t.left == "yes") & (t.index % 2 == 0))
    model = fitted("left", "ridge", table, columns=[*PREDICTORS, "leak"])
    with pytest.raises(SeparationError, match=r"Inference refits.*'leak=true'.*stability"):
        model.inference()


@pytest.mark.parametrize("first", [100, 200])
def test_inference_refuses_a_class_that_comes_too_late(first):
    table = customers().assign(day=np.arange(400))
    table.loc[:first, "left"] = "no"
    model = fit(table, "left", "lasso", columns=PREDICTORS, time="day", folds=4 + first // 200)
    with pytest.raises(InputError, match="one half has too few folds"):
        model.inference()


def test_inference_goes_on_without_a_rare_level_of_one_class():
    table = customers()
    table.loc[table.index[table.left == "yes"][:12], "town"] = "Ripon"
    with pytest.warns(ShrinkageWarning, match="Not tested.*'town=Ripon'"):
        assert "age" in fitted("left", "ridge", table).inference().names
    with pytest.warns(ShrinkageWarning, match="Not tested.*'town=Ripon'"):
        found = fitted("left", "lasso", table, force="age").inference().to_frame()
    others = pd.get_dummies(table.town)[["Hull"]].join(table[["age", "noise"]]).astype(float)
    expected = sm.Logit(table.left == "yes", sm.add_constant(others)).fit(disp=0).params.age
    assert found.set_index("name").estimate.age == pytest.approx(expected)


def test_compare_skips_what_does_not_apply():
    table = customers().assign(leak=lambda t: (t.left == "yes") & (t.index < 50))
    result = compare(table, "left", "ols,lasso,pls,pcr", columns=[*PREDICTORS, "leak"], folds=3)
    assert list(result.models) == ["lasso", "mean"]
    assert "Separation: column 'leak" in result.skipped["ols"]
    assert "squared" in result.skipped["pls"]
    assert "Skipped pls and pcr: each needs squared loss" in result.summary()
    assert "log loss" in result.verdict
    with pytest.raises(SeparationError, match="column 'leak"):
        fitted("left", table=table, columns=[*PREDICTORS, "leak"])


@pytest.mark.parametrize("target", ["left", "tier", "claims"])
def test_stability_inference_and_the_report(target, tmp_path):
    model = fitted(target, "lasso", **CASES.get(target, [{}])[0])
    stability = model.stability(4)
    assert stability.frequencies[list(stability.names).index("age")] == 1
    result = model.inference()
    ages = [k for k, name in enumerate(result.names) if name.startswith("age")]
    assert result.p_values[ages].min() < 0.001
    if target != "tier":
        low, high = result.intervals[ages[0]]
        assert low < {"left": 0.1, "claims": 0.05}[target] < high
    model.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Normal Q-Q" not in page
    for title in "Calibration", "ROC curve", "Lift", "Confusion table":
        assert (f">{title}</h" in page) == (target != "claims")


@pytest.mark.parametrize(
    ("target", "change", "options", "message"),
    [
        ("left", {"left": "no"}, {}, "'no' in every row"),
        ("left", {"left": lambda t: "id" + t.index.astype(str)}, {}, "too many for classes"),
        ("left", {}, {"family": "poisson"}, "needs numbers"),
        ("left", {}, {"family": "logistic"}, "pass one of"),
        ("left", {}, {"log_target": True}, "--log-target"),
        ("left", {}, {"exposure": "years"}, "--exposure scales"),
        ("left", {}, {"test": customers().assign(left="maybe")}, "training never saw"),
        ("tier", {}, {"family": "binomial"}, "--family multinomial"),
        ("tier", {"tier": lambda t: t.tier.where(t.index > 1, "tin")}, {}, "--missing 'tin'"),
        ("claims", {"claims": lambda t: t.claims - 1}, {"family": "poisson"}, "holds -1"),
        ("claims", {"claims": 0}, {"family": "poisson"}, "above zero in only 0"),
        ("claims", {"years": lambda t: t.years // 1}, {"exposure": "years"}, "must be positive"),
        ("claims", {}, {"family": "gamma"}, "'tweedie' allows zeros"),
        ("claims", {}, {"family": "poisson", "power": 1.5}, "only the family 'tweedie'"),
    ],
)
def test_clear_errors(target, change, options, message):
    with pytest.raises(InputError, match=message):
        fitted(target, table=customers().assign(**change), **options)


def test_requests_that_do_not_suit_the_target():
    with pytest.raises(InputError, match="no interval"):
        fitted("left").predict(customers(), interval=0.9)
    with pytest.raises(InputError, match="no probabilities"):
        fitted("cost").predict_proba(customers())
    with pytest.raises(InputError, match="'years'"):
        fitted("claims", exposure="years").predict(customers().drop(columns="years"))


def test_zeros_fitted_near_zero_do_not_loosen_the_bounds():
    rng = np.random.default_rng(0)
    dose = np.concatenate([rng.uniform(-40, -5, 100), rng.uniform(0, 2, 100)])
    table = pd.DataFrame({"dose": dose, "cases": rng.poisson(np.exp(dose))})
    model = fit(table, "cases", "ols", family="poisson", folds=4)
    assert model.predict(pd.DataFrame({"dose": [1000.0]}))[0] < 20 * table.cases.max()


@pytest.mark.parametrize("seed", range(3))
def test_the_group_lasso_converges_where_a_forced_level_separates_an_early_fold(seed):
    rng, day = np.random.default_rng(seed), np.arange(120)
    shop, town = rng.choice(list("abcd"), 120), rng.choice(list("xyz"), 120)
    bought = np.where((shop < "c") & (day < 60), shop == "a", rng.random(120) < 0.5)
    table = {"day": day, "shop": shop, "town": town, "bought": bought}
    model = fit(table, "bought", "group-lasso", force="shop", time="day", folds=4)
    assert model.training.fit.missed_gap == 0


def test_the_quadratic_model_follows_the_tuning_curve_of_overdispersed_counts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = rng.poisson(200 * np.exp(0.3 * X[:, 0]) * rng.gamma(3, 1 / 3, 300))
    table, options = dict(zip("abc", X.T, strict=True)) | {"y": y}, {"family": "poisson"}
    rough = compare(table, "y", "ridge", **options).models["ridge"].training.fit.search.curve.mean
    exact = fit(table, "y", "ridge", **options).training.fit.search.curve.mean
    assert_allclose(rough[:60], exact[:60], rtol=0.003)


def test_early_blocks_in_time_are_too_small_for_the_quadratic_model():
    table = customers(400).assign(day=np.arange(400))

    def model(**options):
        training = fitted("tier", "ridge", table, **options).training
        return quadratic_model(training.data, list(training.design.splits(training.design.cells)))

    assert model() is not None
    assert model(time="day") is None
