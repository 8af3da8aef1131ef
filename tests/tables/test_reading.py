import datetime
import gzip
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from shrinkage.errors import InputError, LimitError
from shrinkage.tables import open_table
from shrinkage.tables.cells import Cells
from shrinkage.tables.spelling import READINGS, read_cell, tidy
from tests.tables.samples import as_csv, encode, houses, saved

HOUSES = houses()
CLEAN = as_csv(HOUSES)


def assert_reads_as_houses(source, **options):
    _, X, y = encode(source, "price", **options)
    smallest = min(area for area in HOUSES["area"] if area)
    expected = [
        *([town == level for town in HOUSES["town"]] for level in ("None", "York", "Zürich")),
        [area or smallest for area in HOUSES["area"]],
        [area is None for area in HOUSES["area"]],
        [(day - datetime.date(1970, 1, 1)).days for day in HOUSES["sold"]],
        HOUSES["garden"],
        HOUSES["tax"],
    ]
    np.testing.assert_array_equal(X, np.array(expected, float).T)
    np.testing.assert_array_equal(y, HOUSES["price"])


def comma(value):
    return str(value).replace(".", ",")


VARIANTS = {
    "clean": CLEAN,
    "tabs": as_csv(HOUSES, "\t"),
    "decimal commas": as_csv(HOUSES, ";", area=comma, tax=lambda n: f"{n:,}".replace(",", ".")),
    "quoted decimal commas": as_csv(HOUSES, area=comma),
    "thousands": as_csv(HOUSES, tax="{:,}".format, price="${:,}".format),
    "brackets": as_csv(HOUSES, tax=lambda n: f"({-n})" if n < 0 else str(n)),
    "minus sign": as_csv(HOUSES, tax=lambda n: str(n).replace("-", "−")),
    "day first": as_csv(HOUSES, sold="{:%d.%m.%Y}".format),
    "month first": as_csv(HOUSES, sold="{:%m/%d/%y}".format),
    "month name": as_csv(HOUSES, sold="{:%B %d, %Y}".format),
    "time zone": as_csv(HOUSES, sold="{}T05:30:00+05:30".format),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "titles": 'sep=,\nprice\n\n"Sales, by\ntown",,,,,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,,\n\n  \n"),
    "padding": CLEAN.replace(",", " , "),
    "spare separator": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "missing words": CLEAN.replace(",,", ",N/A,", 1).replace(",,", ",#N/A,"),
    "nul padding": CLEAN.replace("York", "York\0", 1),
    "level spellings": CLEAN.replace("York", "york ", 3).replace("ü", "u\u0308", 1),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_spellings_of_a_file_give_the_same_numbers(variant, tmp_path):
    assert_reads_as_houses(saved(tmp_path, VARIANTS[variant], "d[1].csv"))


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames(frame):
    assert_reads_as_houses(frame(HOUSES))


def test_gzip_parquet_and_a_folder_in_natural_order(tmp_path):
    table = pa.table(HOUSES)
    parquet.write_table(table[:25], tmp_path / "part.2.parquet")
    parquet.write_table(table[:0], tmp_path / "part.3.parquet")
    rest = as_csv(dict(reversed(table[25:].to_pydict().items())))
    saved(tmp_path, gzip.compress(rest.encode()), "part.10.csv.gz")
    saved(tmp_path, "junk", "_metadata.csv")
    assert_reads_as_houses(tmp_path)


def test_subfolders_hold_the_columns_that_a_table_was_split_by(tmp_path):
    frame = pd.DataFrame(HOUSES).assign(town=lambda t: t.town.replace("None", "a/b=c"))
    frame.loc[0, "town"] = None
    parquet.write_to_dataset(pa.table(frame), tmp_path / "k=5", ["town", "garden"])
    profile, X, y = encode(tmp_path / "k=5", "price")
    expected, same_X, same_y = encode(frame, "price")
    names = [name.lower() for name in profile.layout.names]
    columns = [names.index(name.lower()) for name in expected.layout.names]
    assert len(names) == len(columns)
    np.testing.assert_array_equal(X[y.argsort()][:, columns], same_X[same_y.argsort()])


def test_workbook_with_a_later_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in [["y", "x"], [1, 1.2345678901234e-7], [2, "NA"], [3, 0.5]]:
        book.active.append(row)
    sheet = book.create_sheet("Sales")
    for row in [["Sales"], [], list(HOUSES), *zip(*HOUSES.values(), strict=True)]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert_reads_as_houses(path)
    assert_reads_as_houses(path, sheet=2)
    assert encode(path)[1][0, 0] == 1.2345678901234e-7
    with pytest.raises(InputError, match=r"--sheet.*Sales"):
        encode(path, sheet="Costs")


@pytest.mark.parametrize(
    ("content", "message", "option", "first"),
    [
        (
            'y,x\n1,7\n2,"1,234"\n',
            r"'x' has '1,234' in data row 2.*--decimal",
            {"decimal": ","},
            1.234,
        ),
        ("y;x\n1;7\n2;1.234\n", r"'1.234' in data row 2.*--decimal", {"decimal": "comma"}, 1234),
        ("y,x\n1,1/1/1970\n2,1/2/1970\n", r"row 2.*--dates", {"dates": "day-first"}, 31),
        (
            "y,x\n1,7\n2,oops\n3,9\n",
            r"'x' has 'oops' in data row 2.*--missing",
            {"missing": "OOPS"},
            7,
        ),
        ("y,x\n1,7\n2,inf\n3,9\n", r"'inf' in data row 2", {"missing": "inf"}, 7),
    ],
)
def test_an_open_question_names_the_option_that_settles_it(
    content, message, option, first, tmp_path
):
    path = saved(tmp_path, content)
    with pytest.raises(InputError, match=message):
        encode(path)
    assert encode(path, **option)[1][1, 0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("y,x\n", "No row"),
        ("y,x", "No row"),
        ("yy,x\n1,2\n", "nearest names are 'yy'"),
        ("y,x,y\n1,2,3\n", "two columns named 'y'"),
        ("y,x\n1,2\n3,4,5\n", "Row 3 .* has 3 cells"),
        ("y,x\n2024-01-05,2\n2024-02-06,4\n", "must hold numbers"),
        ('y,x\n1,1.5\n2,"2,5"\n', "'2,5' in data row 2"),
        ("y,x\n1,a\n2,b\n3,Total\n", "row of totals"),
        ('y,x\n1,a\n2,"b\n3,a\n4,b\n', "quote"),
        ("y,x\n" + "".join(f"{n},{n * 3} kg\n" for n in range(30)), "unit"),
        ("y,x\n" + "".join(f"{n},{n if n % 3 == 0 else 'tbd'}\n" for n in range(60)), "'tbd'"),
    ],
)
def test_refusals_name_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        encode(saved(tmp_path, content))


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz", "a.csv"])
def test_a_damaged_file_is_an_input_error(name, tmp_path):
    with pytest.raises(InputError):
        encode(saved(tmp_path, bytes(range(256)), name))


def test_a_series_with_an_unnamed_index(tmp_path):
    assert encode(saved(tmp_path, ",y\n1970-01-02,5\n1970-01-09,7\n"))[1].tolist() == [[1], [8]]


def test_too_many_columns(tmp_path):
    with pytest.raises(LimitError, match="50,001 columns"):
        open_table(saved(tmp_path, ",".join(f"x{j}" for j in range(50_001)) + "\n"))


@pytest.mark.parametrize("cells", [[-999, 5, 7], ["-999.0", "5", "7"]])
def test_a_numeric_code_for_missing(cells):
    assert encode({"y": [1, 2, 3], "x": cells}, missing=-999)[1].tolist() == [
        [5, 1],
        [5, 0],
        [7, 0],
    ]


CELLS = st.sampled_from(
    [
        *("7", "2019", "1.5", "1,5", "1.234", "1,234", "1e3", "+4", " 8 ", "NA", "5%", "1.", ".5"),
        *("2020-02-03", "2020-02-03 04:05:06", "3 feb 2020", "1st May 2020 4:05 pm", "1/2/2020"),
        *("inf", "1e999", "0x1A", "word", "2020-02-03T04:05:06Z", "1,5e3", "nan(1)"),
        *(
            "$1,234.50",
            "-1.234,5 €",
            "1 234",
            "1'234.5",
            "-$5",
            "1,5 %",
            "5%%",
            "$5%",
            "$2019",
            "12,34,567",
            "$",
            "9" * 400,
        ),
    ]
)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(CELLS, st.sampled_from([1, 40]), st.lists(CELLS, max_size=2))
def test_the_shortcuts_agree_with_the_rules(first, repeats, rest):
    texts = [first] * repeats + rest
    expected = np.array([read_cell(tidy(text)) for text in texts]).T
    values, failures = Cells(pa.array(texts)).readings
    for reading, row in zip(READINGS, expected, strict=True):
        unreadable = np.flatnonzero(np.isnan(row) & (np.array(texts) != "NA"))
        if len(unreadable):
            assert failures[reading] == unreadable[0]
        else:
            np.testing.assert_array_equal(values[reading], row)


def test_files_are_read_and_written_without_heavy_imports(tmp_path):
    parquet.write_table(pa.table(HOUSES), tmp_path / "a.parquet")
    pd.DataFrame(HOUSES).to_excel(tmp_path / "a.xlsx", index=False)
    saved(tmp_path, CLEAN, "a.csv")
    script = """
import sys
from shrinkage.tables import *
for name in ("a.csv", "a.parquet", "a.xlsx"):
    schema = profile_table(name, Options(target="price")).schema
    table, encoder = Encoder(schema).open(name)
    results = ((e.batch, [e.y]) for e in encoder.batches(table, own_columns=True))
    write_table("out.csv", table, ["prediction"], results)
assert not {"pandas", "scipy", "numba", "sklearn", "polars"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_pandas_periods_intervals_and_mixed_objects():
    months = pd.period_range("1970-01", periods=3, freq="M")
    frame = pd.DataFrame(
        {"y": [1, 2, 4], "t": months, "band": pd.cut([1, 1, 3], [0, 2, 4]), 7: [5, "6", 2.5]}
    )
    profile, X, _ = encode(frame)
    assert profile.layout.names == ("t", "band=(2, 4]", "7")
    assert X.tolist() == [[0, 0, 5], [31, 0, 6], [59, 1, 2.5]]
