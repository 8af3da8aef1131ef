"""scikit-learn's functions for a path, which return arrays and fit no intercept."""

from functools import partial
from typing import Any

import numpy as np

from shrinkage.estimators.arguments import grid_from
from shrinkage.estimators.paths import fit_path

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
    returns more. With `return_n_iter`, each alpha's count of rounds comes fourth.

    >>> X, y = np.array([[1.0, 0.0], [0.0, 1.0]]), np.array([4.0, 1.0])
    >>> enet_path(X, y, l1_ratio=1.0, alphas=[1.0, 2.0])[1]
    array([[0., 2.],
           [0., 0.]])
    """
    options = {name: value for name, value in options.items() if name not in _WITHOUT_EFFECT}
    grid = grid_from(n_alphas if alphas is None else alphas)
    path = fit_path(X, y, l1_ratio, grid, eps=eps, **{"fit_intercept": False, **options})
    gaps = path.gaps * np.sum(path.null_rss) / 2 / path.weight
    return (path.alphas, path.coefs.T, gaps, path.iterations.tolist())[: 3 + return_n_iter]


def lasso_path(X: Any, y: Any, **options: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **options)


class PathMethod:
    """`enet_path` at the `l1_ratio` of the class or the estimator on which it is called."""

    def __get__(self, estimator: Any, owner: type) -> Any:
        l1_ratio = getattr(owner if estimator is None else estimator, "l1_ratio", 0.5)
        return partial(enet_path, l1_ratio=l1_ratio)
