import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import shrinkage
from shrinkage.cli.commands import main
from shrinkage.methods.registry import ADDITIVE, METHODS
from shrinkage.workflow.data import design
from tests.workflow.houses import fold_labels


def houses(n=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 6)), columns=["area", *"abcde"])
    table["town"] = rng.choice(["north", "south", "east"], n)
    table["latitude"] = (table["town"] == "north") + 0.1 * rng.normal(size=n)
    table["price"] = table["area"] + 2 * (table["town"] == "north") + rng.normal(size=n)
    return table.assign(street=rng.integers(60, size=n), day=rng.permutation(n) / 7)


def fit(table, method="lasso", **options):
    unused = [name for name in ("street", "day") if name not in options.values()]
    return shrinkage.fit(table.drop(columns=unused), "price", method, **options)


def is_testing(model):
    return fold_labels(model) >= 5


@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("mean", ADDITIVE)])
def test_every_method_finds_the_true_effect(method):
    table = houses()
    table.loc[::9, "a"] = np.nan
    model = fit(table, method)
    stability, inference = model.stability(4), model.inference(0.999)
    assert stability.frequencies[stability.names.index("area")] == 1
    low, high = inference.intervals[inference.names.index("area")]
    assert 0.6 < low < 1 < high < 1.4


def test_a_factor_is_one_term_and_a_number_can_stand_in_for_it(route):
    result = fit(houses(), "forward").stability()
    assert result.names == ("area", *"abcde", "town", "latitude")
    assert [(pair.name, pair.other) for pair in result.stand_ins] == [("town", "latitude")]
    assert result.stand_ins[0].either == 1


@pytest.mark.parametrize("method", ["lasso", "adaptive-lasso", "stepwise"])
def test_the_testing_rows_have_no_say_in_the_choice(method):
    table = houses()
    model = fit(table, method)
    table.loc[is_testing(model), "price"] = 50 * table["c"] + table["price"]
    changed = fit(table, method)
    assert changed.coefficients["c"] > 10
    assert changed.inference().names == model.inference().names


def test_estimates_are_least_squares_on_the_testing_rows():
    table = houses().drop(columns="town")
    model = fit(table)
    result, rows = model.inference(), table[is_testing(model)]
    other = sm.OLS(rows["price"], sm.add_constant(rows[list(result.names[1:])])).fit(cov_type="HC3")
    np.testing.assert_allclose([result.estimates, result.std_errors], [other.params, other.bse])


@pytest.mark.parametrize("role", [{"groups": "street"}, {"time": "day"}])
def test_errors_are_clustered_in_memory_and_streamed(role, monkeypatch):
    table = houses(3000).drop(columns="town")
    table.loc[::50, "price"] = np.nan
    model = fit(table, "ols", **role)
    result, used, test = model.inference(), table.dropna(), is_testing(model)
    if "time" in role:
        assert used["day"][~test].max() < used["day"][test].min()
        labels = fold_labels(model)
    else:
        assert not set(used["street"][test]) & set(used["street"][~test])
        labels = used["street"].to_numpy()
    X = sm.add_constant(used[list(result.names[1:])])
    deleted = [test & (labels != label) for label in set(labels[test])]
    fits = [np.linalg.lstsq(X[rows], used["price"][rows])[0] for rows in deleted]
    np.testing.assert_allclose(result.std_errors, np.linalg.norm(fits - result.estimates, axis=0))

    monkeypatch.setattr(design, "IN_MEMORY_VALUES", 0)
    streamed = fit(table, "ols", **role)
    assert not hasattr(streamed.training.design.problem.source, "cells")
    np.testing.assert_allclose(streamed.inference().intervals, result.intervals)


def test_what_cannot_be_done_is_refused():
    model = fit(houses())
    for request, message in [
        (pickle.loads(pickle.dumps(model)).stability, "needs the training rows"),
        (lambda: model.stability(1), "subsamples is 1"),
        (lambda: model.inference(95), "level is 95"),
        (fit(houses(), folds=3).inference, "at least 4"),
        (fit(houses(), groups="street", time="day").inference, "only one of"),
    ]:
        with pytest.raises(shrinkage.InputError, match=message):
            request()


def test_the_command_prints_intervals(tmp_path, capsys):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    command = ["fit", str(tmp_path / "houses.csv"), "--target", "price", "--inference"]
    assert main(command) == 0
    assert "300 rows chose the columns" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    terms = json.loads(capsys.readouterr().out)["inference"]["terms"]
    assert next(term["p_value"] for term in terms if term["name"] == "area") < 1e-9
