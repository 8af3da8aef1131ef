"""Streamed files, Dask and the GPU. The streaming jobs write up to 4.5 GB of temporary files."""

import atexit
import subprocess
import sys
import tempfile
from collections import deque
from functools import cache
from pathlib import Path

import numpy as np

import shrinkage
from benchmarks.harness import Race, Timed, Unavailable, register
from benchmarks.workloads import dense


@cache
def parquet_file(millions):
    """29 predictors and a target."""
    import pyarrow as pa
    from pyarrow import parquet

    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    path, rng = Path(folder.name) / "table.parquet", np.random.default_rng(0)
    names, coefs = [*(f"x{j}" for j in range(29)), "y"], rng.normal(size=10)
    with parquet.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for _ in range(millions):
            columns = rng.standard_normal((30, 10**6))
            columns[-1] += coefs @ columns[:10]
            writer.write_table(pa.table(list(columns), names))
    return str(path)


def streamed_speed(millions):
    from pyarrow import dataset, parquet

    path = parquet_file(millions)

    def scan(**options):
        deque(parquet.ParquetFile(path, **options).iter_batches(), 0)

    scans = {
        "(iter_batches)": scan,
        "(dataset)": lambda: deque(dataset.dataset(path).to_batches(), 0),
        "(tuned scan)": lambda: scan(pre_buffer=False, buffer_size=1 << 16),
    }
    return Race(lambda: shrinkage.fit(path, "y"), scans)


@cache
def csv_file(millions):
    """30 predictors and a target, with six decimals: 0.3 GB for each million rows."""
    import polars as pl

    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    X, y = dense(millions * 10**6, 30, "ar1", 0.5, 10)
    pl.DataFrame(X).with_columns(y=y).write_csv(path := f"{folder.name}/a.csv", float_precision=6)
    return path


def csv_speed(millions):
    import polars as pl

    path = csv_file(millions)
    return Race(
        lambda: shrinkage.fit(path, "y"), {"(Polars' read)": lambda: pl.read_csv(path).shape}
    )


def streamed_memory(file, millions):
    """In a fresh process. Linux only: elsewhere a child's peak includes its parent's."""
    if sys.platform != "linux":
        raise Unavailable("needs Linux")
    script = f"""if True:
        import re, time, shrinkage
        start = time.perf_counter()
        shrinkage.fit({file(millions)!r}, "y")
        peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
        print(time.perf_counter() - start, peak)
    """

    def run():
        return Timed(*map(float, subprocess.check_output([sys.executable, "-c", script]).split()))

    return Race(run, quality=lambda kibibytes: f"peak {kibibytes * 1024 / 1e6:.0f} MB")


def dask_lasso(n, p):
    """dask-glm has no intercept or scaling of its own, so the data is standardised for it."""
    import dask.array as da
    from distributed import Client, wait

    X, y = dense(n, p, "ar1", 0.5, p // 5)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    alpha = np.abs(y @ X).max() / n / 20
    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    atexit.register(client.close)

    def spread(values):
        parts = np.array_split(values, 8)
        futures = client.scatter(parts)
        blocks = [da.from_delayed(f, b.shape, float) for f, b in zip(futures, parts, strict=True)]
        return da.concatenate(blocks).persist()

    wait(data := [spread(X), spread(y)])

    def dask_glm(solver, **options):
        from dask_glm import algorithms, families

        common = {"regularizer": "l1", "lamduh": 2 * n * alpha, "family": families.Normal}
        return getattr(algorithms, solver)(*data, **common, **options)

    def gap(coefs):
        residuals = y - X @ coefs
        dual = residuals * min(1.0, n * alpha / np.abs(residuals @ X).max())
        primal = residuals @ residuals / 2 + n * alpha * np.abs(coefs).sum()
        return f"gap {(primal - dual @ (y - dual / 2)) / (y @ y / 2):.0e}"

    peers = {
        "(glm default)": lambda: dask_glm("proximal_grad"),
        "glm proximal": lambda: dask_glm("proximal_grad", tol=1e-13, max_iter=1000),
        "glm admm": lambda: dask_glm("admm", rho=n / 4, abstol=1e-8, reltol=1e-7),
    }
    return Race(lambda: shrinkage.Lasso(alpha, fit_intercept=False).fit(*data).coef_, peers, gap)


def on_gpu(n, p, dtype, effects, fit):
    try:
        import cupy

        X = cupy.random.default_rng(0).standard_normal((n, p), dtype)
    except (ImportError, RuntimeError, MemoryError) as reason:
        raise Unavailable(f"needs a GPU with 24 GB: {reason}") from None
    rng = np.random.default_rng(0)
    truth = cupy.asnumpy(X[:, :effects]) @ rng.standard_normal(effects)
    y = truth + truth.std() / np.sqrt(3) * rng.standard_normal(n)
    return Race(lambda: fit(X, y), quality=lambda path: f"{path.n_nonzero.max()} active columns")


def _lasso_cv(X, y):
    return shrinkage.LassoCV(cv=10).fit(X, y).solution_


def _path(X, y):
    return shrinkage.fit_path(X, y, standardize=True, eps=0.125)


register("stream/parquet", "3 times a scan", streamed_speed, 10)
register("stream/memory-1m", "none", streamed_memory, parquet_file, 1)
register(
    "stream/memory-10m", "1 GB, and 1.5 times the peak at 1m", streamed_memory, parquet_file, 10
)
register("stream/csv", "2.5 times the read", csv_speed, 3)
register("stream/csv-memory", "1 GB", streamed_memory, csv_file, 3)
register("dask/lasso", "10x at an equal gap", dask_lasso, 400_000, 100)
register("gpu/lasso-cv", "0.4 s on an H100", on_gpu, 2_000_000, 1_000, "float64", 100, _lasso_cv)
register("gpu/wide-path", "2 s on an H100", on_gpu, 5_000, 1_000_000, "float32", 100, _path)
