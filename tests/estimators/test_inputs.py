"""Labelled arguments, frames of every library, and data that moves or changes under a fit."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import exceptions, linear_model

import shrinkage
from shrinkage import InputError, Lasso, LassoCV, Ridge, fit_path

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3))
Y = X @ [1.0, 2.0, -3.0] + RNG.normal(size=80)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
PENALISED = [
    "Ridge",
    "RidgeCV",
    "Lasso",
    "ElasticNetCV",
    "RelaxedLassoCV",
    "AdaptiveLassoCV",
    "GroupLasso",
    "MultiTaskLassoCV",
]


@pytest.mark.parametrize("name", PENALISED)
@pytest.mark.parametrize(
    "factors",
    [
        pd.Series({"c": 0.0, "a": 5.0, "b": 1.0}),
        {"c": 0, "a": 5},
        {2: 0, 0: 5},
        pd.Series([5, 1, 0]),
    ],
)
def test_penalty_factors_are_matched_by_name(name, factors):
    named, listed = (
        getattr(shrinkage, name)(penalty_factor=f).fit(FRAME, Y) for f in (factors, [5, 1, 0])
    )
    assert_allclose(named.coef_, listed.coef_)


def test_every_labelled_argument_is_matched_by_name():
    bounds = ({"c": -1}, pd.Series({"b": 0.5, "c": 9, "a": 9}))
    assert_allclose(fit_path(FRAME, Y, alphas=[0.1], bounds=bounds).coefs[0, 1:], [0.5, -1])
    expected = shrinkage.GroupLasso(column_groups=[[0, 2]]).fit(X, Y).coef_
    for groups in pd.Series({"c": 1, "a": 1, "b": 2}), {"c": 1, "a": 1}, {"pair": ["a", "c"]}:
        assert_allclose(shrinkage.GroupLasso(column_groups=groups).fit(FRAME, Y).coef_, expected)
    targets = pd.DataFrame({"u": Y, "v": Y})
    named = Ridge(pd.Series({"v": 50.0, "u": 1.0})).fit(X, targets)
    assert_allclose(named.coef_, Ridge([1, 50]).fit(X, targets).coef_)
    named, listed = (
        shrinkage.bias_variance(Ridge(), FRAME, truth=truth, noise_sd=1).total
        for truth in (pd.Series({"c": 3, "a": 1}), [1, 0, 3])
    )
    assert_allclose(named, listed)


@pytest.mark.parametrize("factors", [{"d": 0}, pd.Series([1, 2, 3], ["a", "a", "b"]), {7: 1}])
def test_unknown_labels_are_refused(factors):
    with pytest.raises(InputError, match="unknown or repeated column"):
        Lasso(penalty_factor=factors).fit(FRAME, Y)


@pytest.mark.parametrize("library", [pa.table, pl.from_pandas])
def test_other_frames_keep_their_names(library):
    table = library(FRAME)
    model = shrinkage.LinearRegression().fit(table, Y)
    assert list(model.summary().names[1:]) == ["a", "b", "c"]
    assert_allclose(model.predict(table), fit_path(table, Y, alphas=[0]).predict(table)[:, 0])
    assert list(shrinkage.selection_stability(Lasso(), table, Y, subsamples=2).names) == list("abc")
    with pytest.raises(ValueError, match="same order"):
        model.predict(library(FRAME[["b", "a", "c"]]))


@pytest.mark.parametrize("library", [pd.DataFrame, pa.table, pl.from_pandas])
@pytest.mark.parametrize("kept", [["when"], ["a", "when"]])
@pytest.mark.parametrize("values", [pd.date_range("2020", periods=80), ["word"] * 80])
def test_dates_and_text_are_refused_by_name(library, kept, values):
    with pytest.raises(InputError, match="column 'when' is not numeric"):
        Lasso().fit(library(FRAME.assign(when=values)[kept]), Y)


def test_arrays_of_dates_are_refused():
    days = np.arange(80).astype("datetime64[D]")
    for data in (days[:, None], Y), (X, days):
        with pytest.raises(InputError, match="datetime64"):
            Lasso().fit(*data)


def test_path_is_a_function_of_the_class_too():
    options = {"alphas": [0.1, 1.0], "tol": 1e-14, "precompute": False}
    for ours, theirs in [
        (Lasso.path, linear_model.lasso_path),
        (Lasso().path, linear_model.lasso_path),
        (LassoCV.path, linear_model.LassoCV.path),
        (shrinkage.ElasticNet.path, linear_model.ElasticNet.path),
    ]:
        for found, expected in zip(ours(X, Y, **options), theirs(X, Y, **options), strict=True):
            assert_allclose(found, expected, atol=1e-9)


def test_a_filter_on_scikit_learns_warning_catches_ours():
    with warnings.catch_warnings(record=True, action="always") as caught:
        shrinkage.LassoLars(0.0, max_iter=1).fit(X, Y)
        warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
        shrinkage.LassoLars(0.0, max_iter=1).fit(X, Y)
    assert [warning.category for warning in caught] == [shrinkage.ConvergenceWarning]


@pytest.mark.parametrize(
    ("options", "length"), [({"alphas": 10}, 10), ({"n_alphas": 10}, 10), ({}, 100)]
)
def test_a_grid_that_is_asked_for_does_not_grow(options, length):
    uneven = X * [1e4, 1, 1]
    assert len(LassoCV().fit(uneven, Y).alphas_) > 100
    assert len(LassoCV(eps=1e-3, **options).fit(uneven, Y).alphas_) == length


@pytest.mark.parametrize("storage", [np.array, sparse.csc_array])
@pytest.mark.parametrize("name", ["Lasso", "Ridge", "GroupLasso", "BridgeRegression", "LassoLars"])
@pytest.mark.parametrize("changed", range(3))
@pytest.mark.parametrize("change", [np.multiply, np.add])
def test_a_later_solve_refuses_changed_data(change, changed, name, storage, route):
    data = storage(X), Y.copy(), np.linspace(1, 2, 80)
    path = getattr(shrinkage, name)(alpha=0.1).fit(*data).solution_
    assert_allclose(path.at(0.1).coefs, path.coefs, atol=1e-8)
    values = data[changed].data if sparse.issparse(data[changed]) else data[changed]
    change(values, 10, out=values)
    with pytest.raises(InputError, match="changed"):
        path.at(0)


@pytest.mark.parametrize("how", [{}, {"shuffle_method": "tasks"}, {"broadcast": True}])
def test_a_dask_shuffle_must_be_persisted(how):
    dd = pytest.importorskip("dask.dataframe")
    left = dd.from_pandas(FRAME.assign(key=range(80)), npartitions=4)
    right = dd.from_pandas(pd.DataFrame({"key": range(80), "y": Y}), npartitions=3)
    merged, columns = left.merge(right, **how), list(FRAME)
    for data in (merged[columns], merged["y"]), (merged[columns].values, Y), (X, merged["y"]):
        with pytest.raises(InputError, match="Persist"):
            Ridge().fit(*data)
    merged = merged.persist()
    found = Ridge().fit(merged[columns], merged["y"])
    assert_allclose(found.coef_, Ridge().fit(X, Y).coef_)
    assert_allclose(found.score(merged[columns], merged["y"]), found.score(FRAME, Y))
