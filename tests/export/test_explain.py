"""Explanations, and the effects and scores as frames."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import shrinkage
from tests.export.models import FORMAT_1, KINDS, fitted, new_sales, sales
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")


@pytest.mark.parametrize("kind", KINDS)
def test_the_parts_add_up_to_the_linear_predictor(kind):
    model, new = fitted(kind), new_sales()
    total = model.explain(new).sum(axis=1).to_numpy()
    if model.family == "multinomial":
        assert_allclose(softmax(total.reshape(80, 3), axis=1), model.predict_proba(new), atol=1e-9)
    elif model.family == "binomial":
        assert_allclose(expit(total), model.predict_proba(new)[:, 1], atol=1e-9)
    else:
        is_log = model.family != "gaussian" or model.schema.log_target
        assert_allclose(np.exp(total) if is_log else total, model.predict(new), atol=1e-9)


@pytest.mark.parametrize("kind", ["lasso", "products", "three classes", "additive"])
def test_each_term_averages_zero_in_training(kind):
    parts = fitted(kind).explain(sales()).drop(columns=["base", "bound"], errors="ignore")
    assert_allclose(parts.mean(), 0, atol=1e-6)


def test_a_term_is_its_coefficient_times_the_distance_from_the_mean():
    table = houses(gaps=False)
    model, new = shrinkage.fit(table, "price", "ols"), table[5:9].assign(town="Selby")
    parts = model.explain(new)
    assert list(parts) == ["base", "area", "age", "noise", "town", "garden"]
    assert parts.index.tolist() == [5, 6, 7, 8]
    assert_allclose(parts["base"], table.price.mean())
    assert_allclose(parts["area"], model.coefficients["area"] * (new.area - table.area.mean()))
    assert_allclose(parts["town"], 0)
    assert model.explain(new[:0]).shape == (0, 6)
    with pytest.warns(shrinkage.ShrinkageWarning, match="4 in 'town'"):
        model.explain(new)


def test_a_bound_has_a_column_of_its_own():
    far_areas_and_dates = [4, 5, 8, 9]
    assert (
        np.flatnonzero(fitted("log").explain(new_sales())["bound"]).tolist() == far_areas_and_dates
    )


def test_classes_each_get_a_row():
    parts = fitted("three classes").explain(new_sales()[3:5])
    assert parts.index.tolist() == [(row, k) for row in (3, 4) for k in ("high", "low", "mid")]


def test_a_file_of_format_1():
    model, new = shrinkage.load(FORMAT_1), houses(20, seed=3)
    assert_allclose(np.exp(model.explain(new).sum(axis=1)), model.predict(new))
    assert len(model.to_frame()) == 1 + len(model.effects)


def test_effects_as_a_frame():
    model = fitted("three classes")
    frame = model.to_frame()
    assert frame["coefficient"][:3].tolist() == model.intercept
    assert dict(frame[["name", "coefficient"]][3:].to_numpy()) == model.coefficients
    row = frame.set_index("name").loc["town=Hull [mid]"]
    assert (row["term"], row["class"]) == ("town", "mid")
    assert row["ratio"] == pytest.approx(np.exp(row["coefficient"]))


def test_an_additive_models_frame_is_enough_to_predict_from():
    model, new = fitted("additive"), new_sales()[20:].dropna()
    frame, parts = model.to_frame(), model.explain(new)
    curve = frame[(frame.term == "age") & frame.value.notna()]
    assert_allclose(np.interp(new.age, curve.value, curve.effect), parts["age"], atol=1e-12)
    cells = frame[frame.term == "town × garden"].set_index(["level", "level_2"]).effect
    own = [cells[town, str(has).lower()] for town, has in zip(new.town, new.garden, strict=True)]
    assert_allclose(own, parts["town × garden"])


def test_effects_stay_text_in_a_spreadsheet(tmp_path):
    table = houses().rename(columns={"area": "=SUM(A1)", "age": 'a,"b"'})
    model = shrinkage.fit(table, "price", "ols")
    model.write_effects(tmp_path / "effects.csv")
    written = pd.read_csv(tmp_path / "effects.csv")
    assert written.name.tolist()[:3] == ["intercept", "'=SUM(A1)", 'a,"b"']
    assert_allclose(written.coefficient, model.to_frame().coefficient)


def test_scores_as_a_frame():
    comparison = shrinkage.compare(houses(), "price", ["ols", "ridge"], folds=3)
    frame = comparison.to_frame()
    assert frame.method.tolist() == list(comparison.models)
    assert frame.rmse.tolist() == [score.rmse for score in comparison.scores]
    assert not frame.isna().all().any()
