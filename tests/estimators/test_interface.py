"""Paths, folds, errors and threads, as callers see them."""

import _thread
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from threadpoolctl import threadpool_info

from shrinkage import (
    ConvergenceWarning,
    ElasticNet,
    InputError,
    Lasso,
    LassoCV,
    Ridge,
    RidgeCV,
    convert_penalty,
    fit_path,
    threads,
)
from tests.oracles import optimality_error

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 12)) + RNG.normal(size=(60, 1))
Y = X @ np.linspace(-1, 1, 12) + RNG.normal(size=60)
GROUPS = np.arange(60) % 13


def test_a_path_starts_at_the_first_entry(route):
    options = {"penalty_factor": [0, *[1] * 11], "positive": True}
    path = fit_path(X, Y, **options)
    assert not path.coefs[0, 1:].any()
    assert path.at(path.alphas[0] * (1 - 1e-9)).coefs[0, 1:].any()


def test_any_alpha_is_solved(route):
    path = fit_path(X, Y, 0.7, alphas=5, eps=0.1)
    alphas = [path.alphas[-1] / 1000, 2 * path.alphas[0], path.alphas[1:3].mean()]
    more = path.at(alphas)
    assert more.alphas.tolist() == alphas
    for point in zip(more.coefs, more.intercepts, alphas, strict=True):
        assert optimality_error(X, Y, *point, 0.7) < 1e-10
    with pytest.raises(InputError, match="unpickled"):
        pickle.loads(pickle.dumps(path)).at(0.1)


def test_a_path_notices_changed_data():
    wide = RNG.normal(size=(20, 400))
    path = fit_path(wide, Y[:20])
    wide[3] = 0
    with pytest.raises(InputError, match="changed"):
        path.at(0.01)


def test_a_million_columns_are_stored_compactly():
    huge = sparse.random_array((200, 1_000_000), density=2e-4, rng=0, format="csc")
    path = fit_path(huge, RNG.normal(size=200), alphas=20, eps=0.3)
    assert path.n_nonzero[-1] > 20
    assert len(pickle.dumps(path)) < 100_000


def test_several_targets_share_a_grid(route):
    both = fit_path(X, np.column_stack([Y, 3 * X[:, 0]]), alphas=10)
    assert_allclose(both.coefs[:, :, 0], fit_path(X, Y, alphas=both.alphas).coefs, atol=1e-12)
    assert_allclose(both.at(0.2).coefs[0, :, 1], Lasso(0.2).fit(X, 3 * X[:, 0]).coef_, atol=1e-12)


def test_groups_go_straight_into_fit():
    splits = list(GroupKFold(5).split(X, groups=GROUPS))
    labels = [f"g{group:02}" for group in GROUPS]
    assert_allclose(
        LassoCV().fit(X, Y, groups=labels).mse_path_, LassoCV(cv=splits).fit(X, Y).mse_path_
    )
    grouped = RidgeCV().fit(X, Y, groups=GROUPS).curve_.mean
    assert_allclose(grouped, RidgeCV(cv=GroupKFold(10)).fit(X, Y, groups=GROUPS).curve_.mean)


def test_a_fit_that_stops_short_says_so():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model = Lasso(1e-4, max_iter=1).fit(RNG.normal(size=(60, 200)), Y)
    assert model.solution_.gaps[0] > 1e-9


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Lasso(-1), {}, "alpha is -1"),
        (Lasso(np.nan), {}, "alpha is nan"),
        (Ridge([1, 2]), {}, "alpha has 2 values"),
        (ElasticNet(l1_ratio=2), {}, "l1_ratio is 2"),
        (Lasso(standardize="yes"), {}, "standardize is 'yes'"),
        (Lasso(tol=-1), {}, "tol is -1"),
        (Lasso(max_iter=0), {}, "max_iter is 0"),
        (Lasso(penalty_factor=[1, 2]), {}, "penalty_factor has shape"),
        (Lasso(penalty_factor=-1), {}, "penalty_factor is -1"),
        (Lasso(bounds=(1, 0)), {}, "bounds leave no value for column 0"),
        (Lasso(bounds=3), {}, "bounds is 3"),
        (LassoCV(rule="best"), {}, "rule is 'best'"),
        (LassoCV(alphas=[1, -1]), {}, "alphas is"),
        (LassoCV(cv=1), {}, "cv is 1"),
        (LassoCV(cv="ten"), {}, "cv is 'ten'"),
        (LassoCV(cv=20), {"groups": GROUPS}, "only 13 groups"),
        (LassoCV(), {"groups": GROUPS[1:]}, "groups has shape"),
        (Lasso(), {"y": Y[1:]}, "X has 60 rows but y has 59"),
        (Lasso(), {"y": np.r_[Y[1:], np.inf]}, "y contains NaN or infinity, first in row 59"),
        (Lasso(), {"X": pd.DataFrame({"a": Y, "town": "York"})}, "column 'town' is not numeric"),
        (Lasso(), {"X": X * 1e200}, "too large"),
        (Lasso(), {"sample_weight": -np.ones(60)}, "sample_weight is -1 in row 0"),
        (Lasso(), {"sample_weight": np.ones(3)}, "sample_weight has shape"),
    ],
)
def test_errors_name_the_argument(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(**{"X": X, "y": Y, **arguments})


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_ignores_groups_is_refused():
    with pytest.raises(InputError, match="both sides"):
        LassoCV(cv=KFold(5)).fit(X, Y, groups=GROUPS)


@pytest.mark.parametrize("convention", ["ssr", "mse", "glmnet"])
def test_converted_penalties_keep_the_objective(convention):
    n, y_scale, rss, l1, l2 = 50, 3.0, 7.0, 2.0, 5.0
    strength, share = convert_penalty(0.3, 0.4, target=convention, n=n, y_scale=y_scale)
    on_sklearn_scale = {
        "ssr": (rss + strength * (share * l1 + (1 - share) * l2)) / (2 * n),
        "mse": (rss / n + strength * (share * l1 + (1 - share) * l2)) / 2,
        "glmnet": rss / (2 * n) + strength * (share * l1 + (1 - share) / (2 * y_scale) * l2),
    }
    assert on_sklearn_scale[convention] == pytest.approx(
        rss / (2 * n) + 0.3 * (0.4 * l1 + 0.3 * l2)
    )
    back = convert_penalty(strength, share, source=convention, n=n, y_scale=y_scale)
    assert back == pytest.approx((0.3, 0.4))


def test_concurrent_fits_agree_and_leave_blas_as_it_was():
    wide, before = RNG.normal(size=(60, 3000)), threadpool_info()
    expected = LassoCV(alphas=20, n_jobs=1).fit(wide, Y).coef_
    with ThreadPoolExecutor(4) as pool:
        for coef in pool.map(lambda _: LassoCV(alphas=20).fit(wide, Y).coef_, range(8)):
            assert_allclose(coef, expected, atol=1e-10)
    assert threadpool_info() == before


def test_joblib_workers():
    assert_allclose(*(cross_val_score(LassoCV(), X, Y, n_jobs=n_jobs) for n_jobs in (1, 2)))


def test_an_interrupt_reaches_the_caller_and_stops_the_workers(request):
    # A process started in the background ignores Ctrl-C.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    stopped = threading.Semaphore(0)

    def work(index):
        if index == 0:
            _thread.interrupt_main()
        while not threads.stop_flag()[0]:
            pass
        stopped.release()

    with pytest.raises(KeyboardInterrupt):
        threads.run_job(lambda: threads.parallel_map(work, range(100)), work=np.inf)
    assert stopped.acquire(timeout=30)


@pytest.mark.parametrize("l1_ratio", [0, 0.02, 0.9])
def test_df_is_the_trace_of_the_hat_matrix(l1_ratio, route):
    wide = np.random.default_rng(1).normal(size=(20, 300))
    model = ElasticNet(0.3, l1_ratio=l1_ratio).fit(wide, Y[:20])
    z = (wide - wide.mean(axis=0))[:, model.coef_ != 0]
    hat = z @ np.linalg.solve(z.T @ z + 20 * 0.3 * (1 - l1_ratio) * np.eye(z.shape[1]), z.T)
    assert model.solution_.df[0] == pytest.approx(np.trace(hat))
