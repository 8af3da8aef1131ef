"""Inputs that break selection in other tools."""

import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from shrinkage import (
    BestSubsetRegression,
    InputError,
    LimitError,
    ShrinkageWarning,
    StepwiseRegression,
    best_subsets,
)
from tests.solvers.subsets.brute_force import every_subset, least_by_size, paired_effects, refit

SELECTORS = {
    "forward": partial(StepwiseRegression, "forward"),
    "backward": partial(StepwiseRegression, "backward"),
    "both": partial(StepwiseRegression, "both"),
    "both from full": partial(StepwiseRegression, "both", start="full"),
    "best subset": BestSubsetRegression,
}


@pytest.fixture(params=SELECTORS)
def make(request):
    return SELECTORS[request.param]


def criteria_of(make):
    p_values = [] if make is BestSubsetRegression else ["pvalue"]
    return ["aic", "bic", "ebic", "cp", "adjusted_r2", *p_values]


def plain(seed=0, n=100, p=8):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, :4] @ [3, -2, 1.5, 1] + rng.normal(size=n)


def test_a_perfect_fit_keeps_only_its_columns(make):
    for seed in range(20):
        X, _ = plain(seed, 40)
        for criterion in criteria_of(make):
            model = make(criterion=criterion).fit(X, 1 + 2 * X[:, 0] - 3 * X[:, 1])
            assert_array_equal(model.get_support(indices=True), [0, 1])
            assert_allclose([model.intercept_, *model.coef_[:2]], [1, 2, -3], rtol=1e-12)


def dummies():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(4)[rng.integers(0, 4, 300)], np.eye(3)[rng.integers(0, 3, 300)]])
    return X, X @ [0, 2, 4, 7, 0, -2, 3] + rng.normal(size=300)


def test_aliased_dummies_give_five_columns(make, route):
    X, y = dummies()
    for criterion in criteria_of(make):
        model = make(criterion=criterion).fit(X, y)
        assert model.support_.sum() == 5
        assert_allclose(np.sum((model.predict(X) - y) ** 2), refit(X, y, range(7))[0])


def test_aliased_dummies_of_each_size_reproduce_their_rss(route):
    X, y = dummies()
    path, expected = best_subsets(X, y), least_by_size(*every_subset(X, y)[:2])
    assert path.proved_optimal
    assert_allclose(path.rss, expected)
    assert_allclose(((path.predict(X) - y[:, None]) ** 2).sum(axis=0), expected)


def test_best_subset_is_the_best():
    for seed in range(30):
        X, y = paired_effects(np.random.default_rng(seed), 50, 12)
        model = BestSubsetRegression(4).fit(X, y)
        assert model.proved_optimal_
        assert_allclose(model.solution_.rss, every_subset(X, y, max_size=4)[1].min())
    assert BestSubsetRegression().fit(*plain(p=4)).support_.all()


def test_means_and_units_do_not_matter(make, route):
    X, y = plain()
    scales, shift = np.logspace(8, -8, 8), np.array([1.7e17, *np.zeros(7)])
    expected = make().fit(X, y)
    for unit in (1e-6, 1e9):
        model = make().fit(X * scales + shift, y * unit)
        assert_array_equal(model.support_, expected.support_)
        assert_allclose(model.coef_ * scales / unit, expected.coef_, rtol=1e-6)


def test_constant_and_copied_columns_are_left_out(make, route):
    X, y = plain()
    wobble = np.where(X[:, 5] > 0, 0.3, 0.1 + 0.2)
    model = make().fit(np.column_stack([X, wobble, X[:, 0], np.zeros(100)]), y)
    assert_allclose(model.coef_, [*make().fit(X, y).coef_, 0, 0, 0])
    assert not model.support_[8:].any()


def test_nearly_equal_columns(route):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1)) + 3e-3 * rng.normal(size=(100, 10))
    y = X[:, :4] @ [3, -2, 1.5, 1] + 0.01 * rng.normal(size=100)
    assert_allclose(best_subsets(X, y).rss, least_by_size(*every_subset(X, y)[:2]), rtol=1e-8)


def test_constant_y(make, route):
    for criterion in [*criteria_of(make), "cv"]:
        model = make(criterion=criterion).fit(plain()[0], np.full(100, 0.1))
        assert not model.support_.any()
        assert model.intercept_ == pytest.approx(0.1)
        assert "0 of 8 columns" in str(model.summary())


def test_many_constant_columns():
    assert BestSubsetRegression().fit(np.ones((700, 300)), np.arange(700.0)).size_ == 0


def test_one_column(make, route):
    X, y = plain()
    model = make().fit(X[:, :1], y)
    assert_allclose([*model.coef_, model.intercept_], np.polyfit(X[:, 0], y, 1))


@pytest.mark.parametrize("make", [StepwiseRegression, BestSubsetRegression])
def test_one_or_two_rows(make):
    X, y = plain()
    assert_allclose(make().fit(X[:1], y[:1]).predict(X), y[0])
    assert_allclose(make().fit(X[:2], y[:2]).predict(X), y[:2].mean())
    assert_allclose(best_subsets(X[:2], y[:2]).predict(X[:2])[:, 1], y[:2])
    with pytest.raises(InputError, match="folds"):
        make(criterion="cv").fit(X[:1], y[:1])


def test_weights_repeat_or_delete_rows(make, route):
    X, y = plain()
    weights = np.arange(100) % 5
    X[weights == 0] = 1e12
    repeated = make(size=5).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(make(size=5).fit(X, y, weights).coef_, repeated.coef_)
    kept = weights > 0
    deleted = make().fit(X[kept], y[kept], 1000 * weights[kept])
    assert_allclose(make().fit(X, y, weights).coef_, deleted.coef_)


@pytest.mark.parametrize("store", [sparse.csr_matrix, sparse.csc_array, np.float32])
def test_storage_does_not_matter(make, store, route):
    X, y = plain()
    X = (X * (X > 0.3)).astype(np.float32).astype(float)
    X.flags.writeable = y.flags.writeable = False
    assert_allclose(make().fit(store(X), y).coef_, make().fit(X, y).coef_, rtol=1e-9)


def test_a_rare_dummy_is_absent_from_a_fold(make, route):
    X, y = plain()
    X[:, 7] = np.arange(100) < 2
    assert np.isfinite(make(criterion="cv").fit(X, y + 9 * X[:, 7]).curve_.mean).all()


def test_nan_is_refused(make):
    X, y = plain()
    X[3, 2] = np.nan
    with pytest.raises(InputError, match="column 2"):
        make().fit(X, y)


@pytest.mark.parametrize("make", [StepwiseRegression, BestSubsetRegression])
@pytest.mark.parametrize("p", [45, 500])
def test_the_default_does_not_saturate(make, p):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, noise = rng.normal(size=(50, p)), rng.normal(size=50)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            model = make().fit(X, noise)
        assert model.criterion_ == "ebic"
        assert model.size_ <= 2
    assert make().fit(X, X[:, :3] @ [4, -3, 2] + noise).support_[:3].all()


@pytest.mark.parametrize("make", [StepwiseRegression, BestSubsetRegression])
def test_explicit_criteria_near_saturation(make):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 500)), rng.normal(size=50)
    with pytest.warns(ShrinkageWarning, match="saturation"):
        make(criterion="aic", max_size=40).fit(X, y)
    with pytest.raises(InputError, match="variance"):
        make(criterion="cp").fit(X, y)


def test_backward_refuses_a_saturated_start():
    with pytest.raises(InputError, match="direction='forward'"):
        StepwiseRegression("backward").fit(*plain(n=20, p=19))


def test_all_sizes_of_a_huge_problem_are_refused():
    X = sparse.random(3000, 100_000, 1e-3, "csc", random_state=np.random.default_rng(0))
    with pytest.raises(LimitError, match="max_size"):
        best_subsets(X, np.arange(3000.0))
