"""`shrinkage.fit` as scikit-learn estimators, which take raw frames."""

from dataclasses import field
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from shrinkage.api.functions import fit
from shrinkage.arrays import Floats
from shrinkage.errors import InputError
from shrinkage.estimators.declaration import estimator
from shrinkage.estimators.inputs import checked_weights
from shrinkage.tables import buffers
from shrinkage.tables.cells import Cells
from shrinkage.tables.header import Header
from shrinkage.tables.levels import LevelIndex

_READING = ("decimal", "dates", "missing", "numeric")


@estimator
class TableEstimator(BaseEstimator):
    """X may hold text, dates and missing cells. An array's columns are named x0, x1 and so on.

    Args:
        method: Any that `shrinkage.fit` takes, such as "lasso", "ridge" or "additive".
        folds, seed: The number of folds that tune it, and the seed that deals the rows to them.
        degree, interactions: The highest power of each number, and the products, as in `fit`.
        options: A dict of any other options of `fit`, such as `drop`, `time` or `exposure`.

    Attributes:
        model_: The `Model`, with its `summary`, `explain`, `to_sql` and `save`.
        n_features_in_, feature_names_in_
    """

    method: str = field(default="lasso", kw_only=False)
    degree: int = 1
    interactions: Any = False
    folds: int = 10
    seed: int = 0
    rule: str = "min"
    options: dict[str, Any] | None = None

    __metadata_request__fit: ClassVar = {"groups": True}  # Ask routing for groups by default.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _fit(self, X: Any, y: Any, roles: dict[str, Any], **fixed: Any) -> Self:
        """`roles` has the target's name, and the weights and groups that came beside X."""
        options = self.get_params(deep=False)
        others = options.pop("options") or {}
        options |= others | fixed | {"skip_rows": 0}
        table = self._columns(X, reset=True)
        n_rows = len(next(iter(table.values())))
        if roles["weights"] is not None:
            roles = roles | {"weights": checked_weights(roles["weights"], n_rows)}
        for role, values in (roles | {"target": y}).items():
            if values is None:
                continue
            if len(values) != n_rows:
                raise InputError(f"X has {n_rows} rows, but the {role} has {len(values)}.")
            name = roles["target"] if role == "target" else role
            while name in Header(list(table)):
                name += "'"
            table[name], options[role] = values, name
        self.model_ = fit(table, **options)
        return self

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """X's columns by name, without a copy. scikit-learn checks a frame's names and order."""
        if (frame := nw.from_native(X, eager_only=True, pass_through=True)) is X:
            X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=1 + reset)
            columns = list(X.T)
        else:
            columns = [column.to_native() for column in frame.iter_columns()]
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _request(self, X: Any) -> dict[str, Any]:
        """The arguments of a prediction."""
        check_is_fitted(self, "model_")
        reading = {name: own for name, own in (self.options or {}).items() if name in _READING}
        return {"data": self._columns(X, reset=False), "skip_rows": 0, **reading}


def _target(y: Any) -> tuple[Any, str]:
    """Its values as a vector, and its name."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None)
    values = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False)
    return values, name if isinstance(name, str) and name else "y"


@estimator
class TableRegressor(RegressorMixin, TableEstimator):
    """`shrinkage.fit` for `Pipeline`, `cross_val_score` and the like, on a target of numbers.

    Args:
        family: Such as "poisson" or "gamma". By default `fit` chooses, as for any target.
        log_target: Fit the target's logarithm. Predictions stay in its own units.

    >>> import pandas as pd
    >>> X = pd.DataFrame({"x": [3, 1, 4, 1, 5, 9], "town": list("ABABBA")})
    >>> TableRegressor("ols").fit(X, [7, 5, 9, 5, 13, 19]).predict(X[:2]).round(6)
    array([7., 5.])
    """

    family: str | None = None
    log_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune and fit. No group is split across the folds that tune."""
        y, name = _target(y)
        roles = {"target": name, "weights": sample_weight, "groups": groups}
        try:
            y = y.astype(float)
        except (TypeError, ValueError):
            raise InputError("y does not hold numbers. For classes, use TableClassifier.") from None
        return self._fit(X, y, roles)

    def predict(self, X: Any) -> Floats:
        """The expected value of the target in each row."""
        request = self._request(X)
        return self.model_.predict(**request)


@estimator
class TableClassifier(ClassifierMixin, TableEstimator):
    """`shrinkage.fit` for `Pipeline`, `cross_val_score` and the like, on a target of classes.

    Attributes:
        classes_: The labels of y, sorted.

    >>> import pandas as pd
    >>> X = pd.DataFrame({"plan": ["basic", "gold"] * 20})
    >>> TableClassifier("ridge").fit(X, ["left", "stayed"] * 20).predict(X[:2]).tolist()
    ['left', 'stayed']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune and fit. No group is split across the folds that tune."""
        y, name = _target(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. Pass rows of two classes or more.")
        missing = (self.options or {}).get("missing", ())
        names = [str(label) for label in self.classes_]
        keys = _labels(names, missing).keys.to_pylist()
        # A table would take "-" for a missing cell, and "a" for "A". Here each is a class.
        if len(set(keys)) < len(keys):
            names = [f"class {k}" for k in range(len(names))]
        family = "binomial" if len(names) == 2 else "multinomial"
        roles = {"target": name, "weights": sample_weight, "groups": groups}
        self._fit(X, np.array(names, object)[codes], roles, family=family)
        self._order: Any = np.arange(2)
        if (factor := self.model_.schema.classes) is not None:
            self._order = LevelIndex(factor).positions(_labels(names, ()))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) probabilities, in the order of `classes_`."""
        request = self._request(X)
        # A class whose rows all had no weight is not in the model, and reads this last column.
        return np.pad(self.model_.predict_proba(**request), [(0, 0), (0, 1)])[:, self._order]

    def predict(self, X: Any) -> Any:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _labels(names: list[str], missing: Any) -> Any:
    """The names as a table would read them. The last key is that of a missing cell."""
    return Cells(
        buffers.from_texts(names), [missing] if isinstance(missing, str) else missing
    ).labels
