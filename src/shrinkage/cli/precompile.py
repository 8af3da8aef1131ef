"""Fill the kernel cache, by fitting made-up data of each kind that has kernels of its own."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, suppress
from typing import Any

import joblib
import numpy as np
from scipy import sparse

import shrinkage
from shrinkage.errors import InputError


def compile_kernels(progress: Callable[[int, int], None] | None) -> None:
    """Numba compiles one kernel at a time in a process, so each core gets a process."""
    workers = joblib.Parallel(min(joblib.cpu_count(), 4), return_as="generator_unordered")
    for done, _ in enumerate(workers(joblib.delayed(_run)(job) for job in JOBS), 1):
        if progress:
            progress(done, len(JOBS))


def _run(job: Callable[[], None]) -> None:
    os.environ["SHRINKAGE_ALWAYS_COMPILE"] = "1"
    # The command has announced the wait, and warnings about made-up data help nobody.
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        job()


def _data(n: int, p: int, density: float = 1.0) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) * (rng.uniform(size=(n, p)) < density)
    return X, X[:, :5].sum(axis=1) + rng.standard_normal(n)


def _layouts(X: Any, y: Any) -> Iterator[list[Any]]:
    """Kernels are compiled apart for each precision, and for the read-only arrays of frames."""
    for dtype in np.float64, np.float32:
        for is_writable in True, False:
            copies = [X.astype(dtype), y.astype(dtype)]
            copies[0].flags.writeable = copies[1].flags.writeable = is_writable
            yield copies


def _dense_lasso() -> None:
    for X, y in _data(100, 10), _data(60, 20_000):
        for layout in _layouts(X, y):
            shrinkage.LassoCV(cv=2).fit(*layout)
            shrinkage.Lasso(0.3).fit(*layout)
            shrinkage.LinearRegression().fit(*layout)


def _subsets() -> None:
    shrinkage.best_subsets(*_data(100, 25))


def _groups() -> None:
    for X, y in _data(100, 12), _data(30, 600):
        shrinkage.GroupLassoCV(groups=np.arange(X.shape[1]) // 3, cv=2).fit(X, y)
        shrinkage.MultiTaskLassoCV(cv=2).fit(X, np.column_stack([y, y**2]))


def _components() -> None:
    for X, y in _data(2000, 400), _data(60, 5000):
        for layout in _layouts(X, y):
            shrinkage.PLSRegression(2).fit(*layout)


def _sparse() -> None:
    X, y = _data(1500, 3000, density=0.005)
    for dtype in np.float64, np.float32:
        matrix = sparse.csc_array(X, dtype=dtype)
        shrinkage.fit_path(matrix, y)
        shrinkage.Lasso(1e-4).fit(matrix, y)
        shrinkage.Ridge().fit(matrix, y)
        shrinkage.fit_path(matrix, y > 0, alphas=10, family="binomial")


def _every_estimator() -> None:
    for X, y in _data(100, 10), _data(30, 100):
        for name in dir(shrinkage):
            kind = getattr(shrinkage, name)
            if hasattr(kind, "get_params"):
                with suppress(InputError):  # Some want several targets, or other data.
                    kind().fit(X, 1 + (y > 0))


def _classes() -> None:
    X, y = _data(100, 10)
    shrinkage.fit_path(X, np.digitize(y, [-1, 1]), alphas=10, family="multinomial")
    shrinkage.MCPRegression(0.1, family="binomial").fit(X, y > 2 * X[:, 0])


def _tables() -> None:
    X, y = _data(100, 4)
    table = {f"x{j}": column for j, column in enumerate(X.T)} | {"level": ["a", "b"] * 50}
    shrinkage.compare(table | {"y": y}, target="y")


#: The first few share no large kernel, so that workers do not compile the same one at once.
JOBS = (
    _dense_lasso,
    _subsets,
    _groups,
    _components,
    _sparse,
    _classes,
    _every_estimator,
    _tables,
)
