"""Run a query on a frame in each database.

PostgreSQL is tested if SHRINKAGE_TEST_POSTGRES holds the connection string of a scratch server.
"""

import os
import sqlite3

import duckdb
import pandas as pd
import pytest

POSTGRES = os.environ.get("SHRINKAGE_TEST_POSTGRES")
DIALECTS = ["sqlite", "duckdb", *["postgres"] * bool(POSTGRES)]
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def as_text(frame):
    """As a CSV file that was imported without types."""
    return frame.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))


def run(dialect, query, frame, table="data"):
    kinds = [_TYPES.get(dtype.kind, "TEXT") for dtype in frame.dtypes]
    columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(frame, kinds, strict=True))
    create = f"CREATE TEMPORARY TABLE {quoted(table)} ({columns})"
    rows = [
        [None if pd.isna(x) else str(x) if isinstance(x, pd.Timestamp) else x for x in row]
        for row in frame.astype(object).to_numpy().tolist()
    ]
    if dialect == "postgres":
        connection = pytest.importorskip("psycopg").connect(POSTGRES)
        connection.execute(create)
        with connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif dialect == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
        connection.execute(create)
        connection.register("given", pd.DataFrame(rows, dtype=object))
        connection.execute(f"INSERT INTO {quoted(table)} SELECT * FROM given")
    else:
        connection = sqlite3.connect(":memory:")
        connection.execute(create)
        marks = ", ".join("?" * len(kinds))
        connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)
    try:
        cursor = connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])
    finally:
        connection.close()
