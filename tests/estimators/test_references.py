"""Agreement with R's glmnet and with closed-form ridge, to the precision of those answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneOut, PredefinedSplit

from shrinkage import ElasticNet, LassoCV, Ridge, RidgeCV, convert_penalty, fit_path
from tests.shared import reference


def y_scale(y, weights=None):
    return np.sqrt(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))


def from_glmnet(case, y, weights):
    scale = y_scale(y, weights)
    pairs = [
        convert_penalty(value, case["mixing"], source="glmnet", y_scale=scale)
        for value in case["lambda"]
    ]
    return [alpha for alpha, _ in pairs], pairs[0][1]


@pytest.mark.parametrize("data", ["hitters", "prostate"])
def test_glmnet_paths(data, route):
    answers, X, y = reference(f"glmnet_{data}")
    for name, case in answers["cases"].items():
        weights = np.array(answers["weights"]) if case["weighted"] else None
        alphas, l1_ratio = from_glmnet(case, y, weights)
        assert_allclose(alphas, case["equivalent_alpha"], rtol=1e-12)
        factors = case["penalty_factor"] and np.array(case["penalty_factor"])
        path = fit_path(
            X,
            y,
            l1_ratio,
            alphas,
            case["standardize"],
            sample_weight=weights,
            penalty_factor=None if factors is None else factors / factors.mean(),
            bounds=(case["lower"], case["upper"]),
        )
        expected = np.array(case["coef"])
        largest = np.abs(expected).max(axis=1, keepdims=True)
        assert np.all(np.abs(path.coefs - expected) <= 2e-7 * largest), name
        assert_allclose(path.intercepts, case["intercept"], rtol=0, atol=4e-7 * case["y_scale"])
        assert np.array_equal(path.coefs != 0, expected != 0), name
        assert_allclose(1 - path.rss / path.null_rss, case["dev_ratio"], atol=1e-7)
        assert path.gaps.max() <= 1e-9


def test_glmnet_on_wide_data():
    answers, X, y = reference("glmnet_riboflavin")
    for case in answers["cases"].values():
        path = fit_path(X, y, alphas=case["lambda"], standardize=case["standardize"])
        for coefs, expected in zip(path.coefs, case["nonzero"], strict=True):
            assert np.flatnonzero(coefs).tolist() == expected["zero_based_index"]
            error = np.abs(coefs[coefs != 0] - expected["coef"]).max(initial=0)
            assert error <= 2e-7 * np.abs(coefs).max()


@pytest.mark.parametrize("data", ["hitters", "prostate", "riboflavin"])
def test_cv_glmnet(data):
    answers, X, y = reference(f"cv_glmnet_{data}")
    X, splitter = X.to_numpy(), PredefinedSplit(answers["foldid"])
    for case in answers["cases"].values():
        weights = np.array(answers["weights"]) if case["weighted"] else np.ones(len(y))
        if case["mixing"] == 1:
            for rule in ("min", "1se"):
                model = LassoCV(alphas=case["lambda"], cv=splitter, standardize=True, rule=rule)
                model.fit(X, y, sample_weight=weights)
                assert model.alpha_ == pytest.approx(case[f"lambda_{rule}"], rel=1e-12)
            assert_allclose(model.curve_.mean, case["cvm"], rtol=4e-8)
            assert_allclose(model.curve_.standard_error, case["cvsd"], rtol=4e-8)
            assert model.path_.n_nonzero.tolist() == case["n_nonzero"]
            continue
        total = 0.0
        for train, test in splitter.split():
            alphas, l1_ratio = from_glmnet(case, y[train], weights[train])
            path = fit_path(
                X[train], y[train], l1_ratio, alphas, True, sample_weight=weights[train]
            )
            total += weights[test] @ (path.predict(X[test]) - y[test, None]) ** 2
        assert_allclose(total / weights.sum(), case["cvm"], rtol=4e-8)


@pytest.mark.parametrize("data", ["hitters", "prostate", "gasoline"])
def test_ridge(data, route):
    answers, X, y = reference(f"ridge_{data}")
    for case in answers["cases"].values():
        options = {"standardize": case["standardize"]}
        alphas = [fit["k"] for fit in case["fits"]]
        loo = RidgeCV(alphas, store_cv_results=True, **options).fit(X, y)
        gcv = RidgeCV(alphas, cv="gcv", **options).fit(X, y)
        for step, fit in enumerate(case["fits"]):
            alpha, l1_ratio = convert_penalty(fit["k"], 0.0, source="ssr", n=len(y))
            for model in (
                Ridge(fit["k"], **options),
                ElasticNet(alpha, l1_ratio=l1_ratio, **options),
            ):
                model.fit(X, y)
                assert_allclose(
                    model.coef_, fit["coef"], atol=1e-9 * np.abs(fit["coef"]).max(), rtol=0
                )
                assert model.intercept_ == pytest.approx(fit["intercept"], rel=1e-9)
                assert model.solution_.df[0] == pytest.approx(fit["df"], rel=1e-9)
            assert loo.path_.rss[-1 - step] == pytest.approx(fit["rss"], rel=1e-9)
            assert loo.curve_.mean[-1 - step] == pytest.approx(fit["loo_mse"], rel=1e-9)
            assert gcv.curve_.mean[-1 - step] == pytest.approx(fit["gcv"], rel=1e-9)
            assert_allclose(
                np.sqrt(loo.cv_results_[:, step]), np.abs(fit["loo_residuals"]), atol=1e-9 * y.std()
            )


def test_leave_one_out_by_refitting_rescales_the_columns():
    answers, X, y = reference("ridge_prostate")
    fits = answers["cases"]["std"]["fits"][::-1]
    model = RidgeCV([fit["k"] for fit in fits], cv=LeaveOneOut(), standardize=True).fit(X, y)
    assert_allclose(model.curve_.mean, [fit["loo_mse_rescaled"] for fit in fits], rtol=1e-9)
