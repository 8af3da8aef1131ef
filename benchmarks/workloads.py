"""The simulated problems. Columns get random scales and means; signal-to-noise is 3."""

from functools import lru_cache

import numpy as np
from scipy import signal, sparse

from benchmarks.harness import shared_data

# rows, columns, kind of correlation, its strength, true effects
DENSE = {
    "small": (400, 60, "ar1", 0.7, 10),
    "tall": (200_000, 200, "ar1", 0.5, 30),
    "square": (5_000, 1_500, "ar1", 0.5, 100),
    "wide": (500, 20_000, "ar1", 0.5, 30),
    "wide-correlated": (200, 20_000, "equal", 0.8, 20),
}
# Other shapes and correlations, to catch tuning to the five above.
UNTUNED = {
    "tiny": (100, 10, "ar1", 0.3, 4, 1),
    "factors": (3_000, 600, "factors", 0.8, 50, 2),
    "blocks": (300, 8_000, "blocks", 0.9, 40, 3),
    "n-near-p": (820, 800, "ar1", 0.3, 80, 4),
    "dense-truth": (1_000, 3_000, "ar1", 0.2, 3_000, 5),
    "duplicates": (1_000, 500, "duplicates", 0.6, 30, 6),
    "binary": (400, 10_000, "binary", 0.0, 25, 7),
    "narrow": (2_000_000, 12, "ar1", 0.6, 6, 8),
}
REAL = {
    "riboflavin": ("riboflavin.csv.gz", "y"),
    "gasoline": ("gasoline.csv", "octane"),
    "diabetes64": ("diabetes64.csv", "y"),
    "ames": ("ames.csv", "SalePrice"),
    "we8there": None,
}


def dense(n, p, kind, rho, effects, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    if kind == "ar1":
        X[:, 1:] *= np.sqrt(1 - rho**2)
        X = signal.lfilter([1.0], [1.0, -rho], X, axis=1)
    elif kind == "equal":
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.standard_normal((n, 1))
    elif kind == "factors":
        shared = rng.standard_normal((n, 8)) @ rng.standard_normal((8, p)) / np.sqrt(8)
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * shared
    elif kind == "blocks":
        shared = rng.standard_normal((n, p // 20 + 1))[:, np.arange(p) // 20]
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * shared
    elif kind == "duplicates":
        X = X[:, rng.integers(0, int(p * (1 - rho)), p)]
    elif kind == "binary":
        X = (X > 1.0).astype(float)
    y = _target(X[:, rng.choice(p, effects, replace=False)], rng)
    X *= rng.uniform(0.5, 5, p)
    X += rng.uniform(-3, 3, p)
    return np.ascontiguousarray(X), y


def sparse_counts(n=10_000, p=50_000, entries=1_000_000, seed=0):
    rng = np.random.default_rng(seed)
    shares = (np.arange(p) + 20.0) ** -0.8
    where = rng.integers(0, n, entries), rng.choice(p, entries, p=shares / shares.sum())
    where = tuple(index.astype(np.int32) for index in where)
    X = sparse.csc_matrix((rng.exponential(size=entries), where), shape=(n, p))
    return X, _target(X[:, rng.choice(2_000, 100, replace=False)].toarray(), rng)


def large_table(n, p, categories=0):
    """A frame with the target y. Each category has 900 levels, with effects of their own."""
    import pandas as pd

    rng, (X, y) = np.random.default_rng(1), dense(n, p, "ar1", 0.5, min(p // 2, 30))
    table, spread = pd.DataFrame(X).add_prefix("x"), y.std() / 4
    for k in range(categories):
        levels = rng.integers(0, 900, n)
        table[f"category{k}"] = np.char.add("level ", levels.astype(str))
        y = y + spread * rng.standard_normal(900)[levels]
    return pd.concat([table, pd.Series(y, name="y")], axis=1)


def _target(causes, rng):
    truth = causes @ rng.standard_normal(causes.shape[1])
    return truth + truth.std() / np.sqrt(3) * rng.standard_normal(len(truth))


def real(name):
    import pandas as pd
    from sklearn.datasets import load_svmlight_file

    if name == "we8there":
        X, y = load_svmlight_file(shared_data("we8there.svmlight"))
        return sparse.csc_matrix(X.toarray()), y
    file, target = REAL[name]
    table = pd.read_csv(shared_data(file)).drop(columns=["Order", "PID"], errors="ignore")
    X = pd.get_dummies(table.drop(columns=target), dtype=float)
    return np.ascontiguousarray(X.fillna(X.mean()), dtype=float), table[target].to_numpy(float)


@lru_cache(maxsize=1)
def workload(name):
    if name == "sparse":
        return sparse_counts()
    return real(name) if name in REAL else dense(*(DENSE | UNTUNED)[name])
