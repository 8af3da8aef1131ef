"""Least angle regression and its lasso, stopped at the knot that cross-validation chooses."""

from typing import Any, ClassVar, Self

import numpy as np

from shrinkage.arrays import Floats
from shrinkage.estimators.arguments import count, flag, optional_count
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.lars import KnotModel
from shrinkage.estimators.shared_arguments import FoldArguments
from shrinkage.estimators.splits import folds_from
from shrinkage.methods.lars import LarsMethod
from shrinkage.problem.folds import Fold
from shrinkage.tuning.curve import Curve
from shrinkage.tuning.grids import AlphaRange
from shrinkage.tuning.knot_errors import KnotErrors
from shrinkage.tuning.method import Method, Validation


@estimator
class LarsCV(FoldArguments, KnotModel):
    """`Lars`, stopped where the held-out error is least. Every fold's knots are candidates.

    Args:
        max_iter: The most steps that a fold's path takes; None for no limit.
        max_n_alphas: Beyond about this many knots, only some are tried.

    Attributes:
        alpha_, alpha_1se_, curve_
        cv_alphas_: The alphas that were tried, from the smallest up.
        mse_path_: (cv_alphas_, folds): the held-out error of each in each fold.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> LarsCV(rule="1se").fit(X, X[:, 1] - 3 * X[:, 4] + rng.normal(size=100)).active_
    [4, 1]
    """

    max_iter: int | None = 500
    max_n_alphas: int = 1000

    _several_targets = False
    _is_lasso: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose where to stop, then walk all the rows' path to there."""
        source = self._source(X, y, sample_weight)
        steps = optional_count("max_iter", self.max_iter)
        most = count("max_n_alphas", self.max_n_alphas)
        kind: dict[str, Any] = {
            "is_lasso": self._is_lasso,
            "positive": flag("positive", getattr(self, "positive", False)),
        }
        folds, walker = folds_from(source, self._scaling(), self.cv, groups), LarsMethod(**kind)

        def walk(fold: Fold) -> KnotErrors:
            return KnotErrors(fold, walker.solver(fold.training_set()).knots(max_steps=steps))

        def curve(_: Method, values: Floats) -> Curve:
            by_fold = np.column_stack([one.at(values) for one in walks])
            weights, gap = np.array([one.weight for one in walks]), max(w.missed_gap for w in walks)
            return Curve.from_folds(by_fold, weights, gap, folds.repeats)

        walks = self._run(source, lambda: folds.map(walk))
        alphas = np.unique(np.concatenate([one.alphas for one in walks]))
        self.cv_alphas_ = alphas[:: max(1, len(alphas) // most)]
        method = LarsMethod(alphas=AlphaRange(self.cv_alphas_[::-1]), **kind)
        fit = self._tune(method, folds, Validation(curve, len(folds)))
        assert fit.steps is not None
        self._paths, self.n_iter_, self.alpha_ = [fit.steps], len(fit.steps) - 1, float(fit.value)
        self.curve_, self.alpha_1se_ = fit.searches[0].curve, float(fit.picks["1se"].value)
        self.mse_path_ = np.asarray(self.curve_.by_fold)[::-1]
        return self._adopt(fit, source)


@estimator
class LassoLarsCV(LarsCV):
    """`LassoLars` with alpha chosen by cross-validation among the folds' own knots.

    Choose it over `LassoCV` for few columns, where the knots are a finer grid at no more cost.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 5))
    >>> LassoLarsCV(rule="1se").fit(X, X[:, 1] - 3 * X[:, 4] + rng.normal(size=100)).active_
    [4, 1]
    """

    positive: bool = False

    _is_lasso = True
