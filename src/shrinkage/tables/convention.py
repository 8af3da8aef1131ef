"""Which reading of a column holds: decimal point or comma, day or month first, and so on."""

from collections.abc import Mapping

from shrinkage.errors import InputError
from shrinkage.tables.cells import Cell
from shrinkage.tables.options import Options
from shrinkage.tables.spelling import DATES, DURATIONS, KINDS, NUMBERS
from shrinkage.tables.summary import ColumnSummary

_OPTIONS: dict[tuple[str, ...], str] = {NUMBERS: "--decimal", DATES: "--dates"}


def proven_readings(columns: Mapping[str, ColumnSummary]) -> set[str]:
    """The conventions that some column of the table shows beyond doubt."""
    alive = (column.alive(kind) for column in columns.values() for kind in (NUMBERS, DATES))
    return {readings[0] for readings in alive if len(readings) == 1}


def settle(
    name: str,
    column: ColumnSummary,
    kind: tuple[str, ...],
    options: Options,
    proven: set[str],
    continental: bool,
    stored: str | None = None,
) -> str:
    """Choose a column's reading: by the option, its own cells, the other columns, or the model."""
    numbers = kind == NUMBERS
    chosen = options.decimal if numbers else options.dates if kind == DATES else None
    alive = [reading for reading in column.alive(kind) if chosen in (None, reading)]
    if not column.alive(kind) and (other := next(filter(column.alive, KINDS), None)):
        raise InputError(
            f"{column.failures[kind[0]].at(name)}: it holds {KINDS[other]}s, where the model was "
            f"fitted to {KINDS[kind]}s. Format it as in the training table."
        )
    if not alive:
        failures = [column.failures[reading] for reading in ([chosen] if chosen else kind)]
        raise unreadable(name, max(failures), kind, chosen)
    if kind == DURATIONS:
        return _hours_or_minutes(name, column, stored)
    if kind not in column.disputed:
        shown = [reading for reading in alive if reading in proven]
        return (shown or alive)[0]
    if len(alive) > 1 and len(proven.intersection(kind)) == 1:
        alive = list(proven.intersection(kind))
    if len(alive) == 1:
        return alive[0]
    cell = column.disputed[kind]
    # 1.234 is a plain decimal unless the file, or the model's file, points the other way.
    if numbers and "," not in cell.text and not continental and stored != "comma":
        return "point"
    if stored in DATES or (stored == "point" and not continental):
        return str(stored)
    if stored == "comma" and (continental or "." not in cell.text):
        return stored
    raise InputError(
        f"{cell.at(name)}, which can be read in two ways, and nothing in the table settles it. "
        f"Pass {_OPTIONS[kind]} {kind[0]} or {_OPTIONS[kind]} {kind[1]}."
    )


def _hours_or_minutes(name: str, column: ColumnSummary, stored: str | None) -> str:
    """10:30 is a time of day. Beside 25:13, which is none, it is minutes and seconds."""
    if stored in column.failures:
        raise unreadable(name, column.failures[stored], DURATIONS, None)
    if stored or DURATIONS not in column.disputed or len(column.alive(DURATIONS)) == 1:
        return stored or column.alive(DURATIONS)[0]
    hours, minutes = (column.ranges[reading].high for reading in DURATIONS)
    return "minutes" if hours > max(1, 2 * minutes) else "hours"


def unreadable(name: str, cell: Cell, kind: tuple[str, ...], reading: str | None) -> InputError:
    noun, option = KINDS[kind], _OPTIONS.get(kind)
    manner = f"under {option} {reading}" if option and reading else "like the others"
    return InputError(
        f"{cell.at(name)}, which is not a {noun} {manner}. Mend the cell, or pass "
        f"--missing {cell.text[:60]!r} if it marks a missing value. When fitting, a predictor can "
        f"also be read as levels (--categorical {name!r}) or left out (--drop {name!r})."
    )
