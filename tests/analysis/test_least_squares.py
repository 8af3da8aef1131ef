"""Least squares and its summary, against R, NIST, the textbook and deleting rows one by one."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

from shrinkage import InputError, LinearRegression
from shrinkage.analysis.inference import infer
from shrinkage.analysis.influence import diagnose
from shrinkage.problem.gram import Scaling
from shrinkage.problem.problem import Problem
from shrinkage.solvers.linalg.qr import qr_factor
from shrinkage.sources.wrapping import as_source
from tests.shared import reference, shared_file

R_NAMES = {
    "estimates": "coef",
    "std_errors": "se",
    "t_values": "t",
    "p_values": "p",
    "adjusted_r2": "adj_r2",
    "f_statistic": "f",
    "f_p_value": "f_p",
    "df_residual": "df_resid",
    "log_likelihood": "loglik",
    **{name: name for name in ("rss", "sigma", "r2", "df_model", "aic", "bic")},
}
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]


def sample(seed=0, n=40, p=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=p)
    return X, X @ rng.normal(size=p) + rng.normal(size=n), rng.uniform(0.3, 3, n)


@pytest.mark.parametrize("case", ["unweighted", "weighted"])
@pytest.mark.parametrize("name", ["credit", "diabetes", "hitters", "prostate"])
def test_summary_matches_r(name, case, route):
    answers, X, y = reference(f"lm_{name}")
    expected = answers["cases"][case]
    summary = (
        LinearRegression().fit(X, y, answers["weights"] if case == "weighted" else None).summary()
    )
    assert list(summary.names) == expected["names"]
    for ours, theirs in R_NAMES.items():
        assert_allclose(getattr(summary, ours), expected[theirs], rtol=1e-9, err_msg=ours)
    assert_allclose(summary.intervals.T, [expected["ci95_lower"], expected["ci95_upper"]], 1e-9)


def test_table_3_2_of_the_elements_of_statistical_learning():
    answers, X, y = reference("published_esl_prostate")
    whole = pd.read_csv(shared_file("data/prostate.csv"))[X.columns]
    summary = LinearRegression().fit((X - whole.mean()) / whole.std(), y).summary()
    for ours, theirs in ("estimates", "coef"), ("std_errors", "se"), ("t_values", "z"):
        assert getattr(summary, ours).round(2).tolist() == answers["table_3_2"][theirs]["published"]


def digits(ours, certified):
    certified = np.array(certified, dtype=float)
    errors = np.abs(ours - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(np.max(errors), 1e-15))


def nist_fit(name, storage=np.asarray):
    facts = json.loads(shared_file("data/nist/certified.json").read_text())[name]
    table = pd.read_csv(shared_file(f"data/nist/{name}.csv"), dtype=object).map(float)
    X = table[facts["predictors"]].to_numpy(float)
    if X.shape[1] == 1:
        X = X ** np.arange(1, facts["polynomial_degree"] + 1)
    return facts, LinearRegression(fit_intercept=facts["intercept"]).fit(storage(X), table["y"])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", NIST)
def test_nist_digits(name, storage, route):
    facts, model = nist_fit(name, storage)
    summary = model.summary()
    fitted = np.append(model.intercept_, model.coef_)[1 - facts["intercept"] :]
    for estimates in fitted, summary.estimates:
        assert digits(estimates, facts["estimates"]) >= (7 if name == "Filip" else 11.5)
    assert digits(summary.std_errors, facts["std_errors"]) >= (7 if name == "Filip" else 8)
    assert digits(summary.r2, facts["r_squared"]) >= 9
    assert not summary.aliased


@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_influence_equals_deleting_each_row(seed, intercept, is_sparse):
    X, y, w = sample(seed, 15, 3)
    design = np.column_stack([np.ones(15), X])[:, 1 - intercept :] * np.sqrt(w)[:, None]
    target, k = y * np.sqrt(w), 3 + intercept
    whole, (rss,), *_ = np.linalg.lstsq(design, target)
    changes = (
        np.array(
            [np.linalg.lstsq(np.delete(design, i, 0), np.delete(target, i))[0] for i in range(15)]
        )
        - whole
    )
    model = LinearRegression(fit_intercept=intercept)
    rows = model.fit(sparse.csc_array(X) if is_sparse else X, y, w).diagnostics()
    assert_allclose(model.summary("hc3").std_errors, np.linalg.norm(changes, axis=0), 1e-8)
    assert_allclose(rows.leverage, np.diag(design @ np.linalg.pinv(design)), 1e-9)
    assert_allclose(rows.residuals, y - model.predict(X), atol=1e-10)
    assert_allclose(rows.fitted, model.predict(X), atol=1e-10)
    moved = ((changes @ design.T) ** 2).sum(axis=1)
    assert_allclose(rows.cooks_distance, moved / k / (rss / (15 - k)), 1e-7, 1e-12)


def test_vif_is_the_diagonal_of_the_inverse_correlation():
    X, y, _ = sample()
    X[:, 1] += 3 * X[:, 0]
    expected = np.diag(np.linalg.inv(np.corrcoef(X.T)))
    assert_allclose(LinearRegression().fit(X, y).summary().vif, [np.nan, *expected])


@pytest.mark.parametrize("storage", [np.asarray, sparse.coo_matrix, pd.DataFrame])
def test_prediction_intervals(storage):
    (X, y, w), (new, _, new_weights) = sample(), sample(1, 7)
    model = LinearRegression().fit(X, y, w)
    design, points = (np.column_stack([np.ones(len(x)), x]) for x in (X, new))
    variance = w @ (y - model.predict(X)) ** 2 / 35
    of_mean = np.diag(points @ np.linalg.inv(design.T * w @ design) @ points.T)
    for kind, extra in ("confidence", 0), ("prediction", 1 / new_weights):
        expected = stats.t.interval(
            0.9, 35, model.predict(new), np.sqrt(variance * (of_mean + extra))
        )
        assert_allclose(model.predict_interval(storage(new), 0.9, kind, new_weights).T, expected)


def test_aliased_columns_are_named_and_left_out(route):
    X, y, _ = sample()
    X = pd.DataFrame(X, columns=list("abcd"))
    wider = X.assign(total=X.a + X.b, flat=0.3)[["a", "b", "total", "c", "flat", "d"]]
    model, plain = LinearRegression().fit(wider, y), LinearRegression().fit(X, y)
    assert_allclose(model.coef_, np.linalg.pinv(wider - wider.mean(), 1e-10) @ y, atol=1e-10)
    for errors in "classical", "hc3":
        summary, expected = model.summary(errors), plain.summary(errors)
        assert summary.aliased == ("total", "flat")
        assert np.isnan(summary.estimates[[3, 5]]).all()
        for name in "estimates", "std_errors", "p_values", "vif":
            assert_allclose(np.delete(getattr(summary, name), [3, 5]), getattr(expected, name))
        assert summary.aic == pytest.approx(expected.aic)
    assert "earlier columns: total, flat" in str(summary)
    assert_allclose(model.predict_interval(wider), plain.predict_interval(X))
    assert np.isinf(model.predict_interval(wider.assign(total=wider.total + 1))).all()


@given(
    st.integers(0, 10_000),
    st.sampled_from([0, 1e-17, 1e-11, 1e-7]),
    st.sampled_from([0, 1e6]),
    st.sampled_from([1, 1e-3]),
)
def test_the_rows_decide_what_is_aliased(route, seed, novelty, offset, spread):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(50, 1)) + spread * rng.normal(size=(50, 6))) + offset
    X[:, 3] = X[:, 0] - 2 * X[:, 1] + novelty * rng.normal(size=50)
    X[:, 5] = X[:, 2]
    source = as_source(X * 10.0 ** rng.integers(-6, 6, 6), rng.normal(size=50), rng.random(50))
    gram = Problem(source, Scaling()).gram()
    ours, by_qr = (qr_factor(gram, np.arange(6), from_rows) for from_rows in (None, True))
    is_new = novelty > 1e-14 * max(offset, 1)
    assert ours.aliased.tolist() == by_qr.aliased.tolist() == ([5] if is_new else [3, 5])
    assert ((ours.dependence == 0) == (by_qr.dependence == 0)).all() or spread < 1
    assert_allclose(ours.dependence, by_qr.dependence, 0, 1e-14 * max(offset, 1) / spread)


def test_a_row_of_leverage_one_spoils_only_its_own_coefficient():
    X, y, _ = sample()
    model = LinearRegression().fit(np.column_stack([X, np.arange(40) == 0]), y)
    expected = LinearRegression().fit(X[1:], y[1:]).summary("hc3").std_errors
    assert_allclose(model.summary("hc3").std_errors, [*expected, np.nan])
    assert np.flatnonzero(np.isnan(model.diagnostics().cooks_distance)).tolist() == [0]


def test_rows_without_weight_do_not_count():
    X, y, w = sample()
    w[:6], X[:6] = 0, 1e12
    model, expected = LinearRegression().fit(X, y, w), LinearRegression().fit(X[6:], y[6:], w[6:])
    assert str(model.summary("hc3")) == str(expected.summary("hc3"))
    assert_allclose(model.diagnostics().leverage, [np.nan] * 6 + [*expected.diagnostics().leverage])


@pytest.mark.parametrize("errors", ["classical", "hc3"])
def test_tests_do_not_depend_on_units_or_means(errors, route):
    X, y, _ = sample()
    X[:, 0] = X[:, 0] * 10 + 1.7e9 - 1.7e9
    expected = LinearRegression().fit(X, y).summary(errors).t_values[1:]
    moved = X * [1, 1e-8, 1e8, 1] + [1.7e9, 0, 0, 0]
    for unit in 1e-6, 1e9:
        summary = LinearRegression().fit(moved, y * unit).summary(errors)
        assert_allclose(summary.t_values[1:], expected, 1e-6)


def test_constant_target_and_one_column():
    X, y, _ = sample()
    flat = LinearRegression().fit(X, np.full(40, 0.1))
    assert_allclose(flat.summary().estimates, [0.1, 0, 0, 0, 0])
    assert "perfect" in str(flat.summary("hc3"))
    assert not flat.diagnostics().residuals.any()
    line, summary = stats.linregress(X[:, 0], y), LinearRegression().fit(X[:, :1], y).summary()
    assert_allclose(summary.std_errors, [line.intercept_stderr, line.stderr])
    assert_allclose([summary.p_values[1], summary.f_p_value], line.pvalue)
    mean_only = LinearRegression().fit(np.ones((40, 1)), y)
    assert_allclose(mean_only.summary().std_errors, [stats.sem(y), np.nan])
    assert_allclose(mean_only.diagnostics().leverage, 1 / 40)


def test_each_of_several_targets_has_a_summary():
    X, y, w = sample()
    model = LinearRegression().fit(X, np.column_stack([y, w]))
    assert str(model.summary("hc3", target=1)) == str(LinearRegression().fit(X, w).summary("hc3"))
    with pytest.raises(InputError, match="target is None"):
        model.summary()


def test_a_pickle_keeps_the_summary_but_no_row():
    X, y, _ = sample(n=5000)
    model = LinearRegression().fit(X, y)
    assert len(pickle.dumps(model)) < 5000
    loaded = pickle.loads(pickle.dumps(model))
    assert str(loaded.summary()) == str(model.summary())
    assert_allclose(loaded.predict_interval(X[:3]), model.predict_interval(X[:3]))
    with pytest.raises(InputError, match="call fit"):
        loaded.summary("hc3")


@pytest.mark.parametrize("changed", range(3))
def test_changed_rows_are_noticed(changed, route):
    data = sample()
    model = LinearRegression().fit(*data)
    before = str(model.summary())
    data[changed][3] += 1e-3
    assert str(model.summary()) == before
    with pytest.raises(InputError, match="changed"):
        model.diagnostics()


def test_names_stay_text():
    X, y, _ = sample()
    X[:, 3] = 1
    names = ["<script>", "a\x1b[2J\nb", "é", "<b>"]
    summary = LinearRegression().fit(pd.DataFrame(X, columns=names), y).summary()
    assert "\x1b" not in str(summary)
    assert "&lt;script&gt;" in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()


def test_refusals_say_why():
    X, y, _ = sample()
    with pytest.raises(InputError, match="without bounds"):
        LinearRegression(positive=True).fit(X, y).summary()
    with pytest.raises(InputError, match="noise cannot be estimated"):
        LinearRegression().fit(X[:5], y[:5]).summary()
    for name, value in ("level", 95), ("level", 1), ("errors", "hc9"):
        with pytest.raises(InputError, match=name):
            LinearRegression().fit(X, y).summary(**{name: value})


def test_inference_on_some_cells_and_columns(route):
    X, y, w = sample()
    source = as_source(X, y, w).with_cells(np.arange(40) % 2, 2)
    gram = Problem(source, Scaling()).gram([1])
    fit = infer(gram, np.array([3, 0]), from_rows=False)
    expected = LinearRegression().fit(X[1::2, [3, 0]], y[1::2], w[1::2])
    assert fit.summary().names == ("(Intercept)", "x3", "x0")
    assert_allclose(fit.summary().p_values, expected.summary().p_values)
    assert_allclose(fit.summary().bic, expected.summary().bic)
    assert_allclose(diagnose(gram, fit).cooks_distance[1::2], expected.diagnostics().cooks_distance)
