"""Arrow's rarer types as the plain ones that the rest reads, and what pandas notes beside them."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shrinkage.tables import buffers


def saved_index(schema: pa.Schema) -> list[str]:
    """The columns that hold the index of the pandas or Dask frame that was saved."""
    with suppress(ValueError, TypeError, KeyError):  # The note is absent, or is not pandas's.
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    return []


def counts_periods(field: pa.Field, lowest: float) -> bool:
    """Whether a model of format 1, whose column starts at `lowest`, read these periods as counts.

    From a Parquet file it took their number since 1970. From a frame it took a year as itself.
    """
    name, details = _extension(field.type, field)
    return name == "pandas.period" and (json.loads(details)["freq"][0] not in "AY" or lowest < 1000)


def _extension(kind: pa.DataType, field: pa.Field | None) -> tuple[str, bytes]:
    """An extension type that no library has registered is known only to the column's `field`."""
    if isinstance(kind, pa.ExtensionType):
        return kind.extension_name, kind.__arrow_ext_serialize__()
    notes = (field.metadata if field is not None else None) or {}
    return notes.get(b"ARROW:extension:name", b"").decode(), notes.get(
        b"ARROW:extension:metadata", b""
    )


def plain(array: pa.Array, field: pa.Field | None = None, as_stored: bool = False) -> pa.Array:
    kind, types = array.type, pa.types
    name, details = _extension(kind, field)
    array = array.storage if isinstance(kind, pa.ExtensionType) else array
    if name in ("pandas.period", "pandas.interval") and not as_stored:
        return _pandas_texts(array, json.loads(details))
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
    import pandas

    def spelt(cell: Any) -> str:
        if "freq" in details:
            return str(pandas.Period(ordinal=cell, freq=details["freq"])).partition("/")[0]
        if cell["left"] is None:
            return ""
        return str(pandas.Interval(cell["left"], cell["right"], details["closed"]))

    return buffers.from_texts(["" if cell is None else spelt(cell) for cell in storage.to_pylist()])
