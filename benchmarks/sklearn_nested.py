"""A nested comparison as one would write it in scikit-learn: give it a CSV file and the target.

It does less than `shrinkage compare`: it has no stepwise or best subset, and it prepares the
columns once for each outer fold rather than for each inner one.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from benchmarks.sklearn_fit import preparation


def main(file, target):
    warnings.simplefilter("ignore")
    table = pd.read_csv(file).dropna(subset=target)
    unusable = ["Order", "PID", "track_id", "track_album_release_date"]
    X, y = table.drop(columns=[target, *unusable], errors="ignore"), table[target]
    models = {
        "ols": linear_model.LinearRegression(),
        "ridge": linear_model.RidgeCV(np.geomspace(1e-2, 1e6, 81)),
        "lasso": linear_model.LassoCV(cv=9),
        "elastic-net": linear_model.ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], alphas=31, cv=9),
        "pls": GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 20)}, cv=9),
    }
    for name, model in models.items():
        pipeline = make_pipeline(preparation(), model)
        folds, scoring = KFold(10, shuffle=True, random_state=0), "neg_mean_squared_error"
        errors = -cross_val_score(pipeline, X, y / y.std(), cv=folds, scoring=scoring)
        print(name, np.sqrt(errors.mean()) * y.std())


if __name__ == "__main__":
    main(*sys.argv[1:])
