"""MCP and SCAD, against their optimality conditions, closed forms, limits and invariances."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import shrinkage as s
from benchmarks.workloads import dense
from shrinkage.errors import ConvergenceWarning
from tests.solvers.glm.problems import FAMILIES, problem
from tests.solvers.problems import HARD, hard, simulated

KINDS = pytest.mark.parametrize("kind", [s.MCPRegression, s.SCADRegression])
TUNED = {s.MCPRegression: s.MCPRegressionCV, s.SCADRegression: s.SCADRegressionCV}


def slopes(model, sizes, alphas):
    if isinstance(model, s.MCPRegression):
        return np.maximum(alphas - sizes / model.gamma, 0)
    falling = np.maximum(model.gamma * alphas - sizes, 0) / (model.gamma - 1)
    return np.where(sizes <= alphas, alphas, falling)


def residuals(family, y, eta):
    if family == "multinomial":
        return np.eye(eta.shape[1])[y.astype(int)] - softmax(eta, axis=1)
    if family in ("gaussian", "binomial"):
        return y[:, None] - (eta if family == "gaussian" else expit(eta))
    power = {"poisson": 1, "gamma": 2, "tweedie": 1.5}[family]
    return (y[:, None] - np.exp(eta)) * np.exp(eta * (1 - power))


def assert_stationary(model, path, X, y, weights=None, offset=0.0, limit=1e-8):
    weights = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    spread = np.sqrt(weights @ (X - weights @ X) ** 2)[:, None]
    scales = np.where(spread > 0, spread, 1) if model.standardize else 1.0
    factors = 1.0 if model.penalty_factor is None else model.penalty_factor[:, None]
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        coef = coef.reshape(X.shape[1], -1)
        assert not coef[np.broadcast_to(np.isinf(factors), coef.shape)].any()
        own = alpha * np.minimum(factors, 1e100)
        left = residuals(model.family, y, X @ coef + intercept + np.reshape(offset, (-1, 1)))
        centred = X - weights @ X * model.fit_intercept
        pull = (centred.T * weights) @ left - own * (1 - model.l1_ratio) * coef * scales**2
        slope = slopes(model, np.abs(coef) * scales, own * model.l1_ratio) * scales
        at_zero = (pull if model.positive else np.abs(pull)) - slope
        errors = np.where(coef == 0, at_zero, np.abs(pull - np.sign(coef) * slope))
        assert (errors / np.maximum(spread, 1e-3)).max() < limit * y.std()
        assert not model.fit_intercept or np.abs(weights @ left).max() < 100 * limit * y.std()
        assert not model.positive or coef.min() >= 0
    assert path.gaps.max() <= 1e-9


OPTIONS = {
    "plain": lambda p: {},
    "standardised": lambda p: {"standardize": True, "gamma": 8},
    "ridge": lambda p: {"l1_ratio": 0.6, "fit_intercept": False},
    "positive": lambda p: {"positive": True, "gamma": 1.2},
    "factors": lambda p: {"penalty_factor": np.r_[0, np.inf, np.linspace(0.5, 2, p - 2)]},
}


@KINDS
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("shape", [(60, 24), (20, 48)])
def test_squared_loss_is_stationary(kind, options, store, shape, route):
    (X, y), model = simulated(*shape), kind(**OPTIONS[options](shape[1]))
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    path = model.fit_path(store(X), y, 12, eps=1e-3, sample_weight=weights)
    assert path.n_nonzero[0] == (options == "factors") < path.n_nonzero[-1]
    assert_stationary(model, path, X, y, weights)


@KINDS
@pytest.mark.parametrize("name", HARD)
def test_hard_designs_are_stationary(kind, name, route):
    (X, y), model = hard(name), kind(standardize=True)
    assert_stationary(model, model.fit_path(X, y, 20), X, y, limit=1e-6)


def test_no_path_stalls_at_the_end_of_a_piece():
    """Degenerate steps are rare, so this takes many correlated designs down to saturation."""
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = int(rng.integers(12, 70)), int(rng.integers(10, 120))
        design = rng.choice(["ar1", "equal", "blocks", "duplicates", "binary"])
        X, y = dense(*shape, design, rng.choice([0.5, 0.9]), 4, seed)
        kind = s.SCADRegression if seed % 2 else s.MCPRegression
        model = kind(gamma=rng.choice([1.5, 3, 10]), standardize=seed % 3 == 0)
        assert model.fit_path(X, y, int(rng.choice([5, 60])), 1e-4).gaps.max() <= 1e-9


def test_classes_that_separate_in_part_on_raw_scales():
    X, y = load_wine(return_X_y=True)
    model = s.MCPRegression(family="multinomial")
    assert_stationary(model, model.fit_path(X, y, 30, 1e-4), X, y, limit=1e-7)


@KINDS
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", OPTIONS)
def test_every_family_is_stationary(kind, family, options, route):
    X, y = problem(family)
    model, rng = kind(family=family, **OPTIONS[options](X.shape[1])), np.random.default_rng(0)
    weights, offset = rng.uniform(0.5, 2, len(y)), rng.normal(size=len(y)) / 5
    offset = None if family == "multinomial" else offset
    path = model.fit_path(X, y, 8, eps=0.02, sample_weight=weights, offset=offset)
    assert path.n_nonzero[-1] > path.n_nonzero[0]
    assert_stationary(model, path, X, y, weights, 0.0 if offset is None else offset)


@pytest.mark.parametrize("store", [np.array, sparse.csc_array, lambda x: da.from_array(x, 50)])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_wide_data_in_any_storage(store, family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(100, 300)) * (rng.uniform(size=(100, 300)) < 0.2)
    y = X[:, :4].sum(axis=1) + rng.normal(size=100)
    y = y if family == "gaussian" else 1.0 * (y > 0)
    model = s.SCADRegression(gamma=30, family=family, standardize=True)
    path = model.fit_path(store(X), y, 3, eps=0.4)
    assert path.n_nonzero[-1] > 1
    assert_stationary(model, path, X, y)


@pytest.mark.parametrize("gamma", [2.1, 3.7, 10])
def test_orthogonal_columns_are_thresholded(gamma):
    columns = np.random.default_rng(0).normal(size=(80, 41))
    X = np.linalg.qr(columns - columns.mean(axis=0))[0] * np.sqrt(80)
    z, alpha = np.linspace(-6, 6, 41), 0.5

    def soft(level):
        return np.sign(z) * np.maximum(np.abs(z) - level, 0)

    middle = soft(gamma * alpha / (gamma - 1)) * (gamma - 1) / (gamma - 2)
    shrunk = {
        s.MCPRegression: soft(alpha) / (1 - 1 / gamma),
        s.SCADRegression: np.where(np.abs(z) <= 2 * alpha, soft(alpha), middle),
    }
    for kind, small in shrunk.items():
        expected = np.where(np.abs(z) > gamma * alpha, z, small)
        assert_allclose(kind(alpha, gamma).fit(X, X @ z + 1).coef_, expected, atol=1e-11)


@KINDS
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_the_limits_are_the_lasso_and_no_penalty(kind, family):
    X, y = simulated(60, 12) if family == "gaussian" else problem(family)
    for alpha, gamma in (0.03, 1e12), (0.0, 3):
        expected = s.GeneralizedLinearModel(family, alpha).fit(X, y).coef_
        assert_allclose(kind(alpha, gamma, family=family).fit(X, y).coef_, expected, atol=1e-7)


@KINDS
def test_order_units_and_repeated_rows_do_not_matter(kind):
    (X, y), rng = simulated(30, 60), np.random.default_rng(0)
    order, units, counts = rng.permutation(60), 10 ** rng.uniform(-4, 4, 60), rng.integers(1, 4, 30)
    model = kind(standardize=True)
    path = model.fit_path(X, y, 20, sample_weight=counts)
    other = model.fit_path(
        (X * units)[:, order].repeat(counts, 0), 1e6 * y.repeat(counts), 20, 0.05
    )
    assert_allclose(other.coefs * units[order] / 1e6, path.coefs[:, order], atol=1e-7)


@KINDS
def test_a_tuned_fit_lies_on_its_path_and_its_folds_are_plain_paths(kind):
    (X, y), folds = simulated(40, 80), KFold(3)
    tuned = TUNED[kind](cv=folds, alphas=30, eps=0.02).fit(X, y)
    path = kind().fit_path(X, y, tuned.alphas_)
    assert_allclose(tuned.path_.coefs, path.coefs, atol=1e-10)
    assert_allclose(tuned.coef_, path.coefs[tuned.alphas_ == tuned.alpha_][0], atol=1e-10)
    for errors, (train, test) in zip(tuned.mse_path_.T, folds.split(X), strict=True):
        predicted = kind().fit_path(X[train], y[train], tuned.alphas_).predict(X[test])
        assert_allclose(errors, np.mean((predicted - y[test, None]) ** 2, axis=0))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_other_alphas_force_and_dfmax(family):
    X, y = simulated(60, 12) if family == "gaussian" else problem(family)
    model = s.MCPRegression(0.05, family=family, penalty_factor=np.r_[0, np.ones(X.shape[1] - 1)])
    path = model.fit(X, y).solution_.at([0.01, 0.2, 0.01, 0.05])
    assert path.alphas.tolist() == [0.01, 0.2, 0.01, 0.05]
    assert_stationary(model, path, X, y)
    assert path.df.tolist() == path.n_nonzero.tolist()
    capped = s.MCPRegression(family=family, force=[5]).fit_path(X, y, dfmax=3)
    assert capped.coefs[:, 5].all()
    assert 1 < capped.n_nonzero.max() <= 3


def test_a_column_enters_where_a_jump_pays_before_its_gradient_reaches_alpha():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    y = 1.0 * (rng.uniform(size=4000) < expit(X @ [1.0, 0.5]))
    one, both = (s.GeneralizedLinearModel("binomial").fit(x, y) for x in (X[:, :1], X))
    alpha = 1.1 * X[:, 1] @ (y - one.predict(X[:, :1])) / len(y)
    gain = (one.solution_.deviance - both.solution_.deviance)[0] / (2 * len(y))
    assert gain > 3 * alpha**2 / 2  # The most that MCP charges for a column.
    assert_allclose(s.MCPRegression(alpha, family="binomial").fit(X, y).coef_, both.coef_, 1e-6)


@KINDS
def test_columns_that_only_gain_together_enter(kind, route):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    y = 5 * (X[:, 1] - X[:, 0]) + 3 * X[:, 2] + 0.1 * rng.normal(size=200)
    assert s.Lasso(0.25).fit(X, y).coef_.nonzero()[0].tolist() == [2]
    expected = s.LinearRegression().fit(X[:, :3], y).coef_
    assert_allclose(kind(0.25).fit(X, y).coef_, [*expected, 0], atol=1e-9)


def test_the_minimum_is_seldom_worse_than_that_of_coordinate_descent():
    def objective(coef):
        sizes = np.minimum(np.abs(coef), 3 * alpha)
        return np.mean((y - X @ coef) ** 2) / 2 + np.sum(alpha * sizes - sizes**2 / 6)

    excesses = []
    for seed in range(100):
        X, y = dense(40, 12, "ar1", 0.9, 4, seed)
        X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
        alpha, coef = 0.05 * np.abs(y @ X).max() / 40, np.zeros(12)
        for j in np.tile(np.arange(12), 50):
            z = coef[j] + X[:, j] @ (y - X @ coef) / 40
            coef[j] = np.sign(z) * min(1.5 * max(abs(z) - alpha, 0), abs(z))
        excesses.append(objective(s.MCPRegression(alpha).fit(X, y).coef_) - objective(coef))
    assert np.sum(np.greater(excesses, 1e-12)) <= 3
    assert np.sum(np.less(excesses, -1e-6)) >= 50


def test_a_tuned_fit_of_wide_data_lies_on_its_path():
    X, y = dense(60, 1500, "blocks", 0.9, 8)
    tuned = s.MCPRegressionCV(cv=3, alphas=35, eps=0.05).fit(X, y)
    assert_allclose(tuned.coef_, tuned.path_.coefs[tuned.alphas_ == tuned.alpha_][0], atol=1e-10)


def test_separation_is_announced():
    X = np.random.default_rng(0).normal(size=(60, 3))
    with pytest.warns(ConvergenceWarning, match="Separation.*column 1"):
        model = s.MCPRegression(0.1, family="binomial").fit(X, X[:, 1] > 0)
    assert (model.predict(X) == (X[:, 1] > 0)).all()
    assert len(model.fit_path(X, X[:, 1] > 0)) < 100
    assert model.set_params(l1_ratio=0.9).fit(X, X[:, 1] > 0).coef_[1] < 10


def test_an_unfinished_fit_says_how_far_it_is_from_stationary():
    with pytest.warns(ConvergenceWarning):
        model = s.MCPRegression(0.01, family="poisson", max_iter=1).fit(*problem("poisson"))
    assert model.stationarity_ > 1e-6


@pytest.mark.parametrize(
    "model", [s.MCPRegression(gamma=0), s.SCADRegressionCV(gamma=1), s.SCADRegression(l1_ratio=0)]
)
def test_bad_arguments(model):
    with pytest.raises(s.InputError, match=r"gamma|l1_ratio"):
        model.fit(*simulated(20, 4))


@parametrize_with_checks([s.MCPRegression(), s.SCADRegressionCV(alphas=10)])
def test_estimator_checks(estimator, check):
    check(estimator)
