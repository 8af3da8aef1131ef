"""The estimators' interface: scikit-learn's checks, arguments and summaries."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from shrinkage import BestSubsetRegression, InputError, StepwiseRegression

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(2000, 5)), columns=["a", "<b>", "c", "d", "e"])
Y = 2 * X["a"] - X["<b>"] + RNG.normal(size=2000)
BOTH = pytest.mark.parametrize("make", [StepwiseRegression, BestSubsetRegression])


def precisions(estimator):
    reason = "criteria count rows, so a weight is a precision and not a repeat"
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if isinstance(estimator, StepwiseRegression) else {}


@parametrize_with_checks(
    [StepwiseRegression(), BestSubsetRegression()], expected_failed_checks=precisions
)
def test_estimator_checks(estimator, check):
    check(estimator)


@BOTH
def test_forcing_a_name_keeps_its_group(make):
    model = make(criterion="bic", force="d", column_groups=[["d", "e"]]).fit(X, Y)
    assert list(X.columns[model.support_]) == ["a", "<b>", "d", "e"]
    assert model.size_ == 2
    assert "Forced in: d, e" in str(model.summary())


@BOTH
def test_the_summary_shows_estimates_and_no_tests(make):
    model = make(criterion="bic").fit(X, Y)
    summary = model.summary()
    assert_allclose(summary.estimates, [model.intercept_, *model.coef_[:2]])
    assert not hasattr(summary, "p_values")
    assert "invalid after selection" in str(summary)
    assert ("Moves: +a, +<b>" if make is StepwiseRegression else "Proved optimal") in str(summary)
    assert "<b>" not in summary._repr_html_()


@BOTH
def test_a_pickle_holds_no_rows(make):
    model = make(criterion="cv").fit(X, Y, groups=np.arange(2000) // 7)
    saved = pickle.dumps(model)
    assert len(saved) < 8 * len(X)
    assert str(pickle.loads(saved).summary()) == str(model.summary())
    assert_allclose(pickle.loads(saved).path_.criteria["bic"], model.path_.criteria["bic"])


@pytest.mark.parametrize("criterion", ["aic", "pvalue", "cv"])
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_max_size_holds(direction, criterion):
    model = StepwiseRegression(direction, criterion, max_size=1).fit(X, Y)
    assert list(X.columns[model.support_]) == ["a"]


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (StepwiseRegression(direction="up"), "direction is 'up'"),
        (StepwiseRegression(start="half"), "start is 'half'"),
        (StepwiseRegression(p_enter=5), "p_enter is 5"),
        (StepwiseRegression(force=["z"]), "unknown column 'z'"),
        (StepwiseRegression(force=[True, False]), "unknown column True"),
        (BestSubsetRegression(force=5), "unknown column 5"),
        (BestSubsetRegression(criterion="pvalue"), "criterion is 'pvalue'"),
        (BestSubsetRegression(size=6), "size is 6"),
        (BestSubsetRegression(size=3, max_size=2), "max_size is 2"),
        (BestSubsetRegression(budget=-1), "budget is -1"),
    ],
)
def test_bad_arguments_are_named(model, named):
    with pytest.raises(InputError, match=named):
        model.fit(X, Y)
