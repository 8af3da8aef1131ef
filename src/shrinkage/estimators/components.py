"""Partial least squares and principal components regression."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array

from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import choice, count, flag
from shrinkage.estimators.base import LinearModel
from shrinkage.estimators.inputs import checked_matrix
from shrinkage.estimators.splits import folds_from
from shrinkage.estimators.training_rows import TrainingRows
from shrinkage.methods.components import ComponentMethod, PCRMethod, PLSMethod
from shrinkage.placement import brought_here
from shrinkage.problem.gram import Gram, Scaling
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.components import (
    Components,
    target_scales,
)
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.curve import RULES
from shrinkage.tuning.tune import tune


class _ComponentModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearModel):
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
    """

    _method: ClassVar[type[ComponentMethod]]
    __metadata_request__fit: ClassVar = {"groups": True}  # Routed groups need no asking for.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit all the targets of y at once. Cross-validation splits no group across folds."""
        source = self._source(X, y, sample_weight)
        scale = flag("scale", self.scale)
        scale = scale if self.standardize is None else flag("standardize", self.standardize)
        scaling = Scaling(flag("fit_intercept", self.fit_intercept), scale)
        rule, limit = choice("rule", self.rule, RULES), self.max_components
        method = self._method(None if limit is None else count("max_components", limit))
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
        self._rows = TrainingRows(gram)
        self.n_components_ = self._n_features_out = len(found.variances)
        self.x_weights_, self.x_rotations_, self.x_loadings_ = found.vectors.transpose(0, 2, 1)
        y_std = target_scales(gram)
        self.y_loadings_, self._variances = (found.y_loadings / y_std).T, found.variances
        x_std = gram.scales * gram.penalty_scales
        self._total_variance = np.sum(gram.penalty_scales**-2, where=gram.varies)
        # Scores are on scikit-learn's scale, whose deviations divide by n − 1.
        corrected = gram.scaling.standardize and gram.weight >= 2
        unbiased = np.sqrt(gram.weight / (gram.weight - 1)) if corrected else 1.0
        self._x_mean, self._x_std = gram.means, x_std * unbiased
        self._y_mean, self._y_std = gram.y_mean, y_std * unbiased

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self._variances * (self.x_loadings_**2).sum(axis=0) / (self._total_variance or 1.0)

    def transform(self, X: Any) -> Floats:
        """The scores of each row, (rows, components)."""
        self.predict(X)  # Checks X.
        return self._scores(checked_matrix(X))

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that the given scores stand for."""
        return _restored(X, self.x_loadings_, self._x_std, self._x_mean)

    def _scores(self, X: Any) -> Floats:
        rotations = self.x_rotations_ / self._x_std[:, None]
        return np.asarray(X @ rotations) - self._x_mean @ rotations

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # A few components need not fit well.
        return tags


class PLSRegression(_ComponentModel):
    """Regress on the few directions of X that covary most with y: partial least squares.

    Choose it for many correlated columns that all carry some signal, such as spectra, or for
    several related targets. Components beyond the rank of X add nothing: the fit is least squares.

    Args:
        max_iter, tol: No effect.

    Attributes:
        vip_: Each column's importance in projection. The squares average one.
        x_scores_, y_scores_: The training rows' scores. They read the rows again.
        y_weights_: The same as `y_loadings_`.
        y_rotations_: (targets, components): what turns the centred and scaled y into its scores.
        n_iter_: 1 for each component, since none is iterated.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 20))
    >>> model = PLSRegression(2).fit(X, 3 * X[:, 4] + rng.normal(size=100))
    >>> model.transform(X).shape, int(model.vip_.argmax())
    ((100, 2), 4)
    """

    _method = PLSMethod

    def __init__(
        self,
        n_components: int | str = 2,
        *,
        scale: bool = True,
        standardize: bool | None = None,
        fit_intercept: bool = True,
        cv: Any = None,
        rule: str = "min",
        max_components: int | None = None,
        n_jobs: int | None = None,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
    ) -> None:
        self._store(locals())

    def _describe(self, gram: Gram, found: Components) -> None:
        super()._describe(gram, found)
        self.y_weights_, self.n_iter_ = self.y_loadings_, [1] * self.n_components_

    @property
    def vip_(self) -> Floats:
        explained = self._variances * (self.y_loadings_**2).sum(axis=0)
        return np.sqrt(
            self.n_features_in_ * self.x_weights_**2 @ explained / (explained.sum() or 1)
        )

    @property
    def y_rotations_(self) -> Floats:
        return np.linalg.pinv(self.y_loadings_).T

    @property
    def x_scores_(self) -> Floats:
        source: Any = self._rows.gram("x_scores_").source
        rotations = self.x_rotations_.T / self._x_std
        return source.combine(rotations).T - rotations @ self._x_mean

    @property
    def y_scores_(self) -> Floats:
        source: Any = self._rows.gram("y_scores_").source
        overlaps = self.y_loadings_.T @ self.y_loadings_
        scores = (source.y - self._y_mean) / self._y_std @ self.y_loadings_
        scores -= self.x_scores_ @ np.triu(overlaps, 1)
        return scores / np.where(overlaps.diagonal() > 0, overlaps.diagonal(), 1.0)

    def predict(self, X: Any, copy: bool = True) -> Floats:
        """Predict the targets for each row of X, which is never changed."""
        return super().predict(X)

    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        """The scores of X, (rows, components); with y, the pair of X's and y's."""
        scores = super().transform(X)
        if y is None:
            return scores
        y = check_array(brought_here(y), ensure_2d=False, input_name="y")
        y = _with_width("y", y.reshape(len(y), -1), len(self._y_std))
        return scores, (y - self._y_mean) / self._y_std @ self.y_rotations_

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """The scores of X and of y, as in scikit-learn."""
        return self.fit(X, y, **options).transform(X, y)

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """The rows that the given scores stand for; with y's scores, a pair."""
        rows = super().inverse_transform(X)
        if y is None:
            return rows
        return rows, _restored(y, self.y_loadings_, self._y_std, self._y_mean)


class PCRegression(_ComponentModel):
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

    def __init__(
        self,
        n_components: int | str = "cv",
        *,
        scale: bool = False,
        standardize: bool | None = None,
        fit_intercept: bool = True,
        cv: Any = None,
        rule: str = "min",
        max_components: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())


def _restored(scores: Any, loadings: Floats, scales: Floats, means: Floats) -> Floats:
    scores = _with_width(
        "scores", check_array(brought_here(scores), ensure_min_features=0), loadings.shape[1]
    )
    return scores @ loadings.T * scales + means


def _with_width(name: str, matrix: Floats, width: int) -> Floats:
    if matrix.shape[1] != width:
        raise InputError(f"{name} has {matrix.shape[1]} columns; pass {width}, as in the fit.")
    return matrix
