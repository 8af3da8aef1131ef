import sys

import pytest

from shrinkage.sources import gpu
from tests.sources import stand_in


@pytest.fixture
def fake_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", stand_in.module())
    monkeypatch.setattr(gpu, "TILE_VALUES", 400)
    return sys.modules["cupy"]


@pytest.fixture
def real_cupy(monkeypatch):
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr(gpu, "TILE_VALUES", 4000)
    return cupy


@pytest.fixture(params=["fake_cupy", "real_cupy"])
def cupy(request):
    return request.getfixturevalue(request.param)
