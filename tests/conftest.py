import os

os.environ["SCIPY_ARRAY_API"] = "1"  # One of scikit-learn's estimator checks skips without it.
os.environ.setdefault("SHRINKAGE_ALWAYS_COMPILE", "1")  # Small jobs would run as Python.

import pytest
from hypothesis import HealthCheck, settings

from shrinkage.problem import problem
from shrinkage.solvers import screening
from shrinkage.sources import dense

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["full", "lazy"])
def route(request, monkeypatch):
    """Run the test once with all cross-products at hand, and once with them made on demand."""
    monkeypatch.setattr(problem, "choose_route", lambda *_: request.param)
    monkeypatch.setattr(screening, "_SPARE_ENTRANTS", 2)  # so that small problems guess wrong too
    monkeypatch.setattr(dense, "_WORTH_A_SKETCH", 0)
    return request.param
