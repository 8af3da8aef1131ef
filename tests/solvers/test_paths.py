"""What any path offers: a budget, its complexity, and a choice by criterion."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from shrinkage import (
    ElasticNet,
    GroupLasso,
    GroupLassoCV,
    InputError,
    Lasso,
    LassoLarsIC,
    LinearRegression,
    MultiTaskLassoCV,
    RelaxedLassoCV,
    Ridge,
    ShrinkageWarning,
    best_subsets,
    choose_by,
    fit_path,
    within_budget,
)
from shrinkage.errors import MissingRowsError
from tests.shared import reference, shared_file
from tests.solvers.problems import hard, simulated


def test_the_published_prostate_lasso():
    answers, X, y = reference("published_esl_prostate")
    names = np.genfromtxt(shared_file("data/prostate.csv"), delimiter=",", names=True)
    everyone = np.column_stack([names[name] for name in answers["columns"]])
    Z = (X - everyone.mean(axis=0)) / everyone.std(axis=0, ddof=1)
    fit = within_budget(fit_path(Z, y, standardize=True), fraction=0.375)
    ours, expected = [fit.intercepts[0], *fit.coefs[0]], answers["table_3_3"]["lasso"]["coef"]
    assert_allclose(ours, expected["computed"], atol=1e-9)
    assert np.round(ours, 3).tolist() == expected["published"]


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("n", [40, 10])
def test_budget_against_a_convex_solver(power, n, route):
    X, y = simulated(n, 15)
    factors = np.arange(15) % 3
    model = (Lasso if power == 1 else Ridge)(penalty_factor=factors).fit(X, y)
    fit = within_budget(model.solution_, 0.3)
    b, intercept = cp.Variable(15), cp.Variable()
    limit = cp.norm(cp.multiply(factors ** (1 / power), b), power) <= 0.3
    cp.Problem(cp.Minimize(cp.sum_squares(y - X @ b - intercept)), [limit]).solve("CLARABEL")
    assert_allclose(fit.coefs[0], b.value, atol=1e-4)
    assert_allclose(factors @ np.abs(fit.coefs[0]) ** power, 0.3**power, rtol=1e-12)
    assert_allclose(model.set_params(alpha=fit.alphas[0]).fit(X, y).coef_, fit.coefs[0], atol=1e-10)


@given(st.floats(1e-6, 1), st.sampled_from([0.0, 1.0]), st.sampled_from([1e-6, 1, 1e9]))
def test_a_fraction_of_the_least_squares_norm(fraction, l1_ratio, unit):
    X, y = simulated(30, 6)
    fit = within_budget(fit_path(X, y * unit, l1_ratio, 3), fraction=fraction)
    whole = LinearRegression().fit(X, y * unit).coef_
    norms = np.linalg.norm([fit.coefs[0], whole], 2 - l1_ratio, axis=1)
    assert_allclose(norms[0], fraction * norms[1], rtol=1e-8)


@pytest.mark.parametrize("name", ["wide", "dummies"])
def test_tied_fits_count_the_least_norm(name, route):
    X, y = hard(name)
    path, b, intercept = fit_path(X, y, alphas=3), cp.Variable(X.shape[1]), cp.Variable()
    fitted = LinearRegression().fit(X, y).predict(X)
    least = cp.Problem(cp.Minimize(cp.norm1(b)), [X @ b + intercept == fitted]).solve("CLARABEL")
    assert_allclose(within_budget(path, fraction=0.99).l1_norms, 0.99 * least, rtol=1e-6)
    end = within_budget(path, 1.001 * least)
    assert end.alphas[0] == 0
    assert_allclose(end.l1_norms, least, rtol=1e-6)
    assert_allclose(end.predict(X)[:, 0], fitted, atol=1e-8)


def test_a_ridge_budget_on_wide_columns_of_every_scale(route):
    X, y = simulated(20, 60)
    X *= np.logspace(-6, 6, 60)
    for path in (Ridge().fit(X, y).solution_, fit_path(X, y, 0.0, 3)):
        whole = path.at(0.0).l2_norms
        for fraction in (1e-6, 0.5, 0.999):
            fit = within_budget(path, fraction=fraction)
            assert_allclose(fit.l2_norms, fraction * whole, rtol=1e-8)


def test_a_budget_needs_the_training_data():
    with pytest.raises(MissingRowsError, match=r"within_budget\(\) needs"):
        within_budget(fit_path(*simulated(30, 6)).detached(), 1.0)


def test_no_budget_gives_the_first_alpha():
    path = fit_path(*simulated(30, 6))
    fit = within_budget(path, 0)
    assert fit.n_nonzero[0] == 0
    assert_allclose(fit.alphas, path.alphas[0])


@pytest.mark.parametrize(
    ("model", "budget", "message"),
    [
        (Lasso(), {"t": -1}, "t is -1"),
        (Lasso(), {"t": np.nan}, "t is nan"),
        (Lasso(), {"fraction": 1.5}, "fraction is 1.5"),
        (Lasso(), {}, "exactly one"),
        (Lasso(bounds=(1, 2)), {"t": 0.5}, "t is 0.5, but no alpha"),
        (Ridge(), {"t": 0}, "t is 0"),
        (ElasticNet(), {"t": 1}, "not a lasso or ridge"),
        (GroupLasso(groups=2), {"t": 1}, "not a lasso or ridge"),
    ],
)
def test_a_bad_budget_is_named(model, budget, message):
    with pytest.raises(InputError, match=message):
        within_budget(model.fit(*simulated(30, 6)).solution_, **budget)


def test_selection_and_shrinkage_rank_models_differently():
    X, _ = simulated(30, 2)
    one, two = (Lasso(1e-9).fit(X, X @ b).solution_ for b in ([10, 0], [3, 5]))
    assert (one.n_nonzero[0], two.n_nonzero[0]) == (one.df[0], two.df[0]) == (1, 2)
    assert_allclose([one.l1_norms[0], two.l1_norms[0]], [10, 8])
    assert_allclose([one.l2_norms[0], two.l2_norms[0]], [10, np.sqrt(34)])


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("model", [RelaxedLassoCV(), GroupLassoCV(groups=2), MultiTaskLassoCV()])
def test_choosing_by_a_criterion(criterion, model):
    X, y = simulated(80, 10, targets=2 if isinstance(model, MultiTaskLassoCV) else None)
    path = model.set_params(alphas=20).fit(X, y).path_
    rss = ((y[:, None] - path.predict(X)) ** 2).sum(axis=0).reshape(len(path), -1)
    scores = 80 * np.log(rss).mean(axis=1) + {"aic": 2, "bic": np.log(80)}[criterion] * path.df
    assert_allclose(choose_by(path, criterion).coefs[0], path.coefs[scores.argmin()], atol=1e-9)


def test_criteria_stay_away_from_saturation():
    X, _ = simulated(40, 200, 0.0)
    path = fit_path(X, np.random.default_rng(3).normal(size=40), eps=1e-4)
    assert choose_by(path).n_nonzero[0] <= 1
    with pytest.warns(ShrinkageWarning, match="cannot tell signal from noise"):
        assert choose_by(path, "bic").n_nonzero[0] <= 3
    with pytest.raises(InputError, match="criterion is 'r2'"):
        choose_by(path, "r2")


@pytest.mark.parametrize("options", [{}, {"force": [0, 5]}, {"fit_intercept": False}])
def test_a_path_of_subsets_has_one_extended_bic(options):
    for seed in range(30):
        X, y = simulated(24, 17, seed=seed)
        y += X @ np.random.default_rng(seed).normal(size=17) * (seed % 3)
        path = best_subsets(X, y, budget=1e6, **options)
        assert choose_by(path, "ebic").df[0] == path.df[path.criteria["ebic"].argmin()]


def test_the_lassos_knots_have_the_same_extended_bic():
    for seed in range(10):
        X, y = simulated(40, 36, 0.0, seed)
        y = 0.01 * y + X[:, : 3 * seed].sum(axis=1)
        model = LassoLarsIC("ebic").fit(X, y)
        assert choose_by(model.path_, "ebic").alphas[0] == model.alpha_
        assert np.count_nonzero(model.coef_) >= 3 * seed


@pytest.mark.parametrize("shape", [(10, 10), (20, 19), (30, 31), (30, 300)])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_the_extended_bic_finds_nothing_in_noise(shape, l1_ratio):
    rng = np.random.default_rng(0)
    paths = (
        fit_path(rng.normal(size=shape), rng.normal(size=shape[0]), l1_ratio, 40, eps=1e-9)
        for _ in range(10)
    )
    assert max(choose_by(path).df[0] for path in paths) < shape[0] / 2


@pytest.mark.parametrize("options", [{"positive": True}, {"bounds": (-0.1, 0.4)}])
def test_a_budget_on_bounded_ridge(options, route):
    X, y = simulated(40, 8)
    model, b, intercept = Ridge(**options).fit(X, y), cp.Variable(8), cp.Variable()
    fit, (low, high) = within_budget(model.solution_, 0.6), options.get("bounds", (0, 9))
    limits = [cp.norm(b) <= 0.6, b >= low, b <= high]
    cp.Problem(cp.Minimize(cp.sum_squares(y - X @ b - intercept)), limits).solve("CLARABEL")
    assert_allclose(fit.coefs[0], b.value, atol=1e-4)
    assert_allclose(model.set_params(alpha=fit.alphas[0]).fit(X, y).coef_, fit.coefs[0], atol=1e-10)
