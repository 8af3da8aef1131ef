"""Move values between Arrow and NumPy through their buffers.

pyarrow's own conversions (`array`, `scalar`, `to_numpy`, and any Python value passed to a kernel)
import pandas, which would cost a short command a third of its time.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from shrinkage.arrays import Floats, Ints, Mask


def _bits(buffer: pa.Buffer, array: pa.Array) -> Mask:
    bits = np.unpackbits(
        np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little"
    )
    return bits[array.offset :].view(np.bool_)


def is_valid(array: pa.Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count == 0)
    return _bits(array.buffers()[0], array)


def to_mask(array: pa.Array) -> Mask:
    """A null counts as false."""
    return _bits(array.buffers()[1], array) & is_valid(array)


def to_floats(array: pa.Array) -> Floats:
    """A null becomes NaN. The result may be a read-only view."""
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    values = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return np.where(is_valid(array), values, np.nan) if array.null_count else values


def to_codes(indices: pa.Array) -> Ints:
    """The 32-bit indices of a dictionary; a null becomes -1."""
    codes = np.frombuffer(indices.buffers()[1], np.int32, len(indices), 4 * indices.offset)
    return np.where(is_valid(indices), codes, -1) if indices.null_count else codes


def to_bytes(texts: pa.Array) -> tuple[Ints, Ints]:
    """All the UTF-8 bytes of a string array, and the offsets at which its cells start and end."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def wrap(values: Floats | Ints) -> pa.Array:
    """64-bit numbers as they are, with no null and no copy."""
    kind, dtype = (pa.float64(), np.float64) if values.dtype.kind == "f" else (pa.int64(), np.int64)
    data = pa.py_buffer(np.ascontiguousarray(values, dtype))
    return pa.Array.from_buffers(kind, len(values), [None, data])


def from_mask(mask: Mask) -> pa.Array:
    packed = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, packed])


def from_floats(values: Floats) -> pa.Array:
    """NaN becomes a null."""
    values = np.ascontiguousarray(values, np.float64)
    valid = from_mask(~np.isnan(values)).buffers()[1]
    return pa.Array.from_buffers(pa.float64(), len(values), [valid, pa.py_buffer(values)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)
