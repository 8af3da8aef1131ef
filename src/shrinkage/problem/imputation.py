"""Fill missing numbers and unseen levels from each training set alone, without another pass.

A missing number is stored as a filler f beside an indicator m. Filling with the training mean μ
gives x + (μ − f)·m. A row whose level no training row has gets every level's training share in the
same way. Both are linear in the stored columns, so they apply to the moments when training, and to
the coefficients when scoring.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from shrinkage.arrays import Floats, Ints
from shrinkage.problem.gram import FullGram, Gram, Scaling
from shrinkage.problem.problem import Problem
from shrinkage.results import Path
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, Result, Source
from shrinkage.sources.moments import Moments
from shrinkage.sources.wrapping import as_source


@dataclass(frozen=True, eq=False)
class Filling:
    """The linear map that adds to each of the `values` columns its shift times its indicator."""

    values: Ints  # distinct
    indicators: Ints
    shifts: Floats

    def of(self, x: Any) -> Any:
        """A filled copy of a vector, or of dense or sparse rows."""
        if sparse.issparse(x):
            entries = self.shifts, (self.indicators, self.values)
            return x + x @ sparse.csr_array(entries, (x.shape[1],) * 2)
        filled = x.copy()
        filled[..., self.values] += x[..., self.indicators] * self.shifts
        return filled

    def of_moments(self, moments: Moments) -> Moments:
        own, shifts = self.values, self.shifts
        scatter, offset = self.of(moments.scatter), moments.offset.copy()
        scatter[own] += shifts[:, None] * scatter[self.indicators]
        # A column that was constant where it was observed must come out exactly so.
        emptied = own[scatter[own, own] <= 1e-13 * moments.scatter[own, own]]
        scatter[emptied] = scatter[:, emptied] = 0.0
        offset[own] += shifts * moments.mean[self.indicators]
        return replace(moments, offset=offset, scatter=scatter)

    def absorb(self, coefs: Floats) -> None:
        """Change (models, columns) coefficients of the filled columns into those of the stored."""
        np.add.at(coefs.T, self.indicators, (coefs[:, self.values] * self.shifts).T)


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Where a design can lack a value.

    Attributes:
        values, indicators, fillers: For each column with missing cells: itself, the column that
            marks them, and what they hold.
        factors: For each factor: its level columns, and every column that depends on it.
    """

    values: Ints
    indicators: Ints
    fillers: Floats
    factors: Sequence[tuple[Ints, Ints]]

    def filling(self, means: Floats) -> Filling:
        """What puts each column's observed mean in its missing cells, given the stored means."""
        observed = 1 - means[self.indicators]
        shifts = (means[self.values] - self.fillers) / np.where(observed > 1e-12, observed, np.inf)
        return Filling(self.values, self.indicators, shifts)

    def with_average_levels(self, coefs: Floats, filled_means: Floats) -> Floats:
        """Give each level without a training row the average effect of its factor."""
        coefs = coefs.copy()
        for levels, dependents in self.factors:
            unseen = levels[filled_means[levels] == 0]
            if len(unseen):
                coefs[:, unseen] = (coefs[:, dependents] @ filled_means[dependents])[:, None]
        return coefs


class ImputingProblem(Problem):
    """A single-target problem whose Grams are those of the filled training rows."""

    def __init__(self, source: Source, scaling: Scaling, unknowns: Unknowns) -> None:
        super().__init__(source, scaling)
        self.unknowns = unknowns
        self._means: dict[tuple[int, ...], Floats] = {}
        self._grams: dict[tuple[int, ...], Gram] | None = None

    def remembering(self) -> Self:
        """A view that keeps its Grams, for several methods that run on the same folds."""
        self.prepare()
        view = copy(self)
        view._grams = {}
        return view

    def gram(self, cells: CellNumbers = None) -> Gram:
        key = self._key(cells)
        if self._grams is not None and key in self._grams:
            return self._grams[key]
        gram = self._filled_gram(key)
        if self._grams is not None:
            self._grams[key] = gram
        return gram

    def for_stored_rows(self, path: Path, cells: CellNumbers) -> Path:
        if not (len(self.unknowns.values) or self.unknowns.factors):
            return path
        means = self._stored_means(self._key(cells))[:-1]
        filling = self.unknowns.filling(means)
        by_model = np.moveaxis(path.coefs, 1, -1)  # Each class is a model of its own here.
        flat = by_model.reshape(-1, path.n_columns)
        coefs = self.unknowns.with_average_levels(flat, filling.of(means))
        filling.absorb(coefs)
        columns = np.flatnonzero(coefs.any(axis=0))
        coefs = np.moveaxis(coefs.reshape(by_model.shape), -1, 1)
        return replace(
            path, columns=columns, values=coefs[:, columns], scales=np.ones(len(columns))
        )

    def _key(self, cells: CellNumbers) -> tuple[int, ...]:
        return tuple(range(self.source.n_cells) if cells is None else cells)

    def _stored_means(self, cells: tuple[int, ...]) -> Floats:
        """Of the columns, then the target."""
        if cells not in self._means:
            source = self.source
            assert isinstance(source, ColumnSource)  # Full Grams record theirs.
            rows, shares = source.rows_in(cells), np.zeros((1, source.n_rows))
            shares[0, rows] = source.weights[rows] / source.weights[rows].sum()
            self._means[cells] = np.append(source.correlate(shares), shares @ source.y)
        return self._means[cells]

    def _filled_gram(self, cells: tuple[int, ...]) -> Gram:
        source = self.source
        if self.route == "lazy":
            if not len(self.unknowns.values):
                return super().gram(cells)
            assert isinstance(source, ColumnSource)
            filling = self.unknowns.filling(self._stored_means(cells))
            x = source.read(np.arange(source.n_rows), None)
            filled = as_source(filling.of(x), source.y, source.weights, source.names)
            filled = filled.with_family(source.family, source.offset)
            return Problem(filled.with_cells(source.cells, source.n_cells), self.scaling).gram(
                cells
            )
        moments = self.training_moments(cells)
        self._means[cells] = moments.mean
        if len(self.unknowns.values):
            filling = self.unknowns.filling(moments.mean)
            moments, source = filling.of_moments(moments), _FilledSource(source, filling)
        return FullGram(source, cells, self.scaling, moments)


class _FilledSource(Source):
    """The rows behind filled moments, for the methods that go back to them."""

    def __init__(self, stored: Source, filling: Filling) -> None:
        self._stored, self._filling = stored, filling
        self.n_rows, self.n_columns, self.names = stored.n_rows, stored.n_columns, stored.names
        self.n_targets, self.n_cells, self.family = stored.n_targets, stored.n_cells, stored.family
        self.is_local = stored.is_local

    def moments(self) -> list[Moments]:
        return [self._filling.of_moments(cell) for cell in self._stored.moments()]

    def reduce(
        self,
        function: Callable[[Block], Result],
        merge: Callable[[Result, Result], Result],
        cells: CellNumbers = None,
        columns: Ints | None = None,
    ) -> Result | None:
        if columns is not None and not np.isin(columns, self._filling.values).any():
            return self._stored.reduce(function, merge, cells, columns)
        filling, chosen = self._filling, slice(None) if columns is None else columns

        def on_block(block: Block) -> Result:
            return function(replace(block, x=filling.of(block.x)[:, chosen]))

        return self._stored.reduce(on_block, merge, cells)
