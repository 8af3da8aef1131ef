"""R's step, add1, drop1 and leaps, and the textbooks' tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shrinkage import BestSubsetRegression, StepwiseRegression, best_subsets
from tests.shared import reference, shared_file

DATA = ["credit", "credit_cards_factor", "diabetes", "gasoline_every20", "hitters", "prostate"]


def terms_of(answers):
    coding = answers["dummy_coding"]
    return [
        [f"{term}{level}" for level in coding[term]["levels"]] if term in coding else [term]
        for term in answers["terms"] or answers["columns"]
    ]


def moves_of(model, answers):
    signs = {"add": "+", "remove": "-"}
    names = answers["terms"] or answers["columns"]
    return [signs[step.action] + names[step.term] for step in model.steps_]


def assert_coefficients(model, X, names, values, **tolerance):
    expected = pd.Series(values[1:], names[1:]).reindex(X.columns, fill_value=0.0)
    assert_allclose([model.intercept_, *model.coef_], [values[0], *expected], **tolerance)
    assert set(X.columns[model.support_]) == set(names[1:])


@pytest.mark.parametrize("data", [*DATA, "ames_subset"])
def test_step_move_for_move(data, route):
    answers, X, y = reference(f"step_{data}")
    for case in answers["cases"].values():
        model = StepwiseRegression(
            case["direction"],
            "aic" if case["k"] == 2 else "bic",
            start=case["start"],
            column_groups=terms_of(answers),
        ).fit(X, y)
        trace = pd.DataFrame(case["trace"])
        assert moves_of(model, answers) == list(trace.move[1:])
        assert_allclose([step.statistic for step in model.steps_], trace.criterion[1:], rtol=1e-8)
        assert_allclose(model.path_.rss, trace.rss, rtol=1e-8)
        assert_allclose(len(y) - 1 - model.path_.df, trace.df_resid)
        assert_coefficients(model, X, case["final"]["names"], case["final"]["coef"], rtol=1e-8)


@pytest.mark.parametrize("data", DATA)
def test_p_values_move_for_move(data, route):
    answers, X, y = reference(f"pvalue_{data}")
    for direction, case in answers["cases"].items():
        model = StepwiseRegression(direction, "pvalue", column_groups=terms_of(answers)).fit(X, y)
        trace, steps = pd.DataFrame(case["trace"]), pd.DataFrame(model.steps_)
        assert moves_of(model, answers) == list(trace.move)
        assert_allclose(steps[["df", "f", "statistic"]], trace[["df", "f", "p"]], rtol=1e-6)
        assert_coefficients(model, X, case["final"]["names"], case["final"]["coef"], rtol=1e-8)


@pytest.mark.parametrize("data", ["hitters", "diabetes64_first30"])
def test_exhaustive_regsubsets(data, route):
    answers, X, y = reference(f"regsubsets_{data}")
    case, path = answers["cases"]["exhaustive"], best_subsets(X, y)
    assert path.proved_optimal
    criteria = path.criteria
    for row in case["sizes"]:
        k = row["size"]
        expected = pd.Series(row["coef"], row["variables"]).reindex(X.columns, fill_value=0.0)
        assert_allclose(path.coefs[k], expected, rtol=1e-7)
        assert_allclose([path.intercepts[k], path.rss[k]], [row["intercept"], row["rss"]], 1e-8)
        assert_allclose([criteria["cp"][k], criteria["adjusted_r2"][k]], [row["cp"], row["adj_r2"]])
        # leaps measures BIC from the null model's fit term.
        assert_allclose(criteria["bic"][k] - len(y) * np.log(path.null_rss / len(y)), row["bic"])
    for name, size in case["best_size"].items():
        model = BestSubsetRegression(criterion=name.replace("adj_", "adjusted_")).fit(X, y)
        assert model.proved_optimal_
        assert set(X.columns[model.support_]) == set(case["sizes"][size - 1]["variables"])


@pytest.mark.parametrize("data", ["hitters", "diabetes64_first30"])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_greedy_regsubsets(data, direction):
    answers, X, y = reference(f"regsubsets_{data}")
    for row in answers["cases"][direction]["sizes"]:
        model = StepwiseRegression(direction, size=row["size"]).fit(X, y)
        names, values = ["", *row["variables"]], [row["intercept"], *row["coef"]]
        assert_coefficients(model, X, names, values, rtol=1e-8)


def test_islr_hitters():
    answers, X, y = reference("published_islr_hitters")
    path = best_subsets(X, y)
    assert_allclose(1 - path.rss[1:] / path.null_rss, answers["r2"]["published"], atol=5e-4)
    sizes = [
        BestSubsetRegression(criterion=c).fit(X, y).size_ for c in ("adjusted_r2", "cp", "bic")
    ]
    assert sizes == answers["best_size"]["published"]
    for book in answers["models"]:
        model = BestSubsetRegression(book["size"])
        if book["method"] != "exhaustive":
            model = StepwiseRegression(book["method"], size=book["size"])
        assert_coefficients(model.fit(X, y), X, book["names"], book["published"], rtol=0, atol=5e-8)


def test_esl_prostate():
    answers, X, _ = reference("published_esl_prostate")
    book, table = answers["table_3_3"]["best_subset"], pd.read_csv(shared_file("data/prostate.csv"))
    z, y, train = table[X.columns], table.lpsa, table.index.isin(X.index)
    z = (z - z.mean()) / z.std()
    model = BestSubsetRegression(2).fit(z[train], y[train])
    assert_allclose([model.intercept_, *model.coef_], book["coef"]["published"], atol=5e-4)
    errors = (model.predict(z[~train]) - y[~train]) ** 2
    assert_allclose(
        [errors.mean(), errors.sem()], book["test_error_and_se"]["published"], atol=5e-4
    )
