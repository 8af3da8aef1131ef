"""The whole regularisation path, as a function."""

from typing import Any

import numpy as np

from shrinkage.estimators.arguments import (
    grid_from,
    number,
    penalty_from,
    scaling_from,
    stopping_from,
)
from shrinkage.estimators.inputs import source_from
from shrinkage.problem.problem import Problem, work_of
from shrinkage.results import Path, checked_alphas, stack_targets
from shrinkage.solvers.convergence import missed_gap, warn_if_missed
from shrinkage.solvers.elastic_net import ElasticNetSolver, alpha_grid
from shrinkage.threads import parallel_map, run_job


def fit_path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    alphas: Any = None,
    standardize: bool = False,
    *,
    sample_weight: Any = None,
    eps: float | None = None,
    fit_intercept: bool = True,
    penalty_factor: Any = None,
    bounds: Any = None,
    positive: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
    device: str | None = None,
) -> Path:
    """Minimise RSS/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²) at many alphas.

    Args:
        alphas: The alphas, whose order the path keeps; or how many (None for 100) to spread from
            the largest useful one down to `eps` of it.
        eps: By default 1e-4 when rows outnumber columns, and 1e-2 otherwise.

    The other arguments are those of `ElasticNet`.

    >>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 3])
    >>> path = fit_path(X, y, alphas=[1.25, 0.5])
    >>> path.coefs
    array([[0. , 0. ],
           [0.6, 0. ]])
    >>> path.at(0.25).coefs
    array([[0.8, 0. ]])
    """
    source = source_from(X, y, sample_weight, device=device)
    penalty = penalty_from(source, l1_ratio, penalty_factor, bounds, positive)
    grid = grid_from(alphas)
    eps = None if eps is None else number("eps", eps, 1e-300, 1)
    stopping = stopping_from(tol, max_iter)
    few = not isinstance(grid, int) and len(grid) <= 3 and bool(grid.min() * penalty.l1_ratio)
    problem = Problem(source, scaling_from(fit_intercept, standardize), sparse_model=few)

    def solve() -> Path:
        gram = problem.gram()
        grams = [gram.for_target(target) for target in range(source.n_targets)]
        if isinstance(grid, int):
            values = np.max([alpha_grid(one, penalty, grid, eps) for one in grams], axis=0)
        else:
            values = checked_alphas(alphas)
        solvers = [ElasticNetSolver(one, penalty, *stopping) for one in grams]
        return stack_targets(parallel_map(lambda solver: solver.path(values), solvers))

    path = run_job(solve, work_of(source))
    warn_if_missed(missed_gap(path, stopping[0]))
    return path
