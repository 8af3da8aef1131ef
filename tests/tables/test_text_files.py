"""Encodings, quotes, blocks and further header rows."""

import bz2
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shrinkage
from shrinkage.cli import main
from shrinkage.errors import InputError
from shrinkage.tables import Options, open_table
from shrinkage.tables.formats import records, text
from shrinkage.text import aligned
from tests.tables.samples import encode, rows_of, saved


@pytest.fixture(params=[16, 1 << 22])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize("town", ["JÄRVENPÄÄ", "Zürich", "ÅÄÖ", "São João", "É", "€"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_short_files_keep_their_letters(town, encoding, tmp_path):
    path = saved(tmp_path, f"amount,town\n0.13,{town}\n".encode(encoding))
    assert rows_of(path) == [("0.13", town)]


@pytest.mark.parametrize("prefix", range(40, 50))
def test_utf8_that_starts_at_the_end_of_the_prefix_or_after_it(prefix, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_PREFIX_BYTES", prefix)
    path = saved(tmp_path, "x,town\n" + "1,Oulu\n" * 5 + "2,Ää€\n")
    assert rows_of(path)[-1] == ("2", "Ää€")


def test_padding_with_nul_and_other_compression(tmp_path):
    content = "x,town\n" + "1,Köln\0\0\0\0\n" * 30 + "\x1a"
    path = saved(tmp_path, bz2.compress(content.encode()), "a.csv.bz2")
    assert rows_of(path) == [("1", "Köln\0\0\0\0")] * 30


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("closing", ['12" wide', 'wide 12"', '"plain"', "never closed"])
@pytest.mark.parametrize("later", [11, 12, 90])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
def test_stray_quotes_never_swallow_rows(closing, later, order, tmp_path):
    rows = [["x", "note", "y"], *([str(n / 4), "a", str(n)] for n in range(100))]
    rows[10][1], rows[later][1] = '"Deluxe', closing
    path = saved(tmp_path, "".join(",".join(row[at] for at in order) + "\n" for row in rows))
    with pytest.raises(InputError, match=r"Row 11 of .*Deluxe.*Close or delete"):
        rows_of(path)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("note", ["12 High St\nYork, UK", "one\ntwo, three\nfour, five", "a\n"])
def test_a_last_cell_of_several_lines(note, tmp_path):
    path = saved(tmp_path, f'y,note\n1,a\n2,12" wide\n3,"{note}"')
    assert rows_of(path) == [("1", "a"), ("2", '12" wide'), ("3", note)]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.text('a ,"\n\r', max_size=5)] * 2), min_size=1, max_size=8),
    st.integers(1, 30),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_blocks_end_between_rows(rows, size, quoting):
    rows = [["1", *row] for row in rows]
    csv.writer(content := io.StringIO(), quoting=quoting).writerows(rows)
    blocks = records.blocks(io.BytesIO(content.getvalue().encode()), ",", size)
    parsed = [records.parse(block, ",", 3, [0]) for block in blocks]
    found = [list(row) for p in parsed for row in zip(*(c.to_pylist() for c in p), strict=True)]
    assert found == rows


@pytest.mark.usefixtures("any_block_size")
def test_long_cells_and_spaces_before_quotes(tmp_path):
    long = "word " * 28_000
    assert rows_of(saved(tmp_path, f"y,note\n1,a\n2,{long}\n"))[1] == ("2", long)
    _, X, y = encode(saved(tmp_path, "x, town, y\n" + '0, "York, UK", 3\n1, "Hull", 4\n' * 2))
    assert (X.tolist(), y.tolist()) == ([[0, 1], [1, 0]] * 2, [3, 4] * 2)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_ragged_row_is_named_by_its_line(end, tmp_path):
    lines = ["A title", "", "y,x,z", *["1,22,3"] * 30, "", "4,5", "6,7,8"]
    with pytest.raises(InputError, match=r"Row 35 of .* has 2 cells"):
        rows_of(saved(tmp_path, end.join(lines)))


@pytest.mark.parametrize("further", [["m,,kg"], ["Length,Town,Mass", "{a},{b},{c}"]])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "frame"])
def test_further_header_rows(further, kind, tmp_path):
    body = [f"{n * n},{'ab'[n % 2]},{3 * n * n}" for n in range(12)]
    source = saved(tmp_path, "\n".join(["x,town,y", *further, *body]))
    if kind != "csv":
        source = pd.read_csv(source)
    if kind == "xlsx":
        source.to_excel(source := tmp_path / "a.xlsx", index=False)
    count = len(further)
    with pytest.raises(InputError, match=f"header .* {count} further row.*--skip-rows {count}"):
        shrinkage.fit(source, "y")
    model = shrinkage.fit(source, "y", "ols", skip_rows=count)
    with pytest.raises(InputError, match="--skip-rows"):
        model.predict(source)
    expected = 3 * np.arange(12) ** 2
    np.testing.assert_allclose(model.predict(source, skip_rows=count), expected, atol=1e-9)
    with pytest.raises(InputError, match="holds data"):
        open_table(source, ["y"], Options(skip_rows=count + 1))


@pytest.mark.parametrize("change", [("x,y", "y,x"), ("5,6", "6,5")])
def test_a_file_that_is_rewritten_between_passes(change, tmp_path):
    content = "x,y\n1,2\n5,6\n"
    table = open_table(saved(tmp_path, content))
    assert len(rows_of(table)) == 2
    saved(tmp_path, content.replace(*change))
    with pytest.raises(InputError, match="changed while"):
        rows_of(table)


@pytest.mark.parametrize("option", ["--folds", "--seed", "--degree", "--skip-rows"])
def test_a_fraction_is_not_rounded(option, capsys):
    assert main(["fit", "a.csv", "--target", "y", option, "2.7"]) == 2
    assert "whole number" in capsys.readouterr().err


def test_wide_characters_stay_aligned():
    assert aligned([["東京", "1"], ["York", "円"]]) == ["東京   1", "York  円"]
