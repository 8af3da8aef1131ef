"""Regression on a few directions of X, and its plainest case: principal components."""

from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, flag, optional_count
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.inputs import checked_matrix
from shrinkage.estimators.shared_arguments import FoldArguments
from shrinkage.estimators.splits import folds_from
from shrinkage.estimators.training_rows import TrainingRows
from shrinkage.methods.components import ComponentMethod, PCRMethod, PLSMethod
from shrinkage.placement import brought_here
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.components import Components, target_scales
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.curve import RULES
from shrinkage.tuning.tune import tune


@estimator
class ComponentModel(FoldArguments, ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearModel):
    """Least squares on a few directions of X.

    Args:
        n_components: A number, or "cv" to choose it, from 0 up, by cross-validation.
        scale: Standardise X and y, inside each fold.
        standardize: Overrides `scale`, if given.
        max_components: The most that "cv" tries. By default the search grows as it needs to.

    Attributes:
        n_components_: The number used.
        path_: Row k is the fit with k components.
        curve_: The held-out error of each number of components; None without "cv".
        explained_variance_ratio_: The share of X's variance in each component.
        x_weights_: (columns, components): each direction, in what the earlier ones leave of X.
        x_rotations_: (columns, components): what turns the centred and scaled X into its scores.
        x_loadings_, y_loadings_: The regressions of the scaled X and y on those scores.
        x_mean_, x_std_, y_mean_, y_std_: What X and y are centred and scaled by.
        training_rows_
    """

    n_components: int | str = field(default="cv", kw_only=False)
    scale: bool = False
    standardize: bool | None = None
    fit_intercept: bool = True
    max_components: int | None = None

    _method: ClassVar[type[ComponentMethod]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit all the targets of y at once. Cross-validation splits no group across folds."""
        source = self._source(X, y, sample_weight)
        scale = flag("scale", self.scale)
        scale = scale if self.standardize is None else flag("standardize", self.standardize)
        scaling = Scaling(flag("fit_intercept", self.fit_intercept), scale)
        rule, limit = choice("rule", self.rule, RULES), self.max_components
        method = self._method(optional_count("max_components", limit))
        if isinstance(self.n_components, str):
            choice("n_components", self.n_components, ["cv"])
            folds = folds_from(source, scaling, self.cv, groups)
            data = TrainingSet(folds.problem)
            fit = self._run(source, lambda: tune(method, data, cross_validation(folds), rule))
        else:
            size = min(count("n_components", self.n_components), source.n_columns)
            # A component of PLS takes one product with G, and no more of it.
            products = size if isinstance(method, PLSMethod) else np.inf
            data = TrainingSet(Problem(source, scaling, products=products))
            fit = self._run(source, lambda: method.fit(data, min(size, source.n_rows)))
        self.curve_, self.path_ = fit.search and fit.search.curve, fit.steps
        self._adopt(fit, source)
        if source.y_has_axis:
            self.coef_ = np.atleast_2d(self.coef_)
        self._describe(data.gram, fit.details)
        return self

    def _describe(self, gram: Gram, found: Components) -> None:
        self.training_rows_ = TrainingRows(gram)
        self.n_components_ = self._n_features_out = len(found.variances)
        self.x_weights_, self.x_rotations_, self.x_loadings_ = found.vectors.transpose(0, 2, 1)
        y_std = target_scales(gram)
        self.y_loadings_, self._variances = (found.y_loadings / y_std).T, found.variances
        x_std = gram.scales * gram.penalty_scales
        self._total_variance = np.sum(gram.penalty_scales**-2, where=gram.varies)
        # Scores are on scikit-learn's scale, whose deviations divide by n − 1.
        corrected = gram.scaling.standardize and gram.weight >= 2
        unbiased = np.sqrt(gram.weight / (gram.weight - 1)) if corrected else 1.0
        self.x_mean_, self.x_std_ = gram.means, x_std * unbiased
        self.y_mean_, self.y_std_ = gram.y_mean, y_std * unbiased

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self._variances * (self.x_loadings_**2).sum(axis=0) / (self._total_variance or 1.0)

    def transform(self, X: Any) -> Floats:
        """The scores of each row, (rows, components)."""
        self.predict(X)  # Checks X.
        return self._scores(checked_matrix(X))

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that the given scores stand for."""
        return restored(X, self.x_loadings_, self.x_std_, self.x_mean_)

    def _scores(self, X: Any) -> Floats:
        rotations = self.x_rotations_ / self.x_std_[:, None]
        return np.asarray(X @ rotations) - self.x_mean_ @ rotations

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # A few components need not fit well.
        return tags


@estimator
class PCRegression(ComponentModel):
    """Regress on the directions of X with the most variance: principal components regression.

    Choose it when the columns are noisy measures of a few factors. Set `scale` if their units
    differ.

    >>> rng = np.random.default_rng(0)
    >>> factors = rng.normal(size=(80, 3))
    >>> X = factors @ rng.normal(size=(3, 40)) + 0.1 * rng.normal(size=(80, 40))
    >>> PCRegression(rule="1se").fit(X, factors.sum(axis=1) + rng.normal(size=80)).n_components_
    3
    """

    _method = PCRMethod


def restored(scores: Any, loadings: Floats, scales: Floats, means: Floats) -> Floats:
    scores = with_width(
        "scores", check_array(brought_here(scores), ensure_min_features=0), loadings.shape[1]
    )
    return scores @ loadings.T * scales + means


def with_width(name: str, matrix: Floats, width: int) -> Floats:
    if matrix.shape[1] != width:
        raise InputError(f"{name} has {matrix.shape[1]} columns; pass {width}, as in the fit.")
    return matrix
