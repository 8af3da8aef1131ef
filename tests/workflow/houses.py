"""A small made-up table with what real ones have: levels, rare levels and missing cells."""

import numpy as np
import pandas as pd

TOWNS = {"York": 0.0, "Hull": 3.0, "Leeds": -2.0}


def houses(n=150, seed=0, gaps=True):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.normal(100, 20, n),
            "age": rng.uniform(0, 50, n),
            "noise": rng.normal(size=n),
            "town": rng.choice(list(TOWNS), n, p=[0.5, 0.3, 0.2]),
            "garden": rng.choice(["yes", "no"], n),
        }
    )
    table["price"] = (
        20
        + 0.3 * table.area
        - 0.2 * table.age
        + table.town.map(TOWNS)
        + 2 * (table.garden == "yes")
        + rng.normal(size=n)
    )
    if gaps:
        table.loc[rng.random(n) < 0.15, "age"] = np.nan
        table.loc[7, "town"] = "Ripon"
    return table


def fold_labels(model):
    """The cell of each row that has a target."""
    return model.training.design.scan(
        lambda rows: rows.source.cells[rows.rows.argsort()], np.append
    )


def encode(train, rows):
    """Every level, with the training mean for what is missing or unseen."""
    columns = {name: rows[name].fillna(train[name].mean()) for name in ("area", "age", "noise")}
    columns["age is missing"] = rows.age.isna()
    for town, share in train.town.value_counts(normalize=True).items():
        columns[f"town={town}"] = np.where(rows.town.isin(train.town), rows.town == town, share)
    columns["garden"] = rows.garden == "yes"
    return pd.DataFrame(columns).astype(float)
