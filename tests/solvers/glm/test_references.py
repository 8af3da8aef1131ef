"""Against statsmodels, scikit-learn and the squared-loss solvers; and what is refused."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from shrinkage import InputError, SeparationError, fit_path
from shrinkage.estimators.family_inputs import family_from, family_source
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.glm.solver import GlmSolver
from shrinkage.solvers.groups.lasso import GroupSolver
from shrinkage.solvers.penalty import Penalty
from tests.solvers.glm.problems import FAMILIES, gradients, problem

LOG = sm.families.links.Log()
PEERS = {
    ("binomial", None): sm.families.Binomial(),
    ("poisson", None): sm.families.Poisson(),
    ("gamma", None): sm.families.Gamma(LOG),
    ("tweedie", 1.3): sm.families.Tweedie(LOG, var_power=1.3),
    ("tweedie", 3): sm.families.InverseGaussian(LOG),
    ("gaussian", None): sm.families.Gaussian(),
}
GROUPS = [np.array([0, 5]), np.array([1]), np.array([2, 3, 4]), np.array([6, 7])]


def training_set(X, y, family):
    return TrainingSet(
        Problem(family_source(X, y, None, family_from(family))[0], Scaling(True, True))
    )


@pytest.mark.parametrize(("family", "power"), PEERS)
def test_unpenalised_against_statsmodels(route, family, power):
    X, y = problem("gamma" if power == 3 or family == "gaussian" else family)
    rng = np.random.default_rng(1)
    w, offset = rng.exponential(size=len(y)), rng.normal(size=len(y)) / 3
    peer = sm.GLM(y, sm.add_constant(X), PEERS[family, power], offset, var_weights=w)
    peer = peer.fit(tol=1e-13, tol_criterion="params")
    aliased = np.column_stack([X, X[:, 0] - X[:, 1]]) if family != "gaussian" else X
    path = fit_path(aliased, y, 1, [0], family=family, power=power, offset=offset, sample_weight=w)
    np.testing.assert_allclose(np.append(path.intercepts, path.coefs[0, :8]), peer.params, 1e-7)
    np.testing.assert_allclose(path.predict(aliased, offset)[:, 0], peer.fittedvalues, 1e-7)
    assert path.deviance[0] == pytest.approx(peer.deviance)
    assert path.df[0] == pytest.approx(8)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize("alpha", [0.0, 0.05])
def test_ridge_against_scikit_learn(family, alpha):
    X, y = problem(family)
    labels = np.array(["no", "yes", "zero"])[y.astype(int)]
    peer = LogisticRegression(
        C=1 / (alpha * len(y)) if alpha else 1e300, solver="newton-cg", tol=1e-12
    )
    peer.fit(X, labels)
    path = fit_path(X, labels, 0, [alpha], family=family)
    np.testing.assert_allclose(path.coefs[0].T, peer.coef_.squeeze(), atol=1e-7)
    expected = peer.predict_proba(X)[:, 1 if family == "binomial" else slice(None)]
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(path)).predict(X)[:, 0], expected, atol=1e-7
    )


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_squared_loss_through_the_loop(route, groups, l1_ratio):
    data = training_set(*problem("poisson"), "gaussian")
    penalty = Penalty(l1_ratio, np.array([1, 2, 0, 1, 3, 1, np.inf, 1]))
    direct = GroupSolver(data.gram, penalty, groups or list(np.arange(8)[:, None]))
    solver = GlmSolver(data, penalty, groups=groups)
    assert solver.largest_alpha() == pytest.approx(direct.grouping.largest_alpha)
    alphas = solver.largest_alpha() * np.geomspace(0.99, 0.01, 9)
    found, expected = solver.path(alphas), direct.path(alphas)
    np.testing.assert_allclose(found.coefs, expected.coefs, atol=1e-7)
    np.testing.assert_allclose(found.df, expected.df, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_group_lasso(route, family):
    X, y = problem(family)
    solver = GlmSolver(training_set(X, y, family), Penalty(), groups=GROUPS)
    path = solver.path(solver.largest_alpha() * np.geomspace(1, 0.01, 10))
    assert path.gaps.max() <= 1e-9
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]
    for alpha, (_, pull, b, scales) in zip(
        path.alphas, gradients(path, X, y, standardize=True), strict=True
    ):
        for group in GROUPS:
            own, u = (pull / scales)[group] / alpha / len(group) ** 0.5, (b * scales)[group]
            assert np.linalg.norm(own) < 1 + 1e-6
            np.testing.assert_allclose(own * np.linalg.norm(u), u, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_other_alphas(route, family):
    solver = GlmSolver(training_set(*problem(family), family), Penalty(0.8))
    alphas = solver.largest_alpha() * np.array([0.1, 2, 0, 0.5, 0.1])
    path = solver.path(alphas)
    np.testing.assert_allclose(path.at(alphas[3]).coefs[0], path.coefs[3], atol=1e-7)
    np.testing.assert_allclose(solver.path(alphas[3:]).coefs, path.coefs[3:], atol=1e-7)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson", "tweedie"])
@pytest.mark.parametrize("n_rows", [1, 12])
def test_a_level_with_one_outcome_is_named(family, n_rows):
    X, y = problem(family, 400)
    level = np.isin(np.arange(len(y)), np.flatnonzero(y == 0)[:n_rows])
    X[:, 6] = level if n_rows == 1 else ~level
    with pytest.raises(SeparationError, match="Separation: column 6 can") as caught:
        fit_path(X, y, alphas=[0], family=family)
    assert caught.value.columns.tolist() == [6]
    with pytest.raises(SeparationError):
        fit_path(X, y, family=family, penalty_factor=np.arange(8) != 6)
    assert fit_path(X, y, alphas=[0], family=family, bounds=(-3, 3)).gaps[0] <= 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_separation_agrees_with_a_linear_program(seed):
    from scipy.optimize import linprog

    X, y = problem("binomial", 24, seed=seed, strength=0.5)
    signed = (2 * y - 1)[:, None] * sm.add_constant(X)
    if -linprog(-signed.sum(axis=0), -signed, np.zeros(24), bounds=(-1, 1)).fun > 1e-6:
        with pytest.raises(SeparationError):
            fit_path(X, y, alphas=[0], family="binomial")
    else:
        assert fit_path(X, y, alphas=[0], family="binomial").gaps[0] <= 1e-9


def test_a_path_ends_near_separation():
    X, _ = problem("binomial")
    y = X[:, 0] > np.median(X[:, 0])
    path = fit_path(X, y, family="binomial", eps=1e-8)
    assert path.deviance[-1] < 1e-3 * path.null_deviance < path.deviance[-2]
    assert fit_path(X, y, alphas=[1e-8], family="binomial").gaps[0] <= 1e-9


def test_a_constant_count_needs_no_column():
    X, _ = problem("poisson")
    path = fit_path(X, np.full(len(X), 3.0), alphas=3, family="poisson")
    assert not path.coefs.any()
    np.testing.assert_allclose(path.predict(X), 3.0)


@pytest.mark.parametrize(
    ("family", "y", "options", "message"),
    [
        ("poisson", [1, -1, 2, 0], {}, "holds -1"),
        ("poisson", [0, 0, 0, 0], {}, "mean of 0"),
        ("poisson", [1, 0, 2, 0], {"offset": [0, -np.inf, 0, 0]}, "exposure is zero"),
        ("poisson", [1, 0, 2, 0], {"offset": [0, 1000, 0, 0]}, "logarithm of the exposure"),
        ("gamma", [1, 0, 2, 3], {}, "'tweedie' allows zeros"),
        ("binomial", [1, 1, 1, 1], {}, "only one class"),
        ("binomial", [0, 1, 2, 1], {}, "family='multinomial'"),
        ("binomial", [0, 1, np.nan, 1], {}, "missing"),
        ("binomial", [0, 1, 0, 0], {"sample_weight": [1, 0, 1, 1]}, "only one class"),
        ("multinomial", ["a", None, "b", "c"], {}, "missing"),
        ("multinomial", [0, 1, 2, 2], {"offset": 1.0}, "every class alike"),
    ],
)
def test_bad_targets(family, y, options, message):
    with pytest.raises(InputError, match=message):
        fit_path(np.eye(4), y, family=family, **options)
