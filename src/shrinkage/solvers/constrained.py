"""The constrained form of the lasso and ridge: minimise the RSS subject to |b| ≤ t.

Along a path the norm falls as alpha rises, so the solution is the penalised one whose norm is t.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import brentq

from shrinkage.errors import InputError, MissingRowsError
from shrinkage.problem.problem import factorable_side, work_of
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver, largest_alpha
from shrinkage.solvers.groups.lasso import GroupSolver
from shrinkage.solvers.lars import LarsSolver
from shrinkage.solvers.linalg.spectrum import decompose
from shrinkage.solvers.ridge import ridge_weights
from shrinkage.threads import run_job

_MAX_DECADES = 40


def within_budget(path: Path, t: float | None = None, *, fraction: float | None = None) -> Path:
    """The least RSS for a norm of at most `t`, as a one-step path with the equivalent alpha.

    The norm is the one that `path` penalises: L1 for a lasso and L2 (not squared) for ridge, with
    the path's standardisation and penalty factors. The answer is solved for, not interpolated.

    Args:
        path: Any lasso or ridge path, or a fitted model's `solution_`. Its alphas do not matter.
        t: The budget. One that least squares meets gives least squares, at an alpha of 0. Ridge
            has no alpha for a budget of 0.
        fraction: The budget as a share of the least-squares norm, from 0 to 1. Where several fits
            tie for least squares, that is the smallest of their norms.

    >>> from shrinkage import fit_path
    >>> X, y = np.array([[0, 1], [1, 0], [2, 1], [3, 0]]), np.array([0, 1, 2, 3])
    >>> fit = within_budget(fit_path(X, y), 0.6)
    >>> fit.coefs.round(9), fit.alphas.round(9)
    (array([[0.6, 0. ]]), array([0.5]))
    """
    _check_budget(t, fraction)
    norms = _Norms(path)
    end, reach = norms.least_squares()
    budget = reach * (fraction or 0.0) if t is None else t
    if budget >= reach:
        return end
    if budget == 0 and norms.power == 2:
        raise InputError("t is 0, which ridge reaches at no finite alpha; pass a positive budget.")
    high = low = norms.top
    for _ in range(_MAX_DECADES):
        if norms.at(high) > max(budget, 1e-14 * reach * (norms.power == 1)):
            low, high = high, 10 * high
        elif budget > 0 and norms.at(low) < budget:
            low, high = low / 10, low
        elif low == high or norms.at(high) >= budget:
            return path.at(high)
        else:
            return path.at(
                brentq(lambda a: norms.at(a) - budget, low, high, xtol=1e-300, rtol=1e-14)
            )
    if norms.at(high) > budget:
        raise InputError(
            f"t is {budget:g}, but no alpha brings the norm below {norms.at(high):g}; pass a "
            "larger budget, or bounds that allow zero."
        )
    return end


def _check_budget(t: Any, fraction: Any) -> None:
    if (t is None) == (fraction is None):
        raise InputError(f"t is {t!r} and fraction is {fraction!r}; pass exactly one of them.")
    if t is not None and not (isinstance(t, Real) and float(t) >= 0):
        raise InputError(f"t is {t!r}; pass a number of at least 0.")
    if fraction is not None and not (isinstance(fraction, Real) and 0 <= float(fraction) <= 1):
        raise InputError(f"fraction is {fraction!r}; pass a number from 0 to 1.")


class _Norms:
    """The penalised norm as a function of alpha."""

    def __init__(self, path: Path) -> None:
        solver: Any = path.solver
        if solver is None:
            raise MissingRowsError(
                "within_budget() needs the training data, which this path does not hold: it was "
                "unpickled, or its method has no alpha. Fit a lasso or ridge path again."
            )
        penalty = getattr(solver, "penalty", None)
        plain = path.values.ndim == 2 and not isinstance(solver, GroupSolver)
        plain &= not isinstance(solver, LarsSolver) or solver.lasso
        if penalty is None or penalty.l1_ratio not in (0, 1) or not plain:
            raise InputError(
                "path is not a lasso or ridge path of one target, so no single norm is its budget. "
                "Pass fit_path(X, y, l1_ratio=1), or l1_ratio=0."
            )
        self.power = 2 - penalty.l1_ratio
        self.top = largest_alpha(solver.gram, penalty)
        self._path, self._factors = path, np.broadcast_to(penalty.factors, path.n_columns)
        is_smooth = self.power == 2 and not penalty.is_bounded and factorable_side(solver.gram)
        self.at = cache(
            _ridge_norms(solver) if is_smooth else lambda alpha: self.of(path.at(alpha))
        )

    def of(self, fit: Path) -> float:
        factors = np.nan_to_num(self._factors[fit.columns], posinf=0.0)
        return float(np.abs(fit.values[0] * fit.scales) ** self.power @ factors) ** (1 / self.power)

    def least_squares(self) -> tuple[Path, float]:
        """The end of the path and its norm. Among ties, alpha = 0 gives the least L2 norm."""
        end = self._path.at(0.0)
        if self.power == 2 or (end.known_df is not None and end.n_nonzero[0] < end.df[0] + 0.5):
            return end, self.of(end)
        # The last piece of a lasso path is a line, which leads to the least L1 norm.
        for alpha in self.top * 0.1 ** np.arange(6, _MAX_DECADES):
            pair = self._path.at([2 * alpha, alpha])
            straight = np.array_equal(*np.sign(pair.values))
            if straight and pair.rss[1] - end.rss[0] <= 1e-13 * end.null_rss:
                break
        values, intercepts = (2 * v[1:] - v[:1] for v in (pair.values, pair.intercepts))
        values *= np.abs(values) > 1e-3 * np.abs(pair.values[1] - pair.values[0])
        end = replace(
            pair.take(1), alphas=end.alphas, values=values, intercepts=intercepts, rss=end.rss
        )
        return end, self.of(end)


def _ridge_norms(solver: Any) -> Callable[[float], float]:
    """From one decomposition, where each alpha would need its own."""
    gram, penalty = solver.gram, solver.penalty
    weights = ridge_weights(gram, penalty)
    spectrum = run_job(lambda: decompose(gram, weights, 0.0), work_of(gram.source))
    penalised = spectrum.eigenvalues < np.inf
    values, projections = spectrum.eigenvalues[penalised], spectrum.projections[penalised, 0]
    unit = penalty.y_scale if isinstance(solver, ElasticNetSolver) else gram.weight
    return lambda alpha: math.hypot(*(projections * np.sqrt(values) / (values + alpha / unit)))
