"""What only large tables get: scoring folds that share their inner fits, and word of a wait."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkage
from shrinkage.choose import using
from shrinkage.methods.elastic_net import ElasticNetMethod
from shrinkage.tuning import nested
from shrinkage.workflow.fits import pace

TUNED = ["ridge", "lasso", "elastic-net", "pls", "relaxed-lasso"]


def table(seed=0, n=120, p=60, effects=4):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    return frame.assign(y=frame.iloc[:, :effects].sum(axis=1) + rng.normal(size=n))


def errors(frame, methods=TUNED, **options):
    found = shrinkage.compare(frame, "y", methods, folds=5, **options)
    return [found.models[name].record.score.rmse for name in methods]


@pytest.mark.parametrize("options", [{}, {"rule": "1se"}, {"time": "x9"}])
def test_shared_tuning_scores_as_separate_tuning_does(options):
    apart = errors(table(), **options)
    with using(shared_tuning_from=0):
        assert_allclose(errors(table(), **options), apart, rtol=0.02)


def test_each_inner_training_set_is_fitted_once(monkeypatch):
    seen, path = [], ElasticNetMethod.path
    monkeypatch.setattr(
        ElasticNetMethod,
        "path",
        lambda m, data, v: seen.append(tuple(data.cells)) or path(m, data, v),
    )
    with using(shared_tuning_from=0):
        errors(table(), ["lasso"])
    assert sorted(c for c in seen if len(c) == 3) == list(itertools.combinations(range(5), 3))


def test_a_fold_whose_error_still_falls_at_the_end_searches_anew(monkeypatch):
    apart = errors(table(), ["lasso"])
    monkeypatch.setattr(nested, "_useful_steps", lambda curve: 5)
    with using(shared_tuning_from=0):
        assert errors(table(), ["lasso"]) == apart


def test_a_clearly_worse_l1_share_is_left_out_at_no_cost(monkeypatch):
    wide, kept, contenders = table(0, 150, 400), [], nested._contenders
    with using(shared_tuning_from=0):
        monkeypatch.setattr(nested, "_contenders", list)
        with_all = errors(wide, ["elastic-net"])
        monkeypatch.setattr(nested, "_contenders", lambda s: kept.extend(contenders(s)) or kept)
        assert_allclose(errors(wide, ["elastic-net"]), with_all)
    assert 0.1 not in [search.method.penalty.l1_ratio for search in kept]


def test_shared_tuning_finds_nothing_in_noise():
    with using(shared_tuning_from=0):
        scores = [errors(table(seed, 60, 200, 0), ["mean", "lasso"]) for seed in range(6)]
    mean, lasso = np.mean(scores, axis=0)
    assert lasso >= mean


@pytest.mark.parametrize(("seconds", "notices"), [(0.001, 0), (1.0, 1)])
def test_a_long_run_says_so_early_and_once(monkeypatch, capsys, seconds, notices):
    """Each look at the clock takes the given time."""
    clock, said = itertools.count(time.monotonic() + 1e6, seconds), []
    monkeypatch.setattr(pace, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    shrinkage.compare(table(p=8), "y", progress=lambda *_: said.append(capsys.readouterr().err))
    spoken = [step for step, text in enumerate(said) if "name fewer --methods" in text]
    assert len(spoken) == notices
    assert all(step < 5 for step in spoken)


def test_a_run_whose_length_is_not_foreseen_still_speaks(monkeypatch, capsys):
    monkeypatch.setattr(pace, "SILENCE", 0.0)
    with pace.Pace() as watched:
        watched._watch.join(5)
    assert "convert a text file to Parquet" in capsys.readouterr().err
