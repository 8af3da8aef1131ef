"""Many timestamps at once, with the values that `read_date` gives them one by one.

Nearly every timestamp is distinct, but few of their days are. So Arrow takes the hours, minutes and
seconds, and `read_date` reads each distinct remainder, with its clock set to 0:00.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.arrays import Floats
from shrinkage.tables import buffers
from shrinkage.tables.dates import read_date

# Moments before 1910 are left to the rules, as they may be a workbook's durations as well.
_EARLIEST = -60 * 365.25
_TIMESTAMP = (
    r"^(?P<day>\d+[-/.]\d+[-/.]\d+(?:t|,? )|[^:]*[a-z]{3}[^:]*\d,? )"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?(?P<rest>(?:[-+ a-z].*)?)$"
)


def read_timestamps(texts: pa.Array) -> Floats:
    """Days since 1970, as (day first and month first, texts); NaN for any other tidied text."""
    days = np.full((2, len(texts)), np.nan)
    if not pc.match_substring(texts, ":").true_count:
        return days
    parts = pc.extract_regex(texts, _TIMESTAMP)
    if parts.null_count == len(texts):
        return days
    day, hour, minute, second, rest = parts.drop_null().flatten()
    zero, midnight, nothing = buffers.from_texts(["0", "0:00", ""])
    remainders = pc.binary_join_element_wise(day, midnight, rest, nothing).dictionary_encode()
    starts = np.array([read_date(text) for text in remainders.dictionary.to_pylist()]).T
    starts[starts < _EARLIEST] = np.nan
    starts = np.round(starts * 86_400)[:, buffers.to_codes(remainders.indices)]
    hours = buffers.to_floats(hour)
    hours = np.where(buffers.to_mask(pc.match_substring(rest, "m")), hours % 12, hours)  # am or pm
    seconds = buffers.to_floats(pc.binary_join_element_wise(zero, second, nothing))
    seconds = 3600 * hours + 60 * buffers.to_floats(minute) + seconds
    days[:, buffers.is_valid(parts)] = (starts + seconds) / 86_400
    return days
