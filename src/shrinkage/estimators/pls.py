"""Partial least squares."""

from dataclasses import field
from typing import Any

import numpy as np
from sklearn.utils import check_array

from shrinkage.arrays import Floats
from shrinkage.estimators.components import ComponentModel, restored, with_width
from shrinkage.estimators.declaration import estimator
from shrinkage.methods.components import PLSMethod
from shrinkage.placement import brought_here
from shrinkage.problem.gram import Gram
from shrinkage.solvers.components import Components


@estimator
class PLSRegression(ComponentModel):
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

    n_components: int | str = field(default=2, kw_only=False)
    scale: bool = True
    max_iter: int = 500
    tol: float = 1e-6
    copy: bool = True

    _method = PLSMethod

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
        source: Any = self.training_rows_.gram("x_scores_").source
        rotations = self.x_rotations_.T / self.x_std_
        return source.combine(rotations).T - rotations @ self.x_mean_

    @property
    def y_scores_(self) -> Floats:
        source: Any = self.training_rows_.gram("y_scores_").source
        overlaps = self.y_loadings_.T @ self.y_loadings_
        scores = (source.y - self.y_mean_) / self.y_std_ @ self.y_loadings_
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
        y = with_width("y", y.reshape(len(y), -1), len(self.y_std_))
        return scores, (y - self.y_mean_) / self.y_std_ @ self.y_rotations_

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """The scores of X and of y, as in scikit-learn."""
        return self.fit(X, y, **options).transform(X, y)

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """The rows that the given scores stand for; with y's scores, a pair."""
        rows = super().inverse_transform(X)
        if y is None:
            return rows
        return rows, restored(y, self.y_loadings_, self.y_std_, self.y_mean_)
