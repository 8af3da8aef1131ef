"""A small table of houses, and ways to spell it."""

import csv
import datetime
import io
import random

import numpy as np

from shrinkage.tables import Batch, Encoder, Options, Table, open_table, profile_table


def houses(rows=40):
    draw = random.Random(1)
    start = datetime.date(2020, 1, 1)
    return {
        "town": [draw.choice(["York", "Zürich", "None"]) for _ in range(rows)],
        "area": [None if row % 9 == 4 else round(draw.uniform(20, 200), 1) for row in range(rows)],
        "sold": [start + datetime.timedelta(draw.randrange(900)) for _ in range(rows)],
        "garden": [draw.random() < 0.3 for _ in range(rows)],
        "tax": [draw.randrange(-3000, 90_000) for _ in range(rows)],
        "price": [draw.randrange(90_000, 2_000_000) for _ in range(rows)],
    }


def as_csv(table, separator=",", **spell):
    """`spell` gives, by column, a function that writes one value."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(table)
    columns = [
        ["" if cell is None else spell.get(name, str)(cell) for cell in cells]
        for name, cells in table.items()
    ]
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue()


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows_of(source, *wanted, **options):
    """The cells as they are read, before any is interpreted."""
    batches = open_table(source, wanted, Options(**options)).batches()
    columns = ([cells.to_pylist() for cells in batch.columns.values()] for batch in batches)
    return [row for lists in columns for row in zip(*lists, strict=True)]


def encode(source, target="y", **options):
    """The profile, the design and the target."""
    options = Options(target=target, **options)
    table = open_table(source, [target], options)
    profile = profile_table(table, options)
    batches = list(Encoder(profile.schema).batches(table))
    return profile, np.vstack([b.X for b in batches]), np.concatenate([b.y for b in batches])


class Chunked(Table):
    """A table whose batches have a chosen size, and which counts its passes."""

    def __init__(self, source, size):
        self._table, self._size, self.passes = open_table(source), size, 0
        self.header, self.continental = self._table.header, self._table.continental

    def batches(self, names=None):
        self.passes += 1
        batch: Batch
        for batch in self._table.batches(names):
            yield from (batch[row : row + self._size] for row in range(0, len(batch), self._size))
