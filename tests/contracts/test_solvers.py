"""Each solver alone, on each kind of storage and each route that it serves.

No other solver takes over inside `using(solver=...)`, and the path says which one ran. So a broken
solver fails here, where a fallback would otherwise hide it.
"""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression

import shrinkage as s
from shrinkage.choose import using
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.solvers.elastic_net import ElasticNetSolver
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.solvers.mending import mended
from shrinkage.solvers.penalty import Penalty
from shrinkage.sources.wrapping import as_source
from tests.oracles import exact_fit, off_by, optimality_error
from tests.solvers.problems import HARD, group_error, hard, simulated
from tests.solvers.test_elastic_net import random_options, random_problem

STORAGE = pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
SHAPES = pytest.mark.parametrize("shape", [(60, 24), (20, 48)])
OPTIONS = {
    "plain": lambda p: {},
    "bounds": lambda p: {"bounds": (-0.1, 0.5)},
    "factors": lambda p: {"penalty_factor": np.r_[0, 0, np.inf, np.linspace(0.5, 2, p - 3)]},
}


@pytest.mark.parametrize(
    ("solver", "route", "l1_ratio"),
    [
        *((name, way, 1.0) for name in ("active set", "QR active set") for way in ("full", "lazy")),
        *((name, "lazy", 0.3) for name in ("active set", "QR active set", "dual Newton")),
        *(("coordinate descent", "lazy", share) for share in (0.3, 1.0)),
    ],
)
@pytest.mark.parametrize("kind", OPTIONS)
@STORAGE
@SHAPES
def test_the_elastic_net(solver, route, l1_ratio, kind, store, shape):
    (X, y), options = simulated(*shape), OPTIONS[kind](shape[1])
    with using(route=route, solver=solver):
        path = s.fit_path(store(X), y, l1_ratio, 6, eps=0.02, tol=1e-13, **options)
    assert set(path.solved_by) == {solver}
    limit = 1e-6 if solver == "coordinate descent" else 1e-10
    for point in zip(path.coefs, path.intercepts, path.alphas, strict=True):
        assert optimality_error(X, y, *point, l1_ratio, **options) < limit


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (-0.05, 0.5)])
def test_the_qr_solver_needs_no_good_start(name, bounds):
    X, y = hard(name)
    with using(solver="QR active set"):
        solver = ElasticNetSolver(
            Problem(as_source(X, y), Scaling()).gram(), Penalty(1, 1, *bounds)
        )
        far = replace(solver.path(np.array([3.0, 0.5])), alphas=np.array([0.1, 1e-3]))
        path = mended(solver.gram, solver.penalty, far, None, 10_000)
    for coef, intercept, alpha in zip(path.coefs, path.intercepts, path.alphas, strict=True):
        limit = 1e-6 if name == "huge mean" else 1e-8  # The intercept itself is rounded.
        assert optimality_error(X, y, coef, intercept, alpha, bounds=bounds) < limit


@pytest.mark.parametrize("solver", ["Cholesky", "spectrum", "conjugate gradients"])
@STORAGE
@SHAPES
def test_ridge(solver, route, store, shape):
    X, y = simulated(*shape)
    with using(solver=solver):
        fit = s.Ridge(2.0).fit(store(X), y).solution_
    expected = "spectrum" if (solver, route) == ("conjugate gradients", "full") else solver
    assert set(fit.solved_by) == {expected}
    assert optimality_error(X, y, fit.coefs[0], fit.intercepts[0], 2.0 / len(y), 0.0) < 1e-9


@pytest.mark.parametrize("solver", ["Cholesky", "QR"])
@STORAGE
def test_least_squares(solver, route, store):
    X, y = simulated(60, 8)
    with using(solver=solver):
        fit = s.LinearRegression().fit(store(X), y).solution_
    assert set(fit.solved_by) == {solver}
    assert off_by(X, fit.coefs[0], exact_fit(X, y)[0]) < 1e-13


@STORAGE
@SHAPES
def test_the_homotopy(route, store, shape):
    X, y = simulated(*shape)
    with using(solver="homotopy"):
        path = s.LassoLars(0.01).fit(store(X), y).path_
    assert set(path.solved_by) == {"homotopy"}
    assert path.alphas[-1] == 0.01
    for point in zip(path.coefs, path.intercepts, path.alphas, strict=True):
        assert optimality_error(X, y, *point) < 1e-10


@pytest.mark.parametrize("solver", ["block descent", "tracking", "group Newton"])
@STORAGE
@SHAPES
def test_the_group_lasso(solver, route, store, shape):
    X, y = simulated(*shape, 0.9)
    with using(solver=solver):
        path = s.GroupLasso(groups=4).fit_path(store(X), y, np.geomspace(0.1, 0.03, 8))
    assert path.solved_by[-1] == solver
    for alpha, coef in zip(path.alphas, path.coefs, strict=True):
        assert group_error(X, y, coef, alpha, np.arange(shape[1]).reshape(-1, 4)) <= 1e-8


@STORAGE
def test_partial_least_squares(route, store):
    X, y = simulated(20, 48)
    model = s.PLSRegression(3).fit(store(X), y)
    assert set(model.path_.solved_by) == {"kernel PLS"}
    assert_allclose(model.predict(X), PLSRegression(3).fit(X, y).predict(X))


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (-1e3, 1e3)])
def test_raw_powers_are_solved_from_the_rows(l1_ratio, bounds, route):
    rng = np.random.default_rng(0)
    t = 10 * rng.random(100)
    X, y = t[:, None] ** np.arange(1, 13), np.sin(t) + 0.01 * rng.normal(size=100)
    path = s.fit_path(X, y, l1_ratio, [1e-4, 1e-7, 1e-10], bounds=bounds)
    assert path.solved_by[-1] == "QR active set"
    for alpha, coef, fitted in zip(path.alphas, path.coefs, path.predict(X).T, strict=True):
        slopes, intercept = exact_fit(X, y, alpha * l1_ratio, alpha * (1 - l1_ratio), coef)
        assert_allclose(fitted, X @ slopes + intercept, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"penalty_factor": np.r_[0, 0, np.inf, np.ones(117)]}])
@STORAGE
def test_ridge_in_a_krylov_space(route, store, options):
    X, y = simulated(600, 120, 0.2)
    alphas, options = np.geomspace(100, 1, 9), options | {"standardize": True}
    with using(krylov_from=0):
        path = s.fit_path(store(X), y, 0.0, alphas, **options)
    assert set(path.solved_by) == {"Krylov"}
    for point in zip(path.coefs, path.intercepts, alphas, strict=True):
        assert optimality_error(X, y, *point, 0.0, **options) < 1e-9
    assert_allclose(path.rss, np.square(y[:, None] - path.predict(X)).sum(axis=0), rtol=1e-9)
    assert_allclose(path.df, s.fit_path(X, y, 0.0, alphas, **options).df)


def test_a_krylov_space_that_grows_too_large_gives_way():
    X, y = simulated(130, 120, 0.99)
    with using(krylov_from=0):
        path = s.fit_path(X, y, 0.0, np.geomspace(1, 1e-9, 9))
    assert set(path.solved_by) == {"spectrum"}


def with_categories(seed):
    """Three factors, of which one nests in another, and lone columns, of which one is a copy."""
    rng = np.random.default_rng(seed)
    town, kind = rng.integers(0, 12, 200), rng.integers(0, 9, 200)
    lone = rng.normal(size=(200, 5))
    X = np.hstack([np.eye(12)[town], np.eye(9)[kind], np.eye(4)[town // 3], lone, lone[:, :1]])
    y = X @ (rng.normal(size=31) * np.repeat(rng.random(9) < 0.5, [12, 9, 4] + [1] * 6))
    return X, y + rng.normal(size=200), np.repeat(np.arange(9), [12, 9, 4] + [1] * 6)


@pytest.mark.parametrize("force", [None, [26], [12]])
@pytest.mark.parametrize(
    "model",
    [
        *(s.StepwiseRegression(way, "aic") for way in ("forward", "backward", "both")),
        s.StepwiseRegression("both", "pvalue", start="full"),
        s.StepwiseRegression("both", size=4),
        s.BestSubsetRegression(criterion="bic"),
    ],
)
def test_wide_terms_give_the_tableaus_selection(model, force, route):
    for seed in range(6):
        X, y, groups = with_categories(seed)
        expected = clone(model).set_params(column_groups=groups, force=force).fit(X, y).path_
        with using(wide_term=9, wide_for_narrow=0):
            path = clone(model).set_params(column_groups=groups, force=force).fit(X, y).path_
        assert path.solved_by[0] in ("wide terms", "subset search")
        assert_allclose(path.rss, expected.rss, rtol=1e-10)
        assert_allclose(path.df, expected.df)
        assert_allclose(path.predict(X), expected.predict(X), atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"force": [3]}, {"column_groups": [[4, 5, 6], [1, 9]]}])
@pytest.mark.parametrize("criterion", ["bic", "pvalue", "cv"])
@STORAGE
def test_elimination_gives_the_tableaus_selection(criterion, options, route, store):
    X, y = simulated(90, 40, 0.9)
    X[:, 30], X[:, 31], X[:, 5] = X[:, 0] + X[:, 3], X[:, 7], 1.0
    expected = s.StepwiseRegression("backward", criterion, **options).fit(X, y)
    with using(elimination_from=0):
        model = s.StepwiseRegression("backward", criterion, **options).fit(store(X), y)
    assert set(model.path_.solved_by) == {"elimination"}
    assert [step.term for step in model.steps_] == [step.term for step in expected.steps_]
    assert_allclose(model.path_.coefs, expected.path_.coefs, atol=1e-9)
    assert_allclose(model.path_.rss, expected.path_.rss, rtol=1e-10)


def objectives(X, Y, path, penalty):
    residuals = Y[:, None] - path.predict(X)
    assert_allclose(path.rss, np.square(residuals).sum(axis=0), rtol=1e-8)
    squares = np.square(residuals).reshape(len(Y), len(path), -1).sum(axis=(0, 2))
    values = squares / len(Y) / 2 + path.alphas * [penalty(coef) for coef in path.coefs]
    return values / (np.sum(Y.var(axis=0)) / 2)


FREE = np.arange(60) >= 4
LOOSE = {
    "lasso": (lambda X, y, **tol: s.fit_path(X, y, **tol), lambda b: np.abs(b).sum()),
    "bounded net": (
        lambda X, y, **tol: s.fit_path(X, y, 0.5, bounds=(-0.1, 1), penalty_factor=FREE, **tol),
        lambda b: FREE @ (np.abs(b) / 2 + b**2 / 4),
    ),
    "groups": (
        lambda X, y, **tol: s.GroupLasso(groups=4, penalty_factor=FREE, **tol).fit_path(X, y),
        lambda b: 2 * np.linalg.norm(b[4:].reshape(-1, 4), axis=1).sum(),
    ),
    "targets": (
        lambda X, y, **tol: s.MultiTaskLasso(**tol).fit_path(X, y),
        lambda b: np.linalg.norm(b, axis=1).sum(),
    ),
}


@pytest.mark.parametrize("kind", LOOSE)
@pytest.mark.parametrize(("tol", "stride"), [(1e-2, 2), (1e-5, 12)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_interpolated_steps_report_an_honest_gap(kind, tol, stride, route, store):
    (fit, penalty), (X, y) = (
        LOOSE[kind],
        simulated(40, 60, targets=2 if kind == "targets" else None),
    )
    with using(few_columns=0, stride_a_tolerance=stride):
        path = fit(store(X), y, tol=tol)
    assert "interpolation" in path.solved_by
    assert 1e-9 < path.gaps.max() <= tol
    excess = objectives(X, y, path, penalty) - objectives(X, y, fit(X, y), penalty)
    assert np.all(excess <= path.gaps + 1e-12)


@given(seed=st.integers(0, 2**32))
def test_the_qr_solver_reaches_any_optimum_from_rest(seed):
    rng = np.random.default_rng(seed)
    X, y = random_problem(rng)
    options, l1_ratio = random_options(rng, *X.shape), rng.choice([1, 1, 0.5])
    with using(solver="QR active set"):
        path = s.fit_path(X, y, l1_ratio, 2, eps=1e-3, **options)
        far = replace(path.take(0), alphas=path.alphas[1:])
        fit = mended(path.solver.gram, path.solver.penalty, far, None, 10_000)
    point = fit.coefs[0], fit.intercepts[0], fit.alphas[0]
    assert optimality_error(X, y, *point, l1_ratio, **options) < 1e-8


def test_the_qr_factor_survives_many_copies_of_few_columns():
    """Each copy leaves the rounding of the one before, until its square underflows."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = (rng.normal(size=(30, 1)) + 0.1 * rng.normal(size=(30, 88)) > 0.5).astype(float)
        gram = Problem(as_source(X, rng.normal(size=30)), Scaling()).gram()
        root = qr_factor(gram, np.arange(88), from_rows=True).root(88)
        assert_allclose(root.T @ root, gram.block(np.arange(88)), atol=1e-12)
