import numpy as np
import pytest
from matplotlib.figure import Figure

import shrinkage

TARGET = "</title><i>y"
AWKWARD = ["<b>", "$x$", r"$\frac{$", "_first", "面積", "שטח", "<script>alert(1)</script>"]
LEVELS = ["<img src=x>", "a&amp;b", "$5-$10"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


@pytest.fixture(scope="session")
def arrays():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(80, 6)) + 0.5 * rng.normal(size=(80, 1))) * [1, 10, 0.1, 1, 1, 1]
    return X, X @ [3, -0.1, 5, 0, 0, 0] + rng.normal(size=80)


@pytest.fixture(scope="session")
def table():
    """Awkward names, a level with one row and a huge effect, and a near copy of a column."""
    rng = np.random.default_rng(1)
    X, level = rng.normal(size=(300, len(AWKWARD))), rng.integers(3, size=300)
    y = X @ np.linspace(4, 1, len(AWKWARD)) + 2 * level + rng.normal(size=300)
    kinds = [LEVELS[k] for k in level]
    kinds[0], y[0] = "palace", y[0] + 20
    twin = X[:, 0] + 0.1 * rng.normal(size=300)
    return dict(zip(AWKWARD, X.T.copy(), strict=True)) | {"kind": kinds, "twin": twin, TARGET: y}


@pytest.fixture(scope="session")
def compared(table):
    return shrinkage.compare(table, TARGET, ["lasso", "ols", "forward", "best-subset"], folds=5)
