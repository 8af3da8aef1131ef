"""Selection against brute force, on problems with groups, forced terms, weights and aliases."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import KFold

from shrinkage import BestSubsetRegression, StepwiseRegression, best_subsets
from shrinkage.choose import using
from shrinkage.problem.lazy import LazyGram
from shrinkage.solvers.subsets import best_subset, proof
from shrinkage.solvers.subsets.stepwise import log_p_values
from tests.solvers.subsets.brute_force import (
    every_subset,
    least_by_size,
    paired_effects,
    refit,
    score,
)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    widths = rng.integers(1, draw(st.sampled_from([2, 4])), draw(st.integers(2, 8)))
    X, y = paired_effects(rng, 60, widths.sum(), draw(st.sampled_from([0.3, 0.95])), 0.5)
    for _ in range(draw(st.integers(0, 3))):
        target, *others = rng.permutation(X.shape[1])[: rng.integers(1, 5)]
        X[:, target] = X[:, others].sum(axis=1)
    groups = [g.tolist() for g in np.split(rng.permutation(X.shape[1]), np.cumsum(widths)[:-1])]
    forced = rng.permutation(len(groups))[: draw(st.integers(0, 2))].tolist()
    fit = {
        "weights": rng.uniform(0.2, 3, len(y)) if draw(st.booleans()) else None,
        "intercept": draw(st.booleans()),
    }
    options = {
        "column_groups": groups,
        "force": [groups[g][0] for g in forced],
        "fit_intercept": fit["intercept"],
    }
    return X, y, groups, forced, fit, options


@pytest.fixture(params=["with local search", "proof alone", "proof in small pieces"])
def _search(request, monkeypatch):
    """The local search often finds the optimum by itself, which would hide a faulty proof."""

    def in_column_order(model, records, _):
        records.resize(records.book.max_size + 1)
        for term in np.flatnonzero(~model.inside)[: records.book.max_size].tolist():
            model.move(term)
            records.offer(model)

    if request.param != "with local search":
        monkeypatch.setattr(best_subset, "greedy_passes", in_column_order)
        monkeypatch.setattr(best_subset, "improve", lambda *_: None)
        monkeypatch.setattr(best_subset, "descend", lambda *_: None)
    in_pieces = {"longest_search": 1.0, "tree_estimated_from": 0.0}
    with using(**in_pieces if request.param == "proof in small pieces" else {}):
        yield


@pytest.mark.usefixtures("_search")
@given(problems(), st.sampled_from(["aic", "bic", "cp", "adjusted_r2"]), st.integers(0, 9))
def test_best_subsets_are_those_of_brute_force(problem, name, size):
    X, y, groups, forced, fit, options = problem
    sizes, rss, ranks = every_subset(X, y, groups, forced, **fit)
    path = best_subsets(X, y, sample_weight=fit["weights"], **options)
    assert path.proved_optimal
    assert_allclose(path.rss, least_by_size(sizes, rss), rtol=1e-8)

    size = min(size, int(sizes.max()))
    model = BestSubsetRegression(size, **options).fit(X, y, fit["weights"])
    assert_allclose(model.solution_.rss, rss[sizes == size].min(), rtol=1e-8)

    rest = len(y), fit["intercept"], rss[-1] / (len(y) - ranks[-1] - fit["intercept"])
    model = BestSubsetRegression(None, name, max_size=size, **options).fit(X, y, fit["weights"])
    ours = score(name, *refit(X, y, np.flatnonzero(model.support_), **fit), *rest)
    assert model.proved_optimal_
    assert_allclose(ours, score(name, rss, ranks, *rest)[sizes <= size].min(), rtol=1e-8, atol=1e-8)


@pytest.mark.usefixtures("_search")
@pytest.mark.parametrize(("n", "p", "max_size"), [(40, 12, None), (8, 11, 6), (12, 24, 3)])
def test_deeper_trees_and_more_columns_than_rows(n, p, max_size):
    X, y = paired_effects(np.random.default_rng(p), n, p)
    path = best_subsets(X, y, max_size)
    assert path.proved_optimal
    expected = least_by_size(*every_subset(X, y, max_size=max_size)[:2])
    assert_allclose(path.rss, expected, rtol=1e-7, atol=1e-12)


@settings(max_examples=30)
@given(
    problems(), st.sampled_from(["forward", "backward", "both"]), st.sampled_from(["null", "full"])
)
def test_each_step_is_the_best_refit(route, problem, direction, start):
    X, y, groups, forced, fit, options = problem

    def aic(terms):
        rss, rank = refit(X, y, [j for g in terms for j in groups[g]], **fit)
        return score("aic", rss, rank, len(y), fit["intercept"])

    def best_neighbour(terms):
        movable = [g for g in range(len(groups)) if g not in forced]
        barred = {"forward": True, "backward": False}.get(direction)
        return min((aic({*terms} ^ {g}) for g in movable if (g in terms) != barred), default=np.inf)

    model = StepwiseRegression(direction, "aic", start=start, **options).fit(X, y, fit["weights"])
    subsets = model.selection_.subsets
    for before, step, after in zip(subsets, model.steps_, subsets[1:], strict=False):
        assert_allclose(step.statistic, aic(after), atol=1e-7)
        assert_allclose(
            step.statistic, best_neighbour(before) if step.df else aic(before), atol=1e-7
        )
    assert set(forced) <= set(subsets[-1])
    assert best_neighbour(subsets[-1]) > aic(subsets[-1]) - 1e-7


@pytest.mark.parametrize("pool_from", [0, 1000])
def test_unproved_subsets_admit_no_better_swap(route, pool_from):
    X, y = paired_effects(np.random.default_rng(0), 40, 120)
    with using(pool_from=pool_from, pooled_per_size=2):
        path = best_subsets(X, y, 6)
    assert not path.proved_optimal
    for coefs, rss in zip(path.coefs[2::2], path.rss[2::2], strict=True):
        kept = set(np.flatnonzero(coefs))
        assert_allclose(refit(X, y, kept)[0], rss)
        swaps = (refit(X, y, kept - {i} | {j})[0] for i in kept for j in range(120))
        assert min(swaps) > rss * (1 - 1e-7)


def test_a_wide_search_respects_groups_and_forced_columns(route):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(80, 1000))
    y = X[:, [10, 11, 500, 777]] @ [3, -3, 2, 2] + 0.5 * rng.normal(size=80)
    model = BestSubsetRegression(force=[999], column_groups=2).fit(X, y)
    assert_array_equal(model.get_support(True), [10, 11, 500, 501, 776, 777, 998, 999])
    path = model.path_
    assert_allclose(((path.predict(X) - y[:, None]) ** 2).sum(axis=0), path.rss, atol=1e-8)


def test_wide_groups_need_no_block_of_all_their_columns(monkeypatch):
    rng, widths = np.random.default_rng(9), []
    X = rng.normal(size=(100, 3000))
    block = LazyGram.block
    monkeypatch.setattr(LazyGram, "block", lambda g, c: widths.append(len(c)) or block(g, c))
    model = BestSubsetRegression(2, column_groups=10).fit(X, X[:, 15] - X[:, 2999])
    assert_array_equal(model.get_support(True) // 10, [1] * 10 + [299] * 10)
    assert max(widths) < 1500


def test_a_search_by_criterion_stays_near_its_choice():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(70, 1200))
    model = BestSubsetRegression().fit(X, X[:, :2] @ [3, -2] + rng.normal(size=70))
    assert_array_equal(model.get_support(True), [0, 1])
    assert len(model.path_) < 30


def test_copies_of_columns_do_not_slow_a_proof():
    X, y = paired_effects(np.random.default_rng(7), 60, 11)
    path = best_subsets(np.hstack([X * scale for scale in (1, -2, 3, 4, 5)]), y, 11, budget=3e7)
    assert path.proved_optimal
    assert_allclose(path.rss, least_by_size(*every_subset(X, y)[:2]))


@pytest.mark.parametrize(("size", "provable"), [(2, True), (30, False)])
def test_only_a_hopeless_proof_is_given_up(size, provable, monkeypatch):
    def counted(*arguments):
        calls.append(1)
        return explore(*arguments)

    rng, calls, explore = np.random.default_rng(8), [], proof.explore
    monkeypatch.setattr(proof, "explore", counted)
    X, y = rng.normal(size=(600, 280)), rng.normal(size=600)
    assert BestSubsetRegression(size).fit(X, y).proved_optimal_ == provable == bool(calls)


def test_a_spent_budget_is_reported_and_repeats_on_any_threads():
    X, y = paired_effects(np.random.default_rng(1), 150, 70, noise=30)
    first, second = (BestSubsetRegression(25, budget=1e8, n_jobs=n).fit(X, y) for n in (1, 2))
    assert not first.proved_optimal_
    assert "Not proved optimal" in str(first.summary())
    assert first.selection_.subsets == second.selection_.subsets
    assert BestSubsetRegression(25, budget=0).fit(X, y).solution_.rss >= first.solution_.rss


@pytest.mark.parametrize("direction", ["forward", "backward", None])
def test_cross_validation_selects_again_in_each_fold(direction, route):
    def make(**options):
        if direction is None:
            return BestSubsetRegression(**options)
        return StepwiseRegression(direction, **options)

    X, y = paired_effects(np.random.default_rng(2), 48, 7)
    errors = [
        [
            np.mean((make(size=k).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
            for train, test in KFold(4).split(X)
        ]
        for k in range(8)
    ]
    model = make(criterion="cv", cv=4).fit(X, y)
    assert_allclose(model.curve_.by_fold, errors)
    assert_allclose(model.coef_, make(size=int(np.mean(errors, 1).argmin())).fit(X, y).coef_)
    assert make(size="cv", cv=4, rule="1se").fit(X, y).size_ <= model.size_


@pytest.mark.parametrize("start", ["null", "full"])
def test_both_ways_by_cross_validation_undoes_a_decoy(start):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 6))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.5 * X[:, 2]
    y = X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=200)
    model = StepwiseRegression("both", "cv", start=start, rule="1se").fit(X, y)
    assert_array_equal(model.get_support(indices=True), [0, 1])


def test_cross_validation_tries_more_sizes_when_they_help():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(400, 130))
    y = X[:, :50].sum(axis=1) + 0.1 * rng.normal(size=400)
    assert StepwiseRegression("forward", "cv", cv=3).fit(X, y).support_[:50].all()


@given(problems(), st.floats(0, 1), st.floats(0, 1))
def test_p_values_never_cycle(problem, p_enter, p_remove):
    X, y, *_, options = problem
    model = StepwiseRegression("both", "pvalue", p_enter=p_enter, p_remove=p_remove, **options)
    subsets = model.fit(X, y).selection_.subsets
    assert len(set(subsets)) == len(subsets)


def test_p_values_are_compared_far_past_underflow():
    ratios, two = np.array([0.9, 0.3, 1e-3, 1e-9]), np.full(4, 2)
    logs = log_p_values(np.ones(4), ratios, two, np.full(4, 5000))
    assert_allclose(logs, 2500 * np.log(ratios), rtol=1e-3)  # Exact for two degrees of freedom.
    assert_allclose(logs[0], stats.f.logsf((1 / 0.9 - 1) * 2500, 2, 5000))
