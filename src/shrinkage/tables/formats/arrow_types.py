"""Arrow's rarer types as the plain ones that the rest reads, and what pandas notes beside them."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.errors import InputError
from shrinkage.tables import buffers

_EXTENSION = b"ARROW:extension:name", b"ARROW:extension:metadata"


def saved_index(schema: pa.Schema) -> list[str]:
    """The columns that hold the index of the pandas or Dask frame that was saved."""
    with suppress(ValueError, TypeError, KeyError):  # The note is absent, or is not pandas's.
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    return []


def plain(array: pa.Array, field: pa.Field | None = None) -> pa.Array:
    """An extension type that no library has registered is known only to the column's `field`."""
    kind, types = array.type, pa.types
    if isinstance(kind, pa.ExtensionType):
        array, extension = array.storage, (kind.extension_name, kind.__arrow_ext_serialize__())
    else:
        notes = (field.metadata if field is not None else None) or {}
        extension = notes.get(_EXTENSION[0], b"").decode(), notes.get(_EXTENSION[1], b"")
    if extension[0] in ("pandas.period", "pandas.interval"):
        return _pandas_texts(array, json.loads(extension[1]))
    if types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(
            array.indices, plain(array.dictionary), ordered=kind.ordered
        )
    if types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(array))
    if types.is_large_string(kind) or types.is_string_view(kind):
        return array.cast(pa.string())
    return array.cast(pa.binary()) if types.is_binary_view(kind) else array


def _pandas_texts(storage: pa.Array, details: dict[str, Any]) -> pa.Array:
    """Periods and intervals as pandas writes them, except that a week is its first day."""
    try:
        import pandas
    except ImportError as error:
        raise InputError("A column holds pandas periods or intervals; install pandas.") from error

    def spelt(cell: Any) -> str:
        if "freq" in details:
            return str(pandas.Period(ordinal=cell, freq=details["freq"])).partition("/")[0]
        if cell["left"] is None:
            return ""
        return str(pandas.Interval(cell["left"], cell["right"], details["closed"]))

    return buffers.from_texts(["" if cell is None else spelt(cell) for cell in storage.to_pylist()])
