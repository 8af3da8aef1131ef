"""Each rule for a column's meaning: where it applies, where it must not, and its option."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shrinkage.errors import InputError
from shrinkage.tables import Encoder, Factor, Options, Schema, open_table, profile_table
from tests.tables.samples import Chunked, as_csv, encode, saved
from tests.tables.test_profile import outcome

N = 60
NOISE = np.random.default_rng(0).normal(size=N).round(3)
AMOUNTS = np.random.default_rng(1).uniform(30, 90, N).round(1).tolist()


def cycle(*cells):
    return [cells[row % len(cells)] for row in range(N)]


def read(cells, y=NOISE, **options):
    """The meaning of the column x, its design, and the notices."""
    profile, X, _ = encode({"y": y, "x": cells}, **options)
    return profile.schema.predictors[0], X, " ".join(profile.notices)


def fitted(cells, y=NOISE, **options):
    """A schema that has been saved and loaded."""
    schema = profile_table({"y": y, "x": cells}, Options("y", **options)).schema
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


def predicted(schema, cells, **options):
    table, encoder = Encoder(schema, target=False).open({"x": cells}, Options(**options))
    return next(encoder.batches(table))


def days(*date):
    return (datetime.datetime(*date) - datetime.datetime(1970, 1, 1)) / datetime.timedelta(1)


def test_spellings_with_different_targets_stay_apart():
    cells, y = cycle("AA", "Aa", "aa", "wild"), np.array(cycle(10, 5, 0, 2)) + NOISE
    assert "separate levels" in read(cells, y)[2]
    schema = fitted(cells, y)
    assert schema.predictors[0].levels == ("AA", "Aa", "aa", "wild")
    encoded = predicted(schema, ["Aa ", "aa", "aA"])
    assert encoded.X.tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert encoded.unseen["x"].tolist() == [False, False, True]
    assert read(cells, y, case="merge")[0].counts == (45, 15)


def test_spellings_with_like_targets_merge_and_say_so():
    cells = cycle("York", "york", "Hull")
    factor, _, notices = read(cells, 1e9 + NOISE)
    assert factor.counts == (20, 40)
    assert "'York' and 'york' were read as one level: 'x'" in notices
    assert read(cells, case="keep")[0].counts == (20, 20, 20)


@pytest.mark.parametrize(
    ("cells", "classes", "notice"),
    [
        (("AA", "Aa", "aa"), 3, "separate levels: 'y'"),
        (("AABB", "AaBB", "wild"), 3, "separate levels: 'y'"),
        (("Yes", "yes", "no"), 2, "one level: 'y'"),
    ],
)
def test_the_spellings_of_a_targets_classes(cells, classes, notice):
    profile, _, y = encode({"y": cycle(*cells), "x": NOISE})
    assert len(set(y)) == len(profile.schema.classes.levels) == classes
    assert notice in profile.notices[0]


def test_chance_seldom_parts_spellings():
    targets = np.random.default_rng(2).standard_t(4, (100, N))
    assert not any(read(cycle("York", "york", "Hull"), y)[0].exact for y in targets)


def test_a_frames_categories_are_its_levels():
    factor = read(pd.Categorical(cycle("AA", "Aa", "missing", None)))[0]
    assert factor.levels == ("(missing)", "AA", "Aa", "missing")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (("NA", "ZA", "", "BW"), ("(missing)", "NA", "BW", "ZA")),
        (("NA", "EU", None), ("(missing)", "NA", "EU")),
        (("NA", "ZA", "BW"), ("(missing)", "BW", "ZA")),
        (("NA", "No", "", "Gd"), ("(missing)", "Gd", "No")),
    ],
)
def test_na_is_a_level_among_codes_with_gaps(cells, levels):
    schema = fitted(cycle(*cells))
    assert schema.predictors[0].levels == levels
    X = predicted(schema, ["NA", ""]).X
    assert (X[0] != X[1]).any() == ("NA" in levels)
    assert "NA" not in read(cycle(*cells), missing="NA")[0].levels


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "Unnamed: 0.1", "level_0", "row_nr", "...1"])
@pytest.mark.parametrize("form", ["csv", "xlsx", "frame"])
def test_a_saved_index_is_left_out(name, form, tmp_path):
    table = {name: [3 * (row % 30) + 11 for row in range(N)], "x": AMOUNTS, "y": np.sort(NOISE)}
    if form == "xlsx":
        pd.DataFrame(table).to_excel(source := tmp_path / "t.xlsx", index=False)
    else:
        source = saved(tmp_path, as_csv(table)) if form == "csv" else pd.DataFrame(table)
    profile = encode(source)[0]
    assert (profile.layout.names, profile.schema.groups) == (("x",), None)
    assert "saved index" in profile.notices[0]
    assert len(encode(source, force=name or "Unnamed: 0")[0].layout.names) == 2


def test_an_index_of_years_is_a_predictor():
    assert encode({"": range(1950, 2010), "y": NOISE})[0].layout.names == ("Unnamed: 0",)


@pytest.mark.parametrize(
    "codes",
    [[-666666666], [-200], [-99], [999], [999.9], [1e30], [-9999, -8888], [997, 999], [-999, 9999]],
)
@pytest.mark.parametrize("spell", [float, "{:.2f}".format])
def test_a_repeated_code_far_from_the_rest_stops(codes, spell):
    cells = list(map(spell, AMOUNTS[: -3 * len(codes)] + 3 * codes))
    with pytest.raises(InputError, match=r"'x' has .* far from.*--missing.*--numeric 'x'"):
        read(cells)
    with pytest.raises(InputError, match="'y' has"):
        read(AMOUNTS, cells)
    assert read(cells, numeric="x")[1][-1, 0] == codes[-1]
    missing = []
    for _ in codes:
        with pytest.raises(InputError) as error:
            read(cells, missing=missing)
        missing.append(str(error.value).split("--missing ")[1].split(",")[0])
    assert read(cells, missing=missing)[0].missing == 3 * len(codes)


@pytest.mark.parametrize(
    "cells",
    [
        cycle(-1, 0, 1),
        cycle(0, 999),
        cycle(92, 95, 99),
        cycle(0, 1, 10, 100, 1000),
        cycle(-3, -2, -1, 0, 1),
        [*AMOUNTS[2:], 99, 99],
        [*AMOUNTS[1:], 9999],
        [*AMOUNTS[2:], 1e6, 1e6],
    ],
)
def test_ordinary_extremes_are_numbers(cells):
    assert_array_equal(read(cells)[1][:, 0], cells)


@pytest.mark.parametrize(
    ("trained_on", "new", "message", "as_number"),
    [
        (AMOUNTS, [50, -999], "--missing -999", -999),
        (AMOUNTS, [9999, 9999], "--missing 9999", 9999),
        (AMOUNTS, ["50", "30-"], "or less", -30),
        ([f"${x}" for x in AMOUNTS], ["50", "¥7000"], r"training table had \$", 7000),
    ],
)
def test_a_new_table_is_guarded_unless_the_model_is_older(trained_on, new, message, as_number):
    schema = fitted(trained_on)
    with pytest.raises(InputError, match=message):
        predicted(schema, new)
    assert predicted(schema, new, numeric="X").X[1, 0] == as_number
    stored = schema.to_json()
    del stored["predictors"][0]["guarded"]
    assert predicted(Schema.from_json(stored), new).X[1, 0] == as_number


@pytest.mark.parametrize(
    ("odd", "message", "as_number"),
    [
        (["$5", "¥700"], "different currencies", 700),
        (["£5", "7 €"], "different currencies", 7),
        (["25-", "25-"], "or less", -25),
        (["40", "25-"], "or less", -25),
        (["12.-", "15.-"], "whole amount", -15),
        (["7.3 p", "7.4 e"], "flag", 7.4),
        (["7.3", "7.4*"], "flag", 7.4),
        (["7.3", "7.4 (e)"], "flag", 7.4),
        (["7.3", "<0.5"], "flag", 0.5),
        (["7.3", "250+"], "flag", 250),
    ],
)
def test_signs_and_flags_with_two_readings_stop(odd, message, as_number):
    cells = [*map(str, AMOUNTS[2:]), *odd]
    with pytest.raises(InputError, match=f"'x'.*{message}.*--numeric 'x'"):
        read(cells)
    with pytest.raises(InputError, match=f"'y'.*{message}"):
        read(AMOUNTS, cells)
    assert predicted(fitted(cells, numeric="x"), odd).X[1, 0] == as_number
    assert encode({"y": cells, "x": AMOUNTS}, numeric="y")[2][-1] == as_number


def test_flags_on_most_numbers_stop():
    cells = [f"{x} {flag}" for x, flag in zip(AMOUNTS, cycle("p", "e", "bp"), strict=True)]
    with pytest.raises(InputError, match="flag"):
        read(cells)
    assert_array_equal(read(cells, numeric="x")[1][:, 0], AMOUNTS)


@pytest.mark.parametrize("form", ["{}h 5m", "{}ft 2in", "US${}", "{} kg"])
def test_numbers_with_units_stop(form):
    with pytest.raises(InputError, match="unit"):
        read([form.format(row) for row in range(N)])


def test_a_code_can_be_missing_in_one_column_alone():
    table = {"y": cycle(99, 98, 70), "x": cycle(1, 2, 9, 1), "Age": cycle(20, 30, 99)}
    with pytest.raises(InputError, match="'x' has '9'"):
        encode(table)
    profile = encode(table, missing=["x=9", "age=99"])[0]
    assert [column.missing for column in profile.schema.predictors] == [15, 20]
    assert profile.used_rows == N


def test_a_count_of_the_rows_that_is_named_as_time_is_a_predictor():
    table = {"y": NOISE, "n": range(N), "t": range(N), "day_of_year": range(1, N + 1)}
    assert encode(table)[0].layout.names == ("t", "day_of_year")


def test_two_digit_years_that_would_be_out_of_order_stop():
    with pytest.raises(InputError, match="either century"):
        read([f"31/01/{55 + row % 45}" for row in range(N)])
    assert read(cycle("31/01/25", "31/01/85"))[0].high == days(2025, 1, 31)


def test_a_ledger_keeps_its_debits():
    assert read([*map(str, AMOUNTS[2:]), "25-", "61-"])[1][-2:, 0].tolist() == [-25, -61]
    assert read([*map(str, AMOUNTS[1:]), "61-"])[0].low == -61


@pytest.mark.parametrize(
    "cells",
    [
        ("1", "2", "3", "1,2", "2,3"),
        ("1", "2", "1,2", "1,2,3"),
        ("1", "2", "3", "1;3"),
        ("0", "1", "2", "3+"),
        ("2010-11", "2011-12", "2012-13"),
        ("2010/11", "2011/12", "2012/13"),
        tuple(f"{row}{seat}" for row in range(1, 5) for seat in "ABC"),
    ],
)
def test_labels_that_look_like_numbers_are_levels(cells):
    for table in (source := {"y": list(map(str, AMOUNTS)), "x": cycle(*cells)}), Chunked(source, 1):
        assert sorted(encode(table)[0].schema.predictors[0].levels) == sorted(cells)


def test_lists_with_nothing_to_settle_them_stop_and_half_points_do_not():
    whole, cells = cycle(1, 5, 2, 8), cycle("1", "2", "3", "1,2", "2,3")
    with pytest.raises(InputError, match=r"'1,2'.*list of choices.*--categorical 'x'"):
        read(cells, whole)
    assert read(cells, whole, numeric="x")[0].high == 3
    assert isinstance(read(cells, whole, categorical="x")[0], Factor)
    assert read(cycle("1", "1,5", "2,5", "5"), whole)[0].high == 5
    assert read([str(x).replace(".", ",") for x in AMOUNTS])[0].high == max(AMOUNTS)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["25:13", "9:05"], [1513, 545]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["1:32.5", "1:40"], [92.5, 100]),
        (["11:40", "23:10:30"], [42000, 83430]),
        (["12:05 AM", "1:00 pm"], [300, 46800]),
        (["1 days 00:00:05", "-0:00:05"], [86405, -5]),
        ([datetime.time(11, 40), datetime.time(0, 1)], [42000, 60]),
        ([datetime.timedelta(hours=25), datetime.timedelta(0, 60)], [90000, 60]),
    ],
)
def test_durations_and_times_of_day_are_days(cells, seconds):
    table = {"y": cycle(*cells), "x": cycle(*cells)}
    _, X, y = encode(table)
    assert_allclose([X[:2, 0] * 86400, y[:2] * 86400], [seconds, seconds])
    assert_allclose(predicted(fitted(cycle(*cells)), cells[1:]).X * 86400, [seconds[1:]])


def test_a_workbooks_times_are_those_of_a_text_file(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [["y", "x"], [1, datetime.time(6)], [2, datetime.timedelta(hours=36)]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    profile, X, _ = encode(tmp_path / "t.xlsx")
    assert_array_equal(X, [[0.25], [1.5]])
    assert_array_equal(predicted(profile.schema, ["6:00:00", "36:00:00"]).X, X)


@pytest.mark.parametrize(
    "cell",
    [
        *("2010-Q2", "2010Q2", "2010 q2", "Q2 2010", "Q2-10", "2Q10", "2010M04", "2010m4"),
        *("Apr-10", "Apr '10", "apr2010", "2010 APR", "04/2010", "4-2010", "04.2010", "2010/04"),
        *("01apr2010", "01APR2010:00:00:00", "2010-Apr-01", "20100401", "201004"),
        *("20100401000000", "20100401T000000Z", 20100401, 201004.0),
    ],
)
def test_periods_are_dates(cell):
    later = type(cell)(str(cell).replace("10", "11", 1))
    profile, X, _ = encode({"y": NOISE, "x": cycle(cell, later)}, time="x")
    assert X[:2, 0].tolist() == [days(2010, 4, 1), days(2011, 4, 1)]
    assert set(profile.times) == set(X[:, 0])
    assert predicted(profile.schema, [later]).X[0, 0] == days(2011, 4, 1)


def test_weeks_and_halves_start_on_their_first_day():
    X = read(cycle("2010-W05", "2010-H2", "2010S1"))[1]
    assert X[:3, 0].tolist() == [days(2010, 2, 1), days(2010, 7, 1), days(2010, 1, 1)]


def test_digits_stay_numbers_unless_all_are_dates():
    assert read(cycle(20100401, 20100230))[0].reading == "point"
    assert read(cycle("2010", "2011"))[0].reading == "point"
    schema = fitted(cycle(20100401, 20110401), numeric="x")
    assert predicted(schema, [20100401]).X[0, 0] == 20100401
    assert encode({"y": cycle(20100401, 20110401), "x": NOISE})[2][0] == 20100401


def test_days_of_a_month_are_not_taken_for_years():
    with pytest.raises(InputError, match="month and a day"):
        read([f"Jan-{1 + row % 31:02}" for row in range(N)])


def with_totals(label, combine=sum):
    rows = []
    for at, region in enumerate(["AT", "BE", "DE"]):
        sales = AMOUNTS[20 * at : 20 * at + 20]
        rows += [(region, y) for y in sales] + [(label.format(region), combine(sales))]
    return dict(zip(["x", "y"], zip(*[*rows, ("AT", 0.0)], strict=True), strict=True))


@pytest.mark.parametrize(
    "table",
    [
        *map(with_totals, ["{} Total", "Total for {}", "Total", "Subtotal", "All", "{} Ergebnis"]),
        with_totals("{} Total", np.mean),
        with_totals("{} Average", np.mean),
        {"x": ["Total", *map("town {}".format, range(1200))], "y": [1200, *[1] * 1200]},
    ],
)
def test_rows_of_totals_stop(table):
    for source in table, Chunked(table, 25):
        with pytest.raises(InputError, match=r"'x'.*row of totals.*--keep-totals"):
            profile_table(source, Options("y"))
    assert profile_table(table, Options("y", keep_totals=True)).used_rows == len(table["y"])


@pytest.mark.parametrize("cells", [("Total", "Partial"), ("Loss", "Total loss"), ("all", "some")])
def test_a_level_may_be_called_total(cells):
    assert len(read(cycle(*cells), cycle(1, 1, 2, 2))[0].levels) == 2


def test_newer_spreadsheet_errors_are_missing_numbers():
    assert read([*map(str, AMOUNTS[1:]), "#SPILL!"])[0].missing == 1


WORDS = ["-999", "-9", "-8", "3", "4", "999", "$3", "€4", "3-", "4-", "1,2", "2,3", "3 p", "9:30"]
WORDS += ["25:13", "1:02:03", "AT", "At", "NA", "", "AT Total", "20100401", "2010Q1"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(WORDS), min_size=2, max_size=4), st.data(), st.integers(1, 5))
def test_chunking_changes_no_rule(words, data, size):
    cells = data.draw(st.lists(st.sampled_from(words), min_size=10, max_size=10))
    table = open_table({"y": NOISE[:10], "x": cells})
    assert outcome(Chunked(table, size), Options("y")) == outcome(table, Options("y"))
