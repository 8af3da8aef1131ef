"""The query gives what `predict` does, when real databases run it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage import InputError
from tests.export.databases import DIALECTS, as_text, run
from tests.export.models import FORMAT_1, KINDS, fitted, new_sales
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
RNG = np.random.default_rng(0)


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


def check(model, frame, dialect, table="data", **reading):
    result = run(dialect, model.to_sql(table, dialect, **reading), frame, table)
    expected = model.predict(frame, **reading)
    if expected.dtype.kind == "f":
        assert_allclose(result["prediction"], expected, rtol=1e-9, atol=1e-9)
    else:
        assert result["prediction"].tolist() == expected.tolist()
    if model.classes:
        shares = result[[f"probability_{label}" for label in model.classes]]
        assert_allclose(shares, model.predict_proba(frame), atol=1e-9)
    return result


def line_in(cells, **options):
    """A model of one column, x, in which every distinct cell matters."""
    x = list(cells) * 6
    y = np.tile(np.arange(len(cells)) ** 1.5, 6) + RNG.normal(size=len(x)) / 100
    return shrinkage.fit({"x": x, "y": y}, "y", "ols", folds=2, groups=False, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_on_typed_and_on_text_columns(kind, dialect):
    for frame in (new_sales(), as_text(new_sales())):
        result = check(fitted(kind), frame, dialect)
        assert list(result)[-frame.shape[1] :] == list(frame)


def test_those_models_have_every_kind_of_term():
    terms = fitted("additive").terms
    assert {axis.part for term in terms for axis in term.axes} >= {"season", "weekday", "hour"}
    pairs = {tuple(a.is_levels for a in term.axes) for term in terms if len(term.axes) == 2}
    assert {sum(pair) for pair in pairs} == {0, 1, 2}
    assert fitted("additive of growth").contents.additive.is_log


def test_a_file_of_format_1(dialect):
    check(shrinkage.load(FORMAT_1), houses(30, seed=2), dialect)


def test_names_and_levels_stay_text(dialect):
    levels = ["O'Neil", 'a "b" c', "'); DROP TABLE data; --", "back\\", "50%_*[", "{0} ?", "$$/*"]
    names = ['x"; DROP TABLE data; --', "select", "{0} %s", "_step_1", "prediction", " grö  ße\n"]
    frame = pd.DataFrame(RNG.normal(size=(70, 6)), columns=names).assign(**{"it's": levels * 10})
    frame["y"] = frame[names].sum(axis=1) + np.arange(70) % 7 + RNG.normal(size=70)
    model = shrinkage.fit(frame, "y", "ols", folds=2)
    assert list(check(model, frame, dialect, 'my "t"; --')) == ["prediction"]


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (["New York", "Zürich", "ΟΔΟΣ", "m²", "Inc", "NA"], ["new \t york ", "ZÜRICH", "οδος"]),
        (["New York", "Zürich", "m²", "Inc", "1.", None], ["M2", "inc.", '"Inc"', "1.", "?", "x"]),
        (["МОСКВА", "Щёлково", "Йошкар-Ола", "Уфа", "Тверь"], ["москва", "ЩЁЛКОВО", "Омск"]),
        (["7", "10", "0", "-1", "1.5"], ["007", "7.0", "10,00", "00", "1,5", "1.50", "70", "-1"]),
        (["7", "10", "0", "-1", "1.5"], [7.0, 10.0, -1.0, 1.5, 0.0, None]),
        (["yes", "no"], ["TRUE", "f", "Y", "0", "1.0", "maybe", ""]),
        (["yes", "no"], [True, False]),
        (["AA", "Aa", "aa", "b"], ["AA", " Aa", "aa", "aA", "B"]),
    ],
)
def test_spellings_of_levels(training, new, dialect):
    model = line_in(training, categorical="x", case="keep" if "Aa" in training else None)
    check(model, pd.DataFrame({"x": new}), dialect)
    check(model, pd.DataFrame({"x": training}), dialect)


DAYS = ["2019-03-04", "2020-12-25", "2021-07-19"]


@pytest.mark.parametrize(
    ("training", "new", "options"),
    [
        ([1.5, 20, 300], ["$1,234.50", " 12 ", "(1,250.5)", "5%", "−3", "1e3", ".5", "n/a"], {}),
        ([1.5, 20, 300], ["1 234.5", "12,34,567", "+7", "-$3.5", "#DIV/0!", "", None], {}),
        (["1,5", "20,25", "1.300,5"], ["1.234,5", "7,25 €", "1.000", "12,5 %", "-0,5"], {}),
        (["1,5", "20,25", "1.300,5"], [1.234, 7.0, None], {}),
        ([1.5, 20, -999, 300], ["-999", "-999.0", "3"], {"missing": "-999"}),
        ([1.5, 20, 99, 300], [99.0, 3.0], {"missing": "x=99"}),
        (["1.5 p", "20", "<300"], ["2", "7.3 p", "<5", "250+", "4*"], {"numeric": "x"}),
        (DAYS, ["2020-02-29", "2020/1/5", "1969-12-31 23:59:59.5", "2020-03", "20200105"], {}),
        (DAYS, ["2020-01-05T10:30:00Z", "2020-01-05 10:30-05:30", "2020-01-05 00:10:00+01"], {}),
        (DAYS, ["5 Jan 2020", "March 3rd, 2021", "7-Sep-99", "Jan-10", "2010-Q3", "2010q2"], {}),
        (DAYS, ["2010 W52", "2021-W01", "2020w7", "2020M10", "2020-H2", "Q3 2010", "202003"], {}),
        (DAYS, ["05Jan2020", "2020 Mar", "2020-May-07", "Sept 2020", "03/2020", "Jan '21"], {}),
        (["25/12/2020", "1/2/2019", "3/4/2021"], ["01/02/2020", "3.4.21 12:05 am", "NA"], {}),
        (["12/25/2020", "1/2/2019", "3/4/2021"], ["01/02/2020", "3/4/69 1:05:09 PM"], {}),
        (["1:30:00", "2:15:30", "26:00:00"], ["0:45:10", "3 days 01:00:00", "10:30", "?"], {}),
        (["25:13", "31:40", "59:59"], ["28:30", "45:01.5", "1:02:03"], {}),
    ],
)
def test_spellings_of_numbers_and_dates(training, new, options, dialect):
    model = line_in(training, **options)
    assert [effect.name for effect in model.effects][:1] == ["x"]
    check(model, pd.DataFrame({"x": new}), dialect)


def test_a_cell_that_cannot_be_read_gets_no_prediction(dialect):
    for training, new in [
        ([1.5, 20, 300], ["2", "12 kg", "1,5", "0,125", "inf", "--5", "$", "1.2.3"]),
        (DAYS, ["2020-01-05", "01/02/2020", "2020-13-01", "now", "2020-01-05 10:00 est", "5"]),
    ]:
        result = run(dialect, line_in(training).to_sql("data", dialect), pd.DataFrame({"x": new}))
        assert result["prediction"].isna().tolist() == [False] + [True] * (len(new) - 1)
    frame = as_text(new_sales())[:1].assign(area="large")
    result = run(dialect, fitted("three classes").to_sql("data", dialect, keep="area"), frame)
    assert result.to_numpy().tolist() == [[None] * 4 + ["large"]]


def test_the_tables_own_conventions(dialect):
    check(line_in(DAYS), pd.DataFrame({"x": ["01/02/2020"]}), dialect, dates="month-first")
    frame = pd.DataFrame({"x": ["1,500", "void"]})
    check(line_in([1.5, 20, 300]), frame, dialect, decimal=",", missing="void")


def test_thousands_of_levels(dialect):
    shops = np.repeat(np.arange(3000), 4)
    frame = pd.DataFrame({"shop": [f"Shop {k}" for k in shops]})
    frame["y"] = np.sin(shops) + RNG.normal(size=len(shops)) / 10
    model = shrinkage.fit(frame, "y", "additive", categorical="shop", folds=2, groups=False)
    assert len(model.terms[0].values) > 3000
    check(model, pd.DataFrame({"shop": [*frame.shop[::50], "x", "Shop 3001", None]}), dialect)


def test_more_terms_than_sqlite_allows_in_one_sum():
    frame = pd.DataFrame(RNG.normal(size=(30, 1100))).add_prefix("x")
    model = shrinkage.fit(frame.assign(y=frame.sum(axis=1)), "y", "ridge", folds=2)
    assert len(model.effects) == 1100
    check(model, frame[:3], "sqlite")


def test_duckdb_keeps_the_order_of_the_rows():
    """On several threads, any join would lose it."""
    frame = new_sales().assign(x="7")
    for model in (fitted("additive"), line_in(["7", "8", "9"], categorical="x")):
        plan = run("duckdb", "EXPLAIN " + model.to_sql("data", "duckdb"), frame)
        assert "JOIN" not in plan.iloc[0, 1].upper()


def test_a_schema_before_the_table():
    query = fitted("lasso").to_sql("temp.data")
    assert len(run("sqlite", query, new_sales())) == 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"dialect": "oracle"}, "duckdb"), ({"table": ""}, "its name"), ({"sheet": 1}, "no option")],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        fitted("lasso").to_sql(**arguments)
