"""One method from a raw table, as one would write it with pandas and scikit-learn.

Its arguments are a CSV file, the target and the method. Where scikit-learn lacks the method, our
own estimator stands in. It does less than `shrinkage fit`: it prepares the columns once, and not
inside each fold.
"""

import sys

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import shrinkage

FOLDS = KFold(10, shuffle=True, random_state=0)
COMPONENTS = [1, 2, 4, 8]
SKLEARN = {
    "ols": linear_model.LinearRegression,
    "ridge": lambda: linear_model.RidgeCV(np.geomspace(1e-2, 1e6, 81)),
    "lasso": lambda: linear_model.LassoCV(cv=FOLDS),
    "elastic-net": lambda: linear_model.ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], alphas=31, cv=FOLDS),
    "lars": lambda: linear_model.LarsCV(cv=FOLDS),
    "pls": lambda: GridSearchCV(PLSRegression(scale=False), {"n_components": COMPONENTS}, cv=FOLDS),
    "pcr": lambda: GridSearchCV(
        make_pipeline(PCA(), linear_model.LinearRegression()),
        {"pca__n_components": COMPONENTS},
        cv=FOLDS,
    ),
}
OURS = {
    "relaxed-lasso": lambda: shrinkage.RelaxedLassoCV(cv=FOLDS),
    "adaptive-lasso": lambda: shrinkage.AdaptiveLassoCV(cv=FOLDS),
    "group-lasso": lambda: shrinkage.GroupLassoCV(alphas=50, cv=FOLDS),
    "forward": lambda: shrinkage.StepwiseRegression("forward"),
    "backward": lambda: shrinkage.StepwiseRegression("backward"),
    "stepwise": lambda: shrinkage.StepwiseRegression("both"),
    "best-subset": lambda: shrinkage.BestSubsetRegression(budget=2e8),
}
# These get no honest held-out error from their own tuning, so `fit` repeats them in each fold.
REPEATED = ("ols", "adaptive-lasso", "forward", "backward", "stepwise", "best-subset")


def preparation():
    columns = make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, StandardScaler())


def encoded(table, target):
    """X, y, and the group of each column: a text column's levels share one."""
    steps = preparation()
    X = steps.fit_transform(table.drop(columns=target))
    groups = [
        name.rpartition("_")[0] if name.startswith("remainder") else name
        for name in steps.get_feature_names_out()
    ]
    return X, table[target].to_numpy(), np.unique(groups, return_inverse=True)[1]


def fit_arrays(X, y, column_groups, method):
    model = (SKLEARN | OURS)[method]()
    if method == "group-lasso":
        model.set_params(column_groups=column_groups)
    if method in REPEATED:
        cross_val_predict(model, X, y, cv=FOLDS)
    return model.fit(X, y)


def fit_table(table, target, method):
    table = table if isinstance(table, pd.DataFrame) else pd.read_csv(table)
    return fit_arrays(*encoded(table, target), method)


if __name__ == "__main__":
    fit_table(*sys.argv[1:])
