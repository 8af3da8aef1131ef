"""A source with its scaling: the one place that picks a route to the cross-products."""

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Literal
from weakref import WeakSet

import numpy as np

from shrinkage.arrays import EPSILON, Floats
from shrinkage.choose import Route, strategy
from shrinkage.errors import InputError
from shrinkage.families import GAUSSIAN, Family
from shrinkage.problem.gram import FullGram, Gram, Scaling
from shrinkage.problem.lazy import LazyGram
from shrinkage.problem.memory import memory_limit, require_memory, values_of_moments
from shrinkage.results import Path
from shrinkage.sources.base import Block, CellNumbers, ColumnSource, Source
from shrinkage.sources.moments import Moments
from shrinkage.sources.shared_passes import map_sharing_passes
from shrinkage.sources.sketch import Sketch
from shrinkage.threads import Item, Result, parallel_map

# An error computed from moments is trusted while it exceeds this share of its terms' size.
_CANCELLED = 1e-8
# A path under another family takes about this many times as long as under squared loss.
_NEWTON_COST = 10


def choose_route(source: Source, sparse_model: bool = False, products: float = np.inf) -> Route:
    """Hold all cross-products unless they would outweigh the data, or mostly go unused."""
    p, rules = source.n_columns, strategy()
    if not isinstance(source, ColumnSource):
        return "full"
    if rules.route or p <= rules.few_columns:
        return rules.route or "full"
    is_costly = p >= rules.many_columns and source.n_rows * p * p >= rules.costly_products
    is_cached = source.n_stored <= rules.cached_values
    pass_cost = rules.columns_a_cached_pass if is_cached else rules.columns_a_pass
    few_products = (products * source.passes_a_product + 3) * pass_cost < p
    if source.is_local and (few_products or (sparse_model and is_costly)):
        return "lazy"
    affordable = 8 * _values_of_moments(source) <= memory_limit() / 2
    compact = source.n_rows >= p and p * p <= rules.products_a_value * source.n_stored
    return "full" if affordable and compact else "lazy"


def outgrew_lazy_route(source: Source, n_gathered: int) -> bool:
    """Whether this many gathered columns take more room than all cross-products would."""
    share, rules = n_gathered / source.n_columns, strategy()
    larger = share * source.n_stored > rules.gathered_of_gram * source.n_columns**2
    return larger and share > rules.gathered_of_data and choose_route(source) == "full"


def factorable_side(gram: Gram) -> Literal["columns", "rows"] | None:
    """Which of Z'Z and ZZ' a direct solver should factor; None if both outweigh the data."""
    if isinstance(gram, FullGram):
        return "columns"
    side, rules = min(gram.n_rows, gram.n_columns), strategy()
    if side > rules.factored_side and side * side > rules.products_a_value * gram.source.n_stored:
        return None
    return "rows" if gram.n_rows < gram.n_columns else "columns"


def work_of(source: Source) -> float:
    """Roughly how many operations a path takes."""
    return 10.0 * source.n_stored * min(source.n_columns, source.n_rows)


def _values_of_moments(source: Source) -> float:
    return values_of_moments(source.n_columns + source.n_targets, source.n_cells, source.is_local)


class Problem:
    """Builds the Gram of any set of cells, and scores models on any other.

    On the full route one pass over the rows serves every such request.

    Args:
        sparse_model: The method is expected to use few of the columns.
        products: The method only multiplies this many vectors by G.
    """

    holds_rows = True  # as its source does

    def __init__(
        self, source: Source, scaling: Scaling, sparse_model: bool = False, products: float = np.inf
    ) -> None:
        self.source, self.scaling = source, scaling
        self.route = choose_route(source, sparse_model, products)
        self._by_cell: list[Moments] | None = None
        self._lock = threading.Lock()
        self._sketches: WeakSet[Sketch] = WeakSet()

    @property
    def family(self) -> Family:
        return self.source.family

    def prepare(self) -> None:
        """Make the shared pass now, with every thread, rather than inside the first fold."""
        if self.route == "full":
            self.moments([0])

    def map_fits(
        self, function: Callable[[Item], Result], items: Sequence[Item], work: float
    ) -> list[Result]:
        """As `parallel_map`. Fits that must read streamed rows again and again do so together."""
        if self.family == GAUSSIAN:
            return parallel_map(function, items, work)
        if self.source.is_local:
            return parallel_map(function, items, _NEWTON_COST * work)
        return map_sharing_passes(function, items)

    def moments(self, cells: CellNumbers = None) -> Moments:
        with self._lock:
            if self._by_cell is None:
                require_memory(
                    _values_of_moments(self.source),
                    f"The cross-products of {self.source.n_columns:,} columns",
                    "Use fewer columns or folds, or fit a lasso, ridge or forward selection to "
                    "an array in memory, which does without them.",
                )
                self._by_cell = self.source.moments()
        with np.errstate(invalid="ignore", over="ignore"):
            return Moments.merge(
                self._by_cell if cells is None else [self._by_cell[c] for c in cells]
            )

    def totals(self, cells: CellNumbers = None) -> tuple[int, float]:
        """The number of rows of positive weight in the cells, and their weight."""
        if isinstance(self.source, ColumnSource) and (self.source.is_local or self.route == "lazy"):
            rows = self.source.rows_in(cells)
            return len(rows), float(self.source.weights[rows].sum())
        parts = [
            self.moments([c]) for c in (range(self.source.n_cells) if cells is None else cells)
        ]
        return sum(part.count for part in parts), sum(part.weight for part in parts)

    def gram(self, cells: CellNumbers = None) -> Gram:
        if self.route == "full":
            return self._full_gram(cells)
        assert isinstance(self.source, ColumnSource)
        _require_rows(self.totals(cells)[0])
        return LazyGram(
            self.source, cells, self.scaling, lambda: self._full_gram(cells), self._sketch
        )

    def _sketch(self, origin: Floats) -> Sketch | None:
        """Folds that run at the same time share one, and it is freed when the last of them ends."""
        assert isinstance(self.source, ColumnSource)
        with self._lock:
            sketch = next(iter(self._sketches), None) or self.source.sketch(origin)
            self._sketches.update([sketch] if sketch else [])
            return sketch

    def _full_gram(self, cells: CellNumbers) -> FullGram:
        return FullGram(self.source, cells, self.scaling, self.training_moments(cells))

    def training_moments(self, cells: CellNumbers) -> Moments:
        moments = self.moments(cells)
        _require_rows(moments.count)
        return moments

    def for_stored_rows(self, path: Path, cells: CellNumbers) -> Path:
        """The same models over the source's own columns, for a path trained on `cells`."""
        return path

    def deviance(self, path: Path, cells: CellNumbers) -> Floats:
        """The deviance of each step on the cells' rows, shaped as `rss`.

        For squared loss it is the weighted sum of squared errors.
        """
        if self.family != GAUSSIAN:
            return self._family_deviance(path, cells)
        if self.route == "full":
            errors = self._errors_from_moments(path, self.moments(cells))
            if errors is not None:
                return errors

        def score(block: Block) -> Floats:
            errors = path.predict_stored(block.x).reshape(len(block.y), len(path), -1)
            errors -= block.y[:, None, :]
            return np.tensordot(block.weights, np.square(errors, out=errors), 1)

        total = self.source.reduce(score, operator.add, cells, path.columns)
        return np.zeros(path.rss.shape) if total is None else total.reshape(path.rss.shape)

    def _family_deviance(self, path: Path, cells: CellNumbers) -> Floats:
        family = self.family

        def score(block: Block) -> Floats:
            return block.weights @ family.deviance(block.y, block.linear(path))

        total = self.source.reduce(score, operator.add, cells, path.columns)
        return np.zeros(len(path)) if total is None else total

    def _errors_from_moments(self, path: Path, moments: Moments) -> Floats | None:
        targets = np.arange(self.source.n_targets)
        columns, outputs = path.columns, self.source.n_columns + targets
        coefs = path.values.reshape(len(path), len(columns), len(targets)).transpose(2, 0, 1)
        mean, spread, own = moments.mean, moments.scatter.diagonal(), np.append(columns, outputs)
        if 3 * len(columns) > len(mean):  # Multiplying by zeros is quicker than copying the rest.
            padded = np.zeros((*coefs.shape[:2], len(mean)))
            padded[..., columns] = coefs
            products = (padded @ moments.scatter)[..., own]
        else:
            products = coefs @ moments.scatter[np.ix_(columns, own)]
        fitted = np.einsum("tsj,tsj->st", coefs, products[..., : len(columns)])
        explained = 2 * products[targets, :, len(columns) + targets].T - fitted
        bias = mean[outputs] - (coefs @ mean[columns]).T - path.intercepts.reshape(len(path), -1)
        errors = spread[outputs] - explained + moments.weight * bias**2
        size = spread[outputs] + (np.square(coefs) @ spread[columns]).T
        if np.any(errors < _CANCELLED * size):
            if isinstance(self.source, ColumnSource):
                return None
            # Streamed rows are never read again for a fold.
            for k, output in enumerate(outputs):
                own = np.append(columns, output)
                lines = np.column_stack([-coefs[k], np.ones(len(path))])
                errors[:, k] = _quadratic_form(moments.scatter[np.ix_(own, own)], lines)
            errors += moments.weight * bias**2
        return errors.reshape(path.rss.shape)


def _quadratic_form(scatter: Floats, vectors: Floats) -> Floats:
    """v'Sv for each row v, as a sum of squares. What is only rounding in S counts as zero."""
    lengths = np.sqrt(np.maximum(scatter.diagonal(), 0.0))
    lengths[lengths == 0] = 1.0
    values, directions = np.linalg.eigh(scatter / lengths / lengths[:, None])
    values[values < 16 * EPSILON * values[-1]] = 0.0
    return np.square((vectors * lengths) @ directions) @ values


def _require_rows(count: int) -> None:
    if not count:
        raise InputError("There is no row of positive weight to train on. Check the weights.")
