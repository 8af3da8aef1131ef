"""Two-stage lassos, which shrink the strong effects less than the lasso does."""

from typing import Any

import numpy as np

from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, number, penalty_from, stopping_from
from shrinkage.estimators.elastic_net_cv import CrossValidatedModel
from shrinkage.problem.folds import Splits
from shrinkage.results import Path
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.tuning.elastic_net import Search
from shrinkage.tuning.refinements import (
    FIRST_FITS,
    GAMMAS,
    tune_adaptive_lasso,
    tune_relaxed_lasso,
)


class _RefinedLassoCV(CrossValidatedModel):
    def _solver(self, folds: Splits) -> ElasticNetSolver:
        penalty = penalty_from(
            folds.problem.source, self.l1_ratio, self.penalty_factor, None, False
        )
        stopping = stopping_from(self.tol, self.max_iter)
        return ElasticNetSolver(folds.problem.gram(), penalty, *stopping)


class RelaxedLassoCV(_RefinedLassoCV):
    """gamma·lasso + (1 − gamma)·least squares on the lasso's columns, tuned by cross-validation.

    Choose it when a few effects are strong: it usually predicts as well as the lasso, with fewer
    columns.

    Args:
        gammas: The blends to try, from 0 (the refit) to 1 (the lasso).
        l1_ratio: Below 1, the columns are selected by an elastic net.
        rule: "1se" takes the largest alpha, and then the largest gamma, within one standard error.

    The other arguments are those of `ElasticNetCV`.

    Attributes:
        alpha_, gamma_: The choice.
        alphas_, mse_path_, curve_, path_: As for `LassoCV`, at the chosen gamma.
        curves_: The error curve of each of the `gammas`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> RelaxedLassoCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    def __init__(
        self,
        *,
        gammas: Any = GAMMAS,
        l1_ratio: float = 1.0,
        alphas: Any = None,
        eps: float | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _tune(self, folds: Splits, rule: str, *grid: Any) -> tuple[list[Search], Path]:
        gammas = [number("gammas", gamma, 0, 1) for gamma in np.ravel(self.gammas).tolist()]
        if not gammas:
            raise InputError("gammas is empty; pass one or more numbers from 0 to 1.")
        tuned = tune_relaxed_lasso(folds, self._solver(folds), gammas, *grid)
        index = tuned.choice(rule)[1]
        self.gamma_, self.curves_ = gammas[index], [search.curve for search in tuned.searches]
        return [tuned.searches[index]], tuned.solution(rule)


class AdaptiveLassoCV(_RefinedLassoCV):
    """Minimise RSS/(2n) + alpha·Σ |b_j| / |first_j|^power, tuned by cross-validation.

    The coefficients of a first fit set each column's penalty, and are recomputed inside each fold.
    Choose it when the aim is to name the columns that matter, with few false ones.

    Args:
        first_fit: "lasso", whose dropped columns stay out; "ridge", which gives all of a set of
            correlated columns a chance; or "ols". The first two are tuned on the same folds.
        power: How much more gently the larger effects are treated.
        penalty_factor: Applies to both fits.

    The other arguments are those of `ElasticNetCV`.

    Attributes:
        penalty_factor_: The factors from the first fit to all the rows.
        alpha_, alphas_, mse_path_, curve_, path_: As for `LassoCV`.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> AdaptiveLassoCV(rule="1se").fit(X, y).coef_.nonzero()
    (array([0]),)
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        first_fit: str = "lasso",
        power: float = 1.0,
        alphas: Any = None,
        eps: float | None = None,
        cv: Any = None,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: Any = None,
        tol: float | None = None,
        max_iter: int | None = 10_000,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _tune(self, folds: Splits, rule: str, *grid: Any) -> tuple[list[Search], Path]:
        first_fit = choice("first_fit", self.first_fit, FIRST_FITS)
        power = number("power", self.power, 0, 8)
        tuned = tune_adaptive_lasso(folds, self._solver(folds), first_fit, power, *grid)
        self.penalty_factor_ = tuned.search.penalty.factors
        return [tuned.search], tuned.solution(rule)
