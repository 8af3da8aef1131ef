"""The engine's problem for a table: its columns' scales, and where they may lack a value."""

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.imputation import ImputingProblem, Unknowns
from shrinkage.sources.base import CellNumbers, Source
from shrinkage.tables import Layout
from shrinkage.tables.profile import RARE_LEVEL_ROWS


class _StreamedProblem(ImputingProblem):
    """Only a fit to all the folds may read the table again."""

    def gram(self, cells: CellNumbers = None) -> Gram:
        gram = super().gram(cells)
        gram.may_reread = cells is None or len(cells) >= self.source.n_cells - 1
        return gram


def problem_of(
    source: Source, layout: Layout, n_rows: int, *, unscaled: bool, is_streamed: bool
) -> ImputingProblem:
    kind = _StreamedProblem if is_streamed else ImputingProblem
    scaling = Scaling(True, not unscaled, _scale_floors(layout, n_rows))
    return kind(source, scaling, _unknowns(layout))


def _scale_floors(layout: Layout, n_rows: int) -> Floats:
    """A very rare level is scaled as a commoner one, or it would escape the penalty."""
    share = min(RARE_LEVEL_ROWS / n_rows, 0.5)
    is_indicator = [
        column.kind == "missing" or all(piece.level is not None for piece in column.pieces)
        for column in layout.columns
    ]
    return np.sqrt(share * (1 - share)) * np.array(is_indicator)


def _unknowns(layout: Layout) -> Unknowns:
    """The columns that a missing number or an unseen level leaves without a value."""
    levels: dict[str, list[int]] = {}
    dependents: dict[str, list[int]] = {}
    for j, column in enumerate(layout.columns):
        for piece in column.pieces:
            if piece.level is not None:
                dependents.setdefault(piece.source, []).append(j)
        if column.kind == "level":
            levels.setdefault(column.pieces[0].source, []).append(j)
    values, indicators, fillers = np.array(layout.imputations, dtype=float).reshape(-1, 3).T
    factors = [
        (np.array(own), np.array(dependents[name])) for name, own in levels.items() if len(own) > 1
    ]
    return Unknowns(values.astype(np.intp), indicators.astype(np.intp), fillers, factors)
