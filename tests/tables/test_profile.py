import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shrinkage.errors import InputError, LimitError
from shrinkage.tables import Factor, Options, Schema, open_table, profile_table
from shrinkage.tables.profile import conclude
from shrinkage.tables.survey import survey_table
from tests.shared import shared_file
from tests.tables.samples import Chunked, encode, houses

Y = [float(row * 7 % 11) for row in range(60)]


def test_what_is_left_out_and_what_is_not():
    table = {
        "y": [None, *Y[1:]],
        "Order": range(1, 61),
        "customerId": [row * 37 % 101 for row in range(60)],
        "code": [f"secret{row}" for row in range(60)],
        "review": [f"the room number {row} was fine" for row in range(60)],
        "flat": [0.3, 0.1 + 0.2] * 30,
        "country": ["only without a target"] + ["UK"] * 59,
        "year": range(1950, 2010),
        "paid": [row * 37 % 101 for row in range(60)],
        "style": ["1Story", "2Story", "2. Married"] * 20,
    }
    profile, *_ = encode(table)
    assert [column.name for column in profile.schema.predictors] == ["year", "paid", "style"]
    assert profile.notices == (
        "Left out 1 of 60 rows with no 'y'.",
        "Left out as identifiers: 'Order', 'customerId', 'code'.",
        "Left out as free text: 'review'.",
        "Left out as constant: 'flat', 'country'.",
    )
    assert "secret" not in json.dumps(profile.schema.to_json())
    assert encode(table, columns="order", force="paid")[0].layout.names == ("Order", "paid")


def test_a_repeating_identifier_groups_the_rows_unless_turned_off():
    table = {"y": Y, "track_id": [f"t{row % 20}" for row in range(60)], "x": Y[::-1]}
    assert encode(table)[0].schema.groups == "track_id"
    assert encode(table, groups=False)[0].schema.groups is None


def test_numbers_as_categories():
    text, typed = ["020", "20", "60.0"] * 20, [20, 20, 60.0] * 20
    for table, options in [
        ({"y": Y, "x": text}, {"categorical": "x"}),
        ({"y": Y, "x": typed}, {"categorical": "x"}),
        (pd.DataFrame({"y": Y, "x": pd.Categorical(typed)}), {}),
    ]:
        (factor,) = encode(table, **options)[0].schema.predictors
        assert (factor.keys, factor.counts) == (("20", "60"), (40, 20))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log_target": True}, "positive target"),
        ({"weights": "signed"}, "negative"),
        ({"weights": "gappy"}, "missing in 30"),
        ({"time": "gappy"}, "missing in 30"),
        ({"drop": "y"}, "is the target"),
        ({"drop": "signed", "force": "signed"}, "both"),
        ({"columns": "singed"}, "--columns.*'signed'"),
        ({"interactions": "signed"}, "first:second"),
        ({"degree": 0}, "--degree"),
        ({"decimal": ";"}, "--decimal"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        encode({"y": Y, "signed": [-1, 2] * 30, "gappy": [None, 2] * 30}, **options)


def test_limits():
    with pytest.raises(LimitError, match="50,000 levels"):
        encode({"y": range(50_001), "x": range(50_001)}, categorical="x")
    with pytest.raises(LimitError, match="10,000"):
        encode({"y": Y} | {f"x{j}": Y for j in range(150)}, interactions=True)


def outcome(table, options):
    try:
        profile = profile_table(table, options)
    except InputError as error:
        return str(error)
    return profile.schema, profile.notices, profile.units.keys.tolist()


WORDS = ["1", "2", "2019", "1.5", "1,5", "1,234", "NA", "", "a", "A ", "b", "1/2/2020", "13/1/2020"]
COLUMN = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).flatmap(
    lambda words: st.lists(st.sampled_from(words), min_size=8, max_size=8)
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(COLUMN, COLUMN, st.integers(1, 5))
def test_chunking_changes_no_decision_or_message(first, second, size):
    table = {"y": [1, 2, None, 4, 5, 7, 7, 8], "a": first, "b": second}
    assert outcome(Chunked(table, size), Options("y")) == outcome(table, Options("y"))


def test_a_decimal_and_a_level_in_the_last_row_need_one_pass():
    table = Chunked({"y": Y, "x": ["1,250"] * 59 + ["2,5"], "kind": ["a"] * 59 + ["b"]}, 7)
    x, kind = profile_table(table, Options("y")).schema.predictors
    assert (x.low, x.high, kind.counts, table.passes) == (1.25, 2.5, (59, 1), 1)


def test_numbers_that_turn_out_to_be_text_need_two_passes():
    table = Chunked({"y": Y, "doors": ["2"] * 20 + ["more"] * 40}, 7)
    (doors,) = profile_table(table, Options("y")).schema.predictors
    assert (doors.counts, table.passes) == ((20, 40), 2)


def test_partitions_merge_to_the_whole():
    frame, options = pd.DataFrame(houses()), Options("price", time="sold")
    parts = [open_table(frame[a:b], first_row=a) for a, b in [(0, 0), (0, 9), (9, 9), (9, 40)]]
    a, b, c, d = (survey_table(part, options) for part in parts)
    merged = conclude(a.merge(b).merge(c.merge(d)), options, parts[0].header)
    whole = profile_table(frame, options)
    assert merged.schema == whole.schema
    np.testing.assert_array_equal(merged.times, whole.times)


def damaged_copies(stored):
    for key in stored if isinstance(stored, dict) else range(len(stored)):
        for wrong in ({}, float("nan")):
            copy = stored.copy()
            copy[key] = wrong
            yield copy
        if isinstance(stored[key], dict | list):
            for inner in damaged_copies(stored[key]):
                copy = stored.copy()
                copy[key] = inner
                yield copy


def test_the_schema_survives_json_and_refuses_damage():
    schema = encode(houses(), "price", degree=2, interactions="area:town", force="tax")[0].schema
    stored = json.loads(json.dumps(schema.to_json(), allow_nan=False))
    assert Schema.from_json(stored) == schema
    for damaged in [None, {}, stored | {"extra": 1}, *damaged_copies(stored)]:
        with pytest.raises(InputError, match="damaged"):
            Schema.from_json(damaged)


@pytest.mark.parametrize(
    ("name", "target", "left_out"),
    [
        ("ames.csv", "SalePrice", {"Order", "PID"}),
        ("hitters.csv", "Salary", set()),
        ("credit.csv", "Balance", set()),
        ("prostate.csv", "lpsa", set()),
        ("gasoline.csv", "octane", set()),
        ("riboflavin.csv.gz", "y", set()),
        ("spotify.csv.gz", "track_popularity", {"track_id"}),
    ],
)
def test_real_tables_agree_with_pandas(name, target, left_out):
    path = shared_file(f"data/{name}")
    options = {"keep_default_na": False, "na_values": ["NA", ""], "float_precision": "round_trip"}
    frame = pd.read_csv(path, **options).dropna(subset=target)
    profile, X, y = encode(path, target)
    np.testing.assert_array_equal(y, frame[target])
    assert set(frame) - {c.name for c in profile.schema.predictors} == {target, *left_out}
    design = dict(zip(profile.layout.names, X.T, strict=True))
    for column in profile.schema.predictors:
        cells = frame[column.name]
        if isinstance(column, Factor):
            assert sorted(column.counts) == sorted(cells.value_counts(dropna=False))
            continue
        if column.name.endswith("_date"):
            cells = (pd.to_datetime(cells, format="ISO8601") - pd.Timestamp(0)).dt.days
        np.testing.assert_array_equal(design[column.name], cells.fillna(column.filler))
