"""A table that is parsed once: its first pass is kept for the later ones."""

from collections.abc import Iterator, Sequence

from shrinkage.tables.formats.part import Load, Part, Stamp
from shrinkage.tables.formats.text import TextFile
from shrinkage.tables.options import Options
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.spill import Spill, SpilledTable
from shrinkage.tables.table import Batch, Table


class RememberingTable(Table):
    """Keeps the batches of a pass in memory, unless they take over `limit` bytes.

    Past the limit, the first pass over a text file goes to a temporary file instead.
    """

    def __init__(self, table: Table, options: Options, limit: int) -> None:
        super().__init__(table.parts, table.paths, table.first_row)
        self._target = table.header.find(str(options.target), "--target column")
        self._table, self._missing, self._limit = table, options.missing, limit
        self._kept: list[Batch] = []
        self._may_spill = self.n_rows is None
        self._spill: Spill | None = None
        self._stamps: list[Stamp] = []
        self._decimals: set[str] = set()

    def batches(self, names: Sequence[str] | None = None) -> Iterator[Batch]:
        if self._kept and self._kept[0].columns.keys() >= set(names or self.header.names):
            yield from self._kept
            return
        spill = Spill(self._target, self._missing) if self._may_spill else None
        self._may_spill, self._decimals = False, set() if spill is None else spill.decimals
        kept: list[Batch] = []
        size = 0
        for batch in super().batches(names):
            yield batch
            # A cell's parsed value and label add about 16 bytes to its text.
            size += sum(column.nbytes + 16 * len(batch) for column in batch.columns.values())
            kept.append(batch)
            while kept and size > self._limit:
                oldest = kept.pop(0)
                spill = spill if spill is not None and spill.add(oldest) else None
        self._kept = kept
        if spill is not None and spill.extents:
            self._spill, self._stamps = spill, [Stamp.of(str(path)) for path in self.paths]

    def _read(self, part: Part, positions: list[int]) -> Iterator[Load]:
        return (
            part.read(positions, self._decimals)
            if isinstance(part, TextFile)
            else part.read(positions)
        )

    def _prepare(self, batch: Batch) -> None:
        if self.n_rows is None and self._target in batch.columns:
            batch = batch.having(self._target, self._missing)
            for name in batch.columns if len(batch) else ():
                batch.cells(name, self._missing).present  # noqa: B018  (it is cached)

    def settled(self, schema: Schema) -> Table:
        """The quickest table from which to encode the rows that have a target, by this schema."""
        columns = [*vars(schema).values(), *schema.predictors]  # The fields hold the roles.
        readings = {c.name: c.reading for c in columns if isinstance(c, Number)}
        as_text = [c.name for c in columns if isinstance(c, Factor)]
        needs = [*readings.items(), *((name, None) for name in (*as_text, schema.groups) if name)]
        if self._spill is None or not all(self._spill.serves(*need) for need in needs):
            return self if self._kept else self._table
        return SpilledTable(self, self._spill, readings, self._stamps)
