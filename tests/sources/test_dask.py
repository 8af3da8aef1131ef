"""Dask arrays and frames, on a real cluster of two processes."""

import json
import os
import socket
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import shrinkage
from shrinkage.cli import main
from shrinkage.errors import InputError, ShrinkageWarning
from shrinkage.sources import cluster
from tests.sources.samples import (
    ESTIMATORS,
    arrays,
    assert_same_estimator,
    assert_same_model,
    estimator,
    houses,
)

X, Y, WEIGHTS = arrays()
HOUSES = houses()


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as active:
        yield active


def in_parts(table, edges):
    return dd.from_map(lambda a, b: table[a:b], edges[:-1], edges[1:], meta=table[:0])


@pytest.mark.parametrize("name", [*ESTIMATORS, "PLSRegression", "LassoLars", "StepwiseRegression"])
def test_estimators_agree_with_memory(name):
    parts = da.from_array(X, ((0, 50, 1, 0, 69), (4, 3)))
    found = estimator(name).fit(parts, da.from_array(Y, 70), da.from_array(WEIGHTS, 45))
    expected = estimator(name).fit(X, Y, WEIGHTS)
    assert_same_estimator(found, expected)
    assert_allclose(found.predict(parts).compute(), expected.predict(X), rtol=1e-8)


@settings(max_examples=5)
@given(st.lists(st.integers(0, len(X)), max_size=9))
def test_any_partitioning_gives_the_same_fit(cuts):
    heights = tuple(np.diff([0, *sorted(cuts), len(X)]).tolist())
    found = estimator("LassoCV").fit(da.from_array(X, (heights, -1)), Y)
    assert_same_estimator(found, estimator("LassoCV").fit(X, Y))


def test_frames_groups_unknown_lengths_and_several_targets():
    frame, groups = pd.DataFrame(X).add_prefix("x"), np.arange(len(X)) % 7
    parts = in_parts(frame.assign(y=Y), [0, 30, 30, 120])
    found = estimator("LassoCV").fit(parts[list(frame)], parts.y, groups=da.from_array(groups))
    assert_same_estimator(found, estimator("LassoCV").fit(frame, Y, groups=groups))
    assert list(found.feature_names_in_) == list(frame)
    assert_allclose(found.predict(parts[list(frame)]).compute(), found.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        found.predict(parts[list(frame)[::-1]])
    x, y = da.from_array(X, 50), da.from_array(X[:, :2] ** 2, 50)
    found = estimator("Ridge").fit(x[x[:, 0] > 0], y[x[:, 0] > 0])
    assert_same_estimator(found, estimator("Ridge").fit(X[X[:, 0] > 0], X[X[:, 0] > 0, :2] ** 2))


def test_wide_data_goes_through_the_batched_passes():
    x, y, _ = arrays(30, 600)
    parts = da.from_array(x, ((20, 0, 10), 400)).persist()
    path = shrinkage.fit_path(parts, da.from_array(y), alphas=10, eps=0.1)
    assert type(path.solver.gram).__name__ == "LazyGram"
    assert_allclose(path.coefs, shrinkage.fit_path(x, y, alphas=10, eps=0.1).coefs, 0, 1e-9)
    for name in "Ridge", "LassoCV":
        options = {"cv": 2, "alphas": 3, "eps": 0.3} if name == "LassoCV" else {}
        assert_same_estimator(*(estimator(name, **options).fit(data, y) for data in (parts, x)))


def test_refinement_and_robust_errors_run_on_the_workers(route):
    x = np.column_stack([X, X[:, 0] + 1e-6 * np.sin(np.arange(len(X)))])
    found, expected = (estimator("LinearRegression").fit(d, Y) for d in (da.from_array(x, 50), x))
    assert_same_estimator(found, expected)
    assert_allclose(found.summary("hc3").std_errors, expected.summary("hc3").std_errors, rtol=1e-6)


def test_only_moments_travel_in_one_pass(client, monkeypatch):
    """The job is large enough to run beside the caller's thread, and its client is not global."""
    x = da.random.default_rng(0).normal(size=(200_000, 20), chunks=(20_000, -1))
    x, y = x.map_blocks(_not_in(os.getpid()), meta=x._meta), x[:, 0] + x[:, 1] ** 2
    received, compute = [], cluster.Cluster.compute

    def counted(self, *values):
        received.append(compute(self, *values))
        return received[-1]

    monkeypatch.setattr(cluster.Cluster, "compute", counted)
    with Client(client.scheduler.address, set_as_default=False) as own, own.as_current():
        model = shrinkage.LassoCV(cv=10).fit(x, y)
    assert model.coef_[0] == pytest.approx(1, abs=0.05)
    ((by_cell,),) = received
    assert [moments.scatter.shape for moments in by_cell.values()] == [(21, 21)] * 10


def _not_in(process):
    def check(block):
        assert os.getpid() != process
        return block

    return check


def test_a_function_does_not_drag_the_data_along(route):
    x, y, _ = arrays(20_000, 5)
    gram = shrinkage.fit_path(da.from_array(x, 10_000), y, alphas=2).solver.gram
    packed = cluster._packed(lambda block: gram.scaled(block)).compute(scheduler="sync")
    # A lazy Gram has the numbers and weights of its rows, but never X.
    assert len(packed) < (5_000 if route == "full" else x.nbytes / 2)


def test_bad_input_is_named():
    x, weights = X.copy(), WEIGHTS.copy()
    x[70, 2], weights[70] = np.nan, 0
    model, bad, good = estimator("Ridge").fit(X, Y), da.from_array(x, 50), da.from_array(X, 50)
    for message, call in {
        r"column 2 .* row 70": lambda: model.predict(bad).compute(),
        "column 2 contains NaN": lambda: model.fit(bad, Y),
        "in row 70": lambda: model.fit(bad, Y, da.from_array(weights)),
        "y contains NaN": lambda: model.fit(good, bad[:, 2]),
        "y has 119": lambda: model.fit(good, good[1:, 0]),
        "sample_weight is -1": lambda: model.fit(good, Y, -da.ones(len(Y))),
        "takes one target": lambda: estimator("LassoCV").fit(good, good),
        "X is a Dask array": lambda: shrinkage.fit_path(good, Y, device="cuda"),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_a_frame_of_classes_goes_into_fit_and_predict():
    table = HOUSES.assign(price=np.where(HOUSES.price > HOUSES.price.median(), "high", "low"))
    parts, options = in_parts(table, [0, 250, 600]), {"columns": "area", "folds": 3}
    found, expected = (
        shrinkage.fit(each, "price", "ols", test_size=0.2, **options) for each in (parts, table)
    )
    assert not found.training.design.problem.source.is_local
    assert_allclose(found.record.score.loss[1:], expected.record.score.loss[1:], rtol=1e-5)
    assert_allclose(found.predict_proba(parts), expected.predict_proba(table), rtol=1e-4)


def test_a_frame_goes_into_fit_compare_and_predict(tmp_path):
    parts = in_parts(HOUSES, [0, 0, 250, 251, 251, 599, 600])
    options = {"groups": "street", "log_target": True, "folds": 3}
    found, expected = (shrinkage.fit(table, "price", **options) for table in (parts, HOUSES))
    assert not found.training.design.problem.source.is_local
    assert_same_model(found, expected)
    with pytest.warns(ShrinkageWarning) as notices:
        assert_allclose(found.predict(parts, 0.9), expected.predict(HOUSES, 0.9), rtol=1e-8)
    assert str(notices[0].message) == str(notices[-1].message)
    found.write_predictions(parts, tmp_path / "out.csv")
    assert_allclose(pd.read_csv(tmp_path / "out.csv").area, HOUSES.area)
    found, expected = (
        shrinkage.compare(table, "price", "ols,ridge", folds=3) for table in (parts, HOUSES)
    )
    for method, model in expected.models.items():
        assert_same_model(found.models[method], model)


def test_the_command_takes_a_scheduler(client, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("parts")
    HOUSES[:200].to_csv("parts/1.csv", index=False)
    HOUSES[200:].to_parquet("parts/2.parquet")
    fit = ["fit", "parts", "--target", "price", "--json", "--save"]
    scheduler = ["--scheduler", client.scheduler.address]
    with client.as_current(), get_task_stream(client) as tasks:
        assert main([*fit, "there.json", "--report", "there.html", *scheduler]) == 0
    assert tasks.data
    assert "town=York" in (tmp_path / "there.html").read_text(encoding="utf-8")
    assert json.loads(capsys.readouterr().out)["method"] == "lasso"
    assert main([*fit, "here.json"]) == 0
    assert_same_model(shrinkage.load("there.json"), shrinkage.load("here.json"))
    assert main(["predict", "there.json", "parts", "-o", "out.csv", *scheduler]) == 0
    assert len(pd.read_csv("out.csv")) == len(HOUSES)


def test_a_scheduler_that_is_not_there_is_explained(capsys):
    with socket.socket() as own, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        own.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert main(["fit", "any.csv", "--target", "y", "--scheduler", address]) == 1
    assert "cannot be reached" in capsys.readouterr().err


@pytest.mark.parametrize("front", ["array", "frame"])
def test_a_worker_that_is_killed_mid_run_changes_nothing(client, tmp_path, front):
    client.wait_for_workers(2)
    workers, marker = set(client.run(os.getpid).values()), tmp_path / "killed"
    edges = list(range(0, len(X) + 1, 10))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y)

    def load(top, bottom):
        """The worker that reaches this block dies, with the results that it holds."""
        if top == 70 and os.getpid() in workers:
            with open(marker, "a") as visits:
                visit = visits.tell()
                visits.write("x")
            if visit == (front == "frame"):  # A frame's first pass only counts its rows.
                time.sleep(0.1)
                psutil.Process().kill()
        return frame[top:bottom]

    parts = dd.from_map(load, edges[:-1], edges[1:], meta=frame[:0])
    if front == "array":
        values = parts.to_dask_array(lengths=[10] * 12)
        found = estimator("LassoCV").fit(values[:, :-1], values[:, -1])
        assert_same_estimator(found, estimator("LassoCV").fit(X, Y))
    else:
        assert_same_model(shrinkage.fit(parts, "y"), shrinkage.fit(frame, "y"))
    assert len(workers - set(client.run(os.getpid).values())) == 1
