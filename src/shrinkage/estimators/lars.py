"""Least angle regression, and the lasso by its exact knots."""

import warnings
from collections.abc import Callable
from dataclasses import field
from typing import Any, Self

import numpy as np

from shrinkage.arrays import EPSILON
from shrinkage.errors import ConvergenceWarning
from shrinkage.estimators.arguments import choice, count, flag, number, optional_count
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.shared_arguments import ScalingArguments
from shrinkage.methods.lars import LarsMethod
from shrinkage.problem.gram import Gram
from shrinkage.problem.problem import Problem
from shrinkage.results import Path
from shrinkage.solvers.criteria import resolve
from shrinkage.solvers.lars import LarsSolver
from shrinkage.stacking import stack_targets
from shrinkage.tuning.knots import score_knots
from shrinkage.tuning.method import Fit


@estimator
class LarsArguments(ScalingArguments):
    n_jobs: int | None = None
    verbose: Any = False
    precompute: Any = "auto"
    eps: float = EPSILON
    copy_X: bool = True


class KnotModel(LarsArguments, LinearModel):
    """The last knot of a piecewise linear path.

    Args:
        standardize: Compare correlations, as R's lars does, rather than covariances.
        eps: No effect.

    Attributes:
        path_: The knots, as a `Path`. With several targets, this and the next four are lists.
        alphas_: Each knot's largest covariance with the residual, on `Lasso`'s scale.
        coef_path_: (columns, knots).
        active_: The columns at the last knot, in order of entry.
        n_iter_: The number of steps.
    """

    def _walk(self, X: Any, y: Any, sample_weight: Any, knots: Callable[[Gram], Path]) -> Self:
        """Walk each target's path, and take its last knot as the model."""
        source = self._source(X, y, sample_weight)
        problem = Problem(source, self._scaling())

        def solve() -> list[Path]:
            return [knots(one) for one in problem.gram().by_target()]

        self._paths: list[Path] = self._run(source, solve)
        self.n_iter_ = self._each(lambda path: len(path) - 1)
        solution = stack_targets([path.take(-1) for path in self._paths])
        steps = self._paths[0] if source.n_targets == 1 else None
        return self._adopt(Fit(LarsMethod(), solution, solution.alphas[0], steps), source)

    def _each(self, read: Callable[[Path], Any]) -> Any:
        if not hasattr(self, "_paths"):
            raise AttributeError("This estimator is not fitted yet. Call fit(X, y) first.")
        values = [read(path) for path in self._paths]
        return values if len(values) > 1 else values[0]

    @property
    def path_(self) -> Any:
        return self._each(lambda path: path)

    @property
    def alphas_(self) -> Any:
        return self._each(lambda path: path.alphas)

    @property
    def coef_path_(self) -> Any:
        return self._each(lambda path: path.coefs.T)

    @property
    def active_(self) -> Any:
        return self._each(in_order_of_entry)


@estimator
class Lars(KnotModel):
    """Least angle regression: columns enter one by one, and move with equal correlation.

    Choose it to rank columns, or for a model with a given number of them. The path ends at least
    squares. Tied columns enter together, and a column that the active ones explain stays out.

    Args:
        n_nonzero_coefs: Stop where more than this many columns would be in.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> Lars(n_nonzero_coefs=2).fit(X, X[:, 1] - 3 * X[:, 4] + rng.normal(size=100)).active_
    [4, 1]
    """

    n_nonzero_coefs: int = 500
    fit_path: bool = True
    jitter: float | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, Xy: Any = None) -> Self:
        """Fit each target of y apart. `Xy` is not needed."""
        size = count("n_nonzero_coefs", self.n_nonzero_coefs)
        return self._walk(X, y, sample_weight, lambda gram: LarsSolver(gram).knots(max_size=size))


@estimator
class LassoLars(KnotModel):
    """Minimise RSS/(2n) + alpha·|b|₁, through every knot on the way down to `alpha`.

    Choose it over `Lasso` to see the exact alphas at which columns enter and leave.

    Args:
        max_iter: The most steps to take; None for no limit.

    >>> X = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
    >>> LassoLars(alpha=0.5).fit(X, X @ [3, 1]).alphas_
    array([3. , 1. , 0.5])
    """

    alpha: float = field(default=1.0, kw_only=False)
    positive: bool = False
    max_iter: int | None = None
    fit_path: bool = True
    jitter: float | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, Xy: Any = None) -> Self:
        """Fit each target of y apart. `Xy` is not needed."""
        alpha, positive = number("alpha", self.alpha), flag("positive", self.positive)
        steps = optional_count("max_iter", self.max_iter, 0)
        self._walk(
            X,
            y,
            sample_weight,
            lambda gram: LarsSolver(gram, True, positive).knots(alpha, None, steps),
        )
        reached = max(path.alphas[-1] for path in self._paths)
        if reached > alpha:
            warnings.warn(
                f"max_iter={steps} ended the path at alpha={reached:g}, not {alpha:g}. Raise it.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self


@estimator
class LassoLarsIC(LarsArguments, LinearModel):
    """The knot of the lasso path with the best information criterion.

    Choose it for a tuned lasso at the cost of one path, or where rows are too few for folds.

    Args:
        criterion: "aic", "bic" or "ebic", the extended BIC. "auto" is AIC while there are fewer
            than half as many columns as rows, and the extended BIC beyond.
        noise_variance: For AIC and BIC; by default from the full model. Where that leaves no
            residual, and for the extended BIC, models are compared by log RSS instead.
        max_iter: The most steps to take; None for no limit.
        eps: No effect.

    Attributes:
        alpha_, n_iter_
        path_, alphas_, criterion_: The knots, their alphas and their scores.
        noise_variance_: The variance in the scores, or else the chosen model's.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(50, 500))
    >>> LassoLarsIC().fit(X, 3 * X[:, 7] + rng.normal(size=50)).coef_.nonzero()
    (array([7]),)
    """

    criterion: str = field(default="auto", kw_only=False)
    noise_variance: float | None = None
    positive: bool = False
    max_iter: int | None = None

    _several_targets = False

    def fit(self, X: Any, y: Any, copy_X: Any = None) -> Self:
        """Walk the path, and keep its best knot."""
        source = self._source(X, y, None)
        name = choice("criterion", self.criterion, ("auto", "aic", "bic", "ebic"))
        variance, positive = self.noise_variance, flag("positive", self.positive)
        if variance is None:
            name = resolve(name, source.n_rows, source.n_columns, "aic")
        else:
            variance, name = number("noise_variance", variance, 1e-300), name.replace("auto", "aic")
        steps = optional_count("max_iter", self.max_iter, 0)
        problem = Problem(source, self._scaling())
        scored = self._run(
            source,
            lambda: score_knots(LarsSolver(problem.gram(), True, positive), name, variance, steps),
        )
        self.path_, self.criterion_ = scored.knots, scored.scores
        self.alphas_, self.n_iter_ = scored.knots.alphas, len(scored.knots) - 1
        best = scored.knots.take(int(scored.scores.argmin()))
        self.alpha_, size = float(best.alphas[0]), int(best.n_nonzero[0])
        left = max(best.n_rows - size - self.fit_intercept, 1)
        self.noise_variance_ = scored.variance or float(best.rss[0]) / left
        if variance is None:
            scored.criterion.warn_near_saturation(size)
        return self._adopt(Fit(LarsMethod(), best, self.alpha_, scored.knots), source)


def in_order_of_entry(path: Path) -> list[int]:
    steps_in = np.logical_and.accumulate(path.values[::-1] != 0).sum(axis=0)
    order = np.argsort(-steps_in, kind="stable")[: np.count_nonzero(steps_in)]
    return path.columns[order].tolist()
