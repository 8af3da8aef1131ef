"""Seeded fuzzing of what cells mean: the value that was written, or a clear error."""

import datetime

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from shrinkage.errors import InputError
from shrinkage.tables import Encoder, Options, open_table, profile_table

seeded = settings(max_examples=200, deadline=None, derandomize=True)
FRAGMENTS = st.sampled_from(
    [
        *"0123456789.,-+/:%$€()e' \"\t\0−٣²",
        "999",
        "2020",
        "e308",
        "jan",
        "NA",
        "inf",
        " pm",
        "12:30",
    ]
)
CELLS = st.none() | st.text(max_size=4) | st.lists(FRAGMENTS, max_size=6).map("".join)


def read(cells, **options):
    """The design of a one-column table, which must be the same when it is met as a new table."""
    columns = {"y": np.arange(len(cells)), "x": cells}
    schema = profile_table(columns, Options(target="y", columns="x", **options)).schema
    X = next(Encoder(schema).batches(open_table(columns))).X
    table, encoder = Encoder(schema, target=False).open(columns, Options(**options))
    np.testing.assert_array_equal(next(encoder.batches(table)).X, X)
    return X


@seeded
@given(st.lists(CELLS, min_size=1, max_size=5), st.sampled_from([0, 40]))
def test_any_cells_give_finite_numbers_or_a_message_with_the_cell(cells, numbers_before):
    try:
        X = read(["1.5"] * numbers_before + cells)
    except InputError as error:
        message = str(error)
    else:
        assert np.isfinite(X).all()
        return
    assert "Column 'x'" in message
    assert "data row" in message


@seeded
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=2, max_size=5, unique=True),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\xa0", ",")]),
    st.sampled_from(["{}", " {} ", "${}", "{} €"]),
    st.sampled_from(["-{}", "−{}", "({})", "{}-"]),
)
def test_a_number_survives_any_spelling(cents, marks, frame, negative):
    def spelt(value):
        digits = f"{abs(value) / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        return (negative if value < 0 else "{}").format(frame.format(digits).strip())

    assert_allclose(read(list(map(spelt, cents)))[:, 0], np.array(cents) / 100, rtol=1e-15)


@seeded
@given(
    st.lists(
        st.dates(datetime.date(1969, 1, 1), datetime.date(2068, 12, 31)),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%Y", "%d %b %Y", "%B %d, %Y"]),
)
def test_a_date_is_read_rightly_or_the_option_settles_it(dates, pattern):
    cells = [date.strftime(pattern) for date in dates]
    try:
        X = read(cells)
    except InputError:
        assert max(date.day for date in dates) <= 12
        X = read(cells, dates="month-first" if pattern.startswith("%m") else "day-first")
    assert X[:, 0].tolist() == [(date - datetime.date(1970, 1, 1)).days for date in dates]
