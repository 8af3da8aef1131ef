"""A model against new actual values."""

import json

import numpy as np
import pytest
from sklearn import metrics

import shrinkage
from tests.export.models import FORMAT_1, KINDS, fitted, sales
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
NEW = sales(400, seed=5)


def test_errors_and_coverage_of_numbers():
    model = fitted("log")
    result, (predicted, lower, upper) = model.score(NEW, 0.8), model.predict(NEW, 0.8).T
    assert result.errors == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(NEW.price, predicted),
            "mae": metrics.mean_absolute_error(NEW.price, predicted),
            "r2": metrics.r2_score(NEW.price, predicted),
            "bias": np.mean(NEW.price - predicted),
        }
    )
    assert result.coverage == NEW.price.between(lower, upper).mean()
    assert result.to_frame().training[0] == model.record.score.rmse


def test_errors_of_classes_and_counts():
    model = fitted("three classes")
    errors, shares = model.score(NEW).errors, model.predict_proba(NEW)
    assert errors["log_loss"] == pytest.approx(metrics.log_loss(NEW.band, shares))
    assert errors["auc"] == pytest.approx(
        metrics.roc_auc_score(NEW.band, shares, multi_class="ovr")
    )
    assert errors["accuracy"] == pytest.approx(np.mean(model.predict(NEW) == NEW.band))
    expected = metrics.mean_poisson_deviance(NEW.calls, fitted("poisson").predict(NEW))
    assert fitted("poisson").score(NEW).errors["deviance"] == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_like_those_of_training_have_not_drifted(kind):
    for rows in (1, 10, 400):
        result = fitted(kind).score(NEW[:rows])
        assert result.drifted == []
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_rows"] == rows


@pytest.mark.parametrize("kind", ["products", "additive"])
@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("area", NEW.area + 20, "the mean went from"),
        ("area", 1000 + 3 * (NEW.area - 1000), "outside the training range"),
        ("age", NEW.age.where(NEW.index % 2 == 0), "missing cells went from"),
        ("town", NEW.town.replace("York", "Hull"), "'Hull' went from"),
        ("town", NEW.town.where(NEW.index % 5 > 0, "Selby"), "20% unseen levels"),
        ("sold", NEW.sold + np.timedelta64(900, "D"), "to 2022-0"),
    ],
)
def test_each_kind_of_drift_is_named(kind, name, values, words):
    result = fitted(kind).score(NEW.assign(**{name: values}))
    assert result.drifted == [name]
    assert words in repr(result)


def test_the_verdict_tells_a_change_from_chance():
    model = fitted("lasso")
    assert "within chance" in model.score(NEW).verdict
    assert "too narrow" not in repr(model.score(NEW))
    shifted = model.score(NEW.assign(price=NEW.price + 4))
    assert "worse" in shifted.verdict
    assert "too narrow" in repr(shifted)


def test_weights_and_rows_without_a_target():
    table = houses().assign(w=np.arange(150) % 3 + 1.0)
    model = shrinkage.fit(table, "price", "ridge", weights="w")
    new = table.assign(price=table.price.where(table.index < 140))
    result = model.score(new)
    errors = (table.price - model.predict(table))[:140]
    assert result.errors["mae"] == pytest.approx(np.average(errors.abs(), weights=table.w[:140]))
    assert "Rows without a 'price' (10) are left out." in result.notices
    with pytest.raises(shrinkage.InputError, match="nothing to score"):
        model.score(new[140:])
    with pytest.raises(shrinkage.InputError, match="'price'"):
        model.score(new.drop(columns="price"))


def test_a_file_of_format_1():
    new = houses(200, seed=4)
    assert shrinkage.load(FORMAT_1).score(new.assign(area=new.area + 30)).drifted == ["area"]
