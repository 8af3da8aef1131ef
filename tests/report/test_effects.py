"""The pictures of terms show what the model predicts."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import shrinkage
from shrinkage import InputError, plots
from tests.report.test_browser import measured

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri"]


@pytest.fixture(scope="module")
def shop():
    rng, n = np.random.default_rng(0), 1500
    a, b, c, day = *rng.uniform(-2, 2, (3, n)), rng.integers(5, size=n)
    kind = rng.choice(["$x$", "<b>"], n)
    y = 3 * np.sin(2 * a) + day % 3 + b * c + b * (kind == "<b>") + rng.normal(0, 0.3, n)
    return pd.DataFrame({"a": a, "b": b, "c": c, "day": np.take(DAYS, day), "kind": kind, "y": y})


@pytest.fixture(scope="module")
def additive(shop):
    return shrinkage.fit(shop, "y", "additive", pairs=["b:c", "b:kind"], folds=2)


def parts(model, shop, term, **values):
    rows = shop.iloc[[0] * len(next(iter(values.values())))].assign(**values)
    return model.explain(rows)[term].to_numpy()


def test_a_curve_is_the_model_s_and_its_band_holds_the_truth(additive, shop, ax):
    x, drawn = plots.effects(additive, "a", ax=ax).lines[1].get_xydata().T
    np.testing.assert_allclose(drawn, parts(additive, shop, "a", a=x), atol=1e-9)
    band = ax.collections[0].get_paths()[0]
    truth = 3 * (np.sin(2 * x) - np.sin(2 * shop.a).mean())
    assert band.contains_points(np.column_stack([x, truth])[1:-1]).mean() > 0.7
    assert np.ptp(ax.patches[0].get_data().values[1:-1]) < 0.08  # The rows are uniform.


def test_levels_are_in_their_natural_order_beside_their_shares(additive, shop, ax):
    plots.effects(additive, "day", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == DAYS
    np.testing.assert_allclose(ax.lines[0].get_xdata(), parts(additive, shop, "day", day=DAYS))
    widths, counts = [bar.get_width() for bar in ax.patches], shop.day.value_counts()[DAYS]
    np.testing.assert_allclose(np.divide(widths, max(widths)), counts / counts.max(), 1e-3)


def test_pairs_are_a_heat_map_or_a_few_curves(additive, shop):
    first, second = plots.effects(additive, ["b × c", "b × kind"], ax=Figure().subplots(2))
    corners = np.asarray(first.images[0].get_array())[[0, 0, -1, -1], [0, -1, 0, -1]]
    b, c = (shop[name].agg(["min", "max"]).to_numpy() for name in "bc")
    expected = parts(additive, shop, "b × c", b=np.tile(b, 2), c=np.repeat(c, 2))
    np.testing.assert_allclose(corners, expected, 0.01)
    assert np.sign(corners).tolist() == [1, -1, -1, 1]
    for line in second.lines[1:]:
        x, drawn = line.get_xydata().T
        kind = line.get_label().removeprefix("kind=")
        np.testing.assert_allclose(drawn, parts(additive, shop, "b × kind", b=x, kind=kind), 1e-9)
    assert len(second.lines) == 3


@pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
@pytest.mark.parametrize("options", [{}, {"degree": 3}, {"log_target": True}])
def test_a_straight_line_model_draws_its_lines(shop, tmp_path, options):
    table = shop.assign(y=shop.y + 20, a=shop.a.where(shop.index % 10 > 0))
    model = shrinkage.fit(table, "y", "ols", folds=2, **options)
    model.save(tmp_path / "m.json")
    for own in (model, shrinkage.load(tmp_path / "m.json")):
        ax = plots.effects(own, "a", ax=Figure().add_subplot())
        x, drawn = ax.lines[1].get_xydata().T
        predicted = model.predict(table.iloc[[1] * len(x)].assign(a=x))
        assert np.ptp((np.log(predicted) if "log_target" in options else predicted) - drawn) < 1e-9
        assert len(ax.patches) == (own is model)
        assert ("10.0% of rows" in "".join(text.get_text() for text in ax.texts)) == (own is model)
    if "log_target" in options:
        ratios = [float(label.get_text()[1:]) for label in ax.get_yticklabels()]
        np.testing.assert_allclose(np.exp(ax.get_yticks()), ratios)


def test_a_typing_slip_does_not_squeeze_the_curve(shop, ax):
    slip = shop.assign(a=shop.a.where(shop.index > 0, 500))
    plots.effects(shrinkage.fit(slip, "y", "additive", pairs=[], folds=2), "a", ax=ax)
    assert ax.get_xlim()[1] < 3


def test_the_report_of_a_loaded_model_draws_and_names_every_term(additive, tmp_path):
    additive.save(tmp_path / "m.json")
    loaded = shrinkage.load(tmp_path / "m.json")
    titles = re.findall("<figure><h3>(.*?)</h3>", loaded._repr_html_())
    assert titles == [term.name for term in additive.terms]
    for view in measured([loaded], tmp_path):
        assert (view["clashes"], view["overflow"], view["foreign"]) == ([], 0, 0)
        assert {"$x$", "<b>", "kind=$x$"} <= set(view["labels"])


def test_negative_effects_look_negative(shop):
    page = shrinkage.fit(shop.assign(y=shop.y - 9 * shop.c), "y", "ols", folds=2)._repr_html_()
    rows = {row[0]: row for row in page.split('"source"><th scope="row"><bdi>')[1:]}
    assert '<i class="negative" style="width: 50' in rows["c"].split("</tr>")[0]
    assert "negative" not in rows["b"].split("</tr>")[0]


def test_mistakes_name_their_remedy(additive, arrays, ax):
    for message, call in {
        "no term 'z'. Its terms are 'a'": lambda: plots.effects(additive, "z", ax=ax),
        "one for each of 2": lambda: plots.effects(additive, ["a", "day"], ax=ax),
        "result of shrinkage.fit": lambda: plots.effects(shrinkage.Ridge().fit(*arrays), ax=ax),
        "plots.effects": lambda: plots.coefficients(additive, ax=ax),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
