"""Bridge regression, against a convex solver and its optimality conditions."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from shrinkage import BridgeRegression, InputError, Lasso, LinearRegression, Ridge
from tests.solvers.problems import HARD, convex_solution, gradient, hard, simulated


@pytest.mark.parametrize("q", [1.125, 1.5, 3, 8, np.inf])
@pytest.mark.parametrize("n", [50, 10])
def test_against_a_convex_solver(q, n, route):
    X, y = simulated(n, 14)
    weights = np.random.default_rng(0).uniform(0.2, 3, n)

    def penalty(b):
        return 0.2 * (cp.max(cp.abs(b)) if q == np.inf else cp.sum(cp.abs(b) ** q) / q)

    model = BridgeRegression(q, 0.2, standardize=n == 50).fit(X, y, weights)
    assert_allclose(model.coef_, convex_solution(X, y, penalty, weights, n == 50), atol=2e-4)
    assert_allclose(model.solution_.rss, weights @ (y - model.predict(X)) ** 2)


def test_it_joins_the_lasso_and_ridge(route):
    X, y = simulated(50, 14)
    for q, twin in [(1, Lasso(0.1)), (2, Ridge(5.0))]:
        expected = twin.fit(X, y).coef_
        assert_allclose(BridgeRegression(q, 0.1).fit(X, y).coef_, expected, atol=1e-12)
        near = BridgeRegression(q + 1e-6, 0.1).fit(X, y)
        assert_allclose(near.coef_, expected, atol=1e-5)
        assert_allclose(near.solution_.df, twin.solution_.df, rtol=1e-4)
    assert_allclose(BridgeRegression(3, 0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_)


def optimality_error(X, y, model):
    (pull, units), b, q = gradient(X, y, model.coef_), model.coef_, model.q
    if q < np.inf:
        # Near q = 1, coefficients with a weak pull underflow.
        error = np.where(b != 0, pull[0] - model.alpha * np.sign(b) * np.abs(b) ** (q - 1), 0)
        return np.abs(error / units).max()
    tied = np.abs(b) >= np.abs(b).max() * (1 - 1e-10)
    inward = np.where(tied, np.maximum(-pull[0] * np.sign(b), 0), np.abs(pull[0]))
    surplus = np.abs(pull[0, tied]).sum() - model.alpha
    return max((inward / units).max(), (abs(surplus) if b.any() else surplus) / units[tied].sum())


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("q", [1.1, 4, np.inf])
@pytest.mark.parametrize("alpha", [0.1, 1e-5])
def test_hard_inputs(name, q, alpha, route):
    X, y = hard(name)
    model = BridgeRegression(q, alpha).fit(X, y)
    assert model.solution_.gaps[0] <= 1e-9
    assert optimality_error(X, y, model) <= 1e-8


@given(st.integers(2, 30), st.integers(1, 40), st.floats(-2, 3), st.floats(-5, 3), st.floats(-6, 6))
def test_any_power_is_optimal(n, p, log_excess, log_alpha, log_unit):
    X, y = simulated(n, p, seed=n + p)
    y *= 10**log_unit
    model = BridgeRegression(1 + 10**log_excess, 10**log_alpha).fit(X, y)
    assert model.solution_.gaps[0] <= 1e-9
    assert optimality_error(X, y, model) <= 1e-7


@pytest.mark.parametrize("q", [1.3, 5, np.inf])
def test_degrees_of_freedom_are_the_divergence(q):
    X, y = simulated(12, 6)
    model = BridgeRegression(q, 0.3)
    moves = [model.fit(X, y + d).predict(X) for d in np.vstack([np.eye(12), -np.eye(12)]) * 1e-4]
    divergence = (np.trace(moves[:12]) - np.trace(moves[12:])) / 2e-4
    assert_allclose(model.fit(X, y).solution_.df + 1, divergence, rtol=1e-5)


@pytest.mark.parametrize("q", [0.5, -1, np.nan, "2", None])
def test_a_bad_q_is_named(q):
    with pytest.raises(InputError, match=f"q is {q!r}"):
        BridgeRegression(q).fit(*simulated(10, 3))


@pytest.mark.parametrize("q", [12, 20, 50])
@pytest.mark.parametrize("seed", [1, 2])
def test_high_powers_on_wide_data(q, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 400))
    y = X[:, :3].sum(axis=1) + rng.normal(size=30)
    assert optimality_error(X, y, BridgeRegression(q).fit(X, y)) <= 1e-8
