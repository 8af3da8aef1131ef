"""Every family, penalty, storage and model of the loss, judged by the optimality conditions."""

import numpy as np
import pytest
from scipy import sparse, special

from shrinkage import fit_path
from shrinkage.choose import using
from shrinkage.solvers.glm import models, newton
from tests.solvers.glm.problems import FAMILIES, gradients, problem, violation


def check(X, y, family, alphas=12, eps=1e-2, limit=2e-8, **options):
    path = fit_path(X, y, alphas=alphas, eps=eps, family=family, **options)
    assert violation(path, X, y, **options) < limit
    return path


@pytest.fixture
def used(monkeypatch):
    """The names of the models that the loop makes."""
    names = set()

    def recording(*arguments):
        model = models.model_for(*arguments)
        names.add(type(model).__name__)
        return model

    monkeypatch.setattr(newton, "model_for", recording)
    return names


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4, 0.0])
@pytest.mark.parametrize("density", [1.0, 0.3])
def test_penalties(route, family, l1_ratio, density):
    path = check(*problem(family, density=density), family, l1_ratio=l1_ratio, standardize=True)
    assert path.gaps.max() <= 1e-9
    assert path.n_nonzero[0] == (0 if l1_ratio else 8)
    assert path.n_nonzero[1] > 0


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_random_options(route, family, seed):
    rng = np.random.default_rng(seed)
    X, y = problem(family, seed=seed, density=[1.0, 0.5][seed % 2])
    options = {
        "l1_ratio": [1.0, 0.5, 0.0][seed % 3],
        "standardize": seed < 3,
        "fit_intercept": seed != 4,
        "sample_weight": rng.exponential(size=len(y)) * (rng.random(len(y)) < 0.9),
        "penalty_factor": rng.permutation([0, 0, np.inf, 0.3, 1, 1, 2, 5]),
    }
    if family != "multinomial":
        options["offset"] = rng.normal(size=len(y)) / 2
    if seed > 1:
        lower = rng.choice([-np.inf, 0, -0.05, 0.02], 8)
        lower[np.isinf(options["penalty_factor"])] = 0.0
        options["bounds"] = lower, rng.choice([np.inf, 0.05], 8)
    check(X, y, family, **options)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3, 0.0])
def test_wide(family, l1_ratio):
    factors = np.r_[0.0, np.ones(399)]
    check(*problem(family, 60, 400), family, 20, l1_ratio=l1_ratio, penalty_factor=factors)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson"])
@pytest.mark.parametrize(("l1_ratio", "model"), [(0.7, "DescentModel"), (0.0, "SecantModel")])
def test_models_without_a_hessian(used, family, l1_ratio, model):
    X, y = problem(family, 300, 400, density=0.05)
    with using(exact_columns=0):
        check(X, y, family, eps=0.1, l1_ratio=l1_ratio, standardize=True)
    assert used == {model}


@pytest.mark.parametrize("family", FAMILIES)
def test_dask(family):
    da = pytest.importorskip("dask.array")
    X, y = problem(family)
    options = {"family": family, "alphas": 4, "eps": 0.1, "standardize": True}
    if family != "multinomial":
        options["offset"] = np.linspace(0, 1, len(y))
    found = fit_path(da.from_array(X, (60, 5)), da.from_array(y, 100), **options)
    np.testing.assert_allclose(found.coefs, fit_path(X, y, **options).coefs, atol=1e-7)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_the_gap_bounds_the_excess_and_a_textbook_gap_agrees(tol):
    X, y = problem("binomial", 100, 30)
    rough, exact = (
        fit_path(X, y, alphas=10, eps=0.01, family="binomial", tol=t) for t in (tol, None)
    )

    def objective(path):
        return path.deviance / 200 + path.alphas * np.abs(path.coefs).sum(axis=1)

    null = exact.null_deviance / 200
    assert 1e-9 < rough.gaps.max() <= tol
    assert ((objective(rough) - objective(exact)) / null <= rough.gaps + 1e-15).all()
    for step, (_, pull, _, _) in enumerate(gradients(exact, X, y)):
        r = y - exact.predict(X)[:, step]
        dual = y - r * min(1, exact.alphas[step] / np.abs(pull).max())
        entropy = np.mean(special.entr(dual) + special.entr(1 - dual))
        assert abs(objective(exact)[step] - entropy) < 1e-8 * null


@pytest.mark.parametrize("family", FAMILIES)
def test_awkward_columns(route, family):
    X, y = problem(family)
    plain = fit_path(X, y, alphas=8, eps=0.01, family=family, standardize=True)
    odd = np.column_stack([X * np.logspace(-6, 6, 8), np.full(len(y), 3.0), X[:, 0]])
    odd[:, 4] += 1e8
    for matrix in odd, sparse.csc_array(odd):
        path = fit_path(matrix, y, alphas=plain.alphas, family=family, standardize=True)
        np.testing.assert_allclose(path.predict(odd), plain.predict(X), 1e-6)


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_units_of_the_target_do_not_matter(family, scale):
    X, y = problem(family)
    plain, scaled = (fit_path(X, y * s, alphas=8, family=family) for s in (1, scale))
    np.testing.assert_allclose(scaled.coefs, plain.coefs, atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_outliers_and_a_cold_start(family):
    X, y = problem(family, strength=3)
    X[:3] *= 200
    y[5] *= 1 if "nomial" in family else 1e4
    largest = fit_path(X, y, alphas=1, family=family).alphas[0]
    check(X, y, family, [1e-6 * largest], limit=1e-6)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize("density", [1.0, 0.5])
def test_one_class_can_have_nearly_all_the_weight(family, density):
    X, y = problem(family, density=density)
    for heavy in 0, 1:
        weights = np.where(y == heavy, 1e3, 1e-4)
        check(X, y, family, [1e-6, 1e-10], l1_ratio=0.0, sample_weight=weights, limit=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("density", [1.0, 0.3])
@pytest.mark.parametrize("compiled", [True, False])
def test_columns_that_are_read_again_for_each_pass(family, density, compiled):
    X, y = problem(family, 400, density=density)
    weights = 1.0 * (np.arange(400) % 5)
    for few in 0, 256:
        with using(
            held_values=0, unscreened_variables=few, spare_variables=1, compiled_passes=compiled
        ):
            check(X, y, family, sample_weight=weights)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_wrong_guesses_are_caught_on_the_sketch(family):
    with using(spare_variables=0, sketch_values=0, sketch_alphas=0):
        check(*problem(family, 60, 400), family, 20, standardize=True)


@pytest.mark.parametrize("power", [-1, 0, 2.5, 3])
def test_powers_whose_loss_is_not_convex_reach_a_stationary_point(power):
    X, y = problem("gamma", 260, 20, strength=2)
    y[::40] *= 8
    path = fit_path(X, y, alphas=20, standardize=True, family="tweedie", power=power)
    mean = path.predict(X)[:, -1]
    pull = ((y - mean) * mean ** (1 - power)) @ X / X.std(axis=0) / len(y) / path.alphas[-1]
    used = path.coefs[-1] != 0
    np.testing.assert_allclose(pull[used], np.sign(path.coefs[-1, used]), 1e-4)
    assert path.iterations.max() < 200


def test_a_penalty_that_is_only_rounding_counts_as_none():
    rng = np.random.default_rng(0)
    year = rng.uniform(1990, 2020, 300)
    X, y = year[:, None] ** np.arange(1, 5), rng.poisson(np.exp(np.sin(year / 5) + 3))
    assert fit_path(X, y, 0, [1e-4 / 300], family="poisson").gaps[0] <= 1e-9


def test_a_slight_ridge_on_wide_sparse_counts_takes_few_rounds(used):
    rng = np.random.default_rng(0)
    shares = (np.arange(6000) + 20.0) ** -0.8
    where = rng.integers(0, 1200, 40_000), rng.choice(6000, 40_000, p=shares / shares.sum())
    X = sparse.csc_array((rng.exponential(size=40_000), where), shape=(1200, 6000))
    y = X[:, :100] @ rng.normal(size=100) + rng.logistic(size=1200) > 0
    path = fit_path(X, y, 0, [1e-4 / 1200], family="binomial")
    assert used == {"SecantModel"}
    assert path.iterations[0] < 600


@pytest.mark.parametrize(("family", "seed"), [(name, s) for name in FAMILIES for s in range(4)])
def test_descent_goes_on_past_a_badly_fitted_row(used, family, seed):
    """A rare column's one large value can throw its row far out, where the loss is all but flat."""
    rng, (n, p) = np.random.default_rng(seed), (400, 1500)
    shares = (np.arange(p) + 20.0) ** -0.8
    where = rng.integers(0, n, 12_000), rng.choice(p, 12_000, p=shares / shares.sum())
    X = sparse.csc_array((rng.exponential(size=12_000) ** 2, where), shape=(n, p))
    z = X[:, :20] @ rng.normal(size=20) / 3 + rng.normal(size=n) / 10
    mean = np.exp(z.clip(-4, 6))
    y = {"binomial": z > 1, "multinomial": np.digitize(z, [-0.5, 0.5]), "gamma": rng.gamma(2, mean)}
    y = 1.0 * y.get(family, rng.poisson(mean))
    largest = fit_path(X, y, alphas=1, family=family, standardize=True).alphas[0]
    with using(exact_columns=20):
        path = check(X, y, family, [largest / 100], limit=1e-7, standardize=True)
    assert path.gaps.max() <= 1e-9
    assert "DescentModel" in used


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", "tweedie"])
def test_rounds_in_one_kernel_follow_the_loop(family):
    X, y = problem(family, 300, 20)
    whole = check(X, y, family, l1_ratio=0.7)
    with using(compiled_rounds=False):
        in_parts = check(X, y, family, l1_ratio=0.7)
    np.testing.assert_array_equal(whole.iterations, in_parts.iterations)
    np.testing.assert_allclose(whole.coefs, in_parts.coefs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("p", [150, 600])
def test_a_crawling_ridge_is_solved_again_with_a_factor(used, p):
    rng = np.random.default_rng(0)
    X = sparse.random_array((200, p), density=0.05, rng=rng, format="csc")
    X.data = rng.exponential(size=X.nnz) ** 3
    y = 1.0 * rng.poisson(np.exp((X[:, :20] @ rng.normal(size=20)).clip(-4, 6)))
    options = {"l1_ratio": 0.0, "alphas": [1e-4], "family": "poisson", "max_iter": 200}
    with using(route="lazy", exact_columns=50, factored_side=50, products_a_value=1):
        path = fit_path(X, y, **options)
    assert used == {"SecantModel", "HessianModel"}
    assert violation(path, X, y, 0.0) < 2e-8


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_differ_by_orders_of_magnitude(seed):
    """The coefficients grow to thousands of deviations, and most rows lose all their curvature."""
    rng, y = np.random.default_rng(seed), np.arange(500) % 5
    lows, highs = np.array([[500, 2e5, 2, 4, 2700], [12_000, 3.2e5, 17, 25, 15_000]])[:, y]
    share = rng.random(500)
    size = lows + share * (highs - lows)
    X, alphas = np.column_stack([size / size.std(), share]), np.geomspace(1e-10, 1e-13, 16)
    path = check(X, 1.0 * y, "multinomial", alphas, l1_ratio=0.0, standardize=True)
    assert path.gaps.max() <= 1e-9
