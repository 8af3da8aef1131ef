"""Generalised linear models agree with statsmodels, and their tuning with a loop over the folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

import shrinkage
from shrinkage import (
    GeneralizedLinearModel,
    GeneralizedLinearModelCV,
    InputError,
    StepwiseRegression,
)

RNG = np.random.default_rng(0)
N = 300
X = RNG.normal(size=(N, 4)) * [1, 10, 0.1, 1] + [0, 100, 0, 0]
ETA = 0.3 + X[:, 0] - 4 * X[:, 2]
OFFSET, WEIGHTS = RNG.normal(size=N) / 3, RNG.integers(1, 5, N).astype(float)
TARGETS = {
    "gaussian": ETA + RNG.normal(size=N),
    "binomial": (ETA + RNG.logistic(size=N) > 0).astype(int),
    "poisson": RNG.poisson(np.exp(ETA)),
    "gamma": RNG.gamma(3, np.exp(ETA) / 3),
    "tweedie": RNG.gamma(RNG.poisson(np.exp(ETA / 2)), np.exp(ETA / 2)),
    "multinomial": (np.outer(ETA, [-1, 0, 1]) + RNG.gumbel(size=(N, 3))).argmax(axis=1),
}
THEIRS = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
}
LABELS = np.array(["low", "middle", "top"])


def statsmodels_fit(family, y, intercept=True, rows=slice(None), columns=slice(None), **options):
    x = X[rows][:, columns]
    model = sm.GLM(y[rows], sm.add_constant(x) if intercept else x, THEIRS[family], **options)
    return model.fit(tol=1e-13, use_t=family in ("gaussian", "gamma", "tweedie"))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("family", THEIRS)
def test_the_summary_is_statsmodels(family, intercept, storage):
    y = TARGETS[family]
    model = GeneralizedLinearModel(family, fit_intercept=intercept)
    ours = model.fit(storage(X), y, WEIGHTS, OFFSET).summary()
    theirs = statsmodels_fit(family, y, intercept, var_weights=WEIGHTS, offset=OFFSET)
    for found, expected in [
        (ours.estimates, theirs.params),
        (ours.std_errors, theirs.bse),
        (ours.intervals, theirs.conf_int()),
        (ours.deviance, theirs.deviance),
        (ours.dispersion, theirs.scale),
        (ours.df_residual, theirs.df_resid),
        (model.predict(X, OFFSET), theirs.fittedvalues),
    ]:
        assert_allclose(found, expected, rtol=2e-6, atol=1e-8)
    assert_allclose(ours.p_values, theirs.pvalues, rtol=1e-3, atol=1e-300)
    if intercept:
        assert_allclose(ours.null_deviance, theirs.null_deviance)
        assert_allclose(model.score(X, y, WEIGHTS, OFFSET), 1 - ours.deviance / ours.null_deviance)
    if family in ("binomial", "poisson"):
        assert_allclose([ours.aic, ours.bic], [theirs.aic, theirs.bic_llf])


def test_aic_counts_an_estimated_dispersion_as_r_does():
    y = TARGETS["gamma"]
    model = GeneralizedLinearModel("gamma").fit(X, y)
    dispersion = model.summary().deviance / N
    likelihood = stats.gamma.logpdf(y, 1 / dispersion, scale=model.predict(X) * dispersion).sum()
    assert_allclose(model.summary().aic, 2 * 6 - 2 * likelihood)
    ours, ols = (
        m.fit(X, y, WEIGHTS) for m in (GeneralizedLinearModel(), shrinkage.LinearRegression())
    )
    assert_allclose(ours.summary().aic, ols.summary().aic)
    assert_allclose(ours.summary("hc3").std_errors, ols.summary("hc3").std_errors)


def test_shares_of_trials_are_binomial_counts():
    wins = np.random.default_rng(1).binomial(WEIGHTS.astype(int), 1 / (1 + np.exp(-ETA)))
    ours = GeneralizedLinearModel("binomial").fit(X, wins / WEIGHTS, WEIGHTS).summary()
    theirs = statsmodels_fit("binomial", np.column_stack([wins, WEIGHTS - wins]))
    assert_allclose([*ours.std_errors, ours.aic], [*theirs.bse, theirs.aic], rtol=1e-6)
    assert_allclose(ours.ratios, np.exp(theirs.params), rtol=1e-6)


def test_several_classes_are_measured_against_the_first():
    y = TARGETS["multinomial"]
    model = GeneralizedLinearModel("multinomial").fit(X, LABELS[y])
    ours, theirs = model.summary(), sm.MNLogit(y, sm.add_constant(X)).fit(disp=False, tol=1e-12)
    assert_allclose(ours.estimates, theirs.params.ravel(), rtol=1e-6)
    assert_allclose(ours.std_errors, theirs.bse.ravel(), rtol=1e-6)
    assert_allclose(ours.aic, theirs.aic)
    assert_allclose(model.predict_proba(X), theirs.predict(), rtol=1e-6)
    assert ours.names[3] == "x0 [top vs low]"
    assert list(model.predict(X)) == list(LABELS[theirs.predict().argmax(axis=1)])


def hc3(fit):
    x, weights = fit.model.exog, fit.model.weights
    bread = np.linalg.inv(x.T * weights @ x)
    leverage = np.einsum("ij,jk,ik->i", x, bread, x) * weights
    moves = x @ bread * (fit.resid_response / (1 - leverage))[:, None]
    return np.linalg.norm(moves, axis=0)


def test_overdispersed_counts_are_noticed_and_hc3_allows_for_them():
    y = 5 * TARGETS["poisson"]
    model = GeneralizedLinearModel("poisson").fit(X, y)
    assert "too small" in str(model.summary())
    assert "too small" not in str(clone(model).fit(X, y // 5).summary())
    assert_allclose(model.summary("hc3").std_errors, hc3(statsmodels_fit("poisson", y)), rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_aliased_column_is_named_and_a_pickle_keeps_the_summary(family):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(e=X[:, 0] + X[:, 1])
    model = pickle.loads(pickle.dumps(GeneralizedLinearModel(family).fit(frame, TARGETS[family])))
    assert model.summary().aliased == ("e",)
    expected = statsmodels_fit(family, TARGETS[family])
    assert_allclose(model.summary().estimates, [*expected.params, np.nan], rtol=1e-6)
    assert_allclose(model.summary().std_errors, [*expected.bse, np.nan], rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", "multinomial"])
def test_copies_of_a_column_share_its_coefficient(family):
    once = GeneralizedLinearModel(family).fit(X, TARGETS[family])
    twice = clone(once).fit(np.hstack([X, X + 1]), TARGETS[family])
    assert_allclose(twice.coef_, np.tile(once.coef_ / 2, 2), rtol=1e-6)
    assert_allclose(twice.solution_.predict(np.hstack([X, X + 1])), once.solution_.predict(X), 1e-6)


def test_predict_answers_in_the_targets_own_terms():
    y = TARGETS["binomial"]
    chance = GeneralizedLinearModel("binomial").fit(X, y).predict(X)
    for labels in np.array([False, True]), np.array(["no", "yes"]), np.array([-1, 1]):
        model = GeneralizedLinearModel("binomial").fit(X, labels[y])
        assert_allclose(model.predict_proba(X), np.column_stack([1 - chance, chance]))
        assert list(model.predict(X)) == list(labels[(chance > 0.5) * 1])
        assert_allclose(model.score(X, labels[y]), metrics.d2_log_loss_score(y, chance))
    assert cross_val_score(model, X, y, scoring="roc_auc").min() > 0.6


def one_minus_auc(y, chances, sample_weight):
    chances = chances[:, 1] if chances.shape[1] == 2 else chances
    if chances.ndim == 1:
        return 1 - metrics.roc_auc_score(y, chances, sample_weight=sample_weight)
    by_class = [
        metrics.roc_auc_score(y == k, own, sample_weight=sample_weight)
        for k, own in enumerate(chances.T)
    ]
    return 1 - np.mean(by_class)


ERRORS = {
    "deviance": lambda y, p, **w: 2 * metrics.log_loss(y, p, **w),
    "auc": one_minus_auc,
    "misclassification": lambda y, p, **w: 1 - metrics.accuracy_score(y, p.argmax(axis=1), **w),
}


@pytest.mark.parametrize("scoring", ERRORS)
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_classes_are_tuned_on_stratified_folds(family, scoring):
    y, alphas = TARGETS[family], [1.0, 0.05, 0.002]
    tuned = GeneralizedLinearModelCV(family, alphas=alphas, cv=3, scoring=scoring, standardize=True)
    tuned.fit(X, y, WEIGHTS)
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        for step, alpha in enumerate(alphas):
            model = GeneralizedLinearModel(family, alpha, standardize=True)
            chances = model.fit(X[train], y[train], WEIGHTS[train]).predict_proba(X[test])
            expected = ERRORS[scoring](y[test], chances, sample_weight=WEIGHTS[test])
            assert tuned.mse_path_[step, fold] == pytest.approx(expected, rel=1e-4)
    assert tuned.alpha_ == alphas[tuned.curve_.mean.argmin()]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_absolute_error_with_an_offset(family):
    y, splits = TARGETS[family], list(KFold(3).split(X))
    tuned = GeneralizedLinearModelCV(family, alphas=[0.05], cv=3, scoring="absolute_error")
    for found, (train, test) in zip(
        tuned.fit(X, y, offset=OFFSET).mse_path_[0], splits, strict=True
    ):
        model = GeneralizedLinearModel(family, 0.05).fit(X[train], y[train], offset=OFFSET[train])
        assert_allclose(found, np.abs(y[test] - model.predict(X[test], OFFSET[test])).mean(), 1e-4)


SELECTORS = {
    "lasso": lambda family: GeneralizedLinearModel(family, 0.08, standardize=True),
    "group": lambda family: shrinkage.GroupLasso(0.08, family=family, standardize=True),
    "tuned group": lambda family: shrinkage.GroupLassoCV(family=family, **TUNING),
    "adaptive": lambda family: shrinkage.AdaptiveLassoCV(family=family, **TUNING),
    "relaxed": lambda family: shrinkage.RelaxedLassoCV(family=family, **TUNING),
    "stepwise": lambda family: shrinkage.StepwiseRegression("backward", "bic", family=family),
}
TUNING = {"alphas": 8, "eps": 0.02, "cv": 3, "rule": "1se", "standardize": True}


@pytest.mark.parametrize("family", ["binomial", "multinomial", "gamma"])
@pytest.mark.parametrize("name", SELECTORS)
def test_each_selector_takes_a_family(name, family):
    model = SELECTORS[name](family).fit(X, TARGETS[family])
    used = np.atleast_2d(model.coef_).any(axis=0)
    assert model.solution_.family.name == family
    assert used[0]
    assert not used[[1, 3]].any()
    deviance = model.solution_.deviance[0] / model.solution_.null_deviance
    assert_allclose(model.score(X, TARGETS[family]), 1 - deviance, rtol=1e-6)


def test_a_selections_summary_speaks_of_the_deviance_and_the_classes():
    model = SELECTORS["stepwise"]("multinomial").fit(X, LABELS[TARGETS["multinomial"]])
    lines = str(model.summary()).splitlines()
    assert lines[2].split() == list(LABELS)
    assert_allclose([*map(float, lines[4].split()[1:])], model.coef_[:, 0], rtol=1e-4)
    assert f"Training deviance {model.solution_.deviance[0]:.6g}" in str(model.summary())


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (
            GeneralizedLinearModel("multinomial", 0.1, standardize=True),
            LABELS[TARGETS["multinomial"]],
        ),
        (
            shrinkage.LogisticRegression(C=0.06, l1_ratio=1, standardize=True),
            TARGETS["binomial"] > 0,
        ),
    ],
)
def test_stability_and_split_inference_of_classes(estimator, y):
    stability = shrinkage.selection_stability(estimator, X, y, subsamples=6)
    assert stability.frequencies[0] == 1
    assert stability.frequencies[3] < 0.5
    result = shrinkage.split_inference(estimator, X, y)
    width = len(np.unique(y)) - 1
    assert np.isnan(result.adjusted_p_values[:width]).all()
    assert result.adjusted_p_values[2 * width - 1] < 0.01
    testing = np.random.default_rng(0).permutation(N) < N // 2
    x = sm.add_constant(X[testing][:, result.columns])
    expected = sm.MNLogit(np.unique(y, return_inverse=True)[1][testing], x).fit(
        disp=False, cov_type="HC0"
    )
    assert_allclose(result.estimates, expected.params.ravel(), rtol=1e-5)
    assert_allclose(result.std_errors, 1.04 * expected.bse.ravel(), rtol=0.05)


def test_split_inference_of_counts_keeps_the_offset():
    y, testing = TARGETS["poisson"], np.random.default_rng(0).permutation(N) < N // 2
    result = shrinkage.split_inference(SELECTORS["lasso"]("poisson"), X, y, offset=OFFSET)
    fit = statsmodels_fit("poisson", y, True, testing, result.columns, offset=OFFSET[testing])
    assert_allclose(result.estimates, fit.params, rtol=1e-6)
    assert_allclose(result.std_errors, hc3(fit), rtol=1e-6)


RARE = np.append(TARGETS["binomial"][1:], 2)


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (GeneralizedLinearModel("binomial"), np.ones(N), {}, "only one class"),
        (GeneralizedLinearModelCV("binomial"), np.ones(N), {}, "only one class"),
        (shrinkage.LogisticRegression(), ["a"] * N, {}, "only one class"),
        (GeneralizedLinearModel("binomial"), RARE, {}, "multinomial"),
        (GeneralizedLinearModelCV("multinomial"), RARE, {}, "class that y has in row 299"),
        (GeneralizedLinearModelCV("poisson"), RARE - 1, {}, "not negative"),
        (shrinkage.GammaRegressor(), RARE, {}, "positive amounts"),
        (shrinkage.PoissonRegressor(), RARE, {"offset": np.full(N, -np.inf)}, "exposure is zero"),
        (GeneralizedLinearModelCV("poisson", scoring="auc"), RARE, {}, "needs classes"),
        (GeneralizedLinearModel("binomial"), X[:, 0] > 0, {}, "column 0"),
        (GeneralizedLinearModel("logit"), RARE, {}, "family is 'logit'"),
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_bad_targets_are_explained(estimator, y, options, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(X, y, **options)


def test_a_penalised_fit_has_no_standard_errors():
    model = shrinkage.PoissonRegressor().fit(X, RARE)
    assert list(model.summary().to_frame()) == ["name", "estimate"]
    with pytest.raises(InputError, match="split_inference"):
        model.summary(errors="hc3")


@pytest.mark.parametrize(("family", "y"), [("gaussian", [0, 1, 2, 3]), ("gamma", [1, 1, 1, 1])])
def test_the_summary_of_a_perfect_fit_prints(family, y):
    summary = GeneralizedLinearModel(family).fit([[0], [1], [2], [3]], y).summary()
    assert summary.dispersion == pytest.approx(0)
    assert "Dispersion" in str(summary)
    assert "too small" not in str(summary)


def test_a_selection_among_classes_has_a_frame():
    model = shrinkage.StepwiseRegression(family="multinomial")
    frame = model.fit(X, LABELS[TARGETS["multinomial"]]).summary().to_frame()
    estimates = frame.set_index("name")["estimate"]
    assert len(estimates) == 3 * (1 + model.size_)
    assert estimates["x2 [top]"] == model.coef_[2, 2]
    assert estimates["intercept [middle]"] == model.intercept_[1]


@pytest.mark.parametrize("seed", range(3))
def test_backward_selection_drops_two_useless_columns_that_cancel(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3))
    X[:, 2] = X[:, 1] + 1e-4 * X[:, 2]
    y = rng.poisson(np.exp(1 + X[:, 0] / 2))
    model = StepwiseRegression("backward", criterion="bic", family="poisson").fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0]
