"""scikit-learn's functions for a path, which return arrays and fit no intercept."""

from functools import partial
from typing import Any

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators.arguments import (
    choice,
    count,
    flag,
    grid_from,
    number,
    penalty_from,
    stopping_from,
)
from shrinkage.estimators.inputs import source_from
from shrinkage.estimators.lars import in_order_of_entry
from shrinkage.estimators.paths import fit_path, range_from, whole_path
from shrinkage.methods.group_lasso import GroupLassoMethod
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem, work_of
from shrinkage.results import Path
from shrinkage.solvers.lars import LarsSolver
from shrinkage.threads import run_job

_WITHOUT_EFFECT = {"precompute", "Xy", "copy_X", "coef_init", "verbose", "check_input"}
_WITHOUT_EFFECT |= {"random_state", "selection"}


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = None,
    n_alphas: int | None = None,
    return_n_iter: bool = False,
    **options: Any,
) -> tuple[Any, ...]:
    """The falling alphas, the coefficients (columns, alphas) and the duality gaps.

    As in scikit-learn there is no intercept. The other options are those of `fit_path`, which
    returns more. With `return_n_iter`, each alpha's count of rounds comes fourth. Several targets
    share their columns, as in `MultiTaskElasticNet`, and give (targets, columns, alphas).

    >>> X, y = np.array([[1.0, 0.0], [0.0, 1.0]]), np.array([4.0, 1.0])
    >>> enet_path(X, y, l1_ratio=1.0, alphas=[1.0, 2.0])[1]
    array([[0., 2.],
           [0., 0.]])
    """
    options = {name: value for name, value in options.items() if name not in _WITHOUT_EFFECT}
    grid = grid_from(n_alphas if alphas is None else alphas)
    if np.ndim(y) == 2:
        path = _multi_task_path(X, y, l1_ratio, grid, eps, **options)
    else:
        path = fit_path(X, y, l1_ratio, grid, eps=eps, **{"fit_intercept": False, **options})
    coefs = np.atleast_3d(path.coefs) if np.ndim(y) == 2 else path.coefs
    gaps = path.gaps * np.sum(path.null_rss) / 2 / path.weight
    return (path.alphas, coefs.T, gaps, path.iterations.tolist())[: 3 + return_n_iter]


def lasso_path(X: Any, y: Any, **options: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **options)


def _multi_task_path(
    X: Any,
    y: Any,
    l1_ratio: float,
    alphas: Any,
    eps: float,
    sample_weight: Any = None,
    positive: bool = False,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Path:
    if positive:
        raise InputError("positive=True is not allowed for several targets. Fit each apart.")
    source = source_from(X, y, sample_weight)
    method = GroupLassoMethod(
        penalty_from(source, l1_ratio, None, None, False),
        range_from(alphas, eps),
        groups=list(np.arange(source.n_columns)[:, None]),
        **stopping_from(tol, max_iter),
    )
    return whole_path(method, Problem(source, Scaling(center=False)))


def lars_path(
    X: Any,
    y: Any,
    Xy: Any = None,
    *,
    max_iter: int = 500,
    alpha_min: float = 0.0,
    method: str = "lar",
    positive: bool = False,
    return_path: bool = True,
    return_n_iter: bool = False,
    Gram: Any = None,
    copy_X: bool = True,
    copy_Gram: bool = True,
    eps: float | None = None,
    verbose: Any = 0,
) -> tuple[Any, ...]:
    """The knots' alphas, the last active columns, and the coefficients (columns, knots).

    As in scikit-learn there is no intercept. `method` is "lar" or "lasso". Without `return_path`
    only the last knot is given. `Xy`, `Gram` and the arguments after it have no effect.

    >>> alphas, active, coefs = lars_path(np.eye(2), np.array([1.0, 4.0]))
    >>> alphas, active
    (array([2. , 0.5, 0. ]), [1, 0])
    """
    source = source_from(X, y, None, several_targets=False)
    kind = choice("method", method, ("lar", "lasso")) == "lasso", flag("positive", positive)
    if kind == (False, True):
        raise InputError('Positive constraint not supported for "lar". Pass method="lasso".')
    ends = number("alpha_min", alpha_min), None, count("max_iter", max_iter, 0)
    problem = Problem(source, Scaling(center=False))
    knots = run_job(lambda: LarsSolver(problem.gram(), *kind).knots(*ends), work_of(source))
    active, steps = in_order_of_entry(knots), len(knots) - 1
    if return_path:
        return (knots.alphas, active, knots.coefs.T, steps)[: 3 + return_n_iter]
    return (knots.alphas[-1:], active, knots.take(-1).coefs[0], steps)[: 3 + return_n_iter]


class EnetPath:
    """`enet_path` at the `l1_ratio` of the class or the estimator on which it is called."""

    def __get__(self, estimator: Any, owner: type) -> Any:
        l1_ratio = getattr(owner if estimator is None else estimator, "l1_ratio", 0.5)
        return partial(enet_path, l1_ratio=l1_ratio)
