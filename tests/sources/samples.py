"""Data for the tests of scale, and what it means for two fits to agree."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import shrinkage

ESTIMATORS = {
    "LinearRegression": {},
    "Ridge": {"alpha": 3.0},
    "Lasso": {"alpha": 0.2},
    "ElasticNet": {"alpha": 0.2, "standardize": True},
    "RidgeCV": {},
    "LassoCV": {"cv": 3, "alphas": 12, "eps": 0.05, "standardize": True},
    "ElasticNetCV": {"cv": 3, "alphas": 8, "eps": 0.1},
}


def estimator(name, **options):
    return getattr(shrinkage, name)(**ESTIMATORS.get(name, {}) | options)


def arrays(n=120, p=7, seed=0):
    """X, y, and weights of which some are zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * rng.uniform(0.5, 5, p) + rng.uniform(-3, 3, p)
    return X, X[:, :3] @ [1, -2, 0.5] + rng.normal(size=n), rng.integers(0, 4, n).astype(float)


def houses(n=600, seed=0):
    """Categories, missing cells and groups; the last row has a new level and the first decimal."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.normal(100, 20, n),
            "rooms": rng.integers(1, 6, n).astype(str),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.uniform(0, 80, n)),
            "town": rng.choice(["York", "Hull", "Leeds", ""], n),
            "street": rng.integers(0, 40, n),
            "share": rng.integers(0, 4, n),
        }
    )
    price = 50 + table.area + 10 * (table.town == "York") - 0.2 * table.age.fillna(40)
    table["price"] = (price + rng.normal(0, 5, n)).mask(rng.random(n) < 0.02)
    table.loc[n - 1, ["town", "rooms", "price"]] = "Bath", "2.5", 170.0
    return table


def assert_same_estimator(found, expected):
    assert_allclose(found.coef_, expected.coef_, rtol=1e-8, atol=1e-9)
    assert_allclose(found.intercept_, expected.intercept_, rtol=1e-8)
    if hasattr(expected, "curve_") and expected.curve_ is not None:
        assert_allclose(found.curve_.mean, expected.curve_.mean, rtol=1e-8)


def assert_same_model(found, expected):
    """Coefficients, scores, notices and intervals."""
    assert found.layout.names == expected.layout.names
    assert found.notices == expected.notices

    def numbers(model):
        score, contents = model.record.score, model.contents
        return [
            *model.coefficients.values(),
            *(model.intercept, score.rmse, score.mae, contents.smearing),
            *contents.spread.quantiles,
        ]

    assert_allclose(numbers(found), numbers(expected), rtol=1e-8, atol=1e-9)
