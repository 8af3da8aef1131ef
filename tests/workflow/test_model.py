"""Saving, loading and predicting."""

import contextlib
import inspect
import json
import pickle
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from shrinkage import Comparison, InputError, Model, ShrinkageWarning, fit, load
from shrinkage.methods.registry import METHODS
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_is_the_same_model(method, tmp_path):
    model = fit(
        houses(), "price", method, degree=2, interactions="area:town", log_target=True, folds=4
    )
    model.save(tmp_path / "m.json")
    new = houses(30, seed=1)
    for copy in load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(new, interval=0.8), model.predict(new, interval=0.8))
        assert copy.summary() == model.summary()
        assert copy.training is None


@pytest.mark.parametrize(
    ("step", "as_read"),
    [
        *((step, lambda periods: periods.asi8) for step in "YQMWD"),  # from a Parquet file
        *((step, lambda periods: periods.astype(str)) for step in "YW"),  # from a frame
    ],
)
def test_format_1_reads_periods_as_it_did(step, as_read, tmp_path):
    periods = pd.period_range("2010-01-01", periods=4, freq=step).repeat(5)
    y = np.repeat([1.0, 3.0, 5.0, 7.0], 5)
    fit({"t": as_read(periods), "y": y}, "y", "ols").save(path := tmp_path / "m.json")
    stored = json.loads(path.read_text()) | {"version": 1}
    stored["schema"]["predictors"][0].pop("guarded", None)
    path.write_text(json.dumps(stored))
    pd.DataFrame({"t": periods}).to_parquet(new := tmp_path / "new.parquet")
    np.testing.assert_allclose(load(path).predict(new), y)


def test_format_1_still_opens():
    model = load(FORMATS / "version-1.json")
    stored = json.loads((FORMATS / "version-1.json").read_text())
    effects = {effect["name"]: effect["coefficient"] for effect in stored["effects"]}
    row = {"area": 90.0, "age": 12.0, "noise": 0.0, "town": "Hull", "garden": "no"}
    values = row | {"town=Hull": 1, "garden=no": 1, "area^2": 90.0**2, "age^2": 12.0**2}
    logarithm = stored["intercept"] + sum(values.get(name, 0) * b for name, b in effects.items())
    prediction = model.predict({name: [value] for name, value in row.items()})
    assert prediction == pytest.approx([stored["smearing"] * np.exp(logarithm)])
    assert model.record.score.rmse == stored["record"]["score"]["rmse"]
    assert "one-SE" in model.summary()


def test_format_1_predicts_as_its_release_did_even_once_saved_again(tmp_path):
    expected = json.loads((FORMATS / "version-1-predictions.json").read_text())
    load(FORMATS / "version-1.json").save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 2
    for path in FORMATS / "version-1.json", tmp_path / "m.json":
        for level, values in expected["intervals"].items():
            found = load(path).predict(expected["rows"], interval=float(level))
            assert_allclose(found, values, rtol=1e-13)


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    for n in (3000, 30_000):
        fit(houses(n), "price", "ridge").save(tmp_path / f"{n}.json")
    assert (tmp_path / "30000.json").stat().st_size < 1.02 * (tmp_path / "3000.json").stat().st_size


def test_columns_are_matched_by_name():
    model, new = fit(houses(), "price", "best-subset"), houses(20, seed=1, gaps=False)
    expected = model.predict(new)
    assert model.coefficients["noise"] == 0
    assert_allclose(
        model.predict(new.drop(columns=["noise", "price"]).iloc[:, ::-1].assign(extra="x")),
        expected,
    )
    with pytest.raises(InputError, match="'area'"):
        model.predict(new.drop(columns="area"))
    with pytest.warns(ShrinkageWarning, match="training mean: 20 in 'area'"):
        blank = model.predict(new.assign(area=None))
    assert_allclose(blank, model.predict(new.assign(area=houses().area.mean())))


@pytest.mark.parametrize("method", ["ols", "lasso", "stepwise", "pls"])
@pytest.mark.parametrize("log_target", [False, True])
def test_intervals_cover_skewed_noise(method, log_target):
    def table(n, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, 8))
        y = X[:, 0] + rng.exponential(size=n)
        return {f"x{j}": X[:, j] for j in range(8)} | {"y": np.exp(y) if log_target else y}

    new, covered = table(2000, 999), []
    for seed in range(12):
        model = fit(table(200, seed), "y", method, log_target=log_target)
        _, lower, upper = model.predict(new, interval=0.9).T
        covered.append(np.mean((lower <= new["y"]) & (new["y"] <= upper)))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.02)


def test_intervals_keep_widening_beyond_the_residuals():
    model = fit(houses(20, gaps=False), "price", "ridge")
    widths = [
        np.diff(model.predict(houses(10), interval=level)[0, 1:]) for level in (0.5, 0.95, 0.999)
    ]
    assert widths[0] < widths[1] < widths[2]
    with pytest.raises(InputError, match="interval is 90"):
        model.predict(houses(10), interval=90)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "a,b\n1,2\n", "not a model file"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "Upgrade"),
        (lambda text: text.replace('"name": "area"', '"name": "size"', 1), "do not match"),
    ],
)
def test_a_damaged_or_newer_file(damage, message, tmp_path):
    (tmp_path / "m.json").write_text(damage((FORMATS / "version-1.json").read_text()))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "m.json")


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value[:3])
    for key, item in items:
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def edited(file, place, junk, remove):
    stored = json.loads(file.read_text())
    everywhere = list(places(stored))
    container, key = everywhere[place % len(everywhere)]
    if remove:
        del container[key]
    else:
        container[key] = junk
    return json.dumps(stored)


JUNK = [None, True, -1, 0, 10**400, 1e308, -0.5, "", "area", [], [[]], {}, {"keys": 1}, ["a", "a"]]


@settings(max_examples=400)
@given(
    file=st.sampled_from(sorted(FORMATS.glob("version-?.json"))),
    place=st.integers(0, 10**6),
    junk=st.sampled_from(JUNK),
    remove=st.booleans(),
)
def test_any_edit_gives_a_working_model_or_a_clear_error(tmp_path, file, place, junk, remove):
    (tmp_path / "m.json").write_text(edited(file, place, junk, remove))
    with contextlib.suppress(InputError):
        model = load(tmp_path / "m.json")
        assert model.summary()
        assert model.predict(houses(9), interval=0.9).shape == (9, 3)


@pytest.mark.parametrize("escaped", [False, True])
def test_a_file_whose_accents_were_decomposed(tmp_path, escaped):
    table = houses().replace({"Hull": "Zürich"}).rename(columns={"area": "größe"})
    model = fit(table, "price", "ols")
    model.save(path := tmp_path / "m.json")
    stored = json.loads(unicodedata.normalize("NFD", path.read_text("utf-8")))
    path.write_text(json.dumps(stored, ensure_ascii=escaped), "utf-8")
    assert np.array_equal(load(path).predict(table), model.predict(table))


def test_serial_numbers_are_not_taken_for_dates():
    table = houses().assign(sold=np.datetime64("2020-01-01") + np.arange(150) * 7 % 150)
    with pytest.raises(InputError, match="holds numbers, where the model was fitted to dates"):
        fit(table, "price", "ols").predict(table.assign(sold=45070))


@pytest.mark.parametrize(("result", "count"), [(Model, 9), (Comparison, 8)])
def test_help_lists_the_public_attributes(result, count):
    listed = re.findall(r"^ {4}(\w+): ", inspect.getdoc(result), re.M)
    assert len(listed) == count
    assert set(listed) <= {*dir(result), *result.__dataclass_fields__}
