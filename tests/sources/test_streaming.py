"""Files that are read in batches give the in-memory model, in a fixed number of passes."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

import shrinkage
from shrinkage.errors import InputError, LimitError
from shrinkage.methods.registry import METHODS as NAMES
from shrinkage.problem import memory
from shrinkage.tables import Table
from shrinkage.tables.formats import parquet, part
from shrinkage.threads import parallel_map, run_job
from shrinkage.workflow.data import design
from tests.sources.samples import arrays, assert_same_model, estimator, houses

METHODS = [name for name in NAMES if name != "mean"]
HOUSES = houses()


@pytest.fixture
def stream(monkeypatch):
    """Call it to stream from then on, in small batches and pieces."""

    def start():
        monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)
        monkeypatch.setattr(part, "BATCH_CELLS", 1)
        monkeypatch.setattr(parquet, "PIECE_CELLS", 1000)

    return start


@pytest.fixture
def rows_read(monkeypatch):
    counts, batches = [], Table.batches

    def counted(self, names=None):
        for batch in batches(self, names):
            counts.append(len(batch))
            yield batch

    monkeypatch.setattr(Table, "batches", counted)
    return counts


def written(table, folder, kind):
    if kind == "csv":
        table.to_csv(folder / "all.csv", index=False)
    elif kind == "parquet":
        table.to_parquet(folder / "all.parquet", row_group_size=77)
    else:
        for number, rows in enumerate([table[:1], table[1:400], table[:0], table[400:]]):
            if kind == "csv-folder":
                rows.to_csv(folder / f"part.{number}.csv", index=False)
            else:
                rows.to_parquet(folder / f"part.{number}.parquet")
    return folder


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("csv", {"groups": "street", "log_target": True}),
        ("parquet", {"weights": "share", "test_size": 0.2}),
        ("csv-folder", {"time": "area"}),
        ("parquet-folder", {"groups": "street", "interactions": ["age:town"]}),
    ],
)
def test_a_streamed_model_is_the_in_memory_one(tmp_path, stream, kind, options):
    expected = shrinkage.fit(HOUSES, "price", folds=4, **options)
    stream()
    path = written(HOUSES, tmp_path, kind)
    found = shrinkage.fit(path, "price", folds=4, **options)
    assert not found.training.design.problem.source.is_local
    assert "town=Bath" in found.layout.names
    assert_same_model(found, expected)
    with pytest.warns(shrinkage.errors.ShrinkageWarning, match="Missing numbers"):
        assert_allclose(found.predict(path, 0.9), expected.predict(HOUSES, 0.9), rtol=1e-8)


def test_every_method_agrees_when_streamed(tmp_path, stream, rows_read):
    expected = shrinkage.compare(HOUSES, "price", METHODS, folds=3)
    stream()
    rows_read.clear()
    found = shrinkage.compare(written(HOUSES, tmp_path, "parquet"), "price", METHODS, folds=3)
    for method, model in expected.models.items():
        assert_same_model(found.models[method], model)
    assert sum(rows_read) == 4 * len(HOUSES)  # One of them gathers the additive model's rows.


def numbers(kind):
    X, y, _ = arrays(3000, 4)
    if kind == "collinear":
        X[:, 3] = X[:, 0] + 1e-6 * X[:, 3]
    if kind == "aliased":
        X[:, 3] = X[:, 0] + X[:, 1]
    y = X[:, :3] @ [1, -2, 0.5] if kind == "exact" else y
    return pd.DataFrame(X).add_prefix("x").assign(y=y + 100)


UNPENALISED = ("ols", "forward", "backward", "stepwise", "best-subset")


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_the_number_of_passes(stream, rows_read, monkeypatch, method, log_target):
    stream()
    monkeypatch.setattr(part, "BATCH_CELLS", 5000)
    table = numbers("plain")
    shrinkage.fit(table, "y", method, folds=3, log_target=log_target)
    # For a log target, the first batch is also searched for a copy of the target.
    passes = 3 + log_target + (method == "additive")
    assert sum(rows_read) == passes * len(table) + 1000 * log_target


@pytest.mark.parametrize("kind", ["exact", "collinear", "aliased"])
@pytest.mark.parametrize("method", METHODS)
def test_no_fold_goes_back_to_the_rows_of_hard_data(stream, rows_read, monkeypatch, method, kind):
    stream()
    monkeypatch.setattr(part, "BATCH_CELLS", 10**6)
    table = numbers(kind)
    shrinkage.fit(table, "y", method, folds=8)
    assert sum(rows_read) / len(table) <= (
        6 if method in UNPENALISED else 3 + (method == "additive")
    )


def test_nor_does_one_whose_forced_columns_are_collinear(stream, rows_read):
    table, options = numbers("aliased"), {"force": ["x0", "x1", "x3"], "folds": 8}
    expected = shrinkage.fit(table, "y", "ridge", **options)
    stream()
    rows_read.clear()
    found = shrinkage.fit(table, "y", "ridge", **options)
    assert sum(rows_read) / len(table) <= 6
    assert found.coefficients == pytest.approx(expected.coefficients, rel=1e-8)


def test_an_exact_fit_is_tuned_as_far_as_in_memory(stream):
    expected = shrinkage.fit(numbers("exact"), "y")
    stream()
    found = shrinkage.fit(numbers("exact"), "y")
    assert found.coefficients == pytest.approx(expected.coefficients, abs=1e-8)


def test_a_job_that_cannot_fit_is_refused_early(tmp_path, monkeypatch, rows_read):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e4)
    with pytest.raises(
        LimitError, match=r"cross-products of 600 rows by 6 columns .* GiB.*--columns"
    ):
        shrinkage.fit(written(HOUSES, tmp_path, "parquet"), "price")
    assert not rows_read
    with pytest.raises(LimitError, match="cross-products"):  # A text file must be profiled first.
        shrinkage.fit(written(HOUSES, tmp_path, "csv") / "all.csv", "price")
    assert sum(rows_read) == len(HOUSES)


def test_a_file_that_changes_between_passes_is_refused(tmp_path, stream):
    stream()
    path = written(HOUSES, tmp_path, "csv")
    with pytest.raises(InputError, match="changed while"):
        shrinkage.fit(path, "price", progress=lambda *_: written(HOUSES[:500], tmp_path, "csv"))


def test_blas_is_held_to_one_thread_in_a_pass_that_follows_the_profile():
    """Profiling holds BLAS from the caller's thread, and fitting from another."""

    def counts(_=None):
        return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}

    parallel_map(counts, range(2))
    assert run_job(counts, 1e12) == {1}


@pytest.mark.parametrize("name", ["LassoCV", "RidgeCV", "LinearRegression"])
def test_a_memory_map_is_not_loaded(tmp_path, name):
    X, y, _ = arrays(100_000, 100)
    np.save(tmp_path / "x.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    estimator(name).fit(mapped[:2000], y[:2000]).predict(mapped[:2000])  # Loads the kernels.
    tracemalloc.start()
    estimator(name, **({"alphas": [1.0]} if name == "RidgeCV" else {})).fit(mapped, y).predict(
        mapped
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2


def test_the_array_front_needs_no_table_library():
    script = """if True:
        import sys
        absent = "pyarrow pandas polars python_calamine chardet msgspec dask cupy"
        class Refuser:
            def find_spec(name, *_):
                if name in [*absent.split(), "cyclopts", "matplotlib"]:
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Refuser)
        import numpy as np, shrinkage
        X = np.random.default_rng(0).normal(size=(30, 3))
        assert shrinkage.LassoCV().fit(X, X[:, 0]).predict(X).shape == (30,)
        assert len(shrinkage.fit_path(X, X[:, 0])) == 100
        assert "shrinkage.tables" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
