"""Every threshold that picks a route or a solver for speed.

None of them changes an answer beyond its tolerance. The limits that guard accuracy, and the group
solvers' estimates of their own work, stand beside the algorithms that they come from.

A figure is how many times as long the other choice takes, in the named job of
`python -m benchmarks 'routes/*'`. Tests call `using` to run each solver alone.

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

    # All cross-products are held if they are few, or take at most so many times the room of the
    # data (full, 2.2×). Otherwise they are computed on demand (lazy, 49×).
    few_columns: int = 256
    products_a_value: float = 8.0
    # From this many columns and this much work, a sparse model forms only the cross-products that
    # it uses (sparse-model, 3.8×), until its columns outweigh both these shares (outgrown, 4.8×).
    many_columns: int = 700
    costly_products: float = 1.5e9
    gathered_of_gram: float = 1.5
    gathered_of_data: float = 0.04
    # A method that needs few products with G makes passes over X instead (few-products, 5.4×). One
    # pass costs as much as this many rows of G, and less while X stays in the cache.
    columns_a_pass: int = 50
    columns_a_cached_pass: int = 20
    cached_values: int = 2**21

    # A path guesses which columns will enter, and adds some spare ones (screening, 23×). Among few
    # columns it takes them all (unscreened, 2.0×).
    spare_entrants: int = 100
    unscreened_columns: int = 600
    # A long path over a large X verifies its guesses on a 16-bit copy (sketch, 1.5×).
    sketch_values: float = 2**20
    sketch_alphas: int = 30
    # A least-angle path keeps spare columns, and verifies knots in batches (lars-screening, 6.0×).
    spare_candidates: int = 192
    knots_a_check: int = 32
    knots_a_call: int = 400

    # Larger sparse working sets go to coordinate descent (descent, 4.8×), and the rest to the exact
    # solver (active-set, 4.4×).
    exact_columns: int = 600
    # With this many active columns for each row, an elastic net is solved in the dual (dual, 57×).
    dual_from: float = 2.5
    # Up to this size, the exact solver takes over from either of those after so many rounds.
    rescued_columns: int = 4000
    patience: int = 40
    # Given a tolerance, a path solves alphas whose logarithms lie this many times its cube root
    # apart at first, and interpolates between them (interpolation, 1.5×).
    stride_a_tolerance: float = 2.2
    # A longer stride than this would leave a group lasso's tracker too far from its solution.
    longest_group_stride: float = 0.5
    # A path whose steps need more operations to solve again from the rows reports its gaps instead.
    most_mending: float = 1e8

    # Ridge takes a Cholesky factor for each of a few alphas (ridge-cholesky, 12×), and one spectrum
    # for more.
    few_alphas: int = 4
    # From this side, many alphas first try one Krylov space (ridge-krylov, 3.6×). It may have a
    # vector for every four columns, which costs half as much as the spectrum, up to this size.
    krylov_from: float = 500
    krylov_size: int = 400
    # Conjugate gradients replace a larger factor that outweighs the data (ridge-iterative, 63×).
    factored_side: int = 1024
    # From this side LAPACK matches our Cholesky kernel on one thread (ridge-threaded, 1.1×), and it
    # can use the others.
    threaded_factor: int = 3000

    # A thread takes at least this many of a group lasso's alphas, as its first costs some ten
    # others (group-stretches, 1.3×). On each alpha descent (group-descent, 1.3×) comes before
    # tracking, and tracking (group-tracking, 3.9×) before Newton's method.
    least_stretch: int = 25
    most_stretches: int | None = None  # by default, the threads that the work deserves

    # Lanczos's method finds the first principal components, if the matrix's side is this many
    # times their number (pcr-lanczos, 2.5×).
    side_a_component: float = 20

    # Among more terms than this, subsets are improved in a pool of likely ones (subset-pool, 3.3×).
    pool_from: float = 400
    pooled_per_size: int = 24
    # A few terms of this many columns are each factored whole, if they have this many columns for
    # each of the other terms' (wide-terms, 9.2×).
    wide_term: int = 100
    most_wide_terms: int = 6
    wide_for_narrow: float = 3
    # From this many columns, backward selection works on the inverse of G (elimination, 3.3×).
    elimination_from: float = 300
    # The searches of a proof pool what they found after at most this much work each. The size of
    # its tree is estimated after this much in all, so that a hopeless proof is given up.
    longest_search: float = 5e7
    tree_estimated_from: float = 2e7

    # From this many columns × rank², scoring folds share their inner fits (shared-tuning, 2.6×).
    shared_tuning_from: float = 1e7

    # Under other families, Newton's method holds the Hessian (newton-hessian, 7.6×) of up to this
    # many dense variables, or of `exact_columns` sparse ones. Beyond, it takes coordinate descent
    # (newton-descent, 5.6×) or L-BFGS (newton-lbfgs, 2.0×). A slow descent is rescued as above.
    hessian_variables: int = 2500
    # It works on all the variables while they are few (newton-unscreened, 1.1×): in memory, and
    # where checking the others would cost a pass. Otherwise it guesses which will enter, and adds
    # some spare ones (newton-screening, 3.3×).
    unscreened_variables: int = 256
    unscreened_streamed: int = 1500
    spare_variables: int = 30
    # Its columns are kept between passes if they hold up to this many values (newton-held, 1.6×).
    held_values: int = 2**21
    # Beyond this many variables, stepwise tests only the terms with the largest gradients
    # (newton-stepwise, 1.6×).
    tested_variables: int = 400
    # Kernels evaluate the loss of most families, in place of NumPy (newton-passes, 1.6×). On small
    # data one kernel runs whole rounds (newton-rounds, 1.2×).
    compiled_passes: bool = True
    compiled_rounds: bool = True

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
