"""The plots of single rows: leverage and spread, and the scores and outliers of components."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.decomposition import PCA

import shrinkage
from shrinkage import InputError, plots


def points(ax):
    return ax.lines[0].get_xydata().T


def numbered(ax):
    return [int(text.get_text()) for text in ax.texts]


@pytest.mark.parametrize("given", [False, True])
def test_leverage_is_statsmodels(arrays, ax, given):
    X, y = arrays
    model = shrinkage.LinearRegression().fit(X, y)
    plots.leverage(*((pickle.loads(pickle.dumps(model)), X, y) if given else (model,)), ax=ax)
    theirs = sm.OLS(y, sm.add_constant(X)).fit().get_influence()
    np.testing.assert_allclose(points(ax), [theirs.hat_matrix_diag, theirs.resid_studentized])
    assert numbered(ax) == np.argsort(-theirs.cooks_distance[0])[:3].tolist()
    contour = ax.lines[-2]
    h, r = contour.get_xydata().T
    np.testing.assert_allclose(r**2 * h / (7 * (1 - h)), float(contour.get_label().split()[1]))


def test_leverage_of_a_logistic_table_names_the_table_s_rows(arrays, ax):
    X, y = arrays
    won = y + np.random.default_rng(1).normal(0, 4, len(y)) > 0
    plots.leverage(shrinkage.fit(pd.DataFrame(X).assign(won=won), "won", "ols"), ax=ax)
    theirs = sm.GLM(won, sm.add_constant(X), sm.families.Binomial()).fit().get_influence()
    np.testing.assert_allclose(np.sort(points(ax)[0]), np.sort(theirs.hat_matrix_diag), 1e-4)
    assert numbered(ax) == (np.argsort(-theirs.cooks_distance[0])[:3] + 1).tolist()


@pytest.mark.parametrize("method", ["lasso", "ols", "forward"])
def test_the_only_row_of_a_level_is_counted(compared, ax, method):
    assert "1 more row at 1" in plots.leverage(compared.models[method], ax=ax).get_xlabel()
    assert np.isfinite(points(ax)).all()


def test_the_spread_grows_where_the_noise_does(ax):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (400, 1))
    y = X[:, 0] * (5 + rng.normal(size=400))
    model = shrinkage.LinearRegression().fit(X, y)
    plots.scale_location(model, X, y, ax=ax)
    errors = y - model.predict(X)
    np.testing.assert_allclose(points(ax)[1] ** 2, np.abs(errors) / errors.std())
    trend = ax.lines[1].get_ydata()
    assert trend[-3:].mean() > 1.5 * trend[:3].mean()


@pytest.fixture(scope="module")
def spectra():
    """Three smooth peaks in varying amounts. Row 7 has a spike that none of them explains."""
    rng, waves = np.random.default_rng(0), np.linspace(900, 1700, 41)
    amounts = rng.normal(size=(60, 3)) * [3, 2, 1]
    X = amounts @ np.exp(-(((waves - [[1100], [1300], [1500]]) / 90) ** 2))
    X += 0.02 * rng.normal(size=X.shape)
    X[7, 20] += 0.6
    return pd.DataFrame(X, columns=[f"{w:g}" for w in waves]), amounts.sum(axis=1)


@pytest.mark.parametrize("kind", [shrinkage.PLSRegression, shrinkage.PCRegression])
def test_scores_and_loadings_are_the_estimator_s(spectra, kind):
    X, y = spectra
    model, axes = kind(3).fit(X, y), Figure().subplots(3)
    np.testing.assert_allclose(points(plots.scores(model, ax=axes[0])), model.transform(X).T[:2])
    drawn = plots.scores(pickle.loads(pickle.dumps(model)), X[:9], components=(3, 1), ax=axes[1])
    np.testing.assert_allclose(points(drawn), model.transform(X[:9]).T[[2, 0]])
    second = plots.loadings(model, ax=axes[2]).lines[2].get_xydata().T
    np.testing.assert_allclose(second, [X.columns.astype(float), model.x_loadings_[:, 1]])


def test_outliers_are_those_of_principal_components(spectra, ax):
    X, y = spectra[0].to_numpy(), spectra[1]
    plots.outliers(shrinkage.PCRegression(3).fit(X, y), sparse.csr_array(X), ax=ax)
    pca = PCA(3).fit(X)
    scores = pca.transform(X)
    left = np.square(X - pca.inverse_transform(scores)).sum(axis=1)
    np.testing.assert_allclose(points(ax), [(scores**2 / scores.var(axis=0)).sum(axis=1), left])
    assert numbered(ax)[0] == 7


def test_a_table_model_draws_its_components(spectra):
    table, axes = spectra[0].assign(y=spectra[1]), Figure().subplots(2)
    model = shrinkage.fit(table, "y", "pcr", unscaled=True, rule="1se", folds=3)
    theirs = PCA(2).fit_transform(spectra[0]).T
    drawn = points(plots.scores(model, ax=axes[0]))
    np.testing.assert_allclose(np.sort(np.abs(drawn)), np.sort(np.abs(theirs)), atol=1e-8)
    plots.outliers(model, ax=axes[1])
    t_squared = points(axes[1])[0]
    assert t_squared.mean() == pytest.approx(model.record.settings["components"])
    assert "<h3>Loadings</h3>" in model._repr_html_()


def test_the_training_curve_goes_past_the_chosen_component(spectra, ax):
    X, y = spectra
    model = shrinkage.PLSRegression("cv", rule="1se").fit(X, y)
    held_out, training = plots.cross_validation(model, ax=ax).lines[:2]
    assert training.get_xdata()[-1] == held_out.get_xdata()[-1] > model.n_components_ + 2
    longer = shrinkage.PLSRegression(model.n_components_ + 2).fit(X, y)
    error = np.std(y - longer.predict(X).ravel())
    assert training.get_ydata()[model.n_components_ + 2] == pytest.approx(error)


def test_mistakes_name_their_remedy(spectra, compared, ax):
    X, y = spectra
    pls = shrinkage.PLSRegression(2).fit(X, y)
    for message, call in {
        "no components": lambda: plots.scores(compared, ax=ax),
        "numbers from 1 to 2": lambda: plots.loadings(pls, components=[3], ax=ax),
        "pass two numbers": lambda: plots.scores(pls, components=[1], ax=ax),
        "keeps no rows": lambda: plots.outliers(pickle.loads(pickle.dumps(pls)), ax=ax),
        "every leverage": lambda: plots.leverage(shrinkage.Ridge().fit(X[:9], y[:9]), X[:9], y[:9]),
        "Pass both": lambda: plots.leverage(pls, X, ax=ax),
        "Leave out X": lambda: plots.leverage(compared, X, y, ax=ax),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
