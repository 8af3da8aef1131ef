import datetime
import random

import numpy as np
import pyarrow as pa
import pytest

from shrinkage.tables.cells import Cells
from shrinkage.tables.spelling import DATES, READINGS, read_cell, tidy
from shrinkage.tables.timestamps import read_timestamps

DAYS = ["%d.%m.%Y ", "%m/%d/%y, ", "%Y-%m-%dT", "%d %b %Y ", "%B %d, %Y ", "%d%b%Y "]
CLOCKS = ["%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M%p UTC", "%H:%M:%S-03:30", "%H:%M:%SZ"]


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("day", DAYS)
def test_many_timestamps_read_as_each_does_alone(day, clock):
    draw, start = random.Random(0), datetime.datetime(1969, 6, 1)
    moments = [start + datetime.timedelta(draw.uniform(0, 20_000)) for _ in range(100)]
    texts = [tidy(moment.strftime(day + clock)) for moment in moments]
    expected = np.array([read_cell(text) for text in texts]).T[[*map(READINGS.index, DATES)]]
    assert np.isfinite(expected).any(axis=0).all()
    np.testing.assert_array_equal(read_timestamps(pa.array(texts)), expected)


@pytest.mark.parametrize(
    "other",
    [
        "31.02.2020 10:00",
        "3 days 10:00",
        "1.2.2020 10:00 sharp",
        "1900-01-01 06:00:00",
        "10:00",
        "1.2.2020",
        "5",
    ],
)
def test_other_cells_beside_them_keep_their_own_readings(other):
    texts = ["1.2.2020 10:00", other]
    values = Cells(pa.array(texts)).readings.values
    expected = np.array([read_cell(text) for text in texts]).T
    np.testing.assert_array_equal([values[reading] for reading in READINGS], expected)
