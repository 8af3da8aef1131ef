"""Kernels that run as Python: the same answers, and the rules for when they are compiled."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import shrinkage
from shrinkage.choose import using
from shrinkage.kernels import allowance, compiler, native

ESTIMATORS = [name for name in shrinkage.__all__ if hasattr(getattr(shrinkage, name), "get_params")]


def data(n, p):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1)) + 3
    return X, X[:, :3].sum(axis=1) + rng.standard_normal(n)


def both_ways(monkeypatch, fit):
    compiled = fit()
    monkeypatch.setattr(compiler.Kernel, "__call__", compiler.Kernel._choose)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    return fit(), compiled


@pytest.mark.filterwarnings("ignore::shrinkage.ShrinkageWarning")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_fits_the_same_either_way(monkeypatch, name, dtype):
    X, y = data(60, 6)
    X[:, 5] = X[:, 4] ** 2
    model = getattr(shrinkage, name)()
    options = {"cv": 2, "alphas": 8} if name.endswith("CV") and name != "RidgeCV" else {}
    options |= {"alpha": 0.05, "groups": [0, 0, 1, 1, 1, 2]}
    model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})
    if name.startswith("MultiTask"):
        y = np.column_stack([y, np.sin(y)])
    if hasattr(model, "predict_proba"):
        y = y > np.median(y)
    predict = getattr(model, "predict_proba", model.predict)
    X = X.astype(dtype)
    interpreted, compiled = both_ways(monkeypatch, lambda: model.fit(X, y) and predict(X))
    np.testing.assert_allclose(interpreted, compiled, rtol=1e-7 if dtype is np.float64 else 1e-5)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sparse.csc_array])
def test_sketches_and_descent_give_the_same_path_either_way(monkeypatch, route, storage, count):
    X, y = data(20, 40)
    X = storage(X * (X > 4))
    alphas = 0.5 * 0.9 ** np.arange(count)
    with using(exact_columns=0, rescued_columns=0):
        interpreted, compiled = both_ways(
            monkeypatch, lambda: shrinkage.fit_path(X, y, alphas=alphas, l1_ratio=0.8, tol=1e-13)
        )
    assert interpreted.gaps.max() <= 1e-13
    np.testing.assert_allclose(interpreted.coefs, compiled.coefs, atol=1e-6)


def test_best_subsets_are_the_same_either_way(monkeypatch):
    X, y = data(40, 14)
    interpreted, compiled = both_ways(monkeypatch, lambda: shrinkage.best_subsets(X, y))
    np.testing.assert_allclose(interpreted.coefs, compiled.coefs, atol=1e-10)


SOURCE = """
from shrinkage.kernels.compiler import kernel

@kernel()
def count(counts, rounds):
    for _ in range(rounds):
        for j in range(1):
            counts[j] += 1
    return 1.0 / (rounds - 7)
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes a kernel and an allowance anew, as another process would. The cache starts empty."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("SHRINKAGE_ALWAYS_COMPILE", raising=False)
    monkeypatch.setattr(allowance, "_COMPILING", 0.05)
    monkeypatch.setattr(allowance, "_SHORTEST_LIMIT", 0.0)
    monkeypatch.setattr(native._Cache, "_last_busy", -np.inf)
    (tmp_path / "example.py").write_text(SOURCE)

    def start():
        monkeypatch.setattr(compiler, "allowance", allowance.Allowance())
        return runpy.run_path(str(tmp_path / "example.py"), run_name=__name__)["count"]

    return start


def is_compiled(kernel):
    return bool(kernel.native.signatures)


def test_a_small_call_is_interpreted_in_silence(fresh, capsys):
    count, counts = fresh(), np.zeros(1)
    assert count(counts, 9) == 0.5
    assert counts[0] == 9
    assert not is_compiled(count)
    assert capsys.readouterr().err == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("size", "rounds"), [(10**6, 9), (1, 10**8), (1, 7)], ids=["large", "long", "raises"]
)
def test_other_calls_are_compiled_with_a_notice_and_take_effect_once(fresh, capsys, size, rounds):
    count, counts = fresh(), np.zeros(size)
    count(counts, rounds)
    assert counts[0] == rounds
    assert is_compiled(count)
    assert capsys.readouterr().err.count("is compiling") == 1


def test_repeated_small_calls_end_up_compiled_and_cached(fresh, capsys):
    count, counts = fresh(), np.zeros(1)
    for _ in range(10_000):
        count(counts, 1000)
    assert counts[0] == 10**7
    assert "is compiling" in capsys.readouterr().err
    later = fresh()
    later(counts, 1)
    assert later.native.stats.cache_hits
    assert capsys.readouterr().err == ""


def test_repeated_runs_of_a_program_end_up_compiled(fresh, monkeypatch):
    monkeypatch.setattr(allowance, "_LOADING", 0.0)
    for _ in range(10_000):
        count = fresh()
        count(np.zeros(1), 1000)
        compiler.allowance.record_loss()
        if is_compiled(count):
            break
    assert is_compiled(count)


@pytest.mark.parametrize("variables", [{}, {"NUMBA_DISABLE_JIT": "1"}])
def test_a_first_small_fit_does_not_even_import_numba(tmp_path, variables):
    script = """if True:
        import sys, numpy as np, shrinkage
        X = np.random.default_rng(0).standard_normal((100, 5))
        assert shrinkage.fit({"x": X[:, 0], "z": X[:, 1], "y": X.sum(axis=1)}, "y")
        assert "numba" not in sys.modules
    """
    variables = variables | {"NUMBA_CACHE_DIR": str(tmp_path), "SHRINKAGE_ALWAYS_COMPILE": "0"}
    command = [sys.executable, "-W", "error", "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
