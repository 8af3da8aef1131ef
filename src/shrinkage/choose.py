"""Every threshold that picks a route or a solver for speed.

None of them changes an answer beyond its tolerance. The limits that guard accuracy, and the group
solvers' estimates of their own work, stand beside the algorithms that they come from.

The figures are from `python -m benchmarks 'routes/*'`, which times each choice against the one
that it turns down. Tests use `using` to run each solver alone.

>>> with using(route="lazy", solver="coordinate descent"):
...     strategy().solver
'coordinate descent'
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Literal

Route = Literal["full", "lazy"]


@dataclass(frozen=True)
class Strategy:
    """How the engine chooses.

    Attributes:
        route: "full" to hold all cross-products, or "lazy" to compute them on demand.
        solver: A name from `Path.solved_by`. That solver runs wherever it applies, and no other
            takes over if it fails.
    """

    route: Route | None = None
    solver: str | None = None

    # The route. @ROUTE
    few_columns: int = 256
    products_a_value: float = 8.0  # A Gram may take this many times the room of the data.
    # A sparse model forms only its own cross-products, from this many columns and this much work. @SPARSE
    many_columns: int = 700
    costly_products: float = 1.5e9
    # It turns to the full route once its columns outweigh both of these shares. @OUTGROW
    gathered_of_gram: float = 1.5
    gathered_of_data: float = 0.04
    # A pass over X costs as much as this many rows of G, and less while X stays in the cache. @PASS
    columns_a_pass: int = 50
    columns_a_cached_pass: int = 20
    cached_values: int = 2**21

    # Screening guesses which columns will enter. @SCREEN
    unscreened_columns: int = 600
    spare_entrants: int = 100
    # A path of many alphas verifies its guesses on a 16-bit sketch of a large X. @SKETCH
    sketch_values: float = 2**20
    sketch_alphas: int = 30
    # Least-angle paths keep this many columns in reserve, and verify this many knots at once. @LARS
    spare_candidates: int = 192
    knots_a_check: int = 32
    knots_a_call: int = 400

    # Sparse working sets larger than this go to coordinate descent. @DESCENT
    exact_columns: int = 600
    # Up to this size, the exact solver takes over from one that is not done in so many rounds. @RESCUE
    rescued_columns: int = 4000
    patience: int = 40
    # From this many active columns for each row, an elastic net is solved in the dual. @DUAL
    dual_from: float = 2.5
    # A path is solved again from the rows, where G lacks the digits, within this many operations.
    # That is about a second.
    most_mending: float = 1e8

    # Ridge takes a Cholesky factor for each of this many alphas, and one spectrum for more. @CHOL
    few_alphas: int = 4
    # Past this side, a factor that outweighs the data gives way to conjugate gradients. @CG
    factored_side: int = 1024
    # From this side, LAPACK on all threads beats our Cholesky kernel on one. @THREADED
    threaded_factor: int = 3000

    # Each thread takes at least this many of a group lasso's alphas. @STRETCH
    least_stretch: int = 25

    # PLS works within AA' when it wants a component for every so many rows, unless X is tiny. @PLS
    rows_a_component: float = 40
    tiny_values: int = 2**17
    # Lanczos's method finds the principal components if the side is this many for each. @LANCZOS
    side_a_component: float = 20

    # Among more terms than this, subsets are improved within a pool of the likely ones. @POOL
    pool_from: float = 400
    pooled_per_size: int = 24

    def pick(self, automatic: str, *others: str) -> str:
        """The solver that was asked for, if it is one of these; otherwise the first."""
        return self.solver if self.solver in others else automatic


_current = ContextVar("strategy", default=Strategy())  # noqa: B039  (it is frozen)
strategy = _current.get


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Change fields of the `Strategy` for the fits inside the block, and for their threads."""
    token = _current.set(replace(strategy(), **changes))
    try:
        yield
    finally:
        _current.reset(token)
