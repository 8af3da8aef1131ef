"""The kernel cache: damage, folders that cannot be written, racing writers, and staleness."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from shrinkage.kernels import cache

SOURCE = """
from shrinkage.kernels.compiler import kernel

@kernel()
def double(x):
    return x + x
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes the kernel anew, as another process would."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "example.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "example.py"), run_name=__name__)["double"]


def is_loaded(double, value=2):
    assert double(value) == 2 * value
    return not double.native.stats.cache_misses


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda b: b[: len(b) // 2], lambda b: b[:999] + bytes(99) + b[1098:]],
    ids=["empty", "truncated", "overwritten"],
)
def test_a_damaged_file_is_compiled_again_and_mended(fresh, tmp_path, damage):
    assert not is_loaded(fresh())
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert not is_loaded(fresh())
    assert is_loaded(fresh())


def test_a_cache_that_cannot_be_made_is_done_without(fresh, tmp_path):
    (tmp_path / "cache").write_text("A file is in the way.")
    assert not is_loaded(fresh())


def test_a_full_disk_leaves_no_partial_file(fresh, tmp_path, monkeypatch):
    def fail(path, _):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert not is_loaded(fresh())
    assert not list((tmp_path / "cache/shrinkage").iterdir())


def test_the_users_folder_serves_when_the_packages_cannot(fresh, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setattr(cache.platformdirs, "user_cache_path", lambda _: tmp_path / "home")
    (tmp_path / "__pycache__").write_text("A file is in the way.")
    assert not is_loaded(fresh())
    assert is_loaded(fresh())


def test_a_writer_that_overtakes_another_does_not_disturb_it(fresh, monkeypatch):
    first, second, replace = fresh(), fresh(), Path.replace

    def overtaken(partial, path):
        monkeypatch.setattr(Path, "replace", replace)
        second(0.25)
        replace(partial, path)

    monkeypatch.setattr(Path, "replace", overtaken)
    first(2)
    assert is_loaded(fresh(), 2)
    assert is_loaded(fresh(), 0.25)
    assert not is_loaded(fresh(), np.float32(0.25))


def test_each_kind_of_processor_has_its_own_files(fresh, monkeypatch):
    assert not is_loaded(fresh())
    with monkeypatch.context() as patch:
        patch.setattr(cache, "PROCESSOR", "another")
        assert not is_loaded(fresh())
    assert is_loaded(fresh())


@pytest.mark.parametrize(
    "statement",
    [
        "from shrinkage.kernels.inner.middle import f",
        "from shrinkage.kernels.inner import (\n    middle,\n)",
        "import shrinkage.kernels.inner.middle as middle",
    ],
)
def test_a_stamp_follows_the_files_within_reach_and_no_others(tmp_path, monkeypatch, statement):
    def stamp_after(name, text, options=None):
        (tmp_path / name).write_text(text)
        cache._read.cache_clear()
        return cache.stamp(tmp_path / "top.py", options)

    monkeypatch.setattr(cache, "_KERNELS", tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/middle.py").write_text("from shrinkage.kernels.bottom import g")
    (tmp_path / "bottom.py").write_text("g = 1")
    first = stamp_after("top.py", statement)
    assert stamp_after("unrelated.py", "h = 1") == first
    assert stamp_after("unrelated.py", "h = 1", {"fastmath": True}) != first
    assert stamp_after("bottom.py", "g = 2") != first
