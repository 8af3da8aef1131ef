"""The whole regularisation path, as a function."""

from typing import Any

from shrinkage.estimators.arguments import (
    grid_from,
    number,
    optional_count,
    penalty_from,
    scaling_from,
    stopping_from,
)
from shrinkage.estimators.family_inputs import family_from, family_source
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.problem.problem import Problem, work_of
from shrinkage.problem.training_set import TrainingSet
from shrinkage.results import Path, checked_alphas
from shrinkage.solvers.convergence import missed_gap, warn_if_missed
from shrinkage.threads import run_job
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.method import Method


def fit_path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    alphas: Any = None,
    standardize: bool = False,
    *,
    family: str = "gaussian",
    power: float | None = None,
    offset: Any = None,
    sample_weight: Any = None,
    eps: float | None = None,
    dfmax: int | None = None,
    fit_intercept: bool = True,
    penalty_factor: Any = None,
    force: Any = None,
    bounds: Any = None,
    positive: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
    device: str | None = None,
) -> Path:
    """Minimise RSS/(2n) + alpha·(l1_ratio·|b|₁ + (1 − l1_ratio)/2·|b|²) at many alphas.

    Under another family its deviance takes the place of the RSS.

    Args:
        alphas: The alphas, whose order the path keeps; or how many (None for 100) to spread from
            the largest useful one down to `eps` of it.
        family: "gaussian", "binomial", "multinomial", "poisson", "gamma" or "tweedie". Classes
            are in the sorted order of their labels, and "binomial" predicts the second. A spread
            of alphas for classes ends early, once it explains 99.9% of the deviance.
        power: Tweedie's; 1.5 by default.
        offset: Added to each row's linear predictor, such as the logarithm of an exposure.
        eps: By default 1e-4 when rows outnumber columns, and 1e-2 otherwise.
        dfmax: End the path before it uses more than this many columns.

    The other arguments are those of `ElasticNet`.

    >>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 3])
    >>> path = fit_path(X, y, alphas=[1.25, 0.5])
    >>> path.coefs
    array([[0. , 0. ],
           [0.6, 0. ]])
    >>> path.at(0.25).coefs
    array([[0.8, 0. ]])
    """
    source, _ = family_source(X, y, sample_weight, family_from(family, power), offset, device)
    penalty = penalty_from(source, l1_ratio, penalty_factor, bounds, positive, force)
    wanted, stopping = range_from(alphas, eps, dfmax), stopping_from(tol, max_iter)
    given = wanted.alphas
    method = ElasticNetMethod(penalty, wanted, may_end=isinstance(given, int), **stopping)
    few = not isinstance(given, int) and len(given) <= 3 and bool(given.min() * penalty.l1_ratio)
    scaling = scaling_from(fit_intercept, standardize)
    return whole_path(method, Problem(source, scaling, sparse_model=few))


def range_from(
    alphas: Any, eps: Any, dfmax: Any = None, ends: tuple[float, float] = (1e-4, 1e-2)
) -> AlphaRange:
    """The alphas that a path is asked for. Those that are listed keep their order."""
    grid = grid_from(alphas)
    ends = ends if eps is None else (number("eps", eps, 1e-300, 1),) * 2
    given = grid if isinstance(grid, int) else checked_alphas(alphas)
    return AlphaRange(given, ends, dfmax=optional_count("dfmax", dfmax, 0))


def whole_path(method: Method, problem: Problem, cost: float = 1.0) -> Path:
    """The fits to all the rows along the method's grid. `cost` is in lasso paths."""
    data = TrainingSet(problem)
    work = cost * work_of(problem.source)
    path = run_job(lambda: method.path(data, method.grid(data).values), work)
    warn_if_missed(missed_gap(path, method.tol))
    return path
