"""The cores and the memory that a job may use."""

from types import SimpleNamespace

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from shrinkage import threads
from shrinkage.problem.memory import container_limits


@pytest.mark.parametrize(
    ("libraries", "variable", "cores", "expected"),
    [
        ({"pthreads": 8, "disabled": 1}, "", 8, 8),
        ({"pthreads": 3, "sequential": 1}, "", 8, 3),
        ({"pthreads": 8, "openmp": 1}, "", 8, 1),
        ({"pthreads": 64}, "", 2, 2),
        ({}, "", 8, 8),
        ({}, "3", 8, 3),
        ({"disabled": 1}, "3,2", 8, 3),
        ({}, "64", 8, 8),
        ({}, "0", 8, 8),
        ({}, "many", 8, 8),
    ],
)
def test_the_thread_count_is_the_least_of_the_limits(
    monkeypatch, libraries, variable, cores, expected
):
    found = [SimpleNamespace(threading_layer=k, num_threads=n) for k, n in libraries.items()]
    selection = SimpleNamespace(lib_controllers=found)
    monkeypatch.setattr(threads.ThreadpoolController, "select", lambda *_, **__: selection)
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    for name in "VECLIB_MAXIMUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads._Blas().allowed() == expected


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "500\n"}, [500]),
        ("0::/", {"memory.max": "max\n"}, []),
        ("0::/pod/job", {"pod/job/memory.max": "max", "pod/memory.max": "700"}, [700]),
        ("5:cpu:/\n4:memory:/docker/1a", {"memory/memory.limit_in_bytes": "300"}, [300]),
        ("4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": "200"}, [200]),
    ],
)
def test_a_containers_memory_limit_is_found(tmp_path, groups, files, expected):
    assert list(container_limits(tmp_path)) == []
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(container_limits(tmp_path)) == expected


def test_blas_is_held_inside_the_callers_own_limit():
    def counts():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    import scipy.linalg  # noqa: F401  (It has a BLAS of its own.)

    with threadpool_limits(2):
        before = counts()
        assert threads.run_job(counts, float("inf")) == {1}
        assert counts() == before
