"""The commands that show, check and export a saved model."""

import json as json_text
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import shrinkage
from shrinkage.cli.options import Names, Reading
from shrinkage.cli.terminal import say, say_notices
from shrinkage.errors import InputError

_STANDARD_OUTPUT = Path("-")


def show(model: Path, /, *, report: Path | None = None, json: bool = False) -> None:
    """Print a saved model, or write its report.

    Example:
      shrinkage show model.json --report report.html

    Parameters
    ----------
    model
        A file written by --save.
    report
        Write a report to this HTML file. It lacks the plots that need the training rows.
    json
        Print JSON for scripts in place of the tables.
    """
    loaded = shrinkage.load(model)
    say_notices(loaded.notices)
    if report:
        loaded.report(report)
        say("Saved", str(report))
    print(json_text.dumps(loaded.to_dict(), indent=1) if json else loaded.summary(), flush=True)


def score(
    model: Path,
    file: Path,
    /,
    *,
    interval: float = 0.9,
    json: bool = False,
    reading: Reading | None = None,
) -> None:
    """Check a saved model against new actual values: its errors, intervals and drift.

    Example:
      shrinkage score model.json last_month.csv

    Parameters
    ----------
    model
        A file written by --save.
    file
        A table with the model's columns and its target.
    interval
        The coverage of the prediction intervals to check; 0.9 by default.
    json
        Print JSON for scripts in place of the tables.
    """
    result = shrinkage.load(model).score(file, interval, **vars(reading or Reading()))
    for notice in result.notices:
        say("Notice", notice)
    print(json_text.dumps(result.to_dict(), indent=1) if json else result, flush=True)


def export(
    model: Path,
    /,
    *,
    sql: str | None = None,
    table: str = "data",
    keep: Names | None = None,
    output: Annotated[Path | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    effects: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    decimal: Literal["point", "comma", ".", ","] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = (),
) -> None:
    """Write a saved model as a SQL query, or its effects as a CSV file.

    Examples:
      shrinkage export model.json --sql duckdb --table houses
      shrinkage export model.json --effects effects.csv

    Parameters
    ----------
    model
        A file written by --save.
    sql
        Write a SELECT that adds the column prediction, for sqlite, duckdb or postgres.
    table
        The table or view that the query reads; data by default.
    keep
        The table's columns that the query passes on; all by default.
    output
        A file for the query. By default it goes to standard output.
    effects
        Write the effects to this CSV, TSV or Parquet file, or with - to standard output.
    decimal
        The decimal mark of the table's text, if it is not that of training.
    dates
        How the query reads 01/02/2024, if training did not settle that.
    missing
        Another spelling of a missing value in the table, such as -999. May be repeated.
    """
    from shrinkage.tables import replacing

    if sql is None and (effects is None or output is not None):
        raise InputError("Say what to export: --sql DIALECT for a query, or --effects FILE.")
    output = output or _STANDARD_OUTPUT
    if sql is not None and effects is not None and effects.resolve() == output.resolve():
        raise InputError("The query and the effects go to one place; give each its own file.")
    loaded = shrinkage.load(model)
    if sql is not None:
        query = loaded.to_sql(table, sql, keep=keep, decimal=decimal, dates=dates, missing=missing)
        # Whatever the terminal's encoding, a level must reach the database as it is.
        data = f"{query}\n".encode()
        if output == _STANDARD_OUTPUT:
            sys.stdout.buffer.write(data)
        else:
            with replacing(output, loaded.inputs) as temporary:
                temporary.write_bytes(data)
            say("Saved", str(output))
    if effects == _STANDARD_OUTPUT:
        loaded.write_effects(sys.stdout.buffer)
    elif effects is not None:
        loaded.write_effects(effects)
        say("Saved", str(effects))
    sys.stdout.flush()
