import csv
import io

import numpy as np
import pandas as pd
import pytest

from shrinkage.errors import InputError
from shrinkage.tables import Encoder, Surprises, open_table, write_table
from tests.tables.samples import Chunked, encode, houses, saved

TRAINING = {
    "y": [1, 2, 3, 5],
    "x": [2.5, 4, 6, 3],
    "pet": ["Yes", "No", "No", "No"],
    "z": [*"abca"],
}


def predict(schema, source, used=None, means=None):
    table, encoder = Encoder(schema, used, means, target=False).open(source)
    return next(encoder.batches(table))


def test_the_linear_map_gives_mean_imputation_of_every_term():
    frame = pd.DataFrame(houses()).assign(tax=lambda f: f.tax.where(f.index % 7 > 0))
    pairs = ["area:tax", "town:area"]
    profile, X, _ = encode(frame, "price", degree=2, interactions=pairs)
    for value, indicator, filler in profile.layout.imputations:
        mean = X[X[:, indicator] == 0, value].mean()
        X[:, value] += (mean - filler) * X[:, indicator]
    for name, cells in {
        "area": frame.area,
        "tax^2": frame.tax**2,
        "area:tax": frame.area * frame.tax,
        "town=York:area": (frame.town == "York") * frame.area,
    }.items():
        column = X[:, profile.layout.names.index(name)]
        np.testing.assert_allclose(column, cells.fillna(cells.mean()), rtol=1e-12)


def test_layout_of_factors():
    layout = encode(TRAINING, force="z")[0].layout
    assert layout.names == ("x", "pet=Yes", "z=a", "z=b", "z=c")
    assert [column.name for column in layout.columns if column.reference] == ["z=a"]
    assert [(t.name, t.columns) for t in layout.terms if t.forced] == [("z", range(2, 5))]


def test_chunking_changes_no_number():
    options = {"degree": 2, "interactions": True}
    _, X, _ = encode(Chunked(houses(), 3), "price", **options)
    np.testing.assert_array_equal(X, encode(houses(), "price", **options)[1])
    assert X.flags.f_contiguous


def test_unseen_and_missing_values_get_the_means_and_are_counted():
    profile, X, _ = encode(TRAINING)
    new = {"Z": ["B ", "new"], "extra": [0, 0], "pet": [True, None], "x": [1000, None]}
    encoded = predict(profile.schema, new, means=X.mean(0))
    np.testing.assert_array_equal(encoded.X, [[1000, 1, 0, 1, 0], X.mean(0)])
    surprises = Surprises()
    surprises.add(encoded)
    assert surprises == Surprises({"pet": 1, "z": 1}, {"x": 1}, {"x": 1})


def test_only_used_columns_are_needed_and_may_be_blank(tmp_path):
    schema = encode(TRAINING)[0].schema
    path = saved(tmp_path, "New pets\nname,x\nRex,\nTom,\n")
    assert predict(schema, path, [0], np.array([4.0])).X.tolist() == [[4], [4]]
    assert predict(schema, saved(tmp_path, "a\n1\n", "b.csv"), []).X.shape == (1, 0)
    with pytest.raises(InputError, match="no model column 'pet'"):
        predict(schema, path, [0, 1])


@pytest.mark.parametrize(
    ("trained_on", "new", "expected"),
    [
        (["1.5", "2"], "n;x\na;1.234\nb;2,5\n", 1234),
        (["1.5", "2"], 'n,x\na,"1,234"\n', 1234),
        (["1,5", "2"], "n;x\na;1,234\n", 1.234),
        (["13/1/1970", "1/1/1970"], "n,x\na,1/2/1970\n", 31),
        (["1,5", "2"], "n,x\na,1.234\n", "--decimal"),
        (["1", "2"], 'n,x\na,"1,234"\n', "--decimal"),
        (["1970-01-13", "1970-01-01"], "n,x\na,1/2/1970\n", "--dates"),
        (["1", "2"], "n,x\na,3\nb,many\n", "'many' in data row 2"),
    ],
)
def test_a_new_file_is_never_read_by_a_guess(trained_on, new, expected, tmp_path):
    schema, path = encode({"y": [1, 2], "x": trained_on})[0].schema, saved(tmp_path, new)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            predict(schema, path)
    else:
        assert predict(schema, path).X[0, 0] == expected


def write(destination, source):
    table = open_table(source)
    results = ((batch, [batch.rows - 0.5]) for batch in table.batches())
    return write_table(destination, table, ["prediction"], results)


def test_text_stays_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    plain = ["-5", "-1,5", "-2.5e-3", "007", "NA", 'a "b",\nc', "a;=1"]
    stream = io.BytesIO()
    write(stream, {"=name": formulas + plain})
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["'=name", "prediction"]
    assert [row[0] for row in rows] == ["'" + text for text in formulas] + plain
    assert [float(row[1]) for row in rows] == [row - 0.5 for row in range(13)]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_every_row_comes_back_with_its_own_columns(name, tmp_path):
    source = saved(tmp_path, "code,prediction\n007,NA\nx,1.50\n")
    assert write(tmp_path / name, source) == ("prediction_2",)
    (batch,) = open_table(tmp_path / name).batches()
    own = [cells.to_pylist() for cells in batch.columns.values()][:2]
    assert own == [["007", "x"], ["NA", "1.50"]]


def test_a_failed_write_leaves_the_old_file_and_an_input_is_never_replaced(tmp_path):
    source, old = saved(tmp_path, "a,b\n1,2\n1,2,3\n"), saved(tmp_path, "old", "out.csv")
    with pytest.raises(InputError, match="3 cells"):
        write(old, source)
    with pytest.raises(InputError, match="never overwritten"):
        write(source, source)
    with pytest.raises(InputError, match="Cannot write"):
        write(tmp_path / "absent" / "out.csv", source)
    assert (old.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
