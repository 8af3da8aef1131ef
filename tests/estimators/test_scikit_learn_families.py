"""The logistic, Poisson, Gamma and Tweedie estimators replace scikit-learn's."""

import inspect
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn.model_selection import ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

import shrinkage
from tests.estimators.test_glm import LABELS, TARGETS, WEIGHTS, X

NAMES = [
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
]
TIGHT = {"solver": "newton-cholesky", "tol": 1e-12}
Z = (X - X.mean(axis=0)) / X.std(axis=0)

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@parametrize_with_checks(
    [getattr(shrinkage, name)() for name in NAMES]
    + [shrinkage.GeneralizedLinearModel("poisson", 0.01)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def both(name, y, weights=None, **options):
    return [
        getattr(module, name)(**TIGHT | options).fit(Z, y, sample_weight=weights)
        for module in (shrinkage, linear_model)
    ]


def assert_same(ours, theirs, attributes):
    for attribute in attributes:
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        assert np.shape(found) == np.shape(expected), attribute
        assert_allclose(found, expected, rtol=1e-4, atol=1e-5, err_msg=attribute)


@pytest.mark.parametrize("name", NAMES)
def test_every_argument_is_accepted(name):
    theirs, ours = (
        inspect.signature(getattr(m, name)).parameters for m in (linear_model, shrinkage)
    )
    assert set(theirs) <= set(ours)


@pytest.mark.parametrize("name", NAMES)
def test_its_defaults_give_our_default_fit(name):
    y = TARGETS["binomial" if "Logistic" in name else "gamma"]
    theirs, kind = getattr(linear_model, name)().fit(Z, y), getattr(shrinkage, name)
    ours = kind(**theirs.get_params()).fit(Z, y)
    assert_allclose(ours.coef_, kind().fit(Z, y).coef_)
    assert {key for key in vars(theirs) if key[0] != "_"} <= set(dir(ours))


def test_alpha_is_the_reciprocal_of_c():
    y, options = TARGETS["binomial"], {"scoring": "neg_log_loss", "use_legacy_attributes": False}
    ours = shrinkage.LogisticRegression(alpha=20).fit(Z, y)
    assert_same(ours, linear_model.LogisticRegression(C=0.05, **TIGHT).fit(Z, y), ["coef_"])
    ours = shrinkage.LogisticRegressionCV(alphas=[100, 4, 0], **options).fit(Z, y)
    theirs = linear_model.LogisticRegressionCV(Cs=[0.01, 0.25, np.inf], **options, **TIGHT)
    assert_same(ours, theirs.fit(Z, y), ["coef_", "C_", "Cs_", "scores_"])
    assert ours.alpha_ == 1 / theirs.C_
    for model in ours.set_params(Cs=3), shrinkage.LogisticRegression(alpha=2, C=2):
        with pytest.raises(shrinkage.InputError, match="not both"):
            model.fit(Z, y)


@pytest.mark.parametrize(("name", "power"), [("PoissonRegressor", 1), ("GammaRegressor", 2)])
def test_an_l1_share_is_optimal(name, power):
    y = TARGETS["gamma"]
    model = getattr(shrinkage, name)(alpha=0.2, l1_ratio=0.75).fit(Z, y)
    mean, used = model.predict(Z), model.coef_ != 0
    gradient = Z.T @ ((y - mean) / mean ** (power - 1)) / len(y) - 0.05 * model.coef_
    assert 0 < used.sum() < len(used)
    assert_allclose(gradient[used], 0.15 * np.sign(model.coef_[used]), atol=1e-7)
    assert np.abs(gradient[~used]).max() <= 0.15


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf},
        {"C": 0.02, "class_weight": "balanced"},
        {"class_weight": {"low": 3}, "fit_intercept": False},
        {"C": 0.05, "l1_ratio": 0.5, "solver": "saga", "max_iter": 10_000},
    ],
)
def test_same_logistic_fit(options, family):
    y = LABELS[TARGETS[family]]
    ours, theirs = both("LogisticRegression", y, WEIGHTS, **options)
    assert_same(ours, theirs, ["coef_", "intercept_"])
    for method in "predict_proba", "decision_function":
        assert_allclose(getattr(ours, method)(Z), getattr(theirs, method)(Z), atol=1e-4)
    assert ours.score(Z, y, WEIGHTS) == theirs.score(Z, y, WEIGHTS)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "neg_log_loss", "class_weight": "balanced", "l1_ratios": [0]},
        {"scoring": "neg_log_loss", "refit": False, "fit_intercept": False},
        {"scoring": "neg_log_loss", "use_legacy_attributes": True},
    ],
)
def test_same_logistic_tuning(options, family):
    y = LABELS[TARGETS[family]]
    ours, theirs = both("LogisticRegressionCV", y, WEIGHTS, Cs=[1, 0.001, 0.03], cv=3, **options)
    assert_same(ours, theirs, ["coef_", "intercept_", "C_", "Cs_", "scores_", "coefs_paths_"])
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert_allclose(ours.score(Z, y), theirs.score(Z, y), rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "scoring"),
    [*product(["binomial", "multinomial"], ["accuracy", "neg_log_loss"]), ("binomial", "roc_auc")],
)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_scoring_a_whole_path_equals_calling_the_scorer(storage, scoring, family):
    folds = ShuffleSplit(3, test_size=0.3, random_state=0)
    named, called = (
        shrinkage.LogisticRegressionCV(4, l1_ratios=[0, 1], cv=folds, scoring=own).fit(
            storage(Z), LABELS[TARGETS[family]], WEIGHTS
        )
        for own in (scoring, metrics.get_scorer(scoring))
    )
    assert_same(named, called, ["scores_", "C_", "l1_ratio_"])


def test_a_class_without_weight_leaves_the_others_alone():
    y = TARGETS["multinomial"]
    ours = shrinkage.LogisticRegression(class_weight={2: 0}).fit(Z, y)
    # Two symmetric rows of coefficients pay half the penalty of their difference.
    two = linear_model.LogisticRegression(C=2, **TIGHT).fit(Z[y < 2], y[y < 2])
    expected = np.column_stack([two.predict_proba(Z), np.zeros(len(y))])
    assert_allclose(ours.predict_proba(Z), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_tuning_with_a_class_of_one_row(storage):
    y = np.append(TARGETS["binomial"][:-1], 2)
    ours, theirs = (
        module.LogisticRegressionCV(Cs=[0.01, 1], scoring="neg_brier_score", tol=1e-10)
        for module in (shrinkage, linear_model)
    )
    assert_same(ours.fit(storage(Z), y), theirs.fit(Z, y), ["scores_", "C_", "coef_"])


@pytest.mark.parametrize("power", [-1, 1, 1.5, 2, 3])
def test_the_identity_link_is_stationary(power):
    y = np.random.default_rng(0).gamma(5, (5 + Z[:, 0]) / 5)
    model = shrinkage.TweedieRegressor(power=power, link="identity", alpha=0.01).fit(Z, y)
    mean = Z @ model.coef_ + model.intercept_
    residuals = (y - mean) / mean**power
    assert_allclose(Z.T @ residuals / len(y), 0.01 * model.coef_, atol=2e-4 * residuals.std())
    assert_allclose(model.score(Z, y), metrics.d2_tweedie_score(y, mean, power=power))


@pytest.mark.parametrize(
    ("name", "family", "options"),
    [
        ("PoissonRegressor", "poisson", {}),
        ("GammaRegressor", "gamma", {"fit_intercept": False}),
        ("TweedieRegressor", "gaussian", {}),
        ("TweedieRegressor", "gamma", {"link": "log"}),
        ("TweedieRegressor", "tweedie", {"power": 1.3, "alpha": 0.01}),
        ("TweedieRegressor", "gamma", {"power": 3}),
    ],
)
def test_same_regression(name, family, options):
    y = TARGETS[family]
    ours, theirs = both(name, y, WEIGHTS, **options)
    assert_same(ours, theirs, ["coef_", "intercept_"])
    assert_allclose(ours.score(Z, y, WEIGHTS), theirs.score(Z, y, WEIGHTS), rtol=1e-4)


def test_tuned_logistic_regression_follows_the_one_standard_error_rule():
    y, cs = TARGETS["binomial"], np.array([3, 0.003, 0.3, 0.1, 0.03, 30])
    options = {"scoring": "neg_log_loss", "use_legacy_attributes": False}
    model = shrinkage.LogisticRegressionCV(cs, l1_ratios=[0, 1], **options).fit(X, y)
    same = shrinkage.GeneralizedLinearModel("binomial", model.alpha_ / len(y), model.l1_ratio_)
    same.fit(X, y)
    assert_allclose(model.coef_[0], same.coef_, atol=1e-7)
    scores = model.scores_[:, int(model.l1_ratio_)]
    mean, error = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
    smallest = cs[mean >= mean.max() - error[mean.argmax()]].min()
    assert model.alpha_1se_ == pytest.approx(1 / smallest)
    assert model.alpha_1se_ > model.alpha_
