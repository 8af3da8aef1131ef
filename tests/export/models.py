"""A model of each kind, and new rows with all that training lacked."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import shrinkage

FORMAT_1 = Path(__file__).parents[1] / "workflow" / "formats" / "version-1.json"
PREDICTORS = ["area", "age", "town", "garden", "sold"]
CURVED = {"method": "additive", "pairs": ["area:age", "area:town", "town:garden"]}
STRAIGHT = {"method": "ridge", "degree": 2, "interactions": True}
KINDS = {
    "mean": ("price", {"method": "mean"}),
    "lasso": ("price", {}),
    "products": ("price", STRAIGHT),
    "log": ("price", {"method": "ols", "log_target": True}),
    "offset": ("price", {"method": "ols", "offset": "years"}),
    "text classes": ("dear", {"method": "ridge"}),
    "booleans": ("is_dear", {"method": "ridge"}),
    "zero and one": ("flag", {"method": "ridge"}),
    "three classes": ("band", {"method": "ridge", "interactions": ["area:town"]}),
    "numbered classes": ("stars", {"method": "ridge", "family": "multinomial"}),
    "poisson": ("calls", {"method": "ols", "exposure": "years"}),
    "gamma": ("price", {"method": "ols", "family": "gamma"}),
    "tweedie": ("calls", {"method": "ols", "family": "tweedie"}),
    "additive": ("gain", CURVED),
    "additive of growth": ("growth", CURVED),
    "additive classes": ("band", CURVED),
    "additive counts": ("calls", CURVED | {"exposure": "years"}),
}


def sales(n=500, seed=0):
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.integers(0, 3 * 365 * 24, n), "h")
    table = pd.DataFrame(
        {
            "area": rng.normal(1000, 40, n),
            "age": rng.uniform(0, 50, n),
            "town": rng.choice(["York", "Hull", "St Ives", None], n, p=[0.4, 0.3, 0.2, 0.1]),
            "garden": rng.random(n) < 0.5,
            "sold": pd.Timestamp("2018-06-01") + hours,
            "years": rng.uniform(0.5, 2, n),
        }
    )
    size, when = (table.area - 1000) / 40, table.sold.dt
    signal = size * (1 + (table.town == "Hull")) + np.sin(table.age / 8) * (1 + size / 2)
    signal += table.garden * (table.town == "York") + (when.day_of_week > 4) + when.year - 2020
    signal += np.cos(when.day_of_year / 58) + np.sin(when.hour / 4)
    noisy = signal + rng.normal(size=n)
    table.loc[rng.random(n) < 0.1, "age"] = np.nan
    return table.assign(
        price=50 + 3 * signal + 0.3 * rng.normal(size=n),
        gain=signal + 0.1 * rng.normal(size=n),
        growth=np.exp(3 + signal / 3 + 0.03 * rng.normal(size=n)),
        dear=np.where(noisy > 0, "it's dear", "cheap"),
        is_dear=noisy > 0,
        flag=(noisy > 0).astype(int),
        band=np.array(["low", "mid", "high"])[np.digitize(noisy, [-1, 1])],
        stars=np.array([1, 2, 5])[np.digitize(noisy, [-1, 1])],
        calls=rng.poisson(table.years * np.exp(1 + signal / 3)),
    )


def new_sales():
    table = sales(80, seed=1)
    table.loc[:3, "town"] = ["Selby", " st   IVES. ", "N/A", "YORK"]
    table.loc[3:6, "area"] = [np.nan, 1e5, -1e5, 1000]
    table.loc[6:9, "sold"] = pd.to_datetime([None, "2020-02-29", "2031-12-31", "1965-03-01"])
    table.loc[10, "years"] = 0.0
    return table


@cache
def fitted(kind):
    target, options = KINDS[kind]
    return shrinkage.fit(sales(), target, columns=PREDICTORS, folds=3, **options)
