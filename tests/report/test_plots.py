"""The plots draw the right numbers, checked against computations of their own."""

import io
import itertools
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import shrinkage
from shrinkage import InputError, plots
from shrinkage.report.canvas import short, spread
from tests.report.conftest import AWKWARD

pytestmark = pytest.mark.filterwarnings("ignore:Glyph|Matplotlib currently")


def line(ax, label):
    (found,) = [one for one in ax.lines if one.get_label().startswith(label)]
    return np.array(found.get_xydata()).T


def rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("against", ["alpha", "norm", "df"])
def test_the_path_draws_standardised_coefficients(arrays, ax, against):
    X, y = arrays
    path = shrinkage.fit_path(X, y, standardize=True)
    plots.path(path, against=against, ax=ax)
    scaled = path.coefs * X.std(axis=0)
    x = {"alpha": path.alphas, "norm": abs(scaled).sum(1), "df": (scaled != 0).sum(1)}[against]
    np.testing.assert_allclose(line(ax, "x1"), [x, scaled[:, 1]])


@pytest.mark.parametrize(
    "model",
    [
        shrinkage.Lasso(0.1),
        shrinkage.Ridge(3.0),
        shrinkage.LassoCV(),
        shrinkage.RidgeCV(),
        shrinkage.RelaxedLassoCV(),
        shrinkage.AdaptiveLassoCV(),
        shrinkage.Lars(),
        shrinkage.PLSRegression("cv"),
        shrinkage.StepwiseRegression(criterion="cv"),
        shrinkage.BestSubsetRegression(criterion="cv"),
    ],
    ids=repr,
)
def test_estimators_have_a_path_and_a_curve_if_tuned(arrays, ax, model):
    model.fit(*arrays)
    assert "x0" in [text.get_text() for text in plots.path(model, ax=ax).texts]
    ax.clear()
    if getattr(model, "curve_", None) is None:
        with pytest.raises(InputError, match="tuned by cross-validation"):
            plots.cross_validation(model, ax=ax)
    else:
        plots.cross_validation(model, ax=ax)
        np.testing.assert_allclose(line(ax, "Held out")[1] ** 2, model.curve_.mean)


def test_the_curve_shows_the_weighted_training_error_and_both_choices(arrays, ax):
    X, y = arrays
    weights = np.linspace(1, 9, len(y))
    model = shrinkage.LassoCV().fit(X, y, sample_weight=weights)
    plots.cross_validation(model, ax=ax)
    errors = np.average((y[:, None] - model.path_.predict(X)) ** 2, 0, weights)
    np.testing.assert_allclose(line(ax, "Training")[1] ** 2, errors)
    assert line(ax, "Minimum")[0] == model.alpha_
    simplest = shrinkage.LassoCV(rule="1se").fit(X, y, sample_weight=weights)
    assert line(ax, "One-SE")[0] == simplest.alpha_


def test_an_unpickled_estimator_keeps_its_curve(arrays, ax):
    model = pickle.loads(pickle.dumps(shrinkage.LassoCV().fit(*arrays)))
    assert line(plots.cross_validation(model, ax=ax), "Minimum")[0] == model.alpha_


def test_path_labels_never_overlap_and_stay_inside(ax):
    X = np.random.default_rng(0).normal(size=(200, 12))
    names = [f"a very long name for column {j} of the table" for j in range(12)]
    plots.path(shrinkage.fit_path(X, X.sum(axis=1)), names=names, ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 10
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.figure.bbox.containsx(box.x1) for box in boxes)


@pytest.mark.parametrize("plot", [plots.path, plots.cross_validation])
def test_a_title_clears_the_labels_above_the_axes(compared, ax, plot):
    title = plot(compared.models["lasso"], ax=ax).set_title("A title of the user's own")
    ax.figure.draw_without_rendering()
    above = ax.get_legend() or ax.texts[0]
    assert title.get_window_extent().y0 >= above.get_window_extent().y1


@given(st.lists(st.floats(0, 1), min_size=1, max_size=10), st.floats(0.01, 0.1))
def test_spread_keeps_order_and_distance(wanted, gap):
    places = spread(np.array(wanted), gap)[np.argsort(wanted, kind="stable")]
    assert np.all(np.diff([-gap / 2, *places, 1 + gap / 2]) >= gap - 1e-12)


@given(st.text())
def test_a_shortened_name_is_short_and_printable(name):
    assert len(short(name)) <= 26
    assert short(name).isprintable()


@pytest.mark.parametrize("q", [1, 2, np.inf])
@pytest.mark.parametrize("budget", [0.3, 1.5, 2.8])
def test_the_geometry_solution_beats_a_search_of_the_region(arrays, ax, q, budget):
    X, y = arrays
    plots.geometry(shrinkage.fit_path(X, y), [0, "x2"], q=q, budget=budget, ax=ax)
    z, centred = stats.zscore(X[:, [0, 2]]), y - y.mean()
    best = np.linalg.lstsq(z, centred)[0]
    np.testing.assert_allclose(line(ax, "Least squares")[:, 0], best)
    angles = np.linspace(0, 2 * np.pi, 40_001)
    edge = np.array([np.cos(angles), np.sin(angles)])
    edge *= budget / np.linalg.norm(edge, q, axis=0)
    found = edge[:, np.square(centred[:, None] - z @ edge).sum(axis=0).argmin()]
    inside = np.linalg.norm(best, q) <= budget
    np.testing.assert_allclose(ax.lines[-1].get_xydata()[0], best if inside else found, atol=1e-3)


def test_the_diamond_gives_a_zero_and_the_circle_does_not(arrays):
    axes = plots.geometry(shrinkage.Ridge().fit(*arrays), ax=Figure().subplots(1, 3))
    assert [np.count_nonzero(ax.lines[-1].get_xydata()) for ax in axes[:2]] == [1, 2]


def test_the_comparison_has_paired_bars(compared, ax):
    plots.comparison(compared, ax=ax)
    assert rows(ax) == list(compared.models)
    score = compared.scores[1]
    bars = [one.get_xdata() for one in ax.lines if list(one.get_ydata()) == [1, 1]]
    np.testing.assert_allclose(bars, [score.difference + score.difference_se * np.array([-2, 2])])


def test_coefficients_of_one_model_and_of_several(arrays, compared, ax):
    lasso = shrinkage.Lasso(0.5).fit(*arrays)
    plots.coefficients(lasso, ax=ax)
    widths = sorted(lasso.coef_[lasso.coef_ != 0], key=abs, reverse=True)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], widths)
    ax.clear()
    plots.coefficients([lasso, shrinkage.Ridge().fit(*arrays)], ax=ax)
    assert len(ax.lines[0].get_xdata()) == np.count_nonzero(lasso.coef_ == 0)
    ax.clear()
    assert "kind=palace (1 row)" in rows(plots.coefficients(compared.models["ols"], ax=ax))


def test_the_stepwise_trace_follows_the_log(arrays, ax):
    model = shrinkage.StepwiseRegression("backward", "bic").fit(*arrays)
    plots.stepwise(model, names=list("abcdef"), ax=ax)
    assert rows(ax) == ["start", *(f"− {'abcdef'[step.term]}" for step in model.steps_)]
    np.testing.assert_allclose(ax.lines[1].get_xdata()[1:], [s.statistic for s in model.steps_])


def test_a_long_trace_counts_the_steps_that_it_leaves_out(ax):
    X = np.random.default_rng(0).normal(size=(200, 30))
    model = shrinkage.StepwiseRegression("forward", size=30).fit(X, X.sum(axis=1) + X[::-1, 0])
    assert rows(plots.stepwise(model, ax=ax))[12] == "(14 more steps)"
    assert len(rows(ax)) == 1 + 30 - 14 + 1


def test_subset_plots_show_each_size(arrays, ax):
    path = shrinkage.best_subsets(*arrays)
    bic = 80 * np.log(path.rss) + np.log(80) * np.arange(7)
    plots.subset_criteria(path, ax=ax)
    np.testing.assert_allclose(line(ax, f"BIC: {bic.argmin()}")[1], bic - bic.min(), atol=1e-9)
    ax = plots.subset_members(path, ax=Figure().add_subplot())
    middles = np.mean(ax.collections[0].get_segments(), axis=1).round().astype(int)
    drawn = {(size, rows(ax)[row]) for size, row in middles}
    assert drawn == {(size, f"x{j}") for size, j in np.argwhere(path.coefs)}


def test_diagnostics_of_few_rows_draw_each(arrays):
    X, y = arrays
    model, axes = shrinkage.Ridge().fit(X, y), Figure().subplots(3)
    fitted = X @ model.coef_ + model.intercept_
    expected = {
        plots.residuals: (fitted, y - fitted),
        plots.predictions: (fitted, y),
        plots.qq: (stats.norm.ppf(np.arange(0.5, 80) / 80), np.sort(y - fitted)),
    }
    for ax, (plot, points) in zip(axes, expected.items(), strict=True):
        np.testing.assert_allclose(plot(model, X, y, ax=ax).lines[0].get_xydata().T, points)


def test_diagnostics_of_many_rows_count_them_all_in_few_marks():
    X, noise = np.random.default_rng(0).normal(size=(2, 100_000, 1))
    y, (top, bottom) = (X + noise).ravel(), Figure().subplots(2)
    model = shrinkage.Ridge().fit(X, y)
    counts = plots.residuals(model, X, y, ax=top).collections[0].get_array()
    assert (counts.sum(), len(counts) < 2500) == (100_000, True)
    drawn, errors = plots.qq(model, X, y, ax=bottom).lines[0].get_ydata(), y - model.predict(X)
    assert (drawn[0], drawn[-1], len(drawn) <= 600) == (errors.min(), errors.max(), True)


def test_bias_is_drawn_only_where_the_truth_is_known(arrays):
    X, y = arrays
    top, bottom = Figure().subplots(2)
    known = shrinkage.bias_variance(shrinkage.Ridge(), X, truth=np.ones(6), noise_sd=2)
    plots.bias_variance(known, ax=top)
    parts = line(top, "Bias")[1] + line(top, "Variance")[1] + 4
    np.testing.assert_allclose(line(top, "Total")[1], parts)
    plots.bias_variance(shrinkage.bias_variance(shrinkage.Ridge(), X, y, repeats=5), ax=bottom)
    assert [one.get_label() for one in bottom.lines] == ["Variance, by the bootstrap"]


def test_learning_and_stability(arrays):
    top, bottom = Figure().subplots(2)
    curve = shrinkage.learning_curve(shrinkage.Ridge(), *arrays)
    plots.learning_curve(curve, ax=top)
    np.testing.assert_allclose(line(top, "Held out"), [curve.sizes, curve.held_out**0.5])
    found = shrinkage.selection_stability(shrinkage.Lasso(0.1), *arrays, subsamples=10)
    shares, places = line(plots.stability(found, ax=bottom), "In the model")
    drawn = {rows(bottom)[int(k)]: share for k, share in zip(places, shares, strict=True)}
    assert drawn == {f"x{j}": found.frequencies[j] for j in np.flatnonzero(found.kept)}


@pytest.mark.parametrize(
    ("plot", "method"),
    [
        (plots.path, "lasso"),
        (plots.coefficients, "ols"),
        (plots.stepwise, "forward"),
        (plots.subset_members, "best-subset"),
        (plots.stability, "lasso"),
    ],
)
def test_names_are_never_read_as_mathematics(compared, ax, plot, method):
    plot(compared.models[method], ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f"{name}</text>" in svg.getvalue() for name in AWKWARD[1:5])


def test_without_axes_a_plot_makes_its_own_and_leaves_settings_alone(compared):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    assert plots.residuals(compared).figure is pyplot.gcf()
    assert len(plots.geometry(compared, ["$x$", "<b>"])) == 3
    pyplot.close("all")
    assert dict(matplotlib.rcParams) == before


def test_mistakes_name_their_remedy(arrays, compared, ax):
    X, y = arrays
    lasso = shrinkage.Lasso(0.1).fit(X, y)
    twins = shrinkage.fit_path(X[:, [0, 0]], y)
    for message, call in {
        "fit a linear model first": lambda: plots.path(shrinkage.Lasso(), ax=ax),
        "against is 'beta'": lambda: plots.path(lasso, against="beta", ax=ax),
        "one for each of 6": lambda: plots.path(lasso, names=["a"], ax=ax),
        "no single path": lambda: plots.path(compared.models["ols"], ax=ax),
        "Call shrinkage.fit again": lambda: plots.qq(pickle.loads(pickle.dumps(compared)), ax=ax),
        "Pass both": lambda: plots.residuals(lasso, ax=ax),
        "one finite value for each row": lambda: plots.residuals(lasso, X, y[1:], ax=ax),
        "no steps": lambda: plots.stepwise(lasso, ax=ax),
        "no best subsets": lambda: plots.subset_members(lasso, ax=ax),
        "no paired scores": lambda: plots.comparison(lasso, ax=ax),
        "q is 3": lambda: plots.geometry(lasso, q=3, ax=ax),
        "names or indices of two": lambda: plots.geometry(lasso, [0, "nothing"], ax=ax),
        "collinear": lambda: plots.geometry(twins, ax=ax),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_paths_of_a_frame_know_their_names_and_hide_no_column(ax):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 19)), columns=list("abcdefghijklmnopqrs"))
    y = 3 * X["k"] + rng.normal(size=60)
    assert plots.path(shrinkage.fit_path(X, y), ax=ax).texts[0].get_text() == "k"
    subsets, (top, bottom) = shrinkage.best_subsets(X, y), Figure().subplots(2)
    assert sorted(rows(plots.subset_members(subsets, ax=top))) == list(X)
    assert rows(plots.subset_members(subsets, top=5, ax=bottom))[-1] == "(14 more)"


@pytest.mark.parametrize("plot", [plots.path, plots.cross_validation])
def test_the_top_axis_counts_the_non_zeros(arrays, ax, plot):
    model = shrinkage.LassoCV().fit(*arrays)
    (top,) = [one for one in plot(model, ax=ax).child_axes if one.get_xlabel() == "non-zero"]
    counts = [np.count_nonzero(shrinkage.Lasso(a).fit(*arrays).coef_) for a in top.get_xticks()]
    assert [int(label.get_text()) for label in top.get_xticklabels()] == counts
    assert len(set(counts)) > 2


def test_standardised_models_are_ranked_and_drawn_per_deviation(arrays):
    X, y = arrays
    lasso, (top, bottom) = shrinkage.Lasso(0.2, standardize=True).fit(X, y), Figure().subplots(2)
    assert abs(lasso.coef_[2]) > 10 * abs(lasso.coef_[1])
    assert rows(plots.coefficients(lasso, ax=top))[:3] == ["x0", "x1", "x2"]
    ols = shrinkage.LinearRegression().fit(X, y)
    plots.coefficients({"lasso": lasso, "ols": ols}, ax=bottom)
    order = [int(name[1:]) for name in rows(bottom)]
    np.testing.assert_allclose(line(bottom, "ols")[0], (ols.coef_ * X.std(axis=0))[order])


def test_each_criterion_has_a_panel(arrays):
    path = shrinkage.best_subsets(*arrays)
    axes = Figure().subplots(len(path.criteria))
    plots.subset_criteria(path, ax=axes)
    for ax, (name, values) in zip(axes, path.criteria.items(), strict=True):
        np.testing.assert_allclose(ax.lines[0].get_ydata(), values)
        assert ax.lines[1].get_ydata() == (max if name == "adjusted_r2" else min)(values)
