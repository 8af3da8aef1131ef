"""Tune the relaxed, adaptive and group lasso. Both fronts call these.

Each function takes the folds and a solver that holds all the training rows. `alphas`, `eps` and
`extend` are those of `tune_elastic_net`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.problem.folds import Fold, Splits
from shrinkage.problem.gram import Gram
from shrinkage.results import Path
from shrinkage.solvers.convergence import missed_gap
from shrinkage.solvers.elastic_net import ElasticNetSolver, alpha_grid
from shrinkage.solvers.groups.lasso import GroupSolver
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.relaxed import RelaxedSolver, blended, refitted
from shrinkage.solvers.ridge import ridge_path
from shrinkage.tuning.cross_validation import Curve, cross_validate
from shrinkage.tuning.elastic_net import (
    Search,
    alpha_that_admits_all,
    best_search,
    detectable_effect,
    tune_elastic_net,
    tune_ridge,
)
from shrinkage.tuning.grid import search_grid

GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
FIRST_FITS = ("lasso", "ridge", "ols")


@dataclass(frozen=True, eq=False)
class Tuned:
    """A search, with the solver that fits all the training rows."""

    search: Search
    solver: ElasticNetSolver | GroupSolver

    def solution(self, rule: str = "min") -> Path:
        """The model that the rule chooses, as a path of one step."""
        return self.solver.path(np.array([self.search.alpha(rule)]))


@dataclass(frozen=True, eq=False)
class TunedBlend(Tuned):
    """`search` is the best of `searches`, which has one for each of the `gammas`."""

    solver: ElasticNetSolver
    gammas: Floats
    searches: Sequence[Search]

    def choice(self, rule: str = "min") -> tuple[float, int]:
        """The alpha and the index of gamma. Simpler means a larger alpha, then a larger gamma."""
        order = np.argsort(-self.gammas)
        curves = [self.searches[index].curve for index in order]
        mean, error = np.transpose([(c.mean, c.standard_error) for c in curves], (1, 2, 0))
        step, place = divmod(int(Curve(mean.ravel(), error.ravel()).choose(rule)), len(order))
        return float(self.search.alphas[step]), int(order[place])

    def solution(self, rule: str = "min") -> Path:
        alpha, index = self.choice(rule)
        return RelaxedSolver(self.solver, float(self.gammas[index])).path(np.array([alpha]))


def tune_relaxed_lasso(
    folds: Splits,
    solver: ElasticNetSolver,
    gammas: Sequence[float] = GAMMAS,
    alphas: Floats | int = 100,
    eps: float = 1e-3,
    extend: bool = True,
) -> TunedBlend:
    """Search alpha and gamma together. The solver's penalty has no bounds."""
    shares = np.array(gammas, dtype=float)

    def score_fold(grid: Floats, fold: Fold) -> tuple[Floats, float, float]:
        selector, weight = replace(solver, gram=fold.gram()), fold.weight
        penalised = selector.path(grid)
        refit = refitted(selector, penalised)
        # The error is quadratic in gamma, so three blends give it for all.
        three = _end_to_end([refit, blended(penalised, refit, 0.5), penalised])
        basis = [
            (1 - shares) * (1 - 2 * shares),
            4 * shares * (1 - shares),
            shares * (2 * shares - 1),
        ]
        errors = np.maximum(fold.squared_errors(three).reshape(3, -1).T @ np.array(basis), 0.0)
        return errors / (weight or np.nan), weight, missed_gap(penalised, solver.tol)

    def score(grid: Floats) -> Curve:
        errors, weights, gaps = zip(*folds.map(partial(score_fold, grid)), strict=True)
        return Curve.from_folds(
            np.stack(errors, axis=1), np.array(weights), max(gaps), folds.repeats
        )

    gram, penalty = solver.gram, solver.penalty
    grid = alpha_grid(gram, penalty, alphas, eps) if isinstance(alphas, int) else alphas
    reach = partial(alpha_that_admits_all, gram, penalty)
    grid, curve = search_grid(score, grid, reach, extend)
    assert curve.by_fold is not None
    parts = zip(curve.mean.T, curve.standard_error.T, np.moveaxis(curve.by_fold, 2, 0), strict=True)
    searches = [Search(penalty, grid, Curve(*part, curve.missed_gap)) for part in parts]
    return TunedBlend(best_search(searches), solver, shares, searches)


def tune_adaptive_lasso(
    folds: Splits,
    solver: ElasticNetSolver,
    first_fit: str = "lasso",
    power: float = 1.0,
    alphas: Floats | int = 100,
    eps: float = 1e-3,
    extend: bool = True,
) -> Tuned:
    """Divide each factor by |its column's coefficient in a first fit|^power (Zou, 2006).

    The first fit's alpha is tuned once on the same folds. Its coefficients, and so the factors,
    come from each training set alone.
    """
    first = replace(solver, penalty=replace(solver.penalty, l1_ratio=float(first_fit == "lasso")))
    first_alpha = np.array([0.0 if first_fit == "ols" else _first_alpha(folds, first)])

    def adapted(gram: Gram) -> ElasticNetSolver:
        fit = replace(first, gram=gram).path(first_alpha)
        sizes = np.abs(fit.coefs[0]) * gram.scales
        sizes[sizes <= 1e-13 * np.sqrt(gram.yy)] = 0.0  # Rounding is no evidence.
        return replace(solver, gram=gram, penalty=_divided(solver.penalty, gram, sizes, power))

    def score(grid: Floats) -> Curve:
        return cross_validate(folds, lambda gram: adapted(gram).path(grid), solver.tol)

    gram, whole = solver.gram, adapted(solver.gram)

    def reach(error: float) -> float:
        detectable = np.full(gram.n_columns, detectable_effect(gram, error))
        return alpha_that_admits_all(gram, _divided(solver.penalty, gram, detectable, power), error)

    grid = alpha_grid(gram, whole.penalty, alphas, eps) if isinstance(alphas, int) else alphas
    grid, curve = search_grid(score, grid, reach, extend)
    return Tuned(Search(whole.penalty, grid, curve), whole)


def tune_group_lasso(
    folds: Splits,
    solver: GroupSolver,
    alphas: Floats | int = 100,
    eps: float = 1e-3,
    extend: bool = True,
) -> Tuned:
    """For one target or several, whose errors are averaged."""

    def score(grid: Floats) -> Curve:
        return cross_validate(folds, lambda gram: replace(solver, gram=gram).path(grid), solver.tol)

    grid = solver.grid(alphas, eps) if isinstance(alphas, int) else alphas
    reach = partial(alpha_that_admits_all, solver.gram, solver.penalty)
    grid, curve = search_grid(score, grid, reach, extend)
    return Tuned(Search(solver.penalty, grid, curve), solver)


def _end_to_end(paths: Sequence[Path]) -> Path:
    """Just enough of `stack_paths` to score paths that store the same columns."""
    names = ("alphas", "values", "intercepts", "rss")
    joined: Any = {name: np.concatenate([getattr(path, name) for path in paths]) for name in names}
    return replace(paths[0], **joined)


def _first_alpha(folds: Splits, first: ElasticNetSolver) -> float:
    gram, penalty = first.gram, first.penalty
    if penalty.l1_ratio:
        return tune_elastic_net(folds, first, [1.0], 40)[0].alpha()

    def score(grid: Floats) -> Curve:
        return cross_validate(
            folds, lambda part: ridge_path(part, grid * part.weight / gram.weight, penalty)
        )

    return tune_ridge(gram, penalty, score).alpha() / gram.weight


def _divided(penalty: Penalty, gram: Gram, sizes: Floats, power: float) -> Penalty:
    """`sizes` are coefficients of Z. Unpenalised columns stay so."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        factors = penalty.factors / (sizes * gram.penalty_scales) ** power
    return replace(penalty, factors=np.where(np.equal(penalty.factors, 0), 0.0, factors))
