"""The table front inside scikit-learn's tools."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import shrinkage
from shrinkage import InputError, TableClassifier, TableRegressor
from tests.workflow.houses import houses

pytestmark = pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
TABLE = houses().set_axis(np.arange(150)[::-1])
X, Y = TABLE.drop(columns="price"), TABLE.price
BAND = np.digitize(Y + np.random.default_rng(0).normal(size=150), [43, 50])


@pytest.mark.parametrize("convert", [lambda x: x, pl.from_pandas, lambda x: pa.table(dict(x))])
def test_it_is_fit(convert):
    weights, groups = np.arange(150) % 3 + 1, np.arange(150) // 5
    model = TableRegressor("ridge", degree=2, folds=4, options={"drop": "noise"})
    model = pickle.loads(pickle.dumps(model.fit(convert(X), Y, weights, groups)))
    options = {"degree": 2, "folds": 4, "drop": "noise", "weights": "w", "groups": "g"}
    expected = shrinkage.fit(TABLE.assign(w=weights, g=groups), "price", "ridge", **options)
    assert_allclose(model.predict(convert(X)), expected.predict(X))
    assert model.model_.schema.target.name == "price"


def test_in_scikit_learns_tools():
    pipeline = make_pipeline(FunctionTransformer(), TableRegressor(folds=3))
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.8
    search = GridSearchCV(pipeline, {"tableregressor__method": ["mean", "lasso"]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"tableregressor__method": "lasso"}
    importances = permutation_importance(search, X, Y, n_repeats=2, random_state=0)
    assert X.columns[importances.importances_mean.argmax()] == "area"
    scores = cross_val_score(TableClassifier(folds=3), X, BAND > 0, cv=2, scoring="roc_auc")
    assert scores.min() > 0.9


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [True, False], [-1, 1], ["yes", "No"], ["+", "-"], ["a", "A", "NA"], [10, 9, 2]],
)
def test_any_labels_come_back_as_they_were(labels):
    y = np.array(labels)[BAND % 3 if len(labels) == 3 else np.minimum(BAND, 1)]
    model = TableClassifier("ridge", folds=3).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).dtype == y.dtype
    assert model.score(X, y) > 0.75
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_arrays_and_a_column_named_as_the_target():
    numbers = X[["area", "age"]]
    expected = TableRegressor("ols").fit(numbers, Y).predict(numbers)
    for other in (numbers.to_numpy(), numbers.set_axis(["Price", "y"], axis=1)):
        assert_allclose(TableRegressor("ols").fit(other, Y).predict(other), expected)


def test_mistakes():
    with pytest.raises(InputError, match="TableClassifier"):
        TableRegressor().fit(X, X.town)
    with pytest.raises(InputError, match="150 rows"):
        TableRegressor().fit(X, Y[:9])
    with pytest.raises(ValueError, match="feature names"):
        TableRegressor("ols").fit(X, Y).predict(X.drop(columns="age"))
