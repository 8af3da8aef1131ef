"""The group and multi-task lasso, against a convex solver and their optimality conditions."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import KFold

from shrinkage import (
    ConvergenceWarning,
    ElasticNet,
    GroupLasso,
    GroupLassoCV,
    InputError,
    LinearRegression,
    MultiTaskLasso,
    MultiTaskLassoCV,
)
from shrinkage.choose import using
from tests.solvers.problems import (
    HARD,
    convex_solution,
    group_error,
    hard,
    precise_fit,
    simulated,
)

GROUPS = [[0, 7, 3], [1], [2, 4], [5, 6, 8, 9, 10], [11]]


@pytest.mark.parametrize("n", [60, 9])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.6])
@pytest.mark.parametrize("varied", [False, True])
def test_against_a_convex_solver(n, l1_ratio, varied, route):
    X, y = simulated(n, 12)
    weights, factors = None, np.ones(12)
    if varied:
        weights = np.random.default_rng(0).uniform(0.2, 3, n)
        factors[[7, 11]], factors[[2, 4]] = 0.0, 0.5
    kept = [[j for j in group if factors[j]] for group in GROUPS]

    def penalty(b):
        return 0.1 * sum(
            factors[g[0]] * l1_ratio * np.sqrt(len(g)) * cp.norm(b[g], "fro")
            + factors[g[0]] * (1 - l1_ratio) / 2 * cp.sum_squares(b[g])
            for g in kept
            if g
        )

    options = {"standardize": varied, "fit_intercept": l1_ratio == 1}
    model = GroupLasso(0.1, groups=GROUPS, l1_ratio=l1_ratio, penalty_factor=factors, **options)
    model.fit(sparse.csc_array(X) if varied else X, y, weights)
    assert_allclose(model.coef_, convex_solution(X, y, penalty, weights, **options), atol=1e-4)
    assert model.solution_.gaps[0] <= 1e-9
    squares = (y - model.predict(X)) ** 2
    assert_allclose(model.solution_.rss, squares @ (np.ones(n) if weights is None else weights))


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_hard_inputs(name, l1_ratio, route):
    X, y = hard(name)
    groups = np.arange(X.shape[1]).reshape(-1, 3)
    model = GroupLasso(1e-4, column_groups=3, l1_ratio=l1_ratio).fit(X, y)
    path = model.solution_.at(np.geomspace(3, 1e-6, 30))
    assert path.gaps.max() <= 1e-9
    for alpha, coef in [*zip(path.alphas, path.coefs, strict=True), (1e-4, model.coef_)]:
        assert group_error(X, y, coef, alpha, groups, l1_ratio) <= 1e-8


@pytest.mark.parametrize("name", HARD)
def test_hard_inputs_with_several_targets(name, route):
    X, y = hard(name)
    Y = np.column_stack([y, np.sin(y), np.full(len(y), 0.1)])
    path = MultiTaskLasso().fit_path(X, Y, np.geomspace(3, 1e-5, 12))
    assert path.gaps.max() <= 1e-9
    for alpha, coef in zip(path.alphas, path.coefs, strict=True):
        assert group_error(X, Y, coef.T, alpha, np.arange(X.shape[1])[:, None]) <= 1e-8


@given(st.integers(2, 40), st.integers(2, 60), st.floats(0, 0.999), st.floats(-5, 1), st.randoms())
def test_any_groups_are_optimal(n, p, correlation, log_alpha, random):
    X, y = simulated(n, p, correlation, seed=n + p)
    labels = np.array([random.randrange(1 + p // 3) for _ in range(p)])
    model = GroupLasso(10**log_alpha, column_groups=labels).fit(X, y)
    groups = [np.flatnonzero(labels == label) for label in set(labels)]
    assert group_error(X, y, model.coef_, model.alpha, groups) <= 1e-8


@pytest.mark.parametrize("size", [1, 2, None])
def test_cross_validation_on_raw_powers(size, route):
    rng = np.random.default_rng(0)
    t = 10 * rng.random(100)
    X, Y = t[:, None] ** np.arange(1, 11), np.transpose([np.sin(t), np.cos(t)])
    Y += 0.01 * rng.normal(size=Y.shape)
    model, y = (GroupLassoCV(groups=size), Y[:, 0]) if size else (MultiTaskLassoCV(), Y)
    model.fit(X, y)
    assert model.curve_.missed_gap == 0
    assert model.curve_.mean.min() < 2e-4
    groups = np.arange(10).reshape(-1, size or 1)
    assert_allclose(
        model.predict(X), precise_fit(X, y, model.coef_, model.alpha_, groups), atol=1e-8
    )
    # So small a penalty leaves each column in use nearly free.
    assert_allclose(model.solution_.df, model.solution_.n_nonzero, atol=1.1)


def test_raw_powers_beside_unpenalised_and_copied_columns(route):
    rng = np.random.default_rng(0)
    t, free = 10 * rng.random(100), rng.normal(size=100)
    X, y = t[:, None] ** np.arange(1, 11), np.sin(t) + free + 0.01 * rng.normal(size=100)
    whole = np.column_stack([X, X[:, :2], free])
    model = GroupLasso(1e-7, groups=np.arange(13) // 2, penalty_factor=np.arange(13) < 12)
    coef = model.fit(whole, y).coef_
    merged, rest = coef[:10] + np.pad(coef[10:12], (0, 8)), y - coef[12] * free
    fitted = precise_fit(X, rest, merged, 1e-7, np.arange(10).reshape(5, 2))
    assert_allclose(model.predict(whole) - coef[12] * free, fitted, atol=1e-8)
    assert abs((rest - fitted) @ free) < 1e-7


@pytest.mark.parametrize("only", ["block descent", "tracking", "group Newton"])
@pytest.mark.parametrize("kind", ["groups", "ridge share", "targets"])
@pytest.mark.parametrize("n", [25, 100])
def test_each_solver_follows_a_path(only, kind, n, route):
    X, y = simulated(n, 90, 0.9, targets=3 if kind == "targets" else None)
    size, l1_ratio = 1 if kind == "targets" else 5, 0.3 if kind == "ridge share" else 1.0
    model = MultiTaskLasso() if size == 1 else GroupLasso(groups=size, l1_ratio=l1_ratio)
    with using(solver=only):
        path, groups = model.fit_path(X, y, 60), np.arange(90).reshape(-1, size)
    assert np.mean(path.solved_by == only) > 0.7  # Descent gives tracking its start.
    for alpha, coef in zip(path.alphas[::3], path.coefs[::3], strict=True):
        assert group_error(X, y, coef.T, alpha, groups, l1_ratio) <= 1e-8
    if only == "tracking":
        assert path.iterations.mean() < 15


def test_a_path_in_stretches_is_the_same_path(route):
    X, y = simulated(30, 120)
    model = GroupLasso(groups=4)
    whole = model.fit_path(X, y)
    with using(most_stretches=3):
        stretched = model.fit_path(X, y)
    assert_allclose(stretched.coefs, whole.coefs, atol=1e-7)
    assert_allclose(stretched.rss, whole.rss, atol=1e-8 * whole.null_rss)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_of_y(unit):
    X, y = simulated(100, 12)
    plain, scaled = (GroupLasso(0.1 * u, groups=GROUPS).fit(X, y * u).coef_ for u in (1, unit))
    assert_allclose(scaled / unit, plain, atol=1e-8)


def test_weights_repeat_rows(route):
    X, y = simulated(60, 12)
    weights = np.random.default_rng(0).integers(0, 4, 60)
    X[weights == 0] = 1e12
    model = GroupLasso(0.1, groups=GROUPS, standardize=True)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).coef_
    assert_allclose(model.fit(X, y, weights).coef_, repeated, atol=1e-8)


def test_special_cases(route):
    X, y = simulated(60, 12)
    for options, twin in [
        ({"alpha": 0.0, "groups": 3}, LinearRegression()),
        ({"alpha": 0.1, "groups": 3, "l1_ratio": 0.0}, ElasticNet(0.1, l1_ratio=0.0)),
        ({"alpha": 0.1, "l1_ratio": 0.5}, ElasticNet(0.1)),
        ({"groups": 3, "penalty_factor": 0.0}, LinearRegression()),
    ]:
        model = GroupLasso(**options).fit(X, y)
        assert_allclose(model.coef_, twin.fit(X, y).coef_, atol=1e-10)
        assert_allclose(model.solution_.df, twin.solution_.df)
    factors = np.where(np.arange(12) == 0, np.inf, 1)
    without = GroupLasso(0.1, groups=[[0, 1, 2]], penalty_factor=factors).fit(X, y).coef_
    assert_allclose(without, [0, *GroupLasso(0.1, groups=[[0, 1]]).fit(X[:, 1:], y).coef_])


def test_forced_columns_that_fit_everything(route):
    X, y = simulated(6, 12)
    model = GroupLasso(groups=3, penalty_factor=np.arange(12) >= 5)
    path = model.fit_path(X, y, 4)
    assert not path.coefs[:, 5:].any()
    assert_allclose(path.predict(X)[:, -1], y)


@pytest.mark.parametrize("options", [{"targets": None}, {"targets": 2}])
@pytest.mark.parametrize("n", [20, 6])
def test_degrees_of_freedom_are_the_divergence(options, n, route):
    X, y = simulated(n, 12, **options)
    factors = np.arange(12.0) > 0
    model = GroupLasso(0.02, groups=4, l1_ratio=0.7) if y.ndim == 1 else MultiTaskLasso(0.02)
    model.set_params(tol=1e-12, penalty_factor=factors)
    nudges = 1e-5 * np.eye(y.size).reshape(-1, *y.shape)
    moves = [model.fit(X, y + d).predict(X) - model.fit(X, y - d).predict(X) for d in nudges]
    divergence = np.trace(np.reshape(moves, (y.size, -1))) / 2e-5 * n / y.size
    assert_allclose(model.fit(X, y).solution_.df + 1, divergence, rtol=1e-5)


def test_cross_validation_refits_each_fold(route):
    X, y = simulated(40, 12)
    options = {"groups": GROUPS, "standardize": True}
    model = GroupLassoCV(alphas=[0.5, 0.1, 0.01], cv=4, **options).fit(X, y)
    for fold, (train, test) in enumerate(KFold(4).split(X)):
        for step, alpha in enumerate(model.alphas_):
            fit = GroupLasso(alpha, **options).fit(X[train], y[train])
            error = np.mean((y[test] - fit.predict(X[test])) ** 2)
            assert_allclose(model.mse_path_[step, fold], error, rtol=1e-7)
    assert_allclose(model.coef_, GroupLasso(model.alpha_, **options).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("name", ["MultiTaskLasso", "MultiTaskLassoCV"])
@pytest.mark.parametrize("targets", [1, 3])
def test_same_as_scikit_learn(name, targets, route):
    X, Y = simulated(50, 20, targets=targets)
    is_tuned = name.endswith("CV")
    options = {"alphas": 15, "eps": 0.01} if is_tuned else {"alpha": 0.1}
    ours = (MultiTaskLassoCV if is_tuned else MultiTaskLasso)(**options).fit(X, Y)
    theirs = getattr(linear_model, name)(tol=1e-13, max_iter=10**5, **options).fit(X, Y)
    assert set(theirs.get_params()) <= set(ours.get_params())
    for key in ["coef_", "intercept_", *["alpha_", "alphas_", "mse_path_"] * is_tuned]:
        assert_allclose(getattr(ours, key), getattr(theirs, key), atol=1e-7, strict=True)


def test_ways_to_give_groups():
    X, y = simulated(40, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    expected = GroupLasso(0.1, column_groups=2).fit(X, y).coef_
    for groups in (list("xxyy"), np.array([5, 5, 1, 1]), [["d", "c"], [0, "b"]], [[0, 1], (2, 3)]):
        assert_allclose(GroupLasso(0.1, groups=groups).fit(frame, y).coef_, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([[0, 1], [1, 2]], "column 1 is in group 0 and again in group 1"),
        ([[0, 4]], "unknown column 4"),
        ([[0, -1]], "unknown column -1"),
        ([["a", "z"]], "unknown column 'z'"),
        ([0, 0, 1], "has 3 labels; pass one for each of 4 columns"),
        ([0, 0, 1, np.nan], "nan for column 3"),
        ([[0], []], "no column in group 1"),
        ([[0], 1], r"is \[\[0\], 1\]"),
        (3, "is 3, which does not divide"),
        (0, "is 0"),
    ],
)
def test_bad_groups_are_named(groups, message):
    X, y = simulated(40, 4)
    with pytest.raises(InputError, match=f"column_groups.*{message}"):
        GroupLassoCV(column_groups=groups).fit(pd.DataFrame(X, columns=list("abcd")), y)


def test_both_names_and_early_stops_are_reported():
    X, y = simulated(40, 12)
    with pytest.raises(InputError, match="only one"):
        GroupLasso(groups=2, column_groups=2).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        GroupLasso(0.01, groups=2, max_iter=1).fit(X, y)
