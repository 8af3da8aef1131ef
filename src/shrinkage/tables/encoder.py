"""Schema + batch → numbers. One encoder serves fitting, scoring and prediction."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.errors import InputError
from shrinkage.tables.cells import Cells
from shrinkage.tables.convention import unreadable
from shrinkage.tables.design_values import design_values, surprising_rows
from shrinkage.tables.layout import design_layout
from shrinkage.tables.levels import LevelIndex
from shrinkage.tables.meaning import Findings, new_reading
from shrinkage.tables.opening import open_table
from shrinkage.tables.options import Options
from shrinkage.tables.sample import Keys, group_keys, scramble
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.summary import ColumnSummary
from shrinkage.tables.table import Batch, Table, merged_by_key

_DESIGN_CELLS = 1 << 22


@dataclass(frozen=True)
class Encoded:
    """A batch as numbers. `y` is in the target's own units, even for a log target.

    A class is stored as its position. `keys` hashes each row's group, or its number if there are no
    groups. `unseen`, `imputed` and `far` mark rows, for each source column that has such a row.
    """

    batch: Batch
    columns: Sequence[Any]  # of the design, as numbers or booleans
    y: Floats | None
    weights: Floats | None
    keys: Keys
    times: Floats | None
    offsets: Floats | None  # with the logarithm of the exposure
    unseen: dict[str, Mask]
    imputed: dict[str, Mask]
    far: dict[str, Mask]
    sources: dict[str, Any]  # each predictor that was read, as its raw column

    @property
    def rows(self) -> Ints:
        return self.batch.rows

    @cached_property
    def X(self) -> Floats:
        """The design, stored by column."""
        return np.array(self.columns, float).reshape(len(self.columns), len(self.batch)).T


class Encoder:
    """Encodes batches by a schema.

    `used` picks design or raw columns, and only their sources are read. `means`, one for each,
    stands in wherever a design column's level is unseen or its number missing; by default the
    layout's fillers do, which are zero for levels. With `target`, rows without one are left out,
    and the target, weights, groups and time are read too. `weights` reads those alone.

    >>> from shrinkage.tables import profile_table
    >>> table = open_table({"y": [1, 2, 4], "x": [5, None, 7]})
    >>> schema = profile_table(table, Options(target="y")).schema
    >>> next(Encoder(schema).batches(table)).X.tolist()
    [[5.0, 0.0], [5.0, 1.0], [7.0, 0.0]]
    """

    def __init__(
        self,
        schema: Schema,
        used: Sequence[int] | Ints | None = None,
        means: Floats | None = None,
        *,
        target: bool = True,
        weights: bool = False,
    ) -> None:
        self.schema, self._target = schema, target
        layout = design_layout(schema)
        columns = layout.columns + layout.raw
        self.columns = layout.columns if used is None else tuple(columns[j] for j in used)
        self._fill = [column.filler for column in self.columns] if means is None else means
        needed = {piece.source for column in self.columns for piece in column.pieces}
        self._sources = [source for source in schema.predictors if source.name in needed]
        self._levels = {s.name: LevelIndex(s) for s in self._sources if isinstance(s, Factor)}
        if schema.classes is not None:
            self._levels[schema.classes.name] = LevelIndex(schema.classes)
        roles = {
            "target": (schema.classes or schema.target) if target else None,
            "weights": schema.weights if target or weights else None,
            "time": schema.time if target else None,
            "exposure": schema.exposure,
            "offset": schema.offset,
        }
        self._roles = {role: column for role, column in roles.items() if column is not None}
        self._groups = schema.groups if target else None
        self._missing = schema.missing
        # Each stored name's spelling in the table at hand, and readings that differ there.
        self._names = {name: name for name in self._wanted()}
        self._readings: dict[str, str] = {}
        columns_read = (*self._roles.values(), *self._sources)
        self._flagged = {c.name for c in columns_read if isinstance(c, Number) and c.flagged}

    def _wanted(self) -> list[str]:
        names = [column.name for column in (*self._roles.values(), *self._sources)]
        return [*names, self._groups] if self._groups else names

    def open(self, source: Any, options: Options | None = None) -> tuple[Table, "Encoder"]:
        """Open a table other than the profiled one, and adapt a copy of the encoder to it.

        Columns are matched by name. One pass finds the table's own decimal mark and date order,
        and any unreadable cell before there is output. Groups and time are not needed, nor
        weights if they are absent. Of `options`, only those that settle ambiguity count.
        """
        options = options or Options()
        adapted = copy(self)
        adapted._roles = {r: c for r, c in self._roles.items() if r not in ("weights", "time")}
        adapted._groups = None
        old = {c.name: c.low for c in self._sources if isinstance(c, Number) and c.is_from_format_1}
        table = open_table(source, adapted._wanted(), options, old_numbers=old)
        if (weights := self._roles.get("weights")) and weights.name in table.header:
            adapted._roles["weights"] = weights
        adapted._missing = (*self._missing, *options.missing)
        names = {name: table.header.find(name, "model column") for name in adapted._wanted()}
        numbers = [c for c in (*adapted._roles.values(), *self._sources) if isinstance(c, Number)]
        numeric = table.header.unlisted(options.numeric)
        numeric = [table.header.find(name) for name in numeric if name in table.header]
        adapted._flagged = {c.name for c in numbers if c.flagged or names[c.name] in numeric}
        flagged = {names[c.name]: c.name in adapted._flagged for c in numbers}
        survey = partial(_summarise, flagged, adapted._missing)
        summaries = table.reduce(survey, merged_by_key) if numbers else {}
        findings = Findings(
            replace(options, numeric=numeric), table.header, summaries, table.continental
        )
        adapted._names = names
        adapted._readings = {c.name: new_reading(names[c.name], c, findings) for c in numbers}
        return table, adapted

    def batches(
        self, table: Table, *, own_columns: bool = False, width: int = 1
    ) -> Iterator[Encoded]:
        """One pass, in pieces of bounded size.

        `own_columns` keeps all the table's columns in `batch`. `width` is the number of values that
        the caller will make of each row.
        """
        step = max(256, _DESIGN_CELLS // max(width, len(self.columns)))
        for batch in table.batches(None if own_columns else list(self._names.values())):
            if self._target:
                batch = batch.having(self._names[self.schema.target.name], self._missing)
            if not len(batch):
                continue
            values = {
                s.name: self._codes(batch, s) if isinstance(s, Factor) else self._numbers(batch, s)
                for s in self._sources
            }
            *roles, keys = self._read_roles(batch)
            for start in range(0, len(batch), step):
                rows = slice(start, start + step)
                own = {name: column[rows] for name, column in values.items()}
                unseen, imputed, far = surprising_rows(self._sources, own)
                piece = batch if len(batch) <= step else batch[rows]
                columns = design_values(self.columns, self._fill, len(piece), own, unseen | imputed)
                y, weights, times, offsets = (None if r is None else r[rows] for r in roles)
                marks = unseen, imputed, far
                yield Encoded(piece, columns, y, weights, keys[rows], times, offsets, *marks, own)

    def _read_roles(self, batch: Batch) -> tuple[Any, ...]:
        """The target, weights, times, offsets and keys."""
        found = {
            role: self._classes(batch, c) if isinstance(c, Factor) else self._numbers(batch, c)
            for role, c in self._roles.items()
        }
        y, weights, times = map(found.get, ("target", "weights", "time"))
        if y is not None and self.schema.has_strata:  # A test table has not been profiled.
            self.schema.family.check(y, f"The target {self.schema.target.name!r}")
        if self._target and weights is not None and not (weights >= 0).all():
            raise InputError("The --weights column has a missing or negative cell; mend it.")
        keys = scramble(batch.rows)
        if self._groups:
            keys = group_keys(self._cells(batch, self._groups).labels, batch.rows)
        return y, weights, times, self._offsets(batch, found), keys

    def _classes(self, batch: Batch, classes: Factor) -> Floats:
        codes = self._codes(batch, classes)
        if codes.min() < 0:
            cell = self._cells(batch, classes.name).at(int(codes.argmin()), batch.rows)
            raise InputError(
                f"The target {classes.name!r} has {cell}, a class that training never saw. Correct "
                "it, or leave such rows out with --missing."
            )
        return codes.astype(float)

    def _offsets(self, batch: Batch, found: dict[str, Floats]) -> Floats | None:
        """A new row may have no exposure, and then gets a prediction of zero."""
        total = None
        for role in ("exposure", "offset"):
            if (values := found.get(role)) is None:
                continue
            if role == "exposure":
                with np.errstate(divide="ignore", invalid="ignore"):
                    values = np.log(values)
            bad = ~np.isfinite(values) if self._target else np.isnan(values)
            if bad.any():
                raise InputError(
                    f"The --{role} column {self._roles[role].name!r} is missing"
                    f"{' or not positive' * (role == 'exposure')} in data row "
                    f"{batch.rows[bad.argmax()] + 1:,}. Mend that cell."
                )
            total = values if total is None else total + values
        return total

    def _cells(self, batch: Batch, name: str) -> Cells:
        return batch.cells(self._names[name], self._missing)

    def _numbers(self, batch: Batch, column: Number) -> Floats:
        cells = self._cells(batch, column.name)
        cells = cells.unflagged if column.name in self._flagged else cells
        reading = self._readings.get(column.name, column.reading)
        values, failures = cells.readings
        if reading in failures:
            cell = cells.at(failures[reading], batch.rows)
            raise unreadable(column.name, cell, column.kind, reading)
        return values[reading]

    def _codes(self, batch: Batch, factor: Factor) -> Ints:
        return self._levels[factor.name].positions(self._cells(batch, factor.name).labels)


def _summarise(
    flagged: dict[str, bool], missing: Sequence[str], table: Table
) -> dict[str, ColumnSummary]:
    """Survey the columns in `flagged`, which says for each whether to ignore its flags."""
    found = {name: ColumnSummary() for name in flagged}
    for batch in table.batches(list(flagged)):
        for name, summary in found.items():
            cells = batch.cells(name, missing)
            summary.add(cells.unflagged if flagged[name] else cells, batch.rows)
    return found
