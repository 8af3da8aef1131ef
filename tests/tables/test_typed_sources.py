"""Workbooks, Parquet files, frames and folders."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from shrinkage.errors import InputError, LimitError
from shrinkage.tables import open_table
from tests.tables.samples import encode, rows_of, saved


def workbook(folder, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


@pytest.mark.parametrize("decimal", [None, "comma"])
@pytest.mark.parametrize("kind", ["xlsx", "dict", "pandas"])
def test_a_typed_number_is_that_number(decimal, kind, tmp_path):
    table = {"y": [1.5, 2.125, None, 4], "a": [1.138, 2.25, 7, 3], "b": [1.138, "2,5", 1, -2.5e-7]}
    source = pd.DataFrame(table) if kind == "pandas" else table
    if kind == "xlsx":
        source = workbook(tmp_path, [list(table), *zip(*table.values(), strict=True)])
    _, X, y = encode(source, decimal=decimal)
    assert X.tolist() == [[1.138, 1.138], [2.25, 2.5], [3, -2.5e-7]]
    assert y.tolist() == [1.5, 2.125, 4]
    assert rows_of(source)[0][2] == "1.138"


def test_typed_cells_keep_the_spellings_that_saved_models_hold(tmp_path):
    day, clock = datetime.date(2020, 1, 2), datetime.time(11, 40)
    path = workbook(
        tmp_path, [[day, 7, "c", "d"], [day, True, clock, datetime.timedelta(hours=25)]]
    )
    assert open_table(path).header.names[:2] == ("2020-01-02 00:00:00", "7")
    expected = ("2020-01-02 00:00:00", "true", "1899-12-31 11:40:00", "1900-01-01 01:00:00")
    assert rows_of(path) == [expected]


def test_hidden_sheets_are_read_only_by_name(tmp_path):
    def hide(sheet):
        sheet.sheet_state, shown = "hidden", sheet.parent.create_sheet("Shown")
        shown.append(["y", "x"])
        shown.append([3, 4])

    path = workbook(tmp_path, [["y", "x"], [1, 2]], hide)
    assert rows_of(path) == rows_of(path, sheet=1) == [(3, 4)]
    assert rows_of(path, sheet="Sheet") == [(1, 2)]


def test_merged_cells_fill_their_range_but_titles_and_notes_do_not(tmp_path):
    rows = [[], ["y"], ["site", "Sizes"], [None, "x", "y"], ["A", 1, 2], [None, 3], ["B", 5, 6]]
    rows = [[None, *row] for row in [*rows, ["A note"]]]

    def merge(sheet):
        for cells in ("B2:D2", "B3:B4", "C3:D3", "B5:B6", "C6:D6", "B8:D8"):
            sheet.merge_cells(cells)

    path = workbook(tmp_path, rows, merge)
    assert open_table(path, ["y"]).header.names == ("site", "x", "y")
    assert rows_of(path, "y") == [("A", 1, 2), ("A", 3, 3), ("B", 5, 6), ("A note", None, None)]


@pytest.mark.parametrize("span", [1, 2])
def test_an_ods_sheet_is_read_unless_its_rows_are_merged(span, tmp_path):
    def cell(text):
        return (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{span}">'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    rows = "".join(
        f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in ("xy", "12")
    )
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    if span == 1:
        assert rows_of(path) == [("1", "2")]
    else:
        with pytest.raises(InputError, match="merged"):
            rows_of(path)


def test_far_cells_and_errors(tmp_path):
    rows = [["y", "x"], [1, "#DIV/0!"], [2, "#SPILL!"], [3, 1.5]]

    def spill(sheet):
        sheet["B3"].data_type, sheet["C50000"] = "e", " "

    found = rows_of(workbook(tmp_path, rows, spill))
    assert [row[:2] for row in found] == [(1, None), (2, None), (3, 1.5)]
    with pytest.raises(LimitError, match="stray cell"):
        open_table(workbook(tmp_path, rows, lambda sheet: sheet.cell(1_048_576, 16_384, " ")))


@pytest.mark.parametrize("name", [None, "order", "__null_dask_index__"])
@pytest.mark.parametrize("as_file", [True, False])
def test_a_saved_index_is_left_out(name, as_file, tmp_path):
    frame = pd.DataFrame({"x": [3, 1, 4, 1], "y": [1, 2, 3, 4]}, pd.Index([2, 5, 6, 9], name=name))
    source, name = pa.Table.from_pandas(frame), name or "__index_level_0__"
    if as_file:
        parquet.write_table(source, tmp_path / "a.parquet")
        source = tmp_path
    profile = encode(source)[0]
    assert profile.layout.names == ("x",)
    assert any("index" in notice and name in notice for notice in profile.notices)
    assert encode(source, columns=["x", name])[0].layout.names == ("x", name)


def test_spark_dates_past_the_range_of_nanoseconds(tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)]
    path = tmp_path / "a.parquet"
    settings = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    parquet.write_table(pa.table({"y": [1, 2], "t": days}), path, **settings)
    expected = [(day - datetime.datetime(1970, 1, 1)).days for day in days]
    assert encode(path)[1][:, 0].tolist() == expected


@pytest.mark.parametrize(("step", "days"), [("M", [0, 31]), ("D", [0, 1]), ("W", [-3, 4])])
def test_pandas_periods(step, days, tmp_path):
    frame = pd.DataFrame({"y": [1, 2], "t": pd.period_range("1970-01-01", periods=2, freq=step)})
    frame.to_parquet(path := tmp_path / "a.parquet")
    # This is how the column arrives in a process that has not imported pandas.
    notes = {"ARROW:extension:name": "pandas.period"}
    notes["ARROW:extension:metadata"] = f'{{"freq": "{step}"}}'
    schema = pa.schema([("y", pa.int64()), pa.field("t", pa.int64(), metadata=notes)])
    bare = pa.table([[1, 2], frame.t.array.asi8], schema=schema)
    for source in (path, frame, pa.table(frame), bare):
        assert encode(source)[1][:, 0].tolist() == days


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["a", "b"])])
def test_polars_types(kind):
    frame = pl.DataFrame({"y": [1, 2], "k": pl.Series(["a", "b"], dtype=kind)})
    for source in (frame, pa.table(frame), pa.concat_tables([pa.table(frame)] * 2)):
        assert encode(source)[1][:2].tolist() == [[0], [1]]
    wide = frame.with_columns(
        pl.Series("n", [5, 2**100], pl.Int128), pl.Series("o", [1.5, "2,5"], pl.Object)
    )
    np.testing.assert_array_equal(encode(wide)[1], [[0, 5, 1.5], [1, 2.0**100, 2.5]])
    assert encode(wide, drop=["n", "o"])[1].tolist() == [[0], [1]]


def test_linked_subfolders_are_read_once_and_empty_files_skipped(tmp_path):
    for name, y in (("table/k=007", 1), ("elsewhere", 2)):
        (tmp_path / name).mkdir(parents=True)
        saved(tmp_path / name, f"y,x\n{y},5\n")
    folder = tmp_path / "table"
    (folder / "k=8").symlink_to(tmp_path / "elsewhere")
    (folder / "a_link").symlink_to(folder / "k=007")
    for name, content in (("a.csv", "\n"), ("b.parquet", ""), ("c.csv.gz", gzip.compress(b""))):
        saved(folder / "k=007", content, name)
    parquet.write_table(pa.table({}), folder / "k=007" / "d.parquet")
    assert rows_of(folder) == [("1", "5", "007"), ("2", "5", "8")]


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("given", [".", "table", "table/k=1"])
def test_a_folder_that_keeps_old_versions_is_refused(log, given, tmp_path):
    for name in (log, "k=1/a.csv"):
        (path := tmp_path / "table" / name).parent.mkdir(parents=True)
        path.write_text("y,x\n1,2\n")
    with pytest.raises(InputError, match="replaced and deleted rows"):
        open_table(tmp_path / given)
