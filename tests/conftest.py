import os

os.environ["SCIPY_ARRAY_API"] = "1"  # One of scikit-learn's estimator checks skips without it.
os.environ.setdefault("SHRINKAGE_ALWAYS_COMPILE", "1")  # Small jobs would run as Python.

import pytest
from hypothesis import HealthCheck, settings

from shrinkage.choose import using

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
def route(request):
    """Run the test once with all cross-products at hand, and once with them made on demand."""
    # With so few spare columns, small problems guess wrong as large ones do.
    with using(route=request.param, spare_entrants=2, unscreened_columns=12, sketch_values=0):
        yield request.param
