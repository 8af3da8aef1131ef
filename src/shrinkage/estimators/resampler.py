"""An estimator with its data, to be fitted again and again to parts of the rows."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from shrinkage.arrays import Floats, Ints, Mask, column_names
from shrinkage.errors import InputError
from shrinkage.estimators.arguments import scaling_from
from shrinkage.estimators.base import LinearEstimator
from shrinkage.estimators.family_inputs import family_source
from shrinkage.estimators.inputs import checked_matrix, finite_product
from shrinkage.estimators.splits import group_codes
from shrinkage.families import GAUSSIAN
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet


class Resampler:
    """Resampling moves whole units: groups where there are groups, and otherwise rows.

    Attributes:
        units: Each row's unit, from 0 to `n_units` − 1; −1 for a row without weight.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
    ) -> None:
        if not isinstance(estimator, LinearEstimator):
            raise InputError(
                f"estimator is {estimator!r}; pass one of shrinkage's, such as LassoCV(). A model "
                "from shrinkage.fit has .stability() and .inference() instead."
            )
        cv = getattr(estimator, "cv", None)
        if hasattr(cv, "__iter__") and not isinstance(cv, str):
            raise InputError(
                "The estimator's cv lists rows, which a subsample lacks. Pass a number of folds "
                "or a splitter."
            )
        self.estimator, self.is_grouped = estimator, groups is not None
        self.is_weighted = sample_weight is not None
        if self.is_weighted and not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(f"{type(estimator).__name__} takes no sample_weight; leave it out.")
        if offset is not None and not has_fit_parameter(estimator, "offset"):
            raise InputError(f"{type(estimator).__name__} takes no offset; leave it out.")
        matrix = checked_matrix(X)
        source, self.classes = family_source(
            matrix, y, sample_weight, estimator.family_for(y), offset, several_targets=False
        )
        self.source = source
        source.names = column_names(X)
        finite_product(source, np.zeros((1, source.n_columns)))
        # A frame stays one, since arguments may name its columns.
        self._frame = X if hasattr(X, "columns") and not hasattr(X, "compute") else None
        self.X = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
        self.y = source.y[:, 0]
        if self.classes is not None:
            self.y = self.classes[self.y.astype(int)]
        rows, self.units = source.rows_in(None), np.full(source.n_rows, -1)
        codes = rows if groups is None else group_codes(groups, source.n_rows)[rows]
        self.units[rows] = np.unique(codes, return_inverse=True)[1]
        self.n_units = int(self.units.max()) + 1
        if self.n_units < 2:
            raise InputError("There is only one row or group, and resampling needs at least two.")

    def rows_of(self, units: Mask | Ints) -> Ints:
        """The rows of the marked units in their own order, each as often as its mark says."""
        return np.repeat(np.arange(len(self.units)), np.append(units, 0)[self.units])

    def fit(
        self,
        rows: Ints | slice = slice(None),
        y: Floats | None = None,
        width: int | None = None,
        **parameters: Any,
    ) -> Any:
        """A copy of the estimator, fitted to these rows and the first `width` columns."""
        model, extras = clone(self.estimator).set_params(**parameters), {}
        if self.is_weighted:
            extras["sample_weight"] = self.source.weights[rows]
        if self.source.offset is not None:
            extras["offset"] = self.source.offset[rows]
        units = self.units[rows]
        # The copies of a resampled row must share a fold, as a group does.
        repeats = isinstance(rows, np.ndarray) and not np.diff(rows).all()
        own_folds = isinstance(getattr(model, "cv", None), Integral | None)
        if has_fit_parameter(model, "groups") and (self.is_grouped or (repeats and own_folds)):
            extras["groups"] = units
        if self._frame is not None and width is None:
            X = _safe_indexing(self._frame, np.arange(len(self.units))[rows])
        else:
            X = self.X[rows][:, :width]
        return model.fit(X, (self.y if y is None else y)[rows], **extras)

    def require_squared_loss(self, request: str) -> None:
        if self.source.family != GAUSSIAN:
            raise InputError(
                f"{request} measures squared error, but the estimator's family is "
                f"{self.source.family.name}. Use scikit-learn's learning_curve or validation_curve."
            )

    def training_set(self, rows: Ints | None = None) -> TrainingSet:
        """These rows, or all of them, with the estimator's own scaling."""
        scaling = scaling_from(
            getattr(self.estimator, "fit_intercept", True),
            getattr(self.estimator, "standardize", None) or False,
        )
        if rows is None:
            return TrainingSet(Problem(self.source, scaling, sparse_model=True))
        cells = np.zeros(self.source.n_rows, dtype=np.int32)
        cells[rows] = 1
        return TrainingSet(
            Problem(self.source.with_cells(cells, 2), scaling, sparse_model=True), [1]
        )
