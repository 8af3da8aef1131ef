"""Predictions for the batches of a table, and the notices that they call for."""

from dataclasses import dataclass, field

import numpy as np

from shrinkage import tables
from shrinkage.arrays import Floats
from shrinkage.workflow.describe.notices import bounded_notice
from shrinkage.workflow.saved.intervals import interval_ends
from shrinkage.workflow.saved.link import Link
from shrinkage.workflow.saved.predictor import Line, Predictor
from shrinkage.workflow.saved.record import Spread


@dataclass
class Cautions:
    """Running counts of the rows whose predictions call for a notice."""

    surprises: tables.Surprises = field(default_factory=tables.Surprises)
    n_bounded: int = 0
    n_unweighted: int = 0

    def merge(self, later: "Cautions") -> "Cautions":
        return Cautions(
            self.surprises.merge(later.surprises),
            self.n_bounded + later.n_bounded,
            self.n_unweighted + later.n_unweighted,
        )

    def notices(self, predictor: Predictor) -> list[str]:
        notices = list(self.surprises.notices(is_filled=isinstance(predictor, Line)))
        if self.n_bounded:
            notices.append(bounded_notice(self.n_bounded))
        if self.n_unweighted:
            notices.append(
                f"Rows without a weight ({self.n_unweighted:,}) got an interval of average width."
            )
        return notices


@dataclass(frozen=True, eq=False)
class Predicting:
    """One request for predictions. `level` is the coverage of its intervals, if it wants any."""

    predictor: Predictor
    link: Link
    spread: Spread
    level: float | None

    @property
    def reads_weights(self) -> bool:
        shape = self.spread.shape
        return self.level is not None and shape is not None and shape.weight_power != 0

    def values(self, encoded: tables.Encoded, cautions: Cautions) -> Floats:
        """(outputs, rows): each class's probability, or else the mean and its interval's ends."""
        link, weights = self.link, encoded.weights
        cautions.surprises.add(encoded)
        with np.errstate(over="ignore", invalid="ignore"):
            linear = self.predictor.linear(encoded.X)
            cautions.n_bounded += link.n_bounded(linear)
            eta = link.eta(linear, encoded.offsets)
            if link.family.is_classifier:
                return link.mean(eta).T if link.family.shape else link.mean(np.array([-eta, eta]))
            if self.level is None:
                return link.mean(eta)[None]
            if self.reads_weights:
                known = 0 if weights is None else int(np.count_nonzero(weights > 0))
                cautions.n_unweighted += len(eta) - known
            ends = interval_ends(self.spread, link, self.level, eta, weights)
            return np.vstack([link.mean(eta), ends])

    def gathered(self, table: tables.Table, encoder: tables.Encoder) -> tuple[Floats, Cautions]:
        """The values of all the table's rows."""

        def on_run(rows: tables.Table) -> tuple[list[Floats], Cautions]:
            found = Cautions()
            return [self.values(part, found) for part in encoder.batches(rows)], found

        parts, cautions = table.reduce(on_run, lambda a, b: (a[0] + b[0], a[1].merge(b[1])))
        family = self.link.family
        count = max(2, *family.shape, 0) if family.is_classifier else 3 if self.level else 1
        return np.hstack([np.empty((count, 0)), *parts]), cautions
