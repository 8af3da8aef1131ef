"""The methods under other families: selection, tuning, filled tables and shared passes."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from shrinkage import InputError, fit_path
from shrinkage.choose import using
from shrinkage.estimators.family_inputs import family_from, family_source
from shrinkage.families import family_named
from shrinkage.methods.registry import ADDITIVE, METHODS, method_named
from shrinkage.problem.folds import Splits
from shrinkage.problem.gram import Scaling
from shrinkage.problem.imputation import ImputingProblem, Unknowns
from shrinkage.problem.problem import Problem
from shrinkage.problem.training_set import TrainingSet
from shrinkage.solvers.penalty import Penalty
from shrinkage.solvers.subsets.terms import Terms
from shrinkage.sources.chunked import Chunk, ChunkedSource
from shrinkage.sources.dense import DenseSource
from shrinkage.tuning.cross_validation import cross_validation
from shrinkage.tuning.method import Roles
from shrinkage.tuning.tune import tune
from tests.solvers.glm.problems import FAMILIES, problem

TERMS = [[0], [1, 4], [2], [3], [5, 6], [7]]
ROLES = Roles(Penalty(), Terms.of(TERMS), list(map(np.array, TERMS)), list("abcdef"))
SCALING = Scaling(True, True)
LOG = sm.families.links.Log()


def in_cells(X, y, family, count=3):
    source = family_source(X, y, None, family_from(family))[0]
    return Problem(source.with_cells(np.arange(len(y)) % count, count), SCALING)


def refitted(X, y, family, columns):
    x = np.column_stack([np.ones(len(y)), X[:, columns]])
    if family == "multinomial":
        return sm.MNLogit(y, x).fit(disp=False)
    peers = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}
    return sm.GLM(y, x, peers.get(family, sm.families.Gamma(LOG))).fit(tol=1e-12)


def aic(X, y, family, terms):
    fit = refitted(X, y, family, [j for t in sorted(terms) for j in TERMS[t]])
    if family != "gamma":
        return fit.aic
    scale = fit.deviance / len(y)
    return 2 * len(fit.params) - 2 * stats.gamma.logpdf(y, 1 / scale, scale=fit.mu * scale).sum()


@pytest.mark.parametrize("family", FAMILIES[:4])
@pytest.mark.parametrize("name", ["forward", "backward", "stepwise"])
def test_selection_makes_the_moves_that_refitting_every_candidate_would(route, family, name):
    X, y = problem(family, seed=len(name), strength=0.7)
    inside, moves = set(range(6) if name == "backward" else ()), []
    while True:
        allowed = [
            t for t in range(6) if name == "stepwise" or (t in inside) == (name == "backward")
        ]
        best = min([None, *allowed], key=lambda t: aic(X, y, family, inside ^ ({t} - {None})))
        if best is None:
            break
        inside ^= {best}
        moves.append(best)
    fit = method_named(name)(ROLES.terms, "aic").fit(TrainingSet(in_cells(X, y, family)))
    assert [step.term for step in fit.details.steps] == moves != []
    np.testing.assert_allclose(
        fit.details.path.predict(X)[:, -1], fit.solution.predict(X)[:, 0], 1e-6
    )


def test_p_values_are_those_of_likelihood_ratios():
    X, y = problem("poisson")
    found = method_named("forward")(ROLES.terms, "pvalue").fit(
        TrainingSet(in_cells(X, y, "poisson"))
    )
    falls = -np.diff(found.details.path.deviance)
    assert len(falls) > 1
    for step, fall in zip(found.details.steps, falls, strict=True):
        assert step.statistic == pytest.approx(stats.chi2.sf(fall, step.df))


def test_forward_among_many_columns_tests_a_shortlist():
    X, y = problem("poisson", 120, 300, strength=2)
    method = method_named("forward")(Terms.of(np.arange(300)[:, None]))
    whole = method.fit(TrainingSet(in_cells(X, y, "poisson"))).details.terms
    with using(tested_variables=30):
        assert method.fit(TrainingSet(in_cells(X, y, "poisson"))).details.terms == whole != ()


@pytest.mark.parametrize("family", ["binomial", "multinomial", "gamma"])
def test_the_relaxed_lasso_blends_with_a_refit(route, family):
    X, y = problem(family)
    lasso = fit_path(X, y, alphas=12, eps=0.05, family=family, standardize=True)
    method = method_named("relaxed-lasso")(gammas=[0.0, 0.25])
    path = method.path(TrainingSet(in_cells(X, y, family)), lasso.alphas)
    for step in range(1, 12):
        used = lasso.coefs[step].reshape(8, -1).any(axis=1)
        expected = refitted(X, y, family, used).predict()
        np.testing.assert_allclose(path.predict(X)[:, step], expected, 1e-5)
    np.testing.assert_allclose(
        path.coefs[12:], 0.25 * lasso.coefs + 0.75 * path.coefs[:12], atol=1e-6
    )
    deviance = path.family.deviance(y[:, None], path.linear(X)).sum(axis=0)
    np.testing.assert_allclose(path.deviance, deviance)


@pytest.mark.parametrize("is_complete", [True, False])
def test_a_refit_that_separates_is_left_as_the_lasso(is_complete):
    X, y = problem("binomial")
    X[:, 7] = y + X[:, 7] / 100 if is_complete else y * (np.arange(len(y)) < 60)
    lasso = fit_path(X, y, alphas=6, eps=0.1, family="binomial", standardize=True)
    method = method_named("relaxed-lasso")(gammas=[0.0])
    path = method.path(TrainingSet(in_cells(X, y, "binomial")), lasso.alphas)
    np.testing.assert_allclose(path.coefs[-1], lasso.coefs[-1], atol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "tweedie"])
@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("mean", ADDITIVE)])
def test_every_method_beats_the_mean_or_says_why_not(family, name):
    whole = in_cells(*problem(family, 240), family)
    data, validation = TrainingSet(whole), cross_validation(Splits.by_cell(whole))
    method = method_named(name).for_table(ROLES)
    if method.needs_squared_loss:
        with pytest.raises(InputError, match="needs squared loss"):
            tune(method, data, validation)
        return
    fit = tune(method, data, validation)
    assert fit.missed_gap == 0
    assert fit.solution.family == whole.family
    assert fit.solution.deviance[0] < 0.95 * fit.solution.null_deviance


@pytest.mark.parametrize("family", ["multinomial", "poisson"])
def test_folds_fill_and_scale_from_their_own_rows(route, family):
    X, y = problem(family)
    is_missing, cells = np.arange(len(y)) % 7 == 0, np.arange(len(y)) % 3
    stored = np.column_stack([np.where(is_missing, 9.0, X[:, 0]), X[:, 1:], is_missing])
    offset = None if family == "multinomial" else np.sin(np.arange(len(y)))
    source = family_source(stored, y, None, family_from(family), offset=offset)[0].with_cells(
        cells, 3
    )
    unknowns = Unknowns(np.array([0]), np.array([8]), np.array([9.0]), [])
    folds, alphas = (
        Splits.by_cell(ImputingProblem(source, SCALING, unknowns)),
        np.array([0.1, 0.01]),
    )
    curve = cross_validation(folds).curve(method_named("lasso")(), alphas)
    for cell in range(3):
        train, filled = cells != cell, stored.copy()
        filled[is_missing, 0] = X[train & ~is_missing, 0].mean()
        own, held = (None if offset is None else offset[rows] for rows in (train, ~train))
        path = fit_path(filled[train], y[train], 1, alphas, True, family=family, offset=own)
        deviance = path.family.deviance(y[~train, None], path.linear(filled[~train], held))
        np.testing.assert_allclose(curve.by_fold[:, cell], deviance.mean(axis=0), 1e-6)


def streamed(X, y, n_cells, passes):
    def scan(function, merge):
        passes.append(True)
        halves = np.array_split(np.arange(len(y)), 2)
        sources = (DenseSource(X[r], y[r]).with_cells(r % n_cells, n_cells) for r in halves)
        return merge(*map(function, map(Chunk, sources, halves)))

    source = ChunkedSource(scan, X.shape, 1, n_cells)
    source.family = family_named("binomial")
    return Problem(source, SCALING)


def test_all_folds_and_several_alphas_share_each_pass():
    X, y = problem("binomial", 3000)
    lasso, counts = method_named("lasso")(), {}
    alphas = lasso.grid(TrainingSet(in_cells(X, y, "binomial"))).values
    for n_cells in 3, 10:
        passes = []
        found = cross_validation(Splits.by_cell(streamed(X, y, n_cells, passes))).curve(
            lasso, alphas
        )
        counts[n_cells] = len(passes)
        in_memory = cross_validation(Splits.by_cell(in_cells(X, y, "binomial", n_cells)))
        np.testing.assert_allclose(found.mean, in_memory.curve(lasso, alphas).mean, 1e-7)
    assert max(counts.values()) <= 45, counts


def test_a_fold_without_a_class_ends_the_shared_passes_with_an_error():
    X, _ = problem("binomial")
    folds = Splits.by_cell(streamed(X, 1.0 * (np.arange(len(X)) == 4), 3, []))
    with pytest.raises(InputError, match="stratify the folds"):
        cross_validation(folds).curve(method_named("lasso")(), np.array([0.01]))


def test_folds_of_a_dask_array_share_their_passes(monkeypatch):
    da = pytest.importorskip("dask.array")
    from shrinkage.sources.dask_array import DaskSource

    passes, scan = [], DaskSource._scan
    monkeypatch.setattr(DaskSource, "_scan", lambda *given: passes.append(True) or scan(*given))
    X, y = problem("poisson", 600)
    lasso, alphas = method_named("lasso")(), np.geomspace(1, 0.01, 20)
    found, expected = (
        cross_validation(Splits.by_cell(in_cells(rows, y, "poisson", 6))).curve(lasso, alphas)
        for rows in (da.from_array(X, (300, 8)), X)
    )
    np.testing.assert_allclose(found.mean, expected.mean, 1e-7)
    assert 0 < len(passes) <= 40
