"""Each row's linear predictor as a base, plus how far each term moves it from its average."""

from typing import Any

import numpy as np

from shrinkage import tables
from shrinkage.additive.terms import Locator
from shrinkage.arrays import Floats
from shrinkage.export.parts import formula_of
from shrinkage.frames import distinct_names, frame
from shrinkage.workflow.model import TableModel


class Explainer:
    """`titles` are "base", the terms, and then "bound" and "offset" for a model that has them."""

    def __init__(self, model: TableModel) -> None:
        self._formula, self._link, schema = formula_of(model), model.link, model.schema
        self._classes = model.classes if schema.family.shape else None
        self._is_bounded = bool(self._formula.bounds or self._link.bounds)
        titles = [
            "base",
            *(part.name for part in self._formula.parts),
            *["bound"] * self._is_bounded,
            *["offset"] * bool(schema.offset or schema.exposure),
        ]
        self.titles = distinct_names(titles)

    @property
    def names(self) -> list[str]:
        """Of the columns that go beside a table's own, whose names the terms share."""
        names = ["base", *(f"effect_{title}" for title in self.titles[1:])]
        if self._classes is None:
            return names
        return [f"{name} [{label}]" for label in self._classes for name in names]

    def columns(self, encoded: tables.Encoded) -> Floats:
        """The values of `names`, (names, rows)."""
        return self.values(encoded).reshape(len(encoded.batch), -1).T

    def values(self, encoded: tables.Encoded) -> Floats:
        """(rows, classes or 1, titles)."""
        formula, locator = self._formula, Locator(encoded.sources)
        base = formula.intercepts + sum(part.mean for part in formula.parts)
        moves = np.empty((len(encoded.batch), len(base), len(formula.parts)))
        for k, part in enumerate(formula.parts):
            moves[..., k] = part.values(encoded.sources, locator) - part.mean
        total = base + moves.sum(axis=-1)
        bounded = total if formula.bounds is None else np.clip(total, *formula.bounds)
        correction = bounded - total
        if formula.is_log:
            # The terms multiply, so each takes its share of the change in the target's own units.
            change = bounded - base
            ratio = np.divide(np.expm1(change), change, out=np.ones_like(change), where=change != 0)
            base, bounded = np.exp(base), np.exp(bounded)
            moves, correction = moves * (base * ratio)[..., None], correction * base * ratio
        correction += self._link.eta(bounded) - bounded
        columns = [np.broadcast_to(base + np.log(self._link.smearing), total.shape), moves]
        columns += [correction] * self._is_bounded
        if encoded.offsets is not None:
            columns.append(encoded.offsets[:, None])
        return np.dstack(columns)

    def to_frame(self, batches: list[Floats], index: Any) -> Any:
        """With three classes or more, each row of the table gets a row for each class."""
        import pandas as pd

        width = len(self.titles)
        values = np.vstack([np.empty((0, width)), *(own.reshape(-1, width) for own in batches)])
        n_rows = sum(map(len, batches))
        rows = pd.RangeIndex(n_rows) if index is None else index[len(index) - n_rows :]
        if self._classes is not None:
            names = [rows.name or "row", "class"]
            rows = pd.MultiIndex.from_product([rows.to_flat_index(), self._classes], names=names)
        return frame(zip(self.titles, values.T, strict=True), rows)
