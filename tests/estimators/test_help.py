"""`help()` on each public estimator lists every argument and every fitted attribute."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, is_classifier

import shrinkage
from shrinkage.estimators.glossary import ARGUMENTS, ATTRIBUTES

PUBLIC = [getattr(shrinkage, name) for name in shrinkage.__all__]
ESTIMATORS = [item for item in PUBLIC if isinstance(item, type) and issubclass(item, BaseEstimator)]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])
Y = np.exp(X["a"] / 2 + np.random.default_rng(1).normal(size=60))


def listed(estimator, title):
    body = re.search(rf"^{title}:\n((?: +.+\n?)+)", inspect.getdoc(estimator), re.M)[1]
    return {
        name
        for names in re.findall(r"^ {4}(\w[\w, ]*):\s+\S", body, re.M)
        for name in names.split(", ")
    }


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_argument_is_listed(estimator):
    assert listed(estimator, "Args") == set(estimator().get_params(deep=False))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_fitted_attribute_is_listed(estimator):
    model = estimator()
    model.fit(X, Y > 1 if is_classifier(model) else Y)
    fitted = {name for name in dir(model) if re.fullmatch(r"[a-zA-Z]\w*_", name)}
    documented = listed(estimator, "Attributes")
    assert fitted <= documented
    # These depend on an argument or on the data.
    assert documented - fitted <= {"cv_results_", "classes_"}


def test_the_glossary_has_no_unused_entry():
    assert set(ARGUMENTS) <= {name for item in ESTIMATORS for name in listed(item, "Args")}
    assert set(ATTRIBUTES) <= {name for item in ESTIMATORS for name in listed(item, "Attributes")}
