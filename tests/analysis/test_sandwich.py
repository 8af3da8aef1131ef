"""Robust errors and joint tests, against statsmodels and by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

from shrinkage import InputError, LinearRegression
from shrinkage.sources import base

rng = np.random.default_rng(0)
GROUPS = rng.integers(25, size=300)
X = rng.normal(size=(300, 4)) + rng.normal(size=(25, 4))[GROUPS]
Y = X @ [1.0, 0.0, 0.1, -2.0] + rng.normal(size=25)[GROUPS] + rng.normal(size=300)
WEIGHTS = rng.uniform(0.5, 3, size=300)
TIMES = np.arange(300) // 5
KINDS = [
    ({}, {}),
    ({"errors": "hc3"}, {"cov_type": "HC3"}),
    (
        {"errors": "cluster", "groups": GROUPS.astype(str)},
        {"cov_type": "cluster", "cov_kwds": {"groups": GROUPS}},
    ),
    ({"errors": "hac"}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 5}}),
    ({"errors": "HAC", "lags": 0}, {"cov_type": "HC0"}),
    (
        {"errors": "hac", "lags": 3, "groups": TIMES},
        {
            "cov_type": "hac-groupsum",
            "cov_kwds": {"time": TIMES, "maxlags": 3, "use_correction": False},
        },
    ),
]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(("ours", "theirs"), KINDS)
def test_the_covariance_is_statsmodels(ours, theirs, weights, storage, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_VALUES", 1)  # so that a group spans several blocks
    summary = LinearRegression().fit(storage(X), Y, weights).summary(**ours)
    expected = sm.WLS(Y, sm.add_constant(X), 1.0 if weights is None else weights).fit(**theirs)
    assert_allclose(summary.covariance, expected.cov_params(), rtol=1e-8)
    wald = expected.f_test(np.eye(5)[2:4])
    assert summary.joint_test(["x1", "x2"]).statistic == pytest.approx(wald.fvalue)


def test_tests_count_the_clusters():
    summary = LinearRegression().fit(X, Y).summary("cluster", groups=GROUPS)
    model = sm.OLS(Y, sm.add_constant(X))
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": GROUPS}, use_t=True)
    assert_allclose(summary.p_values, expected.pvalues, rtol=1e-7)
    assert_allclose(summary.intervals, expected.conf_int())
    wald = expected.f_test(np.eye(5)[2:4])
    assert summary.joint_test(["x1", "x2"]).p_value == pytest.approx(wald.pvalue)
    assert "clustered standard errors (25 groups)" in repr(summary)


def test_an_aliased_column_has_no_covariance_and_is_not_tested():
    whole = (
        LinearRegression().fit(np.column_stack([X, X[:, 1]]), Y).summary("cluster", groups=GROUPS)
    )
    plain = LinearRegression().fit(X, Y).summary("cluster", groups=GROUPS)
    assert np.isnan(whole.covariance[-1]).all()
    assert_allclose(whole.covariance[:-1, :-1], plain.covariance)
    assert whole.joint_test(["x1", "x4"]) == pytest.approx(plain.joint_test("x1"))


def test_automatic_lags_hold_the_level_better_on_persistent_series():
    def rejects(seed, **options):
        shocks = np.random.default_rng(seed).normal(size=(2, 400))
        x, y = shocks @ np.triu(0.8 ** np.abs(np.arange(400) - np.arange(400)[:, None]))
        return LinearRegression().fit(x[:, None], y).summary(**options).p_values[1] < 0.05

    assert np.mean([rejects(seed) for seed in range(100)]) > 0.25
    assert np.mean([rejects(seed, errors="hac", lags="auto") for seed in range(100)]) <= 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "cluster"}, "pass groups"),
        ({"groups": GROUPS}, 'Pass errors="cluster"'),
        ({"lags": 2}, 'Pass errors="hac"'),
        ({"errors": "cluster", "groups": GROUPS[:5]}, "one label for each of 300"),
        ({"errors": "cluster", "groups": 0 * GROUPS}, "two or more"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        LinearRegression().fit(X, Y).summary(**options)
