import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _names_in_examples(doctest_namespace):
    """The docstrings' examples take NumPy for granted, as their readers do."""
    doctest_namespace["np"] = np
